//! With many classes, the sums in which one factor is mostly zeros: the labels, and any classifier
//! like a vote, a tree or a few neighbours. Only their non-zeros are multiplied.

use crate::{Coefficients, Dataset, spread_rows};
use mlr_kernels::outer::{OuterSums, SparseRows};
use mlr_kernels::parallel;

/// The rows that show whether a classifier is sparse. A wrong guess only costs time.
const SURVEYED_ROWS: usize = 32;
/// Multiplying a non-zero takes about as long as this many values of a dense product.
pub const TIME_PER_NON_ZERO: f64 = 4.0;
/// The values of the sparse matrices in one chunk of rows, whose non-zeros are held at once.
const CHUNK_VALUES: usize = 1 << 20;
/// About how many values are multiplied in the time that one is read.
const PRODUCTS_PER_WORK: usize = 2;

/// The classifiers of a data set that has labels and wide rows, by how they are multiplied.
pub struct Division {
    pub dense: Vec<usize>,
    pub sparse: Vec<usize>,
    /// About how many non-zeros the sparse ones have in a row, together.
    pub non_zeros: f64,
}

impl Division {
    pub fn of(data: &Dataset<'_>) -> Self {
        let classes = data.shape().classes();
        let rows = spread_rows(data.samples(), SURVEYED_ROWS);
        let mut division = Self { dense: Vec::new(), sparse: Vec::new(), non_zeros: 0.0 };
        let most = (classes * rows.len()) as f64 / TIME_PER_NON_ZERO;
        for (classifier, block) in data.predictions().blocks().iter().enumerate() {
            let values = rows.iter().flat_map(|&row| (0..classes).map(move |output| block.raw(row, output)));
            let count = values.filter(|&value| value != 0.0).take(most as usize + 1).count() as f64;
            if count < most {
                division.sparse.push(classifier);
                division.non_zeros += count / rows.len() as f64;
            } else {
                division.dense.push(classifier);
            }
        }
        division
    }

    /// How many sparse classifiers are multiplied with this one. A pair of them is left to the later.
    fn partners(&self, classifier: usize) -> usize {
        self.sparse.binary_search(&classifier).map_or(self.sparse.len(), |at| at + 1)
    }

    /// About how many values [`add_sums`](Self::add_sums) holds.
    pub fn memory(&self, classes: usize) -> usize {
        let blocks = self.dense.iter().chain(&self.sparse).map(|&classifier| 1 + self.partners(classifier));
        blocks.sum::<usize>() * classes * classes
    }

    /// Adds `Σ w y_k F(x)` to `cross`, and the sparse classifiers' products to the lower triangle of `gram`.
    pub fn add_sums(&self, data: &Dataset<'_>, gram: &mut [f64], cross: &mut Coefficients) {
        let shape = data.shape();
        let classes = shape.classes();
        let sums = self.products(data);
        let add = |totals: &mut [f64], sums: &OuterSums, column| {
            totals.iter_mut().zip(sums.of_column(column)).for_each(|(total, sum)| *total += sum);
        };
        let class_rows = cross.rows_mut().enumerate().collect();
        parallel::map(class_rows, shape.coefficients(), |(class, row)| {
            row.chunks_mut(classes).zip(&sums).for_each(|(totals, sums)| add(totals, sums, class));
        });

        let strips = gram.chunks_mut(classes * shape.columns()).enumerate().collect();
        parallel::map(strips, self.sparse.len() * shape.coefficients(), |(classifier, strip)| {
            match self.sparse.binary_search(&classifier) {
                Ok(at) => {
                    for (column, totals) in ((1 + at) * classes..).zip(strip.chunks_mut(shape.columns())) {
                        let blocks = totals.chunks_mut(classes).zip(&sums).skip(classifier);
                        blocks.for_each(|(totals, sums)| add(totals, sums, column));
                    }
                }
                // Its products with the later sparse ones were summed the other way round.
                Err(earlier) => {
                    let rows = self.sparse[earlier..].iter().flat_map(|&later| shape.columns_of(later));
                    for (column, row) in ((1 + earlier) * classes..).zip(rows) {
                        let totals = strip[row..].iter_mut().step_by(shape.columns());
                        totals.zip(sums[classifier].of_column(column)).for_each(|(total, sum)| *total += sum);
                    }
                }
            }
        });
    }

    /// Each classifier's products with the sparse columns: the labels' first, and then its partners'.
    fn products(&self, data: &Dataset<'_>) -> Vec<OuterSums> {
        let shape = data.shape();
        let blocks = data.predictions().blocks();
        let zeros = |classifier| OuterSums::new(1 + self.partners(classifier), shape.classes());
        let mut sums = parallel::map((0..blocks.len()).collect(), self.memory(shape.classes()), zeros);
        let scanned = (1 + self.sparse.len()) * shape.classes();
        let height = CHUNK_VALUES.div_ceil(scanned);
        for first in (0..data.samples()).step_by(height) {
            let rows = first..data.samples().min(first + height);
            let label = |row| (data.target(row).likeliest(), data.weight(row));
            let mut matrices = vec![SparseRows::one_hot(shape.classes(), rows.clone(), label)];
            matrices.extend(parallel::map(self.sparse.clone(), rows.len() * scanned, |classifier| {
                blocks[classifier].non_zeros(rows.clone(), data.weights())
            }));
            let non_zeros: usize = matrices.iter().map(SparseRows::count).sum();
            let work = (rows.len() + non_zeros / PRODUCTS_PER_WORK) * shape.columns();
            parallel::map(blocks.iter().zip(&mut sums).collect(), work, |(block, sums)| {
                block.add_outer_products(&matrices, rows.clone(), sums);
            });
        }
        sums
    }
}
