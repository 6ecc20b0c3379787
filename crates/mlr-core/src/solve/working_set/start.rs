//! Makes the first point, which must be feasible, sparse and of finite cost.

use super::tuning::start::{HESSIAN_VALUES, INTERIOR_MASS, POOL_CLASSIFIERS};
use crate::{Coefficients, Error, Problem, Result};

/// Starts from an equal pool of evenly spaced classifiers.
pub fn from_pool(problem: &Problem<'_>) -> Result<Coefficients> {
    let shape = problem.shape();
    let spacing = shape.classifiers().div_ceil(POOL_CLASSIFIERS);
    let weight = 1.0 / shape.classifiers().div_ceil(spacing) as f64;
    let pool = Coefficients::pool(shape, |classifier| if classifier % spacing == 0 { weight } else { 0.0 });
    prepared(problem, pool)
}

/// Starts near any values of the right shape.
pub fn from_guess(problem: &Problem<'_>, guess: &Coefficients) -> Result<Coefficients> {
    let shape = guess.shape();
    let block_values = HESSIAN_VALUES.max(shape.coefficients()) / shape.classes();
    // A class with n entries has a block of n² values in the Hessian.
    prepared(problem, thinned(guess, block_values.isqrt()))
}

fn prepared(problem: &Problem<'_>, mut v: Coefficients) -> Result<Coefficients> {
    problem.prepare_start(&mut v)?;
    if has_partly_used_classifier(&v) {
        problem.feasible().repair(&mut v)?;
    }
    // A caller's cost may say nothing about its domain, but the interior is the best guess.
    let is_callers_cost = problem.loss().is_none();
    if is_callers_cost && !is_in_domain(problem, &v)? {
        move_inward(problem, &mut v)?;
        if !is_in_domain(problem, &v)? {
            return Err(Error::NotFinite);
        }
    }
    Ok(v)
}

fn is_in_domain(problem: &Problem<'_>, v: &Coefficients) -> Result<bool> {
    Ok(problem.certify(v)?.gap.is_finite())
}

fn move_inward(problem: &Problem<'_>, v: &mut Coefficients) -> Result<()> {
    let mass = INTERIOR_MASS / problem.shape().columns() as f64;
    for entry in problem.feasible().entries() {
        v[entry] += mass;
    }
    problem.feasible().repair(v)
}

/// Whether some classifier has mass in some of its columns but not in all.
///
/// Ct2's tolerance allows that, but a working set needs an entry in every column of its classifiers.
fn has_partly_used_classifier(v: &Coefficients) -> bool {
    let is_partly_used = |sums: &[f64]| sums.contains(&0.0) && sums.iter().any(|&sum| sum > 0.0);
    v.column_sums().chunks(v.shape().classes()).any(is_partly_used)
}

/// A copy with only the `most` largest entries of each class.
fn thinned(guess: &Coefficients, most: usize) -> Coefficients {
    let mut v = guess.clone();
    for row in v.rows_mut() {
        let mut used: Vec<&mut f64> = row.iter_mut().filter(|value| **value > 0.0).collect();
        if used.len() > most {
            used.sort_by(|a, b| b.total_cmp(a));
            for value in used.drain(most..) {
                *value = 0.0;
            }
        }
    }
    v
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    #[test]
    fn thinning_keeps_the_largest_entries_of_each_class() {
        let values = vec![0.1, 0.4, 0.3, 0.2, 0.0, 0.0, 0.7, 0.0];
        let guess = Coefficients::from_vec(Shape::new(2, 2).unwrap(), values).unwrap();
        assert_eq!(thinned(&guess, 2).as_slice(), [0.0, 0.4, 0.3, 0.0, 0.0, 0.0, 0.7, 0.0]);
    }
}
