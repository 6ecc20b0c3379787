//! A cost and a feasible set: what a solver is asked to minimise.

mod coefficients;
mod feasible;
mod penalised;
mod shape;

pub use coefficients::Coefficients;
pub use feasible::FeasibleSet;
pub use shape::{Entry, Shape};

pub(crate) use feasible::check_column_sums;

use crate::cost::{
    CrossEntropy, EntropyQuestion, Form, PartitionedEntropy, Quadratic, Restriction, SecondOrder,
};
use crate::data::Seen;
use crate::{Census, Cost, Dataset, Error, Layout, Loss, Result, Statistics};
use mlr_kernels::{dot, parallel};
use penalised::Penalised;
use std::sync::Arc;

/// The paper's Problem 2 on one training set.
///
/// Two kinds of column are always pinned to the identity, because the data say nothing useful about
/// them: those of a class with no samples, and those that are zero on every training row. The
/// certificate refers to the optimum with those pins. Clones share the cost.
#[derive(Clone)]
pub struct Problem<'a> {
    layout: Layout,
    feasible: FeasibleSet,
    cost: Arc<dyn Cost + 'a>,
    /// The rows that the cost is known to be the mean over.
    rows: Option<&'a Dataset<'a>>,
    shrinkage: f64,
    effective_samples: f64,
    absent_classes: Vec<usize>,
    omitted_samples: usize,
}

/// The objective at a feasible point, and a proven bound on its distance from the optimum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    /// J(v), with any shrinkage penalty.
    pub objective: f64,
    /// `⟨∇J, v⟩ − min_l price_l`, the Frank–Wolfe gap, which is at least `J(v) − J*`. Infinite if J is
    /// not finite. See [`FeasibleSet::prices`].
    pub gap: f64,
}

impl<'a> Problem<'a> {
    /// The paper's full model.
    pub fn new(data: &'a Dataset<'a>, loss: Loss) -> Result<Self> {
        Self::over(data, loss, FeasibleSet::full(data.shape()))
    }

    /// The linear opinion pool: one weight a classifier.
    pub fn pool(data: &'a Dataset<'a>, loss: Loss) -> Result<Self> {
        Self::over(data, loss, FeasibleSet::pool(data.shape()))
    }

    /// A model with the caller's choice of pinned columns.
    pub fn over(data: &'a Dataset<'a>, loss: Loss, feasible: FeasibleSet) -> Result<Self> {
        let problem = match loss {
            Loss::Quadratic => Self::from_rows(data, feasible, |_| Quadratic::of(data)),
            Loss::CrossEntropy => {
                Self::from_rows(data, feasible, |feasible| CrossEntropy::new(data, feasible))
            }
        };
        Ok(Self { rows: Some(data), ..problem? })
    }

    /// A problem with the caller's own convex cost.
    pub fn with_cost(data: &Dataset<'_>, cost: impl Cost + 'a, feasible: FeasibleSet) -> Result<Self> {
        cost.shape().map_or(Ok(()), |shape| data.shape().check_same(shape))?;
        Self::from_rows(data, feasible, |_| Ok(cost))
    }

    /// The quadratic problem on rows that are no longer at hand.
    pub fn from_statistics(statistics: Statistics, feasible: FeasibleSet) -> Result<Self> {
        let cross = statistics.cross();
        let seen = Seen {
            classes: cross.rows().map(|row| row.iter().any(|&sum| sum > 0.0)).collect(),
            columns: cross.column_sums().iter().map(|&sum| sum > 0.0).collect(),
        };
        let layout = statistics.layout().clone();
        let samples = statistics.totals().effective_samples();
        Self::assemble(layout, samples, &seen, feasible, |_| Quadratic::from_statistics(statistics))
    }

