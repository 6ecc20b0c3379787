//! What a table of predictions holds, apart from its numbers.

use crate::{Axis, Error, Names, Result, Shape};
use serde::{Deserialize, Serialize};

/// The classifiers and classes that a table of predictions holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Layout {
    #[serde(skip)]
    shape: Shape,
    classifiers: Names,
    classes: Names,
}

#[derive(Deserialize)]
struct Unchecked {
    classifiers: Names,
    classes: Names,
}

impl TryFrom<Unchecked> for Layout {
    type Error = Error;

    fn try_from(layout: Unchecked) -> Result<Self> {
        Self::from_names(layout.classifiers, layout.classes)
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
        Ok(Self { shape, classifiers, classes })
    }

    /// The same classes with other classifiers.
    pub fn with_classifiers(&self, classifiers: Names) -> Result<Self> {
        Self::from_names(classifiers, self.classes.clone())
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
}
