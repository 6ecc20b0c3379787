//! What a model remembers of its training input, so that it treats new input alike.

use crate::{Error, Labels, Layout, Result, Shape, Summary, numeric_value, sorted_order};
use mlr_kernels::{exp, vectorised};
use serde::{Deserialize, Serialize};

/// A logit that is further below the largest gives zero, in place of about 1e-304 or less.
const LEAST_LOGIT: f64 = -700.0;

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
        vectorised(
            #[inline(always)]
            || self.convert_inline(row),
        );
    }

    #[inline(always)]
    fn convert_inline(self, row: &mut [f64]) {
        let largest = mlr_kernels::largest(row);
        let least = if self == Self::Logits { f64::NEG_INFINITY } else { 0.0 };
        // With no early exit, the test is vectorised.
        let is_valid = row.iter().fold(true, |all, &value| all & (value >= least));
        if !largest.is_finite() || !is_valid {
            return;
        }
        match self {
            Self::Logits => {
                for value in row.iter_mut() {
                    let shifted = *value - largest;
                    *value = if shifted < LEAST_LOGIT { 0.0 } else { exp(shifted) };
                }
            }
            Self::Scores | Self::Votes if largest > 0.0 => row.iter_mut().for_each(|value| *value /= largest),
            Self::Votes => row.fill(1.0),
            Self::Probabilities | Self::Scores => return,
        }
        let sum = mlr_kernels::sum(row);
        row.iter_mut().for_each(|value| *value /= sum);
    }
}

crate::keywords! {
    /// What separates the cells of a text file.
    pub enum Delimiter {
        /// A tab.
        Tab = "tab",
        /// A semicolon.
        Semicolon = "semicolon",
        /// A vertical bar.
        Bar = "bar",
        /// A comma.
        Comma = "comma",
        /// One or more spaces.
        Space = "space",
    }
}

crate::keywords! {
    /// What separates a number's fraction.
    pub enum Decimal {
        /// 0.25
        Point = "point",
        /// 0,25
        Comma = "comma",
    }
}

/// What a reader needs in order to treat new data as the training data was treated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conventions {
    /// What the classifiers put out.
    pub values: ValueKind,
    /// The labels as the user wrote them. Without them, the classes' names serve.
    pub labels: Option<Labels>,
    /// Of two classes, the one that a lone column stands for.
    pub positive: Option<usize>,
    /// Each class's share of the training weight. Empty if it is not known.
    pub class_shares: Vec<f64>,
    /// How the files were read.
    pub reading: Reading,
    /// What is known of each classifier in turn. Empty if nothing is.
    pub classifiers: Vec<ClassifierInput>,
}

/// How the training files were read. It settles what new files leave open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    /// Whether the text files began with a header, if there were any and they agreed.
    pub header: Option<bool>,
    /// The delimiter, if the user gave it.
    pub delimiter: Option<Delimiter>,
    /// The decimal mark, if the user gave it.
    pub decimal: Option<Decimal>,
    /// The names of the columns of row ids.
    pub ids: Vec<String>,
    /// Whether the user listed the classes, so that their order means something.
    pub has_given_classes: bool,
    /// Whether one table or matrix held all the classifiers side by side.
    pub is_wide: bool,
    /// Whether the numbers, before conversion, could plainly not have been probabilities.
    pub is_unlike_probabilities: bool,
}

/// Where one classifier's numbers stood, and what they were like.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClassifierInput {
    /// The positions of its columns in their table: one for each class in turn, or a single one.
    pub columns: Vec<usize>,
    /// The headers of those columns, if they had any.
    pub headers: Vec<String>,
    /// The class whose probability its single column held. A single column of votes has none.
    pub lone_class: Option<usize>,
    /// Its outputs. Their mean stands in for a missing prediction.
    pub summary: Option<Summary>,
}

impl ClassifierInput {
    fn fits(&self, classes: usize) -> bool {
        let is_lone = self.columns.len() == 1 && classes == 2;
        [0, 1, classes].contains(&self.columns.len())
            && [0, self.columns.len()].contains(&self.headers.len())
            && self.lone_class.is_none_or(|class| is_lone && class < classes)
            && self.summary.as_ref().is_none_or(|summary| summary.mean.len() == classes)
    }
}

impl Conventions {
    /// Each class's label: as the user wrote it if that is known, and otherwise the class's name.
    pub fn labels_of(&self, layout: &Layout) -> Labels {
        let from_names = || Labels::new(layout.classes().iter().map(Into::into).collect(), None);
        self.labels.clone().unwrap_or_else(from_names)
    }

    /// Each class's place in their order, which is that of their labels unless the user listed words.
    ///
    /// Of two classes the positive one comes second. More than two words that were not listed have no order.
    pub fn ranks(&self, layout: &Layout) -> Option<Vec<usize>> {
        let labels = self.labels_of(layout).values;
        let are_numbers = labels.iter().all(|label| numeric_value(label).is_some());
        let order = match self.positive {
            Some(positive) if labels.len() == 2 => vec![1 - positive, positive],
            _ if are_numbers => sorted_order(&labels),
            _ if self.reading.has_given_classes => (0..labels.len()).collect(),
            _ if labels.len() == 2 => sorted_order(&labels),
            _ => return None,
        };
        let mut ranks = vec![0; order.len()];
        order.into_iter().enumerate().for_each(|(rank, class)| ranks[class] = rank);
        Some(ranks)
    }

    /// Fails unless the positions, lengths and types fit a model of this shape.
    pub fn check(&self, shape: Shape) -> Result<()> {
        let classes = shape.classes();
        let are_sound = |Labels { kind, values }: &Labels| {
            values.len() == classes && values.iter().all(|label| kind.admits(label))
        };
        let fits = self.positive.is_none_or(|class| class < classes)
            && [0, classes].contains(&self.class_shares.len())
            && self.class_shares.iter().all(|share| (0.0..=1.0).contains(share))
            && self.labels.as_ref().is_none_or(are_sound)
            && [0, shape.classifiers()].contains(&self.classifiers.len())
            && self.classifiers.iter().all(|classifier| classifier.fits(classes));
        if !fits {
            return Err(Error::ModelFile("what it says of its input does not fit its layout".into()));
        }
        Ok(())
    }
}
