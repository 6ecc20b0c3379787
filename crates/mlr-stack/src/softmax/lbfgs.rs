//! Smooth unconstrained minimisation, by argmin's L-BFGS in whitened variables.

use crate::fitting::Fitting;
use argmin::core::{CostFunction, Error, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use mlr_core::Status;
use mlr_kernels::dense::Cholesky;
use mlr_kernels::{add, dot};
use std::cell::RefCell;

/// The pairs of steps and gradients that are remembered. More gain little.
const MEMORY: usize = 10;
/// The vectors that are alive in a search: those, the stripes' sums and the working copies.
pub const LIVE_VECTORS: usize = 2 * MEMORY + 18;
/// Near the minimum, values differ by under this share, and much of that is rounding.
const LEVEL: f64 = 1e-6;

/// When to stop.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most evaluations.
    pub evaluations: usize,
    /// It is enough if a Newton step would gain less than this.
    pub gain: f64,
}

impl Effort {
    /// The same, or the user's own limit on the iterations.
    pub fn within(self, fitting: Fitting<'_>) -> Self {
        // The first evaluation is that of the start.
        let given = fitting.recipe.settings.max_iterations.map(|limit| limit.saturating_add(1));
        Self { evaluations: given.unwrap_or(self.evaluations), ..self }
    }
}

/// A model of the Hessian. L-BFGS works in the variables in which that is the identity.
pub enum Whitener {
    Factor(Cholesky),
    /// The Hessian is this multiple of the identity.
    Uniform(f64),
}

impl Whitener {
    /// The factor of a lower triangle or, if rounding has left it indefinite, its largest entry.
    pub fn of(hessian: &[f64]) -> Self {
        let largest = || hessian.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Cholesky::of(hessian).map_or_else(|| Self::Uniform(largest()), Self::Factor)
    }

    pub fn whiten(&self, gradient: &mut [f64]) {
        match self {
            Self::Factor(factor) => factor.whiten(gradient),
            Self::Uniform(curvature) => gradient.iter_mut().for_each(|slope| *slope /= curvature.sqrt()),
        }
    }

    pub fn unwhiten(&self, step: &mut [f64]) {
        match self {
            Self::Factor(factor) => factor.unwhiten(step),
            Self::Uniform(_) => self.whiten(step),
        }
    }
}

/// A function's value and gradient at a point.
pub struct Slope {
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Slope {
    fn is_level_with(&self, other: &Self) -> bool {
        (self.value - other.value).abs() <= LEVEL * other.value.abs()
    }

    pub fn into_sums(mut self) -> Vec<f64> {
        self.gradient.push(self.value);
        self.gradient
    }

    /// From the gradient followed by the value.
    pub fn from_sums(mut sums: Vec<f64>) -> Self {
        Self { value: sums.pop().unwrap_or(f64::NAN), gradient: sums }
    }
}

/// The best point that was seen.
#[derive(Clone)]
pub struct Minimum {
    pub point: Vec<f64>,
    /// Why the search ended, unless it could gain no more.
    pub ending: Option<Status>,
}

/// argmin asks for values and gradients apart, and its line search has no limit and cannot back
/// off from NaN. So this remembers, counts, and ends the run with an error when it must end.
struct Search<'a> {
    fitting: Fitting<'a>,
    effort: Effort,
    function: &'a mut dyn FnMut(&[f64]) -> Slope,
    last: Option<(Vec<f64>, Slope)>,
    least_value: f64,
    best: Minimum,
}

impl Search<'_> {
    fn evaluate(&mut self, point: &[f64]) -> Result<&Slope, Error> {
        let slope = match self.last.take() {
            Some((last, slope)) if last == point => slope,
            last => self.evaluate_afresh(point, last).ok_or_else(|| Error::msg("the search is over"))?,
        };
        Ok(&self.last.insert((point.to_vec(), slope)).1)
    }

    fn evaluate_afresh(&mut self, point: &[f64], last: Option<(Vec<f64>, Slope)>) -> Option<Slope> {
        let is_spent = self.effort.evaluations == 0;
        self.best.ending = self.fitting.ending().or(is_spent.then_some(Status::IterationLimit));
        if self.best.ending.is_some() {
            return None;
        }
        self.effort.evaluations -= 1;
        let mut slope = (self.function)(point);
        // A limit leaves the sums unfinished.
        self.best.ending = self.fitting.ending();
        if self.best.ending.is_some() || !slope.value.is_finite() {
            return None;
        }
        if let Some((from, before)) = last.filter(|(_, before)| slope.is_level_with(before)) {
            // The trapezoid rule on the gradients, which single precision still resolves.
            let step: Vec<f64> = point.iter().zip(&from).map(|(to, from)| to - from).collect();
            let change = 0.5 * (dot(&before.gradient, &step) + dot(&slope.gradient, &step));
            if change.abs() <= LEVEL * before.value.abs() {
                slope.value = before.value + change;
            }
        }
        let has_converged = 0.5 * dot(&slope.gradient, &slope.gradient) <= self.effort.gain;
        if slope.value <= self.least_value
            || (has_converged && slope.value <= self.least_value * (1.0 + LEVEL))
        {
            self.least_value = slope.value;
            self.best.point = point.to_vec();
            if has_converged {
                return None;
            }
        }
        Some(slope)
    }
}

struct Shared<'a, 'b>(&'a RefCell<Search<'b>>);

impl CostFunction for Shared<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.0.borrow_mut().evaluate(point)?.value)
    }
}

impl Gradient for Shared<'_, '_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(self.0.borrow_mut().evaluate(point)?.gradient.clone())
    }
}

/// Minimises `function` from `start`, until the effort is spent or the fit must end.
pub fn minimise(
    fitting: Fitting<'_>,
    start: &[f64],
    whitener: &Whitener,
    effort: Effort,
    function: &dyn Fn(&[f64]) -> Slope,
) -> Minimum {
    let moved = |step: &[f64]| {
        let mut point = step.to_vec();
        whitener.unwhiten(&mut point);
        add(&mut point, start);
        point
    };
    let mut whitened = |step: &[f64]| {
        let mut slope = function(&moved(step));
        whitener.whiten(&mut slope.gradient);
        slope
    };
    let origin = vec![0.0; start.len()];
    let best = Minimum { point: origin.clone(), ending: None };
    let search =
        Search { fitting, effort, function: &mut whitened, last: None, least_value: f64::INFINITY, best };
    let search = RefCell::new(search);
    let solver = LBFGS::new(MoreThuenteLineSearch::new(), MEMORY).with_tolerance_grad(0.0);
    // However the run ends, the search holds the best point.
    let _ = solver.and_then(|solver| {
        let executor = Executor::new(Shared(&search), solver.with_tolerance_cost(0.0)?).ctrlc(false);
        executor
            .configure(|state| state.param(origin).max_iters((effort.evaluations as u64).saturating_add(1)))
            .run()
            .map(drop)
    });
    let Minimum { point, ending } = search.into_inner().best;
    Minimum { point: moved(&point), ending }
}
