//! Sorts the terms of each chunk by class, in two passes: one counts, and one places.

use crate::Dataset;
use mlr_kernels::Lanes;
use std::ops::Range;

pub struct CountingSort<'a, K> {
    pub data: &'a Dataset<'a>,
    /// Whether the term of a sample and a class is wanted.
    pub keep: K,
    pub chunk_samples: usize,
}

impl<K: Fn(usize, usize) -> bool> CountingSort<'_, K> {
    pub fn samples_of(&self, chunk: usize) -> Range<usize> {
        chunk * self.chunk_samples..self.data.samples().min((chunk + 1) * self.chunk_samples)
    }

    /// The number of terms of each class, for one chunk after another.
    pub fn count(&self, chunks: Range<usize>) -> Vec<usize> {
        let classes = self.data.shape().classes();
        let mut counts = vec![0; chunks.len() * classes];
        for (chunk, counts) in chunks.zip(counts.chunks_mut(classes)) {
            self.for_each_term(chunk, |_, class, _| counts[class] += 1);
        }
        counts
    }

    /// Writes each term's sample, and its weight unless `weights` is empty. Each class of each chunk
    /// is padded to whole groups.
    pub fn place(&self, chunks: Range<usize>, counts: &[usize], rows: &mut [u32], weights: &mut [f64]) {
        let is_weighted = !weights.is_empty();
        let mut next_places = Vec::new();
        let mut end = 0;
        for (chunk, counts) in chunks.zip(counts.chunks(self.data.shape().classes())) {
            next_places.clear();
            for count in counts {
                next_places.push(end);
                end += count.next_multiple_of(Lanes::COUNT);
            }
            self.for_each_term(chunk, |sample, class, weight| {
                rows[next_places[class]] = sample as u32;
                if is_weighted {
                    weights[next_places[class]] = weight;
                }
                next_places[class] += 1;
            });
            // Padding repeats a real term, so that its logarithm exists whenever the cost does.
            for &place in next_places.iter().filter(|place| !place.is_multiple_of(Lanes::COUNT)) {
                let row = rows[place - 1];
                rows[place..place.next_multiple_of(Lanes::COUNT)].fill(row);
            }
        }
    }

    /// Calls `visit(sample, class, weight)` for each wanted term of a chunk.
    #[inline(always)]
    fn for_each_term(&self, chunk: usize, mut visit: impl FnMut(usize, usize, f64)) {
        let samples = self.samples_of(chunk);
        if let (Some(labels), None) = (self.data.labels(), self.data.weights()) {
            for (sample, &label) in samples.clone().zip(&labels[samples]) {
                if (self.keep)(sample, label as usize) {
                    visit(sample, label as usize, 1.0);
                }
            }
            return;
        }
        for sample in samples {
            self.data.target(sample).for_each(|class, share| {
                let weight = share * self.data.weight(sample);
                if weight > 0.0 && (self.keep)(sample, class) {
                    visit(sample, class, weight);
                }
            });
        }
    }
}
