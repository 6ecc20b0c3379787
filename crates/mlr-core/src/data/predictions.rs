//! The classifiers' outputs: the paper's F(X).

use super::block::{Block, Fault};
use super::values::{Real, Values};
use crate::{Axis, Error, Layout, Names, Result, Shape};
use mlr_kernels::{Lanes, RowGroup, group_rows, grown, parallel, store_rows, tile_groups};

/// Class probabilities from P classifiers on N samples, checked and usually borrowed.
///
/// Each row must be non-negative and sum to 1 ± 0.05. It is rescaled to sum to one, in `f64`,
/// whenever it is read.
#[derive(Clone, Debug)]
pub struct Predictions<'a> {
    layout: Layout,
    samples: usize,
    blocks: Vec<Block<'a>>,
}

impl<'a> Predictions<'a> {
    /// The largest number of samples.
    pub const MAX_SAMPLES: usize = 4_000_000_000;

    /// Takes one row-major N×Q block a classifier: slices or vectors of `f32` or `f64`.
    pub fn from_blocks(
        layout: &Layout,
        blocks: impl IntoIterator<Item = impl Into<Values<'a>>>,
    ) -> Result<Self> {
        let classes = layout.shape().classes();
        let blocks: Vec<Values<'a>> = blocks.into_iter().map(Into::into).collect();
        Error::check_length("blocks of predictions", layout.shape().classifiers(), blocks.len())?;
        let describe = |classifier| format!("classifier {:?}", layout.classifiers().get(classifier));
        let samples = whole_rows(|| describe(0), blocks[0].count(), classes)?;
        if let Some(odd) = blocks.iter().position(|block| block.count() != samples * classes) {
            let found = whole_rows(|| describe(odd), blocks[odd].count(), classes)?;
            Error::check_length(&format!("rows of {}", describe(odd)), samples, found)?;
        }
        let blocks = blocks.into_iter().map(|values| Block::new(values, classes, classes));
        Self::checked(layout, samples, blocks.collect())
    }

    /// Borrows one row-major P×N×Q array.
    pub fn from_stack<T: Real>(layout: &Layout, values: &'a [T]) -> Result<Self> {
        let samples = whole_rows(|| "the array".into(), values.len(), layout.shape().columns())?;
        let size = samples * layout.shape().classes();
        Self::from_blocks(layout, (0..layout.shape().classifiers()).map(|l| &values[l * size..][..size]))
    }

    /// Borrows one row-major N×PQ matrix, whose rows hold the classifiers' outputs side by side.
    pub fn from_matrix<T: Real>(layout: &Layout, values: &'a [T]) -> Result<Self> {
        let shape = layout.shape();
        let samples = whole_rows(|| "the matrix".into(), values.len(), shape.columns())?;
        let block = |classifier| {
            let values = values.get(shape.column(classifier, 0)..).unwrap_or_default();
            Block::new(values.into(), shape.classes(), shape.columns())
        };
        Self::checked(layout, samples, (0..shape.classifiers()).map(block).collect())
    }

    /// Borrows each classifier's columns from a row-major matrix of its own or a shared one.
    ///
    /// A block is the values from its first column on, and the number of columns in its matrix.
    pub fn from_strided(layout: &Layout, samples: usize, blocks: Vec<(Values<'a>, usize)>) -> Result<Self> {
        let classes = layout.shape().classes();
        Error::check_length("blocks of predictions", layout.shape().classifiers(), blocks.len())?;
        for (values, stride) in &blocks {
            if *stride < classes {
                return Err(Error::TooFew { what: "columns in a matrix", least: classes, found: *stride });
            }
            let rows = values.count().checked_sub(classes).map_or(0, |rest| rest / stride + 1);
            Error::check_length("rows of predictions", samples, rows)?;
        }
        let blocks = blocks.into_iter().map(|(values, stride)| Block::new(values, classes, stride));
        Self::checked(layout, samples, blocks.collect())
    }

    fn checked(layout: &Layout, samples: usize, mut blocks: Vec<Block<'a>>) -> Result<Self> {
        if samples > Self::MAX_SAMPLES {
            return Err(Error::TooMany { what: "samples", limit: Self::MAX_SAMPLES, found: samples as u128 });
        }
        let parts = blocks.iter_mut().enumerate().flat_map(|(classifier, block)| {
            block.unchecked_parts(samples).into_iter().map(move |part| (classifier, part))
        });
        let faults =
            parallel::map(parts.collect(), samples * layout.shape().columns(), |(classifier, part)| {
                part.check().map(|fault| (classifier, fault))
            });
        let Some((classifier, fault)) = faults.into_iter().flatten().next() else {
            return Ok(Self { layout: layout.clone(), samples, blocks });
        };
        let classifier = layout.classifiers().get(classifier).into_owned();
        Err(match fault {
            Fault::Value { row, class, value } => {
                let class = layout.classes().get(class).into_owned();
                Error::NotAProbability { classifier, row, class, value }
            }
            Fault::Sum { row, sum } => Error::RowSum { classifier, row, sum },
        })
    }

    /// The names.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// P and Q.
    pub fn shape(&self) -> Shape {
        self.layout.shape()
    }

    /// N.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// One classifier's rescaled probabilities for one sample.
    ///
    /// # Panics
    /// If either position is out of range, as indexing a slice does.
    pub fn row(&self, classifier: usize, sample: usize) -> impl Iterator<Item = f64> + '_ {
        self.check_sample(sample);
        self.blocks[classifier].row(sample)
    }

