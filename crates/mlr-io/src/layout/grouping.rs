//! Groups a table's numeric columns into classifiers and classes.
//!
//! Column names are read as a grid: a stem for each classifier, joined to a name for each class.
//! One stem is a file with a shared prefix, and several are a wide table. Of all the grids that
//! the names allow, the right one has rows that sum to one and classes that match the labels.

use super::words::{boundaries, is_bookkeeping_name};
use crate::Result;
use crate::error::list;
use crate::labels::ClassFinder;
use crate::table::Table;
use mlr_core::ValueKind;
use std::collections::{HashMap, HashSet};

/// What is known about the classes before the predictions are read.
#[derive(Default)]
pub struct Hints {
    /// The distinct labels, or the model's or the user's classes.
    pub names: Vec<String>,
    /// Whether `names` is the whole list of classes.
    pub is_complete: bool,
    /// The model's classifiers, if there is a model.
    pub classifiers: Vec<String>,
    pub values: ValueKind,
    /// Whether this table is the only input, and so may hold one column a classifier.
    pub is_only_input: bool,
}

/// One classifier's columns.
#[derive(Clone)]
pub struct Group {
    /// Its name, if the table holds several.
    pub stem: Option<String>,
    pub columns: Vec<usize>,
}

pub enum Grouping {
    /// A column for each class.
    Classes { names: Option<Vec<String>>, groups: Vec<Group> },
    /// One column a classifier, with the probability of one of two classes.
    Binary(Vec<usize>),
    /// One column a classifier, with the class that it voted for.
    Calls(Vec<usize>),
}

#[derive(Clone)]
struct Grid {
    names: Option<Vec<String>>,
    groups: Vec<Group>,
}

impl Grid {
    fn width(&self) -> usize {
        self.groups[0].columns.len()
    }

    /// Whether most rows sum to about one, in each group. Bad rows are reported later.
    fn sums_to_one(&self, table: &Table) -> bool {
        self.groups.iter().all(|group| {
            let sums = table
                .sample()
                .map(|row| group.columns.iter().map(|&column| table.numbers(column)[row]).sum::<f64>());
            let (good, bad): (Vec<_>, Vec<_>) =
                sums.filter(|sum| !sum.is_nan()).partition(|sum| (sum - 1.0).abs() <= 0.051);
            good.len() > 3 * bad.len() || (bad.len() <= 1 && good.len() >= bad.len())
        })
    }

    fn explains(&self, hints: &Hints) -> bool {
        let Some(finder) = self.names.as_ref().map(|names| ClassFinder::new(names)) else { return false };
        !hints.names.is_empty() && hints.names.iter().all(|name| finder.find(name).is_some())
    }

    fn into_grouping(self) -> Grouping {
        Grouping::Classes { names: self.names, groups: self.groups }
    }
}

