//! Whether the first row of a text file of predictions is a header.

use super::SUM_TOLERANCE;
use super::words::is_id_name;
use crate::Result;
use crate::format::Sheet;
use crate::labels::{Coded, numeric_value};
use crate::source::Source;
use crate::table::Table;
use mlr_core::{Conventions, ValueKind};

/// What is known apart from the files themselves.
pub struct Clues<'a> {
    /// What `--header` says.
    pub forced: Option<bool>,
    pub values: ValueKind,
    /// The model's or the user's classes.
    pub classes: &'a [String],
    /// The file of labels, whose own header is not settled yet.
    pub labels: Option<&'a Table>,
    pub remembered: &'a Conventions,
}

enum FirstRow {
    Header,
    Prediction,
    /// Whole numbers such as `0,1`, among predictions that are written alike.
    BareNumbers,
    /// Class numbers such as `0.0,1.0`, which could also be a prediction.
    ClassNumbers,
}

/// Takes the header of each table that has one. Returns what they all did, if they agree.
pub fn settle(sources: &mut [Source<'_>], clues: &Clues<'_>) -> Result<Option<bool>> {
    let mut answers = Vec::new();
    let mut doubtful = Vec::new();
    let mut settled_rows = None;
    for source in sources.iter_mut().filter(|source| source.has_predictions) {
        if let Sheet::Table(table) = &mut source.sheet
            && table.is_undecided()
        {
            match first_row(table, clues) {
                FirstRow::Header => table.take_header(),
                FirstRow::Prediction => {}
                doubt => {
                    doubtful.push((source, doubt));
                    continue;
                }
            }
            answers.push(table.header.is_some());
        }
        settled_rows = Some(source.rows());
    }
    let expected_rows = settled_rows.or(clues.labels.map(rows_of_labels));
    for (source, doubt) in doubtful {
        let Sheet::Table(table) = &mut source.sheet else { continue };
        let by_count = match (doubt, expected_rows) {
            (FirstRow::ClassNumbers, Some(rows)) if table.rows() == rows => Some(false),
            (FirstRow::ClassNumbers, Some(rows)) if table.rows() == rows + 1 => Some(true),
            _ => None,
        };
        // A header like the training files' own has been recognised already.
        let as_in_training = clues.remembered.reading.header.filter(|had_header| !had_header);
        let has_header = by_count.or(as_in_training).ok_or_else(|| {
            table
                .place(Some(0), None)
                .ambiguous("this row could be a header or a prediction", "--header yes|no")
        })?;
        if has_header {
            table.take_header();
        }
        answers.push(has_header);
    }
    Ok(answers.first().copied().filter(|first| answers.iter().all(|answer| answer == first)))
}

/// The number of labels, if they are numbers. pandas heads an unnamed series with a bare `0`.
fn rows_of_labels(table: &Table) -> usize {
    let last = table.columns.len() - 1;
    let has_header = table.is_undecided()
        && (table.is_word(last, 0)
            || (table.text(last, 0) == "0" && table.columns[last].has_pointed_integers));
    table.rows() - usize::from(has_header)
}

/// A header is the training files' own, has a word above numbers, or is a row of class numbers.
fn first_row(table: &Table, clues: &Clues<'_>) -> FirstRow {
    let decided = |is_header| if is_header { FirstRow::Header } else { FirstRow::Prediction };
    if let Some(forced) = clues.forced {
        return decided(forced);
    }
    let cells: Vec<_> = (0..table.columns.len()).map(|column| table.text(column, 0)).collect();
    let is_in_row = |header: &String| cells.iter().any(|cell| cell.trim() == header);
    let mut remembered = clues.remembered.classifiers.iter().map(|classifier| &classifier.headers);
    if remembered.any(|headers| !headers.is_empty() && headers.iter().all(is_in_row)) {
        return FirstRow::Header;
    }
    let holds_numbers =
        |&column: &usize| table.sample().skip(1).any(|row| !table.numbers(column)[row].is_nan());
    let numeric: Vec<usize> = (0..table.columns.len()).filter(holds_numbers).collect();
    if numeric.is_empty() {
        // A word that never comes again is a name, not a vote.
        let is_name = |(column, cell): (usize, &std::borrow::Cow<'_, str>)| {
            table.is_word(column, 0)
                && (1..table.rows()).all(|row| table.text(column, row) != *cell)
                && !clues.classes.iter().any(|class| class == cell)
        };
        return decided(cells.iter().enumerate().all(is_name));
    }
    let has_unnamed_index = cells[0].is_empty()
        && cells.len() > 1
        && table.sample().skip(1).all(|row| !table.text(0, row).is_empty());
    let names_the_rest = numeric.iter().all(|&column| column == 0 || table.numbers(column)[0].fract() == 0.0);
    let has_named_index = (0..cells.len()).any(|column| {
        let is_unlike_the_next = table.text(column, 1) != cells[column];
        table.is_word(column, 0) && is_id_name(&cells[column]) && is_unlike_the_next
    });
    let has_word_above_numbers = numeric.iter().any(|&column| table.is_word(column, 0));
    if has_word_above_numbers || ((has_unnamed_index || has_named_index) && names_the_rest) {
        return FirstRow::Header;
    }
    row_of_numbers(table, &numeric, clues)
}

fn row_of_numbers(table: &Table, numeric: &[usize], clues: &Clues<'_>) -> FirstRow {
    let first: Vec<f64> = numeric.iter().map(|&column| table.numbers(column)[0]).collect();
    let mut sorted = first.clone();
    sorted.sort_by(f64::total_cmp);
    if sorted.array_windows().any(|[value, next]| value == next) {
        return FirstRow::Prediction;
    }
    let are_whole = first.iter().all(|value| value.fract() == 0.0);
    let are_the_classes = first.len() > 1 && class_numbers(clues) == sorted;
    if !are_whole && !are_the_classes {
        return FirstRow::Prediction;
    }
    let are_shares = first.iter().all(|value| (0.0..=1.0).contains(value));
    let sums_to_one = (first.iter().sum::<f64>() - 1.0).abs() <= SUM_TOLERANCE;
    if clues.values == ValueKind::Probabilities && (!are_shares || (are_the_classes && !sums_to_one)) {
        return FirstRow::Header;
    }
    let is_count = sorted[0] <= 1.0 && sorted.array_windows().all(|&[value, next]| next == value + 1.0);
    // A data frame lists its classes in order, so any other order is likelier to be a sure prediction.
    let is_in_order = first == sorted && first != [1.0];
    let are_bare = numeric.iter().all(|&column| !table.text(column, 0).contains(['.', ',', '%']));
    if !are_bare {
        let is_whole = |row: usize| numeric.iter().all(|&column| table.numbers(column)[row].fract() == 0.0);
        let stands_out = are_the_classes && !table.sample().skip(1).any(is_whole);
        let may_be_classes = stands_out || (is_in_order && first.len() > 1 && (are_the_classes || is_count));
        return if may_be_classes { FirstRow::ClassNumbers } else { FirstRow::Prediction };
    }
    match (is_count || are_the_classes, is_in_order, table.has_integer_rows) {
        (false, ..) | (_, false, true) => FirstRow::Prediction,
        (_, true, false) => FirstRow::Header,
        _ => FirstRow::BareNumbers,
    }
}

/// The classes that are numbers, in increasing order.
fn class_numbers(clues: &Clues<'_>) -> Vec<f64> {
    let in_labels = clues.labels.filter(|_| clues.classes.is_empty());
    let in_labels = in_labels.map(|table| Coded::of_column(table, table.columns.len() - 1).values);
    let remembered = clues.remembered.labels.as_ref().map(|labels| &labels.values[..]);
    let names = in_labels.as_deref().or(remembered).unwrap_or(clues.classes);
    let mut numbers: Vec<f64> = names.iter().filter_map(|name| numeric_value(name)).collect();
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    numbers
}
