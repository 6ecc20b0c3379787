//! Fits a model that knows its input, and looks for the usual mistakes.

use super::{Job, check_settings, memory, ranks};
use crate::diagnosis::{diagnose, scored_rows};
use crate::elsewhere::Elsewhere;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::method::Method;
use crate::methods::{Fitted, calibration};
use crate::model::Model;
use crate::notice::Notice;
use crate::recipe::Recipe;
use crate::rule::Rule;
use crate::score::{LinearLoss, Outputs, Scores, classifier_scores};
use mlr_core::cost::PoolProducts;
use mlr_core::{ClassifierInput, Conventions, Dataset, Entry, Loss, Mixture, Status, Summariser, Summary};
use mlr_kernels::parallel;
use std::time::{Duration, Instant};

/// A loss below this share of the best classifier's, on the surveyed rows, is a gain on all of them.
const PLAIN_GAIN: f64 = 0.97;
/// A blend is clearly under-confident if its log-odds should grow by this factor, which takes 0.9 to 0.93.
/// The loss is a poor guide, since with a rare class most of it cannot be removed.
const CLEARLY_SHARPER: f64 = 1.2;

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
    /// The cost by which it is judged.
    pub loss: Loss,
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

/// [`train`], with any [`doubts`] among the notices.
pub fn fit(recipe: &Recipe<'_>, job: Job<'_>) -> Result<Trained> {
    let mut trained = train(recipe, job)?;
    trained.notices.extend(doubts(&trained, job.data)?);
    Ok(trained)
}

/// Checks the settings and the memory, and fits a model that remembers its input.
pub fn train(recipe: &Recipe<'_>, job: Job<'_>) -> Result<Trained> {
    check_settings(recipe, &[recipe.method])?;
    memory::check(recipe, job.data)?;
    train_with(recipe, job, None)
}

/// The same where the job's rows may be only a sample.
pub(super) fn train_with(
    recipe: &Recipe<'_>,
    job: Job<'_>,
    elsewhere: Option<Elsewhere<'_>>,
) -> Result<Trained> {
    let started = Instant::now();
    let ranks = ranks(recipe, job)?;
    let (Fitted { model, ending, notices }, column_sums) =
        Recipe { ranks: ranks.as_deref(), ..*recipe }.fit_with(job.data, job.structure, elsewhere)?;
    if let Some(notice) = notices.iter().find(|notice| matches!(notice, Notice::OutOfReach { .. })) {
        return Err(Error::Aim(notice.to_string()));
    }
    let elapsed = started.elapsed();
    let census = elsewhere.map(|all| all.census);
    let column_sums = census.map(|all| &all.column_sums).or(column_sums.as_ref());
    let class_weights = census.map_or_else(|| job.data.class_weights(), |all| all.class_weights.clone());
    let conventions = remembered(job, &model.needed(), &class_weights, column_sums.map(Vec::as_slice));
    Ok(Trained { model: model.with_conventions(conventions)?, ending, notices, elapsed, loss: recipe.loss })
}

