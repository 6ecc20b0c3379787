//! Writes predictions, and keeps users' text from acting as anything but text.

use crate::{Input, Place, Result};
use mlr_core::Names;
use mlr_core::kernels::parallel;
use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

/// Text with its control and direction characters escaped, so that a terminal only shows it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Fails if writing `output` would replace one of `inputs`, by any name or link.
pub fn check_not_an_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    // Comparing opens both files, which would block on a pipe.
    let is_same = |input: &Path| input.is_file() && same_file::is_same_file(output, input).unwrap_or(false);
    if output.is_file() && inputs.into_iter().any(is_same) {
        return Err(Place::file(&output.display().to_string())
            .invalid("this is one of the inputs; write to another file"));
    }
    Ok(())
}

/// A format for predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// A header, any ids, a column for each class and, if asked for, the likeliest class.
    Csv {
        /// Whether to add the `predicted` column.
        with_class: bool,
    },
    /// An N×Q array of float64.
    Npy,
}

/// Writes predictions a chunk of rows at a time.
pub struct PredictionWriter<'a> {
    sink: &'a mut dyn Write,
    input: &'a Input,
    classes: &'a Names,
    format: OutputFormat,
    written: usize,
}

/// A cell that a spreadsheet would not run as a formula, nor a terminal as a command.
fn inert(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && text.trim().parse::<f64>().is_err();
    if is_formula { format!("'{text}").into() } else { text }
}

impl<'a> PredictionWriter<'a> {
    /// Writes the header for one prediction of each row of `input`.
    pub fn start(
        sink: &'a mut dyn Write,
        input: &'a Input,
        classes: &'a Names,
        format: OutputFormat,
    ) -> io::Result<Self> {
        match format {
            OutputFormat::Csv { with_class } => {
                let names = input
                    .id_name()
                    .map(Cow::from)
                    .into_iter()
                    .chain(classes.iter())
                    .chain(with_class.then_some("predicted".into()));
                let mut writer = csv::Writer::from_writer(Vec::new());
                writer.write_record(names.map(|name| inert(&name).into_owned()))?;
                sink.write_all(&writer.into_inner().map_err(|error| error.into_error())?)?;
            }
            OutputFormat::Npy => {
                let (order, shape) =
                    (if cfg!(target_endian = "big") { '>' } else { '<' }, (input.samples(), classes.count()));
                let header =
                    format!("{{'descr': '{order}f8', 'fortran_order': False, 'shape': {shape:?}, }}");
                sink.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
                sink.write_all(format!("{header:117}\n").as_bytes())?;
            }
        }
        Ok(Self { sink, input, classes, format, written: 0 })
    }

    /// Writes the next rows, given as row-major probabilities.
    pub fn write(&mut self, probabilities: &[f64]) -> io::Result<()> {
        let (width, first) = (self.classes.count(), self.written);
        self.written += probabilities.len() / width;
        let OutputFormat::Csv { with_class } = self.format else {
            return self.sink.write_all(bytemuck::cast_slice(probabilities));
        };
        let (input, classes, has_ids) = (self.input, self.classes, self.input.id_name().is_some());
        let height = ((1 << 14) / width).max(1);
        let pieces = parallel::map(
            probabilities.chunks(height * width).enumerate().collect(),
            64 * probabilities.len(),
            |(index, rows)| {
                let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
                for (row, values) in (first + index * height..).zip(rows.chunks(width)) {
                    let id = has_ids.then(|| input.id(row).unwrap_or_default());
                    let class = with_class.then(|| classes.get(mlr_core::likeliest(values)));
                    let (id, class) = (id.as_deref().map(inert), class.as_deref().map(inert));
                    writer.serialize((id.as_slice(), values, class.as_slice()))?;
                }
                writer.into_inner().map_err(|error| error.into_error())
            },
        );
        pieces.into_iter().try_for_each(|piece| self.sink.write_all(&piece?))
    }
}
