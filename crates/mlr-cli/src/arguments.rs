//! The flags that several commands share.

use anyhow::Result;
use clap::Args;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use mlr::input::{Decimal, Delimiter, UnknownKeyword, ValueKind};
use mlr::stack::{Aim, Measure, Method, Recipe, Shrinkage, Structure};
use mlr::{Dataset, Loss, Settings, Solver};
use mlr_io::{CostTable, Missing, ModelClasses, ReadOptions, Training, TrainingFiles};
use std::path::PathBuf;
use std::time::Duration;

/// Parses one of a fixed set of names, and lists them in the help.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = UnknownKeyword> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

#[derive(Args)]
#[command(next_help_heading = "Reading files (each is inferred unless it is given)")]
pub struct ReadFlags {
    /// What the classifiers put out. A model remembers it [default: probabilities]
    #[arg(long, value_parser = one_of::<ValueKind>(ValueKind::NAMES))]
    values: Option<ValueKind>,
    /// With two classes, the one that a lone column and a metric are about
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true)]
    positive: Option<String>,
    /// The classes, in the order of the columns if those have no names
    #[arg(long, value_name = "A,B,...", allow_hyphen_values = true)]
    classes: Option<String>,
    /// The classifiers' names, in the order of the input
    #[arg(long, value_name = "A,B,...")]
    names: Option<String>,
    /// Blend only these columns or arrays. `*` and `?` are wildcards
    #[arg(long, value_name = "A,B,...", allow_hyphen_values = true)]
    columns: Vec<String>,
    /// Leave out these columns or arrays, with the same wildcards
    #[arg(long, value_name = "A,B,...", allow_hyphen_values = true)]
    ignore: Vec<String>,
    /// The column or columns of row ids, or `none` to match rows by position
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// Whether text files of predictions begin with a header
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// What separates the cells of text files
    #[arg(long, value_parser = one_of::<Delimiter>(Delimiter::NAMES))]
    delimiter: Option<Delimiter>,
    /// The decimal mark in text files
    #[arg(long, value_parser = one_of::<Decimal>(Decimal::NAMES))]
    decimal: Option<Decimal>,
    /// What to do where a classifier has no prediction for a row
    #[arg(long, default_value_t, value_parser = one_of::<Missing>(Missing::NAMES))]
    missing: Missing,
    /// Keep a reading that the headers or the numbers plainly contradict
    #[arg(long)]
    trust_input: bool,
}

impl ReadFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            values: self.values,
            positive: self.positive.clone(),
            classes: self.classes.as_deref().map(mlr_io::split_list),
            names: self.names.as_deref().map(mlr_io::split_list),
            id: self.id.clone(),
            header: self.header,
            delimiter: self.delimiter,
            decimal: self.decimal,
            columns: self.columns.iter().flat_map(|list| mlr_io::split_list(list)).collect(),
            ignore: self.ignore.iter().flat_map(|list| mlr_io::split_list(list)).collect(),
            missing: self.missing,
            trust_input: self.trust_input,
            ..ReadOptions::default()
        }
    }
}

#[derive(Args)]
pub struct Data {
    /// Held-out predictions: a file a classifier, one wide table, or one P×N×Q array
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The true classes, or a table of soft targets
    #[arg(long, value_name = "FILE|COLUMN|FILE:COLUMN")]
    labels: String,
    /// Read the labels as class positions, counted from this number
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u32).range(0..=1))]
    labels_from: Option<u32>,
    /// A weight for each row
    #[arg(long, value_name = "FILE|COLUMN|FILE:COLUMN")]
    weights: Option<String>,
    /// A group for each row. Validation keeps each group whole
    #[arg(long, value_name = "FILE|COLUMN|FILE:COLUMN")]
    groups: Option<String>,
    /// The rows are in time order, so validation only predicts later rows from earlier ones
    #[arg(long)]
    time_order: bool,
}

impl Data {
    pub fn files(&self) -> TrainingFiles {
        TrainingFiles {
            inputs: crate::wildcards::expand(&self.inputs),
            labels: self.labels.clone(),
            weights: self.weights.clone(),
            groups: self.groups.clone(),
            folds: None,
        }
    }

