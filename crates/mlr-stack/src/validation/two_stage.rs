//! The paper's two-stage cross-validation, a form of Wolpert's stacked generalisation.
//!
//! For each test fold, the base classifiers are cross-validated on the other folds, and the
//! combiner is trained on those outputs. It is then tested on the outputs of base classifiers that
//! were trained on all the other folds. So no test row influences anything that predicts it.

use super::compare::compare_on;
use crate::{Candidate, Comparison, Error, LearnerError, Result, Split, Structure};
use mlr_core::{Dataset, Layout, Names, Predictions};
use mlr_kernels::parallel;
use std::collections::BTreeMap;

/// A trained base classifier: row-major probabilities for the samples that it is given.
pub type Predictor<'a, X> = Box<dyn Fn(&[&X]) -> Result<Vec<f64>, LearnerError> + 'a>;

/// A way to train a base classifier on samples of type `X`. It sees only training labels.
pub trait Learner<X>: Sync {
    /// The classifier's name.
    fn name(&self) -> &str;

    /// Trains on samples with their class positions.
    fn fit(&self, samples: &[&X], labels: &[u32]) -> Result<Predictor<'_, X>, LearnerError>;
}

/// The base classifiers' outputs for a two-stage comparison.
pub struct TwoStage {
    /// Each row's outputs from the split that tests it.
    held_out: Dataset<'static>,
    structure: Structure,
    tests: Vec<Vec<usize>>,
    /// For each test fold, what its combiner is trained on.
    training: Vec<(Dataset<'static>, Structure)>,
}

impl TwoStage {
    /// Trains the learners on every set of folds that is needed, once each. It takes three folds or more.
    pub fn run<X: Sync>(
        learners: &[&dyn Learner<X>],
        (samples, labels): (&[X], &[u32]),
        classes: Names,
        folds: &[u32],
        structure: &Structure,
    ) -> Result<Self> {
        mlr_core::Error::check_length("labels", samples.len(), labels.len())?;
        mlr_core::Error::check_length("folds", samples.len(), folds.len())?;
        let layout =
            Layout::from_names(Names::given(learners.iter().map(|learner| learner.name())), classes)?;
        let nest =
            |outer: Split| structure.splits_within(&outer.train, folds).ok().map(|inner| (outer, inner));
        let plan: Vec<(Split, Vec<Split>)> =
            structure.splits_from(folds)?.into_iter().filter_map(nest).collect();
        if plan.is_empty() {
            return Err(Error::Split("two stages need at least three folds".into()));
        }

        // Leaving out folds a and b gives the same classifier as leaving out b and a.
        let mut wanted = BTreeMap::<&[usize], Vec<&[usize]>>::new();
        for split in plan.iter().flat_map(|(outer, inner)| inner.iter().chain([outer])) {
            wanted.entry(&split.train).or_default().push(&split.test);
        }
        let jobs =
            wanted.iter().flat_map(|job| learners.iter().enumerate().map(move |learner| (job, learner)));
        let results =
            parallel::map(jobs.collect(), parallel::ALWAYS, |((&train, tests), (index, learner))| {
                let pick = |rows: &[usize]| rows.iter().map(|&row| &samples[row]).collect::<Vec<_>>();
                let failed = |error| Error::Learner { name: learner.name().into(), error };
                let predict = learner
                    .fit(&pick(train), &train.iter().map(|&row| labels[row]).collect::<Vec<_>>())
                    .map_err(failed)?;
                let outputs = tests.iter().map(|&test| {
                    let output = predict(&pick(test)).map_err(failed)?;
                    mlr_core::Error::check_length(
                        learner.name(),
                        test.len() * layout.shape().classes(),
                        output.len(),
                    )?;
                    Ok(((train, test, index), output))
                });
                outputs.collect::<Result<Vec<_>>>()
            });
        let outputs: BTreeMap<_, _> =
            results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

        // The splits' test rows in their original order, with the outputs on them.
        let assemble = |splits: &[&Split]| -> Result<(Vec<usize>, Dataset<'static>)> {
            let rows: Vec<usize> = splits.iter().flat_map(|split| split.test.clone()).collect();
            let block = |learner| {
                splits
                    .iter()
                    .flat_map(|split| &outputs[&(&split.train[..], &split.test[..], learner)])
                    .copied()
                    .collect::<Vec<f64>>()
            };
            let predictions = Predictions::from_blocks(&layout, (0..learners.len()).map(block))?;
            let mut order: Vec<usize> = (0..rows.len()).collect();
            order.sort_by_key(|&at| rows[at]);
            let data = Dataset::new(predictions, &rows.iter().map(|&row| labels[row]).collect::<Vec<_>>())?
                .take(&order)?;
            Ok((order.iter().map(|&at| rows[at]).collect(), data))
        };
        let (rows, held_out) = assemble(&plan.iter().map(|(outer, _)| outer).collect::<Vec<_>>())?;
        let position = |row: &usize| rows.partition_point(|other| other < row);
        let training = plan.iter().map(|(_, inner)| {
            assemble(&inner.iter().collect::<Vec<_>>()).map(|(rows, data)| (data, structure.take(&rows)))
        });
        Ok(Self {
            training: training.collect::<Result<_>>()?,
            tests: plan.iter().map(|(outer, _)| outer.test.iter().map(position).collect()).collect(),
            structure: structure.take(&rows),
            held_out,
        })
    }

    /// For each test fold: what its combiner is trained on, and the outputs that it is tested on.
    pub fn stages(&self) -> impl Iterator<Item = Result<(&Dataset<'static>, Dataset<'static>)>> {
        self.training.iter().zip(&self.tests).map(|((train, _), test)| Ok((train, self.held_out.take(test)?)))
    }

    /// Trains and tests each candidate as the second stage.
    pub fn compare(
        &self,
        candidates: &[Candidate<'_>],
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Comparison> {
        let tests: Vec<&[usize]> = self.tests.iter().map(Vec::as_slice).collect();
        compare_on(
            &self.held_out,
            &self.structure,
            &tests,
            &|index| Ok(self.training[index].clone()),
            candidates,
            progress,
        )
    }
}
