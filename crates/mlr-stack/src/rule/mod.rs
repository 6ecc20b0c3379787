//! The fitted functions of all methods. They predict, and know nothing of how they were fitted.

mod decision;
pub mod features;
mod log_linear;
mod network;
pub mod stack;
mod stored;
pub mod temperature;
mod two_step;

pub use decision::{Calibration, Choice, Decision, Shift};
pub use log_linear::LogLinear;
pub use network::Network;
pub use stack::Stack;
pub use two_step::TwoStep;

use features::{Transform, affine};
use mlr_core::{Error, Layout, Mixture, Predictions, Result, Shape};
use mlr_kernels::memory::lazy_zeros;
use serde::{Deserialize, Serialize};
use stored::{are_parameters, require};

/// Wider than any fit's. Beyond it a power of a probability could overflow.
const TEMPERATURES: std::ops::RangeInclusive<f64> = 1e-3..=1e3;
/// How far rounding may move a sum of probabilities from one.
const SUM_ROUNDING: f64 = 1e-9;

/// A map from the classifiers' outputs, taken by position, to probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Rule {
    Linear(Mixture),
    Constant(Vec<f64>),
    TwoStep(TwoStep),
    LogLinear(LogLinear),
    Network(Network),
    /// `blend` takes the classifiers followed by the outputs of `stack`.
    Auto {
        stack: Stack,
        blend: Mixture,
        held_out: HeldOut,
    },
    /// `auto` in files of format version 1. `blend` takes the classifiers followed by the outputs of `members`.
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

/// What `auto` measured on rows that its inner fits had not seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeldOut {
    /// For each classifier, how much the log-loss rises without it. It is zero for one that is not needed.
    pub worth: Vec<f64>,
    /// The stack's log-loss with one classifier kept, with two, and so on. It is empty if a limit ended the fit.
    pub loss_by_count: Vec<f64>,
}

impl Rule {
    /// Checks a rule that was read from a file.
    pub fn check(&self, shape: Shape) -> Result<()> {
        let check_blend = |blend: &Mixture, members: usize| {
            Shape::new(shape.classifiers() + members, shape.classes())?.check_same(blend.shape())
        };
        match self {
            Self::Linear(mixture) => shape.check_same(mixture.shape()),
            Self::Constant(prior) => {
                let are_shares = prior.iter().all(|p| (0.0..=1.0).contains(p));
                let sums_to_one = (prior.iter().sum::<f64>() - 1.0).abs() < SUM_ROUNDING;
                require(prior.len() == shape.classes() && are_shares && sums_to_one, "the prior")
            }
            Self::TwoStep(rule) => rule.check(shape),
            Self::LogLinear(rule) => rule.check(shape),
            Self::Network(rule) => rule.check(shape),
            Self::Auto { stack, blend, held_out } => {
                require(are_parameters(&held_out.worth, shape.classifiers()), "a classifier's worth")?;
                stack.check(shape)?;
                check_blend(blend, 1)
            }
            Self::Stacked { members, blend } => {
                members.iter().try_for_each(|member| member.check(shape))?;
                check_blend(blend, members.len())
            }
            Self::Tempered { temperature, inner } => {
                require(TEMPERATURES.contains(temperature), "the temperature")?;
                inner.check(shape)
            }
        }
    }

    /// The classifiers that prediction reads, in increasing order.
    pub fn needed(&self, shape: Shape) -> Vec<usize> {
        let all = 0..shape.classifiers();
        match self {
            Self::Linear(mixture) => mixture.needed(),
            Self::Constant(_) => Vec::new(),
            Self::TwoStep(rule) => rule.needed(),
            Self::LogLinear(_) | Self::Network(_) | Self::Stacked { .. } => all.collect(),
            Self::Auto { stack, blend, .. } => {
                let lists = [&stack.classifiers, &blend.needed()];
                all.filter(|classifier| lists.iter().any(|list| list.binary_search(classifier).is_ok()))
                    .collect()
            }
            Self::Tempered { inner, .. } => inner.needed(shape),
        }
    }

    pub fn predict(&self, predictions: &Predictions<'_>) -> Result<Vec<f64>> {
        let mut output = lazy_zeros(predictions.samples() * predictions.shape().classes());
        self.predict_into(predictions, &mut output)?;
        Ok(output)
    }

    /// [`predict_into`](Self::predict_into) for some of the rows.
    pub fn predict_rows(
        &self,
        predictions: &Predictions<'_>,
        rows: &[usize],
        output: &mut [f64],
    ) -> Result<()> {
        let predict = |taken: &Predictions<'_>, output: &mut [f64]| self.predict_into(taken, output);
        mlr_core::internal::predict_rows(
            predictions,
            rows,
            &self.needed(predictions.shape()),
            output,
            predict,
        )
    }

    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) -> Result<()> {
        let classes = predictions.shape().classes();
        Error::check_length("output values", predictions.samples() * classes, output.len())?;
        let blend_with = |members: Vec<Vec<f64>>, blend: &Mixture, output: &mut [f64]| {
            let derived = Predictions::from_blocks(&Layout::new(members.len(), classes)?, members)?;
            blend.predict_into(&predictions.join(&derived)?, output)
        };
        match self {
            Self::Linear(mixture) => mixture.predict_into(predictions, output)?,
            Self::Constant(prior) => output.chunks_mut(classes).for_each(|row| row.copy_from_slice(prior)),
            Self::TwoStep(rule) => rule.predict_into(predictions, output),
            Self::LogLinear(rule) => features::predict_into(predictions, output, |tile| rule.logits(tile)),
            Self::Network(rule) => features::predict_into(predictions, output, |tile| {
                rule.forward(&affine(tile, Transform::Identity)).logits
            }),
            Self::Auto { stack, blend, .. } => blend_with(vec![stack.predict(predictions)?], blend, output)?,
            Self::Stacked { members, blend } => {
                let predict = |member: &LogLinear| Self::LogLinear(member.clone()).predict(predictions);
                blend_with(members.iter().map(predict).collect::<Result<_>>()?, blend, output)?;
            }
            Self::Tempered { temperature, inner } => {
                inner.predict_into(predictions, output)?;
                temperature::apply(*temperature, classes, output);
            }
        }
        Ok(())
    }
}
