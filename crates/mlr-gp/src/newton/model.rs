//! Minimises the second-order model of the cost over the working set, by an active-set method.
//!
//! Each *sweep* releases every bound with a negative multiplier, and then takes projected Newton
//! steps on smaller and smaller faces until the minimiser of one is feasible.

use super::direction::DirectionFinder;
use super::{QuadraticModel, barrier};
use crate::rosen::bounds::{advance, can_move, longest_step};
use crate::tuning::barrier::{LEAST_DIMENSION, PATIENCE, PATIENCE_GROWTH};
use crate::tuning::newton as tuning;
use crate::vector::{difference, gather, scatter};
use mlr_core::Monitor;
use mlr_core::cost::BlockDiagonal;
use mlr_core::working_set::{Face, FaceMultipliers};
use mlr_kernels::dot;

/// How a sweep treats a step that leaves the feasible set.
#[derive(Clone, Copy, PartialEq)]
enum Projection {
    /// Take it whole, and fix every entry that went negative. That needs few solves, but the model
    /// can rise.
    Whole,
    /// Shorten it until the model falls.
    Backtracking,
}

/// A feasible point, the model's gradient there, and the model's change since the sweep began.
struct ModelPoint {
    x: Vec<f64>,
    gradient: Vec<f64>,
    change: f64,
}

impl ModelPoint {
    fn moved_to(&self, x: Vec<f64>, hessian: &BlockDiagonal) -> Self {
        let step = difference(&x, &self.x);
        let mut gradient = self.gradient.clone();
        hessian.add_product(&step, &mut gradient);
        // The trapezoid rule is exact for a quadratic.
        let change = self.change + 0.5 * (dot(&self.gradient, &step) + dot(&gradient, &step));
        Self { x, gradient, change }
    }

    fn select(&self, chosen: &[usize]) -> Self {
        Self { x: gather(&self.x, chosen), gradient: gather(&self.gradient, chosen), change: self.change }
    }
}

/// The model on the entries that a sweep has not yet fixed at zero.
struct Sweep {
    /// Their positions in the working set.
    free: Vec<usize>,
    face: Face,
    hessian: BlockDiagonal,
    point: ModelPoint,
}

impl Sweep {
    fn new(set: &Face, hessian: &BlockDiagonal, start: &ModelPoint, mut free: Vec<usize>) -> Self {
        let face = set.select(&mut free);
        Self { face, hessian: hessian.select(&free), point: start.select(&free), free }
    }

    fn has_directions(&self) -> bool {
        self.face.classifiers > 0 && self.face.dimension() > 0
    }

    fn model(&self) -> QuadraticModel<'_> {
        QuadraticModel { x: &self.point.x, gradient: &self.point.gradient, hessian: &self.hessian }
    }

    /// Follows the Newton direction as the bounds allow. Returns the entries that stay free, unless
    /// the sweep is over.
    fn follow(&mut self, direction: &[f64], projection: Projection) -> Option<Vec<usize>> {
        let entries = 0..self.face.size();
        let longest = longest_step(&self.point.x, direction);
        if longest >= 1.0 {
            self.point.x = self.projected(direction, 1.0);
            return None;
        }
        let is_blocked = longest == 0.0;
        if is_blocked && projection == Projection::Backtracking {
            return Some(entries.filter(|&j| can_move(self.point.x[j], direction[j])).collect());
        }

        // At the Newton direction d, the model's change is ½⟨gradient, d⟩.
        let change_without_bounds = self.point.change + 0.5 * dot(&self.point.gradient, direction);
        self.point = self.projected_search(direction, longest, projection);
        let bounds_cost_little = change_without_bounds < 0.0
            && self.point.change <= tuning::SUFFICIENT_FALL * change_without_bounds;
        if bounds_cost_little && self.face.dimension() > tuning::SMALL_FACE {
            return None;
        }
        Some(entries.filter(|&j| self.point.x[j] > 0.0).collect())
    }

    /// The furthest acceptable point beyond the first bound, or else the point on that bound.
    fn projected_search(&self, direction: &[f64], longest: f64, projection: Projection) -> ModelPoint {
        let at = |length| self.point.moved_to(self.projected(direction, length), &self.hessian);
        for length in tuning::PROJECTED_LENGTHS.into_iter().take_while(|&length| length > longest) {
            let trial = at(length);
            if projection == Projection::Whole || trial.change < self.point.change {
                return trial;
            }
        }
        at(longest)
    }

    fn projected(&self, direction: &[f64], length: f64) -> Vec<f64> {
        let mut x = advance(&self.point.x, direction, length);
        self.face.clip(&mut x);
        x
    }

    fn shrink_to(&mut self, mut kept: Vec<usize>) {
        self.face = self.face.select(&mut kept);
        self.hessian.retain(&kept);
        self.point = self.point.select(&kept);
        self.free = kept.iter().map(|&j| self.free[j]).collect();
    }
}

