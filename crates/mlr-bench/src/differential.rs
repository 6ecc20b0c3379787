//! Runs many random cases through several solvers.

use crate::Case;
use mlr_core::crosscheck::{CrossCheck, crosscheck_all};
use mlr_core::{Result, Settings, Solver, Status};
use mlr_kernels::parallel;
use serde::Serialize;

/// The problems that are checked at once. Only their reports are in memory together.
const BATCH: usize = 4_096;

/// The totals of a [`differential`] run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Differential {
    /// The number of problems.
    pub problems: u64,
    /// Each solver's record, in the order in which they first ran.
    pub solvers: Vec<SolverTally>,
    /// One line for each disagreement, with the seed that reproduces it.
    pub disagreements: Vec<String>,
}

/// One solver's record.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SolverTally {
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
    let mut total = Differential::default();
    total.extend(solvers, seeds)?;
    Ok(total)
}

impl Differential {
    /// Adds the cases of more seeds. The solvers may be other than before.
    pub fn extend(&mut self, solvers: &[&dyn Solver], seeds: impl IntoIterator<Item = u64>) -> Result<()> {
        for solver in solvers.iter().map(|solver| solver.name()) {
            if self.solvers.iter().all(|tally| tally.solver != solver) {
                self.solvers.push(SolverTally { solver: solver.into(), ..SolverTally::default() });
            }
        }
        let check = |seed| -> Result<(u64, String, CrossCheck)> {
            let case = Case::draw(seed)?;
            let data = case.dataset()?;
            Ok((
                seed,
                case.to_string(),
                crosscheck_all(&case.problem(&data)?, solvers, &Settings::default())?,
            ))
        };
        let mut seeds = seeds.into_iter().peekable();
        while seeds.peek().is_some() {
            for outcome in parallel::map(seeds.by_ref().take(BATCH).collect(), parallel::ALWAYS, check) {
                let (seed, case, report) = outcome?;
                self.record(seed, &case, &report);
            }
        }
        Ok(())
    }

    fn record(&mut self, seed: u64, case: &str, report: &CrossCheck) {
        self.problems += 1;
        self.disagreements.extend(report.disagreements.iter().map(|fault| format!("{case}: {fault}")));
        let best = report.runs.iter().map(|run| run.objective).fold(f64::INFINITY, f64::min);
        for tally in &mut self.solvers {
            let Some(run) = report.runs.iter().find(|run| run.solver == tally.solver) else { continue };
            tally.solved += 1;
            tally.uncertified.extend((run.status != Status::Optimal).then_some(seed));
            tally.worst_excess = tally.worst_excess.max(run.objective - best);
            tally.seconds += run.seconds;
        }
    }
}
