//! The pairs of a sample and a class with a non-zero target, grouped by class.
//!
//! A term touches only its own class's row of v, so a run of one class is a small dense problem.

use crate::kernels::rows::NARROW;
use crate::kernels::{Lanes, RowGroup, flat, flat_mut, parallel, tile_groups};
use crate::{Coefficients, Dataset, Predictions};
use std::ops::Range;

/// Terms of one class that make one tile.
#[derive(Clone, Debug)]
pub struct Run {
    pub class: usize,
    pub groups: Range<usize>,
    pub count: usize,
}

pub struct Terms {
    rows: Vec<RowGroup>,
    /// Sample weight times target, with zeros as padding. Empty when they are all one.
    weights: Vec<Lanes>,
    pub runs: Vec<Run>,
    /// Runs that read the same stretch of memory, and so should be processed together.
    pub chunks: Vec<Range<usize>>,
    pub class_weights: Vec<f64>,
}

impl Terms {
    /// Keeps the terms for which `keep(sample, class)` holds.
    pub fn new(data: &Dataset<'_>, keep: impl Fn(usize, usize) -> bool + Sync) -> Self {
        let (classes, samples) = (data.shape().classes(), data.samples());
        let height = tile_groups(data.shape().columns());
        // Narrow rows share cache lines with other classes' rows, so they are sorted only locally.
        let chunk = if classes <= NARROW { (1 << 17) / data.shape().columns() } else { samples };
        let chunk = chunk.max(2 * classes * height * Lanes::COUNT);
        let parts = parallel::stripes(samples.div_ceil(chunk), 4 * samples, 16);
        let parts = parallel::map(parts, 4 * samples, |chunks| {
            let mut terms = Self::empty(classes);
            for start in chunks.map(|index| index * chunk) {
                terms.add_chunk(data, start..samples.min(start + chunk), height, &keep);
            }
            terms
        });
        parts.into_iter().reduce(Self::append).unwrap_or_else(|| Self::empty(classes))
    }

    fn empty(classes: usize) -> Self {
        let class_weights = vec![0.0; classes];
        Self { rows: Vec::new(), weights: Vec::new(), runs: Vec::new(), chunks: Vec::new(), class_weights }
    }

    fn append(mut self, other: Self) -> Self {
        let shift = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        self.chunks.extend(other.chunks.iter().map(|runs| shift(runs, self.runs.len())));
        self.runs
            .extend(other.runs.iter().map(|run| Run { groups: shift(&run.groups, self.rows.len()), ..*run }));
        self.rows.extend(other.rows);
        self.weights.extend(other.weights);
        crate::kernels::add(&mut self.class_weights, &other.class_weights);
        self
    }

    /// A counting sort of the chunk's terms by class.
    fn add_chunk(
        &mut self,
        data: &Dataset<'_>,
        samples: Range<usize>,
        height: usize,
        keep: impl Fn(usize, usize) -> bool,
    ) {
        let weighted = data.weights().is_some() || data.labels().is_none();
        let mut counts = vec![0usize; data.shape().classes()];
        for_each_term(data, samples.clone(), &keep, |_, class, _| counts[class] += 1);

        let (first_run, mut end) = (self.runs.len(), self.rows.len());
        let mut next = Vec::with_capacity(counts.len());
        for (class, &count) in counts.iter().enumerate() {
            next.push(end * Lanes::COUNT);
            for done in (0..count).step_by(height * Lanes::COUNT) {
                let count = (count - done).min(height * Lanes::COUNT);
                let groups = end..end + count.div_ceil(Lanes::COUNT);
                end = groups.end;
                self.runs.push(Run { class, groups, count });
            }
        }
        self.rows.resize(end, [samples.start as u32; 8]);
        self.weights.resize(if weighted { end } else { 0 }, Lanes::ZERO);
        let (rows, weights) = (self.rows.as_flattened_mut(), flat_mut(&mut self.weights));
        for_each_term(data, samples, &keep, |sample, class, weight| {
            rows[next[class]] = sample as u32;
            if weighted {
                weights[next[class]] = weight;
            }
            next[class] += 1;
        });
        for run in &self.runs[first_run..] {
            // Padding repeats a real term, so that its logarithm exists whenever the cost does.
            let rows = self.rows[run.groups.clone()].as_flattened_mut();
            let first = rows[0];
            rows[run.count..].fill(first);
        }
        self.close_chunk(first_run);
    }

