//! Fits each [`Method`]: a file a method, and the one function that chooses among them.

pub mod auto;
mod baselines;
pub mod calibration;
pub mod control;
pub mod decision;
pub mod linear;
mod log_pool;
mod logistic;
mod mlp;
mod outcome;
mod temperature;
mod two_step;

use crate::aim::DEFAULT_AIM;
use crate::elsewhere::Elsewhere;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::method::Method;
use crate::model::Model;
use crate::notice::Notice;
use crate::recipe::Recipe;
use crate::rule::Rule;
use crate::score::Outputs;
use crate::split::{Split, Structure, spread_weighted_rows, weighted_rows};
use decision::Evidence;
use mlr_core::{Dataset, Layout, Problem, Statistics, Status};
use mlr_kernels::parallel;
use outcome::Outcome;

/// The folds in which a method is fitted again, to choose its decision rule on held-out outputs.
const DECISION_FOLDS: usize = 3;
/// The share of the work, and of a time limit, that the model itself then takes.
const MODEL_SHARE: f64 = 0.35;
/// That takes this many copies of the outputs, and this much for each row's places in the splits and its call.
const DECISION_COPIES: u64 = 3;
const DECISION_BYTES_A_ROW: u64 = 32;

/// A model, with what the user should know about its fit.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// Why the fit ended early, if it did. The model is then the best so far.
    pub ending: Option<Status>,
    /// Choices that were made, and limits of the result.
    pub notices: Vec<Notice>,
}

impl Recipe<'_> {
    /// Fits the method. Every inner split respects `structure`.
    pub fn fit(&self, data: &Dataset<'_>, structure: &Structure) -> Result<Fitted> {
        Ok(self.fit_with(data, structure, None)?.0)
    }

    /// The same where `data` may be only a sample of the rows. Also returns any [`Outcome::column_sums`].
    pub(crate) fn fit_with(
        &self,
        data: &Dataset<'_>,
        structure: &Structure,
        elsewhere: Option<Elsewhere<'_>>,
    ) -> Result<(Fitted, Option<Vec<f64>>)> {
        parallel::enter_job(data.samples() * data.shape().columns(), || {
            self.fit_in_pool(data, structure, elsewhere)
        })
    }

    fn fit_in_pool(
        &self,
        data: &Dataset<'_>,
        structure: &Structure,
        elsewhere: Option<Elsewhere<'_>>,
    ) -> Result<(Fitted, Option<Vec<f64>>)> {
        self.check()?;
        structure.check(data.samples())?;
        data.totals().check()?;
        let goal = self.goal(data.shape().classes())?;
        let layout = data.predictions().layout();
        let fitting = Fitting::start(*self).with_elsewhere(elsewhere);
        if *self.aim == DEFAULT_AIM {
            let mut outcome = fit_probabilities(fitting, data, structure)?;
            let column_sums = outcome.column_sums.take();
            return Ok((self.finish(outcome, layout), column_sums));
        }

        let mut outcome = fit_probabilities(
            if self.has_own_folds() { fitting } else { fitting.part(0.0..MODEL_SHARE) },
            data,
            structure,
        )?;
        let evidence = match outcome.evidence.take() {
            Some(evidence) => evidence,
            None => cross_fit(fitting.part(MODEL_SHARE..1.0), &outcome.rule, data, structure)?,
        };
        let ending = fitting.ending();
        let deciding = decision::limits(fitting, data.shape().classes());
        let (decision, notice) = decision::fit(deciding, &goal, &evidence, data)?;
        let fitted = self.finish(outcome.after(ending).after(deciding.ending()).noting(notice), layout);
        Ok((Fitted { model: fitted.model.with_decision(decision), ..fitted }, None))
    }

    /// Fits from statistics that were gathered elsewhere. See [`fits_from_statistics`](Self::fits_from_statistics).
    pub fn fit_statistics(&self, statistics: Statistics) -> Result<Fitted> {
        self.check()?;
        if !self.fits_from_statistics() {
            let reason = "only plain mlr or pool with the quadratic cost fits from them";
            return Err(mlr_core::Error::Statistics(reason.into()).into());
        }
        let layout = statistics.layout().clone();
        Ok(self.finish(linear::from_statistics(Fitting::start(*self), statistics)?, &layout))
    }

    fn finish(&self, outcome: Outcome, layout: &Layout) -> Fitted {
        let Outcome { rule, record, ending, mut notices, .. } = outcome;
        let method = self.method.name().to_owned();
        notices.extend(ending.map(|status| match &record {
            Some(record) if record.status == status => Notice::Uncertified { method, gap: record.gap },
            _ => Notice::Unfinished { method, status },
        }));
        Fitted { model: Model::new(self.method, layout, rule, record), ending, notices }
    }

    /// The problem that `mlr` or `pool` solves, with any fixed shrinkage.
    ///
    /// It fails unless the recipe [is that one problem](Self::is_one_problem).
    pub fn problem<'d>(&self, data: &'d Dataset<'d>) -> Result<Problem<'d>> {
        self.check()?;
        if !self.is_one_problem() {
            return Err(Error::NeedsOneProblem("this"));
        }
        linear::problem(self, data)
    }

    /// Whether the fit forms the PQ×PQ Gram matrix of this data.
    pub fn forms_gram_matrix(&self, data: &Dataset<'_>) -> bool {
        self.method == Method::TwoStep || (self.method.is_certified() && linear::uses_statistics(self, data))
    }

    /// Whether the fit would take seconds, and several times as long as `auto` does.
    pub(crate) fn is_slow_rival(&self, data: &Dataset<'_>) -> bool {
        /// With fewer classes, `logistic` costs about as much as reading the rows.
        const MANY_CLASSES: usize = 8;
        /// With more columns, the Gram matrix takes over 32 MB and its time dominates.
        const MANY_COLUMNS: usize = 2_000;
        match self.method {
            Method::Logistic => logistic::is_large(data) && data.shape().classes() >= MANY_CLASSES,
            Method::Mlp => mlp::is_large(data),
            Method::TwoStep => data.shape().columns() > MANY_COLUMNS,
            _ => false,
        }
    }

    /// About how many bytes the fit takes beyond its input.
    pub fn memory_estimate(&self, data: &Dataset<'_>) -> u64 {
        let shape = data.shape();
        let samples = data.samples();
        let solve = match self.method {
            Method::Auto => auto::memory(data),
            Method::LogPool => log_pool::memory::<f64>(shape, samples, 1),
            Method::Logistic => logistic::memory(shape, samples),
            Method::Mlp => mlp::memory(shape, samples),
            Method::Mean | Method::Prior => 0,
            _ if self.forms_gram_matrix(data) => Statistics::memory_estimate(data),
            Method::Greedy | Method::BestSingle => baselines::memory(data, self.loss),
            _ => Problem::memory_estimate(data, self.loss),
        };
        let outputs = (samples * shape.classes() * size_of::<f64>()) as u64;
        let afterwards = match self.has_own_folds() || *self.aim == DEFAULT_AIM {
            true => u64::from(self.calibrate) * outputs,
            false => DECISION_COPIES * outputs + DECISION_BYTES_A_ROW * samples as u64,
        };
        self.solver_memory(data)
            .saturating_add(solve + afterwards + control::validation_memory(self, data, solve))
    }

    /// Whether the fit itself comes by held-out outputs, on which a decision rule can be chosen.
    fn has_own_folds(&self) -> bool {
        self.method == Method::Auto && !self.calibrate
    }

    /// The part of that which only the recipe's solver needs.
    pub(crate) fn solver_memory(&self, data: &Dataset<'_>) -> u64 {
        self.solver.extra_memory(data, self.loss, &linear::feasible(self, data.shape()))
    }
}

