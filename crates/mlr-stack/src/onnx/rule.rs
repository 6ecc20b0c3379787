//! Each rule as a graph. The formulas are those of `docs/model.md`.

use super::graph::{Graph, Value};
use super::sparse;
use crate::rule::features::Transform;
use crate::rule::stack::{Mix, POOL_FLOOR};
use crate::rule::temperature::LEAST_PROBABILITY;
use crate::rule::{LogLinear, Network, Rule, Stack, TwoStep};
use mlr_core::Mixture;
use std::collections::BTreeMap;

/// The probabilities of the members that are needed, by position.
#[derive(Clone)]
pub struct Members<'g> {
    pub graph: &'g Graph,
    pub classes: usize,
    pub count: usize,
    pub probabilities: BTreeMap<usize, Value<'g>>,
}

fn transformed<'g>(probabilities: &Value<'g>, transform: Transform) -> Value<'g> {
    match transform {
        Transform::Identity => probabilities.clone(),
        Transform::Log(floor) => probabilities.logarithm(floor),
    }
}

/// The sum of each row's blocks, each times its factor.
fn combination<'g>(blocks: &Value<'g>, factors: &[f64]) -> Value<'g> {
    blocks.with("Mul", &blocks.graph.numbers(&[factors.len(), 1], factors)).sum(1)
}

