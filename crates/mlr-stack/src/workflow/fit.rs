//! Fits a model that knows its input, and looks for the usual mistakes.

use super::{Job, check_settings, memory};
use crate::diagnosis::{diagnose, surveyed_rows};
use crate::error::Result;
use crate::method::Method;
use crate::methods::Fitted;
use crate::model::Model;
use crate::notice::Notice;
use crate::recipe::Recipe;
use crate::score::{Scores, classifier_scores};
use mlr_core::{ClassifierInput, Conventions, Dataset, Loss, Statistics, Status, Summary};
use mlr_kernels::parallel;
use std::time::{Duration, Instant};

/// A loss below this share of the best classifier's, on the surveyed rows, is a gain on all of them.
const PLAIN_GAIN: f64 = 0.97;

/// The result of [`fit`].
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model, which remembers its input.
    pub model: Model,
    /// Why the fit ended early, if it did.
    pub ending: Option<Status>,
    /// Choices that were made, limits of the result, and doubts about the input.
    pub notices: Vec<Notice>,
    /// The time of the fit itself, with any validation.
    pub elapsed: Duration,
}

impl Trained {
    /// Whether a time limit or an interrupt ended the fit. More passes over the rows would keep the user waiting.
    pub fn was_cut_short(&self) -> bool {
        matches!(self.ending, Some(Status::Stopped | Status::TimeLimit))
    }
}

/// The training loss of a model and of the best classifier.
#[derive(Clone, Debug)]
pub struct Losses {
    /// The model's, with its smoothing.
    pub model: f64,
    /// The best classifier's name.
    pub best_name: String,
    /// Its loss.
    pub best: f64,
}

/// Checks the settings and the memory, fits, and diagnoses the input.
pub fn fit(recipe: &Recipe<'_>, job: Job<'_>) -> Result<Trained> {
    check_settings(recipe, &[recipe.method])?;
    memory::check(recipe, job.data)?;
    let started = Instant::now();
    let fitted = recipe.fit(job.data, job.structure)?;
    conclude(recipe, fitted, started.elapsed(), job)
}

/// Like [`fit`], from the statistics of rows that are elsewhere. `sample` holds some of those rows.
pub fn fit_statistics(recipe: &Recipe<'_>, statistics: Statistics, sample: Job<'_>) -> Result<Trained> {
    let started = Instant::now();
    let fitted = recipe.fit_statistics(statistics)?;
    conclude(recipe, fitted, started.elapsed(), sample)
}

fn conclude(recipe: &Recipe<'_>, fitted: Fitted, elapsed: Duration, job: Job<'_>) -> Result<Trained> {
    let Fitted { model, ending, mut notices } = fitted;
    let conventions = with_summaries(job, &model.needed());
    let model = model.with_conventions(conventions)?;
    notices.extend(diagnose(job.data)?);
    let mut trained = Trained { model, ending, notices, elapsed };
    if recipe.method != Method::BestSingle && !trained.was_cut_short() {
        trained.notices.extend(unless_gain(&trained.model, job.data, recipe.loss)?);
    }
    Ok(trained)
}

/// Adds what each classifier's outputs were like. A needed one's mean is exact, since it may stand in for a row.
fn with_summaries(job: Job<'_>, needed: &[usize]) -> Conventions {
    let shape = job.data.shape();
    let work = job.data.samples() * needed.len() * shape.classes();
    let summaries = parallel::map((0..shape.classifiers()).collect(), work, |classifier| {
        let summary = Summary::of(job.data.predictions(), classifier);
        match needed.binary_search(&classifier) {
            Ok(_) => Summary { mean: job.data.mean_output(classifier), ..summary },
            Err(_) => summary,
        }
    });
    let mut conventions = job.conventions.clone();
    conventions.classifiers.resize(shape.classifiers(), ClassifierInput::default());
    for (classifier, summary) in conventions.classifiers.iter_mut().zip(summaries) {
        classifier.summary = Some(summary);
    }
    conventions
}

fn unless_gain(model: &Model, data: &Dataset<'_>, loss: Loss) -> Result<Option<Notice>> {
    let rows = surveyed_rows(data);
    if rows.len() < data.samples() {
        let surveyed = training_losses(model, &data.take(&rows)?, loss)?;
        if surveyed.model < PLAIN_GAIN * surveyed.best {
            return Ok(None);
        }
    }
    let losses = training_losses(model, data, loss)?;
    Ok(Notice::unless_gain(losses.model, &losses.best_name, losses.best))
}

/// Scores a model and each classifier on all the rows.
pub fn training_losses(model: &Model, data: &Dataset<'_>, loss: Loss) -> Result<Losses> {
    let singles: Vec<f64> = classifier_scores(data)?.iter().map(|scores| scores.loss(loss)).collect();
    let best = (0..singles.len()).min_by(|&a, &b| singles[a].total_cmp(&singles[b])).unwrap_or(0);
    Ok(Losses {
        model: Scores::streamed(data, |chunk, outputs| model.predict_into(chunk, outputs))?.loss(loss),
        best_name: data.predictions().layout().classifiers().get(best).into(),
        best: singles[best],
    })
}
