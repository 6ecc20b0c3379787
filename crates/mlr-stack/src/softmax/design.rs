//! Transformed predictions in tiles, and the softmax loss on them.

use faer::MatMut;
use mlr_core::{Dataset, Error, Predictions, Result, Shape};
use mlr_kernels::{
    Lanes, RowGroup, add, exp, flat, flat_mut, group_rows, ln, parallel, store_rows, vectorised,
};
use serde::{Deserialize, Serialize};

const HEIGHT: usize = 31 * Lanes::COUNT;

/// How a probability f becomes a feature.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transform {
    /// f itself.
    Identity,
    /// `ln(f + floor)`.
    Log(f64),
}

/// Up to [`HEIGHT`] samples. Each field is a set of columns.
pub struct Tile {
    /// PQ columns for each transform, preceded by a column of ones.
    pub features: Vec<Lanes>,
    /// Q columns of weight times target.
    pub targets: Vec<Lanes>,
    /// One column, with zeros as padding.
    pub weights: Vec<Lanes>,
    pub samples: usize,
}

/// Training samples, with weights that sum to the effective sample size.
pub struct Design {
    pub shape: Shape,
    pub transforms: Vec<Transform>,
    pub tiles: Vec<Tile>,
    pub total: f64,
}

fn features(predictions: &Predictions<'_>, groups: &[RowGroup], transforms: &[Transform]) -> Vec<Lanes> {
    let (shape, height) = (predictions.shape(), groups.len());
    let mut tile = Vec::with_capacity((1 + transforms.len() * shape.columns()) * height);
    tile.resize((1 + shape.columns()) * height, Lanes([1.0; 8]));
    for (classifier, block) in tile[height..].chunks_mut(shape.classes() * height).enumerate() {
        mlr_core::internal::load_predictions(predictions, classifier, groups, block);
    }
    transforms.iter().skip(1).for_each(|_| tile.extend_from_within(height..(1 + shape.columns()) * height));
    for (transform, block) in transforms.iter().zip(tile[height..].chunks_mut(shape.columns() * height)) {
        if let Transform::Log(floor) = *transform {
            vectorised(
                #[inline(always)]
                || flat_mut(block).iter_mut().for_each(|value| *value = ln(*value + floor)),
            );
        }
    }
    tile
}

impl Design {
    /// The given samples, less those of weight zero.
    pub fn new(
        data: &Dataset<'_>,
        samples: impl IntoIterator<Item = usize>,
        transforms: &[Transform],
    ) -> Result<Self> {
        let samples: Vec<usize> = samples.into_iter().filter(|&sample| data.weight(sample) > 0.0).collect();
        let (shape, totals) = (data.shape(), data.totals());
        let size = samples.len() * (transforms.len() * shape.columns() + shape.classes());
        Error::check_memory("the table of features", size)?;
        let scale = totals.effective_samples() / totals.sum;
        let tiles = parallel::map(samples.chunks(HEIGHT).collect(), 4 * size, |samples| {
            let mut groups = Vec::new();
            group_rows(samples.iter().copied(), &mut groups);
            let (mut targets, mut weights) =
                (vec![Lanes::ZERO; shape.classes() * groups.len()], vec![Lanes::ZERO; groups.len()]);
            for (row, &sample) in samples.iter().enumerate() {
                let weight = scale * data.weight(sample);
                flat_mut(&mut weights)[row] = weight;
                let column = |class: usize| class * groups.len() * Lanes::COUNT;
                data.target(sample)
                    .for_each(|class, share| flat_mut(&mut targets)[column(class) + row] = weight * share);
            }
            Tile {
                features: features(data.predictions(), &groups, transforms),
                targets,
                weights,
                samples: samples.len(),
            }
        });
        let total = tiles.iter().map(|tile| flat(&tile.weights).iter().sum::<f64>()).sum();
        Ok(Self { shape, transforms: transforms.to_vec(), tiles, total })
    }

    /// Adds up `size` sums over the tiles, in a fixed order. `cost` is the work for one sample.
    pub fn sum(
        &self,
        size: usize,
        cost: usize,
        add_tile: impl Fn(usize, &Tile, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let work = self.tiles.len() * HEIGHT * cost;
        let parts = parallel::map(
            parallel::stripes(self.tiles.len(), work, ((1 << 17) / size).clamp(2, 16)),
            work,
            |tiles| {
                let mut sums = vec![0.0; size];
                tiles.for_each(|index| add_tile(index, &self.tiles[index], &mut sums));
                sums
            },
        );
        let merge = |mut total: Vec<f64>, part: Vec<f64>| {
            add(&mut total, &part);
            total
        };
        parts.into_iter().reduce(merge).unwrap_or_default()
    }

    /// The total log-loss and the row-major probabilities of a model's logits.
    pub fn evaluate(&self, logits: impl Fn(&[Lanes], usize) -> Vec<Lanes> + Sync) -> (f64, Vec<f64>) {
        let classes = self.shape.classes();
        let parts = parallel::map(
            self.tiles.iter().collect(),
            self.tiles.len() * HEIGHT * self.shape.columns(),
            |tile| {
                let (mut outputs, mut rows) =
                    (logits(&tile.features, tile.height()), vec![0.0; tile.samples * classes]);
                let loss = tile.softmax_loss(&mut outputs);
                store_rows(&outputs, classes, &mut rows);
                (loss, rows)
            },
        );
        (parts.iter().map(|(loss, _)| loss).sum(), parts.into_iter().flat_map(|(_, rows)| rows).collect())
    }
}

impl Tile {
    /// The length of a column, in [`Lanes`].
    pub fn height(&self) -> usize {
        self.weights.len()
    }

