//! An estimator's parameters as a recipe.

use crate::Outcome;
use mlr::stack::{Recipe, Shrinkage};
use mlr::{Settings, Solver};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

#[derive(FromPyObject)]
pub enum Folds {
    Count(usize),
    Given(Vec<u32>),
}

#[derive(FromPyObject)]
enum Strength {
    Fixed(f64),
    Named(String),
}

#[derive(FromPyObject)]
pub struct Options {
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
    pub time_order: bool,
    random_state: Option<i64>,
}

fn count(name: &'static str, value: Option<i64>) -> Outcome<Option<usize>> {
    mlr::Error::check_non_negative(name, value.unwrap_or(0) as f64)?;
    Ok(value.map(|value| value as usize))
}

impl Options {
    pub fn solver(&self) -> Outcome<Box<dyn Solver>> {
        Ok(mlr::backend(&self.solver)?)
    }

    /// Whether a fit is a single run of `gp`.
    pub fn is_quick(&self) -> bool {
        let is_validated = self.early_stopping
            || self.max_classifiers.is_some()
            || matches!(self.shrinkage, Some(Strength::Named(_)));
        self.solver == "gp" && ["mlr", "pool"].contains(&self.method.as_str()) && !is_validated
    }

    pub fn recipe<'a>(&self, solver: &'a dyn Solver, interrupt: &'a AtomicBool) -> Outcome<Recipe<'a>> {
        let settings = Settings {
            tolerance: self.tol,
            max_iterations: count("max_iter", self.max_iter)?,
            time_limit: self.time_limit.map(Duration::try_from_secs_f64).transpose()?,
            interrupt: Some(interrupt),
            ..Settings::default()
        };
        let shrinkage = match &self.shrinkage {
            None => Shrinkage::None,
            Some(Strength::Fixed(strength)) => Shrinkage::Fixed(*strength),
            Some(Strength::Named(name)) if name == "cv" => Shrinkage::Validated,
            Some(Strength::Named(name)) => {
                Err(PyValueError::new_err(format!("shrinkage must be a number or \"cv\", not {name:?}")))?
            }
        };
        let Self { smoothing, early_stopping, penalty, calibrate, .. } = *self;
        let (method, loss, seed) =
            (self.method.parse()?, self.loss.parse()?, self.random_state.unwrap_or(0) as u64);
        let max_classifiers = count("max_classifiers", self.max_classifiers)?;
        Ok(Recipe {
            settings,
            loss,
            smoothing,
            shrinkage,
            early_stopping,
            max_classifiers,
            penalty,
            calibrate,
            seed,
            ..Recipe::new(method, solver)
        })
    }
}
