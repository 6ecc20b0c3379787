//! One classifier as its file holds it, before any alignment.

use crate::error::{list, quote};
use crate::format::{Array, Sheet};
use crate::labels::ClassFinder;
use crate::layout::{Group, Grouping, Hints, group_columns};
use crate::table::Table;
use crate::{Place, Result};
use mlr_core::{ValueKind, Values};

/// A sheet with the roles of its columns.
pub struct Source {
    pub sheet: Sheet,
    /// The name that its classifier takes, if it holds one.
    pub name: String,
    pub id: Option<usize>,
    /// Columns that hold labels, weights and the like.
    pub claimed: Vec<usize>,
    /// Whether it was given as an input, and not only as a file of labels or the like.
    pub has_predictions: bool,
}

impl Source {
    pub fn table(&self) -> Option<&Table> {
        match &self.sheet {
            Sheet::Table(table) => Some(table),
            Sheet::Array(_) => None,
        }
    }

    pub fn rows(&self) -> usize {
        match &self.sheet {
            Sheet::Table(table) => table.rows(),
            Sheet::Array(array) => array.shape[array.shape.len().saturating_sub(2)],
        }
    }

    pub fn place(&self, row: Option<usize>, column: Option<usize>) -> Place {
        match &self.sheet {
            Sheet::Table(table) => table.place(row, column),
            Sheet::Array(array) => Place {
                file: array.file.clone(),
                row: row.map(|row| format!("row {row}")),
                column: column.map(|column| column.to_string()),
            },
        }
    }

    pub fn free_columns(&self) -> Vec<usize> {
        let count = self.table().map_or(0, |table| table.columns.len());
        (0..count).filter(|column| Some(*column) != self.id && !self.claimed.contains(column)).collect()
    }
}

/// Where a classifier's numbers are. Columns are in the final order of classes once it is aligned.
#[derive(Clone)]
pub enum Cells {
    /// A column for each class: of the table, or of the array's block that starts at this item.
    Classes { start: usize, columns: Vec<usize> },
    /// The probability of one of two classes.
    Binary { column: usize, positive: usize },
    /// The name of a class.
    Calls { column: usize },
}

#[derive(Clone)]
pub struct Member {
    pub source: usize,
    pub name: Option<String>,
    pub classes: Option<Vec<String>>,
    pub cells: Cells,
}

/// Whether a two-dimensional array is plainly one classifier, and needs no table to find out.
pub fn is_plain_block(array: &Array, values: ValueKind) -> bool {
    let [rows, width] = array.shape[..] else { return array.shape.len() == 3 && array.is_numeric() };
    let sums_to_one =
        |row: usize| ((0..width).map(|at| array.number(row * width + at)).sum::<f64>() - 1.0).abs() <= 0.051;
    width > 1
        && array.is_numeric()
        && (values != ValueKind::Probabilities || (0..rows.min(8)).all(sums_to_one))
}

/// The classifiers that a source holds.
pub fn members_of(index: usize, source: &Source, hints: &Hints) -> Result<Vec<Member>> {
    let member = |name: Option<String>, classes: &Option<Vec<String>>, cells| Member {
        source: index,
        name,
        classes: classes.clone(),
        cells,
    };
    let table = match &source.sheet {
        Sheet::Table(table) => table,
        Sheet::Array(array) => {
            let (rows, width) = (source.rows(), array.shape[array.shape.len() - 1]);
            let block = |start| Cells::Classes { start, columns: (0..width).collect() };
            return Ok(match array.shape[..] {
                [count, _, _] => {
                    mlr_core::Shape::new(count, width)
                        .map_err(|error| source.place(None, None).invalid(error.to_string()))?;
                    (0..count).map(|at| member(None, &None, block(at * rows * width))).collect()
                }
                _ => vec![member(Some(source.name.clone()), &None, block(0))],
            });
        }
    };
    if table.rows() == 0 {
        return Err(table.place(None, None).invalid("the file has no rows"));
    }
    let lone = |columns: Vec<usize>, cells: fn(usize) -> Cells| {
        let name = |column| if columns.len() == 1 { Some(source.name.as_str()) } else { table.name(column) };
        columns.iter().map(|&column| member(name(column).map(str::to_owned), &None, cells(column))).collect()
    };
    Ok(match group_columns(table, &source.free_columns(), hints)? {
        Grouping::Binary(columns) => lone(columns, |column| Cells::Binary { column, positive: 1 }),
        Grouping::Calls(columns) => lone(columns, |column| Cells::Calls { column }),
        Grouping::Classes { names, groups } => {
            let own = (groups.len() == 1).then(|| source.name.clone());
            let classifier = |Group { stem, columns }| {
                member(stem.or(own.clone()), &names, Cells::Classes { start: 0, columns })
            };
            groups.into_iter().map(classifier).collect()
        }
    })
}

