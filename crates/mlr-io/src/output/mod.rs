//! Writes predictions: where to, in which format, and in which columns.

mod like;
mod table;
mod writer;

pub use like::Wants;
pub use table::OutputTable;
pub use writer::RowPredictor;

use crate::{Error, Place, Result};
use std::path::Path;

/// Fails if `output` cannot be written, or would replace one of `inputs` by any name or link.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let place = || Place::file(&output.display().to_string());
    // Comparing opens both files, which would block on a pipe.
    let is_same = |input: &Path| input.is_file() && same_file::is_same_file(output, input).unwrap_or(false);
    let is_within = |input: &Path| {
        let folder = std::path::absolute(output).ok().and_then(|path| path.parent()?.canonicalize().ok());
        input.is_dir()
            && folder.zip(input.canonicalize().ok()).is_some_and(|(folder, input)| folder.starts_with(input))
    };
    if inputs.into_iter().any(|input| output.is_file() && (is_same(input) || is_within(input))) {
        return Err(place().invalid("this is one of the inputs; write to another file"));
    }
    mlr_core::check_writable(output).map_err(|error| Error::Unwritable { place: place(), error })
}

/// A format for predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// A header, any ids, and a column for each class.
    Csv,
    /// The same, with the likeliest class in a column `predicted`.
    CsvWithClass,
    /// An N×Q array of float64.
    Npy,
}

impl OutputFormat {
    /// The format that a file's name asks for. Standard output has none, and gets CSV.
    pub fn for_path(path: Option<&Path>, with_class: bool) -> Result<Self> {
        let extension = path.and_then(Path::extension).unwrap_or_default().to_string_lossy().to_lowercase();
        let refuse =
            |problem| Err(Place::file(&path.unwrap_or(Path::new("")).display().to_string()).invalid(problem));
        match extension.as_str() {
            "npz" | "parquet" | "xlsx" | "tsv" => refuse("predictions are written as .csv or .npy"),
            "npy" if with_class => refuse("--with-class needs CSV output"),
            "npy" => Ok(Self::Npy),
            _ if with_class => Ok(Self::CsvWithClass),
            _ => Ok(Self::Csv),
        }
    }
}