    /// Cross-entropy on rows that are in partitions elsewhere. A solver starts from the optimum of `sample`.
    ///
    /// `ask` returns the total of every partition's [answer](EntropyQuestion::answer). If it cannot, the
    /// objective is infinite.
    pub fn partitioned(
        sample: &'a Dataset<'a>,
        census: &Census,
        feasible: FeasibleSet,
        ask: impl Fn(EntropyQuestion) -> Option<Vec<f64>> + Send + Sync + 'a,
    ) -> Result<Self> {
        let shape = sample.shape();
        Error::check_length("classes of the census", shape.classes(), census.class_weights.len())?;
        Error::check_length("columns of the census", shape.columns(), census.column_sums.len())?;
        let mut omitted = 0;
        let layout = sample.predictions().layout().clone();
        let problem = Self::assemble(
            layout,
            census.totals.effective_samples(),
            &census.seen(),
            feasible,
            |feasible| {
                PartitionedEntropy::new(sample, feasible, census.totals.sum, Box::new(ask))
                    .inspect(|cost| omitted = cost.omitted)
            },
        )?;
        Ok(Self { omitted_samples: omitted, ..problem })
    }

    /// Says which rows the statistics were gathered from, so that an audit can start again from them.
    pub fn gathered_from(self, data: &'a Dataset<'a>) -> Result<Self> {
        self.shape().check_same(data.shape())?;
        Ok(Self { rows: Some(data), ..self })
    }

