//! Chooses a class from a model's probabilities.

use super::features::is_floor;
use super::stored::{are_parameters, require};
use super::temperature::softmax;
use crate::aim::{Aim, Goal};
use mlr_core::{Error, likeliest};
use mlr_kernels::{add, ln, parallel, vectorised};
use serde::{Deserialize, Serialize};

/// The values that one thread decides on at a time.
const CHUNK_VALUES: usize = 1 << 14;

/// A rule that chooses a class for a goal, with how well it did on held-out rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// What it serves.
    pub goal: Goal,
    /// What the probabilities go through first, if they are not calibrated. The model's outputs do not.
    pub calibration: Option<Calibration>,
    /// The rule.
    pub choice: Choice,
    /// The goal's score, unless no rows could be held out.
    pub held_out: Option<f64>,
    /// The same for the likeliest class.
    pub held_out_likeliest: Option<f64>,
}

/// `softmax(power × ln(p + floor) + bias)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// It keeps the logarithm of zero finite.
    pub floor: f64,
    /// Above one it sharpens.
    pub power: f64,
    /// One for each class.
    pub bias: Vec<f64>,
}

/// A map from probabilities p to a class. A tie goes to the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Choice {
    /// The largest `p_k`.
    Likeliest,
    /// The positive class if its probability is above this.
    Threshold(f64),
    /// The largest `scales_k × p_k + offsets_k`.
    Weighted {
        /// One for each class.
        scales: Vec<f64>,
        /// One for each class.
        offsets: Vec<f64>,
    },
    /// The class whose rank is nearest to `intercept + slope ×` the expected rank.
    Nearest {
        /// The line's value at zero.
        intercept: f64,
        /// Above one, it calls the outer classes more often.
        slope: f64,
    },
    /// The least expected cost, under the goal's matrix.
    Cheapest,
}

/// A change from the training rows' balance of classes to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Shift {
    /// Each class's new share over its old one.
    pub(crate) factors: Vec<f64>,
}

impl Shift {
    /// Corrects row-major probabilities. A row that is left with no mass stays as it is.
    pub fn apply(&self, probabilities: &mut [f64]) {
        for row in probabilities.chunks_mut(self.factors.len()) {
            let sum = mlr_kernels::dot(row, &self.factors);
            for (value, factor) in row.iter_mut().zip(&self.factors).filter(|_| sum > 0.0) {
                *value = (*value * factor / sum).min(1.0);
            }
        }
    }
}

impl Calibration {
    /// Calibrates row-major probabilities.
    pub fn apply(&self, probabilities: &mut [f64]) {
        let classes = self.bias.len();
        let work = 8 * probabilities.len();
        parallel::map(
            probabilities.chunks_mut(CHUNK_VALUES.next_multiple_of(classes)).collect(),
            work,
            |rows| {
                vectorised(
                    #[inline(always)]
                    || rows.iter_mut().for_each(|value| *value = self.power * ln(*value + self.floor)),
                );
                rows.chunks_mut(classes).for_each(|row| add(row, &self.bias));
                softmax(1.0, classes, rows);
            },
        );
    }
}

impl Choice {
    /// The class for one row of probabilities.
    pub(crate) fn call(&self, goal: &Goal, row: &[f64]) -> usize {
        let best = |gain: &dyn Fn(usize) -> f64| {
            let keep_better =
                |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
            (0..row.len()).map(|class| (class, gain(class))).reduce(keep_better).map_or(0, |(class, _)| class)
        };
        match (self, &goal.aim) {
            (Self::Threshold(threshold), _) => goal.class_at(usize::from(row[goal.class_at(1)] > *threshold)),
            (Self::Weighted { scales, offsets }, _) => {
                best(&|class| scales[class] * row[class] + offsets[class])
            }
            (Self::Nearest { intercept, slope }, _) => {
                let expected: f64 = row.iter().zip(&goal.ranks).map(|(p, &rank)| p * rank as f64).sum();
                goal.class_at(((intercept + slope * expected).round() as usize).min(row.len() - 1))
            }
            (Self::Cheapest, Aim::Costs(costs)) => best(&|class| {
                -row.iter()
                    .zip(costs[class..].iter().step_by(row.len()))
                    .map(|(p, cost)| p * cost)
                    .sum::<f64>()
            }),
            (Self::Likeliest | Self::Cheapest, _) => likeliest(row),
        }
    }
}

