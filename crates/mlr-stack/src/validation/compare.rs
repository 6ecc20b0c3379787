//! Fits methods on each split's training rows, and scores them on its test rows.

use super::advice::advise;
use super::card::{Card, Judge, Predicted};
use super::comparison::{Comparison, Winner};
use super::contest::{AtLimit, Contest, Finisher};
use super::interval::Units;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::method::Method;
use crate::notice::Notice;
use crate::recipe::Recipe;
use crate::split::{Split, Structure};
use mlr_core::{Dataset, Status};
use mlr_kernels::parallel;
use std::time::Instant;

/// The share of a time limit after which the baseline's fits are cut short. Its predictions must still follow.
const BASELINE_SHARE: f64 = 0.3;
/// The share of the rest that the single classifiers get before the methods. They also get what is left after.
const CLASSIFIERS_SHARE: f64 = 0.3;

/// The order in which methods are fitted, so that a limit leaves out the slow and unlikely ones.
const ORDER: [Method; 11] = [
    Method::BestSingle,
    Method::Prior,
    Method::Mean,
    Method::Auto,
    Method::Pool,
    Method::Mlr,
    Method::Greedy,
    Method::LogPool,
    Method::TwoStep,
    Method::Logistic,
    Method::Mlp,
];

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

/// Fits each candidate on each split's training rows, and scores it on the test rows.
///
/// The first candidate's aim ranks them all, and its time limit and interrupt flag cover the whole
/// comparison, which then has the methods that finished. `progress` is called after each fit.
pub fn compare(
    data: &Dataset<'_>,
    structure: &Structure,
    splits: &[Split],
    candidates: &[Candidate<'_>],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Comparison> {
    structure.check(data.samples())?;
    let training = |index: usize| Ok((data.only(&splits[index].train)?, structure.clone()));
    let tests: Vec<&[usize]> = splits.iter().map(|split| &split.test[..]).collect();
    let values = data.samples() * data.shape().columns();
    parallel::enter(values, || compare_on(data, structure, &tests, &training, candidates, progress))
}

/// The training data of the test set at a position.
pub(crate) type TrainingSets<'a> = dyn Fn(usize) -> Result<(Dataset<'a>, Structure)> + Sync + 'a;