impl<'g> Members<'g> {
    pub fn apply(&self, rule: &Rule) -> Value<'g> {
        match rule {
            Rule::Linear(mixture) => self.mixture(mixture),
            Rule::Constant(prior) => self.zeros().with_vector("Add", prior),
            Rule::TwoStep(rule) => self.two_step(rule),
            Rule::LogLinear(rule) => self.log_linear(rule),
            Rule::Network(rule) => self.network(rule),
            Rule::Auto { stack, blend, .. } => self.followed_by(vec![self.stack(stack)]).mixture(blend),
            Rule::Stacked { members, blend } => self
                .followed_by(members.iter().map(|member| self.log_linear(member)).collect())
                .mixture(blend),
            Rule::Tempered { temperature, inner } => {
                let logarithms = self.apply(inner).with_number("Max", LEAST_PROBABILITY).map("Log");
                logarithms.with_number("Div", *temperature).softmax()
            }
        }
    }

    fn followed_by(&self, derived: Vec<Value<'g>>) -> Self {
        let mut all = Self { count: self.count + derived.len(), ..self.clone() };
        all.probabilities.extend((self.count..).zip(derived));
        all
    }

    fn side_by_side(&self, members: impl IntoIterator<Item = usize>) -> Value<'g> {
        self.graph
            .join(&members.into_iter().map(|member| self.probabilities[&member].clone()).collect::<Vec<_>>())
    }

    fn zeros(&self) -> Value<'g> {
        self.side_by_side(self.probabilities.keys().copied().take(1)).with_number("Mul", 0.0)
    }

    fn smoothed(&self, probabilities: &Value<'g>, smoothing: f64) -> Value<'g> {
        probabilities.with_number("Mul", 1.0 - smoothing).with_number("Add", smoothing / self.classes as f64)
    }

    /// Takes each coefficient as its class, member, output and value. Those of other members than `needed` are skipped.
    fn sums(
        &self,
        needed: &[usize],
        coefficients: impl Iterator<Item = (usize, usize, usize, f64)>,
    ) -> Value<'g> {
        if needed.is_empty() {
            return self.zeros();
        }
        let mut terms = vec![Vec::new(); self.classes];
        for (class, member, output, value) in coefficients {
            terms[class]
                .extend(needed.binary_search(&member).ok().map(|at| (at * self.classes + output, value)));
        }
        sparse::product(&self.side_by_side(needed.iter().copied()), needed.len() * self.classes, &terms)
    }

    fn mixture(&self, mixture: &Mixture) -> Value<'g> {
        let needed = mixture.needed();
        let coefficients =
            mixture.non_zeros().iter().map(|&(at, value)| (at.class, at.classifier, at.output, value));
        // A member that is not needed gives each class the same for every output, and those sum to one.
        let mut constants = vec![0.0; self.classes];
        for (class, member, output, value) in coefficients.clone() {
            if output == 0 && needed.binary_search(&member).is_err() {
                constants[class] += value;
            }
        }
        self.smoothed(&self.sums(&needed, coefficients).with_vector("Add", &constants), mixture.smoothing())
    }

    fn two_step(&self, rule: &TwoStep) -> Value<'g> {
        let sums = self.sums(&rule.needed(), rule.coefficients.iter().copied());
        self.smoothed(&sums.normalised(Some(1.0 / self.classes as f64)), rule.smoothing)
    }

    /// `bias + Σ_t Σ_l exponents[t][l] × T_t(f_l)`, for `count` classifiers side by side.
    fn pool(
        &self,
        all: &Value<'g>,
        count: usize,
        transforms: &[Transform],
        exponents: &[f64],
        bias: &[f64],
    ) -> Value<'g> {
        let blocks = all.in_blocks(count, self.classes);
        let mut logits = self.graph.vector(bias);
        for (&transform, exponents) in transforms.iter().zip(exponents.chunks(count)) {
            logits = logits.with("Add", &combination(&transformed(&blocks, transform), exponents));
        }
        logits
    }

    fn log_linear(&self, rule: &LogLinear) -> Value<'g> {
        let all = self.side_by_side(0..self.count);
        let mut logits = match rule.exponents.is_empty() {
            true => self.zeros().with_vector("Add", &rule.bias),
            false => self.pool(&all, self.count, &rule.transforms, &rule.exponents, &rule.bias),
        };
        if !rule.matrix.is_empty() {
            let product =
                transformed(&all, rule.transforms[0]).affine(&rule.matrix, self.count * self.classes);
            logits = logits.with("Add", &product);
        }
        logits.bounded_softmax()
    }

    fn network(&self, rule: &Network) -> Value<'g> {
        let (first, second) = rule.layers();
        let hidden = self.side_by_side(0..self.count).affine(first, self.count * self.classes).map("Tanh");
        hidden.affine(second, rule.hidden).bounded_softmax()
    }

    fn stack(&self, stack: &Stack) -> Value<'g> {
        let count = stack.classifiers.len();
        let all = self.side_by_side(stack.classifiers.iter().copied());
        let (exponents, bias) = stack.pool.split_at(stack.pool.len() - self.classes);
        let mut logits = self.pool(&all, count, &stack.transforms, exponents, bias);
        if !stack.correction.is_empty() {
            logits = logits.with("Add", &self.correction(stack, &logits, &all));
        }
        if let Some(mix) = &stack.mix {
            logits = self.mix(mix, &logits, &all.in_blocks(count, self.classes));
        }
        logits.bounded_softmax()
    }

    fn correction(&self, stack: &Stack, logits: &Value<'g>, all: &Value<'g>) -> Value<'g> {
        let stored_width = stack.correction.len() / self.classes;
        let mut inputs = vec![logits.bounded_softmax()];
        if stored_width > stack.shared_width() {
            inputs.push(all.clone());
        }
        let features = transformed(&self.graph.join(&inputs), stack.transforms[0]);
        if self.classes > 2 {
            return features.affine(&stack.correction, stored_width - 1);
        }
        // A weight on a contrast is that weight on the second class's feature, less the same on the first's.
        let widen = |run: &[f64]| {
            [run[0]].into_iter().chain(run[1..].iter().flat_map(|&w| [-w, w])).collect::<Vec<_>>()
        };
        let weights: Vec<f64> = stack.correction.chunks(stored_width).flat_map(widen).collect();
        features.affine(&weights, 2 * (stored_width - 1))
    }

    fn mix(&self, mix: &Mix, logits: &Value<'g>, blocks: &Value<'g>) -> Value<'g> {
        let powers = self.graph.numbers(&[mix.powers.len(), 1], &mix.powers[..]);
        let tempered = blocks.logarithm(mix.floor).with("Mul", &powers).bounded_softmax();
        let pooled = combination(&tempered, &mix.weights).logarithm(POOL_FLOOR * mix.floor);
        let (shares, bias) = mix.shares.split_at(2);
        let mixed = logits.with_number("Mul", shares[0]).with("Add", &pooled.with_number("Mul", shares[1]));
        mixed.with_vector("Add", bias)
    }
}
