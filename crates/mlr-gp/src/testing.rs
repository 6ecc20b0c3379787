//! What the unit tests share.

use mlr_core::cost::BlockDiagonal;
use mlr_core::working_set::Face;
use mlr_core::{Entry, Shape};

/// Every entry for two classes, in sorted order: by class, then classifier, then output.
pub fn entries(classifiers: usize) -> Vec<Entry> {
    Shape::new(classifiers, 2).unwrap().entries().collect()
}

/// The face of all those entries.
pub fn whole_face(classifiers: usize) -> Face {
    Face::new(&entries(classifiers), 2)
}

/// A Newton system on two classifiers' whole face, and its solution.
///
/// The direction is from the full KKT system of Ct2's three equations, solved in exact fractions.
pub fn newton_system() -> (BlockDiagonal, [f64; 8], [f64; 8]) {
    let blocks = [
        [4., 1., 0., 1., 1., 3., 1., 0., 0., 1., 5., 2., 1., 0., 2., 6.],
        [2., 0., 1., 0., 0., 7., 2., 1., 1., 2., 4., 0., 0., 1., 0., 3.],
    ];
    let mut hessian = BlockDiagonal::zeros([4, 4]);
    for ((_, block), values) in hessian.blocks_mut().zip(blocks) {
        block.copy_from_slice(&values);
    }
    let gradient = [1., -2., 3., 0., -1., 2., 0., 4.];
    let direction =
        [-5884., 20013., -16531., 7507., 23139., -2758., -724., -24762.].map(|numerator| numerator / 20785.);
    (hessian, gradient, direction)
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let is_close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12);
    assert!(is_close, "{found:?} is not {expected:?}");
}
