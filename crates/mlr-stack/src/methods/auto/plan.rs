//! How the rows are split, and what each stage keeps for them.

use crate::rule::Stack;
use crate::rule::features::Transform;
use crate::softmax::Tile;
use crate::split::{Split, Structure, weighted_rows};
use mlr_core::{Dataset, Shape};

/// One floor makes a logarithm robust, and another lets it hear a confident classifier.
const TRANSFORMS: [Transform; 3] = [Transform::Log(3e-3), Transform::Identity, Transform::Log(1e-7)];
/// With more classifiers only the first transform is used, since the Hessian costs the square of their product.
const MAX_WITH_ALL_TRANSFORMS: usize = 100;
/// The most exponents and biases, for the same reason.
const MAX_PARAMETERS: usize = 2_000;

const FOLDS: usize = 4;
/// Folds of fewer than six rows would choose at random.
const LEAST_SAMPLES: usize = 24;
/// With this many rows for each of the pool's parameters, its prior hardly matters.
const PLENTY_A_PARAMETER: usize = 20;
/// Up to this many values, cross-fitting takes well under a second and is done whatever the rows.
const CHEAP_VALUES: usize = 1 << 22;
/// The values in the one fold that is held out of plentiful rows.
const HELD_OUT_VALUES: usize = 1 << 21;

const TOO_FEW: &str = "there are too few rows or groups to validate on";
const TOO_LARGE: &str = "there are very many classifiers or classes";

pub struct Plan {
    /// Whether every row is held out in turn. If not, one sample of them is.
    pub is_scarce: bool,
    pub splits: Vec<Split>,
    pub transforms: &'static [Transform],
}

/// The pool's transforms, unless it would have too many parameters.
pub fn transforms(shape: Shape) -> Option<&'static [Transform]> {
    let count = if shape.classifiers() > MAX_WITH_ALL_TRANSFORMS { 1 } else { TRANSFORMS.len() };
    (count * shape.classifiers() + shape.classes() <= MAX_PARAMETERS).then_some(&TRANSFORMS[..count])
}

/// The rows of a held-out sample that are enough for the Hessian of a pool with this many columns and classes.
pub fn least_held_out_rows(columns: usize, classes: usize) -> usize {
    let parameters = (TRANSFORMS.len() * columns.div_ceil(classes) + classes).min(MAX_PARAMETERS);
    PLENTY_A_PARAMETER * parameters / FOLDS
}

impl Plan {
    /// The plan for a sample of rows that are elsewhere. All of it is held out.
    pub fn of_sample(sample: &Dataset<'_>) -> Result<Self, &'static str> {
        let transforms = transforms(sample.shape()).ok_or(TOO_LARGE)?;
        let test = Some(weighted_rows(sample)).filter(|rows| rows.len() >= LEAST_SAMPLES).ok_or(TOO_FEW)?;
        Ok(Self { is_scarce: false, splits: vec![Split { train: Vec::new(), test }], transforms })
    }

    /// Fails with the reason that no stack can be fitted.
    pub fn new(data: &Dataset<'_>, structure: &Structure, seed: u64) -> Result<Self, &'static str> {
        let shape = data.shape();
        let transforms = transforms(shape).ok_or(TOO_LARGE)?;
        let rows = (0..data.samples()).filter(|&row| data.weight(row) > 0.0).count();
        if rows < LEAST_SAMPLES {
            return Err(TOO_FEW);
        }
        let plenty = PLENTY_A_PARAMETER * (transforms.len() * shape.classifiers() + shape.classes());
        let values = rows * shape.columns();
        let is_scarce = values <= CHEAP_VALUES || rows < plenty;
        // The held-out sample also gives the Hessian, so it needs several rows for each parameter.
        let folds = (values / HELD_OUT_VALUES).min(FOLDS * rows / plenty).max(FOLDS);
        let splits = match is_scarce {
            true => structure.splits(data, FOLDS, seed),
            false => structure.last_split(data, folds, seed).map(|split| vec![split]),
        };
        Ok(Self { is_scarce, splits: splits.map_err(|_| TOO_FEW)?, transforms })
    }
}

/// A stack that was fitted on all rows, and one on each split's training rows.
#[derive(Clone)]
pub struct Stacks {
    pub whole: Stack,
    pub folds: Vec<Stack>,
}

impl Stacks {
    /// The stack that did not see a tile, if there is one.
    pub fn unseen<T: mlr_kernels::dense::Precision>(&self, tile: &Tile<T>) -> &Stack {
        tile.tested_by().map_or(&self.whole, |split| &self.folds[split])
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Stack> {
        [&mut self.whole].into_iter().chain(&mut self.folds)
    }
}