impl Decision {
    /// The class for each row of a model's own probabilities, for rows of this new balance if there is one.
    pub(crate) fn calls(&self, probabilities: &[f64], shift: Option<&Shift>) -> Vec<usize> {
        let classes = self.goal.ranks.len();
        let chunks = probabilities.chunks(CHUNK_VALUES.next_multiple_of(classes)).collect();
        let calls = parallel::map(chunks, 8 * probabilities.len(), |chunk| {
            let mut chunk = chunk.to_vec();
            self.calibration.iter().for_each(|calibration| calibration.apply(&mut chunk));
            shift
                .filter(|_| !self.goal.aim.ignores_balance())
                .iter()
                .for_each(|shift| shift.apply(&mut chunk));
            chunk.chunks_exact(classes).map(|row| self.choice.call(&self.goal, row)).collect::<Vec<_>>()
        });
        calls.concat()
    }

    pub(crate) fn check(&self, classes: usize) -> mlr_core::Result<()> {
        self.goal.check(classes).map_err(|error| Error::ModelFile(error.to_string()))?;
        let is_sound = |Calibration { floor, power, bias }: &Calibration| {
            is_floor(*floor) && are_parameters(&[*power], 1) && are_parameters(bias, classes)
        };
        let fits = match &self.choice {
            Choice::Threshold(_) => classes == 2,
            Choice::Weighted { scales, offsets } => {
                are_parameters(scales, classes) && are_parameters(offsets, classes)
            }
            Choice::Likeliest | Choice::Nearest { .. } | Choice::Cheapest => true,
        };
        require(fits && self.calibration.as_ref().is_none_or(is_sound), "the decision rule")
    }

    /// The rule in plain words, with its held-out score.
    pub(crate) fn describe(&self, labels: &[String]) -> String {
        let goal = &self.goal;
        let calibrated = if self.calibration.is_some() { ", after recalibration" } else { "" };
        let rule = match &self.choice {
            Choice::Likeliest => format!("the likeliest class{calibrated}"),
            Choice::Threshold(threshold) => format!(
                "{:?} if its probability is above {:.4}, and otherwise {:?}",
                labels[goal.class_at(1)],
                self.uncalibrated(*threshold),
                labels[goal.class_at(0)]
            ),
            Choice::Weighted { scales, offsets } => {
                let at_even_odds = |class: usize| scales[class] / labels.len() as f64 + offsets[class];
                let mut classes: Vec<usize> = (0..labels.len()).collect();
                classes.sort_by(|&a, &b| at_even_odds(b).total_cmp(&at_even_odds(a)));
                let most = &labels[classes[0]];
                let least = &labels[classes[labels.len() - 1]];
                format!(
                    "the class with the highest weighted probability{calibrated}, which favours {most:?} most and {least:?} least"
                )
            }
            Choice::Nearest { intercept, slope } => format!(
                "the class nearest to {intercept:.3} + {slope:.3} × the expected class{calibrated}, counting from 0 at {:?}",
                labels[goal.class_at(0)]
            ),
            Choice::Cheapest => format!("the class with the least expected cost{calibrated}"),
        };
        let name = goal.aim.name();
        let score = match (self.held_out, self.held_out_likeliest) {
            (Some(ours), Some(plain)) if goal.aim.judges_calls() => {
                format!(" Held-out {name}: {ours:.4}, against {plain:.4} for the likeliest class.")
            }
            (Some(ours), _) => format!(" Held-out {name}: {ours:.4}."),
            (None, _) => String::new(),
        };
        format!("Predict {rule}.{score}")
    }

    /// The positive class's own probability at which its calibrated one passes a threshold.
    fn uncalibrated(&self, threshold: f64) -> f64 {
        let Some(Calibration { floor, power, bias }) = &self.calibration else { return threshold };
        let lead = bias[self.goal.class_at(1)] - bias[self.goal.class_at(0)];
        let threshold = threshold.clamp(0.0, 1.0);
        let log_odds = ((threshold / (1.0 - threshold)).ln() - lead) / power;
        ((1.0 + 2.0 * floor) / (1.0 + (-log_odds).exp()) - floor).clamp(0.0, 1.0)
    }
}
