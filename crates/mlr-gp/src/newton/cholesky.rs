//! The Newton direction on a small face, by the null-space method and a dense factorisation.
//!
//! One pivot entry a column is eliminated, so the system has only the face's dimension.

use crate::rosen::Projector;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{Mat, MatMut, Par};
use mlr_core::cost::BlockDiagonal;

/// Minimises `⟨gradient, d⟩ + ½ dᵀHd` over the face. Fails if rounding has made H indefinite.
///
/// With the basis Z of the face's directions, that is `d = Zu` where `ZᵀHZ u = −Zᵀ gradient`.
pub fn direction(projector: &Projector<'_>, hessian: &BlockDiagonal, gradient: &[f64]) -> Option<Vec<f64>> {
    let basis = NullSpaceBasis::new(projector);
    let size = basis.size();
    let mut matrix = basis.reduce_matrix(hessian);
    let mut solution = vec![0.0; size];
    basis.reduce(gradient, &mut solution);
    for slope in &mut solution {
        *slope = -*slope;
    }

    let scratch = factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    let mut memory = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut memory);
    let no_regularisation = Default::default();
    factor::cholesky_in_place(matrix.as_mut(), no_regularisation, Par::Seq, stack, Default::default())
        .ok()?;
    let right_side = MatMut::from_column_major_slice_mut(&mut solution, size, 1);
    solve::solve_in_place(matrix.as_ref(), right_side, Par::Seq, stack);
    Some(basis.expand(&solution))
}

/// Z: first the directions that move weight from the pivot classifier to another, by way of their
/// pivots, and then those that move mass from a column's pivot to another of its entries.
struct NullSpaceBasis<'a> {
    projector: &'a Projector<'a>,
    classifiers: Vec<usize>,
    /// Each entry with its pivot.
    entries: Vec<(usize, usize)>,
}

impl<'a> NullSpaceBasis<'a> {
    fn new(projector: &'a Projector<'a>) -> Self {
        let face = projector.face;
        let classifiers = (0..face.classifiers).filter(|&l| l != projector.pivot_classifier).collect();
        let pivots = face.column.iter().map(|&column| projector.pivots[column]);
        let entries = pivots.enumerate().filter(|(j, pivot)| j != pivot).collect();
        Self { projector, classifiers, entries }
    }

    fn size(&self) -> usize {
        self.classifiers.len() + self.entries.len()
    }

    fn pivots(&self, classifier: usize) -> &[usize] {
        let classes = self.projector.face.classes;
        &self.projector.pivots[classifier * classes..][..classes]
    }

    /// Writes the last values of `Zᵀ vector`, as many as `reduced` holds.
    fn reduce(&self, vector: &[f64], reduced: &mut [f64]) {
        let (for_classifiers, for_entries) =
            reduced.split_at_mut(reduced.len().saturating_sub(self.entries.len()));
        if !for_classifiers.is_empty() {
            let total = |classifier| self.pivots(classifier).iter().map(|&pivot| vector[pivot]).sum::<f64>();
            let base = total(self.projector.pivot_classifier);
            let classifiers = &self.classifiers[self.classifiers.len() - for_classifiers.len()..];
            for (slot, &classifier) in for_classifiers.iter_mut().zip(classifiers) {
                *slot = total(classifier) - base;
            }
        }
        let entries = &self.entries[self.entries.len() - for_entries.len()..];
        for (slot, &(j, pivot)) in for_entries.iter_mut().zip(entries) {
            *slot = vector[j] - vector[pivot];
        }
    }

    /// The lower triangle of `ZᵀHZ`, a column at a time.
    fn reduce_matrix(&self, hessian: &BlockDiagonal) -> Mat<f64> {
        let columns: Vec<_> = hessian.columns().collect();
        let add_column = |product: &mut [f64], column: usize, sign: f64| {
            let (start, values) = columns[column];
            for (sum, value) in product[start..].iter_mut().zip(values) {
                *sum += sign * value;
            }
        };
        let mut reduced = Mat::zeros(self.size(), self.size());

        let mut base = vec![0.0; hessian.size()];
        for &pivot in self.pivots(self.projector.pivot_classifier) {
            add_column(&mut base, pivot, -1.0);
        }
        let mut product = base.clone();
        for (index, &classifier) in self.classifiers.iter().enumerate() {
            product.copy_from_slice(&base);
            for &pivot in self.pivots(classifier) {
                add_column(&mut product, pivot, 1.0);
            }
            self.reduce(&product, &mut reduced.col_as_slice_mut(index)[index..]);
        }

        product.fill(0.0);
        for (index, &(j, pivot)) in (self.classifiers.len()..).zip(&self.entries) {
            add_column(&mut product, j, 1.0);
            add_column(&mut product, pivot, -1.0);
            self.reduce(&product, &mut reduced.col_as_slice_mut(index)[index..]);
            // Only two blocks were touched.
            for (start, values) in [columns[j], columns[pivot]] {
                product[start..][..values.len()].fill(0.0);
            }
        }
        reduced
    }

    /// `Z reduced`.
    fn expand(&self, reduced: &[f64]) -> Vec<f64> {
        let face = self.projector.face;
        let (for_classifiers, for_entries) = reduced.split_at(self.classifiers.len());
        let mut weight_changes = vec![0.0; face.classifiers];
        for (&classifier, &change) in self.classifiers.iter().zip(for_classifiers) {
            weight_changes[classifier] = change;
        }
        self.projector.balance(&mut weight_changes);
        let mut direction = vec![0.0; face.size()];
        for (&(j, _), &step) in self.entries.iter().zip(for_entries) {
            direction[j] = step;
        }
        let sums = face.column_sums(&direction);
        self.projector.set_pivots(&mut direction, &sums, &weight_changes);
        direction
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, newton_system, whole_face};

    #[test]
    fn any_choice_of_pivots_solves_the_kkt_system() {
        let (hessian, gradient, expected) = newton_system();
        let face = whole_face(2);
        for mobility in [[1.0; 8], [9., 1., 1., 2., 1., 9., 2., 1.]] {
            let projector = Projector::new(&face, mobility.to_vec());
            assert_close(&direction(&projector, &hessian, &gradient).unwrap(), &expected);
        }
    }

    #[test]
    fn an_indefinite_hessian_gives_no_direction() {
        let (mut hessian, gradient, _) = newton_system();
        hessian.blocks_mut().for_each(|(_, block)| block[0] = -9.0);
        let face = whole_face(2);
        assert_eq!(direction(&Projector::new(&face, vec![1.0; 8]), &hessian, &gradient), None);
    }
}
