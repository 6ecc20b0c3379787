//! Writes a table of predictions, a chunk of rows at a time.

use super::OutputFormat;
use super::table::{Cell, OutputTable};
use crate::inert::guarded;
use mlr_core::Predictions;
use mlr_kernels::parallel;
use npyz::WriterBuilder;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

/// How many probabilities are held in memory at a time.
const CHUNK_VALUES: usize = 1 << 19;
/// How many numbers one thread turns into text at a time.
const PIECE_VALUES: usize = 1 << 14;
/// Writing a number as text takes about as long as reading this many.
const FORMATTING_WORK: usize = 64;

/// Writes the row-major probabilities of a range of a table's rows, and returns each one's class.
pub type RowPredictor<'a, E> = dyn FnMut(Range<usize>, &mut [f64]) -> Result<Vec<usize>, E> + 'a;
/// Takes a chunk's first row, its probabilities and its calls.
type ChunkWriter<'a> = dyn FnMut(usize, &[f64], &[usize]) -> io::Result<()> + 'a;

#[derive(Serialize)]
#[serde(untagged)]
enum Value<'a> {
    Text(Cow<'a, str>),
    Number(f64),
}

/// Some rows as CSV, and the first cell among them that had to be guarded.
struct CsvRows {
    writer: csv::Writer<Vec<u8>>,
    first_guarded: Option<String>,
}

impl CsvRows {
    fn new() -> Self {
        Self {
            writer: csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new()),
            first_guarded: None,
        }
    }

    fn guard<'t>(&mut self, text: &'t str) -> Value<'t> {
        let cell = guarded(text);
        if self.first_guarded.is_none() && cell != text {
            self.first_guarded = Some(text.to_owned());
        }
        Value::Text(cell)
    }

    fn write_to(self, sink: &mut dyn Write) -> io::Result<Option<String>> {
        sink.write_all(&self.writer.into_inner().map_err(|error| error.into_error())?)?;
        Ok(self.first_guarded)
    }
}

impl OutputTable<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The input's predictions for a range of our rows.
    pub fn take<'p>(
        &self,
        predictions: &'p Predictions<'_>,
        rows: Range<usize>,
    ) -> mlr_core::Result<Predictions<'p>> {
        match &self.order {
            Some(order) => predictions.take(&order[rows]),
            None => Ok(predictions.slice(rows)),
        }
    }

    /// Writes every row, or fails. Returns a warning if any text had to be guarded.
    pub fn write<E: From<io::Error>>(
        &self,
        sink: &mut dyn Write,
        predict: &mut RowPredictor<'_, E>,
    ) -> Result<Option<String>, E> {
        let classes = self.labels.len();
        let mut probabilities = Vec::new();
        let height = CHUNK_VALUES.div_ceil(classes);
        let mut each_chunk = |write: &mut ChunkWriter<'_>| -> Result<(), E> {
            for first in (0..self.rows).step_by(height) {
                let rows = first..self.rows.min(first + height);
                probabilities.resize(rows.len() * classes, 0.0);
                let calls = predict(rows.clone(), &mut probabilities)?;
                if calls.len() != rows.len() || calls.iter().any(|&call| call >= classes) {
                    return Err(io::Error::other("each row must get one class").into());
                }
                write(first, &probabilities, &calls)?;
            }
            Ok(())
        };
        if self.format == OutputFormat::Npy {
            let shape = [self.rows as u64, classes as u64];
            let mut writer =
                npyz::WriteOptions::<f64>::new().default_dtype().shape(&shape).writer(sink).begin_nd()?;
            each_chunk(&mut |_, probabilities, _| writer.extend(probabilities.iter().copied()))?;
            return Ok(writer.finish().map(|()| None)?);
        }

        let mut header = CsvRows::new();
        let names: Vec<Value<'_>> = self.columns.iter().map(|(name, _)| header.guard(name)).collect();
        header.writer.serialize(names).map_err(io::Error::from)?;
        let mut first_guarded = header.write_to(sink)?;
        each_chunk(&mut |first, probabilities, calls| {
            let height = PIECE_VALUES.div_ceil(classes);
            let pieces = (first..)
                .step_by(height)
                .zip(probabilities.chunks(height * classes).zip(calls.chunks(height)));
            let work = FORMATTING_WORK * probabilities.len();
            for piece in parallel::map(pieces.collect(), work, |(first, (rows, calls))| {
                self.format_rows(first, rows, calls)
            }) {
                let guarded = piece?.write_to(sink)?;
                first_guarded = first_guarded.take().or(guarded);
            }
            Ok(())
        })?;
        sink.flush()?;
        Ok(first_guarded.map(|text| {
            format!("text that a spreadsheet or a terminal would run was guarded, such as {text:?}, which is written as {}", guarded(&text))
        }))
    }

    fn format_rows(&self, first: usize, probabilities: &[f64], calls: &[usize]) -> io::Result<CsvRows> {
        let mut piece = CsvRows::new();
        for (row, (probabilities, &call)) in (first..).zip(probabilities.chunks(self.labels.len()).zip(calls))
        {
            let id = (self.ids)(row);
            let value = |&(_, cell): &(String, Cell)| match cell {
                Cell::Id(part) => piece.guard(id.get(part).map_or("", |part| part)),
                Cell::Probability(class) => Value::Number(probabilities[class]),
                Cell::Class => piece.guard(&self.labels[call]),
            };
            let values: Vec<Value<'_>> = self.columns.iter().map(value).collect();
            piece.writer.serialize(values)?;
        }
        Ok(piece)
    }
}
