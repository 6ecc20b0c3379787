//! A network on a window of 17 residues, followed by a structure-to-structure network.

use super::chains::{Residue, SYMBOLS, by_chain, labelled, window};
use super::softmax;
use mlr_stack::{Learner, LearnerError, Predictor};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const REACH: usize = 8;
const HIDDEN: usize = 48;
/// First-stage networks. Each is trained without one part of the chains, so that the second
/// stage learns from held-out outputs.
const PARTS: usize = 5;

/// Kyte and Doolittle's hydropathy, in the order of the amino acids.
const HYDROPATHY: [f32; SYMBOLS] = [
    1.8, -4.5, -3.5, -3.5, 2.5, -3.5, -3.5, -0.4, -3.2, 4.5, 3.8, -3.9, 1.9, 2.8, -1.6, -0.8, -0.7, -0.9,
    -1.3, 4.2, 0.0, 0.0,
];

/// The inputs that are not zero, by position.
type SparseInputs = Vec<(usize, f32)>;

/// One hidden layer of rectified units, trained by stochastic gradient descent with dropout.
struct Perceptron {
    first: Vec<[f32; HIDDEN]>,
    second: [[f32; HIDDEN]; 3],
}

impl Perceptron {
    fn forward(&self, inputs: &[(usize, f32)], mask: &[f32; HIDDEN]) -> ([f32; HIDDEN], [f32; 3]) {
        let mut hidden = [0.0; HIDDEN];
        for &(input, value) in inputs {
            hidden
                .iter_mut()
                .zip(self.first.get(input).unwrap_or(&[0.0; HIDDEN]))
                .for_each(|(unit, weight)| *unit += value * weight);
        }
        hidden.iter_mut().zip(mask).for_each(|(unit, keep)| *unit = unit.max(0.0) * keep);
        (
            hidden,
            softmax(
                self.second
                    .each_ref()
                    .map(|weights| weights.iter().zip(&hidden).map(|(weight, unit)| weight * unit).sum()),
            ),
        )
    }

    fn predict(&self, inputs: &SparseInputs) -> [f32; 3] {
        self.forward(inputs, &[1.0; HIDDEN]).1
    }

    fn train(
        mut examples: Vec<(&SparseInputs, u32)>,
        epochs: usize,
        decay: f32,
        random: &mut Pcg64Mcg,
    ) -> Self {
        let size = examples
            .iter()
            .flat_map(|(inputs, _)| inputs.iter())
            .map(|(input, _)| input + 1)
            .max()
            .unwrap_or(0);
        let mut layer = |scale: f32| std::array::from_fn(|_| random.random_range(-scale..scale));
        let mut network =
            Self { first: (0..size).map(|_| layer(0.05)).collect(), second: [(); 3].map(|()| layer(0.2)) };
        for epoch in 0..epochs {
            let rate = 0.008 * (1.0 - epoch as f32 / epochs as f32);
            examples.shuffle(random);
            for batch in examples.chunks(256) {
                for &(inputs, state) in batch {
                    let bits: u64 = random.random::<u64>() | random.random::<u64>();
                    network.step(
                        inputs,
                        state,
                        &std::array::from_fn(|unit| (bits >> unit & 1) as f32 / 0.75),
                        rate,
                    );
                }
                let shrink = 1.0 - rate * decay * batch.len() as f32;
                network
                    .first
                    .iter_mut()
                    .chain(&mut network.second)
                    .flatten()
                    .for_each(|weight| *weight *= shrink);
            }
        }
        network
    }

    fn step(&mut self, inputs: &SparseInputs, state: u32, mask: &[f32; HIDDEN], rate: f32) {
        let (hidden, mut errors) = self.forward(inputs, mask);
        errors[state as usize] -= 1.0;
        let slopes: [f32; HIDDEN] = std::array::from_fn(|unit| {
            let slope: f32 =
                errors.iter().zip(&self.second).map(|(error, weights)| error * weights[unit]).sum();
            if hidden[unit] > 0.0 { rate * slope * mask[unit] } else { 0.0 }
        });
        for (weights, error) in self.second.iter_mut().zip(errors) {
            weights.iter_mut().zip(&hidden).for_each(|(weight, unit)| *weight -= rate * error * unit);
        }
        for &(input, value) in inputs {
            self.first[input].iter_mut().zip(&slopes).for_each(|(weight, slope)| *weight -= value * slope);
        }
    }
}

