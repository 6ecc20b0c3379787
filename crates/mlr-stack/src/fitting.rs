//! A fit under way: its recipe, the time that it has left and its place in the whole work.

use crate::elsewhere::Elsewhere;
use crate::method::Method;
use crate::recipe::{Recipe, Stage};
use mlr_core::{Problem, Settings, Solution, Solver, Status};
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// The gap for a solve that only serves a choice. Held-out losses differ by far more.
const INNER_TOLERANCE: f64 = 1e-6;

struct NoSolver;

impl Solver for NoSolver {
    fn name(&self) -> &str {
        "absent"
    }

    fn solve(&self, _: &Problem<'_>, _: &Settings<'_>) -> mlr_core::Result<Solution> {
        Err(mlr_core::Error::Unsupported { solver: self.name().into(), reason: "none was chosen".into() })
    }
}

/// A recipe whose clock is running.
#[derive(Clone, Copy)]
pub struct Fitting<'a> {
    pub recipe: Recipe<'a>,
    /// The whole training set, if the data at hand is only a sample of it.
    pub elsewhere: Option<Elsewhere<'a>>,
    deadline: Option<Instant>,
    /// The shares of the whole work at which this part of it begins and ends.
    span: (f64, f64),
}

impl<'a> Fitting<'a> {
    pub fn start(recipe: Recipe<'a>) -> Self {
        let deadline = recipe.settings.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Self { recipe, elsewhere: None, deadline, span: (0.0, 1.0) }
    }

    /// For brief work that has no settings of its own, and calls no solver.
    pub fn unlimited() -> Self {
        Self::start(Recipe::new(Method::Mean, &NoSolver))
    }

    /// The same clock with another recipe.
    pub fn with(self, recipe: Recipe<'a>) -> Self {
        Self { recipe, ..self }
    }

    /// The same for work that has no place of its own on the bar.
    pub fn silent(self) -> Self {
        self.with(Recipe { progress: None, ..self.recipe })
    }

    /// The same with other rows elsewhere, or none.
    pub fn with_elsewhere(self, elsewhere: Option<Elsewhere<'a>>) -> Self {
        Self { elsewhere, ..self }
    }

    /// The same with no limit, for a brief last step without which there would be no result.
    pub fn without_limits(mut self) -> Self {
        self.recipe.settings.interrupt = None;
        Self { deadline: None, ..self }
    }

    /// The part of this work between two shares of it, which starts now.
    ///
    /// It gets its share of the time that is left, so that a limit leaves some for the later parts.
    pub fn part(self, shares: Range<f64>) -> Self {
        let share_of_rest = ((shares.end - shares.start) / (1.0 - shares.start)).min(1.0);
        let deadline = self.time_left().map(|left| Instant::now() + left.mul_f64(share_of_rest));
        Self { deadline, ..self.stage(shares) }
    }

    /// Like [`part`](Self::part), but it may take all the time that is left.
    pub fn stage(self, shares: Range<f64>) -> Self {
        Self { span: (self.overall(shares.start), self.overall(shares.end)), ..self }
    }

    /// A share of this part as a share of the whole work.
    fn overall(&self, share: f64) -> f64 {
        let (start, end) = self.span;
        start + share * (end - start)
    }

    /// Tells the user what is being done, and what share of this part is.
    pub fn announce(&self, name: &str, done: f64) {
        if let Some(progress) = self.recipe.progress {
            progress(Stage { name, done: self.overall(done) });
        }
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Why the work must end now, if it must.
    pub fn ending(&self) -> Option<Status> {
        if self.recipe.settings.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Some(Status::Stopped);
        }
        (self.time_left() == Some(Duration::ZERO)).then_some(Status::TimeLimit)
    }

    pub fn must_end(&self) -> bool {
        self.ending().is_some()
    }

    /// The settings for the solve whose result is kept.
    pub fn settings(&self) -> Settings<'a> {
        Settings { time_limit: self.time_left(), ..self.recipe.settings }
    }

    /// The settings for a solve that only serves a choice.
    pub fn inner_settings(&self) -> Settings<'a> {
        Settings {
            tolerance: self.recipe.settings.tolerance.max(INNER_TOLERANCE),
            observer: None,
            warm_start: None,
            max_iterations: None,
            ..self.settings()
        }
    }
}
