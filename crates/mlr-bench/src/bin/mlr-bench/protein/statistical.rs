//! A statistical model: residue propensities by position, smoothed by a Markov chain of states.

use super::chains::{Residue, SYMBOLS, by_chain, labelled, window};
use super::softmax;
use mlr_stack::{Learner, LearnerError, Predictor};

pub const REACH: usize = 8;
/// Counts added to each cell, in proportion to the states' frequencies.
const PSEUDOCOUNTS: f32 = 60.0;
/// Neighbouring windows share their evidence, so the chain must discount each one.
const DISCOUNT: f32 = 0.5;

/// `ln P(state | symbol at an offset) − ln P(state)`.
pub struct Propensities {
    pub table: Vec<[[f32; 3]; SYMBOLS]>,
    pub prior: [f32; 3],
}

impl Propensities {
    pub fn count(chains: &[(&[u8], &[u32])]) -> Self {
        let mut counts = vec![[[0.0; 3]; SYMBOLS]; 2 * REACH + 1];
        let mut totals = [1.0f32; 3];
        for (sequence, states) in chains {
            for (position, &state) in states.iter().enumerate() {
                totals[state as usize] += 1.0;
                counts
                    .iter_mut()
                    .zip(window(sequence, position, REACH))
                    .for_each(|(counts, symbol)| counts[symbol][state as usize] += 1.0);
            }
        }
        let prior = totals.map(|total| total / totals.iter().sum::<f32>());
        let log_ratio = |counts: [f32; 3]| {
            let total = counts.iter().sum::<f32>() + PSEUDOCOUNTS;
            std::array::from_fn(|state| ((counts[state] / prior[state] + PSEUDOCOUNTS) / total).ln())
        };
        Self { table: counts.into_iter().map(|counts| counts.map(log_ratio)).collect(), prior }
    }

    fn evidence(&self, sequence: &[u8], position: usize) -> [f32; 3] {
        let terms = self.table.iter().zip(window(sequence, position, REACH));
        terms.fold([0.0; 3], |sum, (table, symbol)| {
            std::array::from_fn(|state| sum[state] + table[symbol][state])
        })
    }
}

pub struct Statistical;

impl<'r> Learner<Residue<'r>> for Statistical {
    fn name(&self) -> &str {
        "statistical stand-in"
    }

    fn fit(
        &self,
        residues: &[&Residue<'r>],
        labels: &[u32],
    ) -> Result<Predictor<'_, Residue<'r>>, LearnerError> {
        let chains = labelled(residues, labels);
        let propensities = Propensities::count(&chains);
        let mut moves = [[1.0f32; 3]; 3];
        chains
            .iter()
            .flat_map(|(_, states)| states.windows(2))
            .for_each(|pair| moves[pair[0] as usize][pair[1] as usize] += 1.0);
        let moves = moves.map(|row| row.map(|count| count / row.iter().sum::<f32>()));
        Ok(by_chain(move |sequence| {
            let evidence: Vec<[f32; 3]> =
                (0..sequence.len()).map(|position| propensities.evidence(sequence, position)).collect();
            let smoothed = forward_backward(&evidence, &moves);
            let blend = |(own, smoothed): (&[f32; 3], [f32; 3])| {
                softmax(std::array::from_fn(|state| {
                    0.7 * (own[state] + propensities.prior[state].ln()) + 0.25 * smoothed[state].ln()
                }))
            };
            evidence.iter().zip(smoothed).map(blend).collect()
        }))
    }
}

/// Each position's posterior, up to a factor. A chain begins and ends in coil.
fn forward_backward(evidence: &[[f32; 3]], moves: &[[f32; 3]; 3]) -> Vec<[f32; 3]> {
    let likelihoods: Vec<[f32; 3]> =
        evidence.iter().map(|scores| softmax(scores.map(|score| DISCOUNT * score))).collect();
    let sweep = |order: &mut dyn Iterator<Item = usize>, chance: &dyn Fn(usize, usize) -> f32| {
        let mut messages = vec![[0.0; 3]; evidence.len()];
        let mut message = [0.01, 0.01, 1.0];
        for at in order {
            messages[at] = message;
            let next: [f32; 3] = std::array::from_fn(|to| {
                (0..3).map(|from| message[from] * likelihoods[at][from] * chance(from, to)).sum()
            });
            message = next.map(|value| value / next.iter().sum::<f32>());
        }
        messages
    };
    let forward = sweep(&mut (0..evidence.len()), &|from, to| moves[from][to]);
    let backward = sweep(&mut (0..evidence.len()).rev(), &|from, to| moves[to][from]);
    (0..evidence.len())
        .map(|at| {
            std::array::from_fn(|state| forward[at][state] * likelihoods[at][state] * backward[at][state])
        })
        .collect()
}
