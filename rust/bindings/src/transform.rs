//! From columns to codes and memberships, written into arrays that Python made.

use cutwise_core::encode::Coder;
use cutwise_core::sets::{Output, Sets};
use cutwise_core::{Error, memory, table};
use numpy::PyReadwriteArray2;
use pyo3::prelude::*;

use crate::call::{Effort, FloatColumn, Vector, allocating, items, run};

/// The thresholds, the code of a missing value, and the special values with their codes.
#[derive(FromPyObject)]
pub struct PyCoder<'py>(Vector<'py, f64>, u32, Vec<(f64, u32)>);

#[derive(FromPyObject)]
pub enum Codes<'py> {
    Small(PyReadwriteArray2<'py, u8>),
    Medium(PyReadwriteArray2<'py, u16>),
    Large(PyReadwriteArray2<'py, u32>),
}

#[pyfunction]
pub fn encode<'py>(
    py: Python<'py>,
    columns: Vec<FloatColumn<'py>>,
    #[pyo3(from_py_with = items)] coders: Vec<PyCoder<'py>>,
    out: Codes<'py>,
    effort: Effort,
) -> PyResult<()> {
    let columns: Vec<_> = columns.iter().map(FloatColumn::values).collect();
    let to_coder = |PyCoder(thresholds, missing, exact): PyCoder| Coder {
        thresholds: memory::collect(thresholds.view().iter().copied()),
        missing,
        exact,
    };
    let coders = allocating(|| memory::collect(coders.into_iter().map(to_coder)))?;
    macro_rules! encode_into {
        ($array:ident) => {{
            let out = $array.as_array_mut();
            run(py, effort, |context| table::encode(&columns, &coders, out, context))
        }};
    }
    match out {
        Codes::Small(mut array) => encode_into!(array),
        Codes::Medium(mut array) => encode_into!(array),
        Codes::Large(mut array) => encode_into!(array),
    }
}

#[pyfunction]
pub fn memberships<'py>(
    py: Python<'py>,
    columns: Vec<FloatColumn<'py>>,
    sets: &str,
    normalized: bool,
    mut out: PyReadwriteArray2<'py, f64>,
    effort: Effort,
) -> PyResult<()> {
    let columns: Vec<_> = columns.iter().map(FloatColumn::values).collect();
    let output = if normalized { Output::Membership } else { Output::Mu };
    let out = out.as_array_mut();
    run(py, effort, |context| {
        let sets: Vec<Sets> = serde_json::from_str(sets)
            .map_err(|error| Error::Invalid(format!("bad fuzzy sets: {error}")))?;
        table::memberships(&columns, &sets, output, out, context)
    })
}
