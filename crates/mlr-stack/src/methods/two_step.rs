//! LeBlanc and Tibshirani's two-step combiner (section 2 of the paper).
//!
//! Each class gets its own non-negative least squares fit, and the outputs are then normalised.
//! No constraint joins the classes, so this is not a problem for a `Solver`.

use super::linear::gather_statistics;
use super::outcome::Outcome;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::rule::{Rule, TwoStep};
use mlr_core::Dataset;
use mlr_core::cost::Gram;
use mlr_kernels::{axpy, dot, parallel};

/// A column depends on those in use if they leave less than this share of its square.
const DEPENDENT: f64 = 1e-12;
/// A smaller slope of the cost is rounding.
const LEAST_GAIN: f64 = 1e-12;
/// The most steps for each column. Lawson and Hanson suggest three.
const STEPS_A_COLUMN: usize = 10;
/// The share of the work, and of a time limit, that the Gram matrix takes.
const READING: f64 = 0.8;

pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>) -> Result<Outcome> {
    let classes = data.shape().classes();
    let (statistics, ending) = gather_statistics(fitting.part(0.0..READING), data)?;
    let (gram, linear) = Gram::new(statistics)?;
    fitting.announce("solving", READING);
    let work = 1_000 * data.shape().coefficients();
    let rows = parallel::map(linear.rows().collect(), work, |linear| {
        non_negative_least_squares(fitting, &gram, linear)
    });
    let entries = rows.into_iter().enumerate().flat_map(|(class, row)| {
        row.into_iter().map(move |(column, value)| (class, column / classes, column % classes, value))
    });
    let smoothing = fitting.recipe.smoothing_for(data.totals().effective_samples());
    let rule = Rule::TwoStep(TwoStep { smoothing, coefficients: entries.collect() });
    Ok(Outcome::of(rule).after(ending).after(fitting.ending()))
}

/// The columns in use, with the Cholesky factor of their Gram matrix, row by row.
#[derive(Default)]
struct Passive {
    columns: Vec<usize>,
    factor: Vec<Vec<f64>>,
}

impl Passive {
    fn forward(&self, right: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.columns.len() + 1);
        for (at, (row, &column)) in self.factor.iter().zip(&self.columns).enumerate() {
            solved.push((right(column) - dot(&row[..at], &solved)) / row[at]);
        }
        solved
    }

    /// Adds a column, unless it depends on those in use.
    fn push(&mut self, gram: &Gram, column: usize) -> bool {
        let products = gram.column(column);
        let mut row = self.forward(|other| products[other]);
        let rest = products[column] - dot(&row, &row);
        let is_independent = rest > DEPENDENT * products[column];
        if is_independent {
            row.push(rest.sqrt());
            self.factor.push(row);
            self.columns.push(column);
        }
        is_independent
    }

    fn solve(&self, linear: &[f64]) -> Vec<f64> {
        let mut solved = self.forward(|column| linear[column]);
        for (at, row) in self.factor.iter().enumerate().rev() {
            solved[at] /= row[at];
            let value = solved[at];
            axpy(&mut solved[..at], -value, &row[..at]);
        }
        solved
    }

    /// Moves `x` to the least squares solution on these columns, dropping each that reaches zero on the way.
    fn descend(&mut self, gram: &Gram, linear: &[f64], x: &mut [f64]) {
        loop {
            let target = self.solve(linear);
            let reach = |(&j, &to): (&usize, &f64)| match x[j] {
                _ if to > 0.0 => 1.0,
                from if from > 0.0 => from / (from - to),
                _ => 0.0,
            };
            let reaches: Vec<f64> = self.columns.iter().zip(&target).map(reach).collect();
            let length = reaches.iter().copied().fold(1.0, f64::min);
            for ((&j, &to), &reach) in self.columns.iter().zip(&target).zip(&reaches) {
                let is_blocking = to <= 0.0 && reach <= length;
                x[j] = if is_blocking { 0.0 } else { x[j] + length * (to - x[j]) };
            }
            let Some(first) = self.columns.iter().position(|&j| x[j] <= 0.0) else { return };
            self.factor.truncate(first);
            for j in self.columns.split_off(first) {
                if x[j] <= 0.0 || !self.push(gram, j) {
                    x[j] = 0.0;
                }
            }
        }
    }
}

/// Lawson and Hanson's method for `min ½ xᵀAx − bᵀx, x ≥ 0`. Returns the non-zeros.
fn non_negative_least_squares(fitting: Fitting<'_>, gram: &Gram, linear: &[f64]) -> Vec<(usize, f64)> {
    let mut x = vec![0.0; linear.len()];
    let mut passive = Passive::default();
    let mut is_barred = vec![false; linear.len()];
    for _ in 0..STEPS_A_COLUMN * linear.len() {
        let mut gains = linear.to_vec();
        for &used in &passive.columns {
            axpy(&mut gains, -x[used], gram.column(used));
        }
        let candidates = (0..x.len()).filter(|&j| x[j] == 0.0 && !is_barred[j] && gains[j] > LEAST_GAIN);
        let Some(entering) = candidates.max_by(|&a, &b| gains[a].total_cmp(&gains[b])) else { break };
        passive.push(gram, entering);
        passive.descend(gram, linear, &mut x);
        // A column that could not enter stays out until some other has.
        match x[entering] > 0.0 {
            true => is_barred.fill(false),
            false => is_barred[entering] = true,
        }
        if fitting.must_end() {
            break;
        }
    }
    x.into_iter().enumerate().filter(|(_, value)| *value > 0.0).collect()
}
