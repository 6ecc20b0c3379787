//! What a table of predictions holds, apart from its numbers.

use crate::{Axis, Error, Names, Result, Shape};
use serde::{Deserialize, Serialize};

crate::keywords! {
    /// What the classifiers put out, before any conversion to probabilities.
    #[derive(Default)]
    pub enum ValueKind {
        /// Probabilities, used as they are.
        #[default]
        Probabilities = "probabilities",
        /// Log-odds, passed through a softmax.
        Logits = "logits",
        /// Non-negative scores, divided by their sum.
        Scores = "scores",
        /// Votes: counts or 0/1 flags, divided by their sum. A row with none abstains, and is uniform.
        Votes = "votes",
    }
}

impl ValueKind {
    /// Turns one classifier's outputs for one sample into probabilities.
    ///
    /// A row that cannot be converted is left alone, for the check of probabilities to report.
    pub fn convert(self, row: &mut [f64]) {
        let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let valid = |value: &f64| if self == Self::Logits { !value.is_nan() } else { *value >= 0.0 };
        if !largest.is_finite() || !row.iter().all(valid) {
            return;
        }
        match self {
            Self::Logits => row.iter_mut().for_each(|value| *value = (*value - largest).exp()),
            Self::Scores | Self::Votes if largest > 0.0 => row.iter_mut().for_each(|value| *value /= largest),
            Self::Votes => row.fill(1.0),
            Self::Probabilities | Self::Scores => return,
        }
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|value| *value /= sum);
    }
}

/// The classifiers and classes that a table of predictions holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Layout {
    #[serde(skip)]
    shape: Shape,
    classifiers: Names,
    classes: Names,
    values: ValueKind,
}

#[derive(Deserialize)]
struct Unchecked {
    classifiers: Names,
    classes: Names,
    values: ValueKind,
}

impl TryFrom<Unchecked> for Layout {
    type Error = Error;

    fn try_from(layout: Unchecked) -> Result<Self> {
        Ok(Self::from_names(layout.classifiers, layout.classes)?.converted_from(layout.values))
    }
}

impl Layout {
    /// Classifiers and classes that are matched by position.
    pub fn new(classifiers: usize, classes: usize) -> Result<Self> {
        Self::from_names(Names::Positions(classifiers), Names::Positions(classes))
    }

    /// Classifiers and classes that are matched by name.
    pub fn named(
        classifiers: impl IntoIterator<Item = impl Into<String>>,
        classes: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        Self::from_names(Names::given(classifiers), Names::given(classes))
    }

    /// Either kind of name on either axis.
    pub fn from_names(classifiers: Names, classes: Names) -> Result<Self> {
        let shape = Shape::new(classifiers.count(), classes.count())?;
        classifiers.check_distinct(Axis::Classifier)?;
        classes.check_distinct(Axis::Class)?;
        Ok(Self { shape, classifiers, classes, values: ValueKind::Probabilities })
    }

    /// Records what the probabilities were converted from, so that a model can ask for the same.
    #[must_use]
    pub fn converted_from(self, values: ValueKind) -> Self {
        Self { values, ..self }
    }

    /// The same classes with other classifiers.
    pub fn with_classifiers(&self, classifiers: Names) -> Result<Self> {
        Ok(Self::from_names(classifiers, self.classes.clone())?.converted_from(self.values))
    }

    /// P and Q.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The classifiers' names.
    pub fn classifiers(&self) -> &Names {
        &self.classifiers
    }

    /// The classes' names.
    pub fn classes(&self) -> &Names {
        &self.classes
    }

    /// What the probabilities were converted from.
    pub fn values(&self) -> ValueKind {
        self.values
    }
}
