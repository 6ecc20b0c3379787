//! Runs many random cases through several solvers.

use crate::Case;
use mlr_core::crosscheck::{CrossCheck, crosscheck};
use mlr_core::kernels::parallel;
use mlr_core::{Result, Settings, Solver, Status};
use serde::Serialize;

/// The totals of a [`differential`] run.
#[derive(Clone, Debug, Serialize)]
pub struct Differential {
    /// The number of problems.
    pub problems: u64,
    /// Each solver's record, in the order given.
    pub solvers: Vec<Tally>,
    /// One line for each disagreement, with the seed that reproduces it.
    pub disagreements: Vec<String>,
}

/// One solver's record.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// Its name.
    pub solver: String,
    /// How many problems it took.
    pub solved: usize,
    /// The seeds on which it ended short of the tolerance.
    pub uncertified: Vec<u64>,
    /// The most by which its objective exceeded the best one.
    pub worst_excess: f64,
    /// Its total time.
    pub seconds: f64,
}

/// Cross-checks the solvers on the [`Case`] of each seed.
pub fn differential(solvers: &[&dyn Solver], seeds: std::ops::Range<u64>) -> Result<Differential> {
    let check = |seed| -> Result<(u64, String, CrossCheck)> {
        let case = Case::draw(seed)?;
        let data = case.dataset()?;
        Ok((seed, case.to_string(), crosscheck(&case.problem(&data)?, solvers, &Settings::default())?))
    };
    let tallies =
        solvers.iter().map(|solver| Tally { solver: solver.name().into(), ..Tally::default() }).collect();
    let mut total = Differential { problems: 0, solvers: tallies, disagreements: Vec::new() };
    for outcome in parallel::map(seeds.collect(), usize::MAX, check) {
        let (seed, case, report) = outcome?;
        total.problems += 1;
        total.disagreements.extend(report.disagreements.iter().map(|fault| format!("{case}: {fault}")));
        let best = report.runs.iter().map(|run| run.objective).fold(f64::INFINITY, f64::min);
        for tally in &mut total.solvers {
            let Some(run) = report.runs.iter().find(|run| run.solver == tally.solver) else { continue };
            tally.solved += 1;
            tally.uncertified.extend((run.status != Status::Optimal).then_some(seed));
            tally.worst_excess = tally.worst_excess.max(run.objective - best);
            tally.seconds += run.seconds;
        }
    }
    Ok(total)
}
