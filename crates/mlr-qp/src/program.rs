//! A sparse conic program, in the form that both libraries take:
//!
//! ```text
//! minimise ½ xᵀHx + cᵀx    subject to    b − Ax ∈ {0}ᵉ × R₊ⁿ × (exponential cones).
//! ```

use crate::sparse::{Compressed, Triplets};
use mlr_core::{Error, Result};

/// What the libraries need for each non-zero of a program, with its copies and its factor.
const BYTES_PER_NON_ZERO: usize = 100;
/// The most non-zeros in a program. One factorisation of more would take hours.
const MAX_NON_ZEROS: usize = 50_000_000;
/// A program of fewer non-zeros (10 MB) is not worth asking the allocator about.
const UNCHECKED_NON_ZEROS: usize = 100_000;

pub struct Program {
    /// The upper triangle of H.
    pub hessian: Compressed,
    /// c.
    pub linear: Vec<f64>,
    /// A.
    pub constraints: Compressed,
    /// b.
    pub bounds: Vec<f64>,
    /// The number of equations, which are the first rows.
    pub equalities: usize,
}

/// The rows of A and b, in order.
#[derive(Default)]
pub struct ConstraintRows {
    matrix: Triplets,
    bounds: Vec<f64>,
}

impl ConstraintRows {
    /// Adds the row `bound − Σ value × x[variable]`.
    pub fn add(&mut self, terms: impl IntoIterator<Item = (usize, f64)>, bound: f64) {
        for (variable, value) in terms {
            self.matrix.add(self.bounds.len(), variable, value);
        }
        self.bounds.push(bound);
    }

    /// See [`Triplets::keep`].
    pub fn keep(&mut self, row: usize, variable: usize) {
        self.matrix.keep(row, variable);
    }
}

impl Program {
    pub fn new(hessian: Triplets, linear: Vec<f64>, rows: ConstraintRows, equalities: usize) -> Self {
        let hessian = hessian.compress(linear.len());
        let constraints = rows.matrix.compress(linear.len());
        Self { hessian, linear, constraints, bounds: rows.bounds, equalities }
    }
}

/// About how many bytes it takes to solve a program.
pub fn memory_estimate(non_zeros: usize) -> usize {
    non_zeros.saturating_mul(BYTES_PER_NON_ZERO)
}

/// Fails if a program would be too large to solve.
pub fn check_size(non_zeros: usize) -> Result<()> {
    if non_zeros > MAX_NON_ZEROS {
        let what = "numbers in the program's matrices";
        return Err(Error::TooMany { what, limit: MAX_NON_ZEROS, found: non_zeros as u128 });
    }
    if non_zeros < UNCHECKED_NON_ZEROS {
        return Ok(());
    }
    Error::check_memory("the program", memory_estimate(non_zeros) / size_of::<f64>())
}

/// The error of a backend that cannot take a problem.
pub fn refusal(solver: &str, reason: impl std::fmt::Display) -> Error {
    Error::Unsupported { solver: solver.into(), reason: format!("{reason}; use gp") }
}