/// Looks for the usual mistakes in a fit's input, and for a result that disappoints.
///
/// On small data this takes longer than the fit.
pub fn doubts(trained: &Trained, data: &Dataset<'_>) -> Result<Vec<Notice>> {
    let model = &trained.model;
    if model.method() == Method::BestSingle || trained.was_cut_short() {
        return diagnose(data);
    }
    let surveyed = data.take(&scored_rows(data))?;
    let could_be_sharper = model.method() == Method::Mlr && model.temperature().is_none();
    let of_input = || diagnose(data);
    let of_gain = || Ok(Vec::from_iter(unless_gain(model, &surveyed, data, trained.loss)?));
    let of_confidence = || Ok(Vec::from_iter(if_under_confident(model, &surveyed)?));
    let mut checks: Vec<&(dyn Fn() -> Result<Vec<Notice>> + Sync)> = vec![&of_input, &of_gain];
    if could_be_sharper {
        checks.push(&of_confidence);
    }
    let work = checks.len() * surveyed.samples() * data.shape().columns();
    let notices = parallel::map(checks, work, |check| check());
    Ok(notices.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Adds the balance of the classes, and what each classifier's outputs were like. A needed one's mean is exact, since it may stand in for a row.
fn remembered(
    job: Job<'_>,
    needed: &[usize],
    class_weights: &[f64],
    column_sums: Option<&[f64]>,
) -> Conventions {
    let shares = |sums: &[f64]| {
        let total: f64 = sums.iter().sum();
        sums.iter().map(|sum| sum / total).collect::<Vec<_>>()
    };
    let shape = job.data.shape();
    let summariser = Summariser::new(job.data.predictions());
    let passes = if column_sums.is_some() { 0 } else { needed.len() };
    let work = job.data.samples() * passes * shape.classes() + summariser.work();
    let summaries = parallel::map((0..shape.classifiers()).collect(), work, |classifier| {
        let summary = summariser.of(classifier);
        match (column_sums, needed.binary_search(&classifier)) {
            (Some(sums), _) => Summary { mean: shares(&sums[shape.columns_of(classifier)]), ..summary },
            (None, Ok(_)) => Summary { mean: job.data.mean_output(classifier), ..summary },
            (None, Err(_)) => summary,
        }
    });
    let mut conventions = Conventions { class_shares: shares(class_weights), ..job.conventions.clone() };
    conventions.classifiers.resize(shape.classifiers(), ClassifierInput::default());
    for (classifier, summary) in conventions.classifiers.iter_mut().zip(summaries) {
        classifier.summary = Some(summary);
    }
    conventions
}

fn if_under_confident(model: &Model, surveyed: &Dataset<'_>) -> Result<Option<Notice>> {
    let outputs = Outputs {
        rows: (0..surveyed.samples()).collect(),
        probabilities: model.predict(surveyed.predictions())?,
    };
    let fitted = calibration::fit(Fitting::unlimited(), &outputs, surveyed)?;
    let is_clear = fitted.is_gain && fitted.calibration.power > CLEARLY_SHARPER;
    Ok(is_clear.then_some(Notice::UnderConfident { loss: fitted.loss_before, sharpened: fitted.loss }))
}

fn unless_gain(
    model: &Model,
    surveyed: &Dataset<'_>,
    data: &Dataset<'_>,
    loss: Loss,
) -> Result<Option<Notice>> {
    if surveyed.samples() < data.samples() {
        let losses = training_losses(model, surveyed, loss)?;
        if losses.model < PLAIN_GAIN * losses.best {
            return Ok(None);
        }
    }
    let losses = training_losses(model, data, loss)?;
    Ok(Notice::unless_gain(losses.model, &losses.best_name, losses.best))
}

/// Scores a model and each classifier on all the rows.
pub fn training_losses(model: &Model, data: &Dataset<'_>, loss: Loss) -> Result<Losses> {
    let shape = data.shape();
    let linear = LinearLoss::new(data, loss)?;
    let alone = |classifier| {
        let identity = (0..shape.classes()).map(|class| (Entry { class, classifier, output: class }, 1.0));
        linear.of(&Mixture::from_non_zeros(shape, identity.collect())?)
    };
    let singles: Vec<f64> = match loss {
        Loss::Quadratic => PoolProducts::single_costs(data),
        // Making a blend of one classifier takes time in proportion to them all.
        Loss::CrossEntropy if shape.classifiers() > data.samples() => {
            classifier_scores(data)?.iter().map(|scores| scores.log_loss).collect()
        }
        Loss::CrossEntropy => (0..shape.classifiers()).map(alone).collect::<mlr_core::Result<_>>()?,
    };
    let best = (0..singles.len()).min_by(|&a, &b| singles[a].total_cmp(&singles[b])).unwrap_or(0);
    Ok(Losses {
        model: match model.rule() {
            Rule::Linear(mixture) if model.layout() == data.predictions().layout() => linear.of(mixture)?,
            _ => Scores::streamed(data, |chunk, outputs| model.predict_into(chunk, outputs))?.loss(loss),
        },
        best_name: data.predictions().layout().classifiers().get(best).into(),
        best: singles[best],
    })
}
