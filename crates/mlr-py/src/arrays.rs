//! NumPy arrays, borrowed without a copy.

use crate::Outcome;
use mlr::stack::Structure;
use mlr::{Dataset, Error, Layout, Names, Predictions, Values};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Floats<'py> {
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
}

impl Floats<'_> {
    fn view(&self) -> Outcome<(&[usize], Values<'_>)> {
        Ok(match self {
            Self::F32(array) => (array.shape(), array.as_slice()?.into()),
            Self::F64(array) => (array.shape(), array.as_slice()?.into()),
        })
    }
}

/// Whether a matrix's columns pair up into rows that sum to one, to within the rounding of a text file.
#[pyfunction]
pub fn holds_pairs(matrix: Floats<'_>) -> Outcome<bool> {
    fn sum_to_one<T: Copy + Into<f64>>(values: &[T]) -> bool {
        // A NaN passes, so that the check of probabilities reports it.
        !values.as_chunks().0.iter().any(|&[a, b]| (a.into() + b.into() - 1.0).abs() > 2e-3)
    }
    let (shape, values) = matrix.view()?;
    Ok(shape.last().is_some_and(|width| width % 2 == 0)
        && match values {
            Values::F32(values) => sum_to_one(&values),
            Values::F64(values) => sum_to_one(&values),
        })
}

#[derive(FromPyObject)]
enum Axis {
    Count(usize),
    Names(Vec<String>),
}

impl From<&Axis> for Names {
    fn from(axis: &Axis) -> Self {
        match axis {
            Axis::Count(count) => Self::Positions(*count),
            Axis::Names(names) => Self::given(names),
        }
    }
}

/// One row-major P×N×Q array, one N×PQ matrix, or P blocks of N×Q.
#[derive(FromPyObject)]
pub struct Inputs<'py> {
    arrays: Vec<Floats<'py>>,
    classifiers: Axis,
    classes: Axis,
}

/// What of [`Inputs`] can be used without the GIL.
pub struct InputView<'a> {
    layout: Layout,
    arrays: Vec<(&'a [usize], Values<'a>)>,
}

impl Inputs<'_> {
    pub fn borrow(&self) -> Outcome<InputView<'_>> {
        let layout = Layout::from_names((&self.classifiers).into(), (&self.classes).into())?;
        Ok(InputView { layout, arrays: self.arrays.iter().map(Floats::view).collect::<Outcome<_>>()? })
    }
}

impl InputView<'_> {
    /// Whether a fit is over in a moment.
    pub fn is_small(&self) -> bool {
        self.layout.shape().columns() <= 2_000
            && self.arrays.iter().map(|(_, values)| values.count()).sum::<usize>() <= 20_000_000
    }

    pub fn predictions(&self) -> mlr::Result<Predictions<'_>> {
        let (layout, shape) = (&self.layout, self.layout.shape());
        let width = if let [([_, _], _)] = self.arrays[..] { shape.columns() } else { shape.classes() };
        for (dimensions, _) in &self.arrays {
            Error::check_length("columns of predictions", width, dimensions.last().copied().unwrap_or(0))?;
        }
        match &self.arrays[..] {
            [([_, _, _], Values::F32(values))] => Predictions::from_stack(layout, values),
            [([_, _, _], Values::F64(values))] => Predictions::from_stack(layout, values),
            [(_, Values::F32(values))] => Predictions::from_matrix(layout, values),
            [(_, Values::F64(values))] => Predictions::from_matrix(layout, values),
            blocks => Predictions::from_blocks(layout, blocks.iter().map(|(_, values)| values.clone())),
        }
    }
}

#[derive(FromPyObject)]
enum Truth<'py> {
    Labels(PyReadonlyArray1<'py, i64>),
    Soft(PyReadonlyArray2<'py, f64>),
}

#[derive(FromPyObject)]
pub struct Targets<'py> {
    truth: Truth<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    groups: Option<PyReadonlyArray1<'py, u32>>,
}

enum TruthView<'a> {
    Labels(&'a [i64]),
    Soft(&'a [f64]),
}

/// What of [`Targets`] can be used without the GIL.
pub struct TargetView<'a> {
    truth: TruthView<'a>,
    weights: Option<&'a [f64]>,
    groups: Option<&'a [u32]>,
}

impl Targets<'_> {
    pub fn borrow(&self) -> Outcome<TargetView<'_>> {
        let truth = match &self.truth {
            Truth::Labels(labels) => TruthView::Labels(labels.as_slice()?),
            Truth::Soft(table) => TruthView::Soft(table.as_slice()?),
        };
        let weights = self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        Ok(TargetView {
            truth,
            weights,
            groups: self.groups.as_ref().map(|groups| groups.as_slice()).transpose()?,
        })
    }
}

impl TargetView<'_> {
    pub fn dataset<'a>(&'a self, inputs: &'a InputView<'_>) -> mlr::Result<Dataset<'a>> {
        let data = match self.truth {
            TruthView::Labels(labels) => Dataset::new(inputs.predictions()?, labels)?,
            TruthView::Soft(table) => Dataset::with_soft_targets(inputs.predictions()?, table)?,
        };
        match self.weights {
            Some(weights) => data.weighted(weights),
            None => Ok(data),
        }
    }

    pub fn structure(&self, ordered: bool) -> Structure {
        Structure { groups: self.groups.map(<[u32]>::to_vec), ordered }
    }
}
