//! The versioned JSON file that every kind of model shares.

use crate::{Conventions, Error, FitRecord, Layout, Result, write_atomically};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::Read;
use std::path::Path;

const FORMAT: &str = "mlr-model";
const VERSION: u64 = 1;
const MAX_BYTES: usize = 1 << 30;

/// A model as it is stored. `R` is the rule that maps inputs to probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelFile<R> {
    /// The name of the method that fitted it.
    pub method: String,
    /// The classifiers and classes.
    pub layout: Layout,
    /// How the training input was read.
    pub input: Conventions,
    /// The certificate, if a solver took part.
    pub fit: Option<FitRecord>,
    /// The fitted function.
    pub rule: R,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    format: String,
    version: u64,
}

fn invalid(error: serde_json::Error) -> Error {
    Error::ModelFile(error.to_string())
}

impl<R: Serialize + DeserializeOwned> ModelFile<R> {
    /// The text of the file. Numbers round-trip exactly.
    pub fn to_json(&self) -> Result<String> {
        let mut text = format!("{{\n  \"format\": \"{FORMAT}\",\n  \"version\": {VERSION}");
        if let Value::Object(fields) = serde_json::to_value(self).map_err(invalid)? {
            for (name, value) in &fields {
                text += &format!(",\n  \"{name}\": ");
                write_readably(value, 1, &mut text);
            }
        }
        Ok(text + "\n}\n")
    }

    /// Reads the text of a file, checking its version first.
    pub fn from_json(text: &[u8]) -> Result<Self> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let Signature { format, version } = serde_json::from_slice(text).map_err(invalid)?;
        if format != FORMAT {
            return Err(Error::ModelFile(format!("its format is {format:?}, not {FORMAT:?}")));
        }
        if version != VERSION {
            return Err(Error::ModelFile(format!(
                "its format version is {version}, and this release reads version {VERSION}; upgrade mlr"
            )));
        }
        let file: Self = serde_json::from_slice(text).map_err(invalid)?;
        file.input.check(file.layout.shape())?;
        Ok(file)
    }

    /// Writes the file. A failure leaves any earlier one whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let text = self.to_json()?;
        check_size(text.len() as u64)?;
        write_atomically(path, |file| file.write_all(text.as_bytes()))
            .map_err(|error| Error::Io { path: path.into(), error })
    }

    /// Reads the file.
    pub fn load(path: &Path) -> Result<Self> {
        let failed = |error| Error::Io { path: path.into(), error };
        let file = std::fs::File::open(path).map_err(failed)?;
        check_size(file.metadata().map_err(failed)?.len())?;
        let mut text = Vec::new();
        file.take(MAX_BYTES as u64).read_to_end(&mut text).map_err(failed)?;
        Self::from_json(&text)
    }
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES as u64 {
        return Err(Error::TooMany { what: "bytes in a model file", limit: MAX_BYTES, found: bytes.into() });
    }
    Ok(())
}

/// Indents like serde_json's pretty printer, but keeps a list of plain values on one line.
fn write_readably(value: &Value, depth: usize, text: &mut String) {
    let (items, brackets): (Vec<_>, _) = match value {
        Value::Object(fields) if !fields.is_empty() => {
            (fields.iter().map(|(name, value)| (format!("\"{name}\": "), value)).collect(), ['{', '}'])
        }
        Value::Array(items) if items.iter().any(|item| item.is_array() || item.is_object()) => {
            (items.iter().map(|item| (String::new(), item)).collect(), ['[', ']'])
        }
        plain => return *text += &plain.to_string(),
    };
    for (index, (label, item)) in items.into_iter().enumerate() {
        text.push(if index == 0 { brackets[0] } else { ',' });
        *text += &format!("\n{}{label}", "  ".repeat(depth + 1));
        write_readably(item, depth + 1, text);
    }
    *text += &format!("\n{}{}", "  ".repeat(depth), brackets[1]);
}
