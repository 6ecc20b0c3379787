//! A fitted model.

use crate::Fallible;
use crate::input::{PyFrame, view_frames, with_new_input};
use crate::options::ReadParameters;
use crate::running::briefly;
use mlr::stack::{Model, Shift};
use mlr_io::{ModelClasses, NewInput, OutputTable};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use std::path::PathBuf;

#[pyclass(frozen, name = "Model", module = "mlr_combine._core")]
pub struct PyModel(pub Model);

#[pyfunction]
pub fn load(path: PathBuf) -> Fallible<PyModel> {
    Ok(PyModel(Model::load(path)?))
}

#[pyfunction]
pub fn model_from_json(text: &str) -> Fallible<PyModel> {
    Ok(PyModel(Model::from_json(text)?))
}

/// New input, and how to take it.
#[derive(FromPyObject)]
struct PredictionRequest<'py> {
    frames: Vec<PyFrame<'py>>,
    reading: ReadParameters,
    n_jobs: Option<i64>,
    /// A new balance of the classes.
    prior: Option<Vec<(String, f64)>>,
}

pub fn as_matrix(py: Python<'_>, values: Vec<f64>, columns: usize) -> Fallible<Bound<'_, PyArray2<f64>>> {
    let rows = values.len() / columns;
    Ok(values.into_pyarray(py).reshape([rows, columns])?)
}

impl PyModel {
    fn serve<T: Send>(
        &self,
        py: Python<'_>,
        request: &PredictionRequest<'_>,
        work: impl FnOnce(&NewInput<'_>, Option<&Shift>) -> Fallible<T> + Send,
    ) -> Fallible<T> {
        let model = &self.0;
        let frames = view_frames(&request.frames)?;
        let reading = request.reading.parse()?;
        let balance = |given: &Vec<_>| ModelClasses::new(model.layout(), model.conventions()).balance(given);
        let balance = request.prior.as_ref().map(balance).transpose()?;
        let shift = balance.map(|balance| model.shift_to(&balance)).transpose()?;
        briefly(py, request.n_jobs, || {
            with_new_input(&frames, model, &reading, |input| work(input, shift.as_ref()))
        })
    }
}

#[pymethods]
impl PyModel {
    /// The probabilities, in the model's own order of classes.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        request: PredictionRequest<'_>,
    ) -> Fallible<Bound<'py, PyArray2<f64>>> {
        let outputs = self.serve(py, &request, |input, shift| {
            let mut outputs = self.0.predict(&input.predictions()?)?;
            shift.iter().for_each(|shift| shift.apply(&mut outputs));
            Ok(outputs)
        })?;
        as_matrix(py, outputs, self.0.layout().shape().classes())
    }

    /// The position of the class that it decides on for each row.
    fn decide<'py>(
        &self,
        py: Python<'py>,
        request: PredictionRequest<'_>,
    ) -> Fallible<Bound<'py, PyArray1<usize>>> {
        let calls = self.serve(py, &request, |input, shift| {
            Ok(self.0.decide(&mut self.0.predict(&input.predictions()?)?, shift)?)
        })?;
        Ok(calls.into_pyarray(py))
    }

    /// Writes a file like a sample submission. Returns a warning if any text had to be guarded.
    fn write_like(
        &self,
        py: Python<'_>,
        request: PredictionRequest<'_>,
        sample: PathBuf,
        path: PathBuf,
        wants: Option<&str>,
    ) -> Fallible<Option<String>> {
        mlr_io::check_output(&path, [sample.as_path()])?;
        let wants = wants.map(str::parse).transpose()?;
        self.serve(py, &request, |input, shift| {
            let predictions = input.predictions()?;
            let table = OutputTable::like(&sample, input, wants, self.0.serves_calls())?;
            let mut warning = None;
            mlr_io::write_atomically(&path, |file| -> Fallible<()> {
                warning = table.write(file, &mut |rows, probabilities| -> Fallible<_> {
                    self.0.predict_into(&table.take(&predictions, rows)?, probabilities)?;
                    Ok(self.0.decide(probabilities, shift)?)
                })?;
                Ok(())
            })?;
            Ok(warning)
        })
    }

    fn save(&self, path: PathBuf) -> Fallible<()> {
        Ok(self.0.save(path)?)
    }

    fn export(&self, path: PathBuf) -> Fallible<()> {
        Ok(self.0.export(path)?)
    }

    fn report(&self) -> Fallible<String> {
        Ok(mlr_report::Report::of_model(&self.0).to_html()?)
    }

    /// What the command's `inspect --json` prints.
    fn overview(&self) -> Fallible<String> {
        Ok(serde_json::to_string(&self.0.overview())?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyAny>, (String,))> {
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
