//! A program's variables for a set of entries, and Ct2 in their terms.
//!
//! The variables are the entries that share a column with others, and then each classifier's weight α.
//! An entry that is alone in its column, as a pinned one is, equals α. It needs neither a variable nor
//! an equation, so a pool has only P variables.

use mlr_core::cost::BlockDiagonal;
use mlr_core::working_set::Face;
use std::ops::Range;

pub struct Variables {
    /// Each entry's variable.
    pub of_entry: Vec<usize>,
    /// The variables of the weights, which are the last.
    pub weights: Range<usize>,
    /// The columns that have several entries.
    pub columns: Vec<SharedColumn>,
}

/// One equation of Ct2: the parts sum to the weight.
pub struct SharedColumn {
    pub parts: Vec<usize>,
    pub weight: usize,
}

impl Variables {
    pub fn new(set: &Face) -> Self {
        let mut by_column = vec![Vec::new(); set.columns()];
        for (entry, &column) in set.column.iter().enumerate() {
            by_column[column].push(entry);
        }
        let first_weight = by_column.iter().map(Vec::len).filter(|&count| count > 1).sum();
        let weight_of = |column: usize| first_weight + column / set.classes;

        let mut of_entry: Vec<usize> = set.column.iter().map(|&column| weight_of(column)).collect();
        let shared = (0..set.size()).filter(|&entry| by_column[set.column[entry]].len() > 1);
        for (variable, entry) in shared.enumerate() {
            of_entry[entry] = variable;
        }
        let mut columns = Vec::new();
        for (column, entries) in by_column.iter().enumerate().filter(|(_, entries)| entries.len() > 1) {
            let parts = entries.iter().map(|&entry| of_entry[entry]).collect();
            columns.push(SharedColumn { parts, weight: weight_of(column) });
        }
        Self { of_entry, weights: first_weight..first_weight + set.classifiers, columns }
    }

    pub fn count(&self) -> usize {
        self.weights.end
    }

    /// The number of equations in Ct2.
    pub fn equations(&self) -> usize {
        self.columns.len() + 1
    }

    /// Each equation's terms, and what they sum to.
    pub fn ct2(&self) -> impl Iterator<Item = (Vec<(usize, f64)>, f64)> {
        let of_column = |column: &SharedColumn| {
            let parts = column.parts.iter().map(|&part| (part, 1.0));
            (parts.chain([(column.weight, -1.0)]).collect(), 0.0)
        };
        let of_weights = (self.weights.clone().map(|weight| (weight, 1.0)).collect(), 1.0);
        self.columns.iter().map(of_column).chain([of_weights])
    }

    /// Each entry's value, given the variables'.
    pub fn entries(&self, values: &[f64]) -> Vec<f64> {
        self.of_entry.iter().map(|&variable| values[variable]).collect()
    }

    /// The gradient with respect to the variables, given that with respect to the entries.
    pub fn gradient(&self, slopes: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut gradient = vec![0.0; self.count()];
        for (&variable, slope) in self.of_entry.iter().zip(slopes) {
            gradient[variable] += slope;
        }
        gradient
    }

    /// Calls `visit(row, column, value)` with terms that add up to the upper triangle of the Hessian
    /// with respect to the variables.
    pub fn for_each_curvature(&self, hessian: &BlockDiagonal, mut visit: impl FnMut(usize, usize, f64)) {
        for ((first, curvatures), &column) in hessian.columns().zip(&self.of_entry) {
            for (&curvature, &row) in curvatures.iter().zip(&self.of_entry[first..]) {
                if row <= column {
                    visit(row, column, curvature);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mlr_core::{FeasibleSet, Shape};

    #[test]
    fn an_entry_that_is_alone_in_its_column_is_its_classifiers_weight() {
        // Only column (0, 1) is free, so its two entries get variables 0 and 1.
        let feasible = FeasibleSet::full(Shape::new(2, 2).unwrap()).pinning(|l, m| (l, m) != (0, 1));
        let variables = Variables::new(&Face::new(&feasible.entries().collect::<Vec<_>>(), 2));
        assert_eq!(variables.of_entry, [2, 0, 3, 1, 3]);
        assert_eq!(
            variables.ct2().collect::<Vec<_>>(),
            [(vec![(0, 1.0), (1, 1.0), (2, -1.0)], 0.0), (vec![(2, 1.0), (3, 1.0)], 1.0)]
        );
        assert_eq!(variables.gradient([1.0, 2.0, 4.0, 8.0, 16.0]), [2.0, 8.0, 1.0, 20.0]);
    }
}
