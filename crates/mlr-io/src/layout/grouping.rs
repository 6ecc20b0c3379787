//! Groups a table's numeric columns into classifiers and classes.
//!
//! Of all the grids that the names allow, the right one has rows that sum to one and classes that
//! match the labels. Failing that, each column may be a classifier of its own.

use super::grid::{Grid, Group, named_grids, positional_grids};
use super::words::{
    boundaries, is_bookkeeping_name, is_default_name, is_summary_name, is_weight_name, names_a_probability,
};
use super::{Hints, Nearness};
use crate::Result;
use crate::error::list;
use crate::table::Table;
use mlr_core::ValueKind;
use std::collections::{HashMap, HashSet};

/// The most columns among which subsets are looked for by name.
const MAX_SEARCHED_COLUMNS: usize = 10_000;
/// The most shared prefixes that are each tried on their own.
const MAX_PREFIXES: usize = 8;
/// A column with a value beyond this holds something else than faulty probabilities.
const FAR_ABOVE_ONE: f64 = 1.5;

pub enum Grouping {
    /// A column for each class.
    Classes { names: Option<Vec<String>>, groups: Vec<Group> },
    /// One column a classifier, with the probability of one of two classes.
    Lone(Vec<usize>),
    /// One column a classifier, with the class that it voted for.
    Calls(Vec<usize>),
}

impl From<&Grid> for Grouping {
    fn from(grid: &Grid) -> Self {
        Self::Classes { names: grid.classes.clone(), groups: grid.groups.clone() }
    }
}

/// The columns of one table that could be predictions.
struct Candidates<'a> {
    table: &'a Table,
    hints: &'a Hints,
    /// Those with no other role.
    free: &'a [usize],
    /// Those of them that hold numbers.
    numeric: Vec<usize>,
    /// Those of them whose name and values do not speak against it.
    likely: Vec<usize>,
}

/// `free` lists the columns that have no other role. If the user chose them, all are to be used.
pub fn group_columns(table: &Table, free: &[usize], are_chosen: bool, hints: &Hints) -> Result<Grouping> {
    let numeric: Vec<usize> = free.iter().copied().filter(|&column| !table.is_wordy(column)).collect();
    let is_likely = |&column: &usize| are_chosen || is_likely(table, column, hints.values);
    let likely = numeric.iter().copied().filter(is_likely).collect();
    let candidates = Candidates { table, hints, free, numeric, likely };
    if candidates.are_the_models_lone_columns() {
        return Ok(Grouping::Lone(candidates.likely));
    }
    let sets = if are_chosen { vec![candidates.likely.clone()] } else { candidates.column_sets() };
    let grids: Vec<Grid> = sets.iter().flat_map(|set| candidates.grids(set)).collect();
    let grouping = candidates
        .summing_to_one(&grids)
        .or_else(|| candidates.naming_the_classes(&grids))
        .or_else(|| candidates.as_calls(&grids))
        .or_else(|| candidates.as_lone_columns());
    grouping.map_or_else(|| candidates.as_one_classifier(&grids), Ok)
}

fn is_bookkeeping(table: &Table, column: usize) -> bool {
    table.name(column).is_some_and(|name| {
        is_weight_name(name) || (is_bookkeeping_name(name) && !table.has_fractions(column))
    })
}

fn is_likely(table: &Table, column: usize, values: ValueKind) -> bool {
    let is_count = values == ValueKind::Probabilities
        && !table.has_fractions(column)
        && table.numbers(column).iter().any(|&value| !(value.is_nan() || (0.0..=1.0).contains(&value)));
    !is_bookkeeping(table, column) && !is_count
}

