//! Merges rows that are exact copies. Hard votes have few distinct rows, however many there are.

use crate::{Dataset, spread_rows};
use mlr_kernels::parallel;
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// With fewer rows, a fit is too quick to gain.
const LEAST_ROWS: usize = 4_096;
/// The rows that show whether each classifier's outputs repeat at all.
const SURVEYED_ROWS: usize = 128;
/// Merging pays if at most one row in this many is left.
const ROWS_A_DISTINCT: usize = 4;
/// The first rows are mostly new, so one in this many of all may be so beyond that rate.
const ROWS_AN_EARLY: usize = 16;
/// The most stripes. Each finds the distinct rows afresh.
const MAX_STRIPES: usize = 4;
/// Looking a value up takes about as long as reading this many.
const LOOK_UP_WORK: usize = 8;

/// A row, which equals any other with the same label and the same bits.
#[derive(Clone, Copy)]
struct Row<'a> {
    data: &'a Dataset<'a>,
    sample: usize,
}

impl Row<'_> {
    fn label(&self) -> usize {
        self.data.target(self.sample).likeliest()
    }

    fn outputs(&self) -> impl Iterator<Item = &[u8]> {
        self.data.predictions().blocks().iter().map(|block| block.bytes(self.sample))
    }
}

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.label());
        self.outputs().for_each(|bytes| state.write(bytes));
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.label() == other.label() && self.outputs().eq(other.outputs())
    }
}

impl Eq for Row<'_> {}

/// Weights under which the first of each row's copies stands for them all, if that leaves few rows.
pub fn merged_weights(data: &Dataset<'_>) -> Option<Vec<f64>> {
    if data.samples() < LEAST_ROWS || data.labels().is_none() || !outputs_repeat(data) {
        return None;
    }
    let work = LOOK_UP_WORK * data.samples() * data.shape().columns();
    let stripes = parallel::stripes(data.samples(), work, MAX_STRIPES);
    let mut firsts = FxHashMap::default();
    let mut weights = mlr_kernels::memory::lazy_zeros(data.samples());
    for part in parallel::map(stripes, work, |samples| distinct_rows(data, samples)) {
        for (row, weight) in part? {
            weights[*firsts.entry(row).or_insert(row.sample)] += weight;
        }
    }
    Some(weights)
}

fn outputs_repeat(data: &Dataset<'_>) -> bool {
    let rows = spread_rows(data.samples(), SURVEYED_ROWS);
    data.predictions().blocks().iter().all(|block| {
        let distinct: FxHashSet<&[u8]> = rows.iter().map(|&row| block.bytes(row)).collect();
        2 * distinct.len() <= rows.len()
    })
}

/// Each distinct row with its copies' total weight, unless there are too many.
fn distinct_rows<'a>(data: &'a Dataset<'a>, samples: Range<usize>) -> Option<FxHashMap<Row<'a>, f64>> {
    let early = samples.len() / ROWS_AN_EARLY;
    let mut distinct = FxHashMap::default();
    for (seen, sample) in samples.enumerate().filter(|&(_, sample)| data.weight(sample) > 0.0) {
        *distinct.entry(Row { data, sample }).or_insert(0.0) += data.weight(sample);
        if distinct.len() > early + seen / ROWS_A_DISTINCT {
            return None;
        }
    }
    Some(distinct)
}
