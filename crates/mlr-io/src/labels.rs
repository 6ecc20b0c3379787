//! Matches labels to classes: by name if every label is a name, and otherwise by position.

use crate::error::{list, quote};
use crate::inert::guarded;
use crate::table::Table;
use crate::{Custom, Error, Place, ReadOptions, Result};
use mlr_core::{LabelType, Labels, NameIndex, Names};
pub use mlr_core::{numeric_value, sorted_order};
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// Whole numbers below this are coded through a table, with no look at their text.
const SMALL_NUMBERS: usize = 1 << 16;

/// Whether names are only the numbers that a data frame gives to unnamed columns.
pub fn is_numbering(names: &[String]) -> bool {
    let counts_from =
        |base: usize| names.iter().zip(base..).all(|(name, number)| *name == number.to_string());
    counts_from(0) || counts_from(1)
}

/// Finds classes by the core's rule for names, as our own output guards them, and by value, so
/// that `1.0` is class `1`.
pub struct ClassFinder {
    names: Vec<String>,
    index: NameIndex,
    by_value: HashMap<u64, Option<usize>>,
}

impl ClassFinder {
    pub fn new(names: &[String]) -> Self {
        let mut by_value = HashMap::new();
        for (class, name) in names.iter().enumerate() {
            if let Some(value) = numeric_value(name) {
                by_value.entry(value.to_bits()).and_modify(|only| *only = None).or_insert(Some(class));
            }
        }
        let index = Names::given(names.iter().map(|name| guarded(name))).index();
        Self { names: names.to_vec(), index, by_value }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let by_name = self.index.find(&guarded(name)).or_else(|| self.index.find(&guarded(name.trim())));
        by_name.or_else(|| *self.by_value.get(&numeric_value(name)?.to_bits())?)
    }
}

/// A column as its distinct values and a code for each row.
#[derive(Clone, Debug)]
pub struct Coded {
    /// The distinct values, as text. Under [`Custom::ScikitLearn`] they are in sorted order.
    pub values: Vec<String>,
    /// Their type, if the source has types.
    pub kind: Option<LabelType>,
    /// Each row's position among `values`.
    pub codes: Vec<u32>,
}

impl Coded {
    /// The values come in order of first appearance.
    pub(crate) fn of_column(table: &Table, column: usize) -> Self {
        let mut by_text = HashMap::new();
        let mut values = Vec::new();
        let mut code_of = |row| {
            *by_text.entry(table.text(column, row)).or_insert_with_key(|text| {
                values.push(text.to_string());
                values.len() as u32 - 1
            })
        };
        let has_spellings = table.columns[column].has_text();
        let mut by_number = vec![None; if has_spellings { 0 } else { SMALL_NUMBERS }];
        let code = |(row, &number): (usize, &f64)| match by_number.get_mut(number as usize) {
            Some(slot) if number as usize as f64 == number => *slot.get_or_insert_with(|| code_of(row)),
            _ => code_of(row),
        };
        let codes = table.numbers(column).iter().enumerate().map(code).collect();
        Self { values, kind: table.columns[column].kind, codes }
    }

    pub(crate) fn first_row(&self, value: usize) -> Option<usize> {
        self.codes.iter().position(|&code| code as usize == value)
    }
}

/// How the distinct labels stand to the classes.
pub struct Matching {
    /// The class of each distinct label.
    pub class_of: Vec<u32>,
    /// The number that stands for the first class, if the labels are positions.
    pub base: Option<u32>,
    /// The class at each such position.
    pub order: Vec<usize>,
}

/// The labels of a training set, and the classes that they must match.
pub struct Matcher<'a> {
    pub labels: &'a Coded,
    /// Where a row's label is, or the whole column.
    pub place: &'a dyn Fn(Option<usize>) -> Place,
    pub classes: &'a Names,
    /// Whether the inputs agree on the classes' order, without which a position means nothing.
    pub has_one_order: bool,
    pub options: &'a ReadOptions,
}

