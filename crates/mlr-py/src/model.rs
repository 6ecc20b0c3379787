//! A fitted model.

use crate::Outcome;
use crate::input::{PyFrame, view_frames, with_new_input};
use crate::options::ReadParameters;
use crate::running::briefly;
use mlr::stack::Model;
use numpy::{IntoPyArray, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use std::path::PathBuf;

#[pyclass(frozen, name = "Model", module = "mlr_combine._core")]
pub struct PyModel(pub Model);

#[pyfunction]
pub fn load(path: PathBuf) -> Outcome<PyModel> {
    Ok(PyModel(Model::load(path)?))
}

#[pyfunction]
pub fn model_from_json(text: &str) -> Outcome<PyModel> {
    Ok(PyModel(Model::from_json(text)?))
}

#[pymethods]
impl PyModel {
    /// The probabilities, in the model's own order of classes.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        frames: Vec<PyFrame<'_>>,
        reading: ReadParameters,
        n_jobs: Option<i64>,
    ) -> Outcome<Bound<'py, PyArray2<f64>>> {
        let frames = view_frames(&frames)?;
        let outputs = briefly(py, n_jobs, || {
            with_new_input(&frames, &self.0, &reading.parse()?, |input| {
                Ok(self.0.predict(&input.predictions()?)?)
            })
        })?;
        let classes = self.0.layout().shape().classes();
        let rows = outputs.len() / classes;
        Ok(outputs.into_pyarray(py).reshape([rows, classes])?)
    }

    fn save(&self, path: PathBuf) -> Outcome<()> {
        Ok(self.0.save(path)?)
    }

    fn report(&self) -> Outcome<String> {
        Ok(mlr_report::Report::of_model(&self.0).to_html()?)
    }

    /// What the command's `inspect --json` prints.
    fn overview(&self) -> Outcome<String> {
        Ok(serde_json::to_string(&self.0.overview())?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Outcome<(Bound<'py, PyAny>, (String,))> {
        Ok((py.import("mlr_combine._core")?.getattr("model_from_json")?, (self.0.to_json()?,)))
    }

    /// The labels' type, and each class's label.
    #[getter]
    fn labels(&self) -> (&'static str, Vec<String>) {
        let labels = self.0.conventions().labels_of(self.0.layout());
        (labels.kind.name(), labels.values)
    }

    #[getter]
    fn members(&self) -> Vec<String> {
        self.0.members()
    }

    #[getter]
    fn classifiers(&self) -> usize {
        self.0.layout().shape().classifiers()
    }

    /// The number of columns of predictions, if they stood side by side in training.
    #[getter]
    fn width(&self) -> Option<usize> {
        let conventions = self.0.conventions();
        conventions.reading.is_wide.then(|| conventions.classifiers.iter().map(|own| own.columns.len()).sum())
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray3<f64>>>> {
        let array = |v: mlr::Coefficients| {
            let shape = v.shape();
            v.as_slice().to_vec().into_pyarray(py).reshape([
                shape.classes(),
                shape.classifiers(),
                shape.classes(),
            ])
        };
        self.0.mixture().map(mlr::Mixture::coefficients).map(array).transpose()
    }
}
