//! What every kernel call goes through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use cutwise_core::table::Values;
use cutwise_core::{Context, Error};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// The system allocator hands large buffers back at once, so every column would pay for
/// fresh pages, which costs about as much as sorting it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&context))));
    if let Some(error) = raised.lock().ok().and_then(|mut slot| slot.take()) {
        return Err(error);
    }
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Error::Invalid(message))) => Err(PyValueError::new_err(message)),
        Ok(Err(Error::Interrupted)) => Err(PyKeyboardInterrupt::new_err(())),
        // PyO3's own PanicException would slip past `except Exception`.
        Err(_) => Err(PyRuntimeError::new_err(
            "cutwise's core failed. Unless another thread changed the data meanwhile, this is a bug.",
        )),
    }
}

#[derive(FromPyObject)]
pub enum FloatColumn<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
}

impl FloatColumn<'_> {
    pub fn values(&self) -> Values<'_> {
        match self {
            Self::Double(array) => Values::Double(array.as_array()),
            Self::Single(array) => Values::Single(array.as_array()),
        }
    }
}
