//! From columns to codes and memberships, written into arrays that Python made.

use cutwise_core::encode::Coder;
use cutwise_core::sets::{Output, Sets};
use cutwise_core::table::Values;
use cutwise_core::{Error, memory, table};
use numpy::{PyReadonlyArray1, PyReadwriteArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Columns, Effort, FloatColumn, Vector, allocating, items, run};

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
    encode_into(py, &columns, &coders, out, effort)
}

/// As [`encode`] without special values, where a missing value gets the code after the last bin.
///
/// `thresholds` holds one column after another, and `sizes` how many each has.
#[pyfunction]
pub fn encode_plain<'py>(
    py: Python<'py>,
    columns: Columns<'py>,
    thresholds: PyReadonlyArray1<'py, f64>,
    sizes: PyReadonlyArray1<'py, u32>,
    out: Codes<'py>,
    effort: Effort,
) -> PyResult<()> {
    let (mut rest, sizes) = (thresholds.as_slice()?, sizes.as_slice()?);
    if sizes.iter().map(|&size| size as usize).sum::<usize>() != rest.len() {
        return Err(PyValueError::new_err("the sizes must add up to the number of thresholds"));
    }
    let to_coder = |&size: &u32| {
        let (taken, later) = rest.split_at(size as usize);
        rest = later;
        Coder { thresholds: memory::copy(taken), missing: size + 1, exact: Vec::new() }
    };
    let (columns, coders) =
        allocating(|| (columns.values(), memory::collect(sizes.iter().map(to_coder))))?;
    encode_into(py, &columns, &coders, out, effort)
}

fn encode_into(
    py: Python<'_>,
    columns: &[Values],
    coders: &[Coder],
    out: Codes<'_>,
    effort: Effort,
) -> PyResult<()> {
    macro_rules! encode_into {
        ($array:ident) => {{
            let out = $array.as_array_mut();
            run(py, effort, |context| table::encode(columns, coders, out, context))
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
