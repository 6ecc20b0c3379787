//! What each method returns.

use super::decision::Evidence;
use crate::notice::Notice;
use crate::rule::Rule;
use mlr_core::{FitRecord, Status};

/// A fitted function, and how it came about.
pub struct Outcome {
    pub rule: Rule,
    /// The certificate, if a solver took part.
    pub record: Option<FitRecord>,
    /// Why any part of the fit ended early.
    pub ending: Option<Status>,
    pub notices: Vec<Notice>,
    /// Its outputs on held-out rows, if the fit came by them and the aim needs them.
    pub evidence: Option<Evidence>,
    /// The weighted sum of each column of F(X), if the fit came by them.
    pub column_sums: Option<Vec<f64>>,
}

impl Outcome {
    /// A finished fit in which no solver took part.
    pub fn of(rule: Rule) -> Self {
        Self { rule, record: None, ending: None, notices: Vec::new(), evidence: None, column_sums: None }
    }

    /// Notes that an earlier part of the fit ended early, if it did.
    pub fn after(self, ending: Option<Status>) -> Self {
        Self { ending: self.ending.or(ending), ..self }
    }

    pub fn noting(mut self, notice: impl Into<Option<Notice>>) -> Self {
        self.notices.extend(notice.into());
        self
    }
}
