//! Fits methods on each split's training rows, and scores them on its test rows.

use super::advice::advise;
use super::card::{Card, Predicted};
use super::comparison::{Comparison, Difference, Entrant, Winner};
use super::interval::{Interval, Units};
use super::singles;
use crate::aim::Goal;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::method::Method;
use crate::notice::Notice;
use crate::recipe::Recipe;
use crate::score::Outputs;
use crate::split::{Split, Structure};
use mlr_core::{Dataset, Settings, Status, likeliest};
use mlr_kernels::parallel;
use std::time::Instant;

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
    compare_on(data, structure, &tests, &training, candidates, progress)
}

/// The training data of the test set at a position.
pub(crate) type TrainingSets<'a> = dyn Fn(usize) -> Result<(Dataset<'a>, Structure)> + 'a;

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
    let contest = Contest { fitting, data, tests: &tests, training, goal: &goal, units: &units };

    // Every verdict rests on the single classifiers, so they come first and are always finished.
    let mut classifiers = contest.single_classifiers()?;
    let given = candidates.iter().find(|candidate| candidate.recipe.method == Method::BestSingle).cloned();
    let single = given.unwrap_or_else(|| Candidate::each(&[Method::BestSingle], first.recipe).remove(0));
    let baseline = contest.enter(&single, fitting.without_limits(), &|_| ())?;
    let baseline = baseline.ok_or(Error::NothingFinished(Status::Stopped))?;

    let mut ordered: Vec<&Candidate<'_>> = candidates.iter().collect();
    ordered.sort_by_key(|candidate| ORDER.iter().position(|&method| method == candidate.recipe.method));
    let mut standings = Standings::default();
    for candidate in ordered {
        let entry = match candidate.recipe.method == Method::BestSingle && candidate.name == single.name {
            true => Some(baseline.clone()).inspect(|_| tests.iter().for_each(|_| progress(&candidate.name))),
            false => contest.enter(candidate, fitting, progress)?,
        };
        standings.add(candidate, entry, &goal);
    }
    let Standings { mut methods, prior, leader, unfinished, mut notices } = standings;
    let ending = (!unfinished.is_empty()).then(|| fitting.ending().unwrap_or(Status::TimeLimit));
    let Some((_, leader)) = leader else {
        return Err(Error::NothingFinished(ending.unwrap_or(Status::Stopped)));
    };
    notices.extend(ending.map(|status| Notice::NotCompared {
        methods: unfinished,
        reason: format!("they had not finished ({status})"),
    }));

    let recalibrated = contest.recalibrated_single()?;
    let by_score = |a: &Card, b: &Card| contest.loss(a).total_cmp(&contest.loss(b));
    classifiers.sort_by(by_score);
    methods.sort_by(by_score);
    let entrant = |card: &Card| contest.entrant(card, &methods[0], &baseline.card, prior.as_ref());
    let mut comparison = Comparison {
        advice: String::new(),
        metric: goal.aim.name(),
        methods: methods.iter().map(entrant).collect(),
        classifiers: classifiers.iter().map(entrant).collect(),
        baseline: entrant(&baseline.card),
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
    let choices = &baseline.first_needed;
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

/// What all entrants are judged on.
struct Contest<'a, 'd> {
    fitting: Fitting<'a>,
    data: &'a Dataset<'a>,
    tests: &'a [Vec<usize>],
    training: &'a TrainingSets<'d>,
    goal: &'a Goal,
    units: &'a Units,
}

/// A method that finished every fold.
#[derive(Clone)]
struct Finisher {
    card: Card,
    predicted: Predicted,
    /// The first classifier that each fold's model needs.
    first_needed: Vec<usize>,
    notices: Vec<Notice>,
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

fn as_loss(goal: &Goal, card: &Card) -> f64 {
    // A score that is not defined comes last.
    goal.as_loss(card.score.value).min(f64::INFINITY)
}

impl Standings {
    fn add(&mut self, candidate: &Candidate<'_>, finisher: Option<Finisher>, goal: &Goal) {
        let Some(Finisher { card, predicted, notices, .. }) = finisher else {
            return self.unfinished.push(candidate.name.clone());
        };
        let loss = as_loss(goal, &card);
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

impl Contest<'_, '_> {
    fn loss(&self, card: &Card) -> f64 {
        as_loss(self.goal, card)
    }

    /// Runs a method on every fold, unless a limit comes first.
    fn enter(
        &self,
        candidate: &Candidate<'_>,
        fitting: Fitting<'_>,
        progress: &dyn Fn(&str),
    ) -> Result<Option<Finisher>> {
        let mut predicted = Predicted::default();
        let mut seconds = Vec::new();
        let mut first_needed = Vec::new();
        let mut notices = Vec::new();
        for (index, test) in self.tests.iter().enumerate() {
            if fitting.must_end() {
                return Ok(None);
            }
            let (train, structure) = (self.training)(index)?;
            let Settings { time_limit, interrupt, .. } = fitting.settings();
            let settings = Settings { time_limit, interrupt, ..candidate.recipe.settings };
            let started = Instant::now();
            let fitted = Recipe { settings, ..candidate.recipe }.fit(&train, &structure)?;
            seconds.push(started.elapsed().as_secs_f64());
            if matches!(fitted.ending, Some(Status::Stopped | Status::TimeLimit)) {
                return Ok(None);
            }
            let mut probabilities = fitted.model.predict(&self.data.predictions().take(test)?)?;
            let calls = fitted.model.decide(&mut probabilities, None)?;
            predicted.extend(Outputs { rows: test.clone(), probabilities }, calls);
            first_needed.extend(fitted.model.needed().first());
            let is_news = |notice: &Notice| notice.is_unconverged() && notices.is_empty();
            notices.extend(fitted.notices.into_iter().find(is_news));
            progress(&candidate.name);
        }
        seconds.sort_by(f64::total_cmp);
        let card = Card::new(&candidate.name, &predicted, self.goal, self.data, self.units)?;
        let card = Card { fit_seconds: seconds.get(seconds.len() / 2).copied(), ..card };
        Ok(Some(Finisher { card, predicted, first_needed, notices }))
    }

    /// Each classifier as it is.
    fn single_classifiers(&self) -> Result<Vec<Card>> {
        let Self { data, tests, goal, units, .. } = *self;
        let fitting = self.fitting.without_limits();
        let rules = (0..tests.len())
            .map(|index| singles::decisions(fitting, goal, &(self.training)(index)?.0))
            .collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = data.predictions().layout().classifiers().iter().enumerate().collect();
        let cards = parallel::map(names, parallel::ALWAYS, |(classifier, name)| {
            Card::new(&name, &singles::as_given(data, classifier, tests, &rules), goal, data, units)
        });
        cards.into_iter().collect()
    }

    /// The best classifier after recalibration, if the goal judges probabilities and no limit comes first.
    fn recalibrated_single(&self) -> Result<Option<Card>> {
        let Self { fitting, data, tests, goal, units, .. } = *self;
        if goal.aim.judges_calls() || goal.aim.is_ranking() {
            return Ok(None);
        }
        let mut predicted = Predicted::default();
        for (index, test) in tests.iter().enumerate() {
            if fitting.must_end() {
                return Ok(None);
            }
            let (train, _) = (self.training)(index)?;
            let outputs = singles::recalibrated(fitting.without_limits(), &train, data, test)?;
            let calls = outputs.probabilities.chunks(goal.ranks.len()).map(likeliest).collect();
            predicted.extend(outputs, calls);
        }
        Card::new("recalibrated", &predicted, goal, data, units).map(Some)
    }

    fn difference(&self, ours: &Card, theirs: Option<&Card>) -> Difference {
        let interval = |part: fn(&Card) -> &_| self.units.interval(part(ours), theirs.map(part));
        let score = interval(|card| &card.score);
        Difference {
            log_loss: interval(|card| &card.log_loss),
            accuracy: interval(|card| &card.accuracy),
            brier: interval(|card| &card.brier),
            score,
            verdict: Interval { mean: self.goal.as_loss(score.mean), ..score }.verdict_on_loss(),
        }
    }

    fn entrant(&self, card: &Card, best: &Card, baseline: &Card, prior: Option<&Card>) -> Entrant {
        Entrant {
            name: card.name.clone(),
            score: card.score.value,
            scores: card.scores.clone(),
            auc: card.auc,
            intervals: self.difference(card, None),
            vs_best: self.difference(card, Some(best)),
            vs_best_classifier: self.difference(card, Some(baseline)),
            vs_prior: prior.map(|prior| self.difference(card, Some(prior))),
            fit_seconds: card.fit_seconds,
        }
    }
}
