//! Finds the classifiers that can have nothing of their own to add.
//!
//! The prior spreads the exponents evenly, so the fit alone would keep a copy, and some noise too.

use crate::rule::features::all_probabilities;
use crate::softmax::Tile;
use mlr_core::Dataset;
use mlr_kernels::dense::Matrix;

/// A classifier goes with the targets if it does so by this many standard errors.
const STANDARD_ERRORS: f64 = 3.0;
/// A smaller variance of an output, or a smaller difference of two means, is single precision's rounding.
const ROUNDING: f64 = 1e-8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Screened {
    /// It gives the true class more, or less, than its outputs' means would.
    Informative,
    Unrelated,
    /// Its moments are those of an earlier one.
    Copy,
}

/// Weighted sums over the rows.
struct Moments {
    /// Of each of the PQ outputs, and of their squares.
    sums: Vec<f64>,
    squares: Vec<f64>,
    /// Of each classifier's output at the true class.
    matched: Vec<f64>,
    /// Of each class's target.
    targets: Vec<f64>,
}

impl Moments {
    fn of(data: &Dataset<'_>, tiles: &[&Tile<f32>]) -> Self {
        let shape = data.shape();
        let mut sums = vec![0.0; shape.columns()];
        let mut squares = vec![0.0; shape.columns()];
        let mut matched = vec![0.0; shape.classifiers()];
        let mut targets = vec![0.0; shape.classes()];
        for tile in tiles {
            let probabilities = all_probabilities::<f32>(data.predictions(), &tile.samples);
            for (classifier, matched) in matched.iter_mut().enumerate() {
                *matched += tile.matched(probabilities.block(classifier, shape.classes()));
            }
            let mut weighted = probabilities.clone();
            weighted.scale_rows(&tile.weights);
            weighted.add_column_sums(&mut sums);
            weighted.multiply(probabilities.values());
            weighted.add_column_sums(&mut squares);
            // The residuals of no prediction at all are minus the targets.
            let mut residuals = Matrix::zeros(tile.samples.len(), shape.classes());
            tile.residuals(&mut residuals);
            residuals.scale(-1.0);
            residuals.add_column_sums(&mut targets);
        }
        Self { sums, squares, matched, targets }
    }
}

pub fn screen(data: &Dataset<'_>, tiles: &[&Tile<f32>]) -> Vec<Screened> {
    let shape = data.shape();
    let Moments { sums, squares, matched, targets } = Moments::of(data, tiles);
    let total: f64 = targets.iter().sum();
    let are_alike = |ours: usize, theirs: usize| {
        let is_same = |a: f64, b: f64| (a - b).abs() <= ROUNDING * total;
        let mut columns = shape.columns_of(ours).zip(shape.columns_of(theirs));
        is_same(matched[ours], matched[theirs])
            && columns.all(|(a, b)| is_same(sums[a], sums[b]) && is_same(squares[a], squares[b]))
    };
    let kind = |classifier: usize| {
        if (0..classifier).any(|earlier| are_alike(classifier, earlier)) {
            return Screened::Copy;
        }
        let mut covariance = matched[classifier];
        let mut variance = 0.0;
        for (column, target) in shape.columns_of(classifier).zip(&targets) {
            let share = target / total;
            covariance -= share * sums[column];
            // This is exact for two classes, and too large for more.
            variance += 2.0 * share * (1.0 - share) * (squares[column] - sums[column].powi(2) / total);
        }
        let is_related = covariance.abs() > STANDARD_ERRORS * variance.max(ROUNDING * total).sqrt();
        if is_related { Screened::Informative } else { Screened::Unrelated }
    };
    (0..shape.classifiers()).map(kind).collect()
}
