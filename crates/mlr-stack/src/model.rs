//! A fitted model of any method.

use crate::method::Method;
use crate::rule::{Decision, HeldOut, Rule, Shift};
use mlr_core::{Combiner, Conventions, Error, FitRecord, Layout, Mixture, ModelFile, Predictions, Result};
use std::path::Path;

/// A fitted combiner of any [`Method`]. It shares its file format with [`mlr_core::Combiner`].
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    method: Method,
    file: ModelFile<Rule, Decision>,
}

/// The same model, so that it can be exported.
impl TryFrom<&Combiner> for Model {
    type Error = Error;

    fn try_from(combiner: &Combiner) -> Result<Self> {
        Self::from_json(combiner.to_json()?)
    }
}

impl Model {
    pub(crate) fn new(method: Method, layout: &Layout, rule: Rule, fit: Option<FitRecord>) -> Self {
        let input = Conventions::default();
        Self {
            method,
            file: ModelFile {
                method: method.name().into(),
                layout: layout.clone(),
                input,
                fit,
                rule,
                decision: None,
            },
        }
    }

    /// The method that fitted it.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The names. Predictions have these classes, in this order.
    pub fn layout(&self) -> &Layout {
        &self.file.layout
    }

    /// The certificate, if a solver took part.
    pub fn record(&self) -> Option<&FitRecord> {
        self.file.fit.as_ref()
    }

    /// How the training input was read.
    pub fn conventions(&self) -> &Conventions {
        &self.file.input
    }

    /// Records how the training input was read.
    pub fn with_conventions(mut self, conventions: Conventions) -> Result<Self> {
        conventions.check(self.layout().shape())?;
        self.file.input = conventions;
        Ok(self)
    }

    /// The same model without the uniform mass of a linear or two-step rule.
    pub fn without_smoothing(mut self) -> Result<Self> {
        match &mut self.file.rule {
            Rule::Linear(mixture) => *mixture = mixture.clone().with_smoothing(0.0)?,
            Rule::TwoStep(rule) => rule.smoothing = 0.0,
            _ => {}
        }
        Ok(self)
    }

    pub(crate) fn rule(&self) -> &Rule {
        &self.file.rule
    }

    fn untempered(&self) -> &Rule {
        match &self.file.rule {
            Rule::Tempered { inner, .. } => inner,
            rule => rule,
        }
    }

    /// The temperature, if one was fitted. Below one it sharpens.
    pub fn temperature(&self) -> Option<f64> {
        match self.file.rule {
            Rule::Tempered { temperature, .. } => Some(temperature),
            _ => None,
        }
    }

    /// The linear blend, for methods that have one. Its inputs are the [`members`](Self::members).
    pub fn mixture(&self) -> Option<&Mixture> {
        match self.untempered() {
            Rule::Linear(blend) | Rule::Auto { blend, .. } | Rule::Stacked { blend, .. } => Some(blend),
            _ => None,
        }
    }

    /// The names of the classifiers, followed by those of any members derived from them.
    pub fn members(&self) -> Vec<String> {
        let mut names: Vec<String> = self.layout().classifiers().iter().map(Into::into).collect();
        match self.untempered() {
            Rule::Auto { .. } => names.push("(stack)".into()),
            Rule::Stacked { members, .. } => {
                names.extend(members.iter().map(|member| format!("({})", member.label())))
            }
            _ => {}
        }
        names
    }

    /// For `auto`: what each classifier is worth, and the loss with fewer of them.
    pub fn held_out(&self) -> Option<&HeldOut> {
        match self.untempered() {
            Rule::Auto { held_out, .. } => {
                Some(held_out).filter(|held_out| !held_out.loss_by_count.is_empty())
            }
            _ => None,
        }
    }

    /// The positions of the classifiers that prediction needs.
    pub fn needed(&self) -> Vec<usize> {
        self.file.rule.needed(self.layout().shape())
    }

