//! One file a command.

pub mod compare;
pub mod crosscheck;
pub mod fit;
pub mod inspect;
pub mod predict;

use anyhow::{Context, Result};
use std::path::Path;

fn load_model(path: &Path) -> Result<mlr::stack::Model> {
    mlr::stack::Model::load(path).with_context(|| format!("cannot open the model {}", path.display()))
}
