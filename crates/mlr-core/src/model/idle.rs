//! Frees a fitted model from classifiers that have no weight of their own.
//!
//! By equation 7 any classifier can carry the constant term, and a solver may leave a weight of
//! 1e-13. Neither should make the user supply that classifier at prediction.

use crate::theory::CanonicalForm;
use crate::{Coefficients, Entry, Mixture, Problem, Result, Solution};

/// A classifier is tried without if its weight is below each of these in turn. At the first, doing
/// without it changes an optimal objective by about rounding, since the change is of second order.
const IDLE_WEIGHTS: [f64; 2] = [1e-7, 1e-11];

/// How far rounding may move the objective, relative to its size or to one.
const OBJECTIVE_ROUNDING: f64 = 1e-14;

impl Mixture {
    /// The bare function of a solution, which reads no classifier that it can do without at no cost.
    pub fn of_solution(problem: &Problem<'_>, solution: &Solution) -> Result<Self> {
        problem.shape().check_same(solution.coefficients.shape())?;
        let mixture = Self::new(&solution.coefficients)?;
        let own_weights = CanonicalForm::of(&mixture).weights;
        let ceiling = solution.objective + OBJECTIVE_ROUNDING * solution.objective.abs().max(1.0);
        for threshold in IDLE_WEIGHTS {
            let mut idle = mixture.needed();
            idle.retain(|&classifier| own_weights[classifier] < threshold);
            if idle.is_empty() {
                break;
            }
            let flattened = flatten(problem, &solution.coefficients, &idle)?;
            if problem.certify(&flattened)?.objective <= ceiling {
                return Self::new(&flattened)?.with_constants_moved();
            }
        }
        mixture.with_constants_moved()
    }

    /// The same function, with a needed classifier carrying the constants of those that are not.
    fn with_constants_moved(self) -> Result<Self> {
        let needed = self.needed();
        let is_carrier = |entry: &Entry| needed.binary_search(&entry.classifier).is_err();
        let has_carriers = self.non_zeros().iter().any(|(entry, _)| is_carrier(entry));
        let Some(&heir) = needed.first().filter(|_| has_carriers) else { return Ok(self) };
        let mut v = self.coefficients();
        for &(entry, value) in self.non_zeros().iter().filter(|(entry, _)| is_carrier(entry)) {
            v[entry] = 0.0;
            v[Entry { classifier: heir, ..entry }] += value;
        }
        Self::new(&v)
    }
}

/// A feasible point at which the `idle` classifiers carry their constant and nothing else.
fn flatten(problem: &Problem<'_>, v: &Coefficients, idle: &[usize]) -> Result<Coefficients> {
    let mut v = v.clone();
    for &classifier in idle {
        for class in 0..problem.shape().classes() {
            let row = v.outputs_mut(class, classifier);
            row.fill(row.iter().copied().fold(f64::INFINITY, f64::min));
        }
    }
    problem.feasible().repair(&mut v)?;
    Ok(v)
}
