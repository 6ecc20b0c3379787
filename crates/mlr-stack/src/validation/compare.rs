//! Held-out scores of methods and classifiers, with paired bootstrap intervals.

use crate::score::{Sums, Tally};
use crate::split::members;
use crate::{Error, Method, Notice, Recipe, Result, Scores, Split, Structure};
use mlr_core::{Dataset, Status};
use mlr_kernels::{add, parallel};
use rand::{Rng, SeedableRng};
use serde::Serialize;
use std::time::Instant;

const RESAMPLES: usize = 2_000;
/// Rows or groups are resampled in at most this many bundles, which changes little but the time.
const MAX_UNITS: usize = 1_000;

/// A recipe to compare, under a name.
#[derive(Clone)]
pub struct Candidate<'a> {
    /// The name to show.
    pub name: String,
    /// How to fit it.
    pub recipe: Recipe<'a>,
}

impl<'a> Candidate<'a> {
    /// Each of the methods under its own name, with the settings of `base` that apply to it.
    pub fn each(methods: &[Method], base: Recipe<'a>) -> Vec<Self> {
        methods
            .iter()
            .map(|&method| Self { name: method.name().into(), recipe: base.for_method(method) })
            .collect()
    }
}

/// A mean difference with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The difference on the held-out rows.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
    /// Whether the interval holds zero, to four decimals.
    pub is_noise: bool,
}

impl Interval {
    /// `better`, `worse` or `noise`, for a difference in which lower is better.
    pub fn verdict_on_loss(self) -> &'static str {
        match self.mean {
            _ if self.is_noise => "noise",
            ..0.0 => "better",
            _ => "worse",
        }
    }
}

/// One entrant's scores minus another's, on the same rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// Below zero is better.
    pub log_loss: Interval,
    /// Above zero is better.
    pub accuracy: Interval,
    /// Below zero is better.
    pub brier: Interval,
}

/// A method or a single classifier in a [`Comparison`].
#[derive(Clone, Debug, Serialize)]
pub struct Entrant {
    /// Its name.
    pub name: String,
    /// Its held-out scores.
    #[serde(flatten)]
    pub scores: Scores,
    /// Its own scores with their intervals: the difference from nothing.
    pub intervals: Difference,
    /// Against the entrant with the least log-loss.
    pub vs_best: Difference,
    /// Against the single classifier with the least log-loss.
    pub vs_best_classifier: Difference,
    /// Against the method `prior`, if that took part.
    pub vs_prior: Option<Difference>,
    /// The median time of one fit. A classifier has none.
    pub fit_seconds: Option<f64>,
}

/// The result of [`compare`].
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// What to use, in a plain sentence or two.
    pub advice: String,
    /// The methods, best first by log-loss.
    pub methods: Vec<Entrant>,
    /// The classifiers, best first by log-loss.
    pub classifiers: Vec<Entrant>,
    /// The number of splits.
    pub folds: usize,
    /// The number of rows that were predicted.
    pub rows: usize,
    /// What the intervals resample: rows, groups or stretches of time.
    pub resampled: &'static str,
    /// What the user should know.
    #[serde(serialize_with = "crate::notice::with_messages")]
    pub notices: Vec<Notice>,
}

/// One entrant's held-out sums, in total and for each unit of resampling.
#[derive(Clone)]
struct Card {
    tally: Tally,
    units: Vec<Sums>,
    seconds: Vec<f64>,
}

