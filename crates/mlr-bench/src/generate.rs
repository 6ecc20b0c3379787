//! Seeded synthetic classifiers.
//!
//! Each sample has Gaussian evidence for its class, part of which all classifiers share. A
//! classifier adds noise of its own and puts out a softmax. The families vary that recipe.

use mlr_core::{Dataset, Layout, Predictions, Result, ValueKind};
use mlr_kernels::{exp, parallel};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

mlr_core::keywords! {
    /// A kind of problem.
    pub enum Family {
        /// Accurate classifiers, roughly calibrated.
        Strong = "strong",
        /// Classifiers not far above chance.
        Weak = "weak",
        /// Classifiers that differ by about one part in ten thousand.
        Collinear = "collinear",
        /// Every second classifier is an exact copy of the one before.
        Duplicated = "duplicated",
        /// Hard votes.
        OneHot = "one-hot",
        /// Each classifier passes part of some classes' probability to another class.
        Confused = "confused",
        /// Class frequencies that span a factor of 100, which the classifiers do not know.
        Imbalanced = "imbalanced",
        /// Overconfident classifiers, with probabilities down to the least `f32` and zero.
        Tiny = "tiny",
        /// Classifiers that are almost never wrong.
        NearPerfect = "near-perfect",
        /// Accurate classifiers whose probabilities are far too flat.
        UnderConfident = "under-confident",
        /// Labels drawn from a combiner with dense mixing matrices, so that the optimum is dense.
        Dense = "dense",
        /// Checkpoints of one network, whose logits are about 1e-3 apart.
        Checkpoints = "checkpoints",
        /// Probabilities that were mistaken for logits, so that every output is nearly uniform.
        Flat = "flat",
    }
}

/// Raw arrays, as a user would hold them.
#[derive(Clone, Debug)]
pub struct Generated {
    /// P and Q.
    pub layout: Layout,
    /// Row-major P×N×Q probabilities.
    pub probabilities: Vec<f32>,
    /// Class positions.
    pub labels: Vec<u32>,
}

impl Generated {
    /// Validates the arrays, borrowing the probabilities.
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        Dataset::new(Predictions::from_stack(&self.layout, &self.probabilities)?, &self.labels)
    }
}

/// One classifier's fixed traits.
struct SyntheticClassifier {
    noise: f64,
    sharpness: f64,
    /// For each class, where some of its probability goes, and how much.
    leaks: Vec<(usize, f64)>,
}

impl Family {
    /// The same arguments give the same arrays on any number of threads.
    pub fn generate(
        self,
        samples: usize,
        classifiers: usize,
        classes: usize,
        seed: u64,
    ) -> Result<Generated> {
        /// The rows that share one seed. Another value would give other arrays.
        const CHUNK: usize = 1024;
        /// Drawing a value is reckoned as reading this many. It only decides whether threads are used.
        const DRAW_WORK: usize = 16;
        let layout = Layout::new(classifiers, classes)?;
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let members: Vec<SyntheticClassifier> =
            (0..classifiers).map(|_| self.member(classes, &mut random)).collect();
        let mut probabilities = vec![0.0; samples * layout.shape().columns()];
        let mut labels = vec![0; samples];
        let mut blocks: Vec<_> = probabilities
            .chunks_mut((samples * classes).max(1))
            .map(|block| block.chunks_mut(CHUNK * classes))
            .collect();
        let chunks = labels.chunks_mut(CHUNK).map(|labels| {
            (labels, blocks.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>(), random.random())
        });
        parallel::map(
            chunks.collect(),
            DRAW_WORK * samples * classifiers * classes,
            |(labels, blocks, seed)| {
                self.fill(&members, labels, blocks, &mut Pcg64Mcg::seed_from_u64(seed));
            },
        );
        Ok(Generated { layout, probabilities, labels })
    }