/// `free` lists the columns that have no other role.
pub fn group_columns(table: &Table, free: &[usize], hints: &Hints) -> Result<Grouping> {
    let is_bookkeeping =
        |column| table.name(column).is_some_and(is_bookkeeping_name) && !table.has_fractions(column);
    let numeric: Vec<usize> = free.iter().copied().filter(|&column| !table.is_wordy(column)).collect();
    let is_probabilities = hints.values == ValueKind::Probabilities;
    let is_possible = |column| {
        !is_probabilities
            || table.has_fractions(column)
            || !table.numbers(column).iter().any(|value| !(-0.0..=1.0).contains(value) && !value.is_nan())
    };
    let likely: Vec<usize> =
        numeric.iter().copied().filter(|&column| !is_bookkeeping(column) && is_possible(column)).collect();
    let is_classifier = |&column: &usize| {
        table.name(column).is_some_and(|name| {
            hints.classifiers.iter().any(|own| own == name) && !hints.names.iter().any(|class| class == name)
        })
    };
    if hints.names.len() == 2
        && hints.is_only_input
        && is_probabilities
        && likely.len() > 1
        && likely.iter().all(is_classifier)
    {
        return Ok(Grouping::Binary(likely));
    }
    let grids: Vec<Grid> =
        column_sets(table, &likely, &numeric).iter().flat_map(|set| grids(table, set, hints)).collect();
    let explained = grids.iter().filter(|grid| grid.explains(hints));

    // Where both hold, the first grid is the one that leaves out the fewest columns.
    if is_probabilities {
        let covers =
            |grid: &&Grid| grid.groups.len() * grid.width() * 2 > likely.len() || grid.names.is_some();
        let mut summing =
            explained.clone().chain(&grids).filter(covers).filter(|grid| grid.sums_to_one(table));
        if let Some(grid) = summing.next() {
            return Ok(grid.clone().into_grouping());
        }
    }
    // With labels 0 and 1, `model_0` and `model_1` may be classifiers and not classes.
    let may_be_binary = hints.names.len() <= 2 && (likely.len() == 1 || hints.is_only_input);
    let is_numbered = |grid: &&Grid| {
        let first = grid.groups[0].columns[0];
        let name = table.name(first).unwrap_or_default();
        is_probabilities
            && may_be_binary
            && name.ends_with(char::is_numeric)
            && !super::words::names_a_probability(name)
    };
    if let Some(grid) = explained.clone().find(|grid| !is_numbered(grid)) {
        return Ok(grid.clone().into_grouping());
    }
    if hints.values == ValueKind::Votes {
        let calls: Vec<usize> = free.iter().copied().filter(|&column| !is_bookkeeping(column)).collect();
        let calls = if calls.is_empty() { free.to_vec() } else { calls };
        let is_named = table.header.is_some() && !grids.iter().any(|grid| grid.groups.len() > 1);
        if calls.len() == 1 || (!calls.is_empty() && hints.is_only_input && (is_named || numeric.is_empty()))
        {
            return Ok(Grouping::Calls(calls));
        }
    }
    if let [only] = if likely.is_empty() { &numeric[..] } else { &likely[..] } {
        return Ok(Grouping::Binary(vec![*only]));
    }
    if likely.is_empty() {
        let found = table.header.as_ref().map_or(String::new(), |header| format!(" among {}", list(header)));
        return Err(table
            .place(None, None)
            .invalid(format!("no columns of probabilities{found}; for class calls, pass --values votes")));
    }
    if may_be_binary && (is_probabilities || likely.len() > 2 || table.header.is_some()) {
        return Ok(Grouping::Binary(likely));
    }
    let whole = |grid: &&Grid| grid.groups.len() * grid.width() == likely.len();
    if !is_probabilities
        && grids.iter().filter(whole).any(|grid| grid.groups.len() > 1 && grid.names.is_some())
    {
        return Err(table
            .place(None, None)
            .ambiguous("either part of the column names could be the class", "--classes"));
    }
    let plain = grids.iter().filter(whole).find(|grid| grid.groups.len() == 1);
    plain.map(|grid| grid.clone().into_grouping()).ok_or_else(|| {
        table.place(None, None).invalid("two class columns have the same name; a header must be one row")
    })
}

/// Sets of columns that might be the predictions, the likeliest first.
fn column_sets(table: &Table, likely: &[usize], numeric: &[usize]) -> Vec<Vec<usize>> {
    let keep = |test: &dyn Fn(usize) -> bool| likely.iter().copied().filter(|&column| test(column)).collect();
    let name = |column| table.name(column).unwrap_or_default();
    let mut sets = vec![likely.to_vec(), numeric.to_vec(), keep(&|column| table.has_fractions(column))];
    sets.push(keep(&|column| !table.numbers(column).iter().any(|value| value.abs() > 1.5)));
    if table.header.is_some() && likely.len() <= 10_000 {
        // Other numbers may stand beside columns that share a prefix, or beside a wide table's.
        let lead = |column| boundaries(name(column)).next().map(|end| &name(column)[..end]);
        let mut counts = HashMap::new();
        likely.iter().for_each(|&column| *counts.entry(lead(column)).or_insert(0) += 1);
        sets.push(keep(&|column| lead(column).is_some() && counts[&lead(column)] > 1));
        let leads = likely.iter().filter_map(|&column| lead(column)).filter(|&own| counts[&Some(own)] > 1);
        let mut seen = HashSet::new();
        let leads: Vec<_> = leads.filter(|own| seen.insert(*own)).collect();
        // A set that leaves out another set like it would drop a classifier in silence.
        let is_alone = |own: &&&str| {
            leads.iter().filter(|other| counts[&Some(**other)] == counts[&Some(**own)]).count() == 1
        };
        sets.extend(
            leads.iter().filter(is_alone).take(8).map(|&own| keep(&|column| lead(column) == Some(own))),
        );
        let is_summary = |column| {
            super::words::words(name(column))
                .iter()
                .any(|word| ["confidence", "max", "weight", "entropy"].contains(&word.as_str()))
        };
        sets.push(keep(&|column| !is_summary(column)));
    }
    let mut seen = HashSet::new();
    sets.retain(|set: &Vec<usize>| set.len() > 1 && seen.insert(set.clone()));
    sets
}

