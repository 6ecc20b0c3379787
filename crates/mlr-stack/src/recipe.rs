//! A method with its settings, and the one way to fit them all.

use crate::methods::{auto, baselines, control, linear, temperature, two_step::TwoStep};
use crate::neural::{LogLinear, Network};
use crate::rule::Rule;
use crate::{Error, Model, Notice, Result, Shrinkage, Structure};
use mlr_core::{Dataset, FitRecord, Loss, Mixture, Problem, Settings, Solver, Statistics};
use std::sync::atomic::Ordering;

mlr_core::keywords! {
    /// A way to combine classifiers.
    #[derive(Default)]
    pub enum Method {
        /// The paper's constrained linear regression.
        #[default]
        Mlr = "mlr",
        /// The optimal convex average.
        Pool = "pool",
        /// `mlr` over the classifiers and log-linear members derived from them.
        Auto = "auto",
        /// A weighted geometric mean, with a bias for each class.
        LogPool = "log-pool",
        /// LeBlanc and Tibshirani's non-negative least squares for each class, then normalised.
        TwoStep = "two-step",
        /// Logistic regression on the probabilities.
        Logistic = "logistic",
        /// A network with one hidden layer.
        Mlp = "mlp",
        /// Caruana's ensemble selection.
        Greedy = "greedy",
        /// The plain average.
        Mean = "mean",
        /// The classifier with the least training loss.
        BestSingle = "best-single",
        /// The class frequencies.
        Prior = "prior",
    }
}

/// A method and its settings. [`Recipe::new`] gives the defaults.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    /// The method.
    pub method: Method,
    /// The backend, for `mlr`, `pool` and `auto`.
    pub solver: &'a dyn Solver,
    /// The backend's settings. The time limit applies to each solve.
    pub settings: Settings<'a>,
    /// The cost that `mlr` and `pool` minimise, and by which `greedy` and `best-single` choose.
    pub loss: Loss,
    /// The uniform mass in a linear prediction. The default is [`Mixture::default_smoothing`].
    pub smoothing: Option<f64>,
    /// For `mlr`: the pull toward the pool.
    pub shrinkage: Shrinkage,
    /// For `mlr` and `pool`: stop at the iterate that validates best.
    pub early_stopping: bool,
    /// For `mlr` and `pool`: use at most this many classifiers.
    pub max_classifiers: Option<usize>,
    /// For `logistic` and `mlp`: the ridge penalty, scikit-learn's 1/C. By default it is validated.
    pub penalty: Option<f64>,
    /// Whether to fit a temperature last.
    pub calibrate: bool,
    /// The seed of inner splits and of the network's first weights.
    pub seed: u64,
    /// Told what share of the rows has been read, while a quadratic fit gathers its statistics.
    pub row_observer: Option<&'a (dyn Fn(f64) + Sync)>,
}

/// A model, with what the user should know about its fit.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// Choices that were made, and limits of the result.
    pub notices: Vec<Notice>,
}

/// What a method returns.
pub(crate) struct Outcome {
    pub rule: Rule,
    pub record: Option<FitRecord>,
    pub notices: Vec<Notice>,
}

