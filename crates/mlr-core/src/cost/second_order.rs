//! What a cost may offer to a Newton method on a working set.

use super::{BlockDiagonal, Cost};
use crate::Entry;

/// A [`Cost`] whose Hessian joins no two classes, and that is quick to evaluate on a few entries.
///
/// A cost offers it through [`Cost::second_order`]. It changes a solver's speed, not its answer.
pub trait SecondOrder {
    /// A view of the cost on a few entries, with second derivatives.
    fn restriction(&self) -> Box<dyn Restriction + '_>;

    /// A much cheaper cost with nearly the same optimum, such as the mean over a part of the samples.
    fn coarse(&self) -> Option<Box<dyn Cost + '_>> {
        None
    }

    /// About how many numbers a gradient reads. A solver starts no threads of its own for few.
    fn work(&self) -> usize {
        0
    }
}

/// A cost as a function of some entries, with all others at zero.
pub trait Restriction {
    /// Chooses the entries, which are sorted. Vectors below have one value for each.
    fn focus(&mut self, entries: &[Entry]);

    /// Returns the cost at `x`, and overwrites the gradient and any curvature that is asked for.
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64;
}

/// A request for a positive semi-definite matrix that models the Hessian.
pub struct Curvature<'a> {
    /// The iterate before this one. When it equals `x`, the model is the exact Hessian.
    pub previous: &'a [f64],
    /// Where the matrix goes. It has the blocks of [`BlockDiagonal::by_class`].
    pub hessian: &'a mut BlockDiagonal,
}
