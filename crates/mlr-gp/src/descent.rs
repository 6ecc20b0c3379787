//! Feasible steps on one working set: find a target, search toward it, and learn from the step.
//!
//! The *target* is the feasible end of a full step. A *goal* is a gap that is small enough to stop at.

use crate::Metric;
use crate::embedded::Embedded;
use crate::newton::{Bfgs, ModelSolver, QuadraticModel};
use crate::rosen::euclidean;
use crate::tuning::{descent as tuning, expectation, rounds};
use crate::vector::difference;
use mlr_core::cost::{BlockDiagonal, Curvature, Restriction};
use mlr_core::working_set::line_search::{self, Iterate};
use mlr_core::working_set::{Face, FaceMultipliers, damp};
use mlr_core::{Certificate, Coefficients, Entry, Loss, Monitor, Problem};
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
    /// Whether the cost is cross-entropy, and the metric is not the paper's own.
    takes_expectation_steps: bool,
    /// Whether they should come first on this working set.
    is_far: bool,
    /// Whether the curvature on this working set is still to be taken. The iterate may lack its gradient too.
    lacks_curvature: bool,
    /// Whether a dense optimum is expected, with a Hessian that changes little. A step that raises the gap ends that.
    is_dense: bool,
    /// The certified gap with which the last round began.
    last_round_gap: f64,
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
        let is_quadratic = problem.loss() == Some(Loss::Quadratic);
        Self {
            objective: Objective { cost, geometry, renews_hessian: true },
            is_quadratic,
            takes_expectation_steps: metric == Metric::Hessian && problem.loss() == Some(Loss::CrossEntropy),
            is_far: false,
            lacks_curvature: true,
            is_dense: false,
            last_round_gap: f64::INFINITY,
            model_solver: ModelSolver::new(is_quadratic),
            entries: Vec::new(),
            set: Face::new(&[], problem.shape().classes()),
            iterate: Iterate::default(),
            last_gap: f64::INFINITY,
        }
    }

    /// Says that the optimum is dense, and that the rows far outnumber the entries.
    pub fn expect_dense_optimum(&mut self) {
        self.is_dense = true;
    }

    /// How many steps one working set deserves before it is priced again.
    pub fn steps_per_round(&self) -> usize {
        match self.objective.geometry {
            Geometry::Hessian(_) => rounds::NEWTON_STEPS,
            Geometry::QuasiNewton(_) => rounds::BFGS_STEPS,
            Geometry::Euclidean { .. } => rounds::EUCLIDEAN_STEPS,
        }
    }

    /// Starts from `v` on sorted entries that include its support. `certificate` is that of `v`.
    pub fn focus(&mut self, entries: Vec<Entry>, v: &Coefficients, certificate: Certificate) {
        let classes = self.set.classes;
        self.is_far = self.takes_expectation_steps && certificate.gap > expectation::FAR_GAP;
        self.last_gap = f64::INFINITY;
        let can_keep_set = self.can_keep_set(&entries, v, certificate.gap);
        self.last_round_gap = certificate.gap;
        if can_keep_set {
            return;
        }
        self.objective.cost.focus(&entries);
        match &mut self.objective.geometry {
            Geometry::Hessian(hessian) => *hessian = BlockDiagonal::by_class(&entries, classes),
            Geometry::QuasiNewton(estimate) => estimate.focus(&entries, classes),
            Geometry::Euclidean { .. } => {}
        }
        let x: Vec<f64> = entries.iter().map(|&entry| v[entry]).collect();
        self.iterate = Iterate { x, value: certificate.objective, gradient: Vec::new() };
        self.lacks_curvature = true;
        self.set = Face::new(&entries, classes);
        self.entries = entries;
    }

    /// Whether the last working set serves again, with its Hessian: it holds these entries and few more.
    ///
    /// After a round that gained little, the old Hessian may be the cause, so it is not kept.
    fn can_keep_set(&self, entries: &[Entry], v: &Coefficients, gap: f64) -> bool {
        gap <= tuning::NEWTON_REGION
            && gap <= tuning::SUPERLINEAR_RATE * self.last_round_gap
            && self.entries.len() as f64 <= tuning::KEPT_SET_GROWTH * entries.len() as f64
            && entries.iter().all(|entry| self.entries.binary_search(entry).is_ok())
            && self.entries.iter().zip(&self.iterate.x).all(|(&entry, &value)| v[entry] == value)
    }

    /// The current working set.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// See [`ModelSolver::is_costly`].
    pub fn has_costly_models(&self) -> bool {
        self.model_solver.is_costly()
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
        if std::mem::take(&mut self.is_far) && self.expectation_steps(goal, monitor) {
            return true;
        }
        if self.lacks_curvature {
            let is_done = !self.iterate.gradient.is_empty() && self.gap_at(&self.iterate) <= goal;
            if is_done {
                return false;
            }
            self.lacks_curvature = false;
            self.objective.renews_hessian = true;
            self.iterate = self.objective.evaluate(self.iterate.x.clone(), &self.iterate.x);
        }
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

    fn gap_at(&self, point: &Iterate) -> f64 {
        FaceMultipliers::at(&self.set, &point.x, &point.gradient).gap()
    }

    /// Moves inward, and repeats the expectation–maximisation update for as long as it gains quickly.
    /// Returns whether the cost fell.
    ///
    /// Far from the optimum, some outputs are far too small. Newton's method only doubles them, at the
    /// price of a Hessian each time, while this gives each its share at once.
    fn expectation_steps(&mut self, goal: f64, monitor: &Monitor<'_>) -> bool {
        self.objective.renews_hessian = false;
        let share =
            if self.is_dense { expectation::DENSE_INTERIOR_SHARE } else { expectation::INTERIOR_SHARE };
        let inner = self.set.toward_centre(&self.iterate.x, share);
        let mut point = self.objective.evaluate(inner, &[]);
        let mut last_gap = f64::INFINITY;
        loop {
            let gap = self.gap_at(&point);
            let gains_quickly = gap < expectation::RATE * last_gap && gap > goal.max(expectation::NEAR_GAP);
            if !gains_quickly || monitor.interruption().is_some() {
                break;
            }
            last_gap = gap;
            let scale = |(x, slope): (&f64, &f64)| x * (-slope).max(expectation::LEAST_FACTOR);
            let mut scaled: Vec<f64> = point.x.iter().zip(&point.gradient).map(scale).collect();
            self.set.clip(&mut scaled);
            point = self.objective.evaluate(scaled, &[]);
        }
        let is_lower = point.value < self.iterate.value;
        if is_lower {
            self.iterate = point;
        }
        is_lower
    }

    /// Decides from the last step's gain whether to renew the Hessian and to solve its model harder.
    fn adapt_effort(&mut self, gap: f64, goal: f64) {
        let is_far = gap > tuning::NEWTON_REGION;
        let is_slowing = gap > tuning::SUPERLINEAR_RATE * self.last_gap;
        let is_stagnant = gap > tuning::STAGNANT_RATE * self.last_gap;
        // A Newton step about squares the gap.
        let one_step_may_finish = gap * gap <= goal;
        self.is_dense &= gap < self.last_gap;
        let is_settled = self.is_dense && gap < tuning::SETTLED_GAP;
        let is_worth_renewing = if is_settled && self.has_costly_hessian() {
            let steps_left = (goal / gap).ln() / (gap / self.last_gap).ln();
            // One that the last step renewed has not yet been tried.
            steps_left > tuning::AFFORDABLE_STEPS && !self.objective.renews_hessian
        } else {
            is_stagnant || ((is_far || is_slowing) && !one_step_may_finish)
        };
        self.objective.renews_hessian = is_worth_renewing && !self.is_quadratic;
        if is_stagnant && gap < tuning::FLAT_REGION {
            self.model_solver.extend_grace();
        }
        self.last_gap = gap;
    }

    /// Whether several steps with an old Hessian are quicker than one with a new one.
    fn has_costly_hessian(&self) -> bool {
        matches!(&self.objective.geometry, Geometry::Hessian(own) if own.stored() >= tuning::WIDE_BLOCK * own.size())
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
