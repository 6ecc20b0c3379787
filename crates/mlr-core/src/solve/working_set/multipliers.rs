//! Estimates of the Lagrange multipliers at a feasible point, and the active set that they choose.
//!
//! A column's *level* is its mean slope, weighted by the point. At an optimum every entry in use
//! has that slope, and an entry at zero has no less: the excess is the multiplier of its bound.

use super::Face;

/// The multipliers of Ct2 on a face.
pub struct FaceMultipliers {
    /// The multiplier of each column's equation in Ct2.
    equations: Vec<f64>,
    /// Each column's level, or its least slope if it is empty.
    levels: Vec<f64>,
    /// Each column's least slope.
    minima: Vec<f64>,
    /// Each classifier's weight α.
    weights: Vec<f64>,
    /// How much a move to each classifier's best vertex would gain, to first order.
    gains: Vec<f64>,
}

impl FaceMultipliers {
    /// The estimates at a feasible `x`, from the gradient there.
    pub fn at(face: &Face, x: &[f64], gradient: &[f64]) -> Self {
        let mut minima = vec![f64::INFINITY; face.columns()];
        for (&column, &slope) in face.column.iter().zip(gradient) {
            minima[column] = minima[column].min(slope);
        }
        // Measured from the least slope, the mean is exact when all the slopes in use are equal.
        let mut levels = vec![0.0; face.columns()];
        for ((&column, value), slope) in face.column.iter().zip(x).zip(gradient) {
            levels[column] += value * (slope - minima[column]);
        }
        let masses = face.column_sums(x);
        for ((level, &mass), least) in levels.iter_mut().zip(&masses).zip(&minima) {
            *level = least + if mass > 0.0 { *level / mass } else { 0.0 };
        }

        let weights: Vec<f64> = masses.iter().copied().step_by(face.classes).collect();
        let costs = face.classifier_sums(&levels);
        let mean_cost: f64 = costs.iter().zip(&weights).map(|(cost, weight)| cost * weight).sum();
        // Each classifier's multipliers must have the same sum, since weight can move between them.
        let mut equations = levels.clone();
        for (equations, cost) in equations.chunks_mut(face.classes).zip(&costs) {
            for multiplier in equations {
                *multiplier -= (cost - mean_cost) / face.classes as f64;
            }
        }
        let gains = face.classifier_sums(&minima).iter().map(|price| mean_cost - price).collect();
        Self { equations, levels, minima, weights, gains }
    }

    /// The certificate's gap, for the problem restricted to the face.
    pub fn gap(&self) -> f64 {
        self.gains.iter().copied().fold(0.0, f64::max)
    }

    /// The multiplier of a column's equation.
    pub fn of_column(&self, column: usize) -> f64 {
        self.equations[column]
    }

    /// The reduced gradient. It has the same slope along every feasible direction, but its values
    /// are small, so their products do not drown in rounding.
    pub fn reduce(&self, face: &Face, gradient: &[f64]) -> Vec<f64> {
        gradient.iter().zip(&face.column).map(|(slope, &column)| slope - self.equations[column]).collect()
    }

    /// The support, and the entries at zero whose bound's multiplier is below `−threshold`.
    ///
    /// All bounds of an unused classifier are active and dependent, so releasing one moves nothing.
    /// It comes back with the best entry of each column at once.
    pub fn free_entries(&self, face: &Face, x: &[f64], gradient: &[f64], threshold: f64) -> Vec<usize> {
        let mut has_entry = vec![false; face.columns()];
        let mut free = Vec::new();
        for (j, &column) in face.column.iter().enumerate() {
            let classifier = column / face.classes;
            let is_free = if self.weights[classifier] > 0.0 {
                x[j] > 0.0 || gradient[j] < self.levels[column] - threshold
            } else {
                let comes_back = self.gains[classifier] > threshold;
                comes_back && gradient[j] == self.minima[column] && !has_entry[column]
            };
            if is_free {
                has_entry[column] = true;
                free.push(j);
            }
        }
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::working_set::face::tests::{assert_close, whole_face};

    /// Classifier 0 alone, as the identity. With `SLOPES` it costs 3 + 4.
    const VERTEX: [f64; 8] = [1., 0., 0., 0., 0., 1., 0., 0.];
    /// Classifier 0's best vertex costs 2 + 4, and classifier 1's costs 1 + 2.
    const SLOPES: [f64; 8] = [3., 5., 1., 6., 2., 4., 1., 2.];

    #[test]
    fn the_gap_is_the_gain_of_the_best_vertex() {
        assert_eq!(FaceMultipliers::at(&whole_face(2), &VERTEX, &SLOPES).gap(), 4.0);
    }

    #[test]
    fn an_unused_classifier_comes_back_with_one_entry_in_each_column() {
        let face = whole_face(2);
        let multipliers = FaceMultipliers::at(&face, &VERTEX, &SLOPES);
        let free = |threshold| multipliers.free_entries(&face, &VERTEX, &SLOPES, threshold);
        assert_eq!(free(0.0), [0, 2, 4, 5, 7]);
        assert_eq!(free(2.0), [0, 2, 5, 7]);
        assert_eq!(free(5.0), [0, 5]);
    }

    #[test]
    fn reducing_keeps_the_slope_toward_another_vertex() {
        let face = whole_face(2);
        let reduced = FaceMultipliers::at(&face, &VERTEX, &SLOPES).reduce(&face, &SLOPES);
        assert_close(&[reduced[0], reduced[5], reduced[2] + reduced[3]], &[0.0, 0.0, (1.0 + 6.0) - 7.0]);
        assert_close(&[reduced[6] + reduced[7]], &[(1.0 + 2.0) - 7.0]);
    }
}