    /// About one term in `factor`, spread evenly over the rows of each class.
    pub fn thinned(&self, factor: usize) -> Self {
        let mut thin = Self::empty(self.class_weights.len());
        let height = self.runs.iter().map(|run| run.groups.len()).max().unwrap_or(1);
        let mut counters = vec![0; self.class_weights.len()];
        for chunks in
            self.chunks.chunks(if counters.len() <= NARROW { factor } else { self.chunks.len().max(1) })
        {
            let mut by_class = vec![Vec::new(); counters.len()];
            for run in &self.runs[chunks[0].start..chunks[chunks.len() - 1].end] {
                // Only whole groups are taken, so that padding stays at the end of a run.
                let whole = run.count / Lanes::COUNT;
                by_class[run.class].extend(
                    (0..whole)
                        .filter(|at| (counters[run.class] + at).is_multiple_of(factor))
                        .map(|at| run.groups.start + at),
                );
                counters[run.class] += whole;
            }
            let first_run = thin.runs.len();
            for (class, groups) in by_class
                .iter()
                .enumerate()
                .flat_map(|(class, all)| all.chunks(height).map(move |groups| (class, groups)))
            {
                thin.runs.push(Run {
                    class,
                    groups: thin.rows.len()..thin.rows.len() + groups.len(),
                    count: groups.len() * Lanes::COUNT,
                });
                thin.rows.extend(groups.iter().map(|&group| self.rows[group]));
                thin.weights.extend(groups.iter().filter_map(|&group| self.weights.get(group)));
            }
            thin.close_chunk(first_run);
        }
        thin
    }

    /// Weighs the runs from `first_run` on, and records which of them belong together.
    fn close_chunk(&mut self, first_run: usize) {
        for run in &self.runs[first_run..] {
            self.class_weights[run.class] += match self.weights.get(run.groups.clone()) {
                Some(weights) => flat(weights).iter().sum(),
                None => run.count as f64,
            };
        }
        if self.class_weights.len() <= NARROW {
            self.chunks.push(first_run..self.runs.len());
        } else {
            self.chunks.extend((first_run..self.runs.len()).map(|run| run..run + 1));
        }
    }

    /// The number of terms, with padding.
    pub fn padded_count(&self) -> usize {
        self.rows.len() * Lanes::COUNT
    }

    pub fn rows(&self, run: &Run) -> &[RowGroup] {
        &self.rows[run.groups.clone()]
    }

    /// Replaces `weights` with the run's weights times `scale`, and zeros as padding.
    pub fn weights(&self, run: &Run, scale: f64, weights: &mut Vec<Lanes>) {
        weights.clear();
        if let Some(stored) = self.weights.get(run.groups.clone()) {
            weights.extend(stored.iter().map(|lanes| Lanes(lanes.0.map(|weight| weight * scale))));
        } else {
            weights.resize(run.groups.len(), Lanes::splat(scale));
            flat_mut(weights)[run.count..].fill(0.0);
        }
    }

    /// Adds `Σ factor × F(x)` over each class's terms to its row of `sums`, for wide predictions.
    ///
    /// `factors` writes a run's factors and returns a number. The total of those is returned.
    pub fn add_wide_sums<W: Default>(
        &self,
        predictions: &Predictions<'_>,
        sums: &mut Coefficients,
        factors: impl Fn(&Run, &mut W, &mut Vec<Lanes>) -> f64 + Sync,
    ) -> f64 {
        let shape = predictions.shape();
        let work = self.padded_count() * shape.columns();
        let mut rows: Vec<&mut [f64]> = sums.rows_mut().collect();
        let stripes = parallel::stripes(shape.classes(), work, 64);
        let rows = parallel::split_mut(&mut rows, stripes.iter().map(Range::len));
        let totals = parallel::map(stripes.into_iter().zip(rows).collect(), work, |(classes, sums)| {
            let (mut workspace, mut lanes, mut total) = (W::default(), Vec::new(), 0.0);
            let first = self.runs.partition_point(|run| run.class < classes.start);
            for run in self.runs[first..].iter().take_while(|run| run.class < classes.end) {
                total += factors(run, &mut workspace, &mut lanes);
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
