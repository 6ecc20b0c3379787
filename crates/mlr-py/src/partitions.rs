//! The quadratic fit on rows that are spread over Dask's partitions.
//!
//! A sample of the rows settles how all are read. It gives a template, which is a model that needs
//! every classifier, and each partition is read as new input for that.

use crate::input::{PyFrame, PyRows, view_frames, with_new_input};
use crate::model::PyModel;
use crate::options::Options;
use crate::running::{Controls, briefly, interruptibly};
use crate::{Fallible, FitResult};
use mlr::stack::{Method, Recipe, workflow};
use mlr::{Dataset, Statistics};
use mlr_io::ReadOptions;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

#[pyfunction]
pub fn fits_from_statistics(options: Options) -> Fallible<bool> {
    Ok(options.is_aimless()
        && options.recipe(&*options.solver()?, Controls::default())?.fits_from_statistics())
}

#[pyfunction]
pub fn template(py: Python<'_>, sample: PyRows<'_>, options: Options) -> Fallible<PyModel> {
    let sample = sample.view()?;
    briefly(py, options.n_jobs, || {
        let solver = mlr::backend(mlr::DEFAULT_BACKEND)?;
        let recipe = &Recipe::new(Method::Mean, &*solver);
        sample.with_job(&options, recipe, |recipe, job, _| Ok(PyModel(workflow::fit(recipe, job)?.model)))
    })
}

#[derive(FromPyObject)]
pub enum Truth<'py> {
    /// Positions among the template's classes.
    Labels(PyReadonlyArray1<'py, u32>),
    Soft(PyReadonlyArray2<'py, f64>),
}

#[pyfunction]
pub fn statistics(
    py: Python<'_>,
    template: &PyModel,
    frames: Vec<PyFrame<'_>>,
    truth: Truth<'_>,
    weights: Option<PyReadonlyArray1<'_, f64>>,
    options: Options,
) -> Fallible<Vec<u8>> {
    let model = &template.0;
    let frames = view_frames(&frames)?;
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let (labels, soft) = match &truth {
        Truth::Labels(labels) => (Some(labels.as_slice()?), &[][..]),
        Truth::Soft(table) => (None, table.as_slice()?),
    };
    // Partitions may be sorted, so that one is nothing like the sample.
    let reading = ReadOptions { trust_input: true, classes: None, ..options.reading.parse()? };
    briefly(py, options.n_jobs, || {
        with_new_input(&frames, model, &reading, |input| {
            let offered = input.predictions()?;
            let predictions = offered.aligned_to(model.layout(), &model.needed())?;
            let mut data = match labels {
                Some(labels) => Dataset::new(predictions, labels)?,
                None => Dataset::with_soft_targets(predictions, soft)?,
            };
            if let Some(weights) = weights {
                data = data.weighted(weights)?;
            }
            Ok(Statistics::of(&data)?.to_bytes()?)
        })
    })
}

#[pyfunction]
pub fn merge_statistics(py: Python<'_>, first: &[u8], second: &[u8]) -> Fallible<Vec<u8>> {
    briefly(py, Some(1), || {
        let mut total = Statistics::from_bytes(first)?;
        total.merge(&Statistics::from_bytes(second)?)?;
        Ok(total.to_bytes()?)
    })
}

#[pyfunction]
pub fn fit_statistics(
    py: Python<'_>,
    statistics: &[u8],
    sample: PyRows<'_>,
    options: Options,
) -> Fallible<FitResult> {
    let sample = sample.view()?;
    interruptibly(py, &options, |recipe| {
        sample.with_job(&options, recipe, |recipe, job, training| {
            let trained = workflow::fit_statistics(recipe, Statistics::from_bytes(statistics)?, job)?;
            let notices = crate::Notices::of(&trained, job.data)?;
            Ok(FitResult::new(trained, notices, training))
        })
    })
}
