//! Adds up rows by their codes or classes, and groups the levels of a category.

use cutwise_core::data::amounts::{Moments, Target};
use cutwise_core::data::{Rows, codes, weights};
use cutwise_core::grouping;
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::amounts::PyTarget;
use crate::call::{Effort, run};
use crate::fit::{Array, PyRows};

#[pyfunction]
pub fn tally_codes<'py>(
    py: Python<'py>,
    codes: PyReadonlyArray1<'py, u32>,
    n_codes: usize,
    rows: PyRows<'py>,
    effort: Effort,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (codes, (labels, weights), n_classes) = (codes.as_slice()?, rows.slices()?, rows.1);
    let table = run(py, effort, |context| {
        codes::class_weights(codes, n_codes, Rows::new(labels, n_classes, weights)?, context)
    })?;
    table.into_pyarray(py).reshape([n_codes, n_classes])
}

#[pyfunction]
pub fn tally_amounts<'py>(
    py: Python<'py>,
    codes: PyReadonlyArray1<'py, u32>,
    n_codes: usize,
    target: PyTarget<'py>,
    effort: Effort,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (codes, (amounts, weights)) = (codes.as_slice()?, target.slices()?);
    let table = run(py, effort, |context| {
        codes::moments(codes, n_codes, Target::new(amounts, weights)?, context)
            .map(Moments::flatten)
    })?;
    table.into_pyarray(py).reshape([n_codes, 3])
}

#[pyfunction]
pub fn weight_sums<'py>(
    py: Python<'py>,
    rows: PyRows<'py>,
    effort: Effort,
) -> PyResult<(Bound<'py, PyArray2<f64>>, bool)> {
    let ((labels, given), n_classes) = (rows.slices()?, rows.1);
    let given = given.ok_or_else(|| PyValueError::new_err("the rows must have weights"))?;
    let (sums, are_whole) =
        run(py, effort, |context| weights::weight_sums(labels, n_classes, given, context))?;
    let flat: Vec<f64> = sums.into_iter().flat_map(weights::WeightSums::flatten).collect();
    Ok((flat.into_pyarray(py).reshape([n_classes, 5])?, are_whole))
}

#[pyfunction]
pub fn group_levels<'py>(
    py: Python<'py>,
    counts: PyReadonlyArray2<'py, f64>,
    limits: &str,
    effort: Effort,
) -> PyResult<Array<'py, u32>> {
    let counts = counts.as_array();
    let Some(flat) = counts.to_slice() else {
        return Err(PyValueError::new_err("the counts of levels must be C-contiguous"));
    };
    let groups =
        run(py, effort, |context| grouping::group_levels(flat, counts.ncols(), limits, context))?;
    Ok(groups.into_pyarray(py))
}
