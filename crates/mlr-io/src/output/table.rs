//! The columns and rows of a file of predictions.

use super::OutputFormat;
use crate::input::Input;
use crate::labels::{is_numbering, numeric_value};
use crate::{NewInput, Training};
use mlr_core::{Conventions, Layout};
use std::borrow::Cow;

/// What one column holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    /// One of the parts of the row's id.
    Id(usize),
    Probability(usize),
    Class,
}

/// The parts of the id of one of the table's rows.
pub type Ids<'a> = Box<dyn Fn(usize) -> Vec<Cow<'a, str>> + Sync + 'a>;

/// A file of predictions that is ready to be [written](Self::write).
pub struct OutputTable<'a> {
    pub(super) format: OutputFormat,
    pub(super) columns: Vec<(String, Cell)>,
    pub(super) ids: Ids<'a>,
    /// Each class's label.
    pub(super) labels: Vec<String>,
    pub(super) rows: usize,
    /// The input's row for each of ours, if they are not the same.
    pub(super) order: Option<Vec<usize>>,
}

/// The classes' names, unless those only number the columns and the labels count otherwise.
fn class_headers(layout: &Layout, labels: &[String]) -> Vec<String> {
    let names: Vec<String> = layout.classes().iter().map(Into::into).collect();
    let mean_the_same =
        names.iter().zip(labels).all(|(name, label)| numeric_value(name) == numeric_value(label));
    if is_numbering(&names) && !mean_the_same { labels.to_vec() } else { names }
}

impl<'a> OutputTable<'a> {
    fn new(input: &'a Input<'a>, layout: &Layout, conventions: &Conventions, format: OutputFormat) -> Self {
        let labels = conventions.labels_of(layout).values;
        let ids = input.id_names().into_iter().map(str::to_owned).zip((0..).map(Cell::Id));
        let probabilities = class_headers(layout, &labels).into_iter().zip((0..).map(Cell::Probability));
        let class = (format == OutputFormat::CsvWithClass).then(|| ("predicted".into(), Cell::Class));
        let columns = ids.chain(probabilities).chain(class).collect();
        Self {
            format,
            columns,
            ids: Box::new(|row| input.id(row)),
            labels,
            rows: input.samples(),
            order: None,
        }
    }

    /// A row for each of the input's, with its ids and a column for each class.
    pub fn for_input(input: &'a NewInput<'a>, format: OutputFormat) -> Self {
        Self::new(&input.input, input.model.layout, input.model.conventions, format)
    }

    /// The same for some rows of the training input. With no ids, they are numbered from 0 if any are left out.
    pub fn for_training(training: &'a Training<'a>, rows: &'a [usize], format: OutputFormat) -> Self {
        let input = &training.input;
        let mut table = Self::new(input, &input.layout, training.conventions(), format);
        table.rows = rows.len();
        table.ids = Box::new(|at| input.id(rows[at]));
        let first = input.members[0].source;
        if input.id_names().is_empty() && rows.len() < input.sources[first].rows() {
            table.columns.insert(0, ("row".into(), Cell::Id(0)));
            table.ids = Box::new(move |at| {
                vec![input.rows.get(first, rows[at]).unwrap_or(rows[at]).to_string().into()]
            });
        }
        table
    }
}
