//! A set of entries with the structure of Ct2: each classifier in it has an entry in every column.

use super::tuning::face::LEAST_COLUMN_MASS;
use crate::Entry;
use mlr_kernels::sum;

/// Entries grouped into columns, and columns into classifiers, all numbered locally.
///
/// It describes a whole working set, or the part of one that is not held at zero.
#[derive(Clone, Debug)]
pub struct Face {
    /// Q.
    pub classes: usize,
    /// The number of classifiers that have entries.
    pub classifiers: usize,
    /// Each entry's column. Classifier l has the columns from `l × classes`.
    pub column: Vec<usize>,
}

impl Face {
    /// Groups sorted entries.
    pub fn new(entries: &[Entry], classes: usize) -> Self {
        let in_first_columns = entries.iter().filter(|entry| entry.output == 0);
        let mut used: Vec<usize> = in_first_columns.map(|entry| entry.classifier).collect();
        used.sort_unstable();
        used.dedup();
        let column = |entry: &Entry| used.partition_point(|&l| l < entry.classifier) * classes + entry.output;
        Self { classes, classifiers: used.len(), column: entries.iter().map(column).collect() }
    }

    /// The number of entries.
    pub fn size(&self) -> usize {
        self.column.len()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.classifiers * self.classes
    }

    /// The number of directions that keep Ct2. Each column takes one, each classifier's weight gives
    /// one back, and the weights' sum takes one.
    pub fn dimension(&self) -> usize {
        self.size() - self.columns() + self.classifiers - 1
    }

    /// The face of the chosen entries. Classifiers left with an empty column are removed from `chosen`.
    pub fn select(&self, chosen: &mut Vec<usize>) -> Self {
        let mut is_filled = vec![false; self.columns()];
        for &j in chosen.iter() {
            is_filled[self.column[j]] = true;
        }
        let mut renumbered = Vec::with_capacity(self.columns());
        let mut classifiers = 0;
        for is_filled in is_filled.chunks(self.classes) {
            let is_whole = !is_filled.contains(&false);
            let first = classifiers * self.classes;
            renumbered.extend((0..self.classes).map(|output| is_whole.then_some(first + output)));
            classifiers += usize::from(is_whole);
        }
        chosen.retain(|&j| renumbered[self.column[j]].is_some());
        let column = chosen.iter().filter_map(|&j| renumbered[self.column[j]]).collect();
        Self { classes: self.classes, classifiers, column }
    }

    /// Adds up a value for each entry, by column.
    pub fn column_sums(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns()];
        for (&column, value) in self.column.iter().zip(values) {
            sums[column] += value;
        }
        sums
    }

    /// Adds up a value for each column, by classifier.
    pub fn classifier_sums(&self, by_column: &[f64]) -> Vec<f64> {
        by_column.chunks(self.classes).map(sum).collect()
    }

    /// A mix of `x` with the centre, which gives every classifier, and each entry of a column, an equal share.
    pub fn toward_centre(&self, x: &[f64], share: f64) -> Vec<f64> {
        let counts = self.column_sums(&vec![1.0; x.len()]);
        let centre = |column: usize| (self.classifiers as f64 * counts[column]).recip();
        x.iter().zip(&self.column).map(|(x, &column)| (1.0 - share) * x + share * centre(column)).collect()
    }

    /// Makes a point that satisfies Ct2 feasible: negative values go to zero, and the rest is rescaled.
    pub fn clip(&self, x: &mut [f64]) {
        let mut weights = self.classifier_sums(&self.column_sums(x));
        for value in x.iter_mut() {
            *value = value.max(0.0);
        }
        let mut masses = self.column_sums(x);
        for (weight, masses) in weights.iter_mut().zip(masses.chunks(self.classes)) {
            let is_whole = masses.iter().all(|&mass| mass > LEAST_COLUMN_MASS);
            *weight = if is_whole { weight.max(0.0) } else { 0.0 };
        }
        let total: f64 = weights.iter().sum();
        for (&weight, masses) in weights.iter().zip(masses.chunks_mut(self.classes)) {
            for mass in masses {
                *mass = if weight > 0.0 { weight / total / *mass } else { 0.0 };
            }
        }
        let scales = masses;
        for (value, &column) in x.iter_mut().zip(&self.column) {
            *value *= scales[column];
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::Face;
    use crate::Shape;

    /// Every entry for two classes, by class, then classifier, then output.
    pub fn whole_face(classifiers: usize) -> Face {
        Face::new(&Shape::new(classifiers, 2).unwrap().entries().collect::<Vec<_>>(), 2)
    }

    #[track_caller]
    pub fn assert_close(found: &[f64], expected: &[f64]) {
        let is_close: Vec<bool> = found.iter().zip(expected).map(|(a, b)| (a - b).abs() < 1e-12).collect();
        assert_eq!(is_close, vec![true; expected.len()], "{found:?} is not {expected:?}");
    }

    #[test]
    fn the_dimension_is_the_entries_less_the_equations_of_ct2() {
        // Ct2 has P(Q − 1) + 1 equations.
        assert_eq!(whole_face(3).dimension(), 12 - 4);
    }

    #[test]
    fn a_classifier_with_an_empty_column_leaves_the_face() {
        let mut chosen = vec![0, 2, 3, 4, 7];
        let face = whole_face(2).select(&mut chosen);
        assert_eq!(chosen, [2, 3, 7]);
        assert_eq!((face.classifiers, face.column), (1, vec![0, 1, 1]));
    }

    #[test]
    fn clipping_keeps_the_weights_and_drops_a_classifier_whose_weight_is_negative() {
        let mut x = [0.8, 0.3, 0.1, 0.4, -0.2, 0.3, 0.3, 0.0];
        whole_face(2).clip(&mut x);
        assert_close(&x, &[0.6, 0.3, 0.1, 0.4, 0.0, 0.3, 0.3, 0.0]);

        let mut x = [0.9, 0.6, 0.1, -0.3, 0.3, 0.6, -0.3, 0.1];
        whole_face(2).clip(&mut x);
        assert_close(&x, &[0.75, 0.5, 0.0, 0.0, 0.25, 0.5, 0.0, 0.0]);
    }
}
