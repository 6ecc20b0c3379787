//! The cross-entropy cost, `J(v) = −Σ_i w_i Σ_k y_ik ln g_k(x_i) / Σ_i w_i`.
//!
//! A *term* is one logarithm of that sum, and its *output* is `g_k(x_i)`. An *input* is one value of
//! F(x). Tiles, runs, chunks and stripes are explained in [`mlr_kernels`].

mod duplicates;
mod partitioned;
mod restriction;
mod start;

pub use partitioned::{EntropyQuestion, PartitionedEntropy};

use super::selection::{SCATTERED_READ, SparsePoint};
use super::terms::{ClassRun, Terms};
use super::{Cost, Form, Restriction, SecondOrder};
use crate::{Coefficients, Dataset, Error, FeasibleSet, Mixture, Predictions, Result};
use mlr_kernels::rows::NARROW;
use mlr_kernels::{
    Ahead, Lanes, add, column_dots, combine_columns, flat, flat_mut, grown, log_loss, memory, parallel,
};
use restriction::EntropyRestriction;
use std::ops::Range;

/// The most stripes of chunks. Each may hold a gradient of its own.
const MAX_STRIPES: usize = 32;
/// The coarse cost keeps one term in this many, so that a whole solve costs about one true step.
const THINNING: usize = 12;
/// With fewer terms for each coefficient, the coarse cost has quite another optimum.
const COARSE_TERMS_PER_COEFFICIENT: usize = 4;
/// With fewer terms in all, a step is so cheap that a second solve does not pay.
const LEAST_COARSE_TERMS: usize = 600;
/// An input below this counts as zero when deciding whether a class can be reached.
pub const LEAST_INPUT: f64 = 1e-280;
/// A term with less of the total weight is lost in the rounding of the mean. It is left out, since
/// its optimal output is too small for any search to find.
pub const LEAST_SHARE: f64 = 1e-17;

/// The weighted mean of −ln g(x) at the true class.
///
/// Pinned columns can leave a sample's true class at zero for every feasible v. Such samples do
/// not depend on v, so the mean is taken over the rest.
pub struct CrossEntropy<'a> {
    predictions: &'a Predictions<'a>,
    terms: Terms,
    /// One over the total weight.
    scale: f64,
    omitted: usize,
    /// Whether copies of a row share one term. The weights are then too uneven to take a sample of.
    is_merged: bool,
}

/// Reusable buffers for one chunk.
#[derive(Default)]
struct TileBuffers {
    tile: Vec<Lanes>,
    outputs: Vec<Lanes>,
}

impl<'a> CrossEntropy<'a> {
    /// The cost over the samples that the feasible set can reach.
    pub fn new(data: &'a Dataset<'a>, feasible: &FeasibleSet) -> Result<Self> {
        data.totals().check()?;
        let cost = Self::of_any_weight(data, feasible)?;
        cost.scale.is_finite().then_some(cost).ok_or(Error::NothingReachable)
    }

    /// The same, even if no term has weight.
    fn of_any_weight(data: &'a Dataset<'a>, feasible: &FeasibleSet) -> Result<Self> {
        data.shape().check_same(feasible.shape())?;
        let predictions = data.predictions();
        let shape = data.shape();
        let free_columns: Vec<_> = (0..shape.classifiers())
            .flat_map(|l| (0..shape.classes()).map(move |m| (l, m)))
            .filter(|&(l, m)| !feasible.is_pinned(l, m))
            .collect();
        let has_equal_terms = data.labels().is_some() && data.weights().is_none();
        let least_weight = LEAST_SHARE * data.totals().sum;
        let has_weight = |sample: usize, class: usize| {
            has_equal_terms || data.weight(sample) * data.target(sample).of(class) >= least_weight
        };
        let has_pins = feasible.has_pins();
        let blocks = predictions.blocks();
        // A diagonal entry is always allowed, and a free column can feed any class.
        let is_reachable = |sample: usize, class: usize| {
            blocks.iter().any(|block| block.raw(sample, class) >= LEAST_INPUT)
                || free_columns.iter().any(|&(l, m)| blocks[l].raw(sample, m) >= LEAST_INPUT)
        };
        let is_kept = |sample, class| has_weight(sample, class) && (!has_pins || is_reachable(sample, class));
        let is_omitted = |&sample: &usize| {
            let mut omitted = false;
            data.target(sample).for_each(|class, _| omitted |= !is_reachable(sample, class));
            omitted && data.weight(sample) > 0.0
        };
        let omitted = if has_pins { (0..data.samples()).filter(is_omitted).count() } else { 0 };

        // A row that is too light to count must not be merged into one that is not.
        let has_light_rows =
            || data.weights().is_some_and(|all| all.iter().any(|&w| w > 0.0 && w < least_weight));
        let merged = duplicates::merged_weights(data).filter(|_| !has_light_rows());
        let is_merged = merged.is_some();
        let terms = match merged {
            Some(weights) => Terms::scattered(&data.with_any_weights(weights), is_kept),
            None => Terms::new(data, is_kept),
        };
        let scale = terms.total_weight().recip();
        Ok(Self { predictions, terms, scale, omitted, is_merged })
    }

