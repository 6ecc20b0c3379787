//! Runs one entrant through every fold, and sets its scores against the others'.

use super::card::{Card, Judge, Predicted};
use super::compare::{Candidate, TrainingSets};
use super::comparison::{Difference, Entrant};
use super::interval::Interval;
use super::singles;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::notice::Notice;
use crate::recipe::Recipe;
use crate::split::spread_weighted_rows;
use mlr_core::{Settings, Status, likeliest};
use mlr_kernels::parallel;
use std::time::Instant;

/// A fold may take this many times its even share of the time that is left. A method that needs more
/// would not finish, and gives way to those that may.
const FOLD_ALLOWANCE: f64 = 1.5;
/// A fold that is late but must be fitted keeps this many rows. They still tell apart classifiers that differ much.
const HURRIED_ROWS: usize = 100_000;

/// What all entrants are judged on.
pub struct Contest<'a, 'd> {
    pub judge: Judge<'a>,
    pub tests: &'a [Vec<usize>],
    /// The rows of all the tests, in order.
    pub rows: &'a [usize],
    pub training: &'a TrainingSets<'d>,
}

/// A method that finished every fold.
pub struct Finisher {
    pub card: Card,
    pub predicted: Predicted,
    /// The first classifier that each fold's model needs.
    pub first_needed: Vec<usize>,
    pub notices: Vec<Notice>,
}

/// What a method does when a limit comes before its last fold.
#[derive(Clone, Copy, PartialEq)]
pub enum AtLimit {
    GiveUp,
    /// Each fold keeps the best model so far, and is fitted on fewer rows once time is short.
    Hurry,
}

impl Contest<'_, '_> {
    pub fn loss(&self, card: &Card) -> f64 {
        // A score that is not defined comes last.
        self.judge.goal.as_loss(card.score.value).min(f64::INFINITY)
    }

    fn classes(&self) -> usize {
        self.judge.data.shape().classes()
    }

    /// Runs a method on every fold.
    pub fn enter(
        &self,
        candidate: &Candidate<'_>,
        fitting: Fitting<'_>,
        at_limit: AtLimit,
        progress: &dyn Fn(&str),
    ) -> Result<Option<Finisher>> {
        let may_give_up = at_limit == AtLimit::GiveUp;
        let mut seconds = Vec::new();
        let mut first_needed = Vec::new();
        let mut notices = Vec::new();
        let entered = Instant::now();
        let predicted = Predicted::by_folds(self.tests, self.classes(), |fold, test, probabilities| {
            let Settings { time_limit, interrupt, .. } = fitting.settings();
            let folds_left = (self.tests.len() - fold) as f64;
            let time_needed = entered.elapsed().mul_f64(folds_left / fold.max(1) as f64);
            let is_late = fitting.must_end() || time_limit.is_some_and(|left| left < time_needed);
            if is_late && may_give_up {
                return Ok(None);
            }
            let (mut train, mut structure) = (self.training)(fold)?;
            if is_late && train.samples() > HURRIED_ROWS {
                let rows = spread_weighted_rows(&train, HURRIED_ROWS);
                structure = structure.take(&rows);
                train = train.take(&rows)?;
            }
            let share = if may_give_up { (FOLD_ALLOWANCE / folds_left).min(1.0) } else { 1.0 };
            let time_limit = time_limit.map(|left| left.mul_f64(share));
            let settings = Settings { time_limit, interrupt, ..candidate.recipe.settings };
            let started = Instant::now();
            let fitted = Recipe { settings, ..candidate.recipe }.fit(&train, &structure)?;
            seconds.push(started.elapsed().as_secs_f64());
            if may_give_up && matches!(fitted.ending, Some(Status::Stopped | Status::TimeLimit)) {
                return Ok(None);
            }
            fitted.model.rule().predict_rows(self.judge.data.predictions(), test, probabilities)?;
            first_needed.extend(fitted.model.needed().first());
            let is_news = |notice: &Notice| notice.is_unconverged() && notices.is_empty();
            notices.extend(fitted.notices.into_iter().find(is_news));
            progress(&candidate.name);
            Ok(Some(fitted.model.decide(probabilities, None)?))
        })?;
        let Some(predicted) = predicted else { return Ok(None) };
        seconds.sort_by(f64::total_cmp);
        let fit_seconds = seconds.get(seconds.len() / 2).copied();
        let card = Card { fit_seconds, ..self.judge.card(&candidate.name, &predicted)? };
        Ok(Some(Finisher { card, predicted, first_needed, notices }))
    }

