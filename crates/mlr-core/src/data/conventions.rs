//! How raw outputs became probabilities, which a model remembers for new data.

use crate::{Error, Result, Shape};
use serde::{Deserialize, Serialize};

crate::keywords! {
    /// What the classifiers put out, before any conversion to probabilities.
    #[derive(Default)]
    pub enum ValueKind {
        /// Probabilities, used as they are.
        #[default]
        Probabilities = "probabilities",
        /// Log-odds, passed through a softmax.
        Logits = "logits",
        /// Non-negative scores, divided by their sum.
        Scores = "scores",
        /// Votes: counts or 0/1 flags, divided by their sum. A row with none abstains, and is uniform.
        Votes = "votes",
    }
}

impl ValueKind {
    /// Turns one classifier's outputs for one sample into probabilities.
    ///
    /// A row that cannot be converted is left alone, for the check of probabilities to report.
    pub fn convert(self, row: &mut [f64]) {
        let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let valid = |value: &f64| if self == Self::Logits { !value.is_nan() } else { *value >= 0.0 };
        if !largest.is_finite() || !row.iter().all(valid) {
            return;
        }
        match self {
            Self::Logits => row.iter_mut().for_each(|value| *value = (*value - largest).exp()),
            Self::Scores | Self::Votes if largest > 0.0 => row.iter_mut().for_each(|value| *value /= largest),
            Self::Votes => row.fill(1.0),
            Self::Probabilities | Self::Scores => return,
        }
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|value| *value /= sum);
    }
}

/// What a reader of files needs in order to treat new data as the training data was treated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conventions {
    /// What the classifiers put out.
    pub values: ValueKind,
    /// The class that a lone column stands for, if the user had to say.
    pub positive: Option<usize>,
    /// Classifiers with their mean training outputs, to stand in for missing predictions.
    pub means: Vec<(usize, Vec<f64>)>,
}

impl Conventions {
    /// Fails unless the positions and lengths fit a model of this shape.
    pub fn check(&self, shape: Shape) -> Result<()> {
        let fits = |(classifier, mean): &(usize, Vec<f64>)| {
            *classifier < shape.classifiers() && mean.len() == shape.classes()
        };
        if self.positive.is_some_and(|class| class >= shape.classes()) || !self.means.iter().all(fits) {
            return Err(Error::ModelFile("its input conventions do not fit its layout".into()));
        }
        Ok(())
    }
}
