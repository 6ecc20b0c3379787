//! Feasible steps on one working set: find a target, search toward it, and learn from the step.
//!
//! The *target* is the feasible end of a full step. A *goal* is a gap that is small enough to stop at.

use crate::Metric;
use crate::embedded::Embedded;
use crate::newton::{Bfgs, ModelSolver, QuadraticModel};
use crate::rosen::euclidean;
use crate::tuning::{descent as tuning, rounds};
use crate::vector::difference;
use mlr_core::cost::{BlockDiagonal, Curvature, Restriction};
use mlr_core::working_set::line_search::{self, Iterate};
use mlr_core::working_set::{Face, FaceMultipliers, damp};
use mlr_core::{Coefficients, Entry, Loss, Monitor, Problem};
use mlr_kernels::dot;

/// Where a step's curvature comes from.
enum Geometry {
    Hessian(BlockDiagonal),
    QuasiNewton(Bfgs),
    Euclidean { length: f64 },
}

/// The cost on the working set, and what is known of its curvature.
struct Objective<'a> {
    cost: Box<dyn Restriction + 'a>,
    geometry: Geometry,
    /// Whether an evaluation should also renew the Hessian.
    renews_hessian: bool,
}

impl Objective<'_> {
    fn evaluate(&mut self, x: Vec<f64>, previous: &[f64]) -> Iterate {
        let mut gradient = vec![0.0; x.len()];
        let value = match &mut self.geometry {
            Geometry::Hessian(hessian) if self.renews_hessian => {
                let value = self.cost.evaluate(&x, &mut gradient, Some(Curvature { previous, hessian }));
                damp(hessian, &gradient, &x);
                value
            }
            _ => self.cost.evaluate(&x, &mut gradient, None),
        };
        Iterate { x, value, gradient }
    }
}

/// The iterate on the current working set, and what carries over from one set to the next.
pub struct Descent<'a> {
    objective: Objective<'a>,
    is_quadratic: bool,
    model_solver: ModelSolver,
    entries: Vec<Entry>,
    /// The working set, grouped into columns.
    set: Face,
    iterate: Iterate,
    /// The gap before the last step on this working set.
    last_gap: f64,
}

impl<'a> Descent<'a> {
    pub fn new(problem: &'a Problem<'a>, metric: Metric) -> Self {
        let restriction = problem.restriction();
        let geometry = match metric {
            Metric::Euclidean => Geometry::Euclidean { length: tuning::FIRST_LENGTH },
            Metric::Hessian if restriction.is_some() => Geometry::Hessian(BlockDiagonal::zeros([])),
            Metric::Hessian => Geometry::QuasiNewton(Bfgs::new()),
        };
        let cost = restriction.unwrap_or_else(|| Box::new(Embedded::new(problem)));
        let is_quadratic = problem.form().loss() == Some(Loss::Quadratic);
        Self {
            objective: Objective { cost, geometry, renews_hessian: true },
            is_quadratic,
            model_solver: ModelSolver::new(is_quadratic),
            entries: Vec::new(),
            set: Face::new(&[], problem.shape().classes()),
            iterate: Iterate::default(),
            last_gap: f64::INFINITY,
        }
    }

    /// How many steps one working set deserves before it is priced again.
    pub fn steps_per_round(&self) -> usize {
        match self.objective.geometry {
            Geometry::Hessian(_) => rounds::NEWTON_STEPS,
            Geometry::QuasiNewton(_) => rounds::BFGS_STEPS,
            Geometry::Euclidean { .. } => rounds::EUCLIDEAN_STEPS,
        }
    }

    /// Starts from `v` on sorted entries that include its support.
    pub fn focus(&mut self, entries: Vec<Entry>, v: &Coefficients) {
        let classes = self.set.classes;
        self.objective.cost.focus(&entries);
        match &mut self.objective.geometry {
            Geometry::Hessian(hessian) => *hessian = BlockDiagonal::by_class(&entries, classes),
            Geometry::QuasiNewton(estimate) => estimate.focus(&entries, classes),
            Geometry::Euclidean { .. } => {}
        }
        let x: Vec<f64> = entries.iter().map(|&entry| v[entry]).collect();
        self.objective.renews_hessian = true;
        self.iterate = self.objective.evaluate(x.clone(), &x);
        self.set = Face::new(&entries, classes);
        self.entries = entries;
        self.last_gap = f64::INFINITY;
    }

    pub fn value(&self) -> f64 {
        self.iterate.value
    }

    pub fn store(&self, v: &mut Coefficients) {
        for (&entry, &value) in self.entries.iter().zip(&self.iterate.x) {
            v[entry] = value;
        }
    }

