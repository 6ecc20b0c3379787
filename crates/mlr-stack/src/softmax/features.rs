//! A matrix for each tile, which is kept if there is room and otherwise made again on each pass.

use super::design::{Design, Rows, Tile};
use crate::elsewhere::{Elsewhere, SoftmaxSum};
use crate::rule::Stack;
use crate::rule::features::{FEATURE_WORK, Transform};
use mlr_kernels::dense::{Matrix, Precision};
use std::borrow::Cow;
use std::sync::OnceLock;

/// The most bytes that one set of features keeps. A few sets are alive at once, and beyond this
/// size reading them back from memory saves little.
pub const KEPT_BYTES: usize = 48 << 20;

type Maker<'a, T> = dyn Fn(&Tile<T>) -> Matrix<T> + Send + Sync + 'a;

pub struct Features<'a, T> {
    /// The number of columns.
    pub width: usize,
    make: Box<Maker<'a, T>>,
    /// The first tiles' matrices.
    kept: Vec<OnceLock<Matrix<T>>>,
    /// About how many values' reading a sample's features take as long as.
    pub work: usize,
    /// Where more rows have these features, and how to ask for their sums.
    remote: Option<(Elsewhere<'a>, Origin<'a>)>,
}

/// What features are made by.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Pool(&'a [Transform]),
    Correction(&'a Stack),
}

/// A sum that the rows elsewhere have a part in.
#[derive(Clone, Copy)]
pub enum Sum {
    Slope,
    Gram,
}

impl<'a, T: Precision> Features<'a, T> {
    pub fn new(
        design: &Design<T>,
        width: usize,
        make: impl Fn(&Tile<T>) -> Matrix<T> + Send + Sync + 'a,
    ) -> Self {
        let mut bytes = 0;
        let has_room = |tile: &&Tile<T>| {
            bytes += tile.weights.len() * width * size_of::<T>();
            bytes <= KEPT_BYTES
        };
        let kept: Vec<_> = design.tiles.iter().take_while(has_room).map(|_| OnceLock::new()).collect();
        let work = if kept.len() == design.tiles.len() { width } else { FEATURE_WORK * width };
        Self {
            width,
            remote: None,
            make: Box::new(make),
            kept,
            work: work + FEATURE_WORK * design.shape.classes(),
        }
    }

    /// The same, with every tile's matrix kept.
    pub fn all_kept(mut self, design: &Design<T>) -> Self {
        self.kept.resize_with(design.tiles.len(), OnceLock::new);
        self
    }

    /// The same for a single pass, after which nothing is worth keeping.
    pub fn none_kept(self) -> Self {
        Self { kept: Vec::new(), ..self }
    }

    /// The same, for rows that are elsewhere too.
    pub fn also(self, elsewhere: Option<Elsewhere<'a>>, origin: Origin<'a>) -> Self {
        Self { remote: elsewhere.map(|elsewhere| (elsewhere, origin)), ..self }
    }

    /// Adds the part of any rows elsewhere to that of the tiles.
    pub fn completed(&self, mut sums: Vec<f64>, sum: Sum, rows: Rows, parameters: &[f64]) -> Vec<f64> {
        if let Some((elsewhere, origin)) = self.remote.filter(|_| rows.reach_elsewhere()) {
            let sum = match (origin, sum) {
                (Origin::Pool(transforms), _) => SoftmaxSum::PoolSlope(transforms.to_vec()),
                (Origin::Correction(stack), Sum::Slope) => SoftmaxSum::CorrectionSlope(stack.clone()),
                (Origin::Correction(stack), Sum::Gram) => SoftmaxSum::CorrectionGram(stack.clone()),
            };
            let others = elsewhere.softmax_sum(sum, parameters, sums.len());
            mlr_kernels::add(&mut sums, &others);
        }
        sums
    }

    pub fn of(&self, tile: &Tile<T>) -> Cow<'_, Matrix<T>> {
        match self.kept.get(tile.index) {
            Some(kept) => Cow::Borrowed(kept.get_or_init(|| (self.make)(tile))),
            None => Cow::Owned((self.make)(tile)),
        }
    }
}