    /// Row-major N×Q probabilities. Names are matched as in [`mlr_core::Combiner::predict`].
    pub fn predict(&self, predictions: &Predictions<'_>) -> Result<Vec<f64>> {
        self.file.rule.predict(&predictions.aligned_to(self.layout(), &self.needed())?)
    }

    /// Like [`predict`](Self::predict), into the caller's buffer.
    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) -> Result<()> {
        self.file.rule.predict_into(&predictions.aligned_to(self.layout(), &self.needed())?, output)
    }

    /// How it chooses a class, if it was fitted for an aim.
    pub fn decision(&self) -> Option<&Decision> {
        self.file.decision.as_ref()
    }

    /// Whether it was fitted for a metric of classes, and not of probabilities. It is `None` if no aim was given.
    pub fn serves_calls(&self) -> Option<bool> {
        self.decision().map(|decision| decision.goal.aim.judges_calls())
    }

    pub(crate) fn with_decision(mut self, decision: Decision) -> Self {
        self.file.decision = Some(decision);
        self
    }

    /// The change to a new balance of the classes, given by each one's share or count.
    pub fn shift_to(&self, balance: &[f64]) -> Result<Shift> {
        let trained = &self.conventions().class_shares;
        if trained.is_empty() {
            return Err(Error::ModelFile(
                "it does not hold its training balance of classes; fit it again".into(),
            ));
        }
        Error::check_length("shares of the classes", trained.len(), balance.len())?;
        balance.iter().try_for_each(|&share| Error::check_non_negative("a class's share", share))?;
        let total: f64 = balance.iter().sum();
        if !(total > 0.0 && total.is_finite()) {
            return Err(Error::Setting {
                name: "the sum of the classes' shares",
                expected: "above 0",
                value: total,
            });
        }
        let factor = |(&new, &old): (&f64, &f64)| match new {
            0.0 => Ok(0.0),
            _ if old > 0.0 => Ok(new / total / old),
            _ => Err(Error::Setting {
                name: "the share of a class with no training rows",
                expected: "0",
                value: new,
            }),
        };
        Ok(Shift { factors: balance.iter().zip(trained).map(factor).collect::<Result<_>>()? })
    }

    /// The class for each row of its own probabilities: by its [decision](Self::decision), or else the likeliest.
    ///
    /// With a `shift`, the probabilities are then corrected too.
    pub fn decide(&self, probabilities: &mut [f64], shift: Option<&Shift>) -> Result<Vec<usize>> {
        let classes = self.layout().shape().classes();
        Error::check_length(
            "probabilities",
            probabilities.len().next_multiple_of(classes),
            probabilities.len(),
        )?;
        Error::check_length(
            "shares of the classes",
            classes,
            shift.map_or(classes, |shift| shift.factors.len()),
        )?;
        let decided = self.decision().map(|decision| decision.calls(probabilities, shift));
        shift.iter().for_each(|shift| shift.apply(probabilities));
        Ok(decided.unwrap_or_else(|| probabilities.chunks(classes).map(mlr_core::likeliest).collect()))
    }

    /// The text of the model file.
    pub fn to_json(&self) -> Result<String> {
        self.file.to_json()
    }

    /// Reads and checks the text of a model file.
    pub fn from_json(text: impl AsRef<[u8]>) -> Result<Self> {
        Self::checked(ModelFile::from_json(text.as_ref())?)
    }

    /// Writes the model file. A failure leaves any earlier file whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.file.save(path.as_ref())
    }

    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::checked(ModelFile::load(path.as_ref())?)
    }

    fn checked(file: ModelFile<Rule, Decision>) -> Result<Self> {
        file.rule.check(file.layout.shape())?;
        file.decision.iter().try_for_each(|decision| decision.check(file.layout.shape().classes()))?;
        let method = file.method.parse().map_err(|error| Error::ModelFile(format!("its method {error}")))?;
        Ok(Self { method, file })
    }
}
