use crate::arguments::{Data, Reading, Solving, Tuning, one_of};
use crate::{control, summary, terminal};
use anyhow::{Result, bail, ensure};
use mlr::stack::{Fitted, Method, Model, Notice, Recipe, Scores, classifier_scores, diagnose};
use mlr::theory::{Uniqueness, paper_uniqueness_test, uniqueness};
use mlr::{Dataset, Loss, Progress, Status};
use serde_json::{Value, json};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Fit {
    #[command(flatten)]
    data: Data,
    /// How to combine. `auto` gives the best held-out log-loss
    #[arg(long, default_value_t, value_parser = one_of::<Method>(Method::NAMES))]
    method: Method,
    /// Where to write the model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    /// Test whether the optimum is unique (quadratic loss only)
    #[arg(long)]
    uniqueness: bool,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    reading: Reading,
}

/// The training loss of the model and of the best classifier, over all rows.
struct Losses {
    model: f64,
    best_name: String,
    best: f64,
}

impl Fit {
    pub fn run(self) -> Result<ExitCode> {
        let solver = mlr::backend(&self.tuning.solver)?;
        let mut recipe = self.tuning.recipe(self.method, &*solver, &self.solving);
        recipe.check()?;
        ensure!(
            !self.uniqueness || recipe.fits_from_statistics(),
            "--uniqueness needs --loss quadratic, with plain mlr or pool"
        );
        let (training, structure) = self.data.read(&self.reading, None, self.output.as_deref())?;

        let (interrupt, spinner) = (control::catch_interrupt()?, terminal::progress(None));
        let show = |progress: &Progress<'_>| {
            progress.gap.iter().for_each(|gap| {
                spinner.set_message(format!("iteration {}, gap {gap:.1e}", progress.iteration))
            });
            ControlFlow::Continue(())
        };
        let show_rows = |share: f64| spinner.set_message(format!("read {:.0}% of the rows", 100.0 * share));
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(200));
            recipe.settings.observer = Some(&show);
            recipe.row_observer = Some(&show_rows);
        }
        recipe.settings.interrupt = Some(&interrupt);
        let started = Instant::now();
        let data = training.dataset()?;
        control::check_memory(&recipe, &data)?;
        let Fitted { model, mut notices } = recipe.fit(&data, &structure)?;
        let seconds = started.elapsed().as_secs_f64();

        let is_interrupted = interrupt.load(Ordering::Relaxed);
        let destination = self.destination(is_interrupted);
        if let Some(path) = &destination {
            model.clone().with_conventions(training.conventions(&data, &model.needed()))?.save(path)?;
        }
        // After Ctrl-C, more passes over the rows would keep the user waiting.
        let losses =
            (!is_interrupted).then(|| assess(&model, &data, recipe.loss, &mut notices)).transpose()?;
        let verdict = (self.uniqueness && !is_interrupted)
            .then(|| test_uniqueness(&recipe, &model, &data))
            .transpose()?;
        spinner.finish_and_clear();
        if let Some(record) =
            model.record().filter(|record| record.status != Status::Optimal && !recipe.early_stopping)
        {
            let (status, gap) = (record.status, record.gap);
            terminal::complain(
                "warning",
                format_args!("the fit ended short of the tolerance ({status}), with a gap of {gap:.1e}"),
            );
        }

        if self.json {
            let mut fields = summary::as_json(&model);
            if model.record().is_none() && !is_interrupted {
                let bare = model.clone().without_smoothing()?;
                let scores = Scores::streamed(&data, |chunk, outputs| bare.predict_into(chunk, outputs))?;
                fields.extend([
                    ("loss".into(), json!(recipe.loss)),
                    ("objective".into(), json!(scores.loss(recipe.loss))),
                ]);
            }
            let more = [
                ("solver", json!(model.record().map(|_| solver.name()))),
                ("seconds", json!(seconds)),
                ("model", json!(destination.as_ref().map(|path| path.to_string_lossy()))),
                ("samples", json!(data.samples())),
                ("read", json!(training.description())),
                ("training_loss", json!(losses.as_ref().map(|losses| losses.model))),
                (
                    "best_single",
                    json!(
                        losses.as_ref().map(|losses| json!({"name": losses.best_name, "loss": losses.best}))
                    ),
                ),
                ("uniqueness", json!(verdict.map(|(_, facts)| facts))),
                ("notices", summary::notices_as_json(&notices)),
            ];
            fields.extend(more.map(|(name, value)| (name.to_owned(), value)));
            terminal::say_json(&fields)?;
        } else {
            terminal::say(format_args!("Read {}.", training.description()))?;
            terminal::say(format_args!(
                "Fitted {} in {:.1?}.\n\n{}",
                self.method,
                Duration::from_secs_f64(seconds),
                summary::describe(&model)
            ))?;
            if let Some(Losses { model, best_name, best }) = losses {
                terminal::say(format_args!(
                    "Training {}: {model:.6}, against {best:.6} for the best classifier, {best_name:?}.",
                    loss_name(recipe.loss)
                ))?;
            }
            verdict.iter().try_for_each(|(sentence, _)| terminal::say(sentence))?;
            let saved =
                destination.map_or("Add -o MODEL to save it.".into(), |path| format!("Wrote {path:?}."));
            terminal::say(format_args!("{saved}{}", summary::notices(&notices)))?;
        }
        Ok(if is_interrupted { control::INTERRUPTED.into() } else { ExitCode::SUCCESS })
    }

    /// Where the model goes. An interrupted fit never replaces a file, so it takes a free name beside it.
    fn destination(&self, is_interrupted: bool) -> Option<PathBuf> {
        let path = self.output.clone()?;
        let others = (1..).map(|count| path.with_extension(format!("interrupted-{count}.json")));
        [path.clone()].into_iter().chain(others).find(|path| !(is_interrupted && path.is_file()))
    }
}