/// Fits each candidate on each split's training rows, and scores it on the test rows.
///
/// `progress` is called after each fit.
pub fn compare(
    data: &Dataset<'_>,
    structure: &Structure,
    splits: &[Split],
    candidates: &[Candidate<'_>],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Comparison> {
    structure.check(data.samples())?;
    let training =
        |index: usize| Ok((data.take(&splits[index].train)?, structure.take(&splits[index].train)));
    let tests: Vec<&[usize]> = splits.iter().map(|split| &split.test[..]).collect();
    compare_on(data, structure, &tests, &training, candidates, progress)
}

/// [`compare`], where the training data of each test set comes from `training`.
pub(crate) fn compare_on(
    data: &Dataset<'_>,
    structure: &Structure,
    tests: &[&[usize]],
    training: &dyn Fn(usize) -> Result<(Dataset<'static>, Structure)>,
    candidates: &[Candidate<'_>],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Comparison> {
    let mut rows: Vec<usize> = tests.concat();
    rows.retain(|&row| row < data.samples() && data.weight(row) > 0.0);
    rows.sort_unstable();
    if rows.is_empty() || candidates.is_empty() {
        return Err(Error::Split("there are no test rows or no methods to compare".into()));
    }
    let (unit_of, units, resampled) = units(&rows, structure, data.samples());
    let blank = Card { tally: Tally::default(), units: vec![[0.0; 4]; units], seconds: Vec::new() };
    let (classes, classifiers) = (data.shape().classes(), data.shape().classifiers());
    let credit = |units: &mut [Sums], row: usize, own: Sums| add(&mut units[unit_of[row]], &own);

    let (mut cards, mut notices) = (vec![blank.clone(); candidates.len()], Vec::new());
    for (index, test) in tests.iter().enumerate() {
        let ((train, inner), unseen) = (training(index)?, data.predictions().take(test)?);
        for (Candidate { name, recipe }, card) in candidates.iter().zip(&mut cards) {
            let started = Instant::now();
            let fitted = recipe.fit(&train, &inner)?;
            let model = fitted.model;
            card.seconds.push(started.elapsed().as_secs_f64());
            if fitted.ending == Some(Status::Stopped) {
                return Err(Error::NothingFinished(Status::Stopped));
            }
            notices.extend(fitted.notices.into_iter().filter(Notice::is_unconverged));
            card.tally.add_outputs(&model.predict(&unseen)?, data, test.iter().copied(), |row, own| {
                credit(&mut card.units, row, own)
            })?;
            progress(name);
        }
    }
    cards.extend(parallel::map(
        (0..classifiers).collect(),
        rows.len() * classifiers * classes,
        |classifier| {
            let mut card = blank.clone();
            card.tally.add_classifier(classifier, data, rows.iter().copied(), |row, own| {
                credit(&mut card.units, row, own)
            });
            card
        },
    ));

    let names = candidates.iter().map(|candidate| candidate.name.clone());
    let names = names.chain(data.predictions().layout().classifiers().iter().map(Into::into));
    let prior = candidates.iter().position(|candidate| candidate.recipe.method == Method::Prior);
    let mut methods = entrants(names, &cards, candidates.len(), prior);
    let mut classifiers = methods.split_off(candidates.len());
    for list in [&mut methods, &mut classifiers] {
        list.sort_by(|a, b| a.scores.log_loss.total_cmp(&b.scores.log_loss));
    }
    let (advice, notice) = advise(&methods, &classifiers[0]);
    notices.extend(notice);
    Ok(Comparison { advice, methods, classifiers, folds: tests.len(), rows: rows.len(), resampled, notices })
}

/// Each row's unit of resampling, the number of units, and what they are.
fn units(rows: &[usize], structure: &Structure, samples: usize) -> (Vec<usize>, usize, &'static str) {
    let (parts, kind) = match &structure.groups {
        Some(groups) => (members(rows.iter().copied(), |row| groups[row]), "groups"),
        None if structure.ordered => {
            (rows.chunks(rows.len().isqrt()).map(<[usize]>::to_vec).collect(), "stretches of time")
        }
        None => (members(rows.iter().copied(), |row| (row % MAX_UNITS) as u32), "rows"),
    };
    let mut unit_of = vec![0; samples];
    parts
        .iter()
        .enumerate()
        .for_each(|(part, rows)| rows.iter().for_each(|&row| unit_of[row] = part % MAX_UNITS));
    (unit_of, parts.len().min(MAX_UNITS), kind)
}

/// The three mean scores on the units as they are, and then on each resample of them.
fn resample(card: &Card, draws: &[u16]) -> Vec<[f64; 3]> {
    let means = |units: &mut dyn Iterator<Item = &Sums>| {
        let [total, scores @ ..] =
            units.fold([0.0; 4], |sum, unit| std::array::from_fn(|at| sum[at] + unit[at]));
        scores.map(|sum| sum / total)
    };
    let resamples = draws
        .chunks(card.units.len())
        .map(|draws| means(&mut draws.iter().map(|&unit| &card.units[usize::from(unit)])));
    [means(&mut card.units.iter())].into_iter().chain(resamples).collect()
}

fn difference(ours: &[[f64; 3]], theirs: &[[f64; 3]]) -> Difference {
    let [log_loss, accuracy, brier] = std::array::from_fn(|score| {
        let mut values: Vec<f64> =
            ours.iter().zip(theirs).map(|(ours, theirs)| ours[score] - theirs[score]).collect();
        let mean = values.remove(0);
        values.sort_by(f64::total_cmp);
        let (low, high) = (values[RESAMPLES / 40], values[RESAMPLES - 1 - RESAMPLES / 40]);
        Interval { mean, low, high, is_noise: low < 5e-5 && high > -5e-5 }
    });
    Difference { log_loss, accuracy, brier }
}

fn entrants(
    names: impl Iterator<Item = String>,
    cards: &[Card],
    methods: usize,
    prior: Option<usize>,
) -> Vec<Entrant> {
    let (units, mut random) = (cards[0].units.len(), rand_pcg::Pcg64Mcg::seed_from_u64(0));
    let draws: Vec<u16> = (0..RESAMPLES * units).map(|_| random.random_range(0..units as u16)).collect();
    let resamples =
        parallel::map(cards.iter().collect(), cards.len() * draws.len(), |card| resample(card, &draws));
    let best_from = |first: usize| {
        resamples[first..].iter().min_by(|a, b| a[0][0].total_cmp(&b[0][0])).unwrap_or(&resamples[0])
    };
    let (best, best_classifier, nothing) = (best_from(0), best_from(methods), vec![[0.0; 3]; RESAMPLES + 1]);
    let entrant = |((name, card), own): ((String, &Card), &Vec<_>)| {
        let mut seconds = card.seconds.clone();
        seconds.sort_by(f64::total_cmp);
        Entrant {
            name,
            scores: card.tally.scores(),
            intervals: difference(own, &nothing),
            vs_best: difference(own, best),
            vs_best_classifier: difference(own, best_classifier),
            vs_prior: prior.map(|prior| difference(own, &resamples[prior])),
            fit_seconds: seconds.get(seconds.len() / 2).copied(),
        }
    };
    names.zip(cards).zip(&resamples).map(entrant).collect()
}

fn advise(methods: &[Entrant], classifier: &Entrant) -> (String, Option<Notice>) {
    let is_gain = |difference: &Difference| difference.log_loss.mean < 0.0 && !difference.log_loss.is_noise;
    let (best, single) = (&methods[0], &classifier.name);
    if [best, classifier]
        .iter()
        .all(|entrant| entrant.vs_prior.as_ref().is_some_and(|difference| !is_gain(difference)))
    {
        let advice = "Use none of these: nothing beats the class frequencies by more than noise. Check that the labels match the rows.";
        return (advice.into(), Some(Notice::NoBetterThanPrior));
    }
    if !is_gain(&best.vs_best_classifier) {
        let advice = format!("Use the classifier {single:?} alone: no blend beats it by more than noise.");
        return (advice, Some(Notice::NoGain { best: single.clone() }));
    }
    let (ours, theirs) = (best.scores.log_loss, classifier.scores.log_loss);
    let mut advice = format!(
        "Use {}: its held-out log-loss is {ours:.4}, {:.1}% below the {theirs:.4} of the best classifier, {single:?}.",
        best.name,
        100.0 * (1.0 - ours / theirs)
    );
    let tied: Vec<&str> = methods[1..]
        .iter()
        .filter(|method| method.vs_best.log_loss.is_noise)
        .map(|method| &method.name[..])
        .collect();
    if !tied.is_empty() {
        advice += &format!(" Its lead over {} is noise.", tied.join(", "));
    }
    (advice, None)
}