/// Runs the sweeps, and remembers which way to a Newton direction has worked.
pub struct ModelSolver {
    /// Whether the model is the cost itself, and so is worth minimising fully.
    is_exact: bool,
    directions: DirectionFinder,
    /// The faces that have been solved for this model.
    faces: usize,
    /// The number of faces at which the barrier method is tried. It is tried once for each model.
    patience: usize,
    has_tried_barrier: bool,
}

impl ModelSolver {
    pub fn new(is_exact: bool) -> Self {
        Self {
            is_exact,
            directions: DirectionFinder::new(),
            faces: 0,
            patience: PATIENCE,
            has_tried_barrier: false,
        }
    }

    /// Whether a model has needed very many faces, and the barrier method was no help.
    pub fn is_costly(&self) -> bool {
        self.patience > PATIENCE
    }

    /// See [`DirectionFinder::extend_grace`].
    pub fn extend_grace(&mut self) {
        self.directions.extend_grace();
    }

    /// Lowers the model until its gap on the set is at most `goal`, and returns that point.
    pub fn minimise(
        &mut self,
        set: &Face,
        model: QuadraticModel<'_>,
        goal: f64,
        monitor: &Monitor<'_>,
    ) -> Vec<f64> {
        let threshold = tuning::RELEASE_SHARE * goal / set.classes as f64;
        let mut point = ModelPoint { x: model.x.to_vec(), gradient: model.gradient.to_vec(), change: 0.0 };
        let mut total_change = 0.0;
        self.faces = 0;
        self.has_tried_barrier = set.dimension() < LEAST_DIMENSION;
        for _ in 0..tuning::MAX_SWEEPS {
            let multipliers = FaceMultipliers::at(set, &point.x, &point.gradient);
            if multipliers.gap() <= goal || monitor.interruption().is_some() {
                break;
            }
            let free = multipliers.free_entries(set, &point.x, &point.gradient, threshold);
            point.gradient = multipliers.reduce(set, &point.gradient);
            point.change = 0.0;
            if self.is_crawling() {
                self.has_tried_barrier = true;
                let here = QuadraticModel { x: &point.x, gradient: &point.gradient, ..model };
                let found = barrier::minimise(set, here, multipliers.gap(), goal, monitor);
                let found = found.map(|x| point.moved_to(x, model.hessian));
                match found.filter(|end| end.change < 0.0) {
                    Some(lower) => {
                        point = lower;
                        total_change += point.change;
                        continue;
                    }
                    None => self.patience = self.patience.saturating_mul(PATIENCE_GROWTH),
                }
            }
            let mut try_sweep = |projection| {
                let sweep = Sweep::new(set, model.hessian, &point, free.clone());
                let x = self.run(sweep, projection, set.size(), monitor)?;
                Some(point.moved_to(x, model.hessian)).filter(|end| end.change < 0.0)
            };
            let lower = try_sweep(Projection::Whole).or_else(|| try_sweep(Projection::Backtracking));
            if self.is_crawling() {
                point = lower.unwrap_or(point);
                total_change += point.change;
                continue;
            }
            let Some(lower) = lower else { break };
            point = lower;
            total_change += point.change;
            // Both changes are negative.
            let gained_little = point.change > tuning::LEAST_SWEEP_GAIN * total_change;
            if gained_little && !self.is_exact {
                break;
            }
        }
        point.x
    }

