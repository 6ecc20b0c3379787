use crate::arguments::{Data, ReadFlags, Solving, one_of};
use crate::signals::Signals;
use crate::terminal::{self, Bar};
use anyhow::Result;
use mlr::Settings;
use mlr::crosscheck::{CrossCheck, Run, Verdict};
use mlr::stack::workflow::{self, Lineup};
use mlr::stack::{Method, Recipe, Shrinkage, Stage};
use std::process::ExitCode;

/// The exit code of an inconclusive check. 1 is a disagreement or an error, and 2 is bad usage.
const INCONCLUSIVE: u8 = 3;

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
    /// Also run the backends that would take far longer than the rest
    #[arg(long)]
    all_backends: bool,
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
        let signals = Signals::catch()?;
        let bar = Bar::start();
        let show = |stage: Stage<'_>| bar.show(stage);
        let recipe = Recipe {
            loss: self.solving.loss,
            settings: Settings { interrupt: Some(&signals.interrupt), ..self.solving.settings() },
            shrinkage: Shrinkage::Fixed(self.shrinkage),
            progress: Some(&show),
            ..Recipe::new(self.method, solvers[0])
        };
        let lineup = if self.all_backends { Lineup::All } else { Lineup::WithoutSlow };
        let report = workflow::crosscheck(&recipe, &data, &solvers, lineup)?;
        bar.clear();
        if self.json {
            terminal::say_json(&report)?;
        } else {
            terminal::say(format_args!("{}\n\n{}", training.account(), describe(&report)))?;
        }
        Ok(match report.verdict {
            _ if signals.is_interrupted() => signals.exit_code(),
            Verdict::Agree => ExitCode::SUCCESS,
            Verdict::Disagree => ExitCode::FAILURE,
            Verdict::Inconclusive => INCONCLUSIVE.into(),
        })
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
    let left_out =
        |name| format!("Left out: {name} would take far longer than the rest; --all-backends runs it.");
    lines.extend(report.left_out.iter().map(left_out));
    lines.extend(
        report
            .unfinished
            .iter()
            .map(|name| format!("Unfinished: the check ended before {name} was audited.")),
    );
    lines.extend(report.disagreements.iter().map(|fault| format!("Disagreement: {fault}.")));
    let verdict = match report.verdict {
        Verdict::Agree => "The backends agree.",
        Verdict::Disagree => "The backends disagree.",
        Verdict::Inconclusive => "The check is inconclusive: fewer than two backends converged.",
    };
    lines.push(verdict.into());
    lines.join("\n")
}