    /// One value of that [`row`](Self::row).
    ///
    /// # Panics
    /// If a position is out of range.
    #[inline]
    pub fn value(&self, classifier: usize, sample: usize, class: usize) -> f64 {
        self.check_sample(sample);
        assert!(class < self.shape().classes(), "class {class} is out of range");
        let block = &self.blocks[classifier];
        block.raw(sample, class) * block.scale(sample)
    }

    /// A view shares its parent's memory, so indexing alone would not stop at the view's end.
    fn check_sample(&self, sample: usize) {
        assert!(sample < self.samples, "sample {sample} is out of range for {} samples", self.samples);
    }

    /// Calls `visit(sample, probabilities)` with one classifier's rescaled row for each of `samples`.
    ///
    /// # Panics
    /// If a position is out of range.
    pub fn for_each_row(&self, classifier: usize, samples: &[usize], mut visit: impl FnMut(usize, &[f64])) {
        let classes = self.shape().classes();
        let mut groups = Vec::new();
        let mut buffer = Vec::new();
        let mut rows = Vec::new();
        for samples in samples.chunks(tile_groups(classes) * Lanes::COUNT) {
            for &sample in samples.iter() {
                self.check_sample(sample);
            }
            group_rows(samples.iter().copied(), &mut groups);
            let tile = grown(&mut buffer, classes * groups.len());
            self.load(classifier, &groups, tile);
            rows.resize(samples.len() * classes, 0.0);
            store_rows(tile, classes, &mut rows);
            for (&sample, row) in samples.iter().zip(rows.chunks(classes)) {
                visit(sample, row);
            }
        }
    }

    /// Writes the paper's F(x) for one sample: the PQ rescaled probabilities.
    ///
    /// # Panics
    /// If the sample is out of range.
    pub fn features(&self, sample: usize, features: &mut [f64]) {
        self.check_sample(sample);
        for (block, outputs) in self.blocks.iter().zip(features.chunks_mut(self.shape().classes())) {
            for (output, value) in outputs.iter_mut().zip(block.row(sample)) {
                *output = value;
            }
        }
    }

    /// Writes one classifier's rescaled probabilities on `rows` as a tile of Q columns.
    pub(crate) fn load(&self, classifier: usize, rows: &[RowGroup], tile: &mut [Lanes]) {
        self.blocks[classifier].load(rows, None, tile);
    }