    pub fn read<'a>(
        &self,
        files: &'a TrainingFiles,
        reading: &ReadFlags,
    ) -> Result<(Training<'a>, Structure)> {
        let options = ReadOptions { labels_from: self.labels_from, ..reading.options() };
        let mut training = Training::read(files, &options)?;
        let structure = Structure { groups: training.groups.take(), ordered: self.time_order };
        Ok((training, structure))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Solving")]
pub struct Solving {
    /// The training cost
    #[arg(long, default_value_t, value_parser = one_of::<Loss>(Loss::NAMES))]
    pub loss: Loss,
    /// The gap at which a fit counts as optimal
    #[arg(long, value_name = "GAP", default_value = "1e-9", allow_negative_numbers = true)]
    tolerance: f64,
    /// Stop after this many iterations
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// Stop after this long, with the best model so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    time_limit: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl Solving {
    pub fn settings(&self) -> Settings<'static> {
        Settings {
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            time_limit: self.time_limit,
            ..Settings::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Tuning")]
pub struct Tuning {
    /// The backend: gp, clarabel, osqp or clarabel-direct
    #[arg(long, default_value = mlr::DEFAULT_BACKEND)]
    pub solver: String,
    /// The uniform mass mixed into each prediction; 0 gives the bare optimum [default: 1/(samples + 1)]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    smoothing: Option<f64>,
    /// Pull mlr toward the pool with this strength, or choose it by cross-validation
    #[arg(long, value_name = "X|cv", value_parser = shrinkage, allow_negative_numbers = true)]
    shrinkage: Option<Shrinkage>,
    /// Stop mlr or pool at the iterate that does best in cross-validation
    #[arg(long)]
    early_stopping: bool,
    /// Let mlr, pool or auto use at most this many classifiers
    #[arg(long, value_name = "N")]
    max_classifiers: Option<usize>,
    /// The ridge penalty of logistic or mlp, scikit-learn's 1/C [default: validated]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    penalty: Option<f64>,
    /// Fit a temperature after the method
    #[arg(long)]
    calibrate: bool,
    /// The seed of random splits and of the network
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

fn shrinkage(text: &str) -> Result<Shrinkage> {
    Ok(if text == "cv" { Shrinkage::Validated } else { Shrinkage::Fixed(text.parse()?) })
}

impl Tuning {
    pub fn recipe<'a>(&self, method: Method, solver: &'a dyn Solver, solving: &Solving) -> Recipe<'a> {
        Recipe {
            settings: solving.settings(),
            loss: solving.loss,
            smoothing: self.smoothing,
            shrinkage: self.shrinkage.unwrap_or_default(),
            early_stopping: self.early_stopping,
            max_classifiers: self.max_classifiers,
            penalty: self.penalty,
            calibrate: self.calibrate,
            seed: self.seed,
            ..Recipe::new(method, solver)
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "What the predictions are judged by (give at most one)")]
pub struct Aiming {
    /// The metric. `fit` stores the decision rule that is best for it, and `compare` ranks by it
    #[arg(long, default_value_t, value_parser = one_of::<Measure>(Measure::NAMES))]
    metric: Measure,
    /// A table of costs: a row for each true class, and a column for each predicted one
    #[arg(long, value_name = "FILE")]
    pub costs: Option<PathBuf>,
    /// With two classes, aim at the most recall with at least this precision
    #[arg(long, value_name = "X")]
    min_precision: Option<f64>,
    /// With two classes, aim at the most precision with at least this recall
    #[arg(long, value_name = "X")]
    min_recall: Option<f64>,
}

impl Aiming {
    pub fn aim(&self, training: &Training<'_>, data: &Dataset<'_>) -> Result<Aim> {
        let classes = ModelClasses::new(data.predictions().layout(), training.conventions());
        let costs = self.costs.as_deref().map(|path| classes.costs(&CostTable::read(path)?)).transpose()?;
        Ok(Aim::from_settings(self.metric, costs, self.min_precision, self.min_recall)?)
    }
}
