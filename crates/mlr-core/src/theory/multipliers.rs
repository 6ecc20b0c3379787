//! The Kuhn–Tucker conditions of Problem 2.

use crate::{Certificate, Coefficients, Problem, Result};

/// Multipliers that satisfy stationarity and dual feasibility at any feasible point:
///
/// ```text
/// ∇J[k][l][m] = columns[l, m] + bounds[k][l][m],    Σ_m columns[l, m] = total,    bounds ≥ 0.
/// ```
///
/// What is left is complementarity: `⟨bounds, v⟩` equals the gap, and so is zero at an optimum.
#[derive(Clone, Debug)]
pub struct Multipliers {
    /// The multiplier of `Σ_l α_l = 1`, which is the least price.
    pub total: f64,
    /// The multiplier of each column's sum, in the order of [`Shape::column`](crate::Shape::column).
    pub columns: Vec<f64>,
    /// The multiplier of each `v ≥ 0`. A pinned column's zeros are equalities, so theirs have either sign.
    pub bounds: Coefficients,
    /// The objective and gap at the point.
    pub certificate: Certificate,
}

impl Multipliers {
    /// The multipliers at a feasible point.
    pub fn at(problem: &Problem<'_>, v: &Coefficients) -> Result<Self> {
        let mut bounds = Coefficients::zeros(problem.shape());
        let certificate = problem.evaluate(v, &mut bounds)?;
        let mut columns = problem.feasible().column_minima(&bounds);
        let prices = problem.feasible().prices(&bounds);
        let total = prices.iter().copied().fold(f64::INFINITY, f64::min);
        let classes = problem.shape().classes();
        for (columns, price) in columns.chunks_mut(classes).zip(prices) {
            for multiplier in columns.iter_mut() {
                *multiplier -= (price - total) / classes as f64;
            }
        }
        for row in bounds.rows_mut() {
            for (slope, multiplier) in row.iter_mut().zip(&columns) {
                *slope -= multiplier;
            }
        }
        Ok(Self { total, columns, bounds, certificate })
    }
}
