//! Cross-entropy on a working set: only its columns of F(X) are read.

use super::{CrossEntropy, MAX_STRIPES};
use crate::Entry;
use crate::cost::hessian::FILL_WORK;
use crate::cost::selection::Selection;
use crate::cost::terms::{ClassRun, Terms};
use crate::cost::{BlockDiagonal, Curvature, Restriction, SecondOrder};
use faer::MatMut;
use mlr_kernels::memory::LazyLanes;
use mlr_kernels::rows::NARROW;
use mlr_kernels::{
    Lanes, add, add_gram, column_dots, combine_columns, flat, flat_mut, grown, log_loss, mirror_lower,
    parallel, scale_columns, vectorised,
};
use std::ops::Range;

/// The memory that a compact copy of the working columns may always take. It stays in cache.
const LEAST_CACHE_BYTES: usize = 3 << 20;
/// The most memory for that copy. The rest is read again.
const MOST_CACHE_BYTES: usize = 32 << 20;
/// That for a dense working set on wide rows, which are scattered, and several times slower to read again.
const DENSE_CACHE_BYTES: usize = 96 << 20;
/// A working set is dense if it has one in this many of all the entries.
const ENTRIES_A_DENSE: usize = 6;
/// Rows of up to this many columns are read again about as fast as a large copy.
const SHORT_ROW: usize = 24;
/// Each stripe may hold a whole Hessian. Together they should hold about this many values (8 MB).
const STRIPE_HESSIAN_VALUES: usize = 1 << 20;
/// This many stripes are allowed however large the Hessian is, so that threads still have work.
const LEAST_STRIPE_LIMIT: usize = 4;
/// An output that grew by a greater ratio is taken to have grown by this, since the curvature's
/// factor ρ(2 − ρ) would soon be zero.
const MAX_GROWTH: f64 = 1.7;
/// The factor at that ratio: 1.7 × (2 − 1.7).
const LEAST_CURVATURE_FACTOR: f64 = 0.51;

pub struct EntropyRestriction<'a> {
    cost: &'a CrossEntropy<'a>,
    selection: Selection,
    /// Each stripe's chunks, with the size of their tiles if those are kept.
    stripes: Vec<(Range<usize>, Option<usize>)>,
    cache: LazyLanes,
    cache_is_filled: bool,
    work: usize,
}

/// One stripe's share of the sums.
struct StripeSums {
    value: f64,
    gradient: Vec<f64>,
    /// The lower triangle of each class's block, or nothing for a class that was not met.
    blocks: Vec<Vec<f64>>,
}

impl<'a> EntropyRestriction<'a> {
    pub fn new(cost: &'a CrossEntropy<'a>) -> Self {
        Self {
            cost,
            selection: Selection::default(),
            stripes: Vec::new(),
            cache: LazyLanes::default(),
            cache_is_filled: false,
            work: 0,
        }
    }

    /// Whether the working set is dense, and its rows are wide.
    fn is_dense(&self) -> bool {
        let shape = self.cost.predictions.shape();
        shape.classes() > NARROW && ENTRIES_A_DENSE * self.selection.entries.len() >= shape.coefficients()
    }

    /// The memory that the copy of the working columns may take.
    fn cache_bytes(&self) -> usize {
        if self.is_dense() {
            return DENSE_CACHE_BYTES;
        }
        // A byte for each input value is a quarter of the size of `f32` input.
        let wanted = if self.cost.predictions.shape().columns() > SHORT_ROW { self.cost.work() } else { 0 };
        wanted.clamp(LEAST_CACHE_BYTES, MOST_CACHE_BYTES)
    }

    /// With a `previous` iterate, the curvature is summed too.
    fn evaluate_chunks(
        &self,
        chunks: Range<usize>,
        mut cache: &mut [Lanes],
        x: &[f64],
        previous: Option<&[f64]>,
    ) -> StripeSums {
        let CrossEntropy { terms, predictions, .. } = self.cost;
        let spans = &self.selection.spans;
        let mut part =
            StripeSums { value: 0.0, gradient: vec![0.0; x.len()], blocks: vec![Vec::new(); spans.len()] };
        let mut uncached = Vec::new();
        let mut scaled = Vec::new();
        let mut slopes = Vec::new();
        let mut outputs = Vec::new();
        let mut roots = Vec::new();

        for chunk in chunks {
            let runs = terms.runs_of(chunk..chunk + 1);
            let size = Terms::tile_size(&self.selection, runs);
            let kept = cache.split_off_mut(..size);
            let is_loaded = self.cache_is_filled && kept.is_some();
            let mut tiles = kept.unwrap_or_else(|| grown(&mut uncached, size));
            if !is_loaded {
                let then = terms.ahead(predictions, chunk + 1, self.selection.first());
                terms.load(predictions, chunk, &self.selection, tiles, then);
            }
            for run in runs {
                let span = spans[run.class].clone();
                let height = run.groups.len();
                let tile = tiles.split_off_mut(..span.len() * height).unwrap_or_default();
                let outputs = grown(&mut outputs, height);
                combine_columns(tile, &x[span.clone()], outputs);
                slopes.clear();
                part.value += log_loss(outputs, terms.push_weights(run, self.cost.scale, &mut slopes));
                column_dots(tile, &slopes, &mut part.gradient[span.clone()]);

                let Some(previous) = previous.filter(|_| part.value.is_finite()) else { continue };
                let roots = grown(&mut roots, height);
                let scaled = grown(&mut scaled, tile.len());
                combine_columns(tile, &previous[span.clone()], roots);
                curvature_roots(outputs, &slopes, roots);
                scale_columns(Some(tile), scaled, roots);
                let block = &mut part.blocks[run.class];
                block.resize(span.len() * span.len(), 0.0);
                add_gram(scaled, MatMut::from_column_major_slice_mut(block, span.len(), span.len()));
            }
        }
        part
    }
}