    fn from_rows<C: Cost + 'a>(
        data: &Dataset<'_>,
        feasible: FeasibleSet,
        cost: impl FnOnce(&FeasibleSet) -> Result<C>,
    ) -> Result<Self> {
        let totals = data.totals();
        totals.check()?;
        let layout = data.predictions().layout().clone();
        Self::assemble(layout, totals.effective_samples(), &Seen::in_rows(data), feasible, cost)
    }

    fn assemble<C: Cost + 'a>(
        layout: Layout,
        effective_samples: f64,
        seen: &Seen,
        feasible: FeasibleSet,
        cost: impl FnOnce(&FeasibleSet) -> Result<C>,
    ) -> Result<Self> {
        let shape = layout.shape();
        shape.check_same(feasible.shape())?;
        let feasible = feasible.pinning(|l, m| !seen.classes[m] || !seen.columns[shape.column(l, m)]);
        let absent_classes = (0..shape.classes()).filter(|&class| !seen.classes[class]).collect();
        let cost = Arc::new(cost(&feasible)?);
        let omitted_samples = match cost.form() {
            Form::CrossEntropy(cost) => cost.omitted_samples(),
            _ => 0,
        };
        Ok(Self {
            layout,
            feasible,
            cost,
            omitted_samples,
            rows: None,
            shrinkage: 0.0,
            effective_samples,
            absent_classes,
        })
    }

    /// About how many bytes a fit with `gp` takes beyond its input, when the optimum is sparse.
    pub fn memory_estimate(data: &Dataset<'_>, loss: Loss) -> u64 {
        let bytes = |values: u64| values * size_of::<f64>() as u64;
        let point = bytes(data.shape().coefficients() as u64);
        let column = bytes(data.samples() as u64);
        let table = column * data.shape().classes() as u64;
        match loss {
            // v, its gradient and b; every row's outputs; and the rows' positions and shares.
            Loss::Quadratic if Quadratic::prefers_rows(data) => 3 * point + table + 2 * column,
            Loss::Quadratic => Statistics::memory_estimate(data),
            // v and its gradient, and one term a row.
            Loss::CrossEntropy if data.labels().is_some() => 2 * point + column,
            // The same with a term for each class: its target, weight and position.
            Loss::CrossEntropy => 2 * point + 3 * table,
        }
    }

    /// Adds the penalty `strength × (mass off the diagonals) / Q`, which pulls toward the pool.
    ///
    /// The fraction is 0 for a pool and at most 1. It is linear in v, so every backend takes it.
    pub fn with_shrinkage(mut self, strength: f64) -> Result<Self> {
        Error::check_non_negative("the shrinkage", strength)?;
        self.shrinkage = strength;
        Ok(self)
    }

    /// The strength of the shrinkage penalty.
    pub fn shrinkage(&self) -> f64 {
        self.shrinkage
    }

    /// The derivative of the shrinkage penalty with respect to an entry.
    pub fn penalty(&self, entry: Entry) -> f64 {
        if entry.is_diagonal() { 0.0 } else { self.shrinkage / self.shape().classes() as f64 }
    }

    /// The names.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// P and Q.
    pub fn shape(&self) -> Shape {
        self.layout.shape()
    }

    /// The constraints.
    pub fn feasible(&self) -> &FeasibleSet {
        &self.feasible
    }

    /// The training set, unless the cost is a caller's own or was made from statistics.
    pub(crate) fn rows(&self) -> Option<&Dataset<'a>> {
        self.rows
    }

    /// The algebraic form of the cost, without the penalty.
    pub fn form(&self) -> Form<'_> {
        self.cost.form()
    }

    /// Which of the paper's costs it has, if either.
    pub fn loss(&self) -> Option<Loss> {
        self.cost.loss()
    }

    /// See [`SecondOrder::work`]. It is zero for any other cost.
    pub fn work(&self) -> usize {
        self.cost.second_order().map_or(0, SecondOrder::work)
    }

    /// See [`WeightTotals::effective_samples`](crate::WeightTotals::effective_samples).
    pub fn effective_samples(&self) -> f64 {
        self.effective_samples
    }

    /// The classes with no training samples.
    pub fn absent_classes(&self) -> &[usize] {
        &self.absent_classes
    }

    /// See [`CrossEntropy::omitted_samples`].
    pub fn omitted_samples(&self) -> usize {
        self.omitted_samples
    }

    /// A much cheaper problem whose optimum is a good start for this one, if the cost offers one.
    pub fn coarse(&self) -> Option<Problem<'_>> {
        Some(Problem { cost: self.cost.second_order()?.coarse()?.into(), rows: None, ..self.clone() })
    }

    /// Repairs a starting point, and moves it away from the edge of the cost's domain.
    pub fn prepare_start(&self, v: &mut Coefficients) -> Result<()> {
        if self.feasible.check(v).is_err() {
            self.feasible.repair(v)?;
        }
        self.cost.prepare_start(v, &self.feasible)
    }

    /// The objective and gap at `v`, which must be feasible.
    pub fn certify(&self, v: &Coefficients) -> Result<Certificate> {
        self.evaluate(v, &mut Coefficients::zeros(self.shape()))
    }

    /// Like [`certify`](Self::certify), and also writes the objective's gradient.
    pub fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> Result<Certificate> {
        self.shape().check_same(v.shape())?;
        self.shape().check_same(gradient.shape())?;
        let non_zeros = v.non_zeros();
        self.feasible.check_non_zeros(&non_zeros)?;
        let mut objective = self.cost.evaluate(v, gradient);
        if self.shrinkage > 0.0 {
            objective += non_zeros.iter().map(|&(entry, value)| value * self.penalty(entry)).sum::<f64>();
            self.add_penalty(gradient);
        }
        // The dense product also carries any NaN in the gradient into the gap.
        let rows = gradient.rows().zip(v.rows()).collect();
        let current_price: f64 =
            parallel::map(rows, self.shape().coefficients(), |(slopes, v)| dot(slopes, v)).iter().sum();
        let least_price = self.feasible.prices(gradient).into_iter().fold(f64::INFINITY, f64::min);
        let gap = current_price - least_price;
        if !objective.is_finite() {
            return Ok(Certificate { objective: f64::INFINITY, gap: f64::INFINITY });
        }
        // Rounding can leave the gap at an optimum just below zero.
        Ok(Certificate { objective, gap: if gap.is_finite() { gap.max(0.0) } else { f64::INFINITY } })
    }

    fn add_penalty(&self, gradient: &mut Coefficients) {
        let classes = self.shape().classes();
        for (class, row) in gradient.rows_mut().enumerate() {
            for outputs in row.chunks_mut(classes) {
                let diagonal = outputs[class];
                for slope in outputs.iter_mut() {
                    *slope += self.shrinkage / classes as f64;
                }
                outputs[class] = diagonal;
            }
        }
    }

    /// The objective on a working set, with its Hessian, if the cost is [`SecondOrder`].
    pub fn restriction(&self) -> Option<Box<dyn Restriction + '_>> {
        let cost = self.cost.second_order()?.restriction();
        Some(Box::new(Penalised::new(self, cost)))
    }
}
