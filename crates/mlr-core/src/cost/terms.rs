//! The pairs of a sample and a class with a non-zero target, grouped by class.
//!
//! A term touches only its own class's row of v, so a run of one class is a small dense problem.

use super::counting_sort::CountingSort;
use super::selection::{Selection, TileRequest};
use crate::{Coefficients, Dataset, Predictions};
use mlr_kernels::rows::NARROW;
use mlr_kernels::wide::ADDED_ROWS;
use mlr_kernels::{Ahead, Lanes, RowGroup, flat, flat_mut, grown, memory, parallel, tile_groups};
use std::ops::Range;

/// A chunk of narrow rows holds this many eighths of a full run for each class. The last eighth is
/// room for chance, so that most classes get one run.
const CHUNK_EIGHTHS: usize = 7;
/// Sorting a sample takes about as long as reading this many values.
const SORT_WORK: usize = 4;
/// The most stripes in the sort. It is bound by memory, so more gain nothing.
const SORT_STRIPES: usize = 16;
/// The stretch of a chunk whose rows are too far apart to be fetched as one.
const SCATTERED: Range<usize> = 0..0;

/// Terms of one class that make one tile.
#[derive(Clone, Debug)]
pub struct ClassRun {
    pub class: usize,
    pub groups: Range<usize>,
    /// The number of terms, without padding.
    pub count: usize,
}

/// Runs that read the same stretch of memory, and so should be processed together.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub runs: Range<usize>,
    /// The stretch, if the runs read most of it.
    rows: Range<usize>,
}

pub struct Terms {
    classes: usize,
    /// Whether a chunk holds every class of a stretch of rows. If not, it is one run.
    is_local: bool,
    rows: Vec<RowGroup>,
    /// Sample weight times target, with zeros as padding. Empty when they are all one.
    weights: Vec<Lanes>,
    pub runs: Vec<ClassRun>,
    pub chunks: Vec<Chunk>,
}

impl Terms {
    /// Keeps the terms for which `keep(sample, class)` holds.
    pub fn new(data: &Dataset<'_>, keep: impl Fn(usize, usize) -> bool + Sync) -> Self {
        // Narrow rows share cache lines with other classes' rows, so they are sorted only locally.
        Self::sorted(data, keep, data.shape().classes() <= NARROW)
    }

    /// The same where few of the rows have weight.
    pub fn scattered(data: &Dataset<'_>, keep: impl Fn(usize, usize) -> bool + Sync) -> Self {
        Self::sorted(data, keep, false)
    }

    fn sorted(data: &Dataset<'_>, keep: impl Fn(usize, usize) -> bool + Sync, is_local: bool) -> Self {
        let classes = data.shape().classes();
        let samples = data.samples();
        // A tile holds only the working columns, here taken to be half of all.
        let height = tile_groups(data.shape().columns() / 2);
        // A full run is `height` groups of eight, so an eighth of one is `height` samples.
        let chunk_samples = if is_local { CHUNK_EIGHTHS * height * classes } else { samples.max(1) };
        let sort = CountingSort { data, keep, chunk_samples };
        let work = SORT_WORK * samples;
        let stripes = parallel::stripes(samples.div_ceil(chunk_samples), work, SORT_STRIPES);
        let counts = parallel::map(stripes.clone(), work, |chunks| sort.count(chunks));

        let mut terms = Self::empty(classes, is_local);
        let mut stripe_groups = Vec::new();
        for (chunks, counts) in stripes.iter().zip(&counts) {
            for (chunk, counts) in chunks.clone().zip(counts.chunks(classes)) {
                terms.add_chunk(counts, height, sort.samples_of(chunk));
            }
            stripe_groups.push(counts.iter().map(|count| count.div_ceil(Lanes::COUNT)).sum());
        }
        terms.rows = memory::lazy_zeros(stripe_groups.iter().sum());
        let is_weighted = data.weights().is_some() || data.labels().is_none();
        if is_weighted {
            grown(&mut terms.weights, terms.rows.len());
        }

        let rows = parallel::split_mut(&mut terms.rows, stripe_groups.iter().copied());
        let weights = parallel::split_mut(&mut terms.weights, stripe_groups);
        let parts = stripes.into_iter().zip(counts).zip(rows.into_iter().zip(weights)).collect();
        parallel::map(parts, work, |((chunks, counts), (rows, weights))| {
            sort.place(chunks, &counts, rows.as_flattened_mut(), flat_mut(weights));
        });
        terms
    }

