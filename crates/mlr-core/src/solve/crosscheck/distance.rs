//! How far apart two points are, in what the optimum determines.

use super::reference::Reference;
use crate::cost::Form;
use crate::{Coefficients, Problem, Result};
use mlr_kernels::dot;

/// The root mean square difference between two points in what the optimum determines.
///
/// That is every training output for the quadratic cost, and the outputs with a target above zero
/// for cross-entropy. Both costs have a curvature of at least one in these, so a point with gap ε
/// is within √(2ε) of the optimum. Nothing is known for other costs, and the result is zero.
pub fn determined_distance(problem: &Problem<'_>, a: &Coefficients, b: &Coefficients) -> Result<f64> {
    distance_unless_ended(problem, a, b, &|| false)
}

/// The result means nothing if the work had to end.
pub(super) fn distance_unless_ended(
    problem: &Problem<'_>,
    a: &Coefficients,
    b: &Coefficients,
    must_end: &dyn Fn() -> bool,
) -> Result<f64> {
    let shape = problem.shape();
    shape.check_same(a.shape()).and(shape.check_same(b.shape()))?;
    let difference = Coefficients::from_fn(shape, |entry| a[entry] - b[entry]);
    let mean_square = match (Reference::of(problem, must_end), problem.form()) {
        (Some(reference), _) => reference.mean_square_output(difference.as_slice()),
        (None, Form::Quadratic(cost)) => {
            let mut product = Coefficients::zeros(shape);
            cost.multiply(&difference, &mut product);
            dot(product.as_slice(), difference.as_slice())
        }
        (None, _) => 0.0,
    };
    Ok(mean_square.max(0.0).sqrt())
}
