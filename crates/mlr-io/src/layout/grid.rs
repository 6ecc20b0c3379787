//! Reads column names as a grid: a stem for each classifier, joined to a name for each class.
//!
//! One stem is a file with a shared prefix, and several are a wide table.

use super::words::boundaries;
use super::{Hints, Nearness, are_near_one};
use crate::labels::ClassFinder;
use crate::table::Table;
use std::collections::{HashMap, HashSet};

/// The most places at which a name is tried for a cut. It bounds the work on very long names.
const MAX_CUTS: usize = 16;

/// One classifier's columns.
#[derive(Clone)]
pub struct Group {
    /// Its name, if the table holds several.
    pub stem: Option<String>,
    pub columns: Vec<usize>,
}

#[derive(Clone)]
pub struct Grid {
    /// The classes, unless the columns are taken by position.
    pub classes: Option<Vec<String>>,
    pub groups: Vec<Group>,
}

impl Grid {
    pub fn width(&self) -> usize {
        self.groups[0].columns.len()
    }

    pub fn size(&self) -> usize {
        self.groups.len() * self.width()
    }

    pub fn sums_to_one(&self, table: &Table, nearness: Nearness) -> bool {
        self.groups.iter().all(|group| {
            let sum = |row: usize| group.columns.iter().map(|&column| table.numbers(column)[row]).sum();
            are_near_one(table.sample().map(sum), nearness)
        })
    }

    /// Whether it has a column for each known class.
    pub fn explains(&self, hints: &Hints) -> bool {
        let Some(finder) = self.classes.as_ref().map(|names| ClassFinder::new(names)) else { return false };
        !hints.classes.is_empty() && hints.classes.iter().all(|name| finder.find(name).is_some())
    }
}

/// Every grid that the columns' names allow. Those with shorter class names come first.
pub fn named_grids(table: &Table, columns: &[usize]) -> Vec<Grid> {
    let names: Vec<&str> = columns.iter().filter_map(|&column| table.name(column)).collect();
    let Some(first) = names.first() else { return Vec::new() };
    // A number such as 0.5 has no prefix or suffix.
    if names.iter().all(|name| name.parse::<f64>().is_ok()) {
        return grids_with_heads(&names, columns, &[""]);
    }
    let is_shared_suffix = |suffix: &&str| {
        !suffix.starts_with(char::is_alphanumeric) && names.iter().all(|name| name.ends_with(suffix))
    };
    let suffix = boundaries(first).map(|at| &first[at..]).find(is_shared_suffix);
    let mut grids = Vec::new();
    for suffix in suffix.into_iter().chain([""]) {
        let names: Vec<&str> = names.iter().map(|name| &name[..name.len() - suffix.len()]).collect();
        for cut in boundaries(names[0]).rev().take(MAX_CUTS).chain([0]) {
            let (head, tail) = names[0].split_at(cut);
            let heads: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix(tail)).collect();
            grids.extend(grids_with_heads(&names, columns, &[head]));
            if heads.len() > 1 {
                grids.extend(grids_with_heads(&names, columns, &heads));
            }
        }
    }
    grids
}

/// Every way to read the columns as classifiers side by side, whatever their names.
pub fn positional_grids(columns: &[usize], hints: &Hints) -> Vec<Grid> {
    let is_possible = |&width: &usize| {
        let fits_classes = !hints.is_complete || width == hints.classes.len() || width == columns.len();
        columns.len().is_multiple_of(width) && fits_classes
    };
    let group = |columns: &[usize]| Group { stem: None, columns: columns.to_vec() };
    let grid = |width| Grid { classes: None, groups: columns.chunks(width).map(group).collect() };
    (2..=columns.len()).rev().filter(is_possible).map(grid).collect()
}

fn is_separator(c: char) -> bool {
    "_.:/| (-".contains(c)
}

/// The grids in which every name begins with one of `heads`, which are either stems or classes.
fn grids_with_heads(names: &[&str], columns: &[usize], heads: &[&str]) -> Vec<Grid> {
    let by_name: HashMap<&str, usize> = names.iter().copied().zip(columns.iter().copied()).collect();
    let column = |head: &str, tail: &str| by_name.get(format!("{head}{tail}").as_str()).copied();
    let follows_every_head =
        |tail: &&str| !tail.is_empty() && heads.iter().all(|head| column(head, tail).is_some());
    let tails: Vec<&str> =
        names.iter().filter_map(|name| name.strip_prefix(heads[0])).filter(follows_every_head).collect();
    if heads.len() * tails.len() != names.len() || by_name.len() != names.len() {
        return Vec::new();
    }
    let trimmed_heads: Vec<&str> = heads.iter().map(|head| head.trim_end_matches(is_separator)).collect();
    let class_last = grid_of(heads, &tails, |stem, class| column(heads[stem], tails[class]));
    let class_first = grid_of(&tails, &trimmed_heads, |stem, class| column(heads[class], tails[stem]));
    let shortened = class_first.as_ref().map_or_default(without_shared_prefix);
    // With classes -1 and 1, only the cut before the separator finds the stems.
    let unseparated = class_last.as_ref().map_or_default(without_shared_prefix);
    class_last.into_iter().chain(shortened).chain(class_first).chain(unseparated).collect()
}

/// `column(stem, class)` gives the column at those positions in the two lists.
fn grid_of(stems: &[&str], classes: &[&str], column: impl Fn(usize, usize) -> Option<usize>) -> Option<Grid> {
    let are_distinct = classes.iter().collect::<HashSet<_>>().len() == classes.len();
    if classes.len() < 2 || !are_distinct {
        return None;
    }
    let group = |(position, stem): (usize, &&str)| Group {
        stem: (stems.len() > 1).then(|| stem.trim_matches(is_separator).to_owned()),
        columns: (0..classes.len()).filter_map(|class| column(position, class)).collect(),
    };
    let groups = stems.iter().enumerate().map(group).collect();
    Some(Grid { classes: Some(classes.iter().map(|&class| class.to_owned()).collect()), groups })
}

/// The same grid with each possible shared prefix cut from its classes, the longest first.
fn without_shared_prefix(grid: &Grid) -> Vec<Grid> {
    let classes = grid.classes.as_deref().unwrap_or_default();
    let cut = |at: usize| {
        let rest = |name: &String| {
            name.strip_prefix(&classes[0][..at]).filter(|rest| !rest.is_empty()).map(str::to_owned)
        };
        classes.iter().map(rest).collect()
    };
    let shorter = boundaries(&classes[0]).rev().take(MAX_CUTS).filter_map(cut);
    shorter.map(|classes| Grid { classes: Some(classes), groups: grid.groups.clone() }).collect()
}
