//! The settings that override what would be inferred.

use mlr_core::{Decimal, Delimiter, ValueKind};

mlr_core::keywords! {
    /// What to do about a row for which a classifier has no prediction.
    #[derive(Default)]
    pub enum Missing {
        /// Stop, and say where it is.
        #[default]
        Error = "error",
        /// Leave the row out.
        Drop = "drop",
        /// Use that classifier's mean training output.
        Mean = "mean",
    }
}

/// Whose custom settles what unnamed columns are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Custom {
    /// Files come from any tool, so the user is asked.
    #[default]
    Files,
    /// Columns are the sorted classes, a lone one is the second, and rows keep their places.
    ScikitLearn,
}

/// How to read predictions. Whatever is `None` is inferred.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// What the numbers are. The default is probabilities, or what the model remembers.
    pub values: Option<ValueKind>,
    /// The class whose probability a lone column holds.
    pub positive: Option<String>,
    /// The classes: names for unnamed columns, or the columns to use among named ones.
    pub classes: Option<Vec<String>>,
    /// The classifiers' names, in the order of the input.
    pub names: Option<Vec<String>>,
    /// The only columns or arrays that are predictions, if any are listed. `*` and `?` are wildcards.
    pub columns: Vec<String>,
    /// Columns or arrays to leave out, with the same wildcards.
    pub ignore: Vec<String>,
    /// The columns of row ids, separated by commas, or `none` to match rows by position.
    pub id: Option<String>,
    /// Whether text files of predictions begin with a header.
    pub header: Option<bool>,
    /// The delimiter of every text file.
    pub delimiter: Option<Delimiter>,
    /// The decimal mark of every text file.
    pub decimal: Option<Decimal>,
    /// Labels are class positions, counted from this number.
    pub labels_from: Option<u32>,
    /// What to do about missing predictions.
    pub missing: Missing,
    /// Whether to keep a reading that the headers or the numbers contradict.
    pub trust_input: bool,
    /// Whose custom settles what unnamed columns are.
    pub custom: Custom,
}

/// Splits a comma-separated list of names. A name with a comma in it goes in double quotes.
pub fn split_list(list: &str) -> Vec<String> {
    let mut records =
        csv::ReaderBuilder::new().has_headers(false).from_reader(list.as_bytes()).into_records();
    records
        .next()
        .and_then(Result::ok)
        .map_or_default(|names| names.iter().map(|name| name.trim().to_owned()).collect())
}
