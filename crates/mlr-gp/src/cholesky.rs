//! The Newton direction on a small face, by a dense factorisation.
//!
//! One pivot entry a column is eliminated, so the system has only the face's dimension.

use crate::projection::Projector;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{Mat, MatMut, Par};
use mlr_core::cost::BlockDiagonal;

/// A basis of the face's directions: classifiers against the pivot classifier, then entries
/// against their columns' pivots.
struct Basis<'a> {
    projector: &'a Projector<'a>,
    classifiers: Vec<usize>,
    /// Each entry with its pivot.
    entries: Vec<(usize, usize)>,
}

impl<'a> Basis<'a> {
    fn new(projector: &'a Projector<'a>) -> Self {
        let face = projector.face;
        Self {
            projector,
            classifiers: (0..face.classifiers).filter(|&l| l != projector.pivot_classifier).collect(),
            entries: face
                .column
                .iter()
                .map(|&column| projector.pivots[column])
                .enumerate()
                .filter(|(j, pivot)| j != pivot)
                .collect(),
        }
    }

    fn pivots(&self, classifier: usize) -> &[usize] {
        let classes = self.projector.face.classes;
        &self.projector.pivots[classifier * classes..][..classes]
    }

    /// Writes the products of `vector` with the basis directions from `first` on.
    fn reduce(&self, vector: &[f64], first: usize, reduced: &mut [f64]) {
        let (classifiers, entries) = reduced.split_at_mut(self.classifiers.len());
        if first < classifiers.len() {
            let total = |classifier| self.pivots(classifier).iter().map(|&pivot| vector[pivot]).sum::<f64>();
            let base = total(self.projector.pivot_classifier);
            classifiers
                .iter_mut()
                .zip(&self.classifiers)
                .skip(first)
                .for_each(|(slot, &l)| *slot = total(l) - base);
        }
        let skipped = first.saturating_sub(classifiers.len());
        for (slot, &(j, pivot)) in entries[skipped..].iter_mut().zip(&self.entries[skipped..]) {
            *slot = vector[j] - vector[pivot];
        }
    }

    /// The lower triangle of the Hessian in this basis.
    fn reduce_matrix(&self, hessian: &BlockDiagonal) -> Mat<f64> {
        let columns: Vec<_> = hessian.columns().collect();
        let size = self.classifiers.len() + self.entries.len();
        let mut reduced = Mat::zeros(size, size);
        let add = |sum: &mut [f64], column: usize, sign: f64| {
            let (start, values) = columns[column];
            sum[start..].iter_mut().zip(values).for_each(|(sum, value)| *sum += sign * value);
        };
        let mut base = vec![0.0; hessian.size()];
        self.pivots(self.projector.pivot_classifier).iter().for_each(|&pivot| add(&mut base, pivot, -1.0));
        let mut product = base.clone();
        for (index, &classifier) in self.classifiers.iter().enumerate() {
            product.copy_from_slice(&base);
            self.pivots(classifier).iter().for_each(|&pivot| add(&mut product, pivot, 1.0));
            self.reduce(&product, index, reduced.col_as_slice_mut(index));
        }
        product.fill(0.0);
        for (index, &(j, pivot)) in (self.classifiers.len()..).zip(&self.entries) {
            add(&mut product, j, 1.0);
            add(&mut product, pivot, -1.0);
            self.reduce(&product, index, reduced.col_as_slice_mut(index));
            for (start, values) in [columns[j], columns[pivot]] {
                product[start..][..values.len()].fill(0.0);
            }
        }
        reduced
    }

    fn expand(&self, reduced: &[f64]) -> Vec<f64> {
        let face = self.projector.face;
        let (mut shifts, mut direction) = (vec![0.0; face.classifiers], vec![0.0; face.size()]);
        let (classifiers, entries) = reduced.split_at(self.classifiers.len());
        self.classifiers.iter().zip(classifiers).for_each(|(&l, &shift)| shifts[l] = shift);
        self.entries.iter().zip(entries).for_each(|(&(j, _), &step)| direction[j] = step);
        self.projector.balance(&mut shifts);
        let sums = face.column_sums(direction.iter().copied());
        self.projector.set_pivots(&mut direction, &sums, &shifts);
        direction
    }
}

/// Minimises `⟨gradient, d⟩ + ½ dᵀHd` over the face. Fails if rounding has made H indefinite.
pub fn direction(projector: &Projector<'_>, hessian: &BlockDiagonal, gradient: &[f64]) -> Option<Vec<f64>> {
    let basis = Basis::new(projector);
    let mut matrix = basis.reduce_matrix(hessian);
    let size = matrix.ncols();
    let mut solution = vec![0.0; size];
    basis.reduce(gradient, 0, &mut solution);
    solution.iter_mut().for_each(|slope| *slope = -*slope);

    let mut memory =
        MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut memory);
    factor::cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, stack, Default::default())
        .ok()?;
    solve::solve_in_place(
        matrix.as_ref(),
        MatMut::from_column_major_slice_mut(&mut solution, size, 1),
        Par::Seq,
        stack,
    );
    Some(basis.expand(&solution))
}
