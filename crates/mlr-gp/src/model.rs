//! Minimises the second-order model of the cost over the working set.
//!
//! Each sweep releases every bound with a negative multiplier, and then projects in the Hessian's
//! metric onto smaller and smaller faces until the minimiser of one is feasible.

use crate::face::{Face, advance, gather, longest_step};
use crate::projection::Projector;
use crate::{cholesky, conjugate};
use mlr_core::Monitor;
use mlr_core::cost::BlockDiagonal;
use mlr_core::kernels::dot;

const MAX_SWEEPS: usize = 40;
/// The largest face that is ever factored.
const MAX_FACTORED: usize = 3_000;
/// A face this small is solved so quickly that no short cut pays.
const SMALL_FACE: usize = 50;
const MAX_CONJUGATE_STEPS: usize = 1_000;

/// Makes the Hessian definite. Equation 7 shows that it is singular whenever P ≥ 2.
///
/// The shift is so small that a slope along a flat direction still carries a step to the bound.
pub fn damp(hessian: &mut BlockDiagonal, gradient: &[f64], x: &[f64]) {
    let scale: f64 = gradient.iter().zip(x).map(|(slope, x)| (slope * x).abs()).sum();
    let curvature: f64 = hessian.diagonal().zip(x).map(|(curvature, x)| curvature * x * x).sum();
    let floor = 1e-14 * scale.max(curvature).max(1e-100);
    for (rows, block) in hessian.blocks_mut() {
        block.iter_mut().step_by(rows.len() + 1).for_each(|value| *value += 1e-12 * *value + floor);
    }
}

/// How a sweep treats a step that leaves the feasible set.
#[derive(Clone, Copy, PartialEq)]
enum Policy {
    /// Drop every entry that went negative. It needs few solves, but the model can rise.
    Bold,
    /// Shorten the step until the model falls.
    Careful,
}

/// A feasible point, the model's gradient there, and the model's change since the sweep began.
struct Point {
    x: Vec<f64>,
    gradient: Vec<f64>,
    change: f64,
}

impl Point {
    fn moved_to(&self, x: Vec<f64>, hessian: &BlockDiagonal) -> Self {
        let step: Vec<f64> = x.iter().zip(&self.x).map(|(to, from)| to - from).collect();
        let mut gradient = self.gradient.clone();
        hessian.add_product(&step, &mut gradient);
        let change = self.change + 0.5 * (dot(&self.gradient, &step) + dot(&gradient, &step));
        Self { x, gradient, change }
    }
}

pub struct ModelSolver {
    /// Whether the model is the cost itself, and so is worth minimising fully.
    is_exact: bool,
    /// How many of the coming faces to factor at once, because conjugate gradients just failed.
    skip_conjugate: usize,
    /// See [`conjugate::direction`].
    patience: usize,
}

impl ModelSolver {
    pub fn new(is_exact: bool) -> Self {
        Self { is_exact, skip_conjugate: 0, patience: 4 }
    }

    /// Follows directions further from now on. Along a nearly flat one, short steps only crawl.
    pub fn persevere(&mut self) {
        self.patience = (2 * self.patience).min(32);
    }

    /// Lowers the model around `x` until its gap on the set is at most `goal`.
    pub fn minimise(
        &mut self,
        set: &Face,
        hessian: &BlockDiagonal,
        (x, gradient): (&[f64], &[f64]),
        goal: f64,
        monitor: &Monitor<'_>,
    ) -> Vec<f64> {
        let mut point = Point { x: x.to_vec(), gradient: gradient.to_vec(), change: 0.0 };
        let mut fall = 0.0;
        for _ in 0..MAX_SWEEPS {
            let pricing = set.price(&point.x, &point.gradient);
            if pricing.gap() <= goal || monitor.interruption().is_some() {
                break;
            }
            let free = set.release(&point.x, &point.gradient, &pricing, 0.1 * goal / set.classes as f64);
            let reduced = set.reduce(&point.gradient, &pricing.shifts);
            let start = Point { x: point.x.clone(), gradient: reduced, change: 0.0 };
            let lower = [Policy::Bold, Policy::Careful].into_iter().find_map(|policy| {
                let x = self.sweep(set, hessian, &start, free.clone(), policy, monitor)?;
                Some(start.moved_to(x, hessian)).filter(|end| end.change < 0.0)
            });
            let Some(lower) = lower else { break };
            point = lower;
            fall += point.change;
            if point.change > 0.1 * fall && !self.is_exact {
                break;
            }
        }
        point.x
    }

