use crate::arguments::{Aiming, Data, ReadFlags, Solving, Tuning, one_of};
use crate::signals::Signals;
use crate::summary;
use crate::terminal::{self, Bar};
use anyhow::Result;
use mlr::stack::workflow::{self, Folds, Job};
use mlr::stack::{Comparison, Entrant, Interval, Method, Predicted, Stage};
use mlr_io::{OutputFormat, OutputTable, TrainingFiles};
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
    /// The methods to compare [default: all but any that would take most of the time]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Method>(Method::NAMES))]
    methods: Vec<Method>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    /// Also write a page that explains the result
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also write the best method's out-of-fold probabilities, as CSV or .npy
    #[arg(long, value_name = "FILE")]
    held_out: Option<PathBuf>,
    #[command(flatten)]
    aiming: Aiming,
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
        let format = OutputFormat::for_path(self.held_out.as_deref(), false)?;
        for output in self.report.iter().chain(&self.held_out) {
            mlr_io::check_output(output, files.paths().chain(self.aiming.costs.as_deref()))?;
        }
        let (training, structure) = self.data.read(&files, &self.reading)?;
        let data = training.dataset()?;
        let aim = self.aiming.aim(&training, &data)?;
        recipe.aim = &aim;
        let folds = training.folds.as_deref().map_or(Folds::Count(count.unwrap_or_default()), Folds::Given);

        let signals = Signals::catch()?;
        let bar = Bar::start();
        let show = |stage: Stage<'_>| bar.show(stage);
        recipe.settings.interrupt = Some(&signals.interrupt);
        recipe.progress = Some(&show);
        let job = Job { data: &data, structure: &structure, conventions: training.conventions() };
        let comparison = workflow::compare(&recipe, job, methods, folds)?;
        if let Some(path) = &self.held_out {
            let Predicted { outputs, calls } = &comparison.winner.predicted;
            let table = OutputTable::for_training(&training, &outputs.rows, format);
            let classes = data.shape().classes();
            signals.write_file(path, |file| {
                super::write_table(&table, file, &mut |rows, probabilities| {
                    probabilities
                        .copy_from_slice(&outputs.probabilities[rows.start * classes..rows.end * classes]);
                    Ok(calls[rows].to_vec())
                })
            })?;
        }
        if let Some(path) = &self.report {
            let explanation = workflow::explain(&recipe, job, &comparison)?;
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
    let Comparison { methods, classifiers, baseline, metric, folds, rows, resampled, .. } = comparison;
    let columns = comparison.columns();
    let row = |entrant: &Entrant, name: String| {
        let against = entrant.vs_best_classifier;
        let Interval { mean, low, high, .. } = against.score;
        let verdict = match std::ptr::eq(entrant, baseline) {
            true => [String::new(), "baseline".into()],
            false => [format!("{mean:+.4} [{low:+.4}, {high:+.4}]"), against.verdict.into()],
        };
        [name].into_iter().chain(columns.iter().map(|(_, show)| show(entrant))).chain(verdict).collect()
    };
    let blends = methods
        .iter()
        .map(|method| row(if method.name == baseline.name { baseline } else { method }, method.name.clone()));
    let is_listed = methods.iter().any(|method| method.name == baseline.name);
    let unlisted = (!is_listed).then(|| row(baseline, baseline.name.clone()));
    let (shown, hidden) = classifiers.split_at(MAX_CLASSIFIERS_SHOWN.min(classifiers.len()));
    let singles = shown.iter().map(|single| row(single, format!("{:?}", single.name)));
    let against = format!("{metric} vs best-single");
    let header: Vec<&str> =
        [""].into_iter().chain(columns.iter().map(|&(name, _)| name)).chain([&against[..], ""]).collect();
    format!(
        "Scored on {rows} held-out rows in {folds} folds. The 95% intervals take the {resampled} to be independent.\n\n{}\n{}\n{}{}",
        terminal::table(
            &header,
            1,
            blends.chain(unlisted).chain(shown.first().map(|_| Vec::new())).chain(singles)
        ),
        if hidden.is_empty() {
            String::new()
        } else {
            format!("  and {} weaker classifiers\n", hidden.len())
        },
        mlr_io::printable(&comparison.advice),
        summary::notices(&comparison.notices)
    )
}
