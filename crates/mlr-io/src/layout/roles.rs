//! Finds the column of row ids.

use super::words::{is_bookkeeping_name, is_id_name, is_index_name};
use crate::table::Table;
use mlr_core::ValueKind;
use std::collections::HashSet;

/// The id column: the one asked for, or else one that is named like an id, a column of distinct
/// words, or a data frame's index, in that order. Distinct whole numbers serve as words do, unless
/// they could be predictions.
pub fn id_column(
    table: &Table,
    asked: Option<&str>,
    values: ValueKind,
    is_free: impl Fn(usize) -> bool,
) -> Option<usize> {
    if let Some(name) = asked {
        return table.find(name);
    }
    let free: Vec<usize> =
        (0..table.columns.len()).filter(|&column| table.columns.len() > 1 && is_free(column)).collect();
    let is_distinct = |column| {
        let mut seen = HashSet::new();
        (0..table.rows()).all(|row| seen.insert(table.text(column, row)))
    };
    let is_probability = |column| table.numbers(column).iter().all(|value| (0.0..=1.0).contains(value));
    let name = |column| table.name(column).unwrap_or("-");
    let is_named = |&column: &usize| {
        is_id_name(name(column))
            && !is_index_name(name(column))
            && !(table.has_fractions(column) && is_probability(column))
    };
    let named: Vec<usize> = free.iter().copied().filter(is_named).collect();
    // A few votes, or a few cells with no name, are often distinct by chance.
    let least_rows = if values == ValueKind::Votes { 30 } else { 3 * usize::from(table.header.is_none()) };
    let is_key = |&column: &usize| {
        let is_counter = (values == ValueKind::Probabilities || (table.header.is_none() && column == 0))
            && !table.has_fractions(column)
            && !is_probability(column);
        (table.is_wordy(column) || is_counter)
            && table.rows() >= least_rows
            && !table.name(column).is_some_and(is_bookkeeping_name)
            && is_distinct(column)
    };
    // Among several, such as a sample's id and its patient's, the one that never repeats.
    let chosen = match named[..] {
        [only] if name(only).eq_ignore_ascii_case("id") => Some(only),
        _ => named.iter().copied().find(|&column| is_distinct(column)),
    };
    chosen
        .or_else(|| free.iter().copied().find(is_key))
        .or_else(|| named.iter().copied().find(|&column| named.len() == 1 || column == 0))
        .or_else(|| free.iter().copied().find(|&column| is_index_name(name(column))))
}
