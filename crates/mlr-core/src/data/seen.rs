//! What the training rows say nothing about.

use crate::{Dataset, spread_rows};

/// The rows that are tried first, from all over the data, since a file is often sorted by class.
const SPREAD_ROWS: usize = 32;

/// Which classes and which columns of F(X) are above zero on some training row.
pub struct Seen {
    pub classes: Vec<bool>,
    pub columns: Vec<bool>,
}

impl Seen {
    /// Each scan ends once it has met everything, which on most data is within a few rows.
    pub fn in_rows(data: &Dataset<'_>) -> Self {
        let classes = data.shape().classes();
        let spread = spread_rows(data.samples(), SPREAD_ROWS);
        let scan = |strike_off: &dyn Fn(usize, &mut Vec<usize>)| {
            let mut unseen: Vec<usize> = (0..classes).collect();
            let samples = spread.iter().copied().chain(0..data.samples());
            for sample in samples.filter(|&sample| data.weight(sample) > 0.0) {
                strike_off(sample, &mut unseen);
                if unseen.is_empty() {
                    break;
                }
            }
            (0..classes).map(|class| unseen.binary_search(&class).is_err()).collect::<Vec<_>>()
        };
        let blocks = data.predictions().blocks().iter();
        Self {
            classes: scan(&|sample, unseen| unseen.retain(|&class| data.target(sample).of(class) == 0.0)),
            columns: blocks
                .flat_map(|block| {
                    scan(&|sample, unseen| unseen.retain(|&output| block.raw(sample, output) == 0.0))
                })
                .collect(),
        }
    }
}
