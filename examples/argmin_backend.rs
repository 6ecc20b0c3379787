//! A new backend, built on argmin, and the conformance suite run on it.
//!
//!     cargo run --release --example argmin_backend
//!
//! L-BFGS has no constraints, so it works on free parameters u, and v is a function of them:
//! `v[k][l][m] = α_l × u_klm² / Σ_k u_klm²`, with `α_l = u_l² / Σ u_l²`.

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::{BacktrackingLineSearch, condition::ArmijoCondition};
use argmin::solver::quasinewton::LBFGS;
use mlr::{Coefficients, Entry, Monitor, Problem, Settings, Solution, Solver, Status};
use mlr_bench::Conformance;

/// Iterations between two looks at the certificate and the limits.
const SLICE: usize = 100;
/// The default limit. Most cases take a few slices, and a degenerate one takes tens.
const MAX_ITERATIONS: usize = 5_000;
/// A search that compares values cannot see the last digits of a gap, and may stall at 1e-6.
const SUITE: Conformance = Conformance { cases: 20, accuracy: 1e-5 };
/// A restart takes a classifier with less weight than this to be unused.
const UNUSED_WEIGHT: f64 = 1e-6;
/// A restart adds this much of the gap to each share. More frees zeros sooner, and undoes more progress.
const INWARD_SHARE: f64 = 0.01;
/// Armijo's constant: the share of the first-order fall that a step must achieve.
const ARMIJO: f64 = 1e-4;
/// The factor by which the search shortens a rejected step.
const STEP_CUT: f64 = 0.3;
/// The past steps from which L-BFGS estimates the curvature.
const MEMORY: usize = 20;

#[derive(Clone, Copy)]
struct SquaredShares<'a> {
    problem: &'a Problem<'a>,
    /// The first parameters belong to these. The last P are the classifiers'.
    entries: &'a [Entry],
}

impl SquaredShares<'_> {
    /// Which sum of squares each parameter is divided by: its column's, or the last.
    fn groups(&self) -> impl Iterator<Item = usize> {
        let shape = self.problem.shape();
        self.entries
            .iter()
            .map(move |entry| shape.column(entry.classifier, entry.output))
            .chain(std::iter::repeat(shape.columns()))
    }

    fn totals(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; self.problem.shape().columns() + 1];
        values.zip(self.groups()).for_each(|(value, group)| totals[group] += value);
        totals
    }

    fn shares(&self, u: &[f64]) -> Vec<f64> {
        let totals = self.totals(u.iter().map(|u| u * u));
        u.iter().zip(self.groups()).map(|(u, group)| u * u / totals[group]).collect()
    }

    /// Parameters at zero have no gradient, and nor have those of a classifier with no weight. So
    /// this moves a little inside, and turns each unused classifier toward its best vertex.
    fn restart(&self, u: &[f64], gradient: &Coefficients, gap: f64) -> Vec<f64> {
        let mut shares = self.shares(u);
        let minima = self.problem.feasible().column_minima(gradient);
        for ((at, &entry), column) in self.entries.iter().enumerate().zip(self.groups()) {
            if shares[self.entries.len() + entry.classifier] < UNUSED_WEIGHT {
                shares[at] = f64::from(gradient[entry] == minima[column]);
            }
        }
        shares.iter().map(|share| (share + INWARD_SHARE * gap.min(1.0)).sqrt()).collect()
    }

    fn point(&self, u: &[f64]) -> Coefficients {
        let shares = self.shares(u);
        let mut v = Coefficients::zeros(self.problem.shape());
        self.entries
            .iter()
            .zip(&shares)
            .for_each(|(&entry, share)| v[entry] = share * shares[self.entries.len() + entry.classifier]);
        v
    }
}

impl CostFunction for SquaredShares<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, u: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        Ok(self.problem.certify(&self.point(u))?.objective)
    }
}

impl Gradient for SquaredShares<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, u: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        let shares = self.shares(u);
        let mut gradient = Coefficients::zeros(self.problem.shape());
        self.problem.evaluate(&self.point(u), &mut gradient)?;
        let mut by_share = vec![0.0; u.len()];
        for (at, &entry) in self.entries.iter().enumerate() {
            let weight = self.entries.len() + entry.classifier;
            by_share[at] = gradient[entry] * shares[weight];
            by_share[weight] += gradient[entry] * shares[at];
        }
        let totals = self.totals(u.iter().map(|u| u * u));
        let means = self.totals(by_share.iter().zip(&shares).map(|(slope, share)| slope * share));
        Ok(u.iter()
            .zip(by_share)
            .zip(self.groups())
            .map(|((u, slope), group)| 2.0 * u * (slope - means[group]) / totals[group])
            .collect())
    }
}

/// The best parameters within some iterations, unless argmin fails.
fn descend(cost: SquaredShares<'_>, start: Vec<f64>, iterations: usize) -> Option<Vec<f64>> {
    let search = BacktrackingLineSearch::new(ArmijoCondition::new(ARMIJO).ok()?).rho(STEP_CUT).ok()?;
    let executor = Executor::new(cost, LBFGS::new(search, MEMORY));
    executor
        .configure(|state| state.param(start).max_iters(iterations as u64))
        .run()
        .ok()?
        .state
        .take_best_param()
}

struct Lbfgs;

impl Solver for Lbfgs {
    fn name(&self) -> &str {
        "lbfgs"
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> mlr::Result<Solution> {
        let limit = settings.max_iterations.unwrap_or(MAX_ITERATIONS);
        let mut monitor = Monitor::start(problem, &Settings { max_iterations: Some(limit), ..*settings })?;
        let entries: Vec<Entry> = problem.feasible().entries().collect();
        let cost = SquaredShares { problem, entries: &entries };
        let mut u = vec![1.0; entries.len() + problem.shape().classifiers()];
        let mut iterations = 0;
        let ending = loop {
            let v = cost.point(&u);
            let mut gradient = Coefficients::zeros(problem.shape());
            let certificate = problem.evaluate(&v, &mut gradient)?;
            if let Some(ending) =
                monitor.report(iterations, certificate.objective, Some(certificate.gap), Some(&v))
            {
                break ending;
            }
            let slice = SLICE.min(limit - iterations);
            let start = cost.restart(&u, &gradient, certificate.gap);
            let Some(next) = descend(cost, start, slice) else { break Status::Inexact };
            u = next;
            iterations += slice;
        };
        // The monitor zeroes the tiny entries, certifies the point and decides the status.
        monitor.repair_and_finish(problem, cost.point(&u), iterations, ending)
    }
}

fn main() -> mlr::Result<()> {
    let findings = SUITE.run(&Lbfgs)?;
    println!("{} solves, {} failures", findings.solves, findings.failures.len());
    findings.failures.iter().for_each(|failure| println!("{failure}"));
    Ok(())
}

#[test]
fn the_backend_conforms() {
    assert_eq!(SUITE.run(&Lbfgs).unwrap().failures, [""; 0]);
}
