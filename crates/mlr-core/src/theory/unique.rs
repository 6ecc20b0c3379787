//! Whether the quadratic optimum is unique.
//!
//! By Lemma 1, two optima differ by a vector in the kernel of A. By the Kuhn–Tucker conditions, it
//! is zero wherever a bound's multiplier is positive. So the question is whether the kernel, on
//! the remaining entries, holds a direction that keeps Ct2 and lowers no entry that is at zero.

use super::{Multipliers, row_minima};
use crate::cost::{Form, Quadratic};
use crate::{Coefficients, Entry, Error, Problem, Result, Settings, Shape};
use faer::{Col, Mat, MatRef, Side};
use mlr_kernels::add;

/// The most entries whose kernel is computed.
const MAX_ENTRIES: usize = 3_000;
/// The largest gap at which a point is taken to be an optimum.
const MAX_GAP: f64 = 1e-7;
/// Curvatures up to this are rounding.
const FLAT: f64 = 1e-13;
/// Curvatures above this are real. One between the two leaves the question open.
const CURVED: f64 = 1e-11;
/// The least difference in a coefficient that makes a second optimum.
const LEAST_DISTANCE: f64 = 1e-6;
/// A gap is known only to about rounding, so a smaller one counts as this.
const LEAST_GAP: f64 = 1e-15;
/// A multiplier is a difference of slopes, so it is in doubt by a few times a slope's error.
const DOUBT_FACTOR: f64 = 4.0;
/// The most alternating projections. They converge only linearly, and their result is certified.
const MAX_PROJECTIONS: usize = 5_000;
/// A direction this short has vanished. A real one keeps a length of at least one.
const VANISHED: f64 = 1e-9;
/// What rounding may add to an objective, or to a direction as a share of its length.
const ROUNDING: f64 = 1e-13;
/// A smaller share of a direction's largest move is an error of the eigenvector, and meets no bound.
const LEAST_MOVE: f64 = 1e-10;
/// The factor by which a second optimum's gap may exceed the first one's.
const GAP_GROWTH: f64 = 2.0;