impl From<Rule> for Outcome {
    fn from(rule: Rule) -> Self {
        Self { rule, record: None, notices: Vec::new() }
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
            seed: 0,
            row_observer: None,
        }
    }

    /// The same settings for another method, less those that do not apply to it.
    #[must_use]
    pub fn for_method(self, method: Method) -> Self {
        let is_linear = matches!(method, Method::Mlr | Method::Pool);
        Self {
            method,
            shrinkage: if method == Method::Mlr { self.shrinkage } else { Shrinkage::None },
            early_stopping: self.early_stopping && is_linear,
            max_classifiers: self.max_classifiers.filter(|_| is_linear),
            penalty: self.penalty.filter(|_| matches!(method, Method::Logistic | Method::Mlp)),
            ..self
        }
    }

    /// Fails if a setting is out of range or does not apply to the method.
    pub fn check(&self) -> Result<()> {
        let kept = self.for_method(self.method);
        let lost = [
            (
                "shrinkage",
                kept.shrinkage != self.shrinkage && !matches!(self.shrinkage, Shrinkage::Fixed(0.0)),
            ),
            ("early stopping", kept.early_stopping != self.early_stopping),
            ("a cap on the classifiers", kept.max_classifiers != self.max_classifiers),
            ("a penalty", kept.penalty.is_some() != self.penalty.is_some()),
        ];
        if let Some(&(option, _)) = lost.iter().find(|(_, is_lost)| *is_lost) {
            return Err(Error::NotApplicable { option, method: self.method });
        }
        Mixture::check_smoothing(self.smoothing.unwrap_or(0.0))?;
        mlr_core::Error::check_non_negative("the penalty", self.penalty.unwrap_or(0.0))?;
        if self.max_classifiers == Some(0) {
            return Err(
                mlr_core::Error::TooFew { what: "classifiers under the cap", least: 1, found: 0 }.into()
            );
        }
        Ok(())
    }

    /// Fits the method. Every inner split respects `structure`.
    pub fn fit(&self, data: &Dataset<'_>, structure: &Structure) -> Result<Fitted> {
        self.check()?;
        structure.check(data.samples())?;
        data.totals().check()?;
        let mut outcome = self.fit_rule(data, structure)?;
        if self.calibrate && !matches!(outcome.rule, Rule::Tempered { .. }) {
            outcome.rule = temperature::calibrate(outcome.rule, data)?;
        }
        let model = Model::new(self.method, data.predictions().layout(), outcome.rule, outcome.record);
        Ok(Fitted { model, notices: outcome.notices })
    }

    /// The problem that `mlr` or `pool` solves, with any fixed shrinkage.
    pub fn problem<'d>(&self, data: &'d Dataset<'d>) -> Result<Problem<'d>> {
        self.check()?;
        linear::problem(self, data)
    }

    /// Whether the fit forms the PQ×PQ Gram matrix of this data.
    pub fn forms_gram_matrix(&self, data: &Dataset<'_>) -> bool {
        self.method == Method::TwoStep || (self.takes_loss() && linear::uses_statistics(self, data))
    }

    /// About how many bytes the fit takes beyond its input. A network's table of features is not
    /// counted, since it is checked when it is made.
    pub fn memory_estimate(&self, data: &Dataset<'_>) -> u64 {
        let fit = match self.forms_gram_matrix(data) {
            true => Statistics::memory_estimate(data),
            false => {
                Problem::memory_estimate(data, if self.takes_loss() { self.loss } else { Loss::CrossEntropy })
            }
        };
        fit + control::validation_memory(self, data, fit)
    }

    fn takes_loss(&self) -> bool {
        matches!(self.method, Method::Mlr | Method::Pool | Method::Greedy | Method::BestSingle)
    }

    /// Whether the fit needs nothing from the rows but their [`Statistics`].
    pub fn fits_from_statistics(&self) -> bool {
        let needs_rows = self.early_stopping
            || self.calibrate
            || self.max_classifiers.is_some()
            || self.shrinkage == Shrinkage::Validated;
        matches!(self.method, Method::Mlr | Method::Pool) && self.loss == Loss::Quadratic && !needs_rows
    }

    /// Fits from statistics that were gathered elsewhere. See [`fits_from_statistics`](Self::fits_from_statistics).
    pub fn fit_statistics(&self, statistics: Statistics) -> Result<Fitted> {
        self.check()?;
        if !self.fits_from_statistics() {
            return Err(mlr_core::Error::Statistics(
                "only plain mlr or pool with the quadratic cost fits from them".into(),
            )
            .into());
        }
        let layout = statistics.layout().clone();
        let outcome = linear::from_statistics(self, statistics)?;
        Ok(Fitted {
            model: Model::new(self.method, &layout, outcome.rule, outcome.record),
            notices: outcome.notices,
        })
    }

    pub(crate) fn fit_rule(&self, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
        let (shape, smoothing) = (data.shape(), self.smoothing_for(data.totals().effective_samples()));
        let pool = |weights: &[f64]| {
            Ok::<_, Error>(
                Rule::Linear(Mixture::pool(shape.classes(), weights)?.with_smoothing(smoothing)?).into(),
            )
        };
        let penalised =
            |(rule, penalty)| Outcome { notices: vec![Notice::Penalty { penalty }], ..Outcome::from(rule) };
        match self.method {
            Method::Mlr | Method::Pool => control::fit(self, data, structure),
            Method::Auto => auto::fit(self, data, structure),
            Method::LogPool => Ok(Rule::LogLinear(LogLinear::log_pool(self, data)?).into()),
            Method::TwoStep => Ok(Rule::TwoStep(TwoStep::fit(data, smoothing)?).into()),
            Method::Logistic => LogLinear::logistic(self, data, structure)
                .map(|(rule, penalty)| penalised((Rule::LogLinear(rule), penalty))),
            Method::Mlp => Network::fit(self, data, structure)
                .map(|(rule, penalty)| penalised((Rule::Network(rule), penalty))),
            Method::Greedy => pool(&baselines::greedy(data, self.loss, smoothing, baselines::GREEDY_ROUNDS)?),
            Method::BestSingle => pool(&baselines::greedy(data, self.loss, smoothing, 1)?),
            Method::Mean => pool(&vec![1.0 / shape.classifiers() as f64; shape.classifiers()]),
            Method::Prior => Ok(Rule::Constant(baselines::prior(data, smoothing)).into()),
        }
    }

    pub(crate) fn smoothing_for(&self, effective_samples: f64) -> f64 {
        self.smoothing.unwrap_or(Mixture::default_smoothing(effective_samples))
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.settings.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    pub(crate) fn check_interrupt(&self) -> Result<()> {
        if self.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The settings for a solve that only serves a choice.
    pub(crate) fn inner_settings(&self) -> Settings<'a> {
        Settings {
            tolerance: self.settings.tolerance.max(1e-6),
            observer: None,
            warm_start: None,
            max_iterations: None,
            ..self.settings
        }
    }
}
