//! What every kernel call goes through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use cutwise_core::table::Values;
use cutwise_core::{Context, Error, memory};
use ndarray::{ArrayView1, ArrayView2, Axis};
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// How to run a call: the number of threads, and whether to skip the fast paths.
#[derive(FromPyObject, Clone, Copy)]
pub struct Effort(usize, bool);

/// Runs `work` without the interpreter, while still answering Ctrl-C.
pub fn run<T: Send>(
    py: Python<'_>,
    Effort(threads, plain): Effort,
    work: impl FnOnce(&Context) -> cutwise_core::Result<T> + Send,
) -> PyResult<T> {
    // A signal handler may raise anything, and the caller should see that very exception.
    let raised = Arc::new(Mutex::new(None));
    let slot = raised.clone();
    let mut context = Context::new(threads, move || {
        let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) else { return false };
        if let Ok(mut slot) = slot.lock() {
            *slot = Some(error);
        }
        true
    });
    context.plain = plain;
    let outcome = py.detach(|| guarded(|| context.check().and_then(|()| work(&context))));
    if let Some(error) = raised.lock().ok().and_then(|mut slot| slot.take()) {
        return Err(error);
    }
    outcome
}

/// Runs `work` that is brief but takes much memory, such as copying arrays.
pub fn allocating<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    guarded(|| Ok(work()))
}

pub fn guarded<T>(work: impl FnOnce() -> cutwise_core::Result<T>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(|| memory::catch(work))) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Error::Invalid(message))) => Err(PyValueError::new_err(message)),
        Ok(Err(Error::Interrupted)) => Err(PyKeyboardInterrupt::new_err(())),
        Ok(Err(error @ Error::OutOfMemory)) => Err(PyMemoryError::new_err(error.to_string())),
        // PyO3's own PanicException would slip past `except Exception`.
        Err(_) => Err(PyRuntimeError::new_err(
            "cutwise's core failed. Unless another thread changed the data meanwhile, this is a bug.",
        )),
    }
}

pub const CELLS: &str = "a column's cells";

/// An array of which a call may get thousands, one for each column.
///
/// `PyReadonlyArray1` compares each view with every other view of the same matrix, which takes
/// seconds for 20,000 columns, so this one is not registered as a borrow.
pub struct Vector<'py, T>(Bound<'py, PyArray1<T>>);

impl<'py, T: Element> FromPyObject<'_, 'py> for Vector<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(object.cast::<PyArray1<T>>()?.to_owned()))
    }
}

impl<T: Element> Vector<'_, T> {
    pub fn view(&self) -> ArrayView1<'_, T> {
        // SAFETY: kernels write only to arrays that the package has just made for their output.
        // Users are told not to write to an array in use, which a borrow would not stop either.
        unsafe { self.0.as_array() }
    }

    /// `what` names the values in a refusal.
    pub fn contiguous(&self, what: &str) -> PyResult<&[T]> {
        let strided = || PyValueError::new_err(format!("{what} must be contiguous"));
        self.view().to_slice().ok_or_else(strided)
    }
}

pub enum FloatColumn<'py> {
    Double(Vector<'py, f64>),
    Single(Vector<'py, f32>),
}

impl<'py> FromPyObject<'_, 'py> for FloatColumn<'py> {
    type Error = PyErr;

    /// A derived version would build an exception for each float32 column.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<PyArray1<f64>>() {
            Ok(array) => Ok(Self::Double(Vector(array.to_owned()))),
            Err(_) => object.extract().map(Self::Single),
        }
    }
}

impl FloatColumn<'_> {
    pub fn values(&self) -> Values<'_> {
        match self {
            Self::Double(array) => Values::Double(array.view()),
            Self::Single(array) => Values::Single(array.view()),
        }
    }
}

/// A matrix with a row for each column saves a wide table an array for each.
#[derive(FromPyObject)]
pub enum Columns<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    Listed(Vec<FloatColumn<'py>>),
}

impl Columns<'_> {
    pub fn values(&self) -> Vec<Values<'_>> {
        fn rows<T>(matrix: ArrayView2<'_, T>) -> impl Iterator<Item = ArrayView1<'_, T>> {
            (0..matrix.nrows()).map(move |row| matrix.index_axis_move(Axis(0), row))
        }
        match self {
            Self::Double(matrix) => memory::collect(rows(matrix.as_array()).map(Values::Double)),
            Self::Single(matrix) => memory::collect(rows(matrix.as_array()).map(Values::Single)),
            Self::Listed(columns) => memory::collect(columns.iter().map(FloatColumn::values)),
        }
    }
}

/// The items of any iterable. A generator's tuples die at once, where those of a list would keep
/// the garbage collector busy.
pub fn items<'py, T: FromPyObjectOwned<'py>>(iterable: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    iterable.try_iter()?.map(|item| item?.extract().map_err(Into::into)).collect()
}