    /// Takes one step, unless the gap on the working set is within `goal` or no step helps. Returns
    /// whether it moved.
    pub fn step(&mut self, goal: f64, monitor: &Monitor<'_>) -> bool {
        let multipliers = FaceMultipliers::at(&self.set, &self.iterate.x, &self.iterate.gradient);
        let gap = multipliers.gap();
        if gap <= goal || !self.iterate.value.is_finite() {
            return false;
        }
        self.adapt_effort(gap, goal);
        let target = self.target(&multipliers, self.model_goal(gap, goal), monitor);
        let next = self.search(&target, &multipliers).or_else(|| self.multiplicative_step(&multipliers));
        match (next, &mut self.objective.geometry) {
            (Some(next), _) => {
                self.learn(&next);
                self.iterate = next;
                true
            }
            // An estimate can be so large that its step rounds to nothing, and then it never learns.
            (None, Geometry::QuasiNewton(estimate)) if estimate.has_learnt() => {
                estimate.restart();
                self.step(goal, monitor)
            }
            (None, _) => false,
        }
    }

    /// Decides from the last step's gain whether to renew the Hessian and to solve its model harder.
    fn adapt_effort(&mut self, gap: f64, goal: f64) {
        let is_far = gap > tuning::NEWTON_REGION;
        let is_slowing = gap > tuning::SUPERLINEAR_RATE * self.last_gap;
        let is_stagnant = gap > tuning::STAGNANT_RATE * self.last_gap;
        // A Newton step about squares the gap.
        let one_step_may_finish = gap * gap <= goal;
        let is_worth_renewing = is_stagnant || ((is_far || is_slowing) && !one_step_may_finish);
        self.objective.renews_hessian = is_worth_renewing && !self.is_quadratic;
        if is_stagnant && gap < tuning::FLAT_REGION {
            self.model_solver.extend_grace();
        }
        self.last_gap = gap;
    }

    /// The gap to which the second-order model is minimised. For the quadratic cost the model is exact.
    /// Any other is worth solving only about as well as it predicts.
    fn model_goal(&self, gap: f64, goal: f64) -> f64 {
        if self.is_quadratic {
            return tuning::EXACT_MODEL_SHARE * goal;
        }
        (tuning::INEXACT_MODEL_SHARE * goal).max(gap * gap.min(tuning::FORCING_CAP))
    }

    /// The end of Rosen's Euclidean step, or else the feasible minimiser of the second-order model.
    fn target(&mut self, multipliers: &FaceMultipliers, model_goal: f64, monitor: &Monitor<'_>) -> Vec<f64> {
        let Iterate { x, gradient, .. } = &self.iterate;
        let mut damped;
        let hessian = match &self.objective.geometry {
            Geometry::Euclidean { length } => {
                return euclidean::step(&self.set, x, gradient, multipliers, *length);
            }
            Geometry::Hessian(hessian) => hessian,
            Geometry::QuasiNewton(estimate) => {
                damped = estimate.matrix().clone();
                damp(&mut damped, gradient, x);
                &damped
            }
        };
        self.model_solver.minimise(&self.set, QuadraticModel { x, gradient, hessian }, model_goal, monitor)
    }

    /// Searches the segment to a feasible `target` for a lower point.
    fn search(&mut self, target: &[f64], multipliers: &FaceMultipliers) -> Option<Iterate> {
        let from = &self.iterate;
        let evaluate = |x| self.objective.evaluate(x, &from.x);
        line_search::toward(target, from, &self.set, multipliers, evaluate).map(|(_, next)| next)
    }

    /// Scales each tiny entry to where its slope would be level with its column's, as the
    /// expectation–maximisation update of mixture weights does.
    ///
    /// Under a logarithm, such an entry can hold the gap open while its effect on the cost is lost in
    /// rounding, so that no line search sees it.
    fn multiplicative_step(&mut self, multipliers: &FaceMultipliers) -> Option<Iterate> {
        if self.is_quadratic {
            return None;
        }
        let Iterate { x, gradient, value } = &self.iterate;
        let mut raised = x.clone();
        for ((entry, &slope), &column) in raised.iter_mut().zip(gradient).zip(&self.set.column) {
            let level = multipliers.of_column(column);
            if *entry < tuning::TINY_ENTRY && slope < level {
                *entry *= 1.0 + (level - slope) / level.abs().max(-tuning::LEAST_LEVEL_SHARE * slope);
            }
        }
        if raised == *x {
            return None;
        }
        self.set.clip(&mut raised);
        self.objective.renews_hessian = true;
        let raised = self.objective.evaluate(raised, x);
        let is_no_worse = raised.value <= value + line_search::rounding(*value, self.set.classes);
        is_no_worse.then_some(raised)
    }

    /// Updates an estimate of the curvature from the change in the gradient over a step.
    fn learn(&mut self, next: &Iterate) {
        let step = difference(&next.x, &self.iterate.x);
        let change = difference(&next.gradient, &self.iterate.gradient);
        match &mut self.objective.geometry {
            Geometry::Hessian(_) => {}
            Geometry::QuasiNewton(estimate) => estimate.update(&step, &change),
            Geometry::Euclidean { length } => {
                let barzilai_borwein = dot(&step, &step) / dot(&step, &change);
                *length = if barzilai_borwein > 0.0 {
                    barzilai_borwein.min(tuning::MAX_LENGTH)
                } else {
                    tuning::LENGTH_GROWTH * *length
                };
            }
        }
    }
}
