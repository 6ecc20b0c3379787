//! The original constraints of section 3, and Proposition 1.

use crate::problem::check_column_sums;
use crate::{Coefficients, Error, FeasibleSet, Result};

/// The paper's `v*_kl = min_m v[k][l][m]`, as `minima[class][classifier]`.
pub fn row_minima(v: &Coefficients) -> Vec<Vec<f64>> {
    let least = |outputs: &[f64]| outputs.iter().copied().fold(f64::INFINITY, f64::min);
    v.rows().map(|row| row.chunks(v.shape().classes()).map(least).collect()).collect()
}

/// Checks Ct1, `Σ_l min_m v[k][l][m] ≥ 0` for each class: no input gives a negative output.
pub fn check_ct1(v: &Coefficients) -> Result<()> {
    let totals = row_minima(v).into_iter().map(|minima| minima.iter().sum::<f64>());
    match totals.enumerate().find(|(_, total)| !(-FeasibleSet::TOLERANCE..f64::INFINITY).contains(total)) {
        Some((class, total)) => Err(Error::Infeasible(format!("Ct1 fails: class {class} can reach {total}"))),
        None => Ok(()),
    }
}

/// Checks Ct2: every output sums to one.
pub fn check_ct2(v: &Coefficients) -> Result<()> {
    check_column_sums(v.shape(), &v.column_sums())
}

/// Proposition 1: non-negative coefficients of the same function as a point of Ct1 and Ct2.
///
/// A classifier's outputs sum to one, so a constant can move between classifiers. Each class's
/// row minima are pooled and shared out evenly.
pub fn non_negative_twin(v: &Coefficients) -> Result<Coefficients> {
    check_ct2(v)?;
    check_ct1(v)?;
    let minima = row_minima(v);
    let share = |minima: &Vec<f64>| (minima.iter().sum::<f64>() / minima.len() as f64).max(0.0);
    let shares: Vec<f64> = minima.iter().map(share).collect();
    Ok(Coefficients::from_fn(v.shape(), |entry| {
        v[entry] - minima[entry.class][entry.classifier] + shares[entry.class]
    }))
}
