//! A fit's notices. Most small fits never have theirs read, and finding them takes longer than the fit.

use crate::Fallible;
use crate::failure::in_python_terms;
use crate::running::briefly;
use mlr::Dataset;
use mlr::stack::workflow::{self, Trained};
use pyo3::prelude::*;
use std::sync::Mutex;

/// Up to this many values, a copy of the rows is kept until the notices are read. It takes 8 MB at most.
const KEPT_VALUES: usize = 1 << 20;

enum State {
    Pending(Box<(Trained, Dataset<'static>)>),
    Found(Vec<String>),
}

#[pyclass(frozen, module = "mlr_combine._core")]
pub struct Notices(Mutex<State>);

fn find(trained: &Trained, data: &Dataset<'_>) -> Fallible<Vec<String>> {
    Ok(trained.notices.iter().chain(&workflow::doubts(trained, data)?).map(in_python_terms).collect())
}

impl Notices {
    pub fn of(trained: &Trained, data: &Dataset<'_>) -> Fallible<Self> {
        Ok(Self(Mutex::new(match data.samples() * data.shape().columns() <= KEPT_VALUES {
            true => State::Pending(Box::new((trained.clone(), data.to_static()))),
            false => State::Found(find(trained, data)?),
        })))
    }
}

#[pymethods]
impl Notices {
    fn __iter__<'py>(&self, py: Python<'py>) -> Fallible<Bound<'py, pyo3::types::PyIterator>> {
        Ok(self.sentences(py)?.into_pyobject(py)?.try_iter()?)
    }

    /// It is pickled and copied as a list, so the rows never leave the process.
    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> Fallible<(Bound<'py, pyo3::types::PyType>, (Vec<String>,))> {
        Ok((py.get_type::<pyo3::types::PyList>(), (self.sentences(py)?,)))
    }
}

impl Notices {
    fn sentences(&self, py: Python<'_>) -> Fallible<Vec<String>> {
        briefly(py, Some(1), || {
            let mut state = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            let sentences = match &*state {
                State::Pending(pending) => find(&pending.0, &pending.1)?,
                State::Found(sentences) => sentences.clone(),
            };
            *state = State::Found(sentences.clone());
            Ok(sentences)
        })
    }
}
