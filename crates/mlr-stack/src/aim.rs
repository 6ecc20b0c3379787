//! What the user's predictions will be judged by.

use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};

mlr_core::keywords! {
    /// A metric. Each is weighted, and is defined as in scikit-learn.
    ///
    /// With two classes, F1 and average precision are the positive class's. With more, they and AUC are macro averages.
    #[derive(Default)]
    pub enum Measure {
        /// The mean of −ln p at the true class.
        #[default]
        LogLoss = "log-loss",
        /// The mean squared distance to the target, over all the classes.
        Brier = "brier",
        /// The share of right calls.
        Accuracy = "accuracy",
        /// The mean of the classes' recalls.
        BalancedAccuracy = "balanced-accuracy",
        /// The harmonic mean of precision and recall.
        F1 = "f1",
        /// Matthews's correlation coefficient.
        Mcc = "mcc",
        /// Cohen's kappa with quadratic weights, for classes that have an order.
        QuadraticKappa = "quadratic-kappa",
        /// The area under the ROC curve, one class against the rest.
        Auc = "auc",
        /// The area under the precision-recall curve, by steps.
        AveragePrecision = "average-precision",
    }
}

/// What a model's decision rule serves, and what a comparison ranks by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aim {
    /// A metric.
    Metric(Measure),
    /// The least mean cost. The Q×Q matrix is row-major, with a row for each true class.
    Costs(Vec<f64>),
    /// Of two classes: the most recall with at least this precision.
    MinPrecision(f64),
    /// Of two classes: the most precision with at least this recall.
    MinRecall(f64),
}

/// The aim of a recipe that states none.
pub static DEFAULT_AIM: Aim = Aim::Metric(Measure::LogLoss);

/// No sum of costs up to this size overflows.
const MAX_COST: f64 = 1e100;

impl Aim {
    /// The one aim among a user's settings.
    pub fn from_settings(
        metric: Measure,
        costs: Option<Vec<f64>>,
        min_precision: Option<f64>,
        min_recall: Option<f64>,
    ) -> Result<Self> {
        let metric = (metric != Measure::default()).then_some(Self::Metric(metric));
        let aims = [
            metric,
            costs.map(Self::Costs),
            min_precision.map(Self::MinPrecision),
            min_recall.map(Self::MinRecall),
        ];
        let mut aims = aims.into_iter().flatten();
        match (aims.next(), aims.next()) {
            (first, None) => Ok(first.unwrap_or(DEFAULT_AIM.clone())),
            _ => Err(Error::Aim(
                "give only one of a metric, costs, a least precision and a least recall".into(),
            )),
        }
    }

    /// The name of the score that it is judged by.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Metric(measure) => measure.name(),
            Self::Costs(_) => "cost",
            Self::MinPrecision(_) => "recall",
            Self::MinRecall(_) => "precision",
        }
    }

    /// Whether a lower score is better.
    pub fn is_loss(&self) -> bool {
        matches!(self, Self::Metric(Measure::LogLoss | Measure::Brier) | Self::Costs(_))
    }

    /// Whether it judges the order of the probabilities.
    pub fn is_ranking(&self) -> bool {
        matches!(self, Self::Metric(Measure::Auc | Measure::AveragePrecision))
    }

    /// Whether it judges a class for each row, and not probabilities.
    pub fn judges_calls(&self) -> bool {
        !self.is_ranking() && !matches!(self, Self::Metric(Measure::LogLoss | Measure::Brier))
    }

    /// Whether its best rule is the same for any balance of the classes.
    pub(crate) fn ignores_balance(&self) -> bool {
        matches!(self, Self::Metric(Measure::BalancedAccuracy) | Self::MinRecall(_))
    }

    /// Fails unless it is in range for this many classes.
    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        let problem = match self {
            Self::Costs(costs) if costs.len() != classes * classes => "the costs must be a Q×Q matrix",
            Self::Costs(costs) if !costs.iter().all(|cost| cost.abs() <= MAX_COST) => {
                "each cost must be a finite number"
            }
            Self::MinPrecision(_) | Self::MinRecall(_) if classes != 2 => {
                "a least precision or recall needs two classes"
            }
            Self::MinPrecision(least) | Self::MinRecall(least) if !(*least > 0.0 && *least <= 1.0) => {
                "a least precision or recall must be above 0 and at most 1"
            }
            _ => return Ok(()),
        };
        Err(Error::Aim(problem.into()))
    }
}

/// An aim with the order of the classes that it refers to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    /// The aim.
    pub aim: Aim,
    /// Each class's place in their order, from 0. Of two classes, the second is the positive one.
    pub ranks: Vec<usize>,
}

impl Goal {
    /// Takes the classes in their own order, unless `ranks` gives another.
    pub fn new(aim: Aim, classes: usize, ranks: Option<&[usize]>) -> Result<Self> {
        let goal = Self { aim, ranks: ranks.map_or_else(|| (0..classes).collect(), <[usize]>::to_vec) };
        goal.check(classes).map(|()| goal)
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        let mut sorted = self.ranks.clone();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..classes) {
            return Err(Error::Aim("each class must have a rank of its own".into()));
        }
        self.aim.check(classes)
    }

    /// The positive class, if there are two.
    pub fn positive(&self) -> Option<usize> {
        (self.ranks.len() == 2).then(|| self.class_at(1))
    }

    pub(crate) fn class_at(&self, rank: usize) -> usize {
        self.ranks.iter().position(|&own| own == rank).unwrap_or(0)
    }

    /// A score in the direction in which lower is better.
    pub(crate) fn as_loss(&self, score: f64) -> f64 {
        if self.aim.is_loss() { score } else { -score }
    }
}
