//! One classifier as its input holds it, before any alignment.

use crate::error::{list, quote};
use crate::format::{Array, Sheet};
use crate::labels::ClassFinder;
use crate::layout::matrix::{self, Division};
use crate::layout::{Group, Grouping, Hints, group_columns};
use crate::source::Source;
use crate::table::is_missing;
use crate::{Floats, ReadOptions, Result};
use mlr_core::{Layout, Names, ValueKind, Values};

/// How a lone column's class is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orientation {
    /// Its header or the user says so.
    Stated,
    /// By custom, or from the training input.
    Assumed,
}

/// Where a classifier's numbers are.
#[derive(Clone)]
pub enum Cells {
    /// A column for each class, in the final order once it is aligned. `start` is the first item
    /// of its block in an array of three dimensions.
    Classes { start: usize, columns: Vec<usize> },
    /// The probability of one of two classes.
    Lone { column: usize, class: usize, orientation: Orientation },
    /// The name of a class.
    Calls { column: usize },
    /// Nothing is read, since a model that needs no classifier still needs the rows.
    Uniform,
}

impl Cells {
    /// A lone column whose class is still to be found.
    pub fn lone(column: usize) -> Self {
        Self::Lone { column, class: 1, orientation: Orientation::Assumed }
    }
}

#[derive(Clone)]
pub struct Member {
    pub source: usize,
    pub name: Option<String>,
    /// The classes that its columns name.
    pub classes: Option<Vec<String>>,
    /// The class that a lone column with this header had in a model's training input.
    pub lone_class: Option<usize>,
    /// The model's classifier whose headers it has, in a table of them all.
    pub classifier: Option<usize>,
    /// Whether its columns stand where they stood in a model's training table.
    pub is_in_model_order: bool,
    pub cells: Cells,
}