impl Restriction for EntropyRestriction<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        let terms = &self.cost.terms;
        self.selection = Selection::new(entries.to_vec(), self.cost.predictions.shape().classes());
        let spans = &self.selection.spans;
        // A tile is read twice, and half of its Gram matrix is computed, eight products at a time.
        let work = |run: &ClassRun| {
            let columns = spans[run.class].len();
            columns * run.groups.len() * (2 * Lanes::COUNT + columns / 2)
        };
        self.work = terms.runs.iter().map(work).sum();
        let hessian_values: usize = spans.iter().map(|span| span.len().pow(2)).sum();
        let most_stripes =
            (STRIPE_HESSIAN_VALUES / hessian_values.max(1)).clamp(LEAST_STRIPE_LIMIT, MAX_STRIPES);
        let mut room = self.cache_bytes() / size_of::<Lanes>();
        let plan = |stripe: Range<usize>| {
            let size = Terms::tile_size(&self.selection, terms.runs_of(stripe.clone()));
            let fits = size <= room;
            room -= if fits { size } else { 0 };
            (stripe, fits.then_some(size))
        };
        self.stripes =
            parallel::stripes(terms.chunks.len(), self.work, most_stripes).into_iter().map(plan).collect();
        let size: usize = self.stripes.iter().filter_map(|(_, size)| *size).sum();
        // A dense set is likely to grow further, and what is never written is never mapped.
        let spare = if self.is_dense() { room } else { 0 };
        self.cache.reserve(size, (size + spare).min(self.cost.work() / Lanes::COUNT));
        self.cache_is_filled = false;
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64 {
        let previous = curvature.as_ref().map(|curvature| curvature.previous);
        let mut cache = std::mem::take(&mut self.cache);
        let caches =
            parallel::split_mut(cache.lanes(), self.stripes.iter().map(|(_, size)| size.unwrap_or(0)));
        let parts =
            parallel::map(self.stripes.iter().zip(caches).collect(), self.work, |((chunks, _), cache)| {
                self.evaluate_chunks(chunks.clone(), cache, x, previous)
            });
        self.cache = cache;
        self.cache_is_filled = true;

        gradient.fill(0.0);
        for part in parts.iter() {
            add(gradient, &part.gradient);
        }
        if let Some(curvature) = curvature {
            sum_blocks(&parts, curvature.hessian);
        }
        parts.iter().map(|part| part.value).sum()
    }
}

fn sum_blocks(parts: &[StripeSums], hessian: &mut BlockDiagonal) {
    let work = FILL_WORK * hessian.stored();
    parallel::map(hessian.blocks_mut().enumerate().collect(), work, |(class, (rows, block))| {
        block.fill(0.0);
        for part in parts.iter() {
            add(block, &part.blocks[class]);
        }
        mirror_lower(block, rows.len());
    });
}

/// Turns each term's previous output into the square root of its curvature.
///
/// The exact curvature w/g² makes Newton's method raise a collapsed output only by doubling. So one
/// factor 1/g is replaced by its tangent at the previous iterate, as primal-dual methods do. That
/// multiplies the curvature by ρ(2 − ρ), where ρ is the output's last ratio of growth.
fn curvature_roots(outputs: &[Lanes], slopes: &[Lanes], previous: &mut [Lanes]) {
    vectorised(
        #[inline(always)]
        || {
            for ((&output, &slope), root) in flat(outputs).iter().zip(flat(slopes)).zip(flat_mut(previous)) {
                let growth = output / *root;
                let factor = growth * (2.0 - growth);
                let factor = if growth > MAX_GROWTH { LEAST_CURVATURE_FACTOR } else { factor };
                *root = (-slope * output * factor).sqrt() / output;
            }
        },
    );
}
