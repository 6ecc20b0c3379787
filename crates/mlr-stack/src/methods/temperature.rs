//! Temperature scaling, which can sharpen a blend as no linear mix can.

use crate::rule::Rule;
use mlr_core::kernels::{exp, ln, parallel, vectorised};
use mlr_core::{Dataset, Result};

/// The range of 1/temperature.
const POWERS: (f64, f64) = (0.02, 50.0);
/// The prior's pull toward a temperature of one, in samples. It keeps separable data from sharpening without end.
const PULL: f64 = 1.0;

fn logarithms(probabilities: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || probabilities.iter_mut().for_each(|p| *p = ln(p.max(1e-300))),
    );
}

/// Turns rows of logarithms into probabilities, after multiplying them by `power`.
fn softmax(power: f64, classes: usize, rows: &mut [f64]) {
    for row in rows.chunks_mut(classes) {
        let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        row.iter_mut().for_each(|value| *value -= largest);
    }
    vectorised(
        #[inline(always)]
        || rows.iter_mut().for_each(|value| *value = exp(power * *value)),
    );
    for row in rows.chunks_mut(classes) {
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|value| *value /= sum);
    }
}

pub fn apply(temperature: f64, classes: usize, probabilities: &mut [f64]) {
    let work = 8 * probabilities.len();
    parallel::map(probabilities.chunks_mut(classes << 10).collect(), work, |rows| {
        logarithms(rows);
        softmax(temperature.recip(), classes, rows);
    });
}

/// The temperature with the least log-loss. That is convex in its inverse, so Newton's method finds it.
pub fn fit(mut probabilities: Vec<f64>, data: &Dataset<'_>) -> f64 {
    let (classes, totals) = (data.shape().classes(), data.totals());
    logarithms(&mut probabilities);
    let (logits, pull) = (probabilities, PULL * totals.sum / totals.effective_samples());
    let derivatives = |power: f64| {
        let parts = parallel::map(
            logits.chunks(classes << 10).enumerate().collect(),
            8 * logits.len(),
            |(chunk, logits)| {
                let (mut tempered, mut slope, mut curvature) = (logits.to_vec(), 0.0, 0.0);
                softmax(power, classes, &mut tempered);
                for (sample, (p, z)) in
                    (chunk << 10..).zip(tempered.chunks(classes).zip(logits.chunks(classes)))
                {
                    let (mean, weight) =
                        (p.iter().zip(z).map(|(p, z)| p * z).sum::<f64>(), data.weight(sample));
                    data.target(sample).for_each(|class, share| slope += weight * share * (mean - z[class]));
                    curvature +=
                        weight * p.iter().zip(z).map(|(p, z)| p * (z - mean) * (z - mean)).sum::<f64>();
                }
                (slope, curvature)
            },
        );
        // The prior is pull × (power − ln power).
        parts.iter().fold((pull * (1.0 - power.recip()), pull / (power * power)), |sum, part| {
            (sum.0 + part.0, sum.1 + part.1)
        })
    };
    let (mut power, (mut low, mut high)) = (1.0, POWERS);
    for _ in 0..60 {
        let (slope, curvature) = derivatives(power);
        *(if slope > 0.0 { &mut high } else { &mut low }) = power;
        let newton = power - slope / curvature;
        let next = if (low..=high).contains(&newton) { newton } else { (low * high).sqrt() };
        if (std::mem::replace(&mut power, next) - next).abs() < 1e-4 * next {
            break;
        }
    }
    power.recip()
}

/// Adds a temperature, fitted on the rule's own training predictions.
pub fn calibrate(rule: Rule, data: &Dataset<'_>) -> Result<Rule> {
    Ok(Rule::Tempered { temperature: fit(rule.predict(data.predictions())?, data), inner: Box::new(rule) })
}