/// The verdict of [`uniqueness`].
#[derive(Clone, Debug)]
pub enum Uniqueness {
    /// No other point is optimal.
    Unique,
    /// This other point is optimal too.
    NotUnique(Coefficients),
    /// Neither could be shown, for this reason.
    Undetermined(&'static str),
}

/// Proposition 2 as printed: `min_m v[k][l][m] = 0` for every k and l.
///
/// That decides uniqueness only if P ≥ 2 and F(X) has rank PQ − P + 1. [`uniqueness`] needs neither.
pub fn paper_uniqueness_test(v: &Coefficients) -> bool {
    row_minima(v).iter().flatten().all(|&least| least == 0.0)
}

/// Decides whether `v`, an optimum of a quadratic problem, is the only one.
pub fn uniqueness(problem: &Problem<'_>, v: &Coefficients) -> Result<Uniqueness> {
    let Form::Quadratic(cost) = problem.form() else {
        return Err(Error::NeedsQuadratic("the test of uniqueness"));
    };
    let Multipliers { bounds, certificate, .. } = Multipliers::at(problem, v)?;
    if certificate.gap > MAX_GAP {
        return Ok(Uniqueness::Undetermined("the point is not close enough to an optimum"));
    }
    // Within a gap ε, no gradient entry is further than √(2ε) from its value at the optimum.
    let doubt = DOUBT_FACTOR * (2.0 * certificate.gap.max(LEAST_GAP)).sqrt();
    let may_move = |entry: &Entry| v[*entry] > 0.0 || bounds[*entry] <= doubt;
    let entries: Vec<Entry> = problem.feasible().entries().filter(may_move).take(MAX_ENTRIES + 1).collect();
    if entries.len() > MAX_ENTRIES {
        return Ok(Uniqueness::Undetermined("the optimal face is too large to examine"));
    }
    let witness = |entries: &[Entry], direction: &Col<f64>| second_optimum(problem, v, entries, direction);

    let support: Vec<Entry> = entries.iter().copied().filter(|&entry| v[entry] > 0.0).collect();
    let Some(inner) = kernel(cost, &support) else { return Ok(Uniqueness::Undetermined(NEARLY_DEPENDENT)) };
    for direction in inner.col_iter().flat_map(|direction| [direction.to_owned(), -direction]) {
        if let Some(other) = witness(&support, &direction)? {
            return Ok(Uniqueness::NotUnique(other));
        }
    }
    let outer = if support.len() == entries.len() { Some(inner.clone()) } else { kernel(cost, &entries) };
    let Some(outer) = outer else { return Ok(Uniqueness::Undetermined(NEARLY_DEPENDENT)) };
    let at_zero: Vec<bool> = entries.iter().map(|&entry| v[entry] == 0.0).collect();
    let other = match feasible_direction(outer.as_ref(), &at_zero) {
        None if inner.ncols() == 0 => return Ok(Uniqueness::Unique),
        None => None,
        Some(direction) => witness(&entries, &direction)?,
    };
    let not_found = "the cost is flat in some directions, but no second optimum was found";
    Ok(other.map_or(Uniqueness::Undetermined(not_found), Uniqueness::NotUnique))
}

const NEARLY_DEPENDENT: &str = "the classifiers are so nearly dependent that rounding hides the answer";

/// An orthonormal basis of the directions on `entries` that keep Ct2 and change no training output.
fn kernel(cost: &Quadratic<'_>, entries: &[Entry]) -> Option<Mat<f64>> {
    let shape = cost.linear().shape();
    let size = entries.len();
    let mut matrix = Mat::from_fn(size, size, |i, j| ct2_violation(shape, entries[i], entries[j], size));
    for (column, (first, curvatures)) in cost.hessian(entries).columns().enumerate() {
        add(&mut matrix.col_as_slice_mut(column)[first..], curvatures);
    }
    let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
    let count_below = |limit: f64| eigen.S().column_vector().iter().filter(|&&value| value <= limit).count();
    (count_below(FLAT) == count_below(CURVED)).then(|| eigen.U().subcols(0, count_below(FLAT)).to_owned())
}

/// An entry of the quadratic form that is zero exactly on directions that keep Ct2: the spread of
/// each classifier's column sums, plus the square of the total.
fn ct2_violation(shape: Shape, a: Entry, b: Entry, entries: usize) -> f64 {
    let classes = shape.classes() as f64;
    let spread =
        if a.classifier == b.classifier { f64::from(a.output == b.output) - 1.0 / classes } else { 0.0 };
    spread / classes + 1.0 / entries as f64
}

/// Looks for a direction in the kernel that is non-negative on the entries at zero, by alternating
/// projections. Its product with any such direction never falls, so if it vanishes there is none.
fn feasible_direction(kernel: MatRef<'_, f64>, at_zero: &[bool]) -> Option<Col<f64>> {
    let mut direction = Col::from_fn(at_zero.len(), |j| f64::from(at_zero[j]));
    for _ in 0..MAX_PROJECTIONS {
        direction = kernel * (kernel.transpose() * &direction);
        if direction.norm_l2() < VANISHED {
            return None;
        }
        let mut violation = 0.0f64;
        for j in (0..at_zero.len()).filter(|&j| at_zero[j]) {
            violation = violation.max(-direction[j]);
            direction[j] = direction[j].max(0.0);
        }
        if violation <= ROUNDING * direction.norm_l2() {
            break;
        }
    }
    Some(direction)
}

/// Follows a direction halfway to the first bound, and keeps the point if it is certified as well as `v`.
fn second_optimum(
    problem: &Problem<'_>,
    v: &Coefficients,
    entries: &[Entry],
    direction: &Col<f64>,
) -> Result<Option<Coefficients>> {
    let moves = entries.iter().enumerate().map(|(j, &entry)| (entry, direction[j]));
    let largest = direction.norm_max();
    let falling = moves.clone().filter(|&(_, step)| step < -LEAST_MOVE * largest);
    // With no bound in the way, the largest move is one.
    let to_bound = falling.map(|(entry, step)| v[entry] / -step).fold(2.0 / largest, f64::min);
    let length = 0.5 * to_bound;
    let mut other = v.clone();
    for (entry, step) in moves {
        other[entry] += length * step;
    }
    problem.feasible().repair(&mut other)?;
    let ours = problem.certify(v)?;
    let theirs = problem.certify(&other)?;
    let allowed_gap = (GAP_GROWTH * ours.gap).max(Settings::default().tolerance);
    let is_optimal = theirs.gap <= allowed_gap && theirs.objective <= ours.objective + ours.gap + ROUNDING;
    Ok((length * largest >= LEAST_DISTANCE && is_optimal).then_some(other))
}
