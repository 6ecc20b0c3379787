//! Takes a classifier out of a stack, and refits the rest in one Newton step.
//!
//! This is Hassibi and Stork's optimal brain surgeon. It reads no rows.

use super::plan::Stacks;
use crate::rule::Stack;
use crate::rule::features::span;
use mlr_kernels::axpy;
use mlr_kernels::dense::Cholesky;

/// Each classifier counts this much when a weight is shared out, so that one with none can inherit.
const LEAST_CLAIM: f64 = 1e-3;

/// How a stack's parameters respond when some are held at zero.
#[derive(Clone)]
pub struct Sensitivity {
    /// The inverse of the pool's Hessian, given the classifiers that are out.
    covariance: Vec<f64>,
    size: usize,
    is_kept: Vec<bool>,
    /// The means of the correction's features.
    pub centre: Vec<f64>,
}

/// The change of all the pool's parameters for a unit change of one.
struct Response {
    parameter: usize,
    variance: f64,
    change: Vec<f64>,
}

impl Sensitivity {
    /// Takes the lower triangle of the pool's Hessian.
    pub fn new(hessian: &[f64], classifiers: usize) -> Self {
        let size = hessian.len().isqrt();
        let diagonal = |at: usize| if at.is_multiple_of(size + 1) { hessian[at].recip() } else { 0.0 };
        let independent = || (0..hessian.len()).map(diagonal).collect();
        let covariance = Cholesky::of(hessian).map_or_else(independent, |factor| factor.inverse());
        Self { covariance, size, is_kept: vec![true; classifiers], centre: Vec::new() }
    }

    pub fn kept(&self) -> Vec<usize> {
        (0..self.is_kept.len()).filter(|&classifier| self.is_kept[classifier]).collect()
    }

    /// The responses to each of a classifier's exponents in turn, given those before it.
    fn responses(&self, stack: &Stack, classifier: usize) -> Vec<Response> {
        let mut responses: Vec<Response> = Vec::new();
        for transform in 0..stack.transforms.len() {
            let parameter = transform * self.is_kept.len() + classifier;
            let mut change = self.covariance[parameter * self.size..][..self.size].to_vec();
            for earlier in &responses {
                axpy(&mut change, -earlier.variance * earlier.change[parameter], &earlier.change);
            }
            let variance = change[parameter].max(f64::MIN_POSITIVE);
            change.iter_mut().for_each(|value| *value /= variance);
            responses.push(Response { parameter, variance, change });
        }
        responses
    }

    /// Wald's estimate of the rise in the pool's total loss without a classifier.
    pub fn cost(&self, stack: &Stack, classifier: usize) -> f64 {
        hold_at_zero(&mut stack.pool.clone(), &self.responses(stack, classifier))
    }

    /// The stacks without a classifier. They keep their shape, with zeros for it.
    pub fn without(&self, stacks: &Stacks, classifier: usize) -> Stacks {
        let responses = self.responses(&stacks.whole, classifier);
        let mut stacks = stacks.clone();
        for stack in stacks.each_mut() {
            hold_at_zero(&mut stack.pool, &responses);
            self.clear_correction(stack, classifier);
            if let Some(mix) = &mut stack.mix {
                self.share_out(&mut mix.weights, classifier);
            }
        }
        stacks
    }

    /// Takes a classifier out for good.
    pub fn remove(&mut self, stacks: &mut Stacks, classifier: usize) {
        *stacks = self.without(stacks, classifier);
        for Response { parameter, variance, change } in self.responses(&stacks.whole, classifier) {
            for (column, own) in self.covariance.chunks_mut(self.size).zip(&change) {
                axpy(column, -variance * own, &change);
                column[parameter] = 0.0;
            }
        }
        self.is_kept[classifier] = false;
    }

    /// Replaces the classifier's own features by their means.
    fn clear_correction(&self, stack: &mut Stack, classifier: usize) {
        let span = span(stack.classes());
        let first = stack.shared_width() + classifier * span;
        let Some(means) = self.centre.get(first..first + span) else { return };
        for weights in stack.correction.chunks_mut(self.centre.len()) {
            weights[0] += mlr_kernels::dot(&weights[first..first + span], means);
            weights[first..first + span].fill(0.0);
        }
    }

    fn share_out(&self, weights: &mut [f64], classifier: usize) {
        let freed = std::mem::take(&mut weights[classifier]);
        let heirs: Vec<usize> = self.kept().into_iter().filter(|&other| other != classifier).collect();
        let claims: f64 = heirs.iter().map(|&heir| weights[heir] + LEAST_CLAIM).sum();
        for heir in heirs {
            weights[heir] += freed * (weights[heir] + LEAST_CLAIM) / claims;
        }
    }

    /// The same function, in terms of the classifiers that are kept.
    pub fn compact(&self, stack: &Stack) -> Stack {
        let count = self.is_kept.len();
        let classes = stack.classes();
        let keep = |values: &[f64], is_kept: &dyn Fn(usize) -> bool| -> Vec<f64> {
            values.iter().enumerate().filter(|&(at, _)| is_kept(at)).map(|(_, &value)| value).collect()
        };
        let is_kept_parameter = |at: usize| at >= self.size - classes || self.is_kept[at % count];
        let is_kept_weight = |at: usize| {
            let own_feature = (at % self.centre.len()).checked_sub(stack.shared_width());
            own_feature.is_none_or(|feature| self.is_kept[feature / span(classes)])
        };
        let mut compact = Stack {
            classifiers: self.kept(),
            pool: keep(&stack.pool, &is_kept_parameter),
            correction: keep(&stack.correction, &is_kept_weight),
            ..stack.clone()
        };
        if let Some(mix) = &mut compact.mix {
            mix.powers = keep(&mix.powers, &is_kept_parameter);
            mix.weights = keep(&mix.weights, &is_kept_parameter);
        }
        compact
    }
}

/// Moves each response's parameter to zero, and returns what that costs.
fn hold_at_zero(pool: &mut [f64], responses: &[Response]) -> f64 {
    let mut cost = 0.0;
    for Response { parameter, variance, change } in responses {
        let value = pool[*parameter];
        cost += 0.5 * value * value / variance;
        axpy(pool, -value, change);
    }
    responses.iter().for_each(|response| pool[response.parameter] = 0.0);
    cost
}
