//! Turns a library's answers into feasible points, and keeps the one that the model likes best.

use super::StepModel;
use super::step_program::{Rounding, StepProgram};
use mlr_core::working_set::FaceMultipliers;
use mlr_kernels::dot;

/// An answer will do once it leaves this share of the gap. The next program starts from a better
/// working set and better scales, and gains the rest more cheaply.
const FORCING: f64 = 0.01;
/// It need not leave less than this share of the tolerance.
const TOLERANCE_SHARE: f64 = 0.3;
/// Exact zeros keep the working sets small, so they are worth all but this share of the fall.
const ROUNDED_SHARE: f64 = 0.9;

/// A library's approximate solution of a program.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub x: &'a [f64],
    /// One for each row. That of an active bound is positive.
    pub multipliers: &'a [f64],
}

struct RepairedAnswer {
    x: Vec<f64>,
    /// The most that the model falls on the way there.
    fall: f64,
    /// The model's gap there.
    gap: f64,
}

pub struct TargetChooser<'a> {
    model: StepModel<'a>,
    step: &'a StepProgram,
    goal: f64,
    best: Option<RepairedAnswer>,
}

impl<'a> TargetChooser<'a> {
    pub(super) fn new(model: StepModel<'a>, step: &'a StepProgram, gap: f64, tolerance: f64) -> Self {
        Self { model, step, goal: (FORCING * gap).max(TOLERANCE_SHARE * tolerance), best: None }
    }

    /// Considers an answer, and says whether it is accurate enough.
    pub fn offer(&mut self, answer: Answer<'_>) -> bool {
        let rounded = self.repair(answer, Rounding::ToActiveBounds);
        let plain = self.repair(answer, Rounding::None);
        let least_fall = plain.as_ref().map_or(0.0, |plain| ROUNDED_SHARE * plain.fall);
        let Some(candidate) = rounded.filter(|rounded| rounded.fall >= least_fall).or(plain) else {
            return false;
        };
        let is_enough = candidate.gap <= self.goal;
        if is_enough || self.best.as_ref().is_none_or(|best| candidate.fall > best.fall) {
            self.best = Some(candidate);
        }
        is_enough
    }

    /// The best target, if any leads down.
    pub(super) fn into_best(self) -> Option<Vec<f64>> {
        self.best.map(|best| best.x)
    }

    fn repair(&self, answer: Answer<'_>, rounding: Rounding) -> Option<RepairedAnswer> {
        let StepModel { set, x: from, gradient, hessian } = self.model;
        let mut x = self.step.entries_after(answer, rounding);
        set.clip(&mut x);
        // A feasible point sums to Q. An answer that is far off leaves no mass, or NaN.
        let has_mass = x.iter().sum::<f64>() > 1.0;

        let step: Vec<f64> = x.iter().zip(from).map(|(to, from)| to - from).collect();
        let mut change = vec![0.0; x.len()];
        hessian.add_product(&step, &mut change);
        let slope = dot(gradient, &step);
        let curvature = dot(&change, &step);
        let length = if curvature > -slope { -slope / curvature } else { 1.0 };
        let fall = -length * (slope + 0.5 * length * curvature);

        mlr_kernels::add(&mut change, gradient);
        let gap = FaceMultipliers::at(set, &x, &change).gap();
        (has_mass && slope < 0.0).then_some(RepairedAnswer { x, fall, gap })
    }
}
