//! Puts every input's rows in one order: by id where there is one, and otherwise by position.

mod blanks;
mod keys;

use crate::error::quote;
use crate::source::Source;
use crate::{Custom, Missing, Result};
use keys::Keys;
use std::collections::HashMap;

/// A source's own row for each of ours, or `None` if they are the same.
type RowMap = Option<Vec<Option<u32>>>;

/// The rows of the first input, in its order, followed by those that only others have.
pub struct RowOrder {
    maps: Vec<RowMap>,
    count: usize,
    /// Whether the ids of several inputs were compared.
    pub is_by_id: bool,
}

impl RowOrder {
    /// Matches the rows of the `used` sources.
    pub fn align(sources: &[Source<'_>], used: &[usize], custom: Custom, missing: Missing) -> Result<Self> {
        let keyed = keys::worth_matching(sources, used);
        let Some(odd) = keyed.iter().skip(1).find(|keys| !keys.same_as(&keyed[0])) else {
            let (maps, count) = blanks::align_by_position(sources, used, missing)?;
            return Ok(Self { maps, count, is_by_id: keyed.len() > 1 });
        };
        let first = sources[keyed[0].source].whole();
        let odd = sources[odd.source].whole();
        if custom == Custom::ScikitLearn {
            return Err(
                odd.invalid(format!("its ids differ from those of {first}, and rows are taken by position"))
            );
        }
        if let Some(&source) = used.iter().find(|&&source| keyed.iter().all(|keys| keys.source != source)) {
            let question =
                format!("it has no ids, and its rows could follow {first} or {odd}, whose ids differ");
            return Err(sources[source].whole().ambiguous(question, "an id column, or --id none"));
        }
        Self::by_id(sources, &keyed)
    }

    fn by_id(sources: &[Source<'_>], keyed: &[Keys<'_>]) -> Result<Self> {
        let mut maps = vec![None; sources.len()];
        let mut positions = HashMap::with_capacity(keyed[0].table.rows());
        for keys in keyed {
            let mut map = Vec::new();
            for row in 0..keys.table.rows() {
                let next = positions.len();
                let position = *positions.entry(keys.key(row)).or_insert(next);
                map.resize(map.len().max(position + 1), None);
                if map[position].replace(row as u32).is_some() {
                    let source = &sources[keys.source];
                    let id = quote(&keys.key(row));
                    return Err(source.place(Some(row), source.ids.first().copied()).invalid(format!(
                        "the id {id} is repeated; name the id columns with --id A,B or, to match rows by position, pass --id none"
                    )));
                }
            }
            maps[keys.source] = Some(map);
        }
        Ok(Self { maps, count: positions.len(), is_by_id: true })
    }

    /// Fails if a column that two inputs share shows their rows to be in different orders.
    ///
    /// `spare` lists each source's columns that have no role.
    pub fn check_spare_columns(&self, sources: &[Source<'_>], spare: &[(usize, Vec<usize>)]) -> Result<()> {
        if self.is_by_id {
            return Ok(());
        }
        keys::check_spare_columns(sources, spare)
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
        let kept_rows = || (0..self.count).filter(|&row| keep[row]);
        let map = |source| Some(kept_rows().map(|row| self.get(source, row).map(|own| own as u32)).collect());
        let count = kept_rows().count();
        self.maps = (0..self.maps.len()).map(map).collect();
        self.count = count;
    }
}