    fn member(self, classes: usize, random: &mut Pcg64Mcg) -> SyntheticClassifier {
        let noise = random.random_range(0.4..1.0);
        let sharpness = random.random_range(0.6..1.4);
        let mut leak = |_| {
            let is_leaky = self == Self::Confused && random.random_bool(0.5);
            (random.random_range(0..classes), if is_leaky { random.random_range(0.3..0.9) } else { 0.0 })
        };
        let leaks = (0..classes).map(&mut leak).collect();
        match self {
            Self::Collinear => SyntheticClassifier { noise: 1e-4, sharpness: 1.0, leaks },
            Self::Checkpoints => {
                SyntheticClassifier { noise: 1e-3 / self.signal(classes), sharpness: 1.0, leaks }
            }
            Self::Tiny => SyntheticClassifier { noise, sharpness: 12.0 * sharpness, leaks },
            Self::UnderConfident => SyntheticClassifier { noise, sharpness: 0.25 * sharpness, leaks },
            Self::Dense => SyntheticClassifier { noise: 8.0, sharpness: 8.0, leaks },
            _ => SyntheticClassifier { noise, sharpness, leaks },
        }
    }

    /// The true class's evidence, in units of the shared noise. It must outgrow the largest of Q noises.
    fn signal(self, classes: usize) -> f64 {
        let largest_noise = (2.0 * (classes as f64).ln()).sqrt();
        match self {
            Self::Weak => 0.6 * largest_noise,
            Self::NearPerfect => largest_noise + 3.2,
            _ => largest_noise + 1.2,
        }
    }

    fn fill(
        self,
        members: &[SyntheticClassifier],
        labels: &mut [u32],
        mut blocks: Vec<&mut [f32]>,
        random: &mut Pcg64Mcg,
    ) {
        let classes = members[0].leaks.len();
        let signal = self.signal(classes);
        let [mut shared, mut own, mut output] = [(); 3].map(|()| vec![0.0; classes]);
        for (row, label) in labels.iter_mut().enumerate() {
            let mut class = self.draw_class(classes, random);
            shared.fill_with(|| random.sample(StandardNormal));
            shared[class] += signal;
            let source = random.random_range(0..members.len());
            for (index, (member, block)) in members.iter().zip(&mut blocks).enumerate() {
                if self != Self::Duplicated || index % 2 == 0 {
                    let scale = member.sharpness * signal / (1.0 + member.noise * member.noise);
                    for (logit, shared) in own.iter_mut().zip(&shared) {
                        *logit = scale * (shared + member.noise * random.sample::<f64, _>(StandardNormal));
                    }
                    self.respond(member, &mut own, &mut output);
                }
                if self == Self::Dense && index == source {
                    class = scramble(&output, random);
                }
                block[row * classes..]
                    .iter_mut()
                    .zip(&output)
                    .for_each(|(slot, &value)| *slot = value as f32);
            }
            *label = class as u32;
        }
    }

    fn draw_class(self, classes: usize, random: &mut Pcg64Mcg) -> usize {
        loop {
            let class = random.random_range(0..classes);
            if self != Self::Imbalanced
                || random.random_bool(0.01f64.powf(class as f64 / (classes - 1) as f64))
            {
                return class;
            }
        }
    }

    fn respond(self, member: &SyntheticClassifier, logits: &mut [f64], output: &mut [f64]) {
        let largest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for logit in logits.iter_mut() {
            *logit = if self == Self::OneHot { f64::from(*logit == largest) } else { exp(*logit - largest) };
        }
        let scale = logits.iter().sum::<f64>().recip();
        output.fill(0.0);
        for (class, (value, &(other, share))) in logits.iter().zip(&member.leaks).enumerate() {
            output[class] += (1.0 - share) * value * scale;
            output[other] += share * value * scale;
        }
        if self == Self::Flat {
            ValueKind::Logits.convert(output);
        }
    }
}

/// Draws a class from `output`, and then moves it by a random offset, more often a small one.
fn scramble(output: &[f64], random: &mut Pcg64Mcg) -> usize {
    let mut left: f64 = random.random();
    let drawn = output.iter().position(|probability| {
        left -= probability;
        left < 0.0
    });
    let offset = (random.random::<f64>().powi(2) * output.len() as f64) as usize;
    (drawn.unwrap_or(0) + offset) % output.len()
}