fn fit_probabilities(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let outcome = fit_method(fitting, data, structure)?;
    if fitting.recipe.calibrate && !matches!(outcome.rule, Rule::Tempered { .. }) {
        return temperature::calibrate(fitting, outcome, data);
    }
    Ok(outcome)
}

/// The method's outputs on held-out rows or, if none can be had in time, the rule's on its own rows.
fn cross_fit(
    fitting: Fitting<'_>,
    rule: &Rule,
    data: &Dataset<'_>,
    structure: &Structure,
) -> Result<Evidence> {
    let predict = |rule: &Rule, rows: Vec<usize>| -> Result<Outputs> {
        let mut outputs = Outputs::zeros(rows, data.shape().classes());
        rule.predict_rows(data.predictions(), &outputs.rows, &mut outputs.probabilities)?;
        Ok(outputs)
    };
    // If more rows are elsewhere, one fit on those holds the whole sample out.
    let others = fitting.elsewhere.filter(|all| all.other_rows() > 0);
    let fitting = fitting.with_elsewhere(others.map(|all| Elsewhere { skips_sample: true, ..all }));
    let splits = match others {
        Some(_) => vec![Split { train: weighted_rows(data), test: weighted_rows(data) }],
        None if fitting.must_end() => Vec::new(),
        None => structure.splits(data, DECISION_FOLDS, fitting.recipe.seed).unwrap_or_default(),
    };
    let count = splits.len();
    let share = |done: usize| done as f64 / count as f64;
    let mut outputs = Outputs::default();
    for (at, split) in splits.into_iter().enumerate().take_while(|_| !fitting.must_end()) {
        let train = data.only(&split.train)?;
        // A fold can fail where the whole did not, as when it has too few rows to split again.
        let fold = fit_probabilities(fitting.stage(share(at)..share(at + 1)), &train, structure);
        if let Some(fold) = fold.ok().filter(|_| !fitting.must_end()) {
            outputs.extend(predict(&fold.rule, split.test)?);
        }
    }
    let unseen = outputs.rows.len();
    if unseen == 0 {
        let wanted = decision::rows_wanted(fitting, data.shape());
        outputs = predict(rule, spread_weighted_rows(data, wanted))?;
    }
    Ok(Evidence { outputs, unseen, is_calibrated: false })
}

fn fit_method(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    match fitting.recipe.method {
        Method::Mlr | Method::Pool => control::fit(fitting, data, structure),
        Method::Auto => auto::fit(fitting, &data.with_unit_free_weights(), structure),
        Method::LogPool => Ok(log_pool::fit(fitting, data)),
        Method::TwoStep => two_step::fit(fitting, data),
        Method::Logistic => Ok(logistic::fit(fitting, data, structure)),
        Method::Mlp => Ok(mlp::fit(fitting, data, structure)),
        Method::Greedy => baselines::greedy(fitting, data),
        Method::BestSingle => baselines::best_single(fitting, data),
        Method::Mean => baselines::mean(&fitting.recipe, data),
        Method::Prior => Ok(baselines::prior(&fitting.recipe, data)),
    }
}