    /// Fills in the missing cards of the classifiers as they are, until a limit comes.
    pub fn score_classifiers(&self, fitting: Fitting<'_>, cards: &mut [Option<Card>]) -> Result<()> {
        let missing = cards.iter_mut().enumerate().filter(|(_, card)| card.is_none()).collect();
        let outcomes = parallel::map(missing, parallel::ALWAYS, |(classifier, card)| {
            if !fitting.must_end() {
                *card = self.classifier(fitting, classifier)?;
            }
            Ok(())
        });
        outcomes.into_iter().collect()
    }

    /// If the goal judges calls, each fold fits a rule for it.
    fn classifier(&self, fitting: Fitting<'_>, classifier: usize) -> Result<Option<Card>> {
        let Judge { goal, data, .. } = self.judge;
        let name = data.predictions().layout().classifiers().get(classifier);
        if self.judge.takes_only_means() {
            return self.judge.card_of_classifier(&name, classifier, self.rows).map(Some);
        }
        let predicted = Predicted::by_folds(self.tests, self.classes(), |fold, test, probabilities| {
            if fitting.must_end() {
                return Ok(None);
            }
            singles::copy_rows(data, classifier, test, probabilities);
            if !goal.aim.judges_calls() {
                return Ok(Some(self.likeliest(probabilities)));
            }
            let (train, _) = (self.training)(fold)?;
            let decision = singles::decision(fitting.without_limits(), goal, &train, classifier)?;
            Ok(Some(decision.calls(probabilities, None)))
        })?;
        predicted.map(|predicted| self.judge.card(&name, &predicted)).transpose()
    }

    /// The best classifier after recalibration, if the goal judges probabilities and no limit comes first.
    pub fn recalibrated_single(&self, fitting: Fitting<'_>) -> Result<Option<Card>> {
        let Judge { goal, data, .. } = self.judge;
        if goal.aim.judges_calls() || goal.aim.is_ranking() {
            return Ok(None);
        }
        let predicted = Predicted::by_folds(self.tests, self.classes(), |fold, test, probabilities| {
            if fitting.must_end() {
                return Ok(None);
            }
            let (train, _) = (self.training)(fold)?;
            let (classifier, calibration) = singles::recalibrated(fitting.without_limits(), &train)?;
            singles::copy_rows(data, classifier, test, probabilities);
            calibration.apply(probabilities);
            Ok(Some(self.likeliest(probabilities)))
        })?;
        predicted.map(|predicted| self.judge.card("recalibrated", &predicted)).transpose()
    }

    fn likeliest(&self, probabilities: &[f64]) -> Vec<usize> {
        probabilities.chunks(self.classes()).map(likeliest).collect()
    }

    fn difference(&self, ours: &Card, theirs: Option<&Card>) -> Difference {
        let interval = |part: fn(&Card) -> &_| self.judge.units.interval(part(ours), theirs.map(part));
        let score = interval(|card| &card.score);
        Difference {
            log_loss: interval(|card| &card.log_loss),
            accuracy: interval(|card| &card.accuracy),
            brier: interval(|card| &card.brier),
            score,
            verdict: Interval { mean: self.judge.goal.as_loss(score.mean), ..score }.verdict_on_loss(),
        }
    }

    pub fn entrant(&self, card: &Card, best: &Card, baseline: &Card, prior: Option<&Card>) -> Entrant {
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
