//! One file a command.

pub mod compare;
pub mod crosscheck;
pub mod export;
pub mod fit;
pub mod inspect;
pub mod predict;

use anyhow::{Context, Result};
use mlr_io::{OutputTable, RowPredictor};
use std::io::Write;
use std::path::Path;

fn write_table(
    table: &OutputTable<'_>,
    sink: &mut dyn Write,
    predict: &mut RowPredictor<'_, anyhow::Error>,
) -> Result<()> {
    if let Some(warning) = table.write(sink, predict)? {
        crate::terminal::complain("warning", warning);
    }
    Ok(())
}

fn load_model(path: &Path) -> Result<mlr::stack::Model> {
    mlr::stack::Model::load(path).with_context(|| format!("cannot open the model {}", path.display()))
}
