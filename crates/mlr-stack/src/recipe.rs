//! A method with its settings. Each setting is honoured or refused.

use crate::aim::{Aim, DEFAULT_AIM, Goal};
use crate::error::{Error, Result};
use crate::method::Method;
use mlr_core::{Loss, Mixture, Settings, Solver};

/// How strongly `mlr` is pulled toward the pool. See [`Problem::with_shrinkage`](mlr_core::Problem::with_shrinkage).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shrinkage {
    /// Not at all.
    #[default]
    None,
    /// With this strength.
    Fixed(f64),
    /// With the strength that does best in cross-validation.
    Validated,
}

/// How far some long work has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage<'a> {
    /// What is being done, in a few words.
    pub name: &'a str,
    /// About what share of the whole work is done, from 0 to 1.
    pub done: f64,
}

/// A method and its settings. [`Recipe::new`] gives the defaults.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    /// The method.
    pub method: Method,
    /// The backend, for `mlr`, `pool` and `auto`.
    pub solver: &'a dyn Solver,
    /// When to stop. The time limit and the interrupt flag cover the whole fit, of any method.
    pub settings: Settings<'a>,
    /// The cost that `mlr` and `pool` minimise, and by which `greedy` and `best-single` choose.
    pub loss: Loss,
    /// The uniform mass in a linear prediction. The default is [`Mixture::default_smoothing`].
    pub smoothing: Option<f64>,
    /// For `mlr`: the pull toward the pool.
    pub shrinkage: Shrinkage,
    /// For `mlr` and `pool`: stop at the iterate that validates best.
    pub early_stopping: bool,
    /// For `mlr`, `pool` and `auto`: use at most this many classifiers.
    pub max_classifiers: Option<usize>,
    /// For `logistic` and `mlp`: the ridge penalty, scikit-learn's 1/C. By default it is validated.
    pub penalty: Option<f64>,
    /// Whether to fit a temperature last.
    pub calibrate: bool,
    /// What the decision rule serves. It never changes the probabilities, except by which classifier `best-single` is.
    pub aim: &'a Aim,
    /// Each class's place in their order. By default it is its position. See [`Goal`].
    pub ranks: Option<&'a [usize]>,
    /// The seed of inner splits and of the network's first weights.
    pub seed: u64,
    /// Told of each stage of the work.
    pub progress: Option<&'a (dyn Fn(Stage<'_>) + Sync)>,
}

/// The settings that only some methods have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Loss,
    Smoothing,
    Shrinkage,
    EarlyStopping,
    MaxClassifiers,
    Penalty,
    Tolerance,
    MaxIterations,
}

impl Setting {
    const ALL: [Self; 8] = [
        Self::Loss,
        Self::Smoothing,
        Self::Shrinkage,
        Self::EarlyStopping,
        Self::MaxClassifiers,
        Self::Penalty,
        Self::Tolerance,
        Self::MaxIterations,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Loss => "the quadratic loss",
            Self::Smoothing => "smoothing",
            Self::Shrinkage => "shrinkage",
            Self::EarlyStopping => "early stopping",
            Self::MaxClassifiers => "a cap on the classifiers",
            Self::Penalty => "a penalty",
            Self::Tolerance => "a tolerance",
            Self::MaxIterations => "a limit on the iterations",
        }
    }

    fn applies_to(self, method: Method) -> bool {
        match self {
            // The methods that minimise neither cost report the one that is asked for.
            Self::Loss => !method.ends_in_softmax() && method != Method::Auto,
            Self::Smoothing => !method.ends_in_softmax(),
            Self::Shrinkage => method == Method::Mlr,
            Self::EarlyStopping => method.is_certified(),
            Self::Penalty => matches!(method, Method::Logistic | Method::Mlp),
            Self::MaxClassifiers | Self::Tolerance => method.uses_solver(),
            Self::MaxIterations => {
                method.uses_solver() || method.ends_in_softmax() || method == Method::Greedy
            }
        }
    }

    /// Whether the recipe asks for something that a method without this setting would not do.
    fn is_asked_for(self, recipe: &Recipe<'_>) -> bool {
        match self {
            Self::Loss => recipe.loss != Loss::default(),
            Self::Smoothing => recipe.smoothing.is_some_and(|smoothing| smoothing != 0.0),
            Self::Shrinkage => !matches!(recipe.shrinkage, Shrinkage::None | Shrinkage::Fixed(0.0)),
            Self::EarlyStopping => recipe.early_stopping,
            Self::MaxClassifiers => recipe.max_classifiers.is_some(),
            Self::Penalty => recipe.penalty.is_some(),
            Self::Tolerance => recipe.settings.tolerance != Settings::default().tolerance,
            Self::MaxIterations => recipe.settings.max_iterations.is_some(),
        }
    }

    fn reset(self, recipe: &mut Recipe<'_>) {
        match self {
            Self::Loss => recipe.loss = Loss::default(),
            Self::Smoothing => recipe.smoothing = None,
            Self::Shrinkage => recipe.shrinkage = Shrinkage::None,
            Self::EarlyStopping => recipe.early_stopping = false,
            Self::MaxClassifiers => recipe.max_classifiers = None,
            Self::Penalty => recipe.penalty = None,
            Self::Tolerance => recipe.settings.tolerance = Settings::default().tolerance,
            Self::MaxIterations => recipe.settings.max_iterations = None,
        }
    }
}

