use crate::arguments::{Data, ReadFlags, Solving, one_of};
use crate::terminal::{self, Bar};
use anyhow::Result;
use mlr::crosscheck::{CrossCheck, Run};
use mlr::stack::{Method, Recipe, Shrinkage, Stage, workflow};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Crosscheck {
    #[command(flatten)]
    data: Data,
    /// The model to solve for
    #[arg(long, default_value_t, value_parser = one_of::<Method>(&["mlr", "pool"]))]
    method: Method,
    /// Pull mlr toward the pool with this strength
    #[arg(long, value_name = "X", default_value_t = 0.0, allow_negative_numbers = true)]
    shrinkage: f64,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Crosscheck {
    pub fn run(self) -> Result<ExitCode> {
        let files = self.data.files();
        let (training, _) = self.data.read(&files, &self.reading)?;
        let data = training.dataset()?;
        let backends = mlr::backends();
        let solvers: Vec<&dyn mlr::Solver> = backends.iter().map(AsRef::as_ref).collect();
        let recipe = Recipe {
            loss: self.solving.loss,
            settings: self.solving.settings(),
            shrinkage: Shrinkage::Fixed(self.shrinkage),
            ..Recipe::new(self.method, solvers[0])
        };
        let bar = Bar::start();
        bar.show(Stage { name: "solving", done: 0.0 });
        let report = workflow::crosscheck(&recipe, &data, &solvers)?;
        bar.clear();
        if self.json {
            terminal::say_json(&report)?;
        } else {
            terminal::say(format_args!("{}\n\n{}", training.account(), describe(&report)))?;
        }
        Ok(if report.disagreements.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(report: &CrossCheck) -> String {
    let row = |run: &Run| {
        vec![
            run.solver.clone(),
            run.status.to_string(),
            run.detail.clone().unwrap_or_default(),
            format!("{:.12}", run.objective),
            format!("{:.1e}", run.gap),
            format!("{:.4}", run.seconds),
            format!("{:.1e}", run.distance),
            format!("{:.1e}", run.allowed_distance),
        ]
    };
    let header = ["solver", "status", "own status", "objective", "gap", "seconds", "distance", "allowed"];
    let mut lines = vec![terminal::table(&header, 3, report.runs.iter().map(row)), String::new()];
    lines.push(
        "The distance is from the run with the least gap, in the probabilities that the optimum determines."
            .into(),
    );
    lines.extend(report.refused.iter().map(|(_, reason)| format!("Skipped: {reason}.")));
    lines.extend(report.disagreements.iter().map(|fault| format!("Disagreement: {fault}.")));
    if report.disagreements.is_empty() {
        lines.push(
            if report.runs.len() > 1 { "The backends agree." } else { "Only one backend took this problem." }
                .into(),
        );
    }
    lines.join("\n")
}