    fn empty(classes: usize, is_local: bool) -> Self {
        Self {
            classes,
            is_local,
            rows: Vec::new(),
            weights: Vec::new(),
            runs: Vec::new(),
            chunks: Vec::new(),
        }
    }

    /// Lays out the runs for this many terms of each class.
    fn add_chunk(&mut self, counts: &[usize], height: usize, rows: Range<usize>) {
        let first_run = self.runs.len();
        for (class, &count) in counts.iter().enumerate() {
            // The runs are about equally long. An odd height keeps columns out of each other's cache sets.
            let runs = count.div_ceil(height * Lanes::COUNT).max(1);
            let length = (count.div_ceil(runs * Lanes::COUNT) | 1) * Lanes::COUNT;
            for count in (0..count).step_by(length).map(|done| length.min(count - done)) {
                let start = self.runs.last().map_or(0, |run| run.groups.end);
                self.runs.push(ClassRun {
                    class,
                    groups: start..start + count.div_ceil(Lanes::COUNT),
                    count,
                });
            }
        }
        if self.is_local {
            self.chunks.push(Chunk { runs: first_run..self.runs.len(), rows });
        } else {
            self.chunks.extend(
                (first_run..self.runs.len()).map(|run| Chunk { runs: run..run + 1, rows: SCATTERED }),
            );
        }
    }

    /// About one term in `factor`, spread evenly over the rows of each class.
    pub fn thinned(&self, factor: usize) -> Self {
        let mut thin = Self::empty(self.classes, self.is_local);
        let height = self.runs.iter().map(|run| run.groups.len()).max().unwrap_or(1);
        let mut counters = vec![0usize; self.classes];
        // As many chunks merge as it takes to fill the runs again.
        let merged = if self.is_local { factor } else { self.chunks.len().max(1) };
        for first in (0..self.chunks.len()).step_by(merged) {
            let mut by_class = vec![Vec::new(); self.classes];
            for run in self.runs_of(first..self.chunks.len().min(first + merged)) {
                // Only whole groups are taken, so that padding stays at the end of a run.
                let whole = run.groups.start..run.groups.start + run.count / Lanes::COUNT;
                let seen = &mut counters[run.class];
                let skipped = seen.next_multiple_of(factor) - *seen;
                by_class[run.class].extend(whole.clone().skip(skipped).step_by(factor));
                *seen += whole.len();
            }
            let counts: Vec<usize> = by_class.iter().map(|groups| groups.len() * Lanes::COUNT).collect();
            thin.add_chunk(&counts, height, SCATTERED);
            thin.rows.extend(by_class.iter().flatten().map(|&group| self.rows[group]));
            thin.weights.extend(by_class.iter().flatten().filter_map(|&group| self.weights.get(group)));
        }
        thin
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        let weight = |run: &ClassRun| match self.weights.get(run.groups.clone()) {
            Some(weights) => flat(weights).iter().sum(),
            None => run.count as f64,
        };
        self.runs.iter().map(weight).sum()
    }

    /// The number of terms, with padding.
    pub fn padded_count(&self) -> usize {
        self.rows.len() * Lanes::COUNT
    }

    pub fn rows(&self, run: &ClassRun) -> &[RowGroup] {
        &self.rows[run.groups.clone()]
    }

