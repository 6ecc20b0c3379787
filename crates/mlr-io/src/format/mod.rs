//! From bytes to tables and arrays. The format is told by the first bytes, not by the name.

mod dialect;
mod npy;
mod npz;
#[cfg(feature = "parquet")]
mod parquet;
mod text;

pub use npy::Array;

use crate::table::Table;
use crate::{Coded, Error, Place, ReadOptions, Result};
use mlr_core::Reading;
use std::io::Read;
use std::path::Path;

/// The most bytes that are read from a pipe, unpacked from an archive or parsed as text.
const MAX_BYTES: u64 = 1 << 34;

/// A file of up to this size is mapped at once, which is faster than a page at a time.
const POPULATED_BYTES: u64 = 1 << 28;

/// An input's bytes. A regular file is mapped, so that its size does not count against memory.
pub enum Bytes<'a> {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
    Borrowed(&'a [u8]),
}

impl std::ops::Deref for Bytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
            Self::Borrowed(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Bytes<'static> {
    fn open(path: &Path) -> Result<Self> {
        Self::map_or_read(path)
            .map_err(|error| Error::Io { place: Place::file(&path.display().to_string()), error })
    }

    fn map_or_read(path: &Path) -> std::io::Result<Self> {
        let file = std::fs::File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            let mut options = memmap2::MmapOptions::new();
            if metadata.len() <= POPULATED_BYTES {
                options.populate();
            }
            #[expect(unsafe_code, reason = "mapping a file has no safe form")]
            // SAFETY: the map is read-only and every bit pattern is a valid byte or float. As in
            // any program that maps its input, the file must not be changed while it is read.
            return unsafe { options.map(&file) }.map(Self::Mapped);
        }
        let mut bytes = Vec::new();
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(Self::Owned(bytes))
    }
}

/// One table or array of an input.
pub enum Sheet<'a> {
    Table(Table),
    Array(Array<'a>),
    /// One column from memory, with the name that messages use.
    Coded(String, Coded),
    /// An array in an archive, of a type that cannot be predictions or labels.
    Unreadable(String),
}

/// A file's sheets, each with its own name if the file is an archive. A folder is a Parquet table.
pub fn open(
    path: &Path,
    options: &ReadOptions,
    remembered: &Reading,
) -> Result<Vec<(Option<String>, Sheet<'static>)>> {
    let file = path.display().to_string();
    if path.is_dir() {
        return Ok(vec![(None, Sheet::Table(parquet::read_folder(file, path)?))]);
    }
    let bytes = Bytes::open(path)?;
    let sheet = match &bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Sheet::Array(Array::parse(file, bytes)?),
        [b'P', b'K', 3, 4, ..] => return npz::read(&file, &bytes),
        [b'P', b'A', b'R', b'1', 0x15, ..] | [b'P', b'A', b'R', b'1', .., b'P', b'A', b'R', b'1'] => {
            Sheet::Table(parquet::read(file, bytes)?)
        }
        _ => Sheet::Table(text::read(file, &bytes, options, remembered)?),
    };
    Ok(vec![(None, sheet)])
}

#[cfg(not(feature = "parquet"))]
mod parquet {
    use super::{Bytes, Path, Place, Result, Table};

    pub fn read(file: String, _: Bytes<'static>) -> Result<Table> {
        Err(Place::file(&file).invalid("this build cannot read Parquet; rebuild with `--features parquet`"))
    }

    pub fn read_folder(file: String, _: &Path) -> Result<Table> {
        read(file, Bytes::Borrowed(&[]))
    }
}

/// Reads a numeric .npy file as its shape and its row-major values.
pub fn read_array(path: &Path) -> Result<(Vec<usize>, Vec<f64>)> {
    match open(path, &ReadOptions::default(), &Reading::default())?.pop() {
        Some((None, Sheet::Array(array))) => Ok((array.shape.clone(), array.to_f64()?)),
        _ => Err(Place::file(&path.display().to_string()).invalid("this is not a .npy file")),
    }
}

/// A file that is one table with a header.
pub fn read_table(path: &Path) -> Result<Table> {
    let Some((_, Sheet::Table(mut table))) = open(path, &ReadOptions::default(), &Reading::default())?.pop()
    else {
        return Err(Place::file(&path.display().to_string()).invalid("it must be a table with a header"));
    };
    if table.is_undecided() {
        table.take_header();
    }
    Ok(table)
}
