//! A fitted model.

use crate::Outcome;
use crate::arrays::Inputs;
use mlr::Names;
use numpy::{IntoPyArray, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use std::path::PathBuf;

#[pyclass(frozen, module = "mlr_combine._core")]
pub struct Model(pub mlr::stack::Model);

#[pyfunction]
pub fn load(path: PathBuf) -> Outcome<Model> {
    Ok(Model(mlr::stack::Model::load(path)?))
}

#[pyfunction]
pub fn model_from_json(text: &str) -> Outcome<Model> {
    Ok(Model(mlr::stack::Model::from_json(text)?))
}

fn listed(names: &Names) -> Vec<String> {
    names.iter().map(Into::into).collect()
}

#[pymethods]
impl Model {
    fn predict<'py>(&self, py: Python<'py>, inputs: Inputs<'_>) -> Outcome<Bound<'py, PyArray2<f64>>> {
        let (inputs, classes) = (inputs.borrow()?, self.0.layout().shape().classes());
        let outputs = py.detach(|| self.0.predict(&inputs.predictions()?))?;
        let rows = outputs.len() / classes;
        Ok(outputs.into_pyarray(py).reshape([rows, classes])?)
    }

    fn save(&self, path: PathBuf) -> Outcome<()> {
        Ok(self.0.save(path)?)
    }

    fn report(&self) -> Outcome<String> {
        Ok(mlr_report::Report::of_model(&self.0).to_html()?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Outcome<(Bound<'py, PyAny>, (String,))> {
        Ok((py.import("mlr_combine._core")?.getattr("model_from_json")?, (self.0.to_json()?,)))
    }

    #[getter]
    fn method(&self) -> &'static str {
        self.0.method().name()
    }

    #[getter]
    fn values(&self) -> &'static str {
        self.0.conventions().values.name()
    }

    #[getter]
    fn positive(&self) -> Option<usize> {
        self.0.conventions().positive
    }

    #[getter]
    fn has_names(&self) -> bool {
        matches!(self.0.layout().classifiers(), Names::Given(_))
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        listed(self.0.layout().classes())
    }

    #[getter]
    fn classifiers(&self) -> Vec<String> {
        listed(self.0.layout().classifiers())
    }

    #[getter]
    fn members(&self) -> Vec<String> {
        self.0.members()
    }

    #[getter]
    fn needed(&self) -> Vec<usize> {
        self.0.needed()
    }

    #[getter]
    fn temperature(&self) -> Option<f64> {
        self.0.temperature()
    }

    /// The status, objective, gap, iterations and loss.
    #[getter]
    fn record(&self) -> Option<(&'static str, f64, f64, usize, Option<&'static str>)> {
        self.0.record().map(|record| {
            (
                record.status.name(),
                record.objective,
                record.gap,
                record.iterations,
                record.loss.map(mlr::Loss::name),
            )
        })
    }

    #[getter]
    fn weights(&self) -> Option<Vec<f64>> {
        self.0.mixture().map(mlr::Mixture::weights)
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray3<f64>>>> {
        let array = |v: mlr::Coefficients| {
            let (classifiers, classes) = (v.shape().classifiers(), v.shape().classes());
            v.as_slice().to_vec().into_pyarray(py).reshape([classes, classifiers, classes])
        };
        self.0.mixture().map(mlr::Mixture::coefficients).map(array).transpose()
    }
}