/// [`compare`], where the training data of each test set comes from `training`.
pub(crate) fn compare_on(
    data: &Dataset<'_>,
    structure: &Structure,
    tests: &[&[usize]],
    training: &TrainingSets<'_>,
    candidates: &[Candidate<'_>],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Comparison> {
    let started = Instant::now();
    let has_weight = |&row: &usize| row < data.samples() && data.weight(row) > 0.0;
    let tests: Vec<Vec<usize>> =
        tests.iter().map(|test| test.iter().copied().filter(has_weight).collect()).collect();
    let mut rows = tests.concat();
    rows.sort_unstable();
    let Some(first) = candidates.first().filter(|_| !rows.is_empty()) else {
        return Err(Error::Split("there are no test rows or no methods to compare".into()));
    };
    let fitting = Fitting::start(first.recipe);
    let goal = first.recipe.goal(data.shape().classes())?;
    let units = Units::new(&rows, structure, data.samples());
    let judge = Judge { goal: &goal, data, units: &units };
    let contest = Contest { judge, tests: &tests, rows: &rows, training };

    // Every verdict rests on the best single classifier, so it comes first and is always finished.
    let given = candidates.iter().find(|candidate| candidate.recipe.method == Method::BestSingle);
    let single =
        given.cloned().unwrap_or_else(|| Candidate::each(&[Method::BestSingle], first.recipe).remove(0));
    let report = |name: &str| given.into_iter().for_each(|_| progress(name));
    let finisher = contest.enter(&single, fitting.part(0.0..BASELINE_SHARE), AtLimit::Hurry, &report)?;
    let finisher = finisher.ok_or(Error::NothingFinished(Status::Stopped))?;
    let baseline = finisher.card.clone();
    let choices = finisher.first_needed.clone();
    let mut standings = Standings::default();
    match given {
        Some(given) => standings.add(given, Some(finisher), &contest),
        None => drop(finisher),
    }

    let mut classifiers = vec![None; data.shape().classifiers()];
    contest.score_classifiers(fitting.part(0.0..CLASSIFIERS_SHARE), &mut classifiers)?;
    let is_baseline = |candidate| given.is_some_and(|given| std::ptr::eq(given, candidate));
    let mut ordered: Vec<&Candidate<'_>> = candidates.iter().filter(|&other| !is_baseline(other)).collect();
    ordered.sort_by_key(|candidate| ORDER.iter().position(|&method| method == candidate.recipe.method));
    for candidate in ordered {
        standings.add(candidate, contest.enter(candidate, fitting, AtLimit::GiveUp, progress)?, &contest);
    }
    contest.score_classifiers(fitting, &mut classifiers)?;

    let Standings { mut methods, prior, leader, unfinished, mut notices } = standings;
    let names = data.predictions().layout().classifiers().iter();
    let unscored: Vec<String> =
        names.zip(&classifiers).filter(|(_, card)| card.is_none()).map(|(name, _)| name.into()).collect();
    let is_whole = unfinished.is_empty() && unscored.is_empty();
    let ending = (!is_whole).then(|| fitting.ending().unwrap_or(Status::TimeLimit));
    let Some((_, leader)) = leader else {
        return Err(Error::NothingFinished(ending.unwrap_or(Status::Stopped)));
    };
    notices.extend((!unscored.is_empty()).then_some(Notice::NotScored { classifiers: unscored }));
    notices.extend(ending.filter(|_| !unfinished.is_empty()).map(|status| Notice::NotCompared {
        methods: unfinished,
        reason: format!("they had not finished ({status})"),
    }));

    let recalibrated = contest.recalibrated_single(fitting)?;
    let mut classifiers: Vec<Card> = classifiers.into_iter().flatten().collect();
    let by_score = |a: &Card, b: &Card| contest.loss(a).total_cmp(&contest.loss(b));
    classifiers.sort_by(by_score);
    methods.sort_by(by_score);
    let entrant = |card: &Card| contest.entrant(card, &methods[0], &baseline, prior.as_ref());
    let mut comparison = Comparison {
        advice: String::new(),
        metric: goal.aim.name(),
        methods: methods.iter().map(entrant).collect(),
        classifiers: classifiers.iter().map(entrant).collect(),
        baseline: entrant(&baseline),
        recalibrated: recalibrated.as_ref().map(entrant),
        folds: tests.len(),
        rows: rows.len(),
        resampled: units.kind,
        ending,
        notices,
        goal: goal.clone(),
        winner: Winner::new(&leader, &goal, data),
        elapsed: started.elapsed(),
    };
    let usual = choices.iter().max_by_key(|&choice| choices.iter().filter(|&other| other == choice).count());
    let (advice, notice) = advise(
        &comparison,
        &units,
        &data.predictions().layout().classifiers().get(usual.map_or(0, |&at| at)),
    );
    comparison.advice = advice;
    comparison.notices.extend(notice);
    Ok(comparison)
}

/// The methods so far. Only the leader's predictions are kept.
#[derive(Default)]
struct Standings {
    methods: Vec<Card>,
    prior: Option<Card>,
    leader: Option<(f64, Predicted)>,
    unfinished: Vec<String>,
    notices: Vec<Notice>,
}

impl Standings {
    fn add(&mut self, candidate: &Candidate<'_>, finisher: Option<Finisher>, contest: &Contest<'_, '_>) {
        let Some(Finisher { card, predicted, notices, .. }) = finisher else {
            return self.unfinished.push(candidate.name.clone());
        };
        let loss = contest.loss(&card);
        if self.leader.as_ref().is_none_or(|(least, _)| loss < *least) {
            self.leader = Some((loss, predicted));
        }
        if candidate.recipe.method == Method::Prior {
            self.prior = Some(card.clone());
        }
        self.methods.push(card);
        self.notices.extend(notices);
    }
}
