//! Feasible steps on one working set.

use crate::face::{Face, Pricing};
use crate::model::{ModelSolver, damp};
use crate::quasi_newton::{Bfgs, Embedded};
use crate::{Metric, euclidean};
use mlr_core::cost::{BlockDiagonal, Curvature, Restriction};
use mlr_core::kernels::dot;
use mlr_core::{Coefficients, Entry, Loss, Monitor, Problem};

const MAX_TRIALS: usize = 40;

/// Where a step's curvature comes from.
enum Geometry {
    Hessian(BlockDiagonal),
    QuasiNewton(Bfgs),
    /// The step length that the last step's curvature suggests.
    Euclidean(f64),
}

#[derive(Default)]
struct Iterate {
    x: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

pub struct Descent<'a> {
    cost: Box<dyn Restriction + 'a>,
    is_quadratic: bool,
    /// The gap before the last step on this working set.
    last_gap: f64,
    /// Whether the next evaluation should also renew the Hessian.
    renews: bool,
    geometry: Geometry,
    solver: ModelSolver,
    entries: Vec<Entry>,
    set: Face,
    iterate: Iterate,
}

impl<'a> Descent<'a> {
    pub fn new(problem: &'a Problem<'a>, metric: Metric) -> Self {
        let (restriction, is_quadratic) =
            (problem.restriction(), problem.form().loss() == Some(Loss::Quadratic));
        let geometry = match metric {
            Metric::Euclidean => Geometry::Euclidean(1.0),
            Metric::Hessian if restriction.is_some() => Geometry::Hessian(BlockDiagonal::zeros([])),
            Metric::Hessian => Geometry::QuasiNewton(Bfgs::new()),
        };
        Self {
            cost: restriction.unwrap_or_else(|| Box::new(Embedded::new(problem))),
            is_quadratic,
            last_gap: f64::INFINITY,
            renews: true,
            geometry,
            solver: ModelSolver::new(is_quadratic),
            entries: Vec::new(),
            set: Face::new(&[], problem.shape().classes()),
            iterate: Iterate::default(),
        }
    }

    /// How many steps one working set deserves before it is priced again.
    pub fn patience(&self) -> usize {
        match self.geometry {
            Geometry::Hessian(_) => 20,
            Geometry::QuasiNewton(_) => 100,
            Geometry::Euclidean(_) => 500,
        }
    }

    /// Starts from `v` on sorted entries that include its support.
    pub fn focus(&mut self, entries: Vec<Entry>, v: &Coefficients) {
        let classes = self.set.classes;
        self.cost.focus(&entries);
        match &mut self.geometry {
            Geometry::Hessian(hessian) => *hessian = BlockDiagonal::by_class(&entries, classes),
            Geometry::QuasiNewton(estimate) => estimate.focus(&entries, classes),
            Geometry::Euclidean(_) => {}
        }
        self.set = Face::new(&entries, classes);
        self.iterate.x = entries.iter().map(|&entry| v[entry]).collect();
        self.entries = entries;
        (self.last_gap, self.renews) = (f64::INFINITY, true);
        self.iterate = self.evaluate(self.iterate.x.clone());
    }

    pub fn value(&self) -> f64 {
        self.iterate.value
    }

    pub fn store(&self, v: &mut Coefficients) {
        self.entries.iter().zip(&self.iterate.x).for_each(|(&entry, &value)| v[entry] = value);
    }

    /// Takes one step, unless the gap on the working set is within `goal` or no step helps.
    pub fn step(&mut self, goal: f64, monitor: &Monitor<'_>) -> bool {
        let Iterate { x, gradient, value } = &self.iterate;
        let pricing = self.set.price(x, gradient);
        let gap = pricing.gap();
        if gap <= goal || !value.is_finite() {
            return false;
        }
        // Close to the optimum the Hessian hardly changes, so it is kept while steps still gain much.
        self.renews = !self.is_quadratic && (gap > 1e-3 || gap > 0.03 * self.last_gap) && gap * gap > goal;
        self.renews |= !self.is_quadratic && gap > 0.3 * self.last_gap;
        if gap < 1e-2 && gap > 0.3 * self.last_gap {
            self.solver.persevere();
        }
        self.last_gap = gap;
        // A model that is not exact is worth solving only about as well as it predicts.
        let model_goal = if self.is_quadratic { 0.5 * goal } else { (0.1 * goal).max(gap * gap.min(0.03)) };
        let mut minimise =
            |hessian| self.solver.minimise(&self.set, hessian, (x, gradient), model_goal, monitor);
        let target = match &self.geometry {
            Geometry::Hessian(hessian) => minimise(hessian),
            Geometry::QuasiNewton(estimate) => {
                let mut hessian = estimate.matrix().clone();
                damp(&mut hessian, gradient, x);
                self.solver.minimise(&self.set, &hessian, (x, gradient), model_goal, monitor)
            }
            Geometry::Euclidean(length) => euclidean::step(&self.set, x, gradient, &pricing, *length),
        };
        let Some(next) = self.search(&target, &pricing).or_else(|| self.raise_specks(&pricing)) else {
            // An estimate can be so large that its step rounds to nothing, and then it never learns.
            let Geometry::QuasiNewton(estimate) = &mut self.geometry else { return false };
            return estimate.restart() && self.step(goal, monitor);
        };
        self.learn(&next);
        self.iterate = next;
        true
    }

