//! The training rows in tiles, with their targets and weights.
//!
//! The rows of a tile are on the same side of every split, so a fold is a choice of tiles and copies nothing.

use crate::elsewhere::Elsewhere;
use crate::fitting::Fitting;
use crate::rule::features::tile_rows;
use crate::split::{Split, members};
use mlr_core::{Dataset, Shape};
use mlr_kernels::dense::{Matrix, Precision, inner};
use mlr_kernels::{add, parallel};

/// The most values in all the stripes' partial sums, which bounds the time to add them up.
const PARTIAL_VALUES: usize = 1 << 18;
/// The bit of a split's test rows is this far above that of its training rows.
const TEST_SHIFT: usize = 16;

/// A whole fit on one tile in this many costs about as much as one step on them all.
const THINNING: usize = 10;

/// Some of the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    All,
    /// Those that one split trains on.
    Train(usize),
    /// Those that one split tests.
    Test(usize),
    /// Those that any split tests.
    Tested,
    /// One tile in [`THINNING`] of those at hand.
    Thinned,
}

impl Rows {
    /// Whether they include any rows that are elsewhere.
    pub fn reach_elsewhere(self) -> bool {
        matches!(self, Self::All | Self::Train(_))
    }
}

/// A few hundred samples.
pub struct Tile<T> {
    /// Its position among the tiles.
    pub index: usize,
    pub samples: Vec<usize>,
    /// Zero on the padding.
    pub weights: Vec<T>,
    /// For each target above zero: its place in a matrix of Q columns, and itself times its row's weight.
    targets: Vec<(u32, T)>,
    /// A bit for each split that trains on it, and one for each that tests it.
    sides: u32,
}

impl<T: Precision> Tile<T> {
    /// The split that tests it, if any does.
    pub fn tested_by(&self) -> Option<usize> {
        (self.sides >> TEST_SHIFT != 0).then(|| (self.sides >> TEST_SHIFT).trailing_zeros() as usize)
    }

    pub fn is_among(&self, rows: Rows) -> bool {
        match rows {
            Rows::All => true,
            Rows::Train(split) => self.sides >> split & 1 == 1,
            Rows::Test(split) => self.tested_by() == Some(split),
            Rows::Tested => self.tested_by().is_some(),
            Rows::Thinned => self.index.is_multiple_of(THINNING),
        }
    }

    /// For each target above zero: the value in its place among Q columns, and its weight.
    pub fn at_targets<'a>(&'a self, values: &'a [T]) -> impl Iterator<Item = (T, T)> + 'a {
        self.targets.iter().map(|&(place, weight)| (values[place as usize], weight))
    }

    /// `Σ w Σ_k y_k × values_k`.
    pub fn matched(&self, values: &[T]) -> f64 {
        self.at_targets(values).map(|(value, weight)| (value * weight).widened()).sum()
    }

    /// Turns logits into probabilities, and returns their weighted log-loss.
    pub fn loss(&self, logits: &mut Matrix<T>) -> f64 {
        let matched = self.matched(logits.values());
        inner(&logits.softmax(), &self.weights) - matched
    }

    /// Turns probabilities into the loss's derivatives with respect to the logits.
    pub fn residuals(&self, probabilities: &mut Matrix<T>) {
        probabilities.scale_rows(&self.weights);
        let values = probabilities.values_mut();
        for &(place, target) in &self.targets {
            values[place as usize] = values[place as usize] - target;
        }
    }
}

/// The rows that have weight. Their weights sum to the effective sample size.
pub struct Design<T> {
    pub shape: Shape,
    pub tiles: Vec<Tile<T>>,
    /// The number of splits.
    pub splits: usize,
    /// What a row counts for, which is below one if rows repeat each other. Every sum is multiplied by it.
    pub evidence: f64,
    /// The number and weight of any rows elsewhere. Every split trains on them.
    others: (usize, f64),
}

impl<T: Precision> Design<T> {
    /// About how many bytes it takes, with features of this width that are kept.
    pub fn memory(samples: usize, width: usize) -> u64 {
        /// A row's position, its place in its split, and its weight and target.
        const BYTES_A_ROW: usize = 32;
        (samples * BYTES_A_ROW + (samples * width * size_of::<T>()).min(super::KEPT_BYTES)) as u64
    }

