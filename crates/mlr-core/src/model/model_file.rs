//! The versioned JSON file that every kind of model shares.

use super::migration;
use crate::{Conventions, Error, FitRecord, Layout, Result, write_atomically};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::Path;

const FORMAT: &str = "mlr-model";
const VERSION: u64 = 2;
/// Room for some ten million parameters. It keeps a wrong path from filling the memory.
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

#[derive(Serialize)]
struct Signed<'a, R> {
    #[serde(flatten)]
    signature: Signature,
    #[serde(flatten)]
    model: &'a ModelFile<R>,
}

fn invalid(error: serde_json::Error) -> Error {
    Error::ModelFile(error.to_string())
}

impl<R: Serialize + DeserializeOwned> ModelFile<R> {
    /// The text of the file. Numbers round-trip exactly.
    pub fn to_json(&self) -> Result<String> {
        let signed = Signed { signature: Signature { format: FORMAT.into(), version: VERSION }, model: self };
        let text = serde_json::to_string_pretty(&signed).map_err(invalid)? + "\n";
        check_size(text.len() as u64)?;
        Ok(text)
    }

    /// Reads the text of a file, checking its version first.
    pub fn from_json(text: &[u8]) -> Result<Self> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let Signature { format, version } = serde_json::from_slice(text).map_err(invalid)?;
        if format != FORMAT {
            return Err(Error::ModelFile(format!("its format is {format:?}, not {FORMAT:?}")));
        }
        let file: Self = match version {
            VERSION => serde_json::from_slice(text).map_err(invalid)?,
            1 => migration::from_version_1(serde_json::from_slice(text).map_err(invalid)?)?,
            _ => {
                return Err(Error::ModelFile(format!(
                    "its format version is {version}, and this release reads 1 to {VERSION}; upgrade mlr"
                )));
            }
        };
        file.input.check(file.layout.shape())?;
        Ok(file)
    }

    /// Writes the file. A failure leaves any earlier one whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let text = self.to_json()?;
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