    /// How many samples are left out because no feasible v gives their true class a probability.
    pub fn omitted_samples(&self) -> usize {
        self.omitted
    }

    /// The predictions.
    pub fn predictions(&self) -> &Predictions<'a> {
        self.predictions
    }

    /// The number of logarithms in the sum.
    pub fn term_count(&self) -> usize {
        self.terms.runs.iter().map(|run| run.count).sum()
    }

    /// Calls `visit(sample, class, weight)` for each logarithm. The weights sum to one, and a sample
    /// may carry those of its exact copies.
    pub fn for_each_term(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let mut weights = Vec::new();
        for run in &self.terms.runs {
            weights.clear();
            self.terms.push_weights(run, self.scale, &mut weights);
            for (&row, &weight) in
                self.terms.rows(run).as_flattened().iter().zip(&flat(&weights)[..run.count])
            {
                visit(row as usize, run.class, weight);
            }
        }
    }

    /// The same mean for a fitted function, with its smoothing. No output counts as less than `floor`.
    ///
    /// It reads only the columns that feed each row's own class, and so is far quicker than a prediction.
    pub fn of_mixture(&self, mixture: &Mixture, floor: f64) -> Result<f64> {
        let shape = self.predictions.shape();
        shape.check_same(mixture.shape())?;
        let mut non_zeros = mixture.non_zeros().to_vec();
        non_zeros.sort_unstable_by_key(|&(entry, _)| entry);
        let v = SparsePoint::from_non_zeros(non_zeros, shape.classes());
        let smoothing = mixture.smoothing();
        let uniform = smoothing / shape.classes() as f64;
        let smoothed = |output: f64| ((1.0 - smoothing) * output + uniform).max(floor);

        let work = SCATTERED_READ * self.terms.padded_count() * (1 + v.values.len() / shape.classes());
        let stripes = parallel::stripes(self.terms.chunks.len(), work, MAX_STRIPES);
        let parts = parallel::map(stripes, work, |chunks| {
            let mut buffers = TileBuffers::default();
            let mut weights = Vec::new();
            let mut value = 0.0;
            for chunk in chunks {
                let then = self.terms.ahead(self.predictions, chunk + 1, v.support.first());
                self.for_each_run(&v, chunk, then, &mut buffers, |run, outputs| {
                    flat_mut(outputs).iter_mut().for_each(|output| *output = smoothed(*output));
                    weights.clear();
                    value += log_loss(outputs, self.terms.push_weights(run, self.scale, &mut weights));
                });
            }
            value
        });
        Ok(parts.iter().sum())
    }

    /// Calls `visit(run, outputs)` with g(x) at the class of each run of a chunk. `then` is the memory
    /// that the caller will read next.
    fn for_each_run(
        &self,
        v: &SparsePoint,
        chunk: usize,
        then: Ahead,
        buffers: &mut TileBuffers,
        mut visit: impl FnMut(&ClassRun, &mut [Lanes]),
    ) {
        let runs = self.terms.runs_of(chunk..chunk + 1);
        let mut tiles = grown(&mut buffers.tile, Terms::tile_size(&v.support, runs));
        self.terms.load(self.predictions, chunk, &v.support, tiles, then);
        for run in runs {
            let values = v.of_class(run.class).1;
            let outputs = grown(&mut buffers.outputs, run.groups.len());
            let tile = tiles.split_off_mut(..values.len() * outputs.len()).unwrap_or_default();
            combine_columns(tile, values, outputs);
            visit(run, outputs);
        }
    }

    /// Returns a chunk's cost, and puts its derivatives with respect to the outputs in `slopes`.
    fn slopes(
        &self,
        v: &SparsePoint,
        chunk: usize,
        buffers: &mut TileBuffers,
        slopes: &mut Vec<Lanes>,
    ) -> f64 {
        // The gradient reads this chunk next, from the first classifier on.
        let first_classifier = 0;
        let then = self.terms.ahead(self.predictions, chunk, first_classifier);
        let mut value = 0.0;
        slopes.clear();
        self.for_each_run(v, chunk, then, buffers, |run, outputs| {
            value += log_loss(outputs, self.terms.push_weights(run, self.scale, slopes));
        });
        value
    }

    /// One stripe's share of the cost and gradient.
    fn evaluate_narrow(&self, v: &SparsePoint, chunks: Range<usize>) -> (f64, Coefficients) {
        let shape = self.predictions.shape();
        let mut value = 0.0;
        let mut gradient = Coefficients::zeros(shape);
        let mut buffers = TileBuffers::default();
        let mut slopes = Vec::new();
        for chunk in chunks {
            value += self.slopes(v, chunk, &mut buffers, &mut slopes);
            for (classifier, block) in self.predictions.blocks().iter().enumerate() {
                let mut ahead = match classifier + 1 {
                    next if next < shape.classifiers() => self.terms.ahead(self.predictions, chunk, next),
                    _ => self.terms.ahead(self.predictions, chunk + 1, v.support.first()),
                };
                let mut slopes = slopes.as_slice();
                for run in self.terms.runs_of(chunk..chunk + 1) {
                    let slopes = slopes.split_off(..run.groups.len()).unwrap_or_default();
                    let tile = grown(&mut buffers.tile, shape.classes() * slopes.len());
                    block.load_fetching(self.terms.rows(run), None, tile, &mut ahead);
                    column_dots(tile, slopes, gradient.outputs_mut(run.class, classifier));
                }
            }
        }
        (value, gradient)
    }
}

