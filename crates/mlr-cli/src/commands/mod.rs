//! One file a command.

pub mod compare;
pub mod crosscheck;
pub mod fit;
pub mod inspect;
pub mod predict;

use anyhow::{Context, Result};
use std::path::Path;

fn write_report(path: &Path, report: &mlr_report::Report<'_>) -> Result<()> {
    let page = report.to_html()?;
    mlr::write_atomically(path, |file| file.write_all(page.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn load_model(path: &Path) -> Result<mlr::stack::Model> {
    mlr::stack::Model::load(path).with_context(|| format!("cannot open the model {}", path.display()))
}
