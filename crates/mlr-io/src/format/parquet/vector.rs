//! Spreads a column of lists, or of Spark's vectors, over one column for each item.

use super::leaf::Leaf;
use super::{Decoded, fault};
use crate::table::{Column, MAX_CELLS, MAX_COLUMNS};

/// The fields of the struct in which Spark stores a vector.
pub const SPARK_FIELDS: [&str; 4] = ["type", "size", "indices", "values"];

/// The `type` of a vector that lists only its non-zeros.
const SPARSE: f64 = 0.0;

/// Columns of missing values, if a table can hold them.
fn missing(rows: usize, width: usize) -> Decoded<Vec<Column>> {
    if width > MAX_COLUMNS || rows.saturating_mul(width) > MAX_CELLS {
        return Err(fault(format!(
            "its lists have more than {MAX_COLUMNS} items or {MAX_CELLS} cells; leave them out"
        )));
    }
    mlr_core::Error::check_memory("a column of lists", rows * width)
        .map_err(|error| fault(error.to_string()))?;
    Ok(vec![Column::of_numbers(vec![f64::NAN; rows]); width])
}

/// The items of lists of numbers that all have one length. A null list is a row of missing values.
pub fn from_list(leaf: &Leaf) -> Decoded<Option<Vec<Column>>> {
    let width = leaf.lists().map(<[f64]>::len).max().unwrap_or(0);
    let is_ragged = leaf.lists().any(|list| ![0, width].contains(&list.len()));
    if is_ragged || leaf.cells.numbers.iter().all(|value| value.is_nan()) {
        return Ok(None);
    }
    let mut columns = missing(leaf.lists().count(), width)?;
    for (row, list) in leaf.lists().enumerate() {
        columns.iter_mut().zip(list).for_each(|(column, &value)| column.numbers[row] = value);
    }
    Ok(Some(columns))
}

/// The items of Spark's vectors, given their [`SPARK_FIELDS`], unless they are very long and sparse.
///
/// Spark keeps a row's features beside its probabilities, and spreading those could fill the memory.
pub fn from_spark(fields: &[Leaf]) -> Decoded<Option<Vec<Column>>> {
    /// Probabilities are at least one number a row, of at most this many classes.
    const MOST_ITEMS_A_VALUE: usize = 1_000;
    let [kinds, sizes, indices, values] = fields else { return Ok(None) };
    let vectors =
        || kinds.cells.numbers.iter().zip(&sizes.cells.numbers).zip(indices.lists().zip(values.lists()));
    let length = |((&kind, &size), (_, values)): ((&f64, &f64), (_, &[f64]))| {
        if kind == SPARSE { size as usize } else { values.len() }
    };
    let rows = vectors().count();
    let width = vectors().map(length).max().unwrap_or(0);
    let is_ragged = vectors().map(length).any(|length| ![0, width].contains(&length));
    let is_vast = rows.saturating_mul(width) > MOST_ITEMS_A_VALUE * values.cells.numbers.len();
    if width == 0 || is_ragged || is_vast || rows != kinds.cells.numbers.len() {
        return Ok(None);
    }
    let mut columns = missing(rows, width)?;
    for (row, ((&kind, _), (indices, values))) in vectors().enumerate() {
        if kind != SPARSE {
            columns.iter_mut().zip(values).for_each(|(column, &value)| column.numbers[row] = value);
            continue;
        }
        columns.iter_mut().for_each(|column| column.numbers[row] = 0.0);
        for (&index, &value) in indices.iter().zip(values) {
            let column = columns
                .get_mut(index as usize)
                .ok_or_else(|| fault("a sparse vector's index is past its size"))?;
            column.numbers[row] = value;
        }
    }
    Ok(Some(columns))
}
