//! Writes predictions.

use crate::inert::guarded;
use crate::labels::{is_numbering, numeric_value};
use crate::{Error, NewInput, Place, Result};
use mlr_core::{Conventions, Layout};
use mlr_kernels::parallel;
use npyz::WriterBuilder;
use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

/// How many numbers one thread turns into text at a time.
const PIECE_VALUES: usize = 1 << 14;
/// Writing a number as text takes about as long as reading this many.
const FORMATTING_WORK: usize = 64;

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

/// Writes one prediction for each row of an input, a chunk of rows at a time.
pub struct PredictionWriter<'a> {
    sink: Sink<'a>,
    input: &'a NewInput<'a>,
    /// Each class's label, unless the format has no class.
    labels: Vec<String>,
    classes: usize,
    written: usize,
    first_guarded: Option<String>,
}

enum Sink<'a> {
    Csv(&'a mut dyn Write),
    Npy(npyz::NpyWriter<f64, &'a mut dyn Write>),
}

/// Guards a cell, and notes the first that needed it.
fn guard<'t>(text: &'t str, first_guarded: &mut Option<String>) -> Cow<'t, str> {
    let cell = guarded(text);
    if first_guarded.is_none() && cell != text {
        *first_guarded = Some(text.to_owned());
    }
    cell
}

/// The classes' names, unless those only number the columns and the labels count otherwise.
fn class_headers(layout: &Layout, labels: &[String]) -> Vec<String> {
    let names: Vec<String> = layout.classes().iter().map(Into::into).collect();
    let mean_the_same =
        names.iter().zip(labels).all(|(name, label)| numeric_value(name) == numeric_value(label));
    if is_numbering(&names) && !mean_the_same { labels.to_vec() } else { names }
}

impl<'a> PredictionWriter<'a> {
    /// Writes the header, for a model with this layout and these conventions.
    pub fn start(
        sink: &'a mut dyn Write,
        input: &'a NewInput<'a>,
        layout: &Layout,
        conventions: &Conventions,
        format: OutputFormat,
    ) -> io::Result<Self> {
        let classes = layout.shape().classes();
        let mut labels = conventions.labels_of(layout).values;
        let mut first_guarded = None;
        let sink = if format == OutputFormat::Npy {
            let shape = [input.input.samples() as u64, classes as u64];
            Sink::Npy(npyz::WriteOptions::new().default_dtype().shape(&shape).writer(sink).begin_nd()?)
        } else {
            let headers = class_headers(layout, &labels);
            let names = input.input.id_names().into_iter().chain(headers.iter().map(String::as_str));
            let names = names.chain((format == OutputFormat::CsvWithClass).then_some("predicted"));
            let mut writer = csv::Writer::from_writer(Vec::new());
            writer.write_record(names.map(|name| guard(name, &mut first_guarded).into_owned()))?;
            sink.write_all(&writer.into_inner().map_err(|error| error.into_error())?)?;
            Sink::Csv(sink)
        };
        labels.retain(|_| format == OutputFormat::CsvWithClass);
        Ok(Self { sink, input, labels, classes, written: 0, first_guarded })
    }

    /// Writes the next rows, given as row-major probabilities.
    pub fn write(&mut self, probabilities: &[f64]) -> io::Result<()> {
        let first = self.written;
        self.written += probabilities.len() / self.classes;
        let sink = match &mut self.sink {
            Sink::Npy(writer) => return writer.extend(probabilities.iter().copied()),
            Sink::Csv(sink) => sink,
        };
        let height = PIECE_VALUES.div_ceil(self.classes);
        let pieces = (first..).step_by(height).zip(probabilities.chunks(height * self.classes)).collect();
        let texts = parallel::map(pieces, FORMATTING_WORK * probabilities.len(), |(first, rows)| {
            let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
            let mut first_guarded = None;
            for (row, values) in (first..).zip(rows.chunks(self.classes)) {
                let id = self.input.input.id(row);
                let id: Vec<_> = id.iter().map(|part| guard(part, &mut first_guarded)).collect();
                let label = self
                    .labels
                    .get(mlr_core::likeliest(values))
                    .map(|label| guard(label, &mut first_guarded));
                writer.serialize((&id, values, label.as_slice()))?;
            }
            writer.into_inner().map(|text| (text, first_guarded)).map_err(|error| error.into_error())
        });
        for piece in texts {
            let (text, first_guarded) = piece?;
            sink.write_all(&text)?;
            self.first_guarded = self.first_guarded.take().or(first_guarded);
        }
        Ok(())
    }

    /// Fails unless each row has been written. Returns a warning if any text had to be guarded.
    pub fn finish(self) -> io::Result<Option<String>> {
        let rows = self.input.input.samples();
        if self.written != rows {
            return Err(io::Error::other(format!("{} predictions for {rows} rows", self.written)));
        }
        match self.sink {
            Sink::Csv(sink) => sink.flush()?,
            Sink::Npy(writer) => writer.finish()?,
        }
        Ok(self.first_guarded.map(|text| {
            let guarded = guarded(&text);
            format!("text that a spreadsheet or a terminal would run was guarded, such as {text:?}, which is written as {guarded}")
        }))
    }
}
