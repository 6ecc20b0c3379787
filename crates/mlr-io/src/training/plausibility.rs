//! Refuses training data whose predictions plainly contradict the way that its labels were read.

use super::{Targets, Training};
use crate::Result;
use crate::error::quote;
use crate::evidence::{Leaning, leaning};
use crate::input::Input;
use crate::labels::Matching;
use crate::member::Cells;
use crate::side::Side;

/// In fewer rows, a classifier's hard calls can all be right by chance.
const LEAST_ROWS_TO_TELL_A_COPY: usize = 30;

impl Training<'_> {
    /// Refuses lone columns that are the other class's, or that are the labels themselves.
    pub(super) fn check_lone_columns(&self) -> Result<()> {
        let input = &self.input;
        let target = |row: usize, class: usize| match &self.targets {
            Targets::Labels(labels) => f64::from(labels[row] as usize == class),
            Targets::Soft(table) => table[2 * row + class],
        };
        let mut reversed = None;
        let mut is_any_right = false;
        for (at, member) in input.members.iter().enumerate() {
            let (&Cells::Lone { column, class, .. }, Some(copy)) = (&member.cells, input.copy_of(at)) else {
                continue;
            };
            let source = &input.sources[member.source];
            let rows = || copy.chunks(2).enumerate().map(|(row, pair)| (pair[class], target(row, class)));
            let is_among_others = source.table().is_some()
                && input.members.iter().filter(|other| other.source == member.source).nth(1).is_some();
            if is_among_others
                && input.samples() >= LEAST_ROWS_TO_TELL_A_COPY
                && rows().all(|(own, target)| own == target)
            {
                let problem = "this column is the labels themselves; leave it out with --ignore or, if it is a classifier, pass --trust-input";
                return Err(source.place(None, Some(column)).invalid(problem));
            }
            match leaning(rows()) {
                Leaning::Toward => is_any_right = true,
                Leaning::Away => reversed = reversed.or(Some((source.place(None, Some(column)), class))),
                Leaning::Unclear => {}
            }
        }
        // One reversed classifier among sound ones is a fault of its own, which a notice points out.
        let Some((place, class)) = reversed.filter(|_| !is_any_right) else { return Ok(()) };
        let label = |class: usize| match &self.conventions.labels {
            Some(labels) => quote(&labels.values[class]),
            None => quote(&input.layout.classes().get(class)),
        };
        let taken = label(class);
        let other = label(1 - class);
        Err(place.invalid(format!(
            "this was taken for the probability of {taken}, but it is plainly that of {other}; pass --positive {other} or, to keep it, --trust-input"
        )))
    }
}

impl Input<'_> {
    /// Labels that were taken for ranks among unsorted classes could also be column positions.
    pub(super) fn check_ranks(&self, side: &Side, labels: &[u32], matching: &Matching) -> Result<()> {
        if matching.order.is_sorted() {
            return Ok(());
        }
        let mut rank_of = vec![0; matching.order.len()];
        matching.order.iter().enumerate().for_each(|(rank, &class)| rank_of[class] = rank);
        let predictions = self.checked()?;
        let rows: Vec<usize> = (0..self.samples()).collect();
        let mut lead_of_ranks = 0.0;
        for classifier in 0..self.members.len() {
            predictions.for_each_row(classifier, &rows, |row, outputs| {
                let class = labels[row] as usize;
                lead_of_ranks += outputs[class] - outputs[rank_of[class]];
            });
        }
        if lead_of_ranks < 0.0 {
            let problem = "these numbers stand for the classes in sorted order, but they fit the columns' own order better; pass the classes themselves";
            return Err(self.sources[side.columns[0].0].whole().invalid(problem));
        }
        Ok(())
    }
}
