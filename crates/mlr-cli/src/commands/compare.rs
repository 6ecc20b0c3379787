use crate::arguments::{Data, ReadFlags, Solving, Tuning, one_of};
use crate::signals::Signals;
use crate::summary;
use crate::terminal::{self, Bar};
use anyhow::Result;
use mlr::stack::workflow::{self, Folds, Job};
use mlr::stack::{Comparison, Entrant, Method, Stage};
use mlr_io::TrainingFiles;
use mlr_report::Report;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

const MAX_CLASSIFIERS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Compare {
    #[command(flatten)]
    data: Data,
    /// The number of folds, or each row's own fold
    #[arg(long, value_name = "K|FILE|COLUMN", default_value = "5")]
    folds: String,
    /// The methods to compare [default: all]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Method>(Method::NAMES))]
    methods: Vec<Method>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    /// Also write a page that explains the result
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Compare {
    pub fn run(self) -> Result<ExitCode> {
        let solver = mlr::backend(&self.tuning.solver)?;
        let mut recipe = self.tuning.recipe(Method::Mlr, &*solver, &self.solving);
        let methods = Some(&self.methods[..]).filter(|methods| !methods.is_empty());
        workflow::check_settings(&recipe, methods.unwrap_or(Method::ALL))?;
        let count = self.folds.parse::<usize>().ok();
        let files = TrainingFiles { folds: count.is_none().then(|| self.folds.clone()), ..self.data.files() };
        if let Some(report) = &self.report {
            mlr_io::check_output(report, files.paths())?;
        }
        let (training, structure) = self.data.read(&files, &self.reading)?;
        let data = training.dataset()?;
        let folds = training.folds.as_deref().map_or(Folds::Count(count.unwrap_or_default()), Folds::Given);

        let signals = Signals::catch()?;
        let bar = Bar::start();
        let show = |stage: Stage<'_>| bar.show(stage);
        recipe.settings.interrupt = Some(&signals.interrupt);
        recipe.progress = Some(&show);
        let job = Job { data: &data, structure: &structure, conventions: training.conventions() };
        let comparison = workflow::compare(&recipe, job, methods, folds)?;
        if let Some(path) = &self.report {
            let explanation = workflow::explain(&recipe, job)?;
            signals.write_text(path, &Report::of_comparison(&comparison, &explanation).to_html()?)?;
        }
        bar.clear();

        if self.json {
            let mut fields = json!(comparison);
            fields["read"] = json!(training.account().summary);
            fields["input"] = json!(training.account());
            terminal::say_json(&fields)?;
        } else {
            terminal::say(format_args!("{}\n{}", training.account(), describe(&comparison)))?;
        }
        Ok(signals.exit_code())
    }
}

fn describe(comparison: &Comparison) -> String {
    let Comparison { methods, classifiers, folds, rows, resampled, .. } = comparison;
    let row = |entrant: &Entrant, name: String| {
        let (scores, against) = (&entrant.scores, entrant.vs_best_classifier.log_loss);
        let is_baseline = std::ptr::eq(entrant, &classifiers[0]);
        vec![
            name,
            format!("{:.4}", scores.log_loss),
            format!("{:.2}%", 100.0 * scores.accuracy),
            format!("{:.4}", scores.brier),
            format!("{:.4}", scores.calibration_error),
            if is_baseline {
                String::new()
            } else {
                format!("{:+.4} [{:+.4}, {:+.4}]", against.mean, against.low, against.high)
            },
            if is_baseline { "baseline" } else { against.verdict_on_loss() }.into(),
        ]
    };
    let blends = methods.iter().map(|method| row(method, method.name.clone()));
    let singles = classifiers
        .iter()
        .take(MAX_CLASSIFIERS_SHOWN)
        .map(|single| row(single, format!("{:?}", single.name)));
    let header = ["", "log-loss", "accuracy", "Brier", "calibration", "log-loss vs best classifier", ""];
    let hidden = classifiers.len().saturating_sub(MAX_CLASSIFIERS_SHOWN);
    format!(
        "Scored on {rows} held-out rows in {folds} folds. The 95% intervals resample {resampled}.\n\n{}\n{}\n{}{}",
        terminal::table(&header, 1, blends.chain([Vec::new()]).chain(singles)),
        if hidden > 0 { format!("  and {hidden} weaker classifiers\n") } else { String::new() },
        mlr_io::printable(&comparison.advice),
        summary::notices(&comparison.notices)
    )
}
