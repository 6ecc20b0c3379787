//! Everything that the quadratic cost needs from the rows, in a form that adds up.

use super::sums::{self, add_sums};
use crate::{Coefficients, Dataset, Error, Layout, Result, Shape, WeightTotals};
use mlr_kernels::{add, memory};
use serde::{Deserialize, Serialize};

/// Sufficient statistics of the quadratic cost: the sums behind A and b of equation 6.
///
/// They can be gathered chunk by chunk, merged and sent elsewhere, so the rows never need to be in
/// memory together. Their size is (PQ)² + PQ² numbers, whatever the number of rows.
#[derive(Clone, Debug)]
pub struct Statistics {
    pub(super) header: StatisticsHeader,
    /// `Σ w F(x)ᵀF(x)`, column-major. Only the lower triangle counts.
    pub(super) gram: Vec<f64>,
    /// `Σ w y_k F(x)`.
    pub(super) cross: Coefficients,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StatisticsHeader {
    pub layout: Layout,
    pub totals: WeightTotals,
    /// `Σ w ‖y‖²`.
    pub target_squares: f64,
}

/// A bound on the rows in a tile of the pass, whose highest tile has 127 groups of eight.
const TILE_ROWS: u64 = 1_024;
/// The numbers in the header.
const SCALARS: usize = 3;
const SIGNATURE: &[u8] = b"mlr-statistics 1\n";

impl Statistics {
    /// The statistics of no rows.
    pub fn new(layout: &Layout) -> Result<Self> {
        let size = layout.shape().columns().saturating_pow(2);
        Error::check_memory("the Gram matrix", size)?;
        let header =
            StatisticsHeader { layout: layout.clone(), totals: WeightTotals::default(), target_squares: 0.0 };
        Ok(Self {
            header,
            gram: memory::zeros(size),
            cross: Coefficients::from_vec(layout.shape(), memory::zeros(layout.shape().coefficients()))?,
        })
    }

    /// The statistics of one data set.
    pub fn of(data: &Dataset<'_>) -> Result<Self> {
        let mut statistics = Self::new(data.predictions().layout())?;
        statistics.add(data)?;
        Ok(statistics)
    }

    /// About how many bytes it takes to gather the statistics of `data`, and to fit from them.
    pub fn memory_estimate(data: &Dataset<'_>) -> u64 {
        let shape = data.shape();
        let coefficients = shape.coefficients() as u64;
        let columns = shape.columns() as u64;
        // v, its gradient and b; the Gram matrix and a tile; and the partial sums.
        let values = 3 * coefficients + columns * (columns + TILE_ROWS) + sums::memory(data);
        values * size_of::<f64>() as u64
    }

    /// Adds a chunk of rows, which must have the same layout.
    pub fn add(&mut self, data: &Dataset<'_>) -> Result<()> {
        let totals = data.totals();
        let target_squares = data.target_squares();
        self.add_header(&StatisticsHeader {
            layout: data.predictions().layout().clone(),
            totals,
            target_squares,
        })?;
        add_sums(data, &mut self.gram, &mut self.cross)
    }

    /// Adds the statistics of other rows, which must have the same layout.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.add_header(&other.header)?;
        add(&mut self.gram, &other.gram);
        add(self.cross.as_mut_slice(), other.cross.as_slice());
        Ok(())
    }

    fn add_header(&mut self, other: &StatisticsHeader) -> Result<()> {
        self.layout().shape().check_same(other.layout.shape())?;
        if *self.layout() != other.layout {
            return Err(Error::Statistics(
                "the classifiers or classes have other names or another order".into(),
            ));
        }
        self.header.totals.sum += other.totals.sum;
        self.header.totals.squares += other.totals.squares;
        self.header.target_squares += other.target_squares;
        Ok(())
    }

    /// The names.
    pub fn layout(&self) -> &Layout {
        &self.header.layout
    }

    /// The total weight of each class.
    pub fn class_weights(&self) -> Vec<f64> {
        // The first classifier's outputs sum to one on each row.
        self.cross().rows().map(|row| row[..self.layout().shape().classes()].iter().sum()).collect()
    }

    /// Σw and Σw².
    pub fn totals(&self) -> WeightTotals {
        self.header.totals
    }

    /// `Σ w y_k F(x)` for each class k.
    pub fn cross(&self) -> &Coefficients {
        &self.cross
    }

    /// The numbers alone, which add up over partitions.
    pub fn to_sums(&self) -> Vec<f64> {
        let StatisticsHeader { totals, target_squares, .. } = self.header;
        [totals.sum, totals.squares, target_squares].into_iter().chain(self.values()).collect()
    }

    /// How many of those there are.
    pub fn sum_count(shape: Shape) -> usize {
        SCALARS + shape.columns() * (shape.columns() + 1) / 2 + shape.coefficients()
    }

    /// From the total of every partition's [`to_sums`](Self::to_sums).
    pub fn from_sums(layout: &Layout, sums: &[f64]) -> Result<Self> {
        Error::check_length("sums of the statistics", Self::sum_count(layout.shape()), sums.len())?;
        let totals = WeightTotals { sum: sums[0], squares: sums[1] };
        let header = StatisticsHeader { layout: layout.clone(), totals, target_squares: sums[2] };
        Self::from_values(header, sums[SCALARS..].iter().copied())
    }

    /// The lower triangle of the Gram matrix, and then the cross products.
    fn values(&self) -> impl Iterator<Item = f64> {
        let columns = self.layout().shape().columns();
        let lower = self.gram.chunks(columns).enumerate().flat_map(|(column, values)| &values[column..]);
        lower.chain(self.cross.as_slice()).copied()
    }

    fn from_values(header: StatisticsHeader, values: impl Iterator<Item = f64>) -> Result<Self> {
        let columns = header.layout.shape().columns();
        let mut read = Self { header: header.clone(), ..Self::new(&header.layout)? };
        let lower =
            read.gram.chunks_mut(columns).enumerate().flat_map(|(column, values)| &mut values[column..]);
        for (slot, value) in lower.chain(read.cross.as_mut_slice()).zip(values) {
            *slot = value;
        }
        Ok(read)
    }

    /// A signature line, a line of JSON, and then little-endian numbers.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = SIGNATURE.to_vec();
        serde_json::to_writer(&mut bytes, &self.header)
            .map_err(|error| Error::Statistics(error.to_string()))?;
        bytes.push(b'\n');
        bytes.extend(self.values().flat_map(f64::to_le_bytes));
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::Statistics("the bytes are damaged or of another format".into());
        let mut parts = bytes.strip_prefix(SIGNATURE).ok_or_else(damaged)?.splitn(2, |&byte| byte == b'\n');
        let header: StatisticsHeader =
            serde_json::from_slice(parts.next().unwrap_or_default()).map_err(|_| damaged())?;
        let shape = header.layout.shape();
        let body = parts.next().unwrap_or_default();
        let columns = shape.columns();
        let values = body.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
        let scalars = [header.totals.sum, header.totals.squares, header.target_squares];
        let triangle = columns as u128 * (columns as u128 + 1) / 2;
        let is_whole =
            body.len() as u128 == (triangle + shape.coefficients() as u128) * size_of::<f64>() as u128;
        let are_sums = values.clone().chain(scalars).all(|value| value.is_finite() && value >= 0.0);
        if !(is_whole && are_sums) {
            return Err(damaged());
        }
        Self::from_values(header, values)
    }
}
