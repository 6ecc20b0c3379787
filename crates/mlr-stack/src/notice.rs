//! What a user should know about a fit.

use mlr_core::Status;
use serde::Serialize;
use std::fmt;

/// The most names in one sentence.
const MAX_NAMES: usize = 8;
/// A blend gains if its loss is below this share of the best classifier's.
const GAIN: f64 = 0.999;

/// Something worth knowing. `Display` gives a sentence, and each variant holds its facts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each sentence documents its fields")]
pub enum Notice {
    AbsentClasses { classes: Vec<String> },
    OmittedRows { rows: usize },
    Subset { classifiers: usize },
    Shrinkage { strength: f64 },
    StoppedEarly { iteration: f64 },
    Penalty { penalty: f64 },
    Simplified { reason: &'static str },
    Uncertified { method: String, gap: f64 },
    Unfinished { method: String, status: Status },
    NotCompared { methods: Vec<String>, reason: String },
    NotScored { classifiers: Vec<String> },
    LooksLeaked { classifier: String, accuracy: f64, others: f64 },
    LooksPermuted { classifier: String, accuracy: f64, relabelled: f64 },
    Constant { classifier: String },
    Duplicate { classifier: String, of: String },
    NoGain { best: String },
    NoBetterThanPrior,
    OutOfReach { precision: f64 },
    UnderConfident { loss: f64, sharpened: f64 },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |share: &f64| format!("{:.1}%", 100.0 * share);
        match self {
            Self::AbsentClasses { classes } => {
                let (shown, rest) = classes.split_at(classes.len().min(MAX_NAMES));
                let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                write!(
                    f,
                    "No training samples have the classes {shown:?}{more}, so their outputs are passed on unchanged."
                )
            }
            Self::OmittedRows { rows } => write!(
                f,
                "On {rows} rows every classifier gives the true class zero. They are left out of the objective."
            ),
            Self::Subset { classifiers } => write!(
                f,
                "A heuristic chose the {classifiers} classifiers. The gap certifies that subset only."
            ),
            Self::Shrinkage { strength } => write!(f, "Cross-validation chose a shrinkage of {strength}."),
            Self::StoppedEarly { iteration } => {
                write!(f, "Cross-validation stopped the fit at iteration {iteration}.")
            }
            Self::Penalty { penalty } => write!(f, "The ridge penalty is {penalty}."),
            Self::Simplified { reason } => write!(f, "A simpler model was used, because {reason}."),
            Self::Uncertified { method, gap } => {
                write!(f, "A fit of {method} ended short of the tolerance, with a gap of {gap:.1e}.")
            }
            Self::Unfinished { method, status } => {
                write!(f, "A fit of {method} ended before it had converged ({status}).")
            }
            Self::NotCompared { methods, reason } => write!(f, "Left out {}: {reason}.", methods.join(", ")),
            Self::NotScored { classifiers } => {
                write!(f, "It ended before {} of the single classifiers were scored.", classifiers.len())
            }
            Self::LooksLeaked { classifier, accuracy, others } => write!(
                f,
                "{classifier:?} is right on {} of the rows, against {} for a typical classifier here. If it was scored on its own training data, use out-of-fold predictions.",
                percent(accuracy),
                percent(others)
            ),
            Self::LooksPermuted { classifier, accuracy, relabelled } => write!(
                f,
                "The class columns of {classifier:?} look permuted: it is right on {} of the rows, and would be on {} with them swapped.",
                percent(accuracy),
                percent(relabelled)
            ),
            Self::Constant { classifier } => write!(f, "{classifier:?} gives the same output on every row."),
            Self::Duplicate { classifier, of } => write!(f, "{classifier:?} is a copy of {of:?}."),
            Self::NoGain { best } => write!(f, "The blend is no better than {best:?} alone."),
            Self::OutOfReach { precision } => {
                write!(
                    f,
                    "No threshold reaches that operating point on held-out rows; the best precision is {precision:.3}."
                )
            }
            Self::UnderConfident { loss, sharpened } => write!(
                f,
                "mlr cannot sharpen, and here it is under-confident: that would take its log-loss from {loss:.3} to {sharpened:.3}. Use --method auto."
            ),
            Self::NoBetterThanPrior => write!(f, "Nothing does better than the class frequencies."),
        }
    }
}

impl Notice {
    /// A notice if a blend's loss is not at least 0.1% below that of the best of the classifiers.
    pub(crate) fn unless_gain(blend_loss: f64, best: &str, best_loss: f64) -> Option<Self> {
        (blend_loss > GAIN * best_loss).then(|| Self::NoGain { best: best.into() })
    }

    /// Whether it says that a fit ended early, which callers should show as a warning.
    pub fn is_unconverged(&self) -> bool {
        matches!(self, Self::Uncertified { .. } | Self::Unfinished { .. })
    }

    /// Its facts, with its sentence as `message`.
    pub fn to_json(&self) -> serde_json::Value {
        let mut facts = serde_json::json!(self);
        facts["message"] = self.to_string().into();
        facts
    }
}

/// Serialises notices with their sentences.
pub fn with_messages<S: serde::Serializer>(notices: &[Notice], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(notices.iter().map(Notice::to_json))
}
