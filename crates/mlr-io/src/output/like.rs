//! Takes the columns, names and row order of a sample submission.

use super::OutputFormat;
use super::table::{Cell, OutputTable};
use crate::by_class::ModelClasses;
use crate::classes::shown_by;
use crate::error::{list, quote};
use crate::format::read_table;
use crate::input::Input;
use crate::layout::ids::id_columns;
use crate::layout::named_grids;
use crate::layout::words::words;
use crate::table::Table;
use crate::{NewInput, Result};
use mlr_core::{ValueKind, numeric_value};
use std::collections::HashMap;
use std::path::Path;

mlr_core::keywords! {
    /// What a sample's one column of predictions holds.
    pub enum Wants {
        /// A class.
        Class = "class",
        /// The probability of one of two classes.
        Probability = "probability",
    }
}

impl<'a> OutputTable<'a> {
    /// A table like the sample at `path`.
    ///
    /// `wants` says what a single column holds. Without it the sample says, if it can, and then whether the model `serves_calls`.
    pub fn like(
        path: &Path,
        input: &'a NewInput<'a>,
        wants: Option<Wants>,
        serves_calls: Option<bool>,
    ) -> Result<Self> {
        let suggested = serves_calls.map(|calls| if calls { Wants::Class } else { Wants::Probability });
        let sample = read_table(path)?;
        let classes = ModelClasses::new(input.model.layout, input.model.conventions);
        let own_ids =
            input.input.id_names().into_iter().map(|name| sample.find(name)).collect::<Option<Vec<_>>>();
        let mut ids = own_ids.filter(|ids| !ids.is_empty()).unwrap_or_default();
        if ids.is_empty() {
            ids = id_columns(&sample, None, ValueKind::Probabilities, |column| {
                classes.find(sample.name(column).unwrap_or_default()).is_none()
            });
        }
        let rest: Vec<usize> = (0..sample.columns.len()).filter(|column| !ids.contains(column)).collect();
        let cells = match rest[..] {
            [only] => vec![single_cell(&sample, only, input, &classes, wants, suggested)?],
            _ => class_cells(&sample, &rest, &classes)?,
        };
        let mut columns: Vec<(usize, Cell)> =
            ids.iter().copied().zip((0..).map(Cell::Id)).chain(rest.into_iter().zip(cells)).collect();
        columns.sort_by_key(|&(column, _)| column);
        Ok(Self {
            format: OutputFormat::Csv,
            columns: columns
                .into_iter()
                .map(|(column, cell)| (sample.name(column).unwrap_or_default().into(), cell))
                .collect(),
            order: row_order(&sample, &ids, &input.input)?,
            rows: sample.rows(),
            labels: classes.labels,
            ids: Box::new(move |row| {
                ids.iter().map(|&column| sample.text(column, row).into_owned().into()).collect()
            }),
        })
    }
}

fn single_cell(
    sample: &Table,
    column: usize,
    input: &NewInput<'_>,
    classes: &ModelClasses,
    wants: Option<Wants>,
    suggested: Option<Wants>,
) -> Result<Cell> {
    let header = sample.name(column).unwrap_or_default();
    let place = sample.place(None, Some(column));
    let named = (classes.labels.len() == 2)
        .then(|| classes.find(header).or_else(|| shown_by(header, &classes.labels)))
        .flatten();
    let names_a_probability = named.is_some() || words(header).iter().any(|word| word.starts_with("prob"));
    let shown = match () {
        () if classes.labels.len() > 2 || sample.is_wordy(column) || sample.is_truth(column) => {
            Some(Wants::Class)
        }
        () if sample.has_fractions(column) || names_a_probability => Some(Wants::Probability),
        // Zeros cannot stand for a class that is a word.
        () if sample.rows() > 0 && classes.find(&sample.text(column, 0)).is_none() => {
            Some(Wants::Probability)
        }
        () => None,
    };
    let ambiguous =
        || place.clone().ambiguous("this column could be for a class or for a probability", "--wants");
    let ranks = input.model.conventions.ranks(input.model.layout).filter(|ranks| ranks.len() == 2);
    match wants.or(shown).or(suggested).ok_or_else(ambiguous)? {
        Wants::Class => Ok(Cell::Class),
        // With two classes, the second's rank is the position of the positive one.
        Wants::Probability => named
            .or(ranks.map(|ranks| ranks[1]))
            .map(Cell::Probability)
            .ok_or_else(|| place.invalid("one probability needs two classes")),
    }
}

/// The class of each column, by its name or by what follows a prefix that they share.
fn class_cells(sample: &Table, columns: &[usize], classes: &ModelClasses) -> Result<Vec<Cell>> {
    let headers: Vec<String> =
        columns.iter().map(|&column| sample.name(column).unwrap_or_default().into()).collect();
    let cut = named_grids(sample, columns)
        .into_iter()
        .filter(|grid| grid.groups.len() == 1)
        .filter_map(|grid| grid.classes);
    let found = [headers.clone()].into_iter().chain(cut).find_map(|names| classes.each_once(&names).ok());
    let problem =
        || format!("its columns {} are not an id and the classes {}", list(&headers), list(&classes.labels));
    Ok(found
        .ok_or_else(|| sample.place(None, None).invalid(problem()))?
        .into_iter()
        .map(Cell::Probability)
        .collect())
}

/// The input's row for each of the sample's, by id if both have them.
fn row_order(sample: &Table, ids: &[usize], input: &Input<'_>) -> Result<Option<Vec<usize>>> {
    let place = |row| sample.place(row, ids.first().copied().filter(|_| row.is_some()));
    if sample.rows() != input.samples() {
        return Err(place(None).invalid(format!(
            "{} rows, but the input has {}",
            sample.rows(),
            input.samples()
        )));
    }
    // A data frame's own count of its rows says nothing of which they are.
    let is_count =
        input.id_names() == [""] && (0..input.samples()).all(|row| input.id(row) == [row.to_string()]);
    if ids.is_empty() || input.id_names().is_empty() || is_count {
        return Ok(None);
    }
    // Numbers too long for a float are told apart by their text.
    let canonical = |part: &str| match numeric_value(part) {
        Some(number) if part.contains('.') => number.to_string(),
        _ => part.trim().to_owned(),
    };
    let key =
        |parts: Vec<std::borrow::Cow<'_, str>>| parts.iter().map(|part| canonical(part)).collect::<Vec<_>>();
    let mut rows: HashMap<Vec<String>, usize> =
        (0..input.samples()).map(|row| (key(input.id(row)), row)).collect();
    let find = |row: usize| {
        let id = key(ids.iter().map(|&column| sample.text(column, row)).collect());
        let problem = || format!("the id {} is repeated, or is not in the input", quote(&id.join(", ")));
        rows.remove(&id).ok_or_else(|| place(Some(row)).invalid(problem()))
    };
    (0..sample.rows()).map(find).collect::<Result<_>>().map(Some)
}
