//! Rows' ids, in a form in which equal ids are equal text.

use crate::Result;
use crate::inert::guarded;
use crate::layout::words::{is_bookkeeping_name, is_id_name, is_index_name};
use crate::source::Source;
use crate::table::Table;
use std::borrow::Cow;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// In fewer rows, two columns can hold the same values in another order by chance.
const LEAST_TELLING_ROWS: usize = 10;

/// One source's ids.
pub struct Keys<'a> {
    pub source: usize,
    pub table: &'a Table,
    /// In order of name, so that the order of an index's levels does not matter.
    columns: Vec<usize>,
}

/// An id without what tools differ in: padding, `7.0` for `7`, a date's midnight, the encoding of
/// accents, and the guard that our own output puts before a formula.
fn normalised(id: &str) -> Cow<'_, str> {
    let id = id.trim();
    let whole = id.strip_suffix(".0").filter(|digits| digits.parse::<i64>().is_ok());
    let id = whole.or(id.strip_suffix(" 00:00:00")).unwrap_or(id);
    let is_plain =
        id.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && !id.starts_with(['=', '+', '-', '@']);
    if is_plain { id.into() } else { guarded(id).nfc().collect() }
}

fn cell(table: &Table, column: usize, row: usize) -> Cow<'_, str> {
    match table.text(column, row) {
        Cow::Borrowed(text) => normalised(text),
        Cow::Owned(text) => normalised(&text).into_owned().into(),
    }
}

impl<'a> Keys<'a> {
    fn of(sources: &'a [Source<'_>], source: usize) -> Option<Self> {
        let table = sources[source].table()?;
        let mut columns = sources[source].ids.clone();
        columns.sort_by_key(|&column| table.name(column));
        (!columns.is_empty()).then_some(Self { source, table, columns })
    }

    pub fn key(&self, row: usize) -> Cow<'a, str> {
        match &self.columns[..] {
            &[column] => cell(self.table, column, row),
            // No normalised id holds a tab, so different ids cannot be joined into one.
            columns => columns
                .iter()
                .map(|&column| cell(self.table, column, row))
                .collect::<Vec<_>>()
                .join("\t")
                .into(),
        }
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.table.rows() == other.table.rows()
            && (0..self.table.rows()).all(|row| self.key(row) == other.key(row))
    }

    fn has_words(&self) -> bool {
        self.columns.iter().any(|&column| self.table.is_wordy(column))
    }

    /// Whether these are the numbers that a data frame gave its rows.
    fn is_unnamed_index(&self) -> bool {
        matches!(self.columns[..], [column] if self.table.name(column).is_some_and(is_index_name))
            && !self.has_words()
    }

    /// Whether they are those numbers in their first order, which say no more than position does.
    fn is_plain_count(&self) -> bool {
        let ids = self.table.numbers(self.columns[0]);
        let counts_from = |base: usize| ids.iter().zip(base..).all(|(&id, count)| id == count as f64);
        self.is_unnamed_index() && (counts_from(0) || counts_from(1))
    }
}

/// The ids of the `used` sources. Beside real ids, a mere count of rows is no id.
pub fn worth_matching<'a>(sources: &'a [Source<'_>], used: &[usize]) -> Vec<Keys<'a>> {
    let mut keyed: Vec<Keys<'_>> = used.iter().filter_map(|&source| Keys::of(sources, source)).collect();
    let has_words = keyed.iter().any(Keys::has_words);
    let are_all_plain = keyed.iter().filter(|keys| keys.is_unnamed_index()).all(Keys::is_plain_count);
    if (has_words || are_all_plain) && !used.iter().any(|&source| has_shuffled_count(&sources[source])) {
        keyed.retain(|keys| !keys.is_plain_count());
    }
    keyed
}

/// Whether a source's id or index is a count of its rows in another order. Other inputs' plain
/// counts then say more than their positions do.
fn has_shuffled_count(source: &Source<'_>) -> bool {
    let Some(table) = source.table() else { return false };
    let is_key = |&column: &usize| source.ids == [column] || table.name(column).is_some_and(is_index_name);
    let is_shuffled =
        |ids: &[f64]| !ids.is_sorted() && ids.iter().all(|&id| (0.0..=ids.len() as f64).contains(&id));
    (0..table.columns.len()).filter(is_key).any(|column| is_shuffled(table.numbers(column)))
}

/// Fails if two inputs have a column of one name with the same values in another order.
pub fn check_spare_columns(sources: &[Source<'_>], spare: &[(usize, Vec<usize>)]) -> Result<()> {
    let mut first_seen = HashMap::new();
    for (source, columns) in spare {
        let Some(table) = sources[*source].table().filter(|table| table.rows() >= LEAST_TELLING_ROWS) else {
            continue;
        };
        for &column in columns {
            // Each classifier may have folds or calls of its own.
            let is_telling = |name: &&str| is_id_name(name) || !is_bookkeeping_name(name);
            let Some(name) = table.name(column).filter(is_telling) else { continue };
            let (other, other_column) = *first_seen.entry(name).or_insert((table, column));
            if !std::ptr::eq(other, table) && is_reordering((table, column), (other, other_column)) {
                let question = format!(
                    "it has the values of {} in another order, so the rows may not be in line",
                    other.place(None, None)
                );
                let flag = "--id A,B (the columns that tell rows apart), or --ignore";
                return Err(table.place(None, Some(column)).ambiguous(question, flag));
            }
        }
    }
    Ok(())
}

fn is_reordering(ours: (&Table, usize), theirs: (&Table, usize)) -> bool {
    let [mut ours, mut theirs] = [ours, theirs]
        .map(|(table, column)| (0..table.rows()).map(|row| cell(table, column, row)).collect::<Vec<_>>());
    if ours == theirs {
        return false;
    }
    ours.sort_unstable();
    theirs.sort_unstable();
    ours == theirs
}