    /// A view of some of the classifiers, in the given order. They keep their names.
    pub fn select(&self, classifiers: &[usize]) -> Result<Predictions<'_>> {
        check_positions("classifier position", classifiers, self.blocks.len())?;
        let names = Names::given(classifiers.iter().map(|&l| self.layout.classifiers().get(l)));
        Ok(Predictions {
            layout: self.layout.with_classifiers(names)?,
            samples: self.samples,
            blocks: classifiers.iter().map(|&l| self.blocks[l].view(0..self.samples)).collect(),
        })
    }

    /// A view of these classifiers followed by `others`. All are then known by position.
    pub fn join<'b>(&'b self, others: &'b Predictions<'_>) -> Result<Predictions<'b>> {
        Error::check_length("samples", self.samples, others.samples)?;
        Error::check_length("classes", self.shape().classes(), others.shape().classes())?;
        let view = |block: &'b Block<'b>| block.view(0..self.samples);
        let blocks: Vec<_> = self.blocks.iter().chain(&others.blocks).map(view).collect();
        let layout = self.layout.with_classifiers(Names::Positions(blocks.len()))?;
        Ok(Predictions { layout, samples: self.samples, blocks })
    }

    /// A view of consecutive samples. The range is clipped to those that exist.
    pub fn slice(&self, samples: std::ops::Range<usize>) -> Predictions<'_> {
        let end = samples.end.min(self.samples);
        let samples = samples.start.min(end)..end;
        let blocks = self.blocks.iter().map(|block| block.view(samples.clone())).collect();
        Predictions { layout: self.layout.clone(), samples: samples.len(), blocks }
    }

    /// A copy of the given samples, in the given order.
    pub fn take(&self, samples: &[usize]) -> Result<Predictions<'static>> {
        check_positions("sample position", samples, self.samples)?;
        let work = samples.len() * self.shape().columns();
        let blocks = parallel::map(self.blocks.iter().collect(), work, |block| block.take(samples));
        Ok(Predictions { layout: self.layout.clone(), samples: samples.len(), blocks })
    }

    /// Calls `visit` on a copy of the given samples, of only the `needed` classifiers. The places of the
    /// others hold a stand-in.
    pub(crate) fn with_taken<R>(
        &self,
        samples: &[usize],
        needed: &[usize],
        visit: impl FnOnce(&Predictions<'_>) -> R,
    ) -> Result<R> {
        check_positions("sample position", samples, self.samples)?;
        check_positions("classifier position", needed, self.blocks.len())?;
        let needed = if needed.is_empty() { &[0] } else { needed };
        let copies: Vec<Block<'_>> = needed.iter().map(|&l| self.blocks[l].take(samples)).collect();
        let mut blocks = vec![copies[0].view(0..samples.len()); self.blocks.len()];
        for (&classifier, copy) in needed.iter().zip(&copies) {
            blocks[classifier] = copy.view(0..samples.len());
        }
        Ok(visit(&Predictions { layout: self.layout.clone(), samples: samples.len(), blocks }))
    }

    pub(super) fn to_static(&self) -> Predictions<'static> {
        let copy = |block: &Block<'_>| block.take_runs(std::iter::once(0..self.samples), self.samples);
        let blocks = parallel::map(self.blocks.iter().collect(), self.samples * self.shape().columns(), copy);
        Predictions { layout: self.layout.clone(), samples: self.samples, blocks }
    }

    /// These predictions in a model's own order of classifiers and classes.
    ///
    /// Only the `needed` classifiers must be present. The places of the others hold a stand-in.
    pub fn aligned_to(&self, model: &Layout, needed: &[usize]) -> Result<Predictions<'_>> {
        let every_class: Vec<usize> = (0..model.shape().classes()).collect();
        let classes = model.classes().locate(Axis::Class, &every_class, self.layout.classes())?;
        Error::check_length("class count", classes.len(), self.shape().classes())?;
        check_positions("classifier position", needed, model.shape().classifiers())?;
        let found = model.classifiers().locate(Axis::Classifier, needed, self.layout.classifiers())?;
        let mut blocks = vec![self.blocks[0].view(0..self.samples); model.shape().classifiers()];
        for (&place, source) in needed.iter().zip(found) {
            blocks[place] = match &self.blocks[source] {
                block if classes == every_class => block.view(0..self.samples),
                block => block.permuted(self.samples, &classes),
            };
        }
        Ok(Predictions { layout: model.clone(), samples: self.samples, blocks })
    }

    pub(crate) fn blocks(&self) -> &[Block<'a>] {
        &self.blocks
    }
}

fn whole_rows(what: impl Fn() -> String, values: usize, width: usize) -> Result<usize> {
    if !values.is_multiple_of(width) {
        return Err(Error::Ragged { what: what(), values, width });
    }
    Ok(values / width)
}

pub(super) fn check_positions(what: &'static str, positions: &[usize], count: usize) -> Result<()> {
    match positions.iter().find(|&&position| position >= count) {
        Some(&found) => Err(Error::TooMany { what, limit: count.saturating_sub(1), found: found as u128 }),
        None => Ok(()),
    }
}
