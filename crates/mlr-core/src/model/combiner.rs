//! The fitted model.

use crate::theory::CanonicalForm;
use crate::{
    Conventions, Layout, Loss, Mixture, ModelFile, Predictions, Problem, Real, Result, Settings, Solution,
    Solver, Status,
};
use mlr_kernels::memory::lazy_zeros;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The most gaps that a record keeps: enough to draw a curve, in a small file.
const TRACE_POINTS: usize = 64;

/// A fitted combiner: it turns the classifiers' probabilities into one estimate.
#[derive(Clone, Debug, PartialEq)]
pub struct Combiner(LinearFile);

/// How a combiner was fitted, and the proof of how well.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FitRecord {
    /// The cost, unless it was the caller's own.
    pub loss: Option<Loss>,
    /// The strength of the penalty that the objective includes.
    pub shrinkage: f64,
    /// What the certificate covers.
    pub scope: Scope,
    /// How the run ended.
    pub status: Status,
    /// The training objective, before smoothing.
    pub objective: f64,
    /// A proven bound on `objective` minus the optimum.
    pub gap: f64,
    /// The number of iterations.
    pub iterations: usize,
    /// Up to 64 pairs of an iteration and its gap.
    pub trace: Vec<(usize, f64)>,
}

crate::keywords! {
    /// The problem to which a gap refers.
    pub enum Scope {
        /// The whole problem.
        Whole = "whole",
        /// A subset of the classifiers, which a heuristic chose.
        Subset = "subset",
        /// The last blend of a model with several stages.
        FinalBlend = "final-blend",
    }
}

impl FitRecord {
    /// The record of one solve.
    pub fn new(problem: &Problem<'_>, solution: &Solution) -> Self {
        // JSON has no infinity.
        let finite = |value: f64| value.min(f64::MAX);
        let step = solution.trace.len().div_ceil(TRACE_POINTS).max(1);
        let mut trace: Vec<_> =
            solution.trace.iter().rev().step_by(step).map(|&(at, gap)| (at, finite(gap))).collect();
        trace.reverse();
        Self {
            loss: problem.loss(),
            shrinkage: problem.shrinkage(),
            scope: Scope::Whole,
            status: solution.status,
            objective: finite(solution.objective),
            gap: finite(solution.gap),
            iterations: solution.iterations,
            trace,
        }
    }
}

/// Any decision is kept as it was read, since only `mlr-stack` applies one.
type LinearFile = ModelFile<LinearRule, serde_json::Value>;

/// The one rule of a model file that this crate can apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum LinearRule {
    Linear(Mixture),
}

impl Combiner {
    /// Solves the problem and keeps the result, with the default smoothing.
    pub fn fit(problem: &Problem<'_>, solver: &dyn Solver, settings: &Settings<'_>) -> Result<Self> {
        Self::from_solution(problem, &solver.solve(problem, settings)?)
    }

    /// The combiner at a solution, with [`Mixture::default_smoothing`].
    pub fn from_solution(problem: &Problem<'_>, solution: &Solution) -> Result<Self> {
        problem.shape().check_same(solution.coefficients.shape())?;
        let smoothing = Mixture::default_smoothing(problem.effective_samples());
        Ok(Self(ModelFile {
            input: Conventions::default(),
            decision: None,
            layout: problem.layout().clone(),
            method: if problem.feasible().is_pool() { "pool" } else { "mlr" }.into(),
            rule: LinearRule::Linear(Mixture::of_solution(problem, solution)?.with_smoothing(smoothing)?),
            fit: Some(FitRecord::new(problem, solution)),
        }))
    }

    /// Sets the uniform mass in each prediction. Zero gives the bare optimum.
    pub fn with_smoothing(self, smoothing: f64) -> Result<Self> {
        let LinearRule::Linear(mixture) = self.0.rule;
        Ok(Self(ModelFile { rule: LinearRule::Linear(mixture.with_smoothing(smoothing)?), ..self.0 }))
    }

    /// The names. Predictions have these classes, in this order.
    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// What the model remembers of its training input, if a command or Python fitted it.
    pub fn conventions(&self) -> &Conventions {
        &self.0.input
    }

    /// Each classifier's own weight. What they leave of one is a constant term.
    ///
    /// They are those of the [canonical form](CanonicalForm), which every interface shows.
    pub fn weights(&self) -> Vec<f64> {
        CanonicalForm::of(self.mixture()).weights
    }

    /// The coefficients, weights and mixing matrices.
    pub fn mixture(&self) -> &Mixture {
        let LinearRule::Linear(mixture) = &self.0.rule;
        mixture
    }

    /// The certificate. Only a loaded model that no solver produced, such as a plain mean, has none.
    pub fn record(&self) -> Option<&FitRecord> {
        self.0.fit.as_ref()
    }

    /// The names of the classifiers that prediction needs.
    pub fn needed(&self) -> Vec<String> {
        self.mixture().needed().into_iter().map(|l| self.0.layout.classifiers().get(l).into_owned()).collect()
    }

    /// Row-major N×Q probabilities.
    ///
    /// Classifiers and classes are matched by name where both sides have names, and then only the
    /// [`needed`](Self::needed) classifiers must be present.
    pub fn predict(&self, predictions: &Predictions<'_>) -> Result<Vec<f64>> {
        let mut output = lazy_zeros(predictions.samples() * self.0.layout.shape().classes());
        self.predict_into(predictions, &mut output)?;
        Ok(output)
    }

    /// Like [`predict`](Self::predict), into the caller's buffer.
    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) -> Result<()> {
        self.mixture()
            .predict_into(&predictions.aligned_to(&self.0.layout, &self.mixture().needed())?, output)
    }

    /// The Q probabilities for one sample, from its PQ inputs in the model's own order.
    pub fn predict_row<T: Real>(&self, inputs: &[T]) -> Result<Vec<f64>> {
        let shape = self.0.layout.shape();
        crate::Error::check_length("inputs in the row", shape.columns(), inputs.len())?;
        let mut output = vec![0.0; shape.classes()];
        self.mixture().predict_into(&Predictions::from_matrix(&self.0.layout, inputs)?, &mut output)?;
        Ok(output)
    }

    /// The text of the model file.
    pub fn to_json(&self) -> Result<String> {
        self.0.to_json()
    }

    /// Reads and checks the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_file(ModelFile::from_json(text.as_bytes())?)
    }

    /// Writes the model file. A failure leaves any earlier file whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.save(path.as_ref())
    }

    /// Reads and checks a model file whose rule is linear. `mlr-stack` opens every kind.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file(ModelFile::load(path.as_ref())?)
    }

    fn from_file(file: LinearFile) -> Result<Self> {
        let combiner = Self(file);
        combiner.layout().shape().check_same(combiner.mixture().shape())?;
        Ok(combiner)
    }
}
