//! Checks on parameters that were read from a file.

use mlr_core::{Error, Result};

/// No sum of products of parameters up to this size and features overflows.
pub const MAX_PARAMETER: f64 = 1e100;

/// Fails unless a stored rule is sound.
pub fn require(is_sound: bool, what: &str) -> Result<()> {
    if is_sound {
        return Ok(());
    }
    Err(Error::ModelFile(format!("{what} is out of range or of the wrong length")))
}

/// Whether there are this many parameters, each in range.
pub fn are_parameters(values: &[f64], count: usize) -> bool {
    values.len() == count && values.iter().all(|value| value.abs() <= MAX_PARAMETER)
}
