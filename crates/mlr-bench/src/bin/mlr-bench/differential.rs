//! The long differential test.

use crate::timing::backends;
use crate::{digits, head, row};
use anyhow::{Result, ensure};
use mlr_bench::SolverTally;
use mlr_core::{DEFAULT_BACKEND, Solver};

/// The share of its problems on which a backend other than gp may end short.
const ALLOWED_SHORTFALL: f64 = 1e-3;
/// The most seeds that a message lists.
const LISTED_SEEDS: usize = 20;

#[derive(clap::Args)]
pub struct DifferentialTest {
    /// How many problems to run
    #[arg(long, default_value_t = 500)]
    problems: u64,
    /// The first problem's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Give the backends other than gp only every Nth problem
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    every: u64,
    /// Run clarabel-direct too, which ends short too often to pass
    #[arg(long)]
    direct: bool,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

impl DifferentialTest {
    pub fn run(self) -> Result<()> {
        let mut backends = backends();
        backends.retain(|solver| self.direct || solver.name() != "clarabel-direct");
        let solvers: Vec<&dyn Solver> = backends.iter().map(AsRef::as_ref).collect();
        let seeds = self.seed..self.seed.saturating_add(self.problems);
        let is_for_all = |seed: &u64| seed.is_multiple_of(self.every);
        let mut report = mlr_bench::Differential::default();
        report.extend(&solvers, seeds.clone().filter(is_for_all))?;
        report.extend(&solvers[..1], seeds.filter(|seed| !is_for_all(seed)))?;

        if self.json {
            println!("{}", serde_json::to_string_pretty(&report)?);
        } else {
            print_table(&report);
        }
        ensure!(
            report.disagreements.is_empty(),
            "the backends disagree:\n{}",
            report.disagreements.join("\n")
        );
        report.solvers.iter().try_for_each(check_convergence)
    }
}

fn print_table(report: &mlr_bench::Differential) {
    head(&["solver", "problems taken", "short of 1e-9", "worst excess over the best", "seconds"]);
    for tally in &report.solvers {
        let excess = format!("{:.0e}", tally.worst_excess);
        row(&[&tally.solver, &tally.solved, &tally.uncertified.len(), &excess, &digits(tally.seconds)]);
    }
    println!("\n{} disagreements in {} problems.", report.disagreements.len(), report.problems);
}

fn check_convergence(SolverTally { solver, solved, uncertified, .. }: &SolverTally) -> Result<()> {
    let share = if solver == DEFAULT_BACKEND { 0.0 } else { ALLOWED_SHORTFALL };
    let seeds = &uncertified[..uncertified.len().min(LISTED_SEEDS)];
    ensure!(
        uncertified.len() as f64 <= share * *solved as f64,
        "{solver} ends short, as on the seeds {seeds:?}"
    );
    Ok(())
}