impl Candidates<'_> {
    fn name(&self, column: usize) -> &str {
        self.table.name(column).unwrap_or_default()
    }

    fn are_probabilities(&self) -> bool {
        self.hints.values == ValueKind::Probabilities
    }

    fn may_be_lone_columns(&self) -> bool {
        self.hints.classes.len() <= 2 && (self.likely.len() == 1 || self.hints.is_only_input)
    }

    fn are_the_models_lone_columns(&self) -> bool {
        let Hints { classifiers, classes, .. } = self.hints;
        let names_a_classifier = |&column: &usize| {
            let is_same = |name: &String| name == self.name(column);
            classifiers.iter().any(is_same) && !classes.iter().any(is_same)
        };
        self.may_be_lone_columns() && self.likely.len() > 1 && self.likely.iter().all(names_a_classifier)
    }

    /// Sets of columns that might be the predictions, the likeliest first.
    fn column_sets(&self) -> Vec<Vec<usize>> {
        let with_fractions = self.likely_where(|column| self.table.has_fractions(column));
        let mut sets = vec![self.likely.clone(), self.numeric.clone()];
        // No sum rules out a column of whole numbers among logits, but they never are logits.
        sets.insert(if self.hints.values == ValueKind::Logits { 0 } else { sets.len() }, with_fractions);
        let is_small = |column| !self.table.numbers(column).iter().any(|value| value.abs() > FAR_ABOVE_ONE);
        sets.push(self.likely_where(is_small));
        if self.table.header.is_some() && self.likely.len() <= MAX_SEARCHED_COLUMNS {
            sets.extend(self.sets_by_prefix());
            sets.push(self.likely_where(|column| !is_summary_name(self.name(column))));
        }
        let mut seen = HashSet::new();
        sets.retain(|set| set.len() > 1 && seen.insert(set.clone()));
        sets
    }

    fn likely_where(&self, keep: impl Fn(usize) -> bool) -> Vec<usize> {
        self.likely.iter().copied().filter(|&column| keep(column)).collect()
    }

    /// Other numbers may stand beside columns that share a prefix, or beside a wide table's.
    fn sets_by_prefix(&self) -> Vec<Vec<usize>> {
        let prefix = |column| boundaries(self.name(column)).next().map(|end| &self.name(column)[..end]);
        let mut counts = HashMap::new();
        let mut shared = Vec::new();
        for own in self.likely.iter().filter_map(|&column| prefix(column)) {
            let count = counts.entry(own).or_insert(0);
            *count += 1;
            shared.extend((*count == 2).then_some(own));
        }
        // A set that leaves out another set like it would drop a classifier.
        let is_alone =
            |own: &&&str| shared.iter().filter(|other| counts[**other] == counts[**own]).count() == 1;
        let all_shared = self.likely_where(|column| prefix(column).is_some_and(|own| counts[own] > 1));
        let each = shared.iter().filter(is_alone).take(MAX_PREFIXES);
        let each = each.map(|&own| self.likely_where(|column| prefix(column) == Some(own)));
        [all_shared].into_iter().chain(each).collect()
    }

    fn grids(&self, columns: &[usize]) -> Vec<Grid> {
        let is_default = |&column: &usize| self.table.name(column).is_none_or(is_default_name);
        let mut grids = named_grids(self.table, columns);
        if columns.iter().all(is_default) {
            grids.extend(positional_grids(columns, self.hints));
        }
        grids
    }

    /// Where several grids sum to one, the first is the one that leaves out the fewest columns.
    fn summing_to_one(&self, grids: &[Grid]) -> Option<Grouping> {
        if !self.are_probabilities() {
            return None;
        }
        let sums_to_one = |grid: &&Grid| {
            let may_be_lone = self.may_be_lone_columns() && !self.names_classes(grid);
            grid.sums_to_one(self.table, Nearness::for_group(grid.width(), may_be_lone))
        };
        let covers_most = |grid: &&Grid| grid.classes.is_some() || 2 * grid.size() > self.likely.len();
        let explaining = grids.iter().filter(|grid| grid.explains(self.hints));
        // Names that make no grid may still head classifiers side by side.
        let mut side_by_side = positional_grids(&self.likely, self.hints);
        side_by_side.retain(|grid| grid.groups.len() > 1);
        explaining.chain(grids).chain(&side_by_side).filter(covers_most).find(sums_to_one).map(Into::into)
    }

    /// With labels 0 and 1, `model_0` and `model_1` may be classifiers and not classes.
    fn names_classes(&self, grid: &Grid) -> bool {
        let name = self.name(grid.groups[0].columns[0]);
        let is_only_numbered = name.ends_with(char::is_numeric) && !names_a_probability(name);
        let may_name_classifiers = self.are_probabilities() && self.may_be_lone_columns() && is_only_numbered;
        grid.explains(self.hints) && !may_name_classifiers
    }

    fn naming_the_classes(&self, grids: &[Grid]) -> Option<Grouping> {
        grids.iter().find(|grid| self.names_classes(grid)).map(Into::into)
    }

    fn as_calls(&self, grids: &[Grid]) -> Option<Grouping> {
        if self.hints.values != ValueKind::Votes {
            return None;
        }
        let mut calls = self.free.to_vec();
        calls.retain(|&column| !is_bookkeeping(self.table, column) || self.likely.contains(&column));
        if calls.is_empty() {
            calls = self.free.to_vec();
        }
        let names_voters = self.table.header.is_some() && grids.iter().all(|grid| grid.groups.len() == 1);
        let is_wide = self.hints.is_only_input && (names_voters || self.numeric.is_empty());
        (calls.len() == 1 || (!calls.is_empty() && is_wide)).then_some(Grouping::Calls(calls))
    }

    fn as_lone_columns(&self) -> Option<Grouping> {
        if let [only] = if self.likely.is_empty() { &self.numeric[..] } else { &self.likely[..] } {
            return Some(Grouping::Lone(vec![*only]));
        }
        // Two unnamed columns of logits or scores are likelier to be one classifier.
        let is_bare_pair = !self.are_probabilities() && self.likely.len() == 2 && self.table.header.is_none();
        (!self.likely.is_empty() && self.may_be_lone_columns() && !is_bare_pair)
            .then(|| Grouping::Lone(self.likely.clone()))
    }

    /// The last resort. If it is wrong, the check of the classes or of the sums says how.
    fn as_one_classifier(&self, grids: &[Grid]) -> Result<Grouping> {
        let place = self.table.place(None, None);
        if self.likely.is_empty() {
            let among = self.table.header.as_ref().map_or_default(|names| format!(" among {}", list(names)));
            return Err(place.invalid(format!(
                "no columns of probabilities{among}; choose them with --columns or, for class calls, pass --values votes"
            )));
        }
        let mut whole = grids.iter().filter(|grid| grid.size() == self.likely.len());
        let is_wide = |grid: &Grid| grid.groups.len() > 1 && grid.classes.is_some();
        if !self.are_probabilities() && whole.clone().any(is_wide) {
            return Err(place.ambiguous("either part of the column names could be the class", "--classes"));
        }
        let plain = whole.find(|grid| grid.groups.len() == 1);
        plain
            .map(Into::into)
            .ok_or_else(|| place.invalid("two class columns have the same name; a header must be one row"))
    }
}
