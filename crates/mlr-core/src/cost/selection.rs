//! A few entries, arranged for reading their columns of F(X).

use crate::{Coefficients, Entry, Predictions};
use mlr_kernels::{Ahead, Lanes, RowGroup};
use std::ops::Range;

/// Reading one value of a few chosen columns takes about as long as this many in order.
pub const SCATTERED_READ: usize = 4;

#[derive(Default)]
pub struct Selection {
    /// Sorted.
    pub entries: Vec<Entry>,
    /// Each class's entries.
    pub spans: Vec<Range<usize>>,
    /// The classifiers that have an entry, in order.
    pub classifiers: Vec<usize>,
    /// Each entry's output, as the kernels take them.
    outputs: Vec<usize>,
}

/// The columns that one class's entries multiply, on some rows, and the tile that they go to.
pub struct TileRequest<'a> {
    pub span: Range<usize>,
    pub rows: &'a [RowGroup],
    pub tile: &'a mut [Lanes],
}

impl Selection {
    pub fn new(entries: Vec<Entry>, classes: usize) -> Self {
        let same_classifier = entries.chunk_by(|a, b| a.classifier == b.classifier);
        let mut classifiers: Vec<usize> = same_classifier.map(|same| same[0].classifier).collect();
        classifiers.sort_unstable();
        classifiers.dedup();
        let outputs = entries.iter().map(|entry| entry.output).collect();
        Self { spans: class_spans(&entries, classes), entries, classifiers, outputs }
    }

    /// The classifier that is read first.
    pub fn first(&self) -> usize {
        self.classifiers.first().copied().unwrap_or(0)
    }

    /// Serves the requests one classifier at a time, so that rows which share cache lines are read
    /// together. `ahead(position)` says what to fetch meanwhile, given the classifier's position.
    pub fn load(
        &self,
        predictions: &Predictions<'_>,
        requests: &mut [TileRequest<'_>],
        ahead: impl Fn(usize) -> Ahead,
    ) {
        for (position, &classifier) in self.classifiers.iter().enumerate() {
            let block = &predictions.blocks()[classifier];
            let mut ahead = ahead(position);
            for TileRequest { span, rows, tile } in requests.iter_mut() {
                let own =
                    self.entries[span.clone()].iter().take_while(|entry| entry.classifier == classifier);
                let outputs = &self.outputs[span.start..][..own.count()];
                if let Some(columns @ [_, ..]) = tile.split_off_mut(..outputs.len() * rows.len()) {
                    block.load_fetching(rows, Some(outputs), columns, &mut ahead);
                }
                span.start += outputs.len();
            }
        }
    }
}

/// The non-zeros of a point.
pub struct SparsePoint {
    pub support: Selection,
    pub values: Vec<f64>,
}

impl SparsePoint {
    pub fn new(v: &Coefficients) -> Self {
        Self::from_non_zeros(v.non_zeros(), v.shape().classes())
    }

    /// Takes them sorted.
    pub fn from_non_zeros(non_zeros: Vec<(Entry, f64)>, classes: usize) -> Self {
        let (entries, values) = non_zeros.into_iter().unzip();
        Self { support: Selection::new(entries, classes), values }
    }

    pub fn of_class(&self, class: usize) -> (&[Entry], &[f64]) {
        let span = self.support.spans[class].clone();
        (&self.support.entries[span.clone()], &self.values[span])
    }

    pub fn dot(&self, other: &Coefficients) -> f64 {
        self.support.entries.iter().zip(&self.values).map(|(&entry, value)| value * other[entry]).sum()
    }
}

/// Where each class's entries stand in a sorted list.
pub fn class_spans(entries: &[Entry], classes: usize) -> Vec<Range<usize>> {
    let start = |class| entries.partition_point(|entry| entry.class < class);
    (0..classes).map(|class| start(class)..start(class + 1)).collect()
}