/// For each residue: the window's symbols and hydropathies, how strongly hydropathy repeats at the
/// periods of a helix and of a strand, the window's composition, and the chain's length.
fn sequence_inputs(sequence: &[u8]) -> Vec<SparseInputs> {
    let inputs = |position| {
        let symbols: Vec<usize> = window(sequence, position, REACH).collect();
        let hydropathy: Vec<f32> = symbols.iter().map(|&symbol| HYDROPATHY[symbol] / 5.0).collect();
        let moment = |degrees: f32, reach: usize| {
            let turns = hydropathy[REACH - reach..=REACH + reach]
                .iter()
                .zip(0u8..)
                .map(|(h, at)| (h, (f32::from(at) * degrees).to_radians().sin_cos()));
            let (x, y) = turns.fold((0.0, 0.0), |(x, y), (h, (sin, cos))| (x + h * cos, y + h * sin));
            f32::hypot(x, y) / (reach as f32).sqrt() - 0.7
        };
        let mut composition = [0.0; SYMBOLS];
        symbols.iter().enumerate().for_each(|(at, &symbol)| {
            composition[symbol] += 0.6 * (-(at.abs_diff(REACH) as f32) / 4.0).exp()
        });
        let summary = [
            1.0,
            moment(100.0, 4),
            moment(100.0, REACH),
            moment(170.0, 2),
            moment(170.0, 4),
            0.3 * (sequence.len() as f32 / 200.0).ln(),
        ];
        let dense = summary.into_iter().chain(hydropathy.iter().copied()).chain(composition);
        let one_hot = symbols.iter().enumerate().map(|(at, symbol)| (at * SYMBOLS + symbol, 0.6));
        one_hot.chain((symbols.len() * SYMBOLS..).zip(dense).filter(|(_, value)| *value != 0.0)).collect()
    };
    (0..sequence.len()).map(inputs).collect()
}

/// For each residue: the first stage's outputs in a window, and their means nearby and over the chain.
fn structure_inputs(outputs: &[[f32; 3]]) -> Vec<SparseInputs> {
    let mean = |range: &[[f32; 3]]| -> [f32; 3] {
        std::array::from_fn(|state| {
            3.0 * (range.iter().map(|p| p[state]).sum::<f32>() / range.len() as f32 - 0.33)
        })
    };
    let inputs = |position: usize| {
        let near = (position..=position + 2 * REACH)
            .map(|at| outputs.get(at.wrapping_sub(REACH)).map_or([-0.4, -0.3, 0.7], |p| p.map(|p| p - 0.33)));
        let region = &outputs[position.saturating_sub(30)..outputs.len().min(position + 31)];
        near.chain([mean(region), mean(outputs)]).flatten().chain([1.0]).enumerate().collect()
    };
    (0..outputs.len()).map(inputs).collect()
}

pub struct Cascade;

impl<'r> Learner<Residue<'r>> for Cascade {
    fn name(&self) -> &str {
        "network stand-in"
    }

    fn fit(
        &self,
        residues: &[&Residue<'r>],
        labels: &[u32],
    ) -> Result<Predictor<'_, Residue<'r>>, LearnerError> {
        let chains = labelled(residues, labels);
        let mut random = Pcg64Mcg::seed_from_u64(0);
        let mut train = |inputs: &[Vec<SparseInputs>], left_out: Option<usize>, epochs, decay| {
            let kept = inputs.iter().zip(&chains).enumerate().filter(|(at, _)| Some(at % PARTS) != left_out);
            Perceptron::train(
                kept.flat_map(|(_, (inputs, (_, states)))| inputs.iter().zip(states.iter().copied()))
                    .collect(),
                epochs,
                decay,
                &mut random,
            )
        };
        let inputs: Vec<_> = chains.iter().map(|(sequence, _)| sequence_inputs(sequence)).collect();
        let firsts: Vec<Perceptron> = (0..PARTS).map(|part| train(&inputs, Some(part), 12, 3e-3)).collect();
        let held_out = |(at, inputs): (usize, &Vec<SparseInputs>)| {
            structure_inputs(
                &inputs.iter().map(|inputs| firsts[at % PARTS].predict(inputs)).collect::<Vec<_>>(),
            )
        };
        let second = train(&inputs.iter().enumerate().map(held_out).collect::<Vec<_>>(), None, 8, 1e-3);
        Ok(by_chain(move |sequence| {
            let average = |inputs: &SparseInputs| {
                let outputs = firsts.iter().map(|network| network.predict(inputs));
                outputs.fold([0.0; 3], |sum, output| {
                    std::array::from_fn(|state| sum[state] + output[state] / PARTS as f32)
                })
            };
            structure_inputs(&sequence_inputs(sequence).iter().map(average).collect::<Vec<_>>())
                .iter()
                .map(|inputs| second.predict(inputs))
                .collect()
        }))
    }
}
