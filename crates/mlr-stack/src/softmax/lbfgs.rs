//! Smooth unconstrained minimisation, by argmin's L-BFGS.

use argmin::core::{CostFunction, Error, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use std::cell::RefCell;

/// When to stop.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most evaluations.
    pub evaluations: usize,
    /// The gradient norm that is small enough.
    pub gradient: f64,
}

#[derive(Clone)]
struct Evaluation {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

/// argmin asks for values and gradients apart, and its line search has no limit and cannot back
/// off from NaN. So this remembers, counts, and ends the run with an error in either case.
struct Memo<F> {
    function: F,
    last: Option<Evaluation>,
    best: (f64, Vec<f64>),
    left: usize,
}

struct Shared<'a, F>(&'a RefCell<Memo<F>>);

impl<F: FnMut(&[f64]) -> Option<(f64, Vec<f64>)>> Shared<'_, F> {
    fn read<T>(&self, point: &[f64], part: impl Fn(&Evaluation) -> T) -> Result<T, Error> {
        let memo = &mut *self.0.borrow_mut();
        if let Some(last) = memo.last.as_ref().filter(|last| last.point == point) {
            return Ok(part(last));
        }
        memo.left = memo.left.checked_sub(1).ok_or_else(|| Error::msg("no evaluations left"))?;
        let (value, gradient) = (memo.function)(point)
            .filter(|(value, _)| value.is_finite())
            .ok_or_else(|| Error::msg("stopped"))?;
        if value <= memo.best.0 {
            memo.best = (value, point.to_vec());
        }
        Ok(part(memo.last.insert(Evaluation { point: point.to_vec(), value, gradient })))
    }
}

impl<F: FnMut(&[f64]) -> Option<(f64, Vec<f64>)>> CostFunction for Shared<'_, F> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, Error> {
        self.read(point, |evaluation| evaluation.value)
    }
}

impl<F: FnMut(&[f64]) -> Option<(f64, Vec<f64>)>> Gradient for Shared<'_, F> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
        self.read(point, |evaluation| evaluation.gradient.clone())
    }
}

/// The best point that was seen. `function` gives a value and a gradient, or `None` to stop.
pub fn minimise(
    start: Vec<f64>,
    effort: Effort,
    function: impl FnMut(&[f64]) -> Option<(f64, Vec<f64>)>,
) -> Vec<f64> {
    let memo = RefCell::new(Memo {
        function,
        last: None,
        best: (f64::INFINITY, start.clone()),
        left: effort.evaluations,
    });
    let solver = LBFGS::new(MoreThuenteLineSearch::new(), 10)
        .with_tolerance_grad(effort.gradient)
        .and_then(|solver| solver.with_tolerance_cost(0.0));
    // However the run ends, the memo holds the best point.
    let _ = solver.and_then(|solver| {
        let executor = Executor::new(Shared(&memo), solver).ctrlc(false);
        executor.configure(|state| state.param(start).max_iters(effort.evaluations as u64)).run().map(drop)
    });
    memo.into_inner().best.1
}
