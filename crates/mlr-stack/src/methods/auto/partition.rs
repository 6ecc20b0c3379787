//! What one partition works out for a fit of `auto` that is under way elsewhere.

use super::correction;
use crate::elsewhere::SoftmaxSum;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::methods::log_pool::pool_features;
use crate::rule::Stack;
use crate::rule::features::span;
use crate::softmax::pool::PoolLoss;
use crate::softmax::{Design, Rows};
use mlr_core::{Dataset, Error, Layout, Predictions};

/// The sums that the threads of a fit in memory would find on these rows.
pub fn softmax_sum(sum: &SoftmaxSum, parameters: &[f64], scale: f64, data: &Dataset<'_>) -> Result<Vec<f64>> {
    let shape = data.shape();
    let design = &Design::<f32>::scaled(data, &[], scale);
    let check = |count: usize| Error::check_length("parameters for a partition", count, parameters.len());
    match sum {
        SoftmaxSum::PoolSlope(transforms) => {
            let features = &pool_features(design, data, transforms).none_kept();
            check(features.width / span(shape.classes()) + shape.classes())?;
            Ok(PoolLoss { design, features }.slope(Fitting::unlimited(), Rows::All, parameters).into_sums())
        }
        SoftmaxSum::CorrectionSlope(stack) | SoftmaxSum::CorrectionGram(stack) => {
            stack.check(shape)?;
            Error::check_length("classifiers of a partition", stack.classifiers.len(), shape.classifiers())?;
            correction::with_loss(design, data, stack, |loss| {
                check(loss.zero().len())?;
                Ok(match sum {
                    SoftmaxSum::CorrectionGram(_) => loss.gram(Fitting::unlimited(), parameters),
                    _ => loss.slope(Fitting::unlimited(), Rows::All, parameters).into_sums(),
                })
            })
        }
    }
}

/// A stack's outputs, as one more classifier's.
pub fn stack_member(stack: &Stack, data: &Dataset<'_>) -> Result<Predictions<'static>> {
    stack.check(data.shape())?;
    let outputs = stack.predict::<f32>(data.predictions())?;
    Ok(Predictions::from_blocks(&Layout::new(1, data.shape().classes())?, [outputs])?)
}