/// Whether only one table or array holds predictions, and that may hold several classifiers.
pub fn is_only_input(sources: &[Source<'_>]) -> bool {
    let mut inputs = sources.iter().filter(|source| source.has_predictions);
    inputs.next().is_some_and(|first| !first.is_item) && inputs.next().is_none()
}

/// Turns into tables the arrays whose columns are not plainly all predictions.
pub fn tabulate_arrays(sources: &mut [Source<'_>], hints: &Hints, options: &ReadOptions) -> Result<()> {
    let selects_columns = !(options.columns.is_empty() && options.ignore.is_empty());
    for source in sources.iter_mut().filter(|source| source.has_predictions) {
        let Sheet::Array(array) = &source.sheet else { continue };
        if array.shape.len() == 3 && array.is_numeric() {
            continue;
        }
        let is_selected_from = selects_columns && source.array_name.is_none() && !source.is_item;
        if array.shape.len() > 2
            || is_selected_from
            || matrix::divide(array, source.is_item, hints)?.is_none()
        {
            source.sheet = Sheet::Table(array.to_table()?);
        }
    }
    Ok(())
}

/// The classifiers that a source holds.
pub fn members_of(
    index: usize,
    source: &Source<'_>,
    hints: &Hints,
    options: &ReadOptions,
) -> Result<Vec<Member>> {
    let mut members = match &source.sheet {
        Sheet::Array(array) => {
            let unnamed = |cells| Member::new(index, None, cells);
            array_cells(array, source, hints)?.into_iter().map(unnamed).collect()
        }
        Sheet::Table(table) if table.rows() == 0 && source.path.is_some() => {
            return Err(source.whole().invalid("the file has no rows"));
        }
        Sheet::Table(table) => {
            let each = |columns: Vec<usize>, cells: fn(usize) -> Cells| {
                let member =
                    |column| Member::new(index, table.name(column).map(str::to_owned), cells(column));
                columns.into_iter().map(member).collect()
            };
            match group_columns(table, &source.free_columns(), !options.columns.is_empty(), hints)? {
                Grouping::Lone(columns) => each(columns, Cells::lone),
                Grouping::Calls(columns) => each(columns, |column| Cells::Calls { column }),
                Grouping::Classes { names, groups } => {
                    let member = |Group { stem, columns }| Member {
                        classes: names.clone(),
                        ..Member::new(index, stem, Cells::Classes { start: 0, columns })
                    };
                    groups.into_iter().map(member).collect()
                }
            }
        }
        Sheet::Coded(..) | Sheet::Unreadable(_) => Vec::new(),
    };
    let is_stack = matches!(&source.sheet, Sheet::Array(array) if array.shape.len() == 3);
    match &mut members[..] {
        // A frame that is the whole input has no name, so its one column keeps its own.
        [only] if !is_stack && (source.name.is_some() || source.is_item) => only.name = source.name.clone(),
        [_, _, ..] if source.is_item => {
            return Err(source
                .whole()
                .invalid("it should be one classifier's, but its columns are those of several"));
        }
        _ => {}
    }
    Ok(members)
}

fn array_cells(array: &Array<'_>, source: &Source<'_>, hints: &Hints) -> Result<Vec<Cells>> {
    let width = array.width();
    if let [count, rows, _] = array.shape[..] {
        mlr_core::Shape::new(count, width).map_err(|error| source.whole().invalid(error.to_string()))?;
        let block = |at: usize| Cells::Classes { start: at * rows * width, columns: (0..width).collect() };
        return Ok((0..count).map(block).collect());
    }
    Ok(match matrix::divide(array, source.is_item, hints)? {
        Some(Division::Groups(size)) => {
            let group = |first: usize| Cells::Classes { start: 0, columns: (first..first + size).collect() };
            (0..width).step_by(size).map(group).collect()
        }
        _ => (0..width).map(Cells::lone).collect(),
    })
}

/// The members' names: those of `--names`, their own, or none if none has any.
pub fn names_of(members: &[Member], sources: &[Source<'_>], options: &ReadOptions) -> Result<Names> {
    let Some(first) = members.first() else {
        return Err(crate::Place::file("the input").invalid("it holds no predictions"));
    };
    let place = || sources[first.source].whole();
    let name = |(position, member): (usize, &Member)| {
        let source_name = sources[member.source].name.as_deref().unwrap_or_default();
        member.name.clone().unwrap_or_else(|| format!("{source_name}{position}"))
    };
    let names = match &options.names {
        Some(names) if names.len() != members.len() => {
            let problem =
                format!("--names lists {} classifiers, but the input has {}", names.len(), members.len());
            return Err(place().invalid(problem));
        }
        Some(names) => Names::given(names),
        None if members.iter().all(|member| member.name.is_none()) => Names::Positions(members.len()),
        None => Names::given(members.iter().enumerate().map(name)),
    };
    Layout::from_names(names.clone(), Names::Positions(2))
        .map_err(|error| place().invalid(format!("{error}; name the classifiers with --names")))?;
    Ok(names)
}

impl Member {
    pub fn new(source: usize, name: Option<String>, cells: Cells) -> Self {
        Self {
            source,
            name,
            classes: None,
            lone_class: None,
            classifier: None,
            is_in_model_order: false,
            cells,
        }
    }

    /// Makes its class `k` the one that stood at `places[k]`.
    pub fn reorder_classes(&mut self, places: &[usize]) {
        match &mut self.cells {
            Cells::Classes { columns, .. } => *columns = places.iter().map(|&place| columns[place]).collect(),
            // Of two classes, an order is its own inverse.
            Cells::Lone { class, .. } => *class = places[*class],
            Cells::Calls { .. } | Cells::Uniform => {}
        }
    }

    /// Its columns: one for each class, or a single one.
    pub fn columns(&self) -> &[usize] {
        match &self.cells {
            Cells::Classes { columns, .. } => columns,
            Cells::Lone { column, .. } | Cells::Calls { column } => std::slice::from_ref(column),
            Cells::Uniform => &[],
        }
    }

    /// The column that holds a class.
    pub fn column(&self, class: usize) -> Option<usize> {
        self.columns().get(class).or(self.columns().first()).copied()
    }

    /// The headers of its columns, if they have any.
    pub fn headers(&self, source: &Source<'_>) -> Vec<String> {
        self.columns().iter().filter_map(|&column| source.header(column)).map(str::to_owned).collect()
    }

    /// Its numbers in the input's own memory and their stride, if they are in order there.
    pub fn borrowed<'a>(&self, source: &'a Source<'_>) -> Option<(Values<'a>, usize)> {
        let (Sheet::Array(array), Cells::Classes { start, columns }) = (&source.sheet, &self.cells) else {
            return None;
        };
        if !columns.array_windows().all(|&[column, next]| next == column + 1) {
            return None;
        }
        let end = start + array.rows() * array.width();
        let values = match array.floats(end.min(start + columns[0])..end)? {
            Floats::F32(values) => values.into(),
            Floats::F64(values) => values.into(),
        };
        Some((values, array.width()))
    }

    /// One number as the input has it. It is NaN if it is missing or is a word.
    #[inline]
    pub fn raw(&self, source: &Source<'_>, row: usize, column: usize) -> f64 {
        match (&source.sheet, &self.cells) {
            (Sheet::Table(table), _) => table.numbers(column)[row],
            (Sheet::Array(array), Cells::Classes { start, .. }) => {
                array.number(start + row * array.width() + column)
            }
            (Sheet::Array(array), _) => array.number(row * array.width() + column),
            (Sheet::Coded(..) | Sheet::Unreadable(_), _) => f64::NAN,
        }
    }

    /// Writes one row as probabilities, or with a NaN in it if the prediction is missing.
    #[inline]
    pub fn read(
        &self,
        source: &Source<'_>,
        row: usize,
        values: ValueKind,
        finder: &ClassFinder,
        output: &mut [f64],
    ) -> Result<()> {
        let number = |column: usize| match (self.raw(source, row, column), source.table()) {
            (value, Some(table)) if value.is_nan() && table.is_word(column, row) => {
                let problem = format!("{} is not a number", quote(&table.text(column, row)));
                Err(table.place(Some(row), Some(column)).invalid(problem))
            }
            (value, _) => Ok(value),
        };
        match &self.cells {
            Cells::Classes { columns, .. } => {
                for (slot, &column) in output.iter_mut().zip(columns) {
                    *slot = number(column)?;
                }
            }
            &Cells::Lone { column, class, .. } => {
                output[class] = number(column)?;
                output[1 - class] = if values == ValueKind::Logits { 0.0 } else { 1.0 - output[class] };
            }
            &Cells::Calls { column } => read_call(source, row, column, finder, output)?,
            Cells::Uniform => output.fill(1.0 / output.len() as f64),
        }
        if values != ValueKind::Probabilities {
            values.convert(output);
        }
        Ok(())
    }
}

fn read_call(
    source: &Source<'_>,
    row: usize,
    column: usize,
    finder: &ClassFinder,
    output: &mut [f64],
) -> Result<()> {
    let call = source.table().map(|table| table.text(column, row)).unwrap_or_default();
    output.fill(0.0);
    match finder.find(&call) {
        Some(class) => output[class] = 1.0,
        None if is_missing(&call) => output.fill(f64::NAN),
        None => {
            let classes = list(finder.names());
            let problem =
                format!("{} is not one of the classes {classes}; list them with --classes", quote(&call));
            return Err(source.place(Some(row), Some(column)).invalid(problem));
        }
    }
    Ok(())
}
