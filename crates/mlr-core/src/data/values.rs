//! Numbers in the caller's own precision.

use mlr_kernels::Float;
use std::borrow::Cow;

/// `f32` or `f64`.
pub trait Real: Copy + Default + Send + Sync + 'static + Sealed {}

impl Real for f32 {}
impl Real for f64 {}

/// It cannot be named outside this crate, so no other type can be [`Real`].
pub trait Sealed: Clone {
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_>;
}

impl Sealed for f32 {
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_> {
        Values::F32(values)
    }
}

impl Sealed for f64 {
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_> {
        Values::F64(values)
    }
}

/// Numbers of either precision, borrowed or owned. Slices and vectors convert into it.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// Single precision.
    F32(Cow<'a, [f32]>),
    /// Double precision.
    F64(Cow<'a, [f64]>),
}

impl<'a, T: Real> From<&'a [T]> for Values<'a> {
    fn from(values: &'a [T]) -> Self {
        T::wrap(Cow::Borrowed(values))
    }
}

impl<'a, T: Real, const N: usize> From<&'a [T; N]> for Values<'a> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Real> From<&'a Vec<T>> for Values<'a> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<T: Real> From<Vec<T>> for Values<'_> {
    fn from(values: Vec<T>) -> Self {
        T::wrap(Cow::Owned(values))
    }
}

/// Runs the same expression on the slice of either precision.
macro_rules! either {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            Values::F32($slice) => $body,
            Values::F64($slice) => $body,
        }
    };
}
pub(super) use either;

impl Values<'_> {
    /// The number of values.
    pub fn count(&self) -> usize {
        either!(self, values => values.len())
    }

    /// Fills `output` with the values from `first` on.
    ///
    /// # Panics
    /// If there are too few.
    pub fn copy_to(&self, first: usize, output: &mut [f64]) {
        either!(self, values => {
            let values = &values[first..][..output.len()];
            output.iter_mut().zip(values).for_each(|(slot, value)| *slot = value.widen());
        });
    }

    #[inline]
    pub(super) fn get(&self, position: usize) -> f64 {
        either!(self, values => values[position].widen())
    }
}
