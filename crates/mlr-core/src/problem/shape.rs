//! The size of a combiner, and the address of one coefficient.

use crate::{Error, Result};

/// The number of classifiers P and of classes Q.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    classifiers: usize,
    classes: usize,
}

/// The address of `v[k][l][m]`: the weight of one classifier's output in one of the combiner's classes.
///
/// Entries sort by class first, which is the order of the Hessian's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entry {
    /// The combiner's class, k.
    pub class: usize,
    /// The classifier, l.
    pub classifier: usize,
    /// The classifier's output, m.
    pub output: usize,
}

impl Entry {
    /// Whether the entry passes an output on to its own class.
    pub fn is_diagonal(self) -> bool {
        self.class == self.output
    }
}

impl Shape {
    /// The largest number of coefficients, PQ². One dense copy of that many takes 4 GiB.
    pub const MAX_COEFFICIENTS: usize = 1 << 29;
    /// The largest number of classifiers.
    pub const MAX_CLASSIFIERS: usize = 1 << 20;

    /// A shape with at least one classifier and two classes, within the limits.
    pub fn new(classifiers: usize, classes: usize) -> Result<Self> {
        for (what, least, found) in [("classifiers", 1, classifiers), ("classes", 2, classes)] {
            if found < least {
                return Err(Error::TooFew { what, least, found });
            }
        }
        let coefficients = (classes as u128).pow(2).saturating_mul(classifiers as u128);
        for (what, limit, found) in [
            ("classifiers", Self::MAX_CLASSIFIERS, classifiers as u128),
            ("coefficients (classifiers × classes²)", Self::MAX_COEFFICIENTS, coefficients),
        ] {
            if found > limit as u128 {
                return Err(Error::TooMany { what, limit, found });
            }
        }
        Ok(Self { classifiers, classes })
    }

    /// P.
    pub fn classifiers(self) -> usize {
        self.classifiers
    }

    /// Q.
    pub fn classes(self) -> usize {
        self.classes
    }

    /// PQ, the number of columns of the paper's F(X).
    pub fn columns(self) -> usize {
        self.classifiers * self.classes
    }

    /// PQ².
    pub fn coefficients(self) -> usize {
        self.columns() * self.classes
    }

    /// The column of F(X) that holds a classifier's output.
    pub fn column(self, classifier: usize, output: usize) -> usize {
        classifier * self.classes + output
    }

    /// The columns of F(X) that hold a classifier's outputs.
    pub fn columns_of(self, classifier: usize) -> std::ops::Range<usize> {
        self.column(classifier, 0)..self.column(classifier + 1, 0)
    }

    /// Whether an entry exists in this shape.
    pub fn contains(self, entry: Entry) -> bool {
        entry.class.max(entry.output) < self.classes && entry.classifier < self.classifiers
    }

    /// Every entry, in sorted order.
    pub fn entries(self) -> impl Iterator<Item = Entry> {
        (0..self.classes).flat_map(move |class| {
            (0..self.classifiers).flat_map(move |classifier| {
                (0..self.classes).map(move |output| Entry { class, classifier, output })
            })
        })
    }

    /// Fails unless the other shape is the same.
    pub fn check_same(self, other: Self) -> Result<()> {
        Error::check_length("classifiers", self.classifiers, other.classifiers)?;
        Error::check_length("classes", self.classes, other.classes)
    }
}