    fn evaluate(&mut self, x: Vec<f64>) -> Iterate {
        let mut gradient = vec![0.0; x.len()];
        let value = match &mut self.geometry {
            Geometry::Hessian(hessian) if self.renews => {
                let value = self.cost.evaluate(
                    &x,
                    &mut gradient,
                    Some(Curvature { previous: &self.iterate.x, hessian }),
                );
                damp(hessian, &gradient, &x);
                value
            }
            _ => self.cost.evaluate(&x, &mut gradient, None),
        };
        Iterate { x, value, gradient }
    }

    /// Searches the segment to a feasible `target` for a lower point.
    fn search(&mut self, target: &[f64], pricing: &Pricing) -> Option<Iterate> {
        let direction: Vec<f64> = target.iter().zip(&self.iterate.x).map(|(to, from)| to - from).collect();
        let slope_of =
            |set: &Face, point: &Iterate| dot(&set.reduce(&point.gradient, &pricing.shifts), &direction);
        let (first_slope, first_value) = (slope_of(&self.set, &self.iterate), self.iterate.value);
        let rounding = self.rounding();
        let mut length = 1.0;
        for _ in (0..MAX_TRIALS).take_while(|_| first_slope < 0.0) {
            let blend = |(from, to): (&f64, &f64)| (1.0 - length) * from + length * to;
            let trial = self.evaluate(self.iterate.x.iter().zip(target).map(blend).collect());
            let (slope, fall) = (slope_of(&self.set, &trial), first_value - trial.value);
            if !(slope.is_finite() && fall.is_finite()) {
                length *= if length == 1.0 { 0.9 } else { 0.5 };
                continue;
            }
            // Near the optimum the fall is below rounding, and only the slope can be trusted.
            let has_fallen = fall > rounding - 0.1 * length * first_slope && slope < -1e3 * first_slope;
            if has_fallen || (slope <= -0.8 * first_slope && fall >= -rounding) {
                return Some(trial);
            }
            let secant = first_slope / (first_slope - slope);
            length *= secant.clamp(if fall > 0.0 { 0.9 } else { 0.3 }, 0.9);
        }
        None
    }

    /// How far rounding may move the cost.
    fn rounding(&self) -> f64 {
        1e-14 * self.iterate.value.abs().max(self.set.classes as f64 * 0.1)
    }

    /// A speck of mass under a logarithm can hold the gap open while its effect on the cost is lost
    /// in rounding, so that no search sees it. This scales each speck to where its slope is level.
    fn raise_specks(&mut self, pricing: &Pricing) -> Option<Iterate> {
        let Iterate { x, gradient, value } = &self.iterate;
        let raise = |((&x, slope), &column): ((&f64, &f64), &usize)| match pricing.shifts[column] {
            level if x < 1e-6 && *slope < level => {
                x * (1.0 + (level - slope) / level.abs().max(-1e-3 * slope))
            }
            _ => x,
        };
        let mut raised: Vec<f64> = x.iter().zip(gradient).zip(&self.set.column).map(raise).collect();
        let ceiling = (raised != *x && !self.is_quadratic).then(|| value + self.rounding())?;
        self.set.clip(&mut raised);
        self.renews = true;
        Some(self.evaluate(raised)).filter(|raised| raised.value <= ceiling)
    }

    fn learn(&mut self, next: &Iterate) {
        let difference =
            |to: &[f64], from: &[f64]| to.iter().zip(from).map(|(to, from)| to - from).collect::<Vec<_>>();
        let (step, change) =
            (difference(&next.x, &self.iterate.x), difference(&next.gradient, &self.iterate.gradient));
        match &mut self.geometry {
            Geometry::Hessian(_) => {}
            Geometry::QuasiNewton(estimate) => estimate.update(&step, &change),
            Geometry::Euclidean(length) => {
                let suggested = dot(&step, &step) / dot(&step, &change);
                *length = if suggested > 0.0 { suggested.min(1e12) } else { 2.0 * *length };
            }
        }
    }
}
