//! The convex cost J of the paper's Problem 1.

mod entropy;
mod entropy_restriction;
mod gram;
mod hessian;
mod pointwise;
mod quadratic;
mod row_products;
mod selection;
mod statistics;
mod sums;
mod terms;

pub use entropy::CrossEntropy;
pub use gram::Gram;
pub use hessian::BlockDiagonal;
pub use pointwise::PointwiseCost;
pub use quadratic::Quadratic;
pub use statistics::Statistics;

use crate::{Coefficients, Entry, FeasibleSet, Result, Shape};

crate::keywords! {
    /// The paper's two costs.
    #[derive(Default)]
    pub enum Loss {
        /// The mean of −ln g(x) at the true class.
        #[default]
        CrossEntropy = "cross-entropy",
        /// Half the mean squared distance from g(x) to the target (equation 6).
        Quadratic = "quadratic",
    }
}

/// A convex, differentiable function of the coefficients.
///
/// Only [`evaluate`](Self::evaluate) is required, and solvers call it at feasible points only.
/// For a cost that is a mean over the samples, [`PointwiseCost`] does the linear algebra.
pub trait Cost: Send + Sync {
    /// Returns J(v) and overwrites `gradient` with ∇J(v). Outside its domain, J is infinite.
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64;

    /// The shape of the coefficients that it takes, unless it takes any.
    fn shape(&self) -> Option<Shape> {
        None
    }

    /// A faster view of the cost on a few entries, with second derivatives.
    fn restriction(&self) -> Option<Box<dyn Restriction + '_>> {
        None
    }

    /// Moves a feasible starting point away from the edge of the cost's domain.
    fn prepare_start(&self, _v: &mut Coefficients, _feasible: &FeasibleSet) -> Result<()> {
        Ok(())
    }

    /// A much cheaper cost with nearly the same optimum, such as the mean over a part of the samples.
    fn coarse(&self) -> Option<Box<dyn Cost + '_>> {
        None
    }

    /// About how many numbers a gradient reads. A solver starts no threads of its own for few.
    fn work(&self) -> usize {
        0
    }

    /// The algebraic form, for backends that must restate the cost.
    fn form(&self) -> Form<'_> {
        Form::Other
    }
}

/// What kind of function a [`Cost`] is.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// Equation 6.
    Quadratic(&'a Quadratic<'a>),
    /// A weighted sum of logarithms.
    CrossEntropy(&'a CrossEntropy<'a>),
    /// Known only by its values and gradients.
    Other,
}

impl Form<'_> {
    /// Which of the paper's costs this is, if either.
    pub fn loss(self) -> Option<Loss> {
        match self {
            Self::Quadratic(_) => Some(Loss::Quadratic),
            Self::CrossEntropy(_) => Some(Loss::CrossEntropy),
            Self::Other => None,
        }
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
