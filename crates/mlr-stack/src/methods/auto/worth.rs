//! The fourth stage: what each classifier is worth on held-out rows, and which add nothing.

use super::plan::Stacks;
use super::removal::Sensitivity;
use super::screen::{Screened, screen};
use crate::fitting::Fitting;
use crate::rule::features::{FEATURE_WORK, all_probabilities};
use crate::softmax::{Design, Rows, Tile};
use mlr_core::{Dataset, Mixture};
use mlr_kernels::dense::{Matrix, add_scaled};
use mlr_kernels::{add, parallel};

/// The most rows × PQ × P that are judged. It binds only with hundreds of classifiers.
const MAX_WORK: usize = 1 << 28;

/// The classifiers that are dropped may together cost this share of the loss.
const IDLE_SHARE: f64 = 5e-4;

/// Scores stacks on rows that they have not seen.
pub struct Judge<'a> {
    fitting: Fitting<'a>,
    data: &'a Dataset<'a>,
    tiles: Vec<&'a Tile<f32>>,
    /// The tiles' total weight.
    weight: f64,
    /// How many independent samples all the rows are worth.
    samples: f64,
}

/// Backward elimination down to one classifier.
pub struct Elimination {
    /// The classifiers in the order in which they go. The last stays.
    order: Vec<usize>,
    /// The mean held-out loss before any has gone, after the first has, and so on.
    losses: Vec<f64>,
    /// How many at the start of the order add nothing.
    idle: usize,
    /// The rise in the loss without each classifier alone.
    worth: Vec<f64>,
}

impl Elimination {
    pub fn idle(&self) -> &[usize] {
        &self.order[..self.idle]
    }

    /// Up to `count` of the classifiers that go last and are not idle, in increasing order.
    pub fn last(&self, count: usize) -> Vec<usize> {
        let mut last = self.order[self.idle.max(self.order.len() - count)..].to_vec();
        last.sort_unstable();
        last
    }

    pub fn loss_by_count(&self) -> Vec<f64> {
        self.losses.iter().rev().copied().collect()
    }
}

/// Stacks to score, with the classifier that a final blend must do without.
struct Variant {
    stacks: Stacks,
    absent: Option<usize>,
}

impl<'a> Judge<'a> {
    pub fn new(fitting: Fitting<'a>, design: &'a Design<f32>, data: &'a Dataset<'a>) -> Self {
        let work = design.count(Rows::Tested) * design.shape.columns() * design.shape.classifiers();
        let tiles: Vec<_> =
            design.tiles_of(Rows::Tested).into_iter().step_by(work.div_ceil(MAX_WORK)).collect();
        let weight = tiles.iter().flat_map(|tile| &tile.weights).map(|&weight| f64::from(weight)).sum();
        Self { fitting, data, tiles, weight, samples: design.total(Rows::All) }
    }

    /// Each variant's mean loss. They are all zero if the fit must end.
    fn losses(&self, variants: &[Variant], blend: Option<&Mixture>) -> Vec<f64> {
        let work = self.weight as usize * self.data.shape().columns() * (FEATURE_WORK + 2 * variants.len());
        let tiles = parallel::map(self.tiles.clone(), work, |tile| {
            if self.fitting.must_end() {
                return Vec::new();
            }
            let probabilities = all_probabilities(self.data.predictions(), &tile.samples);
            let inputs = variants[0].stacks.whole.inputs(&probabilities);
            let loss = |Variant { stacks, absent }: &Variant| {
                let mut logits = stacks.unseen(tile).logits(&inputs);
                if let Some(blend) = blend {
                    logits = blended_logits(blend, logits, &probabilities, *absent);
                }
                tile.loss(&mut logits) / self.weight
            };
            variants.iter().map(loss).collect()
        });
        let mut losses = vec![0.0; variants.len()];
        tiles.iter().filter(|_| !self.fitting.must_end()).for_each(|tile| add(&mut losses, tile));
        losses
    }