/// Every way to read the columns as a grid. Those with shorter class names come first.
fn grids(table: &Table, columns: &[usize], hints: &Hints) -> Vec<Grid> {
    let names: Vec<&str> = columns.iter().filter_map(|&column| table.name(column)).collect();
    let mut grids = Vec::new();
    if let Some(first) = names.first() {
        let shared_end = |&at: &usize| {
            !first[at..].starts_with(char::is_alphanumeric)
                && names.iter().all(|name| name.ends_with(&first[at..]))
        };
        let suffix = boundaries(first).find(shared_end).map_or("", |at| &first[at..]);
        for suffix in [suffix].into_iter().filter(|suffix| !suffix.is_empty()).chain([""]) {
            let names: Vec<&str> = names.iter().map(|name| &name[..name.len() - suffix.len()]).collect();
            for cut in boundaries(names[0]).rev().take(16).chain([0]) {
                let (head, tail) = names[0].split_at(cut);
                let heads: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix(tail)).collect();
                grids.extend(split_at(&names, columns, &[head]));
                grids.extend(
                    (heads.len() > 1).then(|| split_at(&names, columns, &heads)).into_iter().flatten(),
                );
            }
        }
    }
    // Unnamed classifiers side by side.
    if names.is_empty() || names.iter().all(|name| name.trim_start_matches('V').parse::<usize>().is_ok()) {
        let widths = (2..=columns.len()).rev().filter(|width| columns.len().is_multiple_of(*width));
        let allowed =
            |width: &usize| !hints.is_complete || *width == hints.names.len() || *width == columns.len();
        let group = |columns: &[usize]| Group { stem: None, columns: columns.to_vec() };
        grids.extend(
            widths
                .filter(allowed)
                .map(|width| Grid { names: None, groups: columns.chunks(width).map(group).collect() }),
        );
    }
    grids
}

/// The grids in which every name begins with one of `heads`, which are either stems or classes.
fn split_at(names: &[&str], columns: &[usize], heads: &[&str]) -> Vec<Grid> {
    let head = heads[0];
    let by_name: HashMap<&str, usize> = names.iter().copied().zip(columns.iter().copied()).collect();
    let column = |head: &str, tail: &str| by_name.get(format!("{head}{tail}").as_str()).copied();
    let tails = names.iter().filter_map(|name| name.strip_prefix(head)).filter(|tail| !tail.is_empty());
    let tails: Vec<&str> =
        tails.filter(|tail| heads.iter().all(|head| column(head, tail).is_some())).collect();
    if heads.len() * tails.len() != names.len() || by_name.len() != names.len() {
        return Vec::new();
    }
    let separators = |c: char| "_.:/| (".contains(c) || c == '-';
    let grid = |stems: &[&str], classes: Vec<&str>, find: &dyn Fn(usize, usize) -> Option<usize>| {
        let group = |(at, stem): (usize, &&str)| Group {
            stem: (stems.len() > 1).then(|| stem.trim_matches(separators).to_owned()),
            columns: (0..classes.len()).filter_map(|class| find(at, class)).collect(),
        };
        let groups = stems.iter().enumerate().map(group).collect();
        let is_distinct = classes.iter().collect::<HashSet<_>>().len() == classes.len();
        (classes.len() > 1 && is_distinct)
            .then(|| Grid { names: Some(classes.iter().map(|&class| class.to_owned()).collect()), groups })
    };
    let trimmed = heads.iter().map(|head| head.trim_end_matches(separators)).collect();
    let class_last = grid(heads, tails.clone(), &|stem, class| column(heads[stem], tails[class]));
    let class_first = grid(&tails, trimmed, &|stem, class| column(heads[class], tails[stem]));
    class_last
        .into_iter()
        .chain(class_first.iter().flat_map(without_shared_prefix))
        .chain(class_first.clone())
        .collect()
}

/// The same grid with each possible shared prefix cut from its classes, the longest first.
fn without_shared_prefix(grid: &Grid) -> Vec<Grid> {
    let names = grid.names.as_deref().unwrap_or_default();
    let cut = |at| {
        names
            .iter()
            .map(|name| name.strip_prefix(&names[0][..at]).filter(|rest| !rest.is_empty()).map(str::to_owned))
            .collect()
    };
    let shorter = boundaries(&names[0]).rev().take(16).filter_map(cut);
    shorter.map(|names| Grid { names: Some(names), groups: grid.groups.clone() }).collect()
}