impl Cost for CrossEntropy<'_> {
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        let shape = v.shape();
        let sparse = SparsePoint::new(v);
        memory::clear(gradient.as_mut_slice());
        if shape.classes() > NARROW {
            let slopes = |chunk, buffers: &mut TileBuffers, slopes: &mut _| {
                self.slopes(&sparse, chunk, buffers, slopes)
            };
            return self.terms.add_wide_sums(self.predictions, gradient, slopes);
        }
        let work = self.work();
        let stripes = parallel::stripes(self.terms.chunks.len(), work, MAX_STRIPES);
        let parts = parallel::map(stripes, work, |chunks| self.evaluate_narrow(&sparse, chunks));
        for (_, part) in parts.iter() {
            add(gradient.as_mut_slice(), part.as_slice());
        }
        parts.iter().map(|(value, _)| value).sum()
    }

    fn shape(&self) -> Option<crate::Shape> {
        Some(self.predictions.shape())
    }

    fn prepare_start(&self, v: &mut Coefficients, feasible: &FeasibleSet) -> Result<()> {
        start::raise(v, feasible, start::low_outputs(self, v, feasible))
    }

    fn second_order(&self) -> Option<&dyn SecondOrder> {
        Some(self)
    }

    fn form(&self) -> Form<'_> {
        Form::CrossEntropy(self)
    }
}

impl SecondOrder for CrossEntropy<'_> {
    fn restriction(&self) -> Box<dyn Restriction + '_> {
        Box::new(EntropyRestriction::new(self))
    }

    fn coarse(&self) -> Option<Box<dyn Cost + '_>> {
        let least_terms =
            (COARSE_TERMS_PER_COEFFICIENT * self.predictions.shape().coefficients()).max(LEAST_COARSE_TERMS);
        if self.is_merged || self.term_count() < THINNING * least_terms {
            return None;
        }
        let terms = self.terms.thinned(THINNING);
        let scale = terms.total_weight().recip();
        scale.is_finite().then(|| Box::new(Self { terms, scale, ..*self }) as _)
    }

    fn work(&self) -> usize {
        self.terms.padded_count() * self.predictions.shape().columns()
    }
}
