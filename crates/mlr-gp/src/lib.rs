//! Rosen's gradient projection method for the `mlr` combiner, with an active set.
//!
//! It needs only a convex cost's value and gradient, and every iterate is feasible.
//!
//! # The algorithm
//!
//! Optima are very sparse, so the method works on three nested sets of the entries of v: all of
//! them, a *working set* that holds the support, and the *face*, which is the part of the working
//! set that is not held at zero.
//!
//! ```text
//! choose a feasible point of finite cost                              start *
//! each round:                                                         rounds
//!     take a full gradient, and stop if its certified gap is small    certifier *
//!     working set = the support and the entries that price best       choice, pricing *
//!     each step, until the gap on the working set is small:           descent
//!         release the bounds whose multipliers are negative           multipliers *
//!         project the gradient onto the face, up to the bounds        rosen, newton
//!         search the segment to that point for a lower cost           line_search *
//! ```
//!
//! The names on the right are the modules. Those with a star are in `mlr_core::working_set`, since
//! the general backends use them too. Every threshold is in a module `tuning`, with its reason.
//! The page of `working_set` also explains the words: support, slope, price, gap and pole.
//!
//! # How the default differs from the paper
//!
//! The paper trains with Rosen's method \[1\], which follows the Euclidean projection of the
//! gradient as far as the first bound. [`Metric::Euclidean`] takes that step, with a
//! Barzilai–Borwein length \[2\]. It crawls, since the Hessian is singular (the paper's equation 7)
//! and real classifiers are nearly collinear besides. The default, [`Metric::Hessian`], solves the
//! same problem to the same certificate, but it is a projected Newton method:
//!
//! - It projects in the Hessian's metric, by a Cholesky factorisation on a small face. On a large
//!   one it uses projected conjugate gradients \[3\], with Rosen's projection as the preconditioner.
//! - One step minimises the second-order model over many faces, and may fix or release many bounds.
//! - If that needs very many faces, as near copies of a classifier do, a barrier method finds the last one.
//! - If that fails too, a working set is solved only as well as the last round's gain deserves \[6\].
//! - Far from the optimum of cross-entropy, expectation–maximisation steps come first.
//! - If the optimum proves dense, the working set is every entry, and each Hessian serves for several steps.
//! - A cost with no Hessian gets a self-scaling BFGS estimate of it \[4\].
//! - A cross-entropy problem with many rows starts from the *coarse* optimum, that of a part of them.
//!
//! Both metrics use three things that the paper does not have: the working set, a stop on the
//! Frank–Wolfe gap, and a line search that accepts Armijo's condition or, where the cost is lost in
//! rounding, the approximate Wolfe condition \[5\].
//!
//! # References
//!
//! 1. Rosen (1960), *The gradient projection method for nonlinear programming. Part I. Linear
//!    constraints*.
//! 2. Barzilai and Borwein (1988), *Two-point step size gradient methods*.
//! 3. Gould, Hribar and Nocedal (2001), *On the solution of equality constrained quadratic
//!    programming problems arising in optimization*.
//! 4. Oren and Luenberger (1974), *Self-scaling variable metric (SSVM) algorithms*.
//! 5. Hager and Zhang (2005), *A new conjugate gradient method with guaranteed descent and an
//!    efficient line search*.
//! 6. Eisenstat and Walker (1996), *Choosing the forcing terms in an inexact Newton method*.

#![forbid(unsafe_code)]

mod choice;
mod descent;
mod embedded;
mod newton;
mod rosen;
mod rounds;
#[cfg(test)]
mod testing;
mod tuning;
mod vector;

use mlr_core::{Problem, Result, Settings, Solution, Solver};
use mlr_kernels::parallel;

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
        parallel::enter(problem.work(), || rounds::solve(problem, settings, self.metric))
    }
}
