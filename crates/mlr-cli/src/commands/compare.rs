use crate::arguments::{Data, Reading, Solving, Tuning, one_of};
use crate::{control, summary, terminal};
use anyhow::Result;
use mlr::stack::{Candidate, Comparison, Entrant, Method, classifier_scores, compare, diagnose};
use mlr_report::{Explanation, Report};
use std::path::PathBuf;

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
    reading: Reading,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let solver = mlr::backend(&self.tuning.solver)?;
        let base = self.tuning.recipe(Method::Mlr, &*solver, &self.solving);
        let candidates =
            Candidate::each(if self.methods.is_empty() { Method::ALL } else { &self.methods }, base);
        let count = self.folds.parse::<usize>().ok();
        let (training, structure) =
            self.data.read(&self.reading, count.is_none().then_some(&self.folds), self.report.as_deref())?;
        let data = training.dataset()?;
        candidates.iter().try_for_each(|candidate| control::check_memory(&candidate.recipe, &data))?;
        let splits = match &training.folds {
            Some(folds) => structure.splits_from(folds)?,
            None => structure.splits(&data, count.unwrap_or_default(), self.tuning.seed)?,
        };

        let bar = terminal::progress(Some(splits.len() * candidates.len()));
        let mut comparison = compare(&data, &structure, &splits, &candidates, &|name| {
            bar.set_message(name.to_owned());
            bar.inc(1);
        })?;
        comparison.notices.extend(diagnose(&data, &classifier_scores(&data)?)?);
        if let Some(path) = &self.report {
            bar.set_message("report");
            let explanation = Explanation::new(base, &data, &structure)?;
            super::write_report(path, &Report::of_comparison(&comparison, &explanation))?;
        }
        bar.finish_and_clear();

        if self.json {
            let mut fields = serde_json::to_value(&comparison)?;
            fields["notices"] = summary::notices_as_json(&comparison.notices);
            fields["read"] = training.description().into();
            return terminal::say_json(&fields);
        }
        Ok(terminal::say(format_args!("Read {}.\n{}", training.description(), describe(&comparison)))?)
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
