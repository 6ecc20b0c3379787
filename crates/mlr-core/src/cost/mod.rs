//! The convex cost J of the paper's Problem 1.

mod counting_sort;
mod entropy;
mod hessian;
mod pointwise;
mod quadratic;
mod second_order;
mod selection;
mod terms;

pub use entropy::{CrossEntropy, EntropyQuestion};
pub use hessian::BlockDiagonal;
pub use pointwise::PointwiseCost;
pub use quadratic::{Gram, PoolProducts, Quadratic, Statistics};
pub use second_order::{Curvature, Restriction, SecondOrder};

pub(crate) use entropy::{LEAST_INPUT, LEAST_SHARE, PartitionedEntropy};

use crate::{Coefficients, FeasibleSet, Result, Shape};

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

    /// Moves a feasible starting point away from the edge of the cost's domain.
    fn prepare_start(&self, _v: &mut Coefficients, _feasible: &FeasibleSet) -> Result<()> {
        Ok(())
    }

    /// This cost's second derivatives, if it has any to offer.
    fn second_order(&self) -> Option<&dyn SecondOrder> {
        None
    }

    /// Which of the paper's costs this is, if either. One whose rows are elsewhere has no [`form`](Self::form).
    fn loss(&self) -> Option<Loss> {
        self.form().loss()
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
