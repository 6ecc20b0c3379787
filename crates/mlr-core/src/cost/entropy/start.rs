//! Moves a starting point away from the poles of the logarithms.
//!
//! At the optimum the gap is zero, so `Σ_i w_i g_i(u) / g_i(v) ≤ 1` for every vertex u, where the
//! terms' shares w sum to one. Hence a term's output is at least its share times any input that could
//! feed it. Each term that is far below that gets a little mass on one entry, so the point stays sparse.

use super::{CrossEntropy, MAX_STRIPES, TileBuffers};
use crate::cost::selection::{SCATTERED_READ, SparsePoint};
use crate::cost::terms::ClassRun;
use crate::{Coefficients, Entry, FeasibleSet, Result};
use mlr_kernels::{Lanes, flat, parallel};
use std::ops::Range;

/// An output is raised if it is below this share of its least optimal value. Newton's method climbs
/// the rest in a few steps.
const LOW_OUTPUT: f64 = 0.1;
/// The least mass that a term gets. Much less would be lost in the rounding of Ct2.
const LEAST_MASS: f64 = 1e-12;

/// For each term whose output is low, the entry to raise and the mass to add to it.
pub fn low_outputs(cost: &CrossEntropy<'_>, v: &Coefficients, feasible: &FeasibleSet) -> Vec<(Entry, f64)> {
    let classes = v.shape().classes();
    let start = StartingPoint { cost, feasible, v: SparsePoint::new(v), weights: v.weights() };
    let work = cost.terms.padded_count() * start.v.values.len() / classes * SCATTERED_READ;
    let stripes = parallel::stripes(cost.terms.chunks.len(), work, MAX_STRIPES);
    let mut raises = parallel::map(stripes, work, |chunks| start.raises(chunks)).concat();
    for (entry, share) in &mut raises {
        // Repair spreads the mass over Q columns. In a classifier that is in use, it is a share of
        // that classifier's weight.
        let weight = start.weights[entry.classifier];
        *share *= classes as f64 * if weight > *share { weight } else { 1.0 };
    }
    raises
}

pub fn raise(v: &mut Coefficients, feasible: &FeasibleSet, raises: Vec<(Entry, f64)>) -> Result<()> {
    if raises.is_empty() {
        return Ok(());
    }
    raises.into_iter().for_each(|(entry, mass)| v[entry] += mass);
    feasible.repair(v)
}

struct StartingPoint<'a> {
    cost: &'a CrossEntropy<'a>,
    feasible: &'a FeasibleSet,
    v: SparsePoint,
    /// Each classifier's weight α.
    weights: Vec<f64>,
}

impl StartingPoint<'_> {
    /// For each term of these chunks whose output is low, the entry to raise and the term's share.
    fn raises(&self, chunks: Range<usize>) -> Vec<(Entry, f64)> {
        let CrossEntropy { terms, predictions, scale, .. } = self.cost;
        let mut buffers = TileBuffers::default();
        let mut shares = Vec::new();
        let mut raises = Vec::new();
        let mut inspect = |run: &ClassRun, outputs: &mut [Lanes]| {
            shares.clear();
            let shares = &flat(terms.push_weights(run, *scale, &mut shares))[..run.count];
            let rows = terms.rows(run).as_flattened();
            for ((&output, &share), &row) in flat(outputs).iter().zip(shares).zip(rows) {
                let share = share.max(LEAST_MASS);
                // No input is above one, so this first test spares most rows the search.
                if output < LOW_OUTPUT * share {
                    let (entry, input) = self.best_entry(row as usize, run.class, share);
                    if output < LOW_OUTPUT * share * input {
                        raises.push((entry, share));
                    }
                }
            }
        };
        for chunk in chunks {
            let then = terms.ahead(predictions, chunk + 1, self.v.support.first());
            self.cost.for_each_run(&self.v, chunk, then, &mut buffers, &mut inspect);
        }
        raises
    }

    /// The entry that would raise a sample's output most cheaply, and the input that it multiplies.
    fn best_entry(&self, sample: usize, class: usize, share: f64) -> (Entry, f64) {
        let mut best = (Entry { class, classifier: 0, output: class }, 0.0);
        let mut best_score = 0.0;
        for (classifier, block) in self.cost.predictions.blocks().iter().enumerate() {
            // Classifiers in use are preferred, so that the working set stays small.
            let preference = self.weights[classifier] + share;
            for (output, input) in block.row(sample).enumerate() {
                let entry = Entry { class, classifier, output };
                if input * preference > best_score && self.feasible.allows(entry) {
                    best_score = input * preference;
                    best = (entry, input);
                }
            }
        }
        best
    }
}
