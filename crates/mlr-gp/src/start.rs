//! Chooses the first point.

use mlr_core::{Coefficients, Error, Problem, Result};

/// The most classifiers in the starting pool. Pricing brings in the others.
const START_CLASSIFIERS: usize = 16;
/// The Hessian on a warm start's support may hold this many values, or one for each coefficient.
const START_HESSIAN: usize = 1 << 22;

/// A feasible point of finite cost: the warm start, or an equal pool of evenly spaced classifiers.
pub fn start(problem: &Problem<'_>, warm_start: Option<&Coefficients>) -> Result<Coefficients> {
    let (shape, feasible) = (problem.shape(), problem.feasible());
    let spacing = shape.classifiers().div_ceil(START_CLASSIFIERS);
    let weight = 1.0 / shape.classifiers().div_ceil(spacing) as f64;
    let pool = || Coefficients::pool(shape, |l| if l % spacing == 0 { weight } else { 0.0 });
    let mut v = warm_start.map_or_else(pool, thinned);
    problem.prepare_start(&mut v)?;
    if has_partly_used_classifier(&v) {
        feasible.repair(&mut v)?;
    }
    // A caller's cost says nothing about its domain, but the interior is the best guess.
    if problem.form().loss().is_none() && !problem.certify(&v)?.gap.is_finite() {
        let mass = 0.1 / shape.columns() as f64;
        feasible.entries().for_each(|entry| v[entry] += mass);
        feasible.repair(&mut v)?;
        if !problem.certify(&v)?.gap.is_finite() {
            return Err(Error::NotFinite);
        }
    }
    Ok(v)
}

/// Whether some classifier has mass in some of its columns but not in all.
///
/// Ct2's tolerance allows that, but a working set needs an entry in every column of its classifiers.
fn has_partly_used_classifier(v: &Coefficients) -> bool {
    let is_partly_used = |sums: &[f64]| sums.contains(&0.0) && sums.iter().any(|&sum| sum > 0.0);
    v.column_sums().chunks(v.shape().classes()).any(is_partly_used)
}

/// A copy with only the largest entries of each class, if there are too many for one working set.
fn thinned(warm_start: &Coefficients) -> Coefficients {
    let (shape, mut v) = (warm_start.shape(), warm_start.clone());
    let most = (START_HESSIAN.max(shape.coefficients()) / shape.classes()).isqrt();
    for row in v.rows_mut() {
        let mut used: Vec<&mut f64> = row.iter_mut().filter(|value| **value > 0.0).collect();
        if used.len() > most {
            used.sort_by(|a, b| b.total_cmp(a));
            used.drain(most..).for_each(|value| *value = 0.0);
        }
    }
    v
}
