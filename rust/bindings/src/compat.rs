//! The kernels of `cutwise.compat`.

use cutwise_core::compat::{self, Ties};
use cutwise_core::memory;
use cutwise_core::table::Input;
use numpy::{AsSliceError, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::call::{Effort, FloatColumn, Vector, allocating, run};

fn unnamed<'a>(columns: &'a [FloatColumn]) -> Vec<Input<'a>> {
    columns.iter().map(|column| Input { name: "", values: column.values(), special: &[] }).collect()
}

#[pyfunction]
pub fn order_statistics(
    py: Python<'_>,
    columns: Vec<FloatColumn<'_>>,
    ranks: Vec<Vec<usize>>,
    effort: Effort,
) -> PyResult<Vec<Vec<f64>>> {
    let inputs = unnamed(&columns);
    run(py, effort, |context| compat::order_statistics(&inputs, &ranks, context))
}

#[pyfunction]
pub fn lloyd_centers(
    py: Python<'_>,
    columns: Vec<FloatColumn<'_>>,
    starts: Vec<Vec<f64>>,
    ties: (f64, f64),
    effort: Effort,
) -> PyResult<Vec<Option<Vec<f64>>>> {
    let (inputs, ties) = (unnamed(&columns), Ties { closeness: ties.0, tolerated: ties.1 });
    run(py, effort, |context| compat::lloyd_centers(&inputs, &starts, ties, context))
}

#[pyfunction]
pub fn column_ends(
    py: Python<'_>,
    values: FloatColumn<'_>,
    n_columns: usize,
    effort: Effort,
) -> PyResult<Vec<[f64; 2]>> {
    macro_rules! ends {
        ($values:ident) => {{
            let values = $values.view().to_slice().ok_or(AsSliceError)?;
            run(py, effort, |context| compat::column_ends(values, n_columns, context))
        }};
    }
    match values {
        FloatColumn::Double(values) => ends!(values),
        FloatColumn::Single(values) => ends!(values),
    }
}

/// The values, and an output of the same type.
#[derive(FromPyObject)]
pub enum Buffers<'py> {
    Double(PyReadonlyArray1<'py, f64>, PyReadwriteArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>, PyReadwriteArray1<'py, f32>),
}

#[pyfunction]
pub fn bin_numbers(
    py: Python<'_>,
    buffers: Buffers<'_>,
    edges: Vec<Vector<'_, f64>>,
    effort: Effort,
) -> PyResult<bool> {
    let copied = |edges: &Vector<f64>| memory::collect(edges.view().iter().copied());
    let edges = allocating(|| memory::collect(edges.iter().map(copied)))?;
    macro_rules! number {
        ($values:ident, $out:ident) => {{
            let (values, out) = ($values.as_slice()?, $out.as_slice_mut()?);
            run(py, effort, |context| compat::bin_numbers(values, &edges, out, context))
        }};
    }
    match buffers {
        Buffers::Double(values, mut out) => number!(values, out),
        Buffers::Single(values, mut out) => number!(values, out),
    }
}
