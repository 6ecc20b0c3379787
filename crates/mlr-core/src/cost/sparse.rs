//! The non-zeros of a point, by class.

use crate::{Coefficients, Entry};
use std::ops::Range;

pub struct Sparse {
    entries: Vec<Entry>,
    values: Vec<f64>,
    spans: Vec<Range<usize>>,
}

impl Sparse {
    pub fn new(v: &Coefficients) -> Self {
        let (entries, values): (Vec<_>, _) = v.non_zeros().into_iter().unzip();
        Self { spans: class_spans(&entries, v.shape().classes()), entries, values }
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn of_class(&self, class: usize) -> (&[Entry], &[f64]) {
        (&self.entries[self.spans[class].clone()], &self.values[self.spans[class].clone()])
    }

    pub fn dot(&self, other: &Coefficients) -> f64 {
        self.entries.iter().zip(&self.values).map(|(&entry, value)| value * other[entry]).sum()
    }
}

/// Where each class's entries stand in a sorted list.
pub fn class_spans(entries: &[Entry], classes: usize) -> Vec<Range<usize>> {
    let start = |class| entries.partition_point(|entry| entry.class < class);
    (0..classes).map(|class| start(class)..start(class + 1)).collect()
}
