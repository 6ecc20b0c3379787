//! Temperature scaling, which can sharpen a blend as no linear mix can.

use super::outcome::Outcome;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::rule::Rule;
use crate::rule::temperature::{CHUNK_ROWS, logarithms, softmax};
use mlr_core::Dataset;
use mlr_kernels::{dot, parallel, sum};

/// The range of the power, which is 1/temperature.
const LEAST_POWER: f64 = 0.02;
const MAX_POWER: f64 = 50.0;
/// The prior's pull toward a temperature of one, in samples. It keeps separable data from sharpening without end.
const PULL: f64 = 1.0;
/// A smaller relative change of the power moves the loss by about 1e-8.
const PRECISION: f64 = 1e-4;
/// Bisection alone would reach that precision in far fewer steps.
const MAX_STEPS: usize = 60;

/// The first two derivatives of the loss with respect to the power.
#[derive(Default)]
struct Derivatives {
    slope: f64,
    curvature: f64,
}

fn derivatives(power: f64, logits: &[f64], data: &Dataset<'_>) -> Derivatives {
    let classes = data.shape().classes();
    let chunks = (0..).step_by(CHUNK_ROWS).zip(logits.chunks(classes * CHUNK_ROWS)).collect();
    let parts = parallel::map(chunks, 8 * logits.len(), |(first, logits): (usize, _)| {
        let mut tempered = logits.to_vec();
        softmax(power, classes, &mut tempered);
        let mut part = Derivatives::default();
        for (sample, (p, z)) in (first..).zip(tempered.chunks_mut(classes).zip(logits.chunks(classes))) {
            let weight = data.weight(sample);
            let mean = dot(p, z);
            p.iter_mut().zip(z).for_each(|(p, z)| *p *= (z - mean) * (z - mean));
            data.target(sample).for_each(|class, share| part.slope += weight * share * (mean - z[class]));
            part.curvature += weight * sum(p);
        }
        part
    });
    Derivatives {
        slope: parts.iter().map(|part| part.slope).sum(),
        curvature: parts.iter().map(|part| part.curvature).sum(),
    }
}

/// The temperature with the least log-loss. That is convex in its inverse, so Newton's method finds it.
pub fn fit(fitting: Fitting<'_>, mut outputs: Vec<f64>, data: &Dataset<'_>) -> f64 {
    logarithms(&mut outputs);
    let totals = data.totals();
    let pull = PULL * totals.sum / totals.effective_samples();
    let mut power = 1.0f64;
    let mut bracket = LEAST_POWER..=MAX_POWER;
    for _ in (0..MAX_STEPS).take_while(|_| !fitting.must_end()) {
        let Derivatives { slope, curvature } = derivatives(power, &outputs, data);
        // The prior is pull × (power − ln power).
        let slope = slope + pull * (1.0 - power.recip());
        let curvature = curvature + pull / (power * power);
        bracket = if slope > 0.0 { *bracket.start()..=power } else { power..=*bracket.end() };
        let newton = power - slope / curvature;
        let next = if bracket.contains(&newton) { newton } else { (bracket.start() * bracket.end()).sqrt() };
        let has_converged = (next - power).abs() < PRECISION * next;
        power = next;
        if has_converged {
            break;
        }
    }
    power.recip()
}

/// Adds a temperature, fitted on the rule's own training predictions.
pub fn calibrate(fitting: Fitting<'_>, outcome: Outcome, data: &Dataset<'_>) -> Result<Outcome> {
    fitting.announce("calibrating", 1.0);
    let temperature = match fitting.must_end() {
        true => 1.0,
        false => fit(fitting, outcome.rule.predict(data.predictions())?, data),
    };
    let rule = Rule::Tempered { temperature, inner: Box::new(outcome.rule) };
    Ok(Outcome { rule, evidence: None, ..outcome }.after(fitting.ending()))
}