impl Matcher<'_> {
    pub fn run(&self) -> Result<Matching> {
        if self.labels.codes.is_empty() {
            return Err((self.place)(None).invalid("there are no rows to learn the classes from"));
        }
        let names: Vec<String> = self.classes.iter().map(Into::into).collect();
        let finder = ClassFinder::new(&names);
        let found: Vec<Option<usize>> = self.labels.values.iter().map(|label| finder.find(label)).collect();
        let first_unknown = found.iter().position(Option::is_none);
        let are_named = matches!(self.classes, Names::Given(_));
        if self.options.labels_from.is_none() && first_unknown.is_none() && are_named {
            let class_of = found.iter().flatten().map(|&class| class as u32).collect();
            return Ok(Matching { class_of, base: None, order: Vec::new() });
        }
        let is_class_word =
            |(class, label): (&Option<usize>, &String)| class.is_some() && numeric_value(label).is_none();
        match first_unknown {
            Some(value) if found.iter().zip(&self.labels.values).any(is_class_word) => {
                Err(self.unknown(value, &finder))
            }
            _ => self.by_position(&finder),
        }
    }

    fn by_position(&self, finder: &ClassFinder) -> Result<Matching> {
        let names = finder.names();
        let whole = |(value, label): (usize, &String)| {
            numeric_value(label)
                .filter(|number| number.fract() == 0.0)
                .ok_or_else(|| self.unknown(value, finder))
        };
        let numbers = self.labels.values.iter().enumerate().map(whole).collect::<Result<Vec<f64>>>()?;
        let count = names.len() as f64;
        let base = match self.options.labels_from {
            Some(base) => base,
            None if numbers.contains(&0.0) => 0,
            None if numbers.iter().any(|&number| number >= count || number < 0.0) => 1,
            None => {
                let question = format!("no label is 0 or {count}, so they could count from 0 or from 1");
                return Err((self.place)(None).ambiguous(question, "--labels-from 0|1"));
            }
        };
        let positions: Vec<f64> = numbers.iter().map(|number| number - f64::from(base)).collect();
        if let Some(value) = positions.iter().position(|position| !(0.0..count).contains(position)) {
            return Err(self.unknown(value, finder));
        }
        let are_numbers = names.iter().all(|name| numeric_value(name).is_some());
        let has_order = self.has_one_order && (!are_numbers || sorted_order(names).is_sorted());
        let order = match self.options.custom {
            // Its tools replace labels by their ranks.
            Custom::ScikitLearn => sorted_order(names),
            Custom::Files if has_order || self.options.labels_from.is_some() => (0..names.len()).collect(),
            Custom::Files => {
                let question = "the labels are positions, but the class columns have no one order";
                return Err((self.place)(None).ambiguous(question, "--classes"));
            }
        };
        let class_of = positions.iter().map(|&position| order[position as usize] as u32).collect();
        Ok(Matching { class_of, base: Some(base), order })
    }

    fn unknown(&self, value: usize, classes: &ClassFinder) -> Error {
        let label = &self.labels.values[value];
        let place = (self.place)(self.labels.first_row(value));
        let parts: Vec<&str> =
            label.split(|c| " ,;|[]{}()'\"".contains(c)).filter(|part| !part.is_empty()).collect();
        if parts.len() > 1 && parts.iter().all(|part| classes.find(part).is_some()) {
            return multi_label(place);
        }
        let advice =
            if is_numbering(classes.names()) { "; name the class columns with --classes" } else { "" };
        place.invalid(format!(
            "the label {} is not one of the classes {}{advice}",
            quote(label),
            list(classes.names())
        ))
    }

    /// Each class's label as the user wrote it. A class with no rows gets the label that it would have had.
    pub fn as_written(&self, matching: &Matching) -> Labels {
        let mut values: Vec<String> = self.classes.iter().map(Into::into).collect();
        let has_named_classes = self.options.classes.is_some() && self.options.custom == Custom::Files;
        if matching.base.is_some() && has_named_classes {
            return Labels::new(values, None);
        }
        let names = values.clone();
        for (&class, number) in matching.order.iter().zip(matching.base.unwrap_or(0)..) {
            values[class] = number.to_string();
        }
        // Of several spellings the class's own wins, and otherwise the first.
        let mut is_settled = vec![false; values.len()];
        for (label, &class) in self.labels.values.iter().zip(&matching.class_of) {
            let class = class as usize;
            let label = spelling(label, self.labels.kind);
            if label.nfc().eq(names[class].nfc()) {
                values[class] = names[class].clone();
            } else if !is_settled[class] {
                values[class] = label;
            }
            is_settled[class] = true;
        }
        Labels::new(values, self.labels.kind)
    }
}

/// A label from a text file without its padding, and without the exponent that NumPy writes.
fn spelling(label: &str, kind: Option<LabelType>) -> String {
    match (kind, label.trim().parse::<f64>()) {
        (Some(_), _) => label.to_owned(),
        (None, Ok(number)) if label.contains("e+") || label.contains("e-") => number.to_string(),
        (None, _) => label.trim().to_owned(),
    }
}

pub fn multi_label(place: Place) -> Error {
    place.invalid(
        "this is multi-label data, in which a row can have several classes; fit one two-class blend for each label",
    )
}
