//! Errors that say where the fault is and what to do.

use crate::printable;
use std::fmt;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A position in a user's file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, with the array's name if it is inside an archive.
    pub file: String,
    /// A line of text counted from 1, or a row of an array counted from 0.
    pub row: Option<String>,
    /// The column's name, or its number.
    pub column: Option<String>,
}

impl Place {
    pub(crate) fn file(file: &str) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }

    pub(crate) fn invalid(self, problem: impl Into<String>) -> Error {
        Error::Invalid { place: self, problem: problem.into() }
    }

    pub(crate) fn ambiguous(self, question: impl Into<String>, flag: &'static str) -> Error {
        Error::Ambiguous { place: self, question: question.into(), flag }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.file))?;
        self.row.iter().try_for_each(|row| write!(f, ", {row}"))?;
        self.column.iter().try_for_each(|column| write!(f, ", column {column}"))
    }
}

/// Why files could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Error {
    #[error("{place}: {error}")]
    Io { place: Place, error: std::io::Error },

    #[error("cannot write {place}: {error}")]
    Unwritable { place: Place, error: std::io::Error },

    #[error("{place}: {problem}")]
    Invalid { place: Place, problem: String },

    #[error("{place}: {question}; say which with {flag}")]
    Ambiguous { place: Place, question: String, flag: &'static str },

    #[error(transparent)]
    Core(#[from] mlr_core::Error),
}

/// A short, quoted list for a message.
pub(crate) fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<String> = names.by_ref().take(8).map(|name| quote(name.as_ref())).collect();
    shown.extend(names.next().map(|_| "…".to_owned()));
    shown.join(", ")
}

/// A user's text in quotes, escaped and cut to a readable length.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
