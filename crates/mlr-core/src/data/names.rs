//! Names of classifiers and classes, and the one rule that matches them.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;

/// What a name belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// A classifier.
    Classifier,
    /// A class.
    Class,
}

impl std::fmt::Display for Axis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Classifier => "classifier",
            Self::Class => "class",
        })
    }
}

/// The names of the classifiers or of the classes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Names {
    /// This many items, known only by position. They are shown as `0`, `1` and so on.
    Positions(usize),
    /// A name for each item.
    Given(Arc<[String]>),
}

impl Names {
    /// Takes a name for each item. Whatever receives them checks that they are distinct.
    pub fn given(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Given(names.into_iter().map(Into::into).collect())
    }

    /// The number of items.
    pub fn count(&self) -> usize {
        match self {
            Self::Positions(count) => *count,
            Self::Given(names) => names.len(),
        }
    }

    /// The name at a position, or the position itself if it has none.
    pub fn get(&self, position: usize) -> Cow<'_, str> {
        match self {
            Self::Given(names) if position < names.len() => Cow::Borrowed(&names[position]),
            _ => Cow::Owned(position.to_string()),
        }
    }

    /// Every name in order.
    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.count()).map(|position| self.get(position))
    }

    /// A name without what a loose match ignores: case, outer spaces and how accents are encoded.
    pub fn loosen(name: &str) -> String {
        let name = name.trim().to_lowercase();
        if name.is_ascii() { name } else { name.nfc().collect() }
    }

    /// Builds a look-up table from name to position.
    pub fn index(&self) -> NameIndex {
        let mut index = NameIndex::default();
        for (position, name) in self.iter().enumerate() {
            index.loose.entry(Self::loosen(&name)).and_modify(|only| *only = None).or_insert(Some(position));
            index.exact.insert(name.into_owned(), position);
        }
        index
    }

    /// Where each of the `wanted` items stands among `offered`: by name if both sides have names,
    /// and otherwise by position, which needs equal counts. Some of the items that are known by
    /// position may also be offered under their numbers.
    pub fn locate(&self, axis: Axis, wanted: &[usize], offered: &Self) -> Result<Vec<usize>> {
        let is_by_name = match (self, offered) {
            (_, Self::Positions(_)) => false,
            (Self::Given(_), _) => true,
            (Self::Positions(count), Self::Given(names)) => {
                names.len() < *count && names.iter().all(|name| name.parse::<usize>().is_ok())
            }
        };
        if !is_by_name {
            Error::check_length(&format!("{axis} count"), self.count(), offered.count())?;
            return Ok(wanted.to_vec());
        }
        if self == offered {
            return Ok(wanted.to_vec());
        }
        let ours = self.index();
        let theirs = offered.index();
        // Matching both ways keeps two of our names from claiming one of theirs.
        let locate = |&position: &usize| {
            let name = self.get(position);
            theirs
                .find(&name)
                .filter(|&found| ours.find(&offered.get(found)) == Some(position))
                .ok_or_else(|| Error::MissingName { axis, name: name.into_owned() })
        };
        wanted.iter().map(locate).collect()
    }

    pub(crate) fn check_distinct(&self, axis: Axis) -> Result<()> {
        let Self::Given(names) = self else { return Ok(()) };
        let mut seen = HashSet::new();
        match names.iter().find(|name| !seen.insert(*name)) {
            Some(name) => Err(Error::RepeatedName { axis, name: name.clone() }),
            None => Ok(()),
        }
    }
}

/// A look-up table from name to position.
#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    exact: HashMap<String, usize>,
    loose: HashMap<String, Option<usize>>,
}

impl NameIndex {
    /// The exact match or, failing that, the only match that ignores case, outer spaces and how
    /// accents are encoded.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.loose.get(&Names::loosen(name))?)
    }
}
