//! Input that is already in memory, such as Python's arrays and data frames.

use crate::format::{Array, Sheet};
use crate::table::{Column, Table};
use crate::{Coded, Place, Result};

/// Borrowed numbers of either precision.
#[derive(Clone, Copy, Debug)]
pub enum Floats<'a> {
    /// Single precision.
    F32(&'a [f32]),
    /// Double precision.
    F64(&'a [f64]),
}

/// One column of a data frame.
#[derive(Clone, Debug)]
pub enum FrameColumn<'a> {
    /// Numbers, with NaN where one is missing.
    Numbers(Floats<'a>),
    /// Anything else, as text.
    Text(&'a [String]),
}

/// What a [`Frame`] holds.
#[derive(Clone, Debug)]
pub enum FrameContents<'a> {
    /// A row-major array of this shape, which is not copied.
    Array(&'a [usize], Floats<'a>),
    /// Named columns.
    Table(Vec<(&'a str, FrameColumn<'a>)>),
}

/// An array or a data frame.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    /// What messages call it, such as `X["forest"]`.
    pub place: &'a str,
    /// The name of its classifier.
    pub name: Option<&'a str>,
    /// Whether it is one item of a list or a dictionary, and so one classifier.
    pub is_item: bool,
    /// Its cells.
    pub contents: FrameContents<'a>,
}

/// Labels, weights, groups or folds: one value for each row.
#[derive(Clone, Debug)]
pub enum SideData<'a> {
    /// A file, a column of the inputs, or `FILE:COLUMN`.
    Named(&'a str),
    /// Distinct values with a code for each row, under the name that messages use.
    Coded(&'a str, Coded),
    /// Weights or soft targets.
    Frame(Frame<'a>),
}

impl<'a> Frame<'a> {
    pub(crate) fn to_sheet(&self) -> Result<Sheet<'a>> {
        match &self.contents {
            FrameContents::Array(shape, values) => {
                Array::borrow(self.place, shape, *values).map(Sheet::Array)
            }
            FrameContents::Table(named) => {
                let columns: Vec<Column> = named.iter().map(|(_, column)| column.to_column()).collect();
                if columns.iter().any(|column| column.numbers.len() != columns[0].numbers.len()) {
                    return Err(Place::file(self.place).invalid("the columns differ in length"));
                }
                let header = Some(named.iter().map(|&(name, _)| name.to_owned()).collect());
                Ok(Sheet::Table(Table { file: self.place.into(), header, columns, ..Table::default() }))
            }
        }
    }
}

impl FrameColumn<'_> {
    /// Its length.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(Floats::F32(values)) => values.len(),
            Self::Numbers(Floats::F64(values)) => values.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    fn to_column(&self) -> Column {
        match *self {
            Self::Numbers(Floats::F64(values)) => Column::of_numbers(values.to_vec()),
            Self::Numbers(Floats::F32(values)) => {
                Column::of_numbers(values.iter().map(|&value| value.into()).collect())
            }
            Self::Text(cells) => {
                let mut column = Column::default();
                cells.iter().for_each(|cell| column.push_text(cell));
                column
            }
        }
    }
}
