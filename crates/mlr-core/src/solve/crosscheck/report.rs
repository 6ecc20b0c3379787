//! What a cross-check found.

use crate::Status;
use serde::Serialize;

crate::keywords! {
    /// The outcome of a cross-check.
    pub enum Verdict {
        /// At least two backends converged, and nothing contradicts anything else.
        Agree = "agree",
        /// A backend failed its audit, or two contradict each other.
        Disagree = "disagree",
        /// Nothing is wrong, but fewer than two backends converged.
        Inconclusive = "inconclusive",
    }
}

/// The result of [`crosscheck`](super::crosscheck).
#[derive(Clone, Debug, Serialize)]
pub struct CrossCheck {
    /// The outcome.
    pub verdict: Verdict,
    /// The backends that returned a feasible point.
    pub runs: Vec<Run>,
    /// The name and reason of each backend that does not take the problem.
    pub refused: Vec<(String, String)>,
    /// The backends that were not run, because they would take far longer than the rest.
    pub left_out: Vec<String>,
    /// The backends that a time limit or an interrupt left without an audited answer.
    pub unfinished: Vec<String>,
    /// One line for each fault. Ending short of the tolerance is none.
    pub disagreements: Vec<String>,
    /// Whether the audit started again from the raw rows. It cannot for a caller's own cost, or for a
    /// problem that was made from statistics, and then it has to trust the cost.
    pub audited_from_rows: bool,
}

/// One backend's result.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// The backend's name.
    pub solver: String,
    /// How it ended.
    pub status: Status,
    /// Its objective.
    pub objective: f64,
    /// Its gap.
    pub gap: f64,
    /// Its iterations.
    pub iterations: usize,
    /// Its time.
    pub seconds: f64,
    /// Its own account of how it ended.
    pub detail: Option<String>,
    /// Its [`determined_distance`](super::determined_distance) from the run with the least gap.
    pub distance: f64,
    /// The largest such distance that the two gaps allow.
    pub allowed_distance: f64,
}

impl CrossCheck {
    /// The result of checking no backend.
    pub fn empty() -> Self {
        Self {
            verdict: Verdict::Inconclusive,
            runs: Vec::new(),
            refused: Vec::new(),
            left_out: Vec::new(),
            unfinished: Vec::new(),
            disagreements: Vec::new(),
            audited_from_rows: false,
        }
    }
}

impl Verdict {
    pub(super) fn of(runs: &[Run], disagreements: &[String]) -> Self {
        let converged = runs.iter().filter(|run| run.status == Status::Optimal).count();
        if !disagreements.is_empty() {
            Self::Disagree
        } else if converged >= 2 {
            Self::Agree
        } else {
            Self::Inconclusive
        }
    }
}
