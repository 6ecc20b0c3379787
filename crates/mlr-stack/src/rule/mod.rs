//! The fitted functions of all methods.

mod stored;
pub mod temperature;
mod two_step;

pub use stored::{are_parameters, require};
pub use two_step::TwoStep;

use crate::softmax::{LogLinear, Network};
use mlr_core::{Error, Layout, Mixture, Predictions, Result, Shape};
use serde::{Deserialize, Serialize};

/// A map from the classifiers' outputs, taken by position, to probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Rule {
    Linear(Mixture),
    Constant(Vec<f64>),
    TwoStep(TwoStep),
    LogLinear(LogLinear),
    Network(Network),
    /// `blend` takes the classifiers followed by the outputs of `members`.
    Stacked {
        members: Vec<LogLinear>,
        blend: Mixture,
    },
    /// The inner rule's probabilities are raised to the power 1/temperature and rescaled.
    Tempered {
        temperature: f64,
        inner: Box<Rule>,
    },
}

impl Rule {
    /// Checks a rule that was read from a file.
    pub fn check(&self, shape: Shape) -> Result<()> {
        match self {
            Self::Linear(mixture) => shape.check_same(mixture.shape()),
            Self::Constant(prior) => {
                let is_probability = prior.iter().all(|p| (0.0..=1.0).contains(p))
                    && (prior.iter().sum::<f64>() - 1.0).abs() < 1e-9;
                require(prior.len() == shape.classes() && is_probability, "the prior")
            }
            Self::TwoStep(rule) => rule.check(shape),
            Self::LogLinear(rule) => rule.check(shape),
            Self::Network(rule) => rule.check(shape),
            Self::Stacked { members, blend } => {
                members.iter().try_for_each(|member| member.check(shape))?;
                Shape::new(shape.classifiers() + members.len(), shape.classes())?.check_same(blend.shape())
            }
            Self::Tempered { temperature, inner } => {
                require((1e-3..=1e3).contains(temperature), "the temperature")
                    .and_then(|()| inner.check(shape))
            }
        }
    }

    /// The classifiers that prediction reads.
    pub fn needed(&self, shape: Shape) -> Vec<usize> {
        match self {
            Self::Linear(mixture) => mixture.needed(),
            Self::Constant(_) => Vec::new(),
            Self::TwoStep(rule) => rule.needed(),

            Self::LogLinear(_) | Self::Network(_) | Self::Stacked { .. } => {
                (0..shape.classifiers()).collect()
            }
            Self::Tempered { inner, .. } => inner.needed(shape),
        }
    }

    pub fn predict(&self, predictions: &Predictions<'_>) -> Result<Vec<f64>> {
        let mut output = vec![0.0; predictions.samples() * predictions.shape().classes()];
        self.predict_into(predictions, &mut output)?;
        Ok(output)
    }

    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) -> Result<()> {
        let classes = predictions.shape().classes();
        Error::check_length("output values", predictions.samples() * classes, output.len())?;
        match self {
            Self::Linear(mixture) => mixture.predict_into(predictions, output)?,
            Self::Constant(prior) => output.chunks_mut(classes).for_each(|row| row.copy_from_slice(prior)),
            Self::TwoStep(rule) => rule.predict_into(predictions, output),
            Self::LogLinear(rule) => rule.predict_into(predictions, output),
            Self::Network(rule) => rule.predict_into(predictions, output),

            Self::Stacked { members, blend } => {
                let predict = |member: &LogLinear| {
                    member.predict_into(predictions, output);
                    output.to_vec()
                };
                let blocks: Vec<_> = members.iter().map(predict).collect();
                let derived = Predictions::from_blocks(&Layout::new(members.len(), classes)?, blocks)?;
                blend.predict_into(&predictions.join(&derived)?, output)?;
            }
            Self::Tempered { temperature, inner } => {
                inner.predict_into(predictions, output)?;
                temperature::apply(*temperature, classes, output);
            }
        }
        Ok(())
    }
}