    /// Takes up to 16 splits, no two of which test the same row.
    pub fn new(data: &Dataset<'_>, splits: &[Split]) -> Self {
        let totals = data.totals();
        Self::scaled(data, splits, totals.effective_samples() / totals.sum)
    }

    /// The same with each weight times `scale`.
    pub fn scaled(data: &Dataset<'_>, splits: &[Split], scale: f64) -> Self {
        let mut sides = vec![0; data.samples()];
        for (at, split) in splits.iter().enumerate() {
            split.train.iter().for_each(|&row| sides[row] |= 1 << at);
            split.test.iter().for_each(|&row| sides[row] |= 1 << (at + TEST_SHIFT));
        }
        let mut parts = members((0..data.samples()).filter(|&row| data.weight(row) > 0.0), |row| sides[row]);
        // The first tiles keep their features, and test rows are read most often.
        parts.sort_by_key(|part| sides[part[0]] >> TEST_SHIFT == 0);
        let tiled = parts.iter().flat_map(|part| part.chunks(tile_rows(data.shape())));
        let tiles = parallel::map(tiled.enumerate().collect(), 8 * data.samples(), |(index, samples)| {
            let mut weights = Matrix::zeros(samples.len(), 1).values().to_vec();
            let mut targets = Vec::with_capacity(samples.len());
            let rows = weights.len();
            for (row, &sample) in samples.iter().enumerate() {
                let weight = scale * data.weight(sample);
                weights[row] = T::of(weight);
                let add_target =
                    |class, share| targets.push(((class * rows + row) as u32, T::of(weight * share)));
                data.target(sample).for_each(add_target);
            }
            Tile { index, samples: samples.to_vec(), weights, targets, sides: sides[samples[0]] }
        });
        Self { shape: data.shape(), tiles, splits: splits.len(), evidence: 1.0, others: (0, 0.0) }
    }

    /// Counts the rows that are elsewhere too. A loss must add their sums itself.
    pub fn with_others(self, elsewhere: Option<Elsewhere<'_>>) -> Self {
        Self { others: elsewhere.map_or((0, 0.0), |all| (all.other_rows(), all.other_weight())), ..self }
    }

    fn others_among(&self, rows: Rows) -> (usize, f64) {
        if rows.reach_elsewhere() { self.others } else { (0, 0.0) }
    }

    pub fn tiles_of(&self, rows: Rows) -> Vec<&Tile<T>> {
        self.tiles.iter().filter(|tile| tile.is_among(rows)).collect()
    }

    /// The number of samples.
    pub fn count(&self, rows: Rows) -> usize {
        self.tiles_of(rows).iter().map(|tile| tile.samples.len()).sum::<usize>() + self.others_among(rows).0
    }

    /// How many independent samples the rows are worth.
    pub fn total(&self, rows: Rows) -> f64 {
        let weights = self.tiles_of(rows).into_iter().flat_map(|tile| &tile.weights);
        self.evidence * (weights.map(|weight| weight.widened()).sum::<f64>() + self.others_among(rows).1)
    }

    /// Adds up `size` sums over the tiles at hand, in a fixed order. `work` is that for one sample.
    ///
    /// With many classes that takes seconds, so it stops once the fit must end. The caller must then discard it.
    pub fn sum(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        size: usize,
        work: usize,
        add_tile: impl Fn(&Tile<T>, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let tiles = self.tiles_of(rows);
        let work = work * self.count(rows);
        let stripes = parallel::stripes(tiles.len(), work, (PARTIAL_VALUES / size).clamp(4, 16));
        let parts = parallel::map(stripes, work, |stripe| {
            let mut sums = vec![0.0; size];
            for tile in tiles[stripe].iter().take_while(|_| !fitting.must_end()) {
                add_tile(tile, &mut sums);
            }
            sums
        });
        let mut parts = parts.into_iter();
        let mut total = parts.next().unwrap_or_default();
        parts.for_each(|part| add(&mut total, &part));
        total.iter_mut().for_each(|sum| *sum *= self.evidence);
        total
    }

    /// The total log-loss of some logits, as a [`sum`](Self::sum).
    pub fn loss(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        work: usize,
        logits: impl Fn(&Tile<T>) -> Matrix<T> + Sync,
    ) -> f64 {
        self.sum(fitting, rows, 1, work, |tile, sums| sums[0] += tile.loss(&mut logits(tile)))[0]
    }
}
