//! From bytes to tables and arrays. The format is told by the first bytes, not by the name.

mod dialect;
mod npy;
mod npz;
#[cfg(feature = "parquet")]
mod parquet;
mod text;

pub use npy::Array;

use crate::table::Table;
use crate::{Error, Place, ReadOptions, Result};
use std::io::Read;
use std::path::Path;

/// The most bytes that are read from a pipe, unpacked from an archive or parsed as text.
const MAX_BYTES: u64 = 1 << 34;

/// A file's bytes: mapped if it is a regular file, so that its size does not count against memory.
pub enum Bytes {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

impl Bytes {
    fn open(path: &Path) -> std::io::Result<Self> {
        let file = std::fs::File::open(path)?;
        if file.metadata()?.is_file() {
            let mut options = memmap2::MmapOptions::new();
            // Mapping a small file at once is faster than a page at a time.
            if file.metadata()?.len() <= 1 << 28 {
                options.populate();
            }
            // SAFETY: the map is read-only and every bit pattern is a valid byte or float. As in
            // any program that maps its input, the file must not be changed while it is read.
            #[allow(unsafe_code)]
            return unsafe { options.map(&file) }.map(Self::Mapped);
        }
        let mut bytes = Vec::new();
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(Self::Owned(bytes))
    }
}

/// One table or array of a file.
pub enum Sheet {
    Table(Table),
    Array(Array),
}

/// A file's sheets, each with its own name if the file is an archive.
pub fn open(path: &Path, options: &ReadOptions) -> Result<Vec<(Option<String>, Sheet)>> {
    let file = path.display().to_string();
    let bytes = Bytes::open(path).map_err(|error| Error::Io { place: Place::file(&file), error })?;
    let sheet = match &bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Sheet::Array(Array::parse(file, bytes)?),
        [b'P', b'K', 3, 4, ..] => return npz::read(&file, &bytes),
        #[cfg(feature = "parquet")]
        [b'P', b'A', b'R', b'1', 0x15, ..] => Sheet::Table(parquet::read(file, path)?),
        #[cfg(not(feature = "parquet"))]
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            return Err(Place::file(&file)
                .invalid("this build cannot read Parquet; rebuild with `--features parquet`"));
        }
        _ => Sheet::Table(text::read(file, &bytes, options)?),
    };
    Ok(vec![(None, sheet)])
}

/// Reads a numeric .npy file as its shape and its row-major values.
pub fn read_array(path: &Path) -> Result<(Vec<usize>, Vec<f64>)> {
    match open(path, &ReadOptions::default())?.pop() {
        Some((None, Sheet::Array(array))) => Ok((array.shape.clone(), array.to_f64()?)),
        _ => Err(Place::file(&path.display().to_string()).invalid("this is not a .npy file")),
    }
}
