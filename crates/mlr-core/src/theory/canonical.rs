//! The kernel of equation 7, and a form of the model that does not depend on it.

use crate::{Entry, Mixture, Shape};

/// An entry that exceeds its row's minimum by a smaller share of it differs only by rounding.
const ROUNDING: f64 = 1e-13;

/// Equation 7: P − 1 vectors of length PQ that F(X) maps to zero, whatever the data.
///
/// They span its kernel when F(X) has its largest possible rank, PQ − P + 1.
pub fn kernel_basis(shape: Shape) -> impl Iterator<Item = Vec<f64>> {
    (1..shape.classifiers()).map(move |classifier| {
        let mut vector = vec![0.0; shape.columns()];
        vector[shape.columns_of(0)].fill(1.0);
        vector[shape.columns_of(classifier)].fill(-1.0);
        vector
    })
}

/// A combiner as `g(x) = prior + Σ_l weight_l T_l f_l(x)`, with a zero in each row of each `T_l`.
///
/// A positive row minimum is a constant that any classifier could carry. With it split off, the
/// weights can be read. The weights and the prior together sum to one.
#[derive(Clone, Debug, PartialEq)]
pub struct CanonicalForm {
    /// The constant term of each class.
    pub prior: Vec<f64>,
    /// Each classifier's weight.
    pub weights: Vec<f64>,
    /// The entries of each `T_l` that are above zero, sorted by classifier, class and output.
    pub mixing: Vec<(Entry, f64)>,
}

impl CanonicalForm {
    /// The canonical form of a fitted function, before its smoothing.
    pub fn of(mixture: &Mixture) -> Self {
        let shape = mixture.shape();
        let mut prior = vec![0.0; shape.classes()];
        let mut weights = vec![0.0; shape.classifiers()];
        let mut mixing = Vec::new();
        for row in
            mixture.non_zeros().chunk_by(|a, b| (a.0.classifier, a.0.class) == (b.0.classifier, b.0.class))
        {
            let values = row.iter().map(|&(_, value)| value);
            let least = if row.len() == shape.classes() { values.fold(f64::INFINITY, f64::min) } else { 0.0 };
            prior[row[0].0.class] += least;
            let above = row.iter().filter(|(_, value)| value - least > ROUNDING * least);
            mixing.extend(above.map(|&(entry, value)| (entry, value - least)));
        }
        for (entry, value) in mixing.iter() {
            weights[entry.classifier] += value / shape.classes() as f64;
        }
        for (entry, value) in mixing.iter_mut() {
            *value /= weights[entry.classifier];
        }
        Self { prior, weights, mixing }
    }
}
