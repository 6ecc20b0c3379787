//! A matrix for each tile, which is kept if there is room and otherwise made again on each pass.

use super::design::{Design, Tile};
use crate::rule::features::FEATURE_WORK;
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
}

impl<'a, T: Precision> Features<'a, T> {
    pub fn new(design: &Design<T>, width: usize, make: impl Fn(&Tile<T>) -> Matrix<T> + Send + Sync + 'a) -> Self {
        let mut bytes = 0;
        let has_room = |tile: &&Tile<T>| {
            bytes += tile.weights.len() * width * size_of::<T>();
            bytes <= KEPT_BYTES
        };
        let kept: Vec<_> = design.tiles.iter().take_while(has_room).map(|_| OnceLock::new()).collect();
        let work = if kept.len() == design.tiles.len() { width } else { FEATURE_WORK * width };
        Self { width, make: Box::new(make), kept, work: work + FEATURE_WORK * design.shape.classes() }
    }

    /// The same, with every tile's matrix kept.
    pub fn all_kept(mut self, design: &Design<T>) -> Self {
        self.kept.resize_with(design.tiles.len(), OnceLock::new);
        self
    }

    pub fn of(&self, tile: &Tile<T>) -> Cow<'_, Matrix<T>> {
        match self.kept.get(tile.index) {
            Some(kept) => Cow::Borrowed(kept.get_or_init(|| (self.make)(tile))),
            None => Cow::Owned((self.make)(tile)),
        }
    }
}
