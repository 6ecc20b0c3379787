//! Room for one classifier's converted probabilities.

use crate::{Error, Place, Result};
use memmap2::MmapMut;
use mlr_kernels::{memory, parallel};
use std::io::Write;
use std::ops::{Deref, DerefMut};

/// A copy of fewer values stays on the heap, since a process can map only so many files.
const LEAST_FILE_VALUES: usize = 1 << 15;
/// About how many values are converted between two writes to the file. They are still in the cache by then.
const WRITTEN_VALUES: usize = 1 << 18;
/// Converting a value takes about as long as reading this many.
pub const CONVERSION_WORK: usize = 8;

/// Writes the values of the row with this position.
pub trait RowFiller: Fn(usize, &mut [f64]) -> Result<()> + Sync {}

impl<F: Fn(usize, &mut [f64]) -> Result<()> + Sync> RowFiller for F {}

/// Fills the rows from `first` on. If several fail, the error is the earliest row's.
fn fill_rows(values: &mut [f64], first: usize, width: usize, fill: &impl RowFiller) -> Result<()> {
    let work = CONVERSION_WORK * values.len();
    let stripes = parallel::stripes(values.len() / width, work, parallel::MAX_STRIPES);
    let parts = parallel::split_mut(values, stripes.iter().map(|rows| rows.len() * width));
    let outcomes = parallel::map(stripes.into_iter().zip(parts).collect(), work, |(rows, values)| {
        rows.zip(values.chunks_mut(width)).try_for_each(|(row, values)| fill(first + row, values))
    });
    outcomes.into_iter().collect()
}

/// Numbers on the heap, or in a nameless temporary file that the system can page out.
pub enum Buffer {
    Heap(Vec<f64>),
    /// With the number of values in use.
    File(MmapMut, usize),
}

impl Buffer {
    /// Calls `fill` for each row.
    pub fn on_heap(rows: usize, width: usize, fill: impl RowFiller) -> Result<Self> {
        mlr_core::Error::check_memory("the input", rows * width)?;
        let mut values = memory::lazy_zeros(rows * width);
        fill_rows(&mut values, 0, width, &fill)?;
        Ok(Self::Heap(values))
    }

    /// The same in a file, unless the copy is small or the machine has no temporary folder.
    pub fn in_file(rows: usize, width: usize, fill: impl RowFiller) -> Result<Self> {
        let size = rows * width;
        let Some(Ok(mut file)) = (size >= LEAST_FILE_VALUES).then(tempfile::tempfile) else {
            return Self::on_heap(rows, width, fill);
        };
        let failure = |error| {
            let place = format!(
                "a temporary copy of the input in {} (set by TMPDIR)",
                std::env::temp_dir().display()
            );
            Error::Io { place: Place::file(&place), error }
        };
        // Writing, unlike filling the map, turns a full disk into an error.
        let mut values = Vec::new();
        let height = WRITTEN_VALUES.div_ceil(width);
        for first in (0..rows).step_by(height) {
            values.resize(height.min(rows - first) * width, 0.0);
            fill_rows(&mut values, first, width, &fill)?;
            file.write_all(bytemuck::cast_slice(&values)).map_err(failure)?;
        }
        #[expect(unsafe_code, reason = "mapping a file has no safe form")]
        // SAFETY: the file has no name, so nothing else changes it.
        let map = unsafe { MmapMut::map_mut(&file) };
        Ok(Self::File(map.map_err(failure)?, size))
    }

    pub fn into_vec(self) -> Vec<f64> {
        match self {
            Self::Heap(values) => values,
            Self::File(..) => self.to_vec(),
        }
    }

    /// Keeps the rows that are marked.
    pub fn retain_rows(&mut self, keep: &[bool]) {
        let width = self.len() / keep.len().max(1);
        let mut size = 0;
        for row in (0..keep.len()).filter(|&row| keep[row]) {
            self.copy_within(row * width..(row + 1) * width, size);
            size += width;
        }
        match self {
            Self::Heap(values) => values.truncate(size),
            Self::File(_, used) => *used = size,
        }
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap(values) => values,
            Self::File(map, used) => &bytemuck::cast_slice(map)[..*used],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap(values) => values,
            Self::File(map, used) => &mut bytemuck::cast_slice_mut(map)[..*used],
        }
    }
}