    /// Appends the run's weights times `scale`, with zeros as padding, and returns them.
    pub fn push_weights<'a>(
        &self,
        run: &ClassRun,
        scale: f64,
        weights: &'a mut Vec<Lanes>,
    ) -> &'a mut [Lanes] {
        let first = weights.len();
        if let Some(stored) = self.weights.get(run.groups.clone()) {
            weights.extend(stored.iter().map(|lanes| Lanes(lanes.0.map(|weight| weight * scale))));
        } else {
            weights.resize(first + run.groups.len(), Lanes::splat(scale));
            flat_mut(&mut weights[first..])[run.count..].fill(0.0);
        }
        &mut weights[first..]
    }

    /// The runs of some chunks.
    pub fn runs_of(&self, chunks: Range<usize>) -> &[ClassRun] {
        match &self.chunks[chunks] {
            [] => &[],
            chunks => &self.runs[chunks[0].runs.start..chunks[chunks.len() - 1].runs.end],
        }
    }

    /// What to fetch before a classifier is read on a chunk, if there is such a chunk.
    pub fn ahead(&self, predictions: &Predictions<'_>, chunk: usize, classifier: usize) -> Ahead {
        let rows = self.chunks.get(chunk).map(|chunk| chunk.rows.clone()).filter(|rows| !rows.is_empty());
        rows.map_or_default(|rows| predictions.blocks()[classifier].ahead(rows))
    }

    /// The size of the tiles of a selection on some runs.
    pub fn tile_size(selection: &Selection, runs: &[ClassRun]) -> usize {
        runs.iter().map(|run| selection.spans[run.class].len() * run.groups.len()).sum()
    }

    /// Writes the tile of each of a chunk's runs, one after another, and at the end fetches `then`.
    pub fn load(
        &self,
        predictions: &Predictions<'_>,
        chunk: usize,
        selection: &Selection,
        mut tiles: &mut [Lanes],
        then: Ahead,
    ) {
        let request = |run: &ClassRun| {
            let span = selection.spans[run.class].clone();
            let rows = self.rows(run);
            TileRequest {
                tile: tiles.split_off_mut(..span.len() * rows.len()).unwrap_or_default(),
                span,
                rows,
            }
        };
        let mut requests: Vec<_> = self.runs_of(chunk..chunk + 1).iter().map(request).collect();
        selection.load(predictions, &mut requests, |position| {
            selection.classifiers.get(position + 1).map_or(then, |&next| self.ahead(predictions, chunk, next))
        });
    }

    /// Adds `Σ factor × F(x)` over each class's terms to its row of `sums`, for wide predictions.
    ///
    /// Each chunk is then one run. `factors` takes its position, writes its factors and returns a
    /// number. The total of those is returned.
    pub fn add_wide_sums<W: Default>(
        &self,
        predictions: &Predictions<'_>,
        sums: &mut Coefficients,
        factors: impl Fn(usize, &mut W, &mut Vec<Lanes>) -> f64 + Sync,
    ) -> f64 {
        let shape = predictions.shape();
        let work = self.padded_count() * shape.columns();
        let mut rows: Vec<&mut [f64]> = sums.rows_mut().collect();
        let stripes = parallel::stripes(shape.classes(), work, parallel::MAX_STRIPES);
        let rows = parallel::split_mut(&mut rows, stripes.iter().map(Range::len));
        let totals = parallel::map(stripes.into_iter().zip(rows).collect(), work, |(classes, sums)| {
            let mut workspace = W::default();
            let mut lanes = Vec::new();
            let mut total = 0.0;
            let first = self.runs.partition_point(|run| run.class < classes.start);
            for (position, run) in
                (first..).zip(&self.runs[first..]).take_while(|(_, run)| run.class < classes.end)
            {
                total += factors(position, &mut workspace, &mut lanes);
                let rows = &self.rows(run).as_flattened()[..run.count.next_multiple_of(ADDED_ROWS)];
                let sums = sums[run.class - classes.start].chunks_mut(shape.classes());
                for (block, sums) in predictions.blocks().iter().zip(sums) {
                    block.add_rows(rows, flat(&lanes), sums);
                }
            }
            total
        });
        totals.iter().sum()
    }
}
