//! A positive definite matrix's factor, as a change of variables.

use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{MatMut, MatRef, Par, Side};

/// The factor L of `H = L Lᵀ`. Each method takes one or more vectors, one after another.
pub struct Cholesky(Llt<f64>);

impl Cholesky {
    /// Factors a column-major matrix, of which only the lower triangle is read, if it is positive definite.
    pub fn of(matrix: &[f64]) -> Option<Self> {
        let size = matrix.len().isqrt();
        MatRef::from_column_major_slice(matrix, size, size).llt(Side::Lower).ok().map(Self)
    }

    fn columns<'a>(&self, vectors: &'a mut [f64]) -> MatMut<'a, f64> {
        let size = self.0.L().nrows();
        MatMut::from_column_major_slice_mut(vectors, size, vectors.len() / size)
    }

    /// `L⁻¹ g`: a gradient in the variables in which H is the identity.
    pub fn whiten(&self, gradients: &mut [f64]) {
        solve_lower_triangular_in_place(self.0.L(), self.columns(gradients), Par::Seq);
    }

    /// `L⁻ᵀ u`: a step in those variables, in the original ones.
    pub fn unwhiten(&self, steps: &mut [f64]) {
        solve_upper_triangular_in_place(self.0.L().transpose(), self.columns(steps), Par::Seq);
    }

    /// The whole of `H⁻¹`.
    pub fn inverse(&self) -> Vec<f64> {
        self.0.inverse().col_iter().flat_map(|column| column.iter().copied()).collect()
    }
}