    /// Turns logits into probabilities, and returns their weighted log-loss.
    pub fn softmax_loss(&self, logits: &mut [Lanes]) -> f64 {
        let matched = mlr_kernels::dot(flat(logits), flat(&self.targets));
        let normalisers = softmax(logits, self.height());
        mlr_kernels::dot(&normalisers, flat(&self.weights)) - matched
    }

    /// Turns probabilities into the loss's derivatives with respect to the logits.
    pub fn residuals(&self, probabilities: &mut [Lanes]) {
        let rows = self.height() * Lanes::COUNT;
        vectorised(
            #[inline(always)]
            || {
                for (column, targets) in
                    flat_mut(probabilities).chunks_mut(rows).zip(flat(&self.targets).chunks(rows))
                {
                    for ((value, target), weight) in column.iter_mut().zip(targets).zip(flat(&self.weights)) {
                        *value = *value * weight - target;
                    }
                }
            },
        );
    }
}

/// Turns each row of logits into probabilities, and returns the logarithm of its normaliser.
fn softmax(logits: &mut [Lanes], height: usize) -> Vec<f64> {
    let (logits, rows) = (flat_mut(logits), height * Lanes::COUNT);
    let (mut largest, mut sums) = (vec![f64::NEG_INFINITY; rows], vec![0.0; rows]);
    vectorised(
        #[inline(always)]
        || {
            for column in logits.chunks(rows) {
                largest
                    .iter_mut()
                    .zip(column)
                    .for_each(|(most, &value)| *most = if value > *most { value } else { *most });
            }
            for column in logits.chunks_mut(rows) {
                for ((value, most), sum) in column.iter_mut().zip(&largest).zip(&mut sums) {
                    // Products of smaller probabilities could be subnormal, which is slow.
                    *value = exp(if *value - most > -200.0 { *value - most } else { -200.0 });
                    *sum += *value;
                }
            }
            for (most, sum) in largest.iter_mut().zip(&mut sums) {
                (*most, *sum) = (*most + ln(*sum), sum.recip());
            }
            for column in logits.chunks_mut(rows) {
                column.iter_mut().zip(&sums).for_each(|(value, scale)| *value *= scale);
            }
        },
    );
    largest
}

/// Writes the softmax of `logits(features, height)` for each sample, without keeping the features.
pub fn predict_into(
    predictions: &Predictions<'_>,
    transforms: &[Transform],
    output: &mut [f64],
    logits: impl Fn(&[Lanes], usize) -> Vec<Lanes> + Sync,
) {
    let (classes, work) =
        (predictions.shape().classes(), 4 * predictions.samples() * predictions.shape().columns());
    parallel::map(output.chunks_mut(HEIGHT * classes).enumerate().collect(), work, |(index, output)| {
        let mut groups = Vec::new();
        group_rows(index * HEIGHT..index * HEIGHT + output.len() / classes, &mut groups);
        let mut outputs = logits(&features(predictions, &groups, transforms), groups.len());
        softmax(&mut outputs, groups.len());
        store_rows(&outputs, classes, output);
    });
}

/// `result += tile × matrix`, where the column-major matrix has one column for each of `result`'s.
pub fn add_product(tile: &[Lanes], matrix: &[f64], height: usize, result: &mut [Lanes]) {
    let (rows, columns) = (height * Lanes::COUNT, result.len() / height);
    let inner = matrix.len() / columns;
    faer::linalg::matmul::matmul(
        MatMut::from_column_major_slice_mut(flat_mut(result), rows, columns),
        faer::Accum::Add,
        mlr_kernels::as_matrix(&tile[..inner * height], inner),
        faer::MatRef::from_column_major_slice(matrix, inner, columns),
        1.0,
        faer::Par::Seq,
    );
}

/// `sums += tileᵀ × residuals`: the derivative with respect to the matrix of [`add_product`].
pub fn add_pullback(tile: &[Lanes], residuals: &[Lanes], height: usize, sums: &mut [f64]) {
    let columns = residuals.len() / height;
    let inner = sums.len() / columns;
    mlr_kernels::add_tile_product(
        &tile[..inner * height],
        residuals,
        MatMut::from_column_major_slice_mut(sums, inner, columns),
    );
}
