//! Applies a mixture to rows, a tile at a time.

use crate::{Entry, Predictions};
use bytemuck::{cast_slice, cast_slice_mut};
use mlr_kernels::{Ahead, Lanes, SparseMatrix, flat_mut, group_range, grown, parallel, store_rows};

/// Writing a row of the output takes about as long as reading this many classifiers' rows.
const OUTPUT_WORK: usize = 2;

/// A mixture as one sparse matrix `α_l T_l` for each classifier in use.
#[derive(Clone, Debug, PartialEq)]
pub struct MixingMatrices(Vec<(usize, SparseMatrix)>);

impl MixingMatrices {
    /// Takes non-zeros that are sorted by classifier and then by class.
    pub fn new(non_zeros: &[(Entry, f64)]) -> Self {
        let mut matrices = Vec::new();
        for own in non_zeros.chunk_by(|a, b| a.0.classifier == b.0.classifier) {
            let values: Vec<_> =
                own.iter().map(|&(entry, value)| (entry.class, entry.output, value)).collect();
            matrices.push((own[0].0.classifier, SparseMatrix::new(&values)));
        }
        Self(matrices)
    }

    /// Writes row-major probabilities, with this much uniform mass in each.
    pub fn predict(&self, predictions: &Predictions<'_>, smoothing: f64, output: &mut [f64]) {
        let samples = predictions.samples();
        let classes = predictions.shape().classes();
        let work = samples * (self.0.len() + OUTPUT_WORK) * classes;
        let stripes = parallel::stripes(samples, work, parallel::MAX_STRIPES);
        let outputs = parallel::split_mut(output, stripes.iter().map(|rows| rows.len() * classes));
        parallel::map(stripes.into_iter().zip(outputs).collect(), work, |(rows, output)| {
            self.predict_rows(predictions, smoothing, rows.start, output);
        });
    }

    fn predict_rows(&self, predictions: &Predictions<'_>, smoothing: f64, first: usize, output: &mut [f64]) {
        let classes = predictions.shape().classes();
        let tile_rows = SparseMatrix::tile_groups(classes) * Lanes::COUNT;
        let mut groups = Vec::new();
        let mut tile = Vec::new();
        let mut sums = Vec::new();
        let mut scales = Vec::new();
        for (index, output) in output.chunks_mut(tile_rows * classes).enumerate() {
            let start = first + index * tile_rows;
            group_range(start..start + output.len() / classes, &mut groups);
            let tile = grown(&mut tile, classes * groups.len());
            let sums = grown(&mut sums, classes * groups.len());
            let scales = grown(&mut scales, groups.len());
            sums.fill(Lanes::splat(smoothing / classes as f64));
            // The output is fetched while the sums are made.
            let mut ahead = Ahead::all(output);
            for (classifier, matrix) in &self.0 {
                let block = &predictions.blocks()[*classifier];
                // With many classes, the time goes into reading the tile back from the second cache.
                let is_single = block.load_single(&groups, cast_slice_mut(tile), scales);
                if is_single {
                    for scale in flat_mut(scales) {
                        *scale *= 1.0 - smoothing;
                    }
                    matrix.add_product::<f32>(cast_slice(tile), scales, sums, &mut ahead);
                } else {
                    block.load(&groups, None, tile);
                    scales.fill(Lanes::splat(1.0 - smoothing));
                    matrix.add_product::<f64>(cast_slice(tile), scales, sums, &mut ahead);
                }
            }
            store_rows(sums, classes, output);
        }
    }
}
