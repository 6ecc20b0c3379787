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

use crate::vector::{gather, reciprocals};
use mlr_core::working_set::Face;
use std::hint::select_unpredictable;

pub struct Projector<'a> {
    pub face: &'a Face,
    /// w: the inverse of the metric's diagonal.
    pub mobility: Vec<f64>,
    /// Each column's most mobile entry. Its move is set last, from Ct2, so mobilities that differ
    /// by many orders of magnitude cause no cancellation.
    pub pivots: Vec<usize>,
    /// The most mobile classifier, which plays the same part for the weights.
    pub pivot_classifier: usize,
    /// w, with zero for the pivots.
    free_mobility: Vec<f64>,
    /// 1/W.
    inverse_column_mobility: Vec<f64>,
    /// 1/h.
    classifier_mobility: Vec<f64>,
}

impl<'a> Projector<'a> {
    pub fn new(face: &'a Face, mobility: Vec<f64>) -> Self {
        let pivots = most_mobile_entries(face, &mobility);
        let mut free_mobility = mobility.clone();
        for &pivot in &pivots {
            free_mobility[pivot] = 0.0;
        }
        let inverse_column_mobility = reciprocals(&face.column_sums(&mobility));
        let classifier_mobility = reciprocals(&face.classifier_sums(&inverse_column_mobility));
        let by_mobility = |&a: &usize, &b: &usize| classifier_mobility[a].total_cmp(&classifier_mobility[b]);
        let pivot_classifier = (0..face.classifiers).max_by(by_mobility).unwrap_or(0);
        Self {
            face,
            mobility,
            pivots,
            pivot_classifier,
            free_mobility,
            inverse_column_mobility,
            classifier_mobility,
        }
    }

    /// The direction d of steepest descent within the face.
    pub fn descend(&self, gradient: &[f64]) -> Vec<f64> {
        let face = self.face;
        // μ, measured like every slope here from that of the column's pivot.
        let bases = gather(gradient, &self.pivots);
        let mut means = vec![0.0; face.columns()];
        for ((&column, mobility), slope) in face.column.iter().zip(&self.free_mobility).zip(gradient) {
            means[column] += mobility * (slope - bases[column]);
        }
        for (mean, inverse) in means.iter_mut().zip(&self.inverse_column_mobility) {
            *mean *= inverse;
        }

        // c and δ.
        let mut costs = face.classifier_sums(&means);
        for (cost, base) in costs.iter_mut().zip(face.classifier_sums(&bases)) {
            *cost += base;
        }
        let weight_changes = self.weight_changes(&costs);

        // μ + δ/W.
        let mut levels = means;
        let inverses = self.inverse_column_mobility.chunks(face.classes);
        for ((levels, inverses), change) in levels.chunks_mut(face.classes).zip(inverses).zip(&weight_changes)
        {
            for (level, inverse) in levels.iter_mut().zip(inverses) {
                *level += change * inverse;
            }
        }

        let mut direction = self.free_mobility.clone();
        let mut sums = vec![0.0; face.columns()];
        for ((step, &column), slope) in direction.iter_mut().zip(&face.column).zip(gradient) {
            *step *= levels[column] - (slope - bases[column]);
            sums[column] += *step;
        }
        self.set_pivots(&mut direction, &sums, &weight_changes);
        direction
    }

    /// δ from c. Costs are measured from the pivot classifier's, and so is λ.
    fn weight_changes(&self, costs: &[f64]) -> Vec<f64> {
        let base = costs[self.pivot_classifier];
        let costs_and_mobilities = || costs.iter().map(|cost| cost - base).zip(&self.classifier_mobility);
        let weighted: f64 = costs_and_mobilities().map(|(cost, mobility)| cost * mobility).sum();
        let level = weighted / self.classifier_mobility.iter().sum::<f64>();
        let mut changes: Vec<f64> =
            costs_and_mobilities().map(|(cost, mobility)| (level - cost) * mobility).collect();
        self.balance(&mut changes);
        changes
    }

    /// Sets the pivot classifier's change of weight so that the changes sum to zero.
    pub fn balance(&self, weight_changes: &mut [f64]) {
        weight_changes[self.pivot_classifier] = 0.0;
        weight_changes[self.pivot_classifier] = -weight_changes.iter().sum::<f64>();
    }

    /// Sets each pivot's move so that its column changes as its classifier's weight does. `sums`
    /// holds each column's other moves.
    pub fn set_pivots(&self, direction: &mut [f64], sums: &[f64], weight_changes: &[f64]) {
        let classifiers = self.pivots.chunks(self.face.classes).zip(sums.chunks(self.face.classes));
        for ((pivots, sums), change) in classifiers.zip(weight_changes) {
            for (&pivot, sum) in pivots.iter().zip(sums) {
                direction[pivot] = change - sum;
            }
        }
    }
}

/// Each column's first entry of the greatest mobility.
fn most_mobile_entries(face: &Face, mobility: &[f64]) -> Vec<usize> {
    let mut pivots = vec![0; face.columns()];
    // Nothing is at most NaN, so a column's first entry always takes the lead.
    let mut greatest = vec![f64::NAN; face.columns()];
    for (j, (&column, &own)) in face.column.iter().zip(mobility).enumerate() {
        // The outcome is too random for a branch.
        let leader = (pivots[column], greatest[column]);
        (pivots[column], greatest[column]) = select_unpredictable(own <= greatest[column], leader, (j, own));
    }
    pivots
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, whole_face};

    /// The expected values are from `−(W − WAᵀ(AWAᵀ)⁻¹AW) G` with Ct2's matrix A, in exact fractions.
    #[test]
    fn the_closed_form_is_rosens_matrix_projection() {
        let face = whole_face(2);
        let gradient = [1., -2., 3., 0., -1., 2., 0., 4.];
        let euclidean = [-1., 23., -19., 9., 15., -9., 5., -23.].map(|numerator| numerator / 8.);
        assert_close(&Projector::new(&face, vec![1.0; 8]).descend(&gradient), &euclidean);
        let scaled = [-66., 692., -693., 220., 648., -110., 111., -802.].map(|numerator| numerator / 114.);
        assert_close(
            &Projector::new(&face, vec![1., 2., 3., 4., 4., 1., 1., 2.]).descend(&gradient),
            &scaled,
        );
    }

    #[test]
    fn a_vast_mobility_causes_no_cancellation() {
        // An entry that moves freely sets its column's level, so the other moves by the difference.
        let face = whole_face(1);
        let direction = Projector::new(&face, vec![1e30, 1., 1., 1e30]).descend(&[0.3, 0.1, 0.7, 0.2]);
        assert_close(&direction, &[0.4, 0.1, -0.4, -0.1]);
    }
}