    /// The rise in the loss without each classifier.
    fn worth(&self, stacks: &Stacks, sensitivity: &Sensitivity, blend: Option<&Mixture>) -> Vec<f64> {
        let count = self.data.shape().classifiers();
        let kept = sensitivity.kept();
        let blended = blend.map_or_default(Mixture::needed);
        let needed: Vec<usize> = (0..count).filter(|at| kept.contains(at) || blended.contains(at)).collect();
        let variant = |absent: Option<usize>| match absent.filter(|classifier| kept.contains(classifier)) {
            Some(classifier) => Variant { stacks: sensitivity.without(stacks, classifier), absent },
            None => Variant { stacks: stacks.clone(), absent },
        };
        let variants: Vec<Variant> =
            [None].into_iter().chain(needed.iter().copied().map(Some)).map(variant).collect();
        let losses = self.losses(&variants, blend);
        let mut worth = vec![0.0; count];
        for (&classifier, loss) in needed.iter().zip(&losses[1..]) {
            worth[classifier] = loss - losses[0];
        }
        worth
    }

    /// The worth of each classifier in the final model, once the idle ones are out of `stacks`.
    pub fn worth_in_blend(
        &self,
        stacks: &Stacks,
        sensitivity: &Sensitivity,
        blend: &Mixture,
        elimination: &Elimination,
    ) -> Vec<f64> {
        let has_classifiers =
            blend.needed().first().is_some_and(|&first| first < self.data.shape().classifiers());
        match has_classifiers || elimination.idle > 0 {
            true => self.worth(stacks, sensitivity, has_classifiers.then_some(blend)),
            false => elimination.worth.clone(),
        }
    }

    /// Removes the cheapest classifier again and again.
    ///
    /// Wald's cost follows what the others take over, and the held-out worth adds what only the later stages use.
    pub fn eliminate(&self, stacks: &Stacks, sensitivity: &Sensitivity) -> Elimination {
        let worth = self.worth(stacks, sensitivity, None);
        let kinds = screen(self.data, &self.tiles);
        // Schwarz's price for one classifier's exponents. Noise gains that much ever more rarely as the rows grow.
        let chance = 0.5 * stacks.whole.transforms.len() as f64 * self.samples.ln();
        let mut stacks = stacks.clone();
        let mut sensitivity = sensitivity.clone();
        let mut order = Vec::new();
        let mut costs = Vec::new();
        let mut variants = Vec::new();
        let cheapest = |stacks: &Stacks, sensitivity: &Sensitivity| {
            let cost = |at: usize| {
                let cost = sensitivity.cost(&stacks.whole, at).max(self.samples * worth[at]);
                let adds_nothing =
                    kinds[at] == Screened::Copy || (kinds[at] == Screened::Unrelated && cost < chance);
                (at, if adds_nothing { 0.0 } else { cost })
            };
            sensitivity.kept().into_iter().map(cost).min_by(|a, b| a.1.total_cmp(&b.1))
        };
        while let Some((classifier, cost)) = cheapest(&stacks, &sensitivity) {
            variants.push(Variant { stacks: stacks.clone(), absent: None });
            order.push(classifier);
            costs.push(cost);
            sensitivity.remove(&mut stacks, classifier);
        }
        let losses = self.losses(&variants, None);
        let allowance = IDLE_SHARE * losses[0] * self.samples;
        let mut spent = 0.0;
        let is_idle = |&(at, cost): &(usize, &f64)| {
            spent += cost;
            let held_out_rise = self.samples * (losses[at + 1] - losses[0]);
            spent <= allowance && held_out_rise <= allowance + chance && !self.fitting.must_end()
        };
        let idle = costs[..costs.len() - 1].iter().enumerate().take_while(is_idle).count();
        Elimination { order, losses, idle, worth }
    }
}

/// The logarithms of a blend of the classifiers and the stack, up to a constant.
fn blended_logits(
    blend: &Mixture,
    mut stack: Matrix<f32>,
    probabilities: &Matrix<f32>,
    absent: Option<usize>,
) -> Matrix<f32> {
    let classes = stack.columns();
    let rows = stack.rows();
    stack.softmax();
    let mut sums = Matrix::zeros(rows, classes);
    for (entry, value) in blend.non_zeros().iter().filter(|(entry, _)| Some(entry.classifier) != absent) {
        let column = blend.shape().column(entry.classifier, entry.output);
        let outputs = if column < probabilities.columns() {
            probabilities.column(column)
        } else {
            stack.column(entry.output)
        };
        add_scaled(&mut sums.values_mut()[entry.class * rows..][..rows], *value, outputs);
    }
    let mut logits = Matrix::with_room(rows, classes);
    logits.push_logarithms(sums.values(), blend.smoothing() / classes as f64);
    logits
}
