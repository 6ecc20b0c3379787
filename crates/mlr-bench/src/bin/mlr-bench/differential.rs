//! The long differential test.

use crate::{digits, head, row};
use anyhow::{Result, ensure};
use mlr_core::Solver;

#[derive(clap::Args)]
pub struct Differential {
    /// How many problems to run
    #[arg(long, default_value_t = 500)]
    problems: u64,
    /// The first problem's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

impl Differential {
    pub fn run(self) -> Result<()> {
        let solvers: &[&dyn Solver] = &[
            &mlr_gp::GradientProjection::default(),
            &mlr_qp::Clarabel::default(),
            #[cfg(feature = "osqp")]
            &mlr_qp::Osqp,
        ];
        let report = mlr_bench::differential(solvers, self.seed..self.seed.saturating_add(self.problems))?;
        if self.json {
            println!("{}", serde_json::to_string_pretty(&report)?);
        } else {
            head(&["solver", "problems taken", "short of 1e-9", "worst excess over the best", "seconds"]);
            for tally in &report.solvers {
                row(&[
                    &tally.solver,
                    &tally.solved,
                    &tally.uncertified.len(),
                    &format!("{:.0e}", tally.worst_excess),
                    &digits(tally.seconds),
                ]);
            }
            println!("\n{} disagreements in {} problems.", report.disagreements.len(), report.problems);
        }
        ensure!(
            report.disagreements.is_empty(),
            "the backends disagree:\n{}",
            report.disagreements.join("\n")
        );
        ensure!(
            report.solvers[0].uncertified.is_empty(),
            "gp is uncertified on the seeds {:?}",
            report.solvers[0].uncertified
        );
        Ok(())
    }
}
