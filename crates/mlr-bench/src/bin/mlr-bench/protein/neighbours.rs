//! Nearest neighbours, where two residues at an offset are close if their propensities are.

use super::chains::{Residue, by_chain, labelled, window};
use super::statistical::{Propensities, REACH};
use faer::Mat;
use mlr_stack::{Learner, LearnerError, Predictor};

const NEIGHBOURS: usize = 60;
/// A neighbour also votes on the residues beside the one that it matched, with these weights.
const VOTES: [f32; 7] = [0.3, 0.6, 0.9, 1.0, 0.9, 0.6, 0.3];

pub struct Neighbours;

/// One column a residue: the propensities of each symbol in its window.
fn embed(propensities: &Propensities, sequences: &[&[u8]]) -> Mat<f32> {
    let windows = sequences
        .iter()
        .flat_map(|sequence| (0..sequence.len()).map(|position| window(sequence, position, REACH)));
    let values: Vec<f32> = windows
        .flat_map(|symbols| propensities.table.iter().zip(symbols).flat_map(|(table, symbol)| table[symbol]))
        .collect();
    let size = 3 * propensities.table.len();
    faer::MatRef::from_column_major_slice(&values, size, values.len() / size).to_owned()
}

impl<'r> Learner<Residue<'r>> for Neighbours {
    fn name(&self) -> &str {
        "neighbours stand-in"
    }

    fn fit(
        &self,
        residues: &[&Residue<'r>],
        labels: &[u32],
    ) -> Result<Predictor<'_, Residue<'r>>, LearnerError> {
        let chains = labelled(residues, labels);
        let propensities = Propensities::count(&chains);
        let known = embed(&propensities, &chains.iter().map(|(sequence, _)| *sequence).collect::<Vec<_>>());
        let norms: Vec<f32> = known.col_iter().map(|column| column.squared_norm_l2()).collect();
        let around = |states: &[u32], position: usize| -> [Option<u32>; VOTES.len()] {
            std::array::from_fn(|offset| {
                states.get((position + offset).wrapping_sub(VOTES.len() / 2)).copied()
            })
        };
        let ballots: Vec<_> = chains
            .iter()
            .flat_map(|(_, states)| (0..states.len()).map(|position| around(states, position)))
            .collect();
        Ok(by_chain(move |sequence| {
            let products = known.transpose() * embed(&propensities, &[sequence]);
            let mut votes = vec![[1.0; 3]; sequence.len()];
            for position in 0..sequence.len() {
                let distances = norms
                    .iter()
                    .zip(products.col_as_slice(position))
                    .map(|(norm, product)| norm - 2.0 * product);
                let mut ranked: Vec<(f32, usize)> = distances.zip(0..).collect();
                let count = NEIGHBOURS.min(ranked.len() - 1);
                for (_, neighbour) in ranked.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).0 {
                    for (offset, (state, weight)) in ballots[*neighbour].iter().zip(VOTES).enumerate() {
                        if let Some(state) = state
                            && let Some(votes) =
                                votes.get_mut((position + offset).wrapping_sub(VOTES.len() / 2))
                        {
                            votes[*state as usize] += weight;
                        }
                    }
                }
            }
            votes.into_iter().map(|votes| votes.map(|count| count / votes.iter().sum::<f32>())).collect()
        }))
    }
}
