//! Puts every file's rows in one order: by id where there is one, and otherwise by position.

use crate::Result;
use crate::error::quote;
use crate::layout::words::is_index_name;
use crate::member::Source;
use crate::table::Table;
use std::borrow::Cow;
use std::collections::HashMap;

/// The rows of the first file, in its order, followed by those that only other files have.
pub struct Rows {
    /// For each source, its own row for each of ours. `None` means the same position.
    maps: Vec<Option<Vec<Option<u32>>>>,
    count: usize,
}

/// A source's ids.
#[derive(Clone, Copy)]
struct Ids<'a> {
    source: usize,
    table: &'a Table,
    column: usize,
}

impl<'a> Ids<'a> {
    /// The id as text. Tools differ in whether they write a whole number as `7` or as `7.0`.
    fn key(self, row: usize) -> Cow<'a, str> {
        match self.table.text(self.column, row) {
            Cow::Borrowed(text) => {
                let text = text.trim();
                text.strip_suffix(".0")
                    .filter(|digits| digits.bytes().all(|b| b.is_ascii_digit()))
                    .unwrap_or(text)
                    .into()
            }
            owned => owned,
        }
    }

    fn same_as(self, other: Self) -> bool {
        self.table.rows() == other.table.rows()
            && (0..self.table.rows()).all(|row| self.key(row) == other.key(row))
    }

    /// Whether this is a data frame's own count of its rows, which says no more than position does.
    fn is_plain_count(self) -> bool {
        let numbers = self.table.numbers(self.column);
        let counts_from =
            |base: usize| numbers.iter().enumerate().all(|(row, &id)| id == (row + base) as f64);
        self.table.name(self.column).is_some_and(is_index_name) && (counts_from(0) || counts_from(1))
    }
}

/// Whether a source's id or index is a count of its rows in another order. Other files' plain
/// counts then say more than their positions do.
fn has_shuffled_count(source: &Source) -> bool {
    let Some(table) = source.table() else { return false };
    let is_key = |&column: &usize| source.id == Some(column) || table.name(column).is_some_and(is_index_name);
    (0..table.columns.len()).filter(is_key).map(|column| table.numbers(column)).any(|numbers| {
        !numbers.is_sorted() && numbers.iter().all(|&id| (0.0..=numbers.len() as f64).contains(&id))
    })
}

impl Rows {
    /// Matches the rows of the `used` sources.
    pub fn align(sources: &[Source], used: &[usize]) -> Result<Self> {
        let ids = |&source: &usize| {
            Some(Ids { source, table: sources[source].table()?, column: sources[source].id? })
        };
        let mut keyed: Vec<Ids<'_>> = used.iter().filter_map(ids).collect();
        // Beside real ids, a mere count of rows is no id.
        let is_index = |ids: &Ids<'_>| {
            ids.table.name(ids.column).is_some_and(is_index_name) && !ids.table.is_wordy(ids.column)
        };
        let has_words = keyed.iter().any(|ids| ids.table.is_wordy(ids.column));
        let are_plain = keyed.iter().filter(|ids| is_index(ids)).all(|ids| ids.is_plain_count());
        if (has_words || are_plain) && !used.iter().any(|&source| has_shuffled_count(&sources[source])) {
            keyed.retain(|ids| !ids.is_plain_count());
        }
        let Some(&odd) = keyed.iter().skip(1).find(|ids| !ids.same_as(keyed[0])) else {
            return Self::by_position(sources, used);
        };
        if let Some(&source) = used.iter().find(|&&source| keyed.iter().all(|ids| ids.source != source)) {
            let (first, odd) = (keyed[0].table.place(None, None), odd.table.place(None, None));
            let question =
                format!("it has no ids, and its rows could follow {first} or {odd}, whose ids differ");
            return Err(sources[source].place(None, None).ambiguous(question, "an id column, or --id none"));
        }
        let mut rows = Self { maps: vec![None; sources.len()], count: sources[used[0]].rows() };
        let mut positions = HashMap::with_capacity(rows.count);
        for ids in keyed {
            let mut map = Vec::new();
            for row in 0..ids.table.rows() {
                let next = positions.len();
                let position = *positions.entry(ids.key(row)).or_insert(next);
                map.resize(map.len().max(position + 1), None);
                if map[position].replace(row as u32).is_some() {
                    let problem = format!(
                        "the id {} is repeated; to match rows by position, pass --id none",
                        quote(&ids.key(row))
                    );
                    return Err(ids.table.place(Some(row), Some(ids.column)).invalid(problem));
                }
            }
            rows.maps[ids.source] = Some(map);
        }
        rows.count = positions.len();
        Ok(rows)
    }

    /// A row of empty cells is a spreadsheet's spacing if an id, a label or another file's length
    /// shows so. Otherwise it keeps its place, as a missing prediction.
    fn by_position(sources: &[Source], used: &[usize]) -> Result<Self> {
        let blanks = |source: usize| {
            let own = &sources[source];
            let table =
                own.table().filter(|_| own.has_predictions && own.id.is_none() && own.claimed.is_empty());
            table.map_or(Vec::new(), |table| {
                table.blanks.iter().filter_map(|row| row.checked_sub(table.skipped)).collect()
            })
        };
        let settled =
            used.iter().find(|&&source| blanks(source).is_empty()).map(|&source| sources[source].rows());
        let (mut maps, mut count) = (vec![None; sources.len()], None);
        for &source in used {
            let (mut found, blanks) = (sources[source].rows(), blanks(source));
            if !blanks.is_empty() && settled != Some(found) {
                let mut map = vec![None; found + blanks.len()];
                (0..found).for_each(|row| {
                    map[row + blanks.partition_point(|&blank| blank <= row)] = Some(row as u32)
                });
                (found, maps[source]) = (map.len(), Some(map));
            }
            let (expected, first) = (*count.get_or_insert(found), sources[used[0]].place(None, None));
            if found != expected {
                return Err(sources[source]
                    .place(None, None)
                    .invalid(format!("{found} rows, but {first} has {expected}")));
            }
        }
        Ok(Self { maps, count: count.unwrap_or(0) })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether a source's rows are ours, in its own order.
    pub fn is_in_order(&self, source: usize) -> bool {
        self.maps[source].is_none()
    }

    /// A source's own row for one of ours.
    #[inline]
    pub fn get(&self, source: usize, row: usize) -> Option<usize> {
        match &self.maps[source] {
            None => Some(row),
            Some(map) => map.get(row).copied().flatten().map(|row| row as usize),
        }
    }

    /// Leaves out the rows that are not kept.
    pub fn retain(&mut self, keep: &[bool]) {
        let kept = |source| {
            (0..self.count)
                .filter(|&row| keep[row])
                .map(|row| self.get(source, row).map(|own| own as u32))
                .collect()
        };
        self.maps = (0..self.maps.len()).map(|source| Some(kept(source))).collect();
        self.count = keep.iter().filter(|&&keep| keep).count();
    }
}
