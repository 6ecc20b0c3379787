//! Rows that are in partitions elsewhere, of which a fit holds only a sample.
//!
//! In each *round*, every partition gets one question and returns sums. The code that answers is the
//! code that a fit in memory runs on its own rows.

use crate::error::{Error, PartitionError, Result};
use crate::rule::Stack;
use crate::rule::features::Transform;
use mlr_core::cost::EntropyQuestion;
use mlr_core::{Census, Dataset, FeasibleSet, Problem};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// The partitions of a training set, wherever they are.
pub trait Partitions: Sync {
    /// The total of every partition's [`answer`](crate::workflow::answer) to a question.
    ///
    /// For a fit to be repeatable, they must be added in a fixed order.
    fn sum(&self, question: &str) -> Result<Vec<f64>, PartitionError>;
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub view: View,
    pub wanted: Wanted,
}

/// Which rows and members a question is about.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Whether the rows of the sample are left out.
    pub skips_sample: bool,
    /// The classifiers, unless it is all of them.
    pub classifiers: Option<Vec<usize>>,
    pub members: Members,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Members {
    #[default]
    Classifiers,
    Stack(Stack),
    ClassifiersAndStack(Stack),
}

#[derive(Serialize, Deserialize)]
pub enum Wanted {
    Census,
    Statistics,
    Entropy(EntropyQuestion),
    /// A sum of a softmax model at some parameters, with each weight times `scale`.
    Softmax {
        sum: SoftmaxSum,
        parameters: Vec<f64>,
        scale: f64,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum SoftmaxSum {
    PoolSlope(Vec<Transform>),
    /// Those of a correction to this stack's pool.
    CorrectionSlope(Stack),
    CorrectionGram(Stack),
}

/// The way to the partitions. After one failure it asks no more, and the fit runs to its end on nothing.
pub struct Link<'a> {
    partitions: &'a dyn Partitions,
    rounds: AtomicUsize,
    failure: Mutex<Option<PartitionError>>,
}

impl<'a> Link<'a> {
    pub fn new(partitions: &'a dyn Partitions) -> Self {
        Self { partitions, rounds: AtomicUsize::new(0), failure: Mutex::new(None) }
    }

    pub fn ask(&self, view: View, wanted: Wanted, size: usize) -> Option<Vec<f64>> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.is_some() {
            return None;
        }
        self.rounds.fetch_add(1, Ordering::Relaxed);
        let ask = || -> Result<_, PartitionError> {
            let sums = self.partitions.sum(&serde_json::to_string(&Question { view, wanted })?)?;
            mlr_core::Error::check_length("sums from the partitions", size, sums.len())?;
            Ok(sums)
        };
        ask().map_err(|error| *failure = Some(error)).ok()
    }

    pub fn census(&self, view: View, sample: &Dataset<'_>) -> Result<Census> {
        let sums = self.ask(view, Wanted::Census, Census::size(sample.shape())).unwrap_or_default();
        Ok(Census::from_sums(sample.shape(), &sums)?)
    }

    /// The result of some work with the number of rounds, unless a round failed.
    pub fn conclude<T>(&self, result: Result<T>) -> Result<(T, usize)> {
        match self.failure.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(error) => Err(Error::Partitions(error)),
            None => Ok((result?, self.rounds.load(Ordering::Relaxed))),
        }
    }
}

/// The whole training set, as a fit that holds its sample sees it.
#[derive(Clone, Copy)]
pub struct Elsewhere<'a> {
    pub link: &'a Link<'a>,
    /// That of every row and classifier.
    pub census: &'a Census,
    /// The sample, with its own weights.
    pub sample: &'a Dataset<'a>,
    pub skips_sample: bool,
    pub classifiers: Option<&'a [usize]>,
}

impl<'a> Elsewhere<'a> {
    /// The number of rows with weight that are not in the sample.
    pub fn other_rows(&self) -> usize {
        let sampled = (0..self.sample.samples()).filter(|&row| self.sample.weight(row) > 0.0).count();
        self.census.rows.saturating_sub(sampled)
    }

    /// The factor that frees the sample's weights of their unit. The other rows take it too.
    pub fn scale(&self) -> f64 {
        let totals = self.sample.totals();
        totals.sum / totals.squares
    }

    /// Their total weight, under that factor.
    pub fn other_weight(&self) -> f64 {
        self.scale() * (self.census.totals.sum - self.sample.totals().sum).max(0.0)
    }

    pub fn view(&self, members: Members) -> View {
        View { skips_sample: self.skips_sample, classifiers: self.classifiers.map(Into::into), members }
    }

    /// A sum over the rows that are not in the sample. It is zeros if there is no answer.
    pub fn softmax_sum(&self, sum: SoftmaxSum, parameters: &[f64], size: usize) -> Vec<f64> {
        let view = View { skips_sample: true, ..self.view(Members::Classifiers) };
        let wanted = Wanted::Softmax { sum, parameters: parameters.to_vec(), scale: self.scale() };
        self.link.ask(view, wanted, size).unwrap_or_else(|| vec![0.0; size])
    }

    /// Cross-entropy on these members. `sample` holds their outputs on the sample.
    pub fn problem(
        self,
        members: Members,
        sample: &'a Dataset<'a>,
        feasible: FeasibleSet,
    ) -> Result<Problem<'a>> {
        let view = self.view(members);
        let census = match view == View::default() {
            true => self.census.clone(),
            false => self.link.census(view.clone(), sample)?,
        };
        let ask = move |question: EntropyQuestion| {
            let size = question.size(sample.shape());
            self.link.ask(view.clone(), Wanted::Entropy(question), size)
        };
        Ok(Problem::partitioned(sample, &census, feasible, ask)?)
    }
}
