//! Codes for labels that are small integers. NumPy would take several passes, and longer than a small fit.

use crate::Fallible;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

/// Integers below this are coded through a table.
const SMALL_INTEGERS: u64 = 1 << 16;

/// The distinct values in order, and each value's position among them.
type Coded<'py> = (Vec<usize>, Bound<'py, PyArray1<u32>>);

/// Codes the values, if all are small and none is negative.
#[pyfunction]
pub fn code_integers<'py>(values: PyReadonlyArray1<'py, i64>) -> Fallible<Option<Coded<'py>>> {
    let py = values.py();
    let values = values.as_slice()?;
    let bound = values.iter().fold(0, |bits, &value| bits | value as u64);
    if bound >= SMALL_INTEGERS {
        return Ok(None);
    }
    let mut is_present = vec![false; bound as usize + 1];
    values.iter().for_each(|&value| is_present[value as usize] = true);
    let distinct: Vec<usize> = (0..is_present.len()).filter(|&value| is_present[value]).collect();
    let mut codes: Vec<u32> = values.iter().map(|&value| value as u32).collect();
    let has_gaps = distinct.last().is_some_and(|&last| last >= distinct.len());
    if has_gaps {
        let mut code_of = vec![0; is_present.len()];
        distinct.iter().zip(0..).for_each(|(&value, code)| code_of[value] = code);
        codes.iter_mut().for_each(|code| *code = code_of[*code as usize]);
    }
    Ok(Some((distinct, codes.into_pyarray(py))))
}
