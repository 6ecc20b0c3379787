//! Chooses each round's working set, and the gap to reach on it.

use crate::descent::Descent;
use crate::tuning::rounds as tuning;
use mlr_core::working_set::pricing;
use mlr_core::{Coefficients, Entry, Loss, Problem};
use std::collections::BTreeSet;

/// What one round works on.
pub struct Choice {
    /// Sorted.
    pub entries: Vec<Entry>,
    pub goal: f64,
    /// Whether it has every entry because the optimum has proved dense.
    pub is_dense: bool,
}

/// Remembers what the rounds so far have shown.
pub struct Chooser<'a> {
    problem: &'a Problem<'a>,
    final_goal: f64,
    /// The gap with which the last round began, unless this is the first.
    last_gap: Option<f64>,
    /// Whether entries have left the working set only to come back. From then on they are kept.
    is_cycling: bool,
}

impl<'a> Chooser<'a> {
    pub fn new(problem: &'a Problem<'a>, tolerance: f64) -> Self {
        Self { problem, final_goal: tuning::TOLERANCE_SHARE * tolerance, last_gap: None, is_cycling: false }
    }

    /// Takes the point with its gradient and its gap, and the descent that led there.
    pub fn choose(
        &mut self,
        v: &Coefficients,
        gradient: &Coefficients,
        gap: f64,
        descent: &Descent<'_>,
    ) -> Choice {
        if is_small(self.problem) {
            return self.every_entry();
        }
        let last_gap = self.last_gap.replace(gap);
        // The share of its gap that the last round left. Far from the optimum it says little.
        let rate = last_gap.filter(|_| gap < tuning::TELLING_GAP).map_or(0.0, |last| gap / last);
        let has_risen = rate > 1.0;
        // With cheap models the gradients take most of the time, so it would not pay to add rounds.
        let costly_rate = if descent.has_costly_models() { rate } else { 0.0 };
        self.is_cycling |= has_risen || costly_rate > tuning::CYCLING_RATE;

        let priced = pricing::choose(self.problem.feasible(), v, gradient);
        // A start is sparse whatever the optimum is, so growth from it shows nothing.
        let is_first = last_gap.is_none();
        if !is_first && shows_dense_optimum(self.problem, v, &priced) {
            return Choice { is_dense: true, ..self.every_entry() };
        }
        let entries = if self.is_cycling { joined(priced, descent.entries()) } else { priced };
        let goal = forcing_term(gap, costly_rate) * gap;
        Choice { entries, goal: goal.max(self.final_goal), is_dense: false }
    }

    fn every_entry(&self) -> Choice {
        Choice {
            entries: self.problem.feasible().entries().collect(),
            goal: self.final_goal,
            is_dense: false,
        }
    }
}

/// Whether the problem is so small that every entry should be in the working set.
fn is_small(problem: &Problem<'_>) -> bool {
    let columns = match problem.loss() {
        Some(Loss::CrossEntropy) => tuning::SMALL_ENTROPY_COLUMNS,
        _ => tuning::SMALL_COLUMNS,
    };
    // A free column has one entry for each class.
    problem.feasible().entry_count() <= columns * problem.shape().classes()
}

/// Whether the entries that were priced at `v` show that most will be needed.
fn shows_dense_optimum(problem: &Problem<'_>, v: &Coefficients, priced: &[Entry]) -> bool {
    let all = problem.feasible().entry_count() as f64;
    let priced = priced.len() as f64;
    problem.loss() == Some(Loss::CrossEntropy)
        && problem.effective_samples() >= tuning::DENSE_ROWS * all
        && priced >= tuning::DENSE_SHARE * all
        && priced >= tuning::DENSE_GROWTH * v.non_zeros().len() as f64
}

/// Sorted entries, with those of the `earlier` ones that belong to the same classifiers.
fn joined(mut entries: Vec<Entry>, earlier: &[Entry]) -> Vec<Entry> {
    let classifiers: BTreeSet<usize> = entries.iter().map(|entry| entry.classifier).collect();
    entries.extend(earlier.iter().filter(|entry| classifiers.contains(&entry.classifier)));
    entries.sort_unstable();
    entries.dedup();
    entries
}

/// The share of the full gap that may be left on a working set, as in an inexact Newton method.
///
/// After a slow round, the entries outside the set matter more than the accuracy within it. The second
/// term, Eisenstat and Walker's, then asks for less.
fn forcing_term(gap: f64, rate: f64) -> f64 {
    let by_gap = tuning::FORCING * gap.min(tuning::FORCING_CAP);
    let by_rate = (tuning::RATE_FORCING * rate * rate).min(tuning::RATE_FORCING_CAP);
    by_gap.max(by_rate)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A classifier that has left would come back with empty columns.
    #[test]
    fn earlier_entries_stay_only_with_their_classifier() {
        let entry = |(class, classifier, output)| Entry { class, classifier, output };
        let priced = [(0, 1, 0), (1, 1, 1)].map(entry);
        let earlier = [(0, 0, 0), (0, 1, 0), (0, 1, 1)].map(entry);
        assert_eq!(joined(priced.into(), &earlier), [(0, 1, 0), (0, 1, 1), (1, 1, 1)].map(entry));
    }
}
