//! Problem 1 allows any convex cost. Give its value and gradient, and `gp` certifies the optimum.
//!
//!     cargo run --release --example custom_cost

use mlr::{FeasibleSet, GradientProjection, PointwiseCost, Problem, Settings, Solution, Solver, Target};
use mlr_bench::Family;

/// The ranked probability score, for ordered classes: the squared error of the cumulative distribution.
fn ranked_probability_score(output: &[f64], target: Target<'_>, slopes: &mut [f64]) -> f64 {
    let mut score = 0.0;
    let mut error = 0.0;
    for (class, probability) in output.iter().enumerate() {
        error += probability - target.of(class);
        score += error * error;
        slopes[..=class].iter_mut().for_each(|slope| *slope += 2.0 * error);
    }
    score
}

fn solve() -> mlr::Result<Solution> {
    let arrays = Family::Confused.generate(2_000, 4, 5, 0)?;
    let data = arrays.dataset()?;
    let cost = PointwiseCost::new(&data, ranked_probability_score)?;
    let problem = Problem::with_cost(&data, cost, FeasibleSet::full(data.shape()))?;
    GradientProjection::default().solve(&problem, &Settings::default())
}

fn main() -> mlr::Result<()> {
    let Solution { status, objective, gap, coefficients, .. } = solve()?;
    println!("{status}: score {objective:.6}, gap {gap:.1e}, weights {:.3?}", coefficients.weights());
    Ok(())
}

#[test]
fn the_optimum_is_certified() {
    assert_eq!(solve().unwrap().status, mlr::Status::Optimal);
}
