//! Python's arrays and columns, borrowed for `mlr-io` to read.

use crate::Fallible;
use crate::options::Options;
use mlr::stack::workflow::Job;
use mlr::stack::{Model, Recipe, Structure};
use mlr_io::{
    Coded, Floats, Frame, FrameColumn, FrameContents, ModelNeeds, NewInput, ReadOptions, SideData, Training,
    TrainingData,
};
use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

#[derive(FromPyObject)]
enum PyFloats<'py> {
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
}

impl PyFloats<'_> {
    fn view(&self) -> Fallible<(&[usize], Floats<'_>)> {
        Ok(match self {
            Self::F32(array) => (array.shape(), Floats::F32(array.as_slice()?)),
            Self::F64(array) => (array.shape(), Floats::F64(array.as_slice()?)),
        })
    }
}

#[derive(FromPyObject)]
enum PyColumn<'py> {
    Numbers(PyFloats<'py>),
    Text(Vec<String>),
}

/// An array, or else named columns.
#[derive(FromPyObject)]
pub struct PyFrame<'py> {
    place: String,
    name: Option<String>,
    is_item: bool,
    array: Option<PyFloats<'py>>,
    columns: Vec<(String, PyColumn<'py>)>,
}

impl PyFrame<'_> {
    fn view(&self) -> Fallible<Frame<'_>> {
        let mut columns = Vec::new();
        for (name, column) in &self.columns {
            let cells = match column {
                PyColumn::Numbers(numbers) => FrameColumn::Numbers(numbers.view()?.1),
                PyColumn::Text(cells) => FrameColumn::Text(cells),
            };
            columns.push((name.as_str(), cells));
        }
        let contents = match self.array.as_ref().map(PyFloats::view).transpose()? {
            Some((shape, values)) => FrameContents::Array(shape, values),
            None => FrameContents::Table(columns),
        };
        Ok(Frame { place: &self.place, name: self.name.as_deref(), is_item: self.is_item, contents })
    }
}

pub fn view_frames<'a>(frames: &'a [PyFrame<'_>]) -> Fallible<Vec<Frame<'a>>> {
    frames.iter().map(PyFrame::view).collect()
}

#[derive(FromPyObject)]
struct PyCoded<'py> {
    place: String,
    values: Vec<String>,
    kind: String,
    codes: PyReadonlyArray1<'py, u32>,
}

#[derive(FromPyObject)]
enum PySide<'py> {
    Coded(PyCoded<'py>),
    Frame(PyFrame<'py>),
    Column(String),
}

impl PySide<'_> {
    fn view(&self) -> Fallible<SideData<'_>> {
        Ok(match self {
            Self::Column(name) => SideData::Named(name),
            Self::Frame(frame) => SideData::Frame(frame.view()?),
            Self::Coded(PyCoded { place, values, kind, codes }) => {
                let codes = codes.as_slice()?.to_vec();
                SideData::Coded(place, Coded { values: values.clone(), kind: Some(kind.parse()?), codes })
            }
        })
    }
}

/// Predictions with what goes with them.
#[derive(FromPyObject)]
pub struct PyRows<'py> {
    frames: Vec<PyFrame<'py>>,
    labels: PySide<'py>,
    weights: Option<PySide<'py>>,
    groups: Option<PySide<'py>>,
    folds: Option<PySide<'py>>,
}

impl PyRows<'_> {
    pub fn view(&self) -> Fallible<BorrowedRows<'_>> {
        let data = TrainingData {
            labels: self.labels.view()?,
            weights: self.weights.as_ref().map(PySide::view).transpose()?,
            groups: self.groups.as_ref().map(PySide::view).transpose()?,
            folds: self.folds.as_ref().map(PySide::view).transpose()?,
        };
        Ok(BorrowedRows { frames: view_frames(&self.frames)?, data })
    }
}

/// What of [`PyRows`] can be used without the GIL.
pub struct BorrowedRows<'a> {
    frames: Vec<Frame<'a>>,
    data: TrainingData<'a>,
}

impl BorrowedRows<'_> {
    /// The number of values, and of columns, of the predictions.
    pub fn size(&self) -> (usize, usize) {
        let mut values = 0;
        let mut columns = 0;
        for frame in &self.frames {
            let (rows, width) = match &frame.contents {
                FrameContents::Array([classifiers, rows, classes], _) => (*rows, classifiers * classes),
                FrameContents::Array(shape, _) => {
                    (shape.first().map_or(0, |&rows| rows), shape.iter().skip(1).product())
                }
                FrameContents::Table(table) => {
                    (table.first().map_or(0, |(_, cells)| cells.rows()), table.len())
                }
            };
            values += rows * width;
            columns += width;
        }
        (values, columns)
    }

    /// Reads and checks the rows, and gives them to `work` with the recipe, whose aim is now known.
    pub fn with_job<T>(
        self,
        options: &Options,
        recipe: &Recipe<'_>,
        work: impl FnOnce(&Recipe<'_>, Job<'_>, &Training<'_>) -> Fallible<T>,
    ) -> Fallible<T> {
        let mut training = Training::from_memory(&self.frames, self.data, &options.reading.parse()?)?;
        let structure = Structure { groups: training.groups.take(), ordered: options.time_order };
        let data = training.dataset()?;
        let job = Job { data: &data, structure: &structure, conventions: training.conventions() };
        work(&Recipe { aim: &options.aim(job)?, ..*recipe }, job, &training)
    }
}

/// Reads new input for a model, and gives it to `work`.
pub fn with_new_input<T>(
    frames: &[Frame<'_>],
    model: &Model,
    options: &ReadOptions,
    work: impl FnOnce(&NewInput<'_>) -> Fallible<T>,
) -> Fallible<T> {
    let needs =
        ModelNeeds { layout: model.layout(), needed: &model.needed(), conventions: model.conventions() };
    work(&NewInput::from_memory(frames, needs, options)?)
}
