//! Finds the columns of row ids.

use super::words::{is_bookkeeping_name, is_id_name, is_index_name};
use crate::error::quote;
use crate::source::Source;
use crate::table::Table;
use crate::{ReadOptions, Result, split_list};
use mlr_core::ValueKind;
use std::collections::HashSet;

/// Fewer votes than this are often distinct by chance.
const LEAST_DISTINCT_VOTES: usize = 30;
/// The same for cells that have no header.
const LEAST_DISTINCT_CELLS: usize = 3;

/// Chooses the inputs' ids, once the other roles are known. `remembered` are a model's own.
///
/// The first ids that are found serve in every other table that has columns of those names.
pub fn choose(
    sources: &mut [Source<'_>],
    options: &ReadOptions,
    values: ValueKind,
    remembered: &[String],
) -> Result<()> {
    let mut preferred = remembered.to_vec();
    for source in sources.iter_mut() {
        let Some(table) = source.table() else { continue };
        let is_free = |column: usize| {
            let is_chosen = !options.columns.is_empty() && !source.excluded.contains(&column);
            !(source.claimed.contains(&column)
                || source.ignored.contains(&column)
                || (is_chosen && source.has_predictions))
        };
        let as_preferred = columns_named(table, &preferred)
            .filter(|columns| options.id.is_none() && columns.iter().all(|&column| is_free(column)));
        let ids = match as_preferred {
            Some(columns) => columns,
            None if source.has_predictions => id_columns(table, options.id.as_deref(), values, is_free),
            None => continue,
        };
        if preferred.is_empty() {
            preferred = names_of(table, &ids);
        }
        source.ids = ids;
    }
    match options.id.as_deref() {
        Some(name) if name != "none" && sources.iter().all(|source| source.ids.is_empty()) => {
            Err(sources[0].whole().invalid(format!("no column is named {}, as --id says", quote(name))))
        }
        _ => Ok(()),
    }
}

/// The headers of id columns, unless they are a data frame's own index.
pub fn names_of(table: &Table, ids: &[usize]) -> Vec<String> {
    let names =
        ids.iter().map(|&column| table.name(column).filter(|name| !is_index_name(name)).map(str::to_owned));
    names.collect::<Option<_>>().unwrap_or_default()
}

fn columns_named(table: &Table, names: &[String]) -> Option<Vec<usize>> {
    names.iter().map(|name| table.find(name)).collect::<Option<_>>().filter(|_| !names.is_empty())
}

/// The columns that `--id` names, a named index that the file declares, or else a guess.
pub fn id_columns(
    table: &Table,
    asked: Option<&str>,
    values: ValueKind,
    is_free: impl Fn(usize) -> bool,
) -> Vec<usize> {
    if let Some(asked) = asked {
        let as_one = table.find(asked).map(|column| vec![column]);
        return as_one.or_else(|| columns_named(table, &split_list(asked))).unwrap_or_default();
    }
    let index: Vec<usize> = table.index.iter().copied().filter(|&column| is_free(column)).collect();
    if index.len() > 1 || !names_of(table, &index).is_empty() {
        return index;
    }
    guess(table, values, is_free).into_iter().collect()
}

/// A column that is named like an id, a column of distinct words, or a data frame's index, in that
/// order. Distinct whole numbers serve as words do, unless they could be predictions.
fn guess(table: &Table, values: ValueKind, is_free: impl Fn(usize) -> bool) -> Option<usize> {
    if table.columns.len() < 2 {
        return None;
    }
    let free: Vec<usize> = (0..table.columns.len()).filter(|&column| is_free(column)).collect();
    let name = |column| table.name(column).unwrap_or("-");
    let is_distinct = |column| {
        let mut seen = HashSet::new();
        (0..table.rows()).all(|row| seen.insert(table.text(column, row)))
    };
    let is_named_like_an_id = |&column: &usize| {
        let is_prediction = || table.has_fractions(column) && table.is_within_zero_and_one(column);
        is_id_name(name(column)) && !is_index_name(name(column)) && !is_prediction()
    };
    let least_rows = match values {
        ValueKind::Votes => LEAST_DISTINCT_VOTES,
        _ if table.header.is_none() => LEAST_DISTINCT_CELLS,
        _ => 0,
    };
    let predictions_have_fractions = match values {
        ValueKind::Probabilities => true,
        ValueKind::Logits => table.header.is_some() && free.iter().any(|&column| table.has_fractions(column)),
        ValueKind::Scores | ValueKind::Votes => false,
    };
    let is_key = |&column: &usize| {
        let may_count = predictions_have_fractions || (table.header.is_none() && column == 0);
        let is_counter = may_count && !table.has_fractions(column) && !table.is_within_zero_and_one(column);
        (table.is_wordy(column) || is_counter)
            && table.rows() >= least_rows
            && !table.name(column).is_some_and(is_bookkeeping_name)
            && is_distinct(column)
    };
    let named: Vec<usize> = free.iter().copied().filter(is_named_like_an_id).collect();
    // Among several, such as a sample's id and its patient's, the one that never repeats.
    let best_named = match named[..] {
        [only] if name(only).eq_ignore_ascii_case("id") => Some(only),
        _ => named.iter().copied().find(|&column| is_distinct(column)),
    };
    best_named
        .or_else(|| free.iter().copied().find(is_key))
        .or_else(|| named.iter().copied().find(|&column| named.len() == 1 || column == 0))
        .or_else(|| free.iter().copied().find(|&column| is_index_name(name(column))))
}