impl Member {
    /// The number of classes that its own columns show.
    pub fn width(&self) -> Option<usize> {
        match &self.cells {
            Cells::Classes { columns, .. } => Some(columns.len()),
            Cells::Binary { .. } => Some(2),
            Cells::Calls { .. } => None,
        }
    }

    /// The column that holds a class.
    pub fn column(&self, class: usize) -> usize {
        match &self.cells {
            Cells::Classes { columns, .. } => columns[class],
            Cells::Binary { column, .. } | Cells::Calls { column } => *column,
        }
    }

    /// Its numbers in the file's own memory, if they are in order there.
    pub fn borrowed<'a>(&self, source: &'a Source) -> Option<Values<'a>> {
        let (Sheet::Array(array), Cells::Classes { start, columns }) = (&source.sheet, &self.cells) else {
            return None;
        };
        columns.is_sorted().then(|| array.floats(*start..start + source.rows() * columns.len()))?
    }

    /// Writes one row as probabilities, or with a NaN in it if the prediction is missing.
    #[inline]
    pub fn read(
        &self,
        source: &Source,
        row: usize,
        values: ValueKind,
        finder: &ClassFinder,
        output: &mut [f64],
    ) -> Result<()> {
        let number = |table: &Table, column: usize| match table.numbers(column)[row] {
            value if value.is_nan() && table.is_word(column, row) => Err(table
                .place(Some(row), Some(column))
                .invalid(format!("{} is not a number", quote(&table.text(column, row))))),
            value => Ok(value),
        };
        match (&source.sheet, &self.cells) {
            (Sheet::Array(array), Cells::Classes { start, columns }) => {
                let (first, slots) = (start + row * columns.len(), output.iter_mut().zip(columns));
                match array.floats(first..first + columns.len()) {
                    Some(Values::F32(values)) => slots.for_each(|(slot, &at)| *slot = values[at].into()),
                    Some(Values::F64(values)) => slots.for_each(|(slot, &at)| *slot = values[at]),
                    None => slots.for_each(|(slot, at)| *slot = array.number(first + at)),
                }
            }
            (Sheet::Array(_), _) => output.fill(f64::NAN),
            (Sheet::Table(table), Cells::Classes { columns, .. }) => {
                output
                    .iter_mut()
                    .zip(columns)
                    .try_for_each(|(slot, &column)| number(table, column).map(|value| *slot = value))?;
            }
            (Sheet::Table(table), &Cells::Binary { column, positive }) => {
                output[positive] = number(table, column)?;
                output[1 - positive] = if values == ValueKind::Logits { 0.0 } else { 1.0 - output[positive] };
            }
            (Sheet::Table(table), &Cells::Calls { column }) => {
                let call = table.text(column, row);
                output.fill(0.0);
                match finder.find(&call) {
                    Some(class) => output[class] = 1.0,
                    None if crate::table::is_missing(&call) => output.fill(f64::NAN),
                    None => {
                        let problem = format!(
                            "{} is not one of the classes {}; list them with --classes",
                            quote(&call),
                            list(finder.names())
                        );
                        return Err(table.place(Some(row), Some(column)).invalid(problem));
                    }
                }
            }
        }
        if values != ValueKind::Probabilities {
            values.convert(output);
        }
        Ok(())
    }
}
