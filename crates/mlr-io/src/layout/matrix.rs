//! How a matrix of numbers divides into classifiers.

use super::{Hints, Nearness, are_near_one};
use crate::format::Array;
use crate::table::SAMPLE_ROWS;
use crate::{Custom, Place, Result};
use mlr_core::{ValueKind, spread_rows};

/// Enough rows to tell which columns sum to one. Only lone columns can do so by chance.
const GROUPING_ROWS: usize = 12;

pub enum Division {
    /// Classifiers side by side, each with this many columns.
    Groups(usize),
    /// One column a classifier.
    Lone,
}

/// The division of an array of one or two dimensions, or `None` if it must be read as a table.
pub fn divide(array: &Array<'_>, is_item: bool, hints: &Hints) -> Result<Option<Division>> {
    let width = array.width();
    let classes = hints.classes.len();
    let may_be_calls = hints.values == ValueKind::Votes && width == 1;
    // A file's matrix may hold ids or labels among its columns. One in memory holds predictions alone.
    let is_pure = hints.custom == Custom::ScikitLearn;
    if !array.is_numeric() || may_be_calls {
        return Ok(None);
    }
    if width == 1 {
        return Ok(Some(Division::Lone));
    }
    if is_item {
        return Ok(Some(Division::Groups(width)));
    }
    if let Some(division) = by_model(array, hints) {
        return Ok(Some(division));
    }
    let place = || Place::file(&array.file);
    if hints.values != ValueKind::Probabilities {
        let knows_classes = hints.is_only_input && (hints.is_complete || is_pure);
        return match classes {
            2 if is_pure && width.is_multiple_of(2) => Err(place().invalid(
                "each column, or each pair of columns, could be a classifier; pass a list with one array for each",
            )),
            2 if is_pure => Ok(Some(Division::Lone)),
            2.. if knows_classes && width.is_multiple_of(classes) => Ok(Some(Division::Groups(classes))),
            _ => Ok(Some(Division::Groups(width))),
        };
    }
    let may_be_lone = classes <= 2 && hints.is_only_input;
    let mut sizes = (2..=width).filter(|&size| width.is_multiple_of(size));
    match sizes.find(|&size| groups_sum_to_one(array, size, Nearness::for_group(size, may_be_lone))) {
        Some(size) => Ok(Some(Division::Groups(size))),
        None if !is_pure => Ok(None),
        None if classes <= 2 => Ok(Some(Division::Lone)),
        // The check of the sums will say what is wrong.
        None if width.is_multiple_of(classes) => Ok(Some(Division::Groups(classes))),
        None => Err(place().invalid(format!(
            "it has {width} columns, which is no multiple of {classes} classes; if the labels lack a class, list them all with --classes"
        ))),
    }
}

/// A model's shape settles what a few rows cannot.
fn by_model(array: &Array<'_>, hints: &Hints) -> Option<Division> {
    let classifiers = hints.classifiers.len();
    let classes = hints.classes.len();
    if !hints.is_only_input || classifiers == 0 {
        return None;
    }
    if array.width() == classifiers * classes {
        return Some(Division::Groups(classes));
    }
    let is_half_the_pairs = || {
        let are_pairs =
            hints.values != ValueKind::Probabilities || groups_sum_to_one(array, 2, Nearness::Exact);
        hints.had_every_class && array.width().is_multiple_of(2) && are_pairs
    };
    (classes == 2 && array.width() == classifiers && !is_half_the_pairs()).then_some(Division::Lone)
}

fn groups_sum_to_one(array: &Array<'_>, size: usize, nearness: Nearness) -> bool {
    let rows =
        spread_rows(array.rows(), if nearness == Nearness::Exact { SAMPLE_ROWS } else { GROUPING_ROWS });
    (0..array.width()).step_by(size).all(|first| {
        let sum = |&row: &usize| (first..first + size).map(|at| array.number(row * array.width() + at)).sum();
        are_near_one(rows.iter().map(sum), nearness)
    })
}
