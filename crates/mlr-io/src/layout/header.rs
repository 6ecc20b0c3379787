//! Whether the first row of a table of predictions is a header.

use crate::Result;
use crate::table::Table;
use mlr_core::ValueKind;

/// A header has a word above a column of numbers, or is a row of increasing class numbers.
pub fn settle_header(
    table: &mut Table,
    forced: Option<bool>,
    values: ValueKind,
    classes: &[String],
) -> Result<()> {
    if table.is_undecided() && forced.map_or_else(|| has_header(table, values, classes), Ok)? {
        table.take_header();
    }
    Ok(())
}

fn has_header(table: &Table, values: ValueKind, classes: &[String]) -> Result<bool> {
    let holds_numbers =
        |&column: &usize| table.sample().skip(1).any(|row| !table.numbers(column)[row].is_nan());
    let numeric: Vec<usize> = (0..table.columns.len()).filter(holds_numbers).collect();
    if numeric.is_empty() {
        // A word that never comes again is a name, not a vote.
        let is_unique =
            |column| (1..table.rows()).all(|row| table.text(column, row) != table.text(column, 0));
        return Ok((0..table.columns.len()).all(|column| {
            table.is_word(column, 0)
                && is_unique(column)
                && !classes.iter().any(|class| *class == table.text(column, 0))
        }));
    }
    if numeric.iter().any(|&column| table.is_word(column, 0))
        || (numeric.len() > 1 && table.text(0, 0).is_empty())
    {
        return Ok(true);
    }
    let first: Vec<f64> = numeric.iter().map(|&column| table.numbers(column)[0]).collect();
    let mut sorted = first.clone();
    sorted.sort_by(f64::total_cmp);
    if first.iter().any(|value| value.fract() != 0.0) || sorted.windows(2).any(|pair| pair[0] == pair[1]) {
        return Ok(false);
    }
    let is_bare = numeric.iter().all(|&column| !table.text(column, 0).contains(['.', ',', '%']));
    let is_count = sorted[0] <= 1.0 && sorted.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    if values == ValueKind::Probabilities && first.iter().any(|value| !(0.0..=1.0).contains(value)) {
        return Ok(true);
    }
    // A data frame numbers its columns from 0, so any other order is likelier to be a sure prediction.
    let is_default = first == sorted && first != [1.0];
    if !is_bare || !is_count || (!is_default && table.has_integer_rows) {
        return Ok(false);
    }
    if table.has_integer_rows || !is_default {
        return Err(table
            .place(Some(0), None)
            .ambiguous("this row could be a header or a prediction", "--header yes|no"));
    }
    Ok(true)
}
