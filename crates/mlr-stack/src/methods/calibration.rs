//! Recalibrates one set of probabilities, by a power and a bias for each class.

use super::log_pool::pool_features;
use super::temperature;
use crate::fitting::Fitting;
use crate::rule::Calibration;
use crate::rule::features::Transform;
use crate::score::Outputs;
use crate::softmax::lbfgs::Effort;
use crate::softmax::pool::{Firmness, PoolLoss, Prior};
use crate::softmax::{Design, MARGIN, Rows};
use mlr_core::{Dataset, Result};

/// With more classes there are no biases, whose Hessian would cost more than all the rest.
const MAX_CLASSES_WITH_BIAS: usize = 32;
/// The priors on the power and on each bias are as firm as a few samples.
const FIRMNESS: Firmness = Firmness { apart: 0.0, total: 1.0 };
const BIAS_PRECISION: f64 = 1.0;
const EFFORT: Effort = Effort { evaluations: 30, gain: 0.02 };

/// A calibration, with what it does to the mean log-loss.
pub struct Recalibrated {
    pub calibration: Calibration,
    pub loss_before: f64,
    pub loss: f64,
    /// Whether the gain is beyond chance, and leaves the order of each class's probabilities alone.
    pub is_gain: bool,
}

/// Fits on outputs for some of the data's rows, whatever the unit of their weights.
pub fn fit(fitting: Fitting<'_>, outputs: &Outputs, data: &Dataset<'_>) -> Result<Recalibrated> {
    let own = outputs.as_dataset(data)?;
    own.totals().check()?;
    let own = &own.with_unit_free_weights();
    let classes = data.shape().classes();
    let samples = own.totals().sum;
    // Laplace's rule of succession.
    let floor = (samples + classes as f64).recip() / classes as f64;
    let transforms = [Transform::Log(floor)];
    let design = &Design::<f32>::new(own, &[]);
    let loss = PoolLoss { design, features: &pool_features(design, own, &transforms) };

    let mut unchanged = vec![0.0; 1 + classes];
    unchanged[0] = 1.0;
    let mut x = unchanged.clone();
    let mut parameters = 1;
    if classes <= MAX_CLASSES_WITH_BIAS {
        x = loss
            .fit(fitting, Rows::All, &Prior::new(1, &[FIRMNESS], classes, BIAS_PRECISION), &x, EFFORT)
            .minimum
            .point;
        parameters = classes;
    } else {
        let floored = outputs.probabilities.iter().map(|p| p + floor).collect();
        x[0] = temperature::fit(fitting, floored, own).recip();
    }
    let [before, after] = [&unchanged, &x].map(|x| loss.value(Rows::All, x));
    Ok(Recalibrated {
        is_gain: x[0] > 0.0 && before - after > parameters as f64 + MARGIN,
        calibration: Calibration { floor, power: x[0], bias: x[1..].to_vec() },
        loss_before: before / samples,
        loss: after / samples,
    })
}
