//! Matches labels to classes: by name if every label is a name, and otherwise by position.

use crate::Result;
use crate::error::{list, quote};
use crate::table::Table;
use mlr_core::{NameIndex, Names};
use std::collections::HashMap;

/// A label's value if it is a number or a truth value.
pub fn numeric_value(text: &str) -> Option<f64> {
    match text.trim().to_lowercase().as_str() {
        "false" => Some(0.0),
        "true" => Some(1.0),
        other => other.parse().ok().filter(|value: &f64| value.is_finite()),
    }
}

/// Finds classes by the core's rule for names, and also by value, so that `1.0` is class `1`.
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
        Self { names: names.to_vec(), index: Names::given(names).index(), by_value }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.index.find(name).or_else(|| *self.by_value.get(&numeric_value(name)?.to_bits())?)
    }
}

/// A column as its distinct values, in order of first appearance, and a code for each row.
pub struct Coded {
    pub values: Vec<String>,
    pub codes: Vec<u32>,
}

impl Coded {
    pub fn new(table: &Table, column: usize) -> Self {
        let (mut by_text, mut values) = (HashMap::new(), Vec::new());
        let mut code_of = |row| {
            *by_text.entry(table.text(column, row)).or_insert_with_key(|text| {
                values.push(text.to_string());
                values.len() as u32 - 1
            })
        };
        // Arrays have no spellings to tell apart, and can be long, so small numbers skip the text.
        let mut small =
            vec![None; if table.lines.is_empty() && table.header.is_none() { 1 << 16 } else { 0 }];
        let code = |(row, &number): (usize, &f64)| match small.get_mut(number as usize) {
            Some(slot) if number as usize as f64 == number => *slot.get_or_insert_with(|| code_of(row)),
            _ => code_of(row),
        };
        let codes = table.numbers(column).iter().enumerate().map(code).collect();
        Self { values, codes }
    }

    pub fn first_row(&self, value: usize) -> Option<usize> {
        self.codes.iter().position(|&code| code as usize == value)
    }
}

/// The class of each distinct label, and a few words on how they were matched.
///
/// `names` are the classes' names if they have any. `has_one_order` says whether the files agree
/// on the classes' order, without which a position means nothing.
pub fn match_labels(
    (table, column, labels): (&Table, usize, &Coded),
    classes: &Names,
    has_one_order: bool,
    counted_from: Option<u32>,
) -> Result<(Vec<u32>, String)> {
    let names: Vec<String> = classes.iter().map(Into::into).collect();
    let finder = ClassFinder::new(&names);
    let found: Vec<_> = labels.values.iter().map(|label| finder.find(label)).collect();
    let place = |value: usize| table.place(labels.first_row(value), Some(column));
    let unknown = |value: usize| {
        let (label, classes) = (quote(&labels.values[value]), list(&names));
        let is_unnamed = names.iter().enumerate().all(|(class, name)| *name == class.to_string());
        let advice = if is_unnamed { "; name the class columns with --classes" } else { "" };
        place(value).invalid(format!("the label {label} is not one of the classes {classes}{advice}"))
    };
    let first_unknown = found.iter().position(Option::is_none);
    if counted_from.is_none() && first_unknown.is_none() && matches!(classes, Names::Given(_)) {
        return Ok((found.iter().flatten().map(|&class| class as u32).collect(), "by name".into()));
    }
    let whole = |(value, label): (usize, &String)| {
        numeric_value(label).filter(|number| number.fract() == 0.0).ok_or_else(|| unknown(value))
    };
    let has_words = found
        .iter()
        .zip(&labels.values)
        .any(|(class, label)| class.is_some() && numeric_value(label).is_none());
    if let Some(value) = first_unknown.filter(|_| has_words) {
        return Err(unknown(value));
    }
    let positions = labels.values.iter().enumerate().map(whole).collect::<Result<Vec<f64>>>()?;
    let count = names.len() as f64;
    let base = match counted_from {
        Some(base) => f64::from(base),
        None if positions.contains(&0.0) => 0.0,
        None if positions.iter().any(|&position| position >= count || position < 0.0) => 1.0,
        None => {
            let question = format!("no label is 0 or {count}, so they could count from 0 or from 1");
            return Err(table.place(None, Some(column)).ambiguous(question, "--labels-from 0|1"));
        }
    };
    if let Some(value) = positions.iter().position(|position| !(base..base + count).contains(position)) {
        return Err(unknown(value));
    }
    let numbered: Option<Vec<f64>> = names.iter().map(|name| numeric_value(name)).collect();
    if counted_from.is_none() && (!has_one_order || numbered.is_some_and(|numbers| !numbers.is_sorted())) {
        let question = "the labels are positions, but the class columns have no one order";
        return Err(table.place(None, Some(column)).ambiguous(question, "--classes"));
    }
    Ok((
        positions.iter().map(|position| (position - base) as u32).collect(),
        format!("as positions from {base}"),
    ))
}
