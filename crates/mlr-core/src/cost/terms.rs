//! The pairs of a sample and a class with a non-zero target, grouped by class.
//!
//! A term touches only its own class's row of v, so a run of one class is a small dense problem.

use super::selection::{Request, Selection};
use crate::{Coefficients, Dataset, Predictions};
use mlr_kernels::rows::NARROW;
use mlr_kernels::{Ahead, Lanes, RowGroup, flat, flat_mut, grown, memory, parallel, tile_groups};
use std::ops::Range;

/// Terms of one class that make one tile.
#[derive(Clone, Debug)]
pub struct ClassRun {
    pub class: usize,
    pub groups: Range<usize>,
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
    rows: Vec<RowGroup>,
    /// Sample weight times target, with zeros as padding. Empty when they are all one.
    weights: Vec<Lanes>,
    pub runs: Vec<ClassRun>,
    pub chunks: Vec<Chunk>,
}

impl Terms {
    /// Keeps the terms for which `keep(sample, class)` holds.
    pub fn new(data: &Dataset<'_>, keep: impl Fn(usize, usize) -> bool + Sync) -> Self {
        let (classes, samples) = (data.shape().classes(), data.samples());
        let height = tile_groups(data.shape().columns() / 2);
        // Narrow rows share cache lines with other classes' rows, so they are sorted only locally,
        // in chunks that give most classes one run.
        let length = if classes <= NARROW { 7 * height * classes } else { samples.max(1) };
        let stretch = |chunk: usize| chunk * length..samples.min((chunk + 1) * length);
        let (work, is_weighted) = (4 * samples, data.weights().is_some() || data.labels().is_none());
        let stripes = parallel::stripes(samples.div_ceil(length), work, 16);

        // A counting sort of each chunk's terms by class.
        let counts = parallel::map(stripes.clone(), work, |chunks| {
            let mut counts = vec![0; chunks.len() * classes];
            for (chunk, counts) in chunks.zip(counts.chunks_mut(classes)) {
                for_each_term(data, stretch(chunk), &keep, |_, class, _| counts[class] += 1);
            }
            counts
        });
        let (mut terms, mut sizes) = (Self::empty(classes), Vec::new());
        for (chunks, counts) in stripes.iter().zip(&counts) {
            for (chunk, counts) in chunks.clone().zip(counts.chunks(classes)) {
                terms.add_chunk(counts, height, stretch(chunk));
            }
            sizes.push(counts.iter().map(|count| count.div_ceil(Lanes::COUNT)).sum());
        }
        terms.rows = memory::lazy_zeros(sizes.iter().sum());
        grown(&mut terms.weights, if is_weighted { terms.rows.len() } else { 0 });
        let rows = parallel::split_mut(&mut terms.rows, sizes.iter().copied());
        let parts = rows.into_iter().zip(parallel::split_mut(&mut terms.weights, sizes));
        let parts = stripes.into_iter().zip(counts).zip(parts).collect();
        parallel::map(parts, work, |((chunks, counts), (rows, weights))| {
            let (rows, weights, mut end) = (rows.as_flattened_mut(), flat_mut(weights), 0);
            let mut next = Vec::new();
            for (chunk, counts) in chunks.zip(counts.chunks(classes)) {
                next.clear();
                for count in counts {
                    next.push(end);
                    end += count.next_multiple_of(Lanes::COUNT);
                }
                for_each_term(data, stretch(chunk), &keep, |sample, class, weight| {
                    rows[next[class]] = sample as u32;
                    if is_weighted {
                        weights[next[class]] = weight;
                    }
                    next[class] += 1;
                });
                // Padding repeats a real term, so that its logarithm exists whenever the cost does.
                for &last in next.iter().filter(|last| !last.is_multiple_of(Lanes::COUNT)) {
                    let row = rows[last - 1];
                    rows[last..last.next_multiple_of(Lanes::COUNT)].fill(row);
                }
            }
        });
        terms
    }

    fn empty(classes: usize) -> Self {
        Self { classes, rows: Vec::new(), weights: Vec::new(), runs: Vec::new(), chunks: Vec::new() }
    }

    /// Lays out the runs for this many terms of each class.
    fn add_chunk(&mut self, counts: &[usize], height: usize, rows: Range<usize>) {
        let first_run = self.runs.len();
        for (class, &count) in counts.iter().enumerate() {
            // Even runs of an odd height, so that columns do not compete for the same cache sets.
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
        if self.classes <= NARROW {
            self.chunks.push(Chunk { runs: first_run..self.runs.len(), rows });
        } else {
            self.chunks
                .extend((first_run..self.runs.len()).map(|run| Chunk { runs: run..run + 1, rows: 0..0 }));
        }
    }

    /// About one term in `factor`, spread evenly over the rows of each class.
    pub fn thinned(&self, factor: usize) -> Self {
        let mut thin = Self::empty(self.classes);
        let height = self.runs.iter().map(|run| run.groups.len()).max().unwrap_or(1);
        let mut counters = vec![0; self.classes];
        let merged = if self.classes <= NARROW { factor } else { self.chunks.len().max(1) };
        for first in (0..self.chunks.len()).step_by(merged) {
            let mut by_class = vec![Vec::new(); self.classes];
            for run in self.runs_of(first..self.chunks.len().min(first + merged)) {
                // Only whole groups are taken, so that padding stays at the end of a run.
                let whole = run.groups.start..run.groups.start + run.count / Lanes::COUNT;
                let seen = &mut counters[run.class];
                by_class[run.class]
                    .extend(whole.clone().skip((factor - *seen % factor) % factor).step_by(factor));
                *seen += whole.len();
            }
            let counts: Vec<usize> = by_class.iter().map(|groups| groups.len() * Lanes::COUNT).collect();
            thin.add_chunk(&counts, height, 0..0);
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
        rows.map_or_else(Ahead::default, |rows| predictions.blocks()[classifier].ahead(rows))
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
            let (span, rows) = (selection.spans[run.class].clone(), self.rows(run));
            Request { tile: tiles.split_off_mut(..span.len() * rows.len()).unwrap_or_default(), span, rows }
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
        let stripes = parallel::stripes(shape.classes(), work, 64);
        let rows = parallel::split_mut(&mut rows, stripes.iter().map(Range::len));
        let totals = parallel::map(stripes.into_iter().zip(rows).collect(), work, |(classes, sums)| {
            let (mut workspace, mut lanes, mut total) = (W::default(), Vec::new(), 0.0);
            let first = self.runs.partition_point(|run| run.class < classes.start);
            for (position, run) in
                (first..).zip(&self.runs[first..]).take_while(|(_, run)| run.class < classes.end)
            {
                total += factors(position, &mut workspace, &mut lanes);
                let rows = &self.rows(run).as_flattened()[..run.count.next_multiple_of(4)];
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

#[inline(always)]
fn for_each_term(
    data: &Dataset<'_>,
    samples: Range<usize>,
    keep: impl Fn(usize, usize) -> bool,
    mut visit: impl FnMut(usize, usize, f64),
) {
    if let (Some(labels), None) = (data.labels(), data.weights()) {
        let labelled = samples.clone().zip(labels[samples].iter().map(|&label| label as usize));
        return labelled.filter(|&(i, class)| keep(i, class)).for_each(|(i, class)| visit(i, class, 1.0));
    }
    for sample in samples {
        data.target(sample).for_each(|class, share| {
            let weight = share * data.weight(sample);
            if weight > 0.0 && keep(sample, class) {
                visit(sample, class, weight);
            }
        });
    }
}