    /// Whether the sweeps should now give way to the barrier method.
    fn is_crawling(&self) -> bool {
        self.faces >= self.patience && !self.has_tried_barrier
    }

    /// Returns the sweep's last point as `size` values, one for each entry of the working set.
    fn run(
        &mut self,
        mut sweep: Sweep,
        projection: Projection,
        size: usize,
        monitor: &Monitor<'_>,
    ) -> Option<Vec<f64>> {
        // The first face sets the accuracy for all, since the later ones only correct its step.
        let mut residual_goal = None;
        while sweep.has_directions() && !self.is_crawling() && monitor.interruption().is_none() {
            self.faces += 1;
            // If a bound stopped the first step at once, its residual may have been huge, and would pass
            // every later face as solved. So a goal above the model's fall so far is set afresh.
            if projection == Projection::Backtracking {
                residual_goal.take_if(|goal| -sweep.point.change < *goal);
            }
            let direction = self.directions.find(&sweep.face, sweep.model(), &mut residual_goal, monitor);
            match sweep.follow(&direction, projection) {
                Some(kept) if kept.len() < sweep.face.size() => sweep.shrink_to(kept),
                _ => break,
            }
        }
        // A feasible point sums to Q ≥ 2. An overflow in the direction leaves no mass, or NaN.
        let has_mass = sweep.point.x.iter().sum::<f64>() > 1.0;
        has_mass.then(|| scatter(&sweep.point.x, &sweep.free, size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, entries};
    use mlr_core::{Dataset, Layout, Loss, Predictions, Problem, Settings, Shape};

    /// With the identity as its Hessian, the model's minimiser is the nearest feasible point.
    #[test]
    fn one_classifiers_columns_are_projected_onto_the_simplex() {
        let predictions = Predictions::from_blocks(&Layout::new(1, 2).unwrap(), [&[0.5, 0.5]]).unwrap();
        let data = Dataset::new(predictions, &[0]).unwrap();
        let problem = Problem::new(&data, Loss::Quadratic).unwrap();
        let monitor = Monitor::start(&problem, &Settings::default()).unwrap();
        let nearest = |entries: &[_], classes, x: &[f64], wanted: &[f64]| {
            let mut hessian = BlockDiagonal::zeros(vec![1; x.len()]);
            hessian.blocks_mut().for_each(|(_, block)| block[0] = 1.0);
            let model = QuadraticModel { x, gradient: &difference(x, wanted), hessian: &hessian };
            let is_exact = true;
            ModelSolver::new(is_exact).minimise(&Face::new(entries, classes), model, 1e-14, &monitor)
        };

        // Each column is lowered by one amount and cut at zero: by 0.2, by −0.1 and by 4.
        let three_classes: Vec<_> = Shape::new(1, 3).unwrap().entries().collect();
        let identity = [1., 0., 0., 0., 1., 0., 0., 0., 1.];
        let wanted = [-0.5, 0.1, 5.0, 0.8, 0.2, 1.0, 0.6, 0.4, 2.0];
        let expected = [0.0, 0.2, 1.0, 0.6, 0.3, 0.0, 0.4, 0.5, 0.0];
        assert_close(&nearest(&three_classes, 3, &identity, &wanted), &expected);

        // A feasible point is its own projection, even if it needs another classifier.
        let other = [0., 0., 0.25, 1., 0., 0., 0.75, 0.];
        assert_close(&nearest(&entries(2), 2, &[1., 0., 0., 0., 0., 1., 0., 0.], &other), &other);
    }
}