impl<'a> Recipe<'a> {
    /// A method with default settings.
    pub fn new(method: Method, solver: &'a dyn Solver) -> Self {
        Self {
            method,
            solver,
            settings: Settings::default(),
            loss: Loss::default(),
            smoothing: None,
            shrinkage: Shrinkage::None,
            early_stopping: false,
            max_classifiers: None,
            penalty: None,
            calibrate: false,
            aim: &DEFAULT_AIM,
            ranks: None,
            seed: 0,
            progress: None,
        }
    }

    /// The same settings for another method, less those that do not apply to it.
    #[must_use]
    pub fn for_method(self, method: Method) -> Self {
        let mut recipe = Self { method, ..self };
        for setting in Setting::ALL.into_iter().filter(|setting| !setting.applies_to(method)) {
            setting.reset(&mut recipe);
        }
        recipe
    }

    /// Fails if a setting is out of range or does not apply to the method.
    pub fn check(&self) -> Result<()> {
        self.check_for(&[self.method])
    }

    /// Fails if a setting is out of range or applies to none of the methods.
    pub(crate) fn check_for(&self, methods: &[Method]) -> Result<()> {
        for setting in Setting::ALL {
            let is_honoured = methods.iter().any(|&method| setting.applies_to(method));
            if setting.is_asked_for(self) && !is_honoured {
                return Err(Error::not_applicable(setting.name(), methods));
            }
        }
        Mixture::check_smoothing(self.smoothing.unwrap_or(0.0))?;
        mlr_core::Error::check_non_negative("the penalty", self.penalty.unwrap_or(0.0))?;
        mlr_core::Error::check_non_negative("the tolerance", self.settings.tolerance)?;
        if self.max_classifiers == Some(0) {
            let what = "classifiers under the cap";
            return Err(mlr_core::Error::TooFew { what, least: 1, found: 0 }.into());
        }
        Ok(())
    }

    /// Whether the fit is one solve of one of the paper's problems, and nothing more.
    pub fn is_one_problem(&self) -> bool {
        let has_more_steps = self.early_stopping
            || self.calibrate
            || *self.aim != DEFAULT_AIM
            || self.max_classifiers.is_some()
            || self.shrinkage == Shrinkage::Validated;
        self.method.is_certified() && !has_more_steps
    }

    /// Whether the fit needs nothing from the rows but their [`Statistics`](mlr_core::Statistics).
    pub fn fits_from_statistics(&self) -> bool {
        self.is_one_problem() && self.loss == Loss::Quadratic
    }

    pub(crate) fn goal(&self, classes: usize) -> Result<Goal> {
        Goal::new(self.aim.clone(), classes, self.ranks)
    }

    pub(crate) fn smoothing_for(&self, effective_samples: f64) -> f64 {
        self.smoothing.unwrap_or(Mixture::default_smoothing(effective_samples))
    }
}
