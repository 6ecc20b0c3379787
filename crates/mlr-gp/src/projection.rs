//! Rosen's projection in closed form, for any diagonal metric.
//!
//! Give entry j the mobility `w_j`, and let `W` be a column's total and `μ` its mean of the
//! gradient G, weighted by w. With `c_l = Σ_m μ_lm` and `h_l = Σ_m 1/W_lm`,
//!
//! ```text
//! λ = Σ_l (c_l/h_l) / Σ_l (1/h_l),    δ_l = (λ − c_l)/h_l,    d_j = w_j (μ − G_j + δ_l/W).
//! ```
//!
//! The paper's Euclidean projection has every `w_j = 1`. No constraint matrix is formed.

use crate::face::Face;

pub struct Projector<'a> {
    pub face: &'a Face,
    pub mobility: Vec<f64>,
    /// Each column's most mobile entry. Its move is set last, from Ct2, so mobilities that differ
    /// by many orders of magnitude cause no cancellation.
    pub pivots: Vec<usize>,
    /// Each entry's mobility, with zero for the pivots.
    free_mobility: Vec<f64>,
    /// The most mobile classifier, which plays the same part for the weights.
    pub pivot_classifier: usize,
    /// 1/W.
    stiffness: Vec<f64>,
    /// 1/h.
    classifier_mobility: Vec<f64>,
}

impl<'a> Projector<'a> {
    pub fn new(face: &'a Face, mobility: Vec<f64>) -> Self {
        let (mut pivots, mut greatest) = (vec![0; face.columns()], vec![f64::NAN; face.columns()]);
        for (j, (&column, &own)) in face.column.iter().zip(&mobility).enumerate() {
            // The outcome is too random for a branch.
            (pivots[column], greatest[column]) = std::hint::select_unpredictable(
                own <= greatest[column],
                (pivots[column], greatest[column]),
                (j, own),
            );
        }
        let stiffness: Vec<f64> =
            face.column_sums(mobility.iter().copied()).iter().map(|sum| sum.recip()).collect();
        let classifier_mobility: Vec<f64> = face.totals(&stiffness).iter().map(|sum| sum.recip()).collect();
        let by_mobility = |&a: &usize, &b: &usize| classifier_mobility[a].total_cmp(&classifier_mobility[b]);
        let pivot_classifier = (0..face.classifiers).max_by(by_mobility).unwrap_or(0);
        let mut free_mobility = mobility.clone();
        pivots.iter().for_each(|&pivot| free_mobility[pivot] = 0.0);
        Self { face, mobility, pivots, free_mobility, pivot_classifier, stiffness, classifier_mobility }
    }

    /// The direction of steepest descent within the face.
    pub fn descend(&self, gradient: &[f64]) -> Vec<f64> {
        let face = self.face;
        let bases: Vec<f64> = self.pivots.iter().map(|&pivot| gradient[pivot]).collect();
        let mut means = vec![0.0; face.columns()];
        let entries = || face.column.iter().zip(&self.free_mobility).zip(gradient);
        for ((&column, mobility), slope) in entries() {
            means[column] += mobility * (slope - bases[column]);
        }
        means.iter_mut().zip(&self.stiffness).for_each(|(mean, stiffness)| *mean *= stiffness);

        let mut costs = face.totals(&means);
        costs.iter_mut().zip(face.totals(&bases)).for_each(|(cost, base)| *cost += base);
        let (base, mobility) = (costs[self.pivot_classifier], &self.classifier_mobility);
        let level = costs.iter().zip(mobility).map(|(cost, w)| (cost - base) * w).sum::<f64>()
            / mobility.iter().sum::<f64>();
        let mut shifts: Vec<f64> =
            costs.iter().zip(mobility).map(|(cost, w)| (level - (cost - base)) * w).collect();
        self.balance(&mut shifts);

        let columns = means.chunks_mut(face.classes).zip(self.stiffness.chunks(face.classes));
        for ((means, stiffness), shift) in columns.zip(&shifts) {
            means.iter_mut().zip(stiffness).for_each(|(mean, stiffness)| *mean += shift * stiffness);
        }
        let mut sums = vec![0.0; face.columns()];
        let step = |((&column, mobility), slope): ((&usize, &f64), &f64)| {
            let step = mobility * (means[column] - (slope - bases[column]));
            sums[column] += step;
            step
        };
        let mut direction: Vec<f64> = entries().map(step).collect();
        self.set_pivots(&mut direction, &sums, &shifts);
        direction
    }

    /// Sets the pivot classifier's change of weight so that the changes sum to zero.
    pub fn balance(&self, shifts: &mut [f64]) {
        shifts[self.pivot_classifier] = 0.0;
        shifts[self.pivot_classifier] = -shifts.iter().sum::<f64>();
    }

    /// Sets each pivot's move so that its column changes by its classifier's shift. `sums` holds
    /// each column's other moves.
    pub fn set_pivots(&self, direction: &mut [f64], sums: &[f64], shifts: &[f64]) {
        let columns = self.pivots.chunks(self.face.classes).zip(sums.chunks(self.face.classes));
        for ((pivots, sums), shift) in columns.zip(shifts) {
            pivots.iter().zip(sums).for_each(|(&pivot, sum)| direction[pivot] = shift - sum);
        }
    }
}
