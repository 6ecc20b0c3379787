//! An estimator's parameters, in Rust's own types.

use crate::Fallible;
use crate::running::Controls;
use mlr::stack::workflow::Job;
use mlr::stack::{Aim, Measure, Recipe, Shrinkage};
use mlr::{Settings, Solver};
use mlr_io::{CostTable, Custom, ModelClasses, ReadOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::time::Duration;

#[derive(FromPyObject)]
enum Strength {
    Fixed(f64),
    Named(String),
}

/// How to read X.
#[derive(FromPyObject)]
pub struct ReadParameters {
    values: Option<String>,
    positive: Option<String>,
    classes: Option<Vec<String>>,
    columns: Vec<String>,
    ignore: Vec<String>,
    missing: String,
    trust_input: bool,
}

impl ReadParameters {
    pub fn parse(&self) -> Fallible<ReadOptions> {
        Ok(ReadOptions {
            values: self.values.as_deref().map(str::parse).transpose()?,
            positive: self.positive.clone(),
            classes: self.classes.clone(),
            columns: self.columns.clone(),
            ignore: self.ignore.clone(),
            missing: self.missing.parse()?,
            trust_input: self.trust_input,
            custom: Custom::ScikitLearn,
            ..ReadOptions::default()
        })
    }
}

#[derive(FromPyObject)]
pub struct Options {
    pub reading: ReadParameters,
    pub n_jobs: Option<i64>,
    /// Takes the name of a stage, and the share of the work that is done.
    pub progress: Option<Py<PyAny>>,
    pub time_order: bool,
    method: String,
    loss: String,
    solver: String,
    smoothing: Option<f64>,
    shrinkage: Option<Strength>,
    early_stopping: bool,
    max_classifiers: Option<i64>,
    penalty: Option<f64>,
    calibrate: bool,
    tol: f64,
    max_iter: Option<i64>,
    time_limit: Option<f64>,
    random_state: i64,
    metric: String,
    costs: Option<GivenCosts>,
    min_precision: Option<f64>,
    min_recall: Option<f64>,
}

/// The true classes, the predicted ones, and the costs row by row. Without names they are the sorted classes.
type GivenCosts = (Option<Vec<String>>, Option<Vec<String>>, Vec<f64>);

fn count(name: &'static str, value: Option<i64>) -> Fallible<Option<usize>> {
    mlr::Error::check_non_negative(name, value.unwrap_or(0) as f64)?;
    Ok(value.map(|value| value as usize))
}

impl Options {
    pub fn solver(&self) -> Fallible<Box<dyn Solver>> {
        Ok(mlr::backend(&self.solver)?)
    }

    /// Whether the aim is the default one, which is known before the classes are.
    pub fn is_aimless(&self) -> bool {
        let has_more = self.costs.is_some() || self.min_precision.is_some() || self.min_recall.is_some();
        self.metric == Measure::default().name() && !has_more
    }

    pub fn aim(&self, job: Job<'_>) -> Fallible<Aim> {
        let costs = self.costs.clone().map(|(truths, calls, costs)| {
            let classes = ModelClasses::new(job.data.predictions().layout(), job.conventions);
            let [truths, calls] =
                [truths, calls].map(|names| names.unwrap_or_else(|| classes.sorted_labels()));
            classes.costs(&CostTable { place: "costs".into(), truths, calls, costs })
        });
        Ok(Aim::from_settings(self.metric.parse()?, costs.transpose()?, self.min_precision, self.min_recall)?)
    }

    fn shrinkage(&self) -> Fallible<Shrinkage> {
        match &self.shrinkage {
            None => Ok(Shrinkage::None),
            Some(Strength::Fixed(strength)) => Ok(Shrinkage::Fixed(*strength)),
            Some(Strength::Named(name)) if name == "cv" => Ok(Shrinkage::Validated),
            Some(Strength::Named(name)) => {
                Err(PyValueError::new_err(format!("shrinkage must be a number or \"cv\", not {name:?}"))
                    .into())
            }
        }
    }

    pub fn recipe<'a>(&self, solver: &'a dyn Solver, controls: Controls<'a>) -> Fallible<Recipe<'a>> {
        let settings = Settings {
            tolerance: self.tol,
            max_iterations: count("max_iter", self.max_iter)?,
            time_limit: self.time_limit.map(Duration::try_from_secs_f64).transpose()?,
            interrupt: controls.interrupt,
            ..Settings::default()
        };
        Ok(Recipe {
            settings,
            loss: self.loss.parse()?,
            smoothing: self.smoothing,
            shrinkage: self.shrinkage()?,
            early_stopping: self.early_stopping,
            max_classifiers: count("max_classifiers", self.max_classifiers)?,
            penalty: self.penalty,
            calibrate: self.calibrate,
            seed: self.random_state as u64,
            progress: controls.progress,
            ..Recipe::new(self.method.parse()?, solver)
        })
    }
}
