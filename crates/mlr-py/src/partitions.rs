//! Fits on rows that are spread over Dask's partitions.
//!
//! A sample of the rows settles how all are read. It gives a template, which is a model that needs
//! every classifier, and each partition is read as new input for that.

use crate::input::{PyFrame, PyRows, view_frames, with_new_input};
use crate::model::PyModel;
use crate::notices::Notices;
use crate::options::Options;
use crate::running::{Controls, briefly, with_partitions};
use crate::{Fallible, FitResult};
use mlr::Dataset;
use mlr::stack::{Aim, Measure, Method, Recipe, workflow};
use mlr_io::ReadOptions;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

/// Fails unless the options can be fitted on partitions.
#[pyfunction]
pub fn check_partitioned(options: Options) -> Fallible<()> {
    Ok(workflow::check_partitioned(&options.recipe(&*options.solver()?, Controls::default())?)?)
}

#[pyfunction]
pub fn sample_rows(
    py: Python<'_>,
    rows: usize,
    columns: usize,
    classes: usize,
    options: Options,
) -> Fallible<Bound<'_, PyArray1<usize>>> {
    let solver = options.solver()?;
    let mut recipe = options.recipe(&*solver, Controls::default())?;
    // The aim is not known before the classes are, but any needs held-out rows.
    let some_aim = Aim::Metric(Measure::Accuracy);
    if !options.is_aimless() {
        recipe.aim = &some_aim;
    }
    Ok(workflow::sample_rows(&recipe, rows, columns, classes, options.time_order).into_pyarray(py))
}

#[pyfunction]
pub fn template(py: Python<'_>, sample: PyRows<'_>, options: Options) -> Fallible<PyModel> {
    let sample = sample.view()?;
    briefly(py, options.n_jobs, || {
        let solver = mlr::backend(mlr::DEFAULT_BACKEND)?;
        let recipe = &Recipe::new(Method::Mean, &*solver);
        sample.with_job(&options, recipe, |recipe, job, _| Ok(PyModel(workflow::train(recipe, job)?.model)))
    })
}

#[derive(FromPyObject)]
pub enum Truth<'py> {
    /// Positions among the template's classes.
    Labels(PyReadonlyArray1<'py, u32>),
    Soft(PyReadonlyArray2<'py, f64>),
}

/// One partition's rows.
#[derive(FromPyObject)]
pub struct Partition<'py> {
    frames: Vec<PyFrame<'py>>,
    truth: Truth<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    /// The positions in it of the sample's rows.
    sampled: PyReadonlyArray1<'py, usize>,
}

#[pyfunction]
pub fn answer<'py>(
    py: Python<'py>,
    question: &str,
    partition: Partition<'_>,
    template: &PyModel,
    options: Options,
) -> Fallible<Bound<'py, PyArray1<f64>>> {
    let Partition { frames, truth, weights, sampled } = partition;
    let sampled = sampled.as_slice()?;
    let model = &template.0;
    let frames = view_frames(&frames)?;
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let (labels, soft) = match &truth {
        Truth::Labels(labels) => (Some(labels.as_slice()?), &[][..]),
        Truth::Soft(table) => (None, table.as_slice()?),
    };
    // Partitions may be sorted, so that one is nothing like the sample.
    let reading = ReadOptions { trust_input: true, classes: None, ..options.reading.parse()? };
    let sums = briefly(py, options.n_jobs, || {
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
            Ok(workflow::answer(question, &data, sampled)?)
        })
    })?;
    Ok(sums.into_pyarray(py))
}

/// `ask` takes a question, and returns the total of every partition's answer.
#[pyfunction]
pub fn fit_partitioned(
    py: Python<'_>,
    sample: PyRows<'_>,
    options: Options,
    ask: Py<PyAny>,
) -> Fallible<FitResult> {
    let sample = sample.view()?;
    with_partitions(py, &options, Some(&ask), |recipe, partitions| {
        sample.with_job(&options, recipe, |recipe, job, training| {
            let (trained, rounds) = workflow::train_partitioned(recipe, job, partitions)?;
            let notices = Notices::of(&trained, job.data)?;
            Ok(FitResult { rounds: Some(rounds), ..FitResult::new(trained, notices, training) })
        })
    })
}