fn loss_name(loss: Loss) -> &'static str {
    match loss {
        Loss::CrossEntropy => "log-loss",
        Loss::Quadratic => "quadratic loss",
    }
}

fn assess(model: &Model, data: &Dataset<'_>, loss: Loss, notices: &mut Vec<Notice>) -> Result<Losses> {
    let singles = classifier_scores(data)?;
    let best = (0..singles.len())
        .min_by(|&a, &b| singles[a].loss(loss).total_cmp(&singles[b].loss(loss)))
        .unwrap_or(0);
    let own = Scores::streamed(data, |chunk, outputs| model.predict_into(chunk, outputs))?.loss(loss);
    let losses = Losses {
        model: own,
        best_name: model.layout().classifiers().get(best).into(),
        best: singles[best].loss(loss),
    };
    notices.extend(diagnose(data, &singles)?);
    notices.extend(
        Notice::unless_gain(own, (&losses.best_name, losses.best))
            .filter(|_| model.method() != Method::BestSingle),
    );
    Ok(losses)
}

/// The verdict as a sentence and as JSON.
fn test_uniqueness(recipe: &Recipe<'_>, model: &Model, data: &Dataset<'_>) -> Result<(String, Value)> {
    let Some(v) = model.mixture().map(mlr::Mixture::coefficients) else {
        bail!("this model has no coefficients")
    };
    let paper_test = paper_uniqueness_test(&v);
    let (verdict, detail, witness) = match uniqueness(&recipe.problem(data)?, &v)? {
        Uniqueness::Unique => ("unique", "No other coefficients are optimal.".into(), None),
        Uniqueness::Undetermined(reason) => {
            ("undetermined", format!("Neither could be shown: {reason}."), None)
        }
        Uniqueness::NotUnique(other) => {
            let distance =
                other.as_slice().iter().zip(v.as_slice()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            (
                "not-unique",
                format!("A second optimum differs by {distance:.3} in one coefficient."),
                Some(mlr::Mixture::new(&other)?),
            )
        }
    };
    let sentence = format!(
        "Uniqueness: {}. {detail} The paper's test {}.",
        verdict.replace('-', " "),
        if paper_test { "holds" } else { "fails" }
    );
    Ok((
        sentence,
        json!({"verdict": verdict, "detail": detail, "paper_test": paper_test, "witness": witness}),
    ))
}
