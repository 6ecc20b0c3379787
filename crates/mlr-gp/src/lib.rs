//! Rosen's gradient projection method for the `mlr` combiner, with an active set.
//!
//! J. B. Rosen (1960), *The Gradient Projection Method for Nonlinear Programming. Part I. Linear
//! Constraints*. It needs only a convex cost's value and gradient, and every iterate is feasible.
//!
//! Optima are very sparse, so the method works on three nested sets of entries:
//!
//! 1. **All entries** are touched once a round, by a full gradient. That gives the certified gap,
//!    and prices the entries that should come in (`pricing`).
//! 2. **The working set** is the support plus those candidates. The cost is minimised over it by
//!    steps with a line search (`descent`).
//! 3. **The face** is the part of the working set that is free to move. Each step projects the
//!    gradient onto it in closed form (`projection`), in the chosen [`Metric`].

mod cholesky;
mod conjugate;
mod descent;
mod euclidean;
mod face;
mod model;
mod pricing;
mod projection;
mod quasi_newton;
mod rounds;
mod start;

use mlr_core::{Problem, Result, Settings, Solution, Solver};

/// The geometry in which the gradient is projected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    /// The Hessian's, which makes each step a Newton step. For a cost that offers no Hessian, a
    /// quasi-Newton estimate takes its place.
    #[default]
    Hessian,
    /// The paper's. It crawls on nearly collinear classifiers, and is here for study.
    Euclidean,
}

/// The gradient projection solver. It takes any convex cost, at any size.
#[derive(Clone, Copy, Debug, Default)]
pub struct GradientProjection {
    /// The geometry of the projection.
    pub metric: Metric,
}

impl Solver for GradientProjection {
    fn name(&self) -> &str {
        match self.metric {
            Metric::Hessian => "gp",
            Metric::Euclidean => "gp-euclidean",
        }
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution> {
        mlr_core::kernels::parallel::enter(problem.work(), || rounds::solve(problem, settings, self.metric))
    }
}