    fn sweep(
        &mut self,
        set: &Face,
        hessian: &BlockDiagonal,
        start: &Point,
        mut free: Vec<usize>,
        policy: Policy,
        monitor: &Monitor<'_>,
    ) -> Option<Vec<f64>> {
        let mut face = set.select(&mut free);
        let mut hessian = hessian.select(&free);
        let mut point =
            Point { x: gather(&start.x, &free), gradient: gather(&start.gradient, &free), change: 0.0 };
        let mut residual_goal = None;
        while face.classifiers > 0 && face.dimension() > 0 && monitor.interruption().is_none() {
            let direction = self.direction(&face, &hessian, &point, &mut residual_goal, monitor);
            let longest = longest_step(&point.x, &direction);
            let along = |length: f64| {
                let mut x = advance(&point.x, &direction, length);
                face.clip(&mut x);
                x
            };
            if longest >= 1.0 {
                point.x = along(1.0);
                break;
            }
            let mut kept: Vec<usize> = (0..face.size()).collect();
            if policy == Policy::Careful && longest == 0.0 {
                kept.retain(|&j| direction[j] >= 0.0 || point.x[j] / -direction[j] > 0.0);
            } else {
                let lengths =
                    [1.0, 0.5, 0.2, 0.05, 0.01, 1e-3].into_iter().take_while(|&length| length > longest);
                let mut trials = lengths.map(|length| point.moved_to(along(length), &hessian));
                let far = trials.find(|trial| policy == Policy::Bold || trial.change < point.change);
                let ideal = point.change + 0.5 * dot(&point.gradient, &direction);
                point = far.unwrap_or_else(|| point.moved_to(along(longest), &hessian));
                // The bounds have spoiled little of the step, so the smaller face is not worth a solve.
                if ideal < 0.0 && point.change <= 0.7 * ideal && face.dimension() > SMALL_FACE {
                    break;
                }
                kept.retain(|&j| point.x[j] > 0.0);
            }
            if kept.len() == face.size() {
                break;
            }
            face = face.select(&mut kept);
            hessian.retain(&kept);
            point = Point { x: gather(&point.x, &kept), gradient: gather(&point.gradient, &kept), ..point };
            free = kept.iter().map(|&j| free[j]).collect();
        }
        let mut x = vec![0.0; set.size()];
        free.iter().zip(&point.x).for_each(|(&j, &value)| x[j] = value);
        // An overflow in the direction leaves no mass, or NaN.
        (point.x.iter().sum::<f64>() > 1.0).then_some(x)
    }

    /// The Newton direction on a face. Conjugate gradients get as long as a factorisation would take.
    fn direction(
        &mut self,
        face: &Face,
        hessian: &BlockDiagonal,
        Point { x, gradient, .. }: &Point,
        residual_goal: &mut Option<f64>,
        monitor: &Monitor<'_>,
    ) -> Vec<f64> {
        let projector = Projector::new(face, hessian.diagonal().map(f64::recip).collect());
        let patience = self.patience;
        let mut iterate = |steps: usize| {
            let may_continue = |step| step < steps && monitor.interruption().is_none();
            conjugate::direction(&projector, hessian, (x, gradient), residual_goal, patience, may_continue)
        };
        let dimension = face.dimension();
        if dimension <= MAX_FACTORED {
            // Both in processor cycles, roughly.
            let factoring = dimension.pow(3) / 40
                + 3 * dimension.pow(2)
                + face.classifiers * hessian.stored() / face.classes;
            let steps = factoring / (hessian.stored() / 3 + 25 * face.size() + 1_000);
            if self.skip_conjugate > 0 {
                self.skip_conjugate -= 1;
            } else if steps >= 10 {
                match iterate(steps) {
                    (direction, true) => return direction,
                    _ => self.skip_conjugate = 4,
                }
            }
            if let Some(direction) = cholesky::direction(&projector, hessian, gradient) {
                return direction;
            }
        }
        iterate(MAX_CONJUGATE_STEPS).0
    }
}
