//! Reads the labels, weights, groups and folds for the aligned rows.

use crate::classes::Classes;
use crate::error::quote;
use crate::format::Sheet;
use crate::input::Input;
use crate::labels::{Coded, Matcher, Matching};
use crate::side::Side;
use crate::source::Source;
use crate::{ReadOptions, Result};
use mlr_core::{Dataset, Names};

/// A side's column as codes, in its own order of rows.
pub(super) fn codes_of(sources: &[Source<'_>], side: &Side) -> Coded {
    let (source, column) = side.columns[0];
    match &sources[source].sheet {
        Sheet::Table(table) => Coded::of_column(table, column),
        Sheet::Coded(_, coded) => coded.clone(),
        Sheet::Array(_) | Sheet::Unreadable(_) => Coded { values: Vec::new(), kind: None, codes: Vec::new() },
    }
}

impl Input<'_> {
    pub(super) fn match_labels(
        &self,
        side: &Side,
        labels: &Coded,
        classes: &Classes,
        options: &ReadOptions,
    ) -> Result<(Matching, mlr_core::Labels)> {
        let (source, column) = side.columns[0];
        let place = &|row| self.sources[source].place(row, Some(column));
        let matcher =
            Matcher { labels, place, classes: &classes.names, has_one_order: classes.has_one_order, options };
        let matching = matcher.run()?;
        let written = matcher.as_written(&matching);
        Ok((matching, written))
    }

    /// Fails unless each row has a value, on which all the inputs that hold the column agree.
    pub(super) fn check_side(&self, side: &Side) -> Result<()> {
        let noun = side.role.noun();
        let (source, column) = side.columns[0];
        if !self.rows.is_in_order(source)
            && let Some(row) = (0..self.samples()).find(|&row| self.rows.get(source, row).is_none())
        {
            return Err(self.sources[source].whole().invalid(match &self.id(row)[..] {
                [] => format!("{noun} {} is missing, as an empty line", row + 1),
                id => format!(
                    "the id {} has no {noun}; to match rows by position, pass --id none",
                    quote(&id.join(", "))
                ),
            }));
        }
        let cell = |source: usize, row| self.sources[source].table().zip(self.rows.get(source, row));
        for &(other_source, other_column) in &side.columns[1..] {
            for row in 0..self.samples() {
                let Some(((table, own), (other, at))) = cell(source, row).zip(cell(other_source, row)) else {
                    continue;
                };
                let ours = table.text(column, own);
                let theirs = other.text(other_column, at);
                let are_equal = table.numbers(column)[own] == other.numbers(other_column)[at];
                if !are_equal && ours != theirs && Names::loosen(&ours) != Names::loosen(&theirs) {
                    return Err(other.place(Some(at), Some(other_column)).invalid(format!(
                        "the {noun} is {}, but {} in {}; are the rows in another order?",
                        quote(&theirs),
                        quote(&ours),
                        table.place(Some(own), None)
                    )));
                }
            }
        }
        Ok(())
    }

    /// A checked side's values, from its own order of rows into ours.
    pub(super) fn in_our_rows<T: Copy>(&self, side: &Side, values: Vec<T>) -> Vec<T> {
        let source = side.columns[0].0;
        if self.rows.is_in_order(source) {
            return values;
        }
        (0..self.samples()).filter_map(|row| Some(values[self.rows.get(source, row)?])).collect()
    }

    pub(super) fn weights(&self, side: &Side) -> Result<Vec<f64>> {
        let (source, column) = side.columns[0];
        let own = self.sources[source].table().map_or_default(|table| table.numbers(column).to_vec());
        let weights = self.in_our_rows(side, own);
        let Some(row) = weights.iter().position(|weight| !(0.0..=Dataset::MAX_WEIGHT).contains(weight))
        else {
            return Ok(weights);
        };
        let cell = self.sources[source].table().zip(self.rows.get(source, row));
        let text = cell.map(|(table, row)| quote(&table.text(column, row))).unwrap_or_default();
        Err(self
            .place(source, row, Some(column))
            .invalid(format!("the weight {text} is not a number from 0 to {:e}", Dataset::MAX_WEIGHT)))
    }

    pub(super) fn codes(&self, side: &Side) -> Result<Vec<u32>> {
        let (source, column) = side.columns[0];
        let coded = codes_of(&self.sources, side);
        let codes = self.in_our_rows(side, coded.codes);
        let is_blank: Vec<bool> = coded.values.iter().map(|value| value.trim().is_empty()).collect();
        match codes.iter().position(|&code| is_blank[code as usize]) {
            Some(row) => Err(self
                .place(source, row, Some(column))
                .invalid(format!("the {} is missing", side.role.noun()))),
            None => Ok(codes),
        }
    }
}
