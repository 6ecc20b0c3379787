//! Rust's errors as Python's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The command's flags that messages name, as Python spells them. A longer one comes before its prefix.
const SPELLINGS: [(&str, &str); 14] = [
    ("--methods", "methods="),
    ("--missing drop", "missing=\"drop\""),
    ("--missing mean", "missing=\"mean\""),
    ("--trust-input", "trust_input=True"),
    ("--positive ", "positive="),
    ("--positive", "positive="),
    ("--method auto", "AutoCombiner"),
    ("--wants", "wants="),
    ("--values", "values="),
    ("--classes", "classes="),
    ("--labels-from 0|1", "classes="),
    ("--columns", "columns="),
    ("--ignore", "ignore="),
    ("after its file, or by --names", "by its key"),
];

pub fn in_python_terms(message: &impl ToString) -> String {
    SPELLINGS
        .into_iter()
        .fold(message.to_string(), |message, (flag, parameter)| message.replace(flag, parameter))
}

/// Any Rust error, on its way to becoming an exception with the same message.
pub struct Failure(Box<dyn std::error::Error + Send + Sync>);

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Box::new(error))
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(error): Failure) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(exception) => return *exception,
            Err(error) => error,
        };
        if let Some(mlr::Error::Io { error: cause, .. }) = error.downcast_ref() {
            return std::io::Error::new(cause.kind(), error.to_string()).into();
        }
        PyValueError::new_err(in_python_terms(&error))
    }
}
