//! Chi2 and Hartemink's method, which join the cells of all columns together.

use cutwise_core::data::Rows;
use cutwise_core::memory;
use cutwise_core::methods::{chi2, hartemink};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::{CELLS, Effort, Vector, run};
use crate::fit::{Array, PyRows};

fn export(py: Python<'_>, bins: Vec<Vec<u32>>) -> Vec<Array<'_, u32>> {
    bins.into_iter().map(|bins| bins.into_pyarray(py)).collect()
}

#[pyfunction]
pub fn join_by_consistency<'py>(
    py: Python<'py>,
    cells: Vec<(Vector<'py, u32>, usize)>,
    rows: PyRows<'py>,
    max_inconsistency: f64,
    min_expected: f64,
    effort: Effort,
) -> PyResult<Vec<Array<'py, u32>>> {
    let columns = (cells.iter())
        .map(|(codes, n_cells)| {
            Ok(chi2::Cells { codes: codes.contiguous(CELLS)?, n_cells: *n_cells })
        })
        .collect::<PyResult<Vec<_>>>()?;
    let ((labels, weights), n_classes) = (rows.slices()?, rows.1);
    let bins = run(py, effort, |context| {
        let rows = Rows::new(labels, n_classes, weights)?;
        chi2::join_cells(&columns, rows, max_inconsistency, min_expected, context)
    })?;
    Ok(export(py, bins))
}

#[pyfunction]
pub fn pair_tables<'py>(
    py: Python<'py>,
    codes: Vec<Vector<'py, u8>>,
    sizes: Vec<usize>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    effort: Effort,
) -> PyResult<Array<'py, f64>> {
    let codes =
        codes.iter().map(|column| column.contiguous(CELLS)).collect::<PyResult<Vec<_>>>()?;
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let tables = run(py, effort, |context| {
        hartemink::pair_tables(&codes, &sizes, Rows::new(None, 1, weights)?, context)
    })?;
    Ok(tables.into_pyarray(py))
}

#[pyfunction]
pub fn join_by_information<'py>(
    py: Python<'py>,
    tables: PyReadonlyArray1<'py, f64>,
    sizes: Vec<usize>,
    n_bins: Vec<usize>,
    effort: Effort,
) -> PyResult<Vec<Array<'py, u32>>> {
    let tables = tables.as_slice()?;
    let bins = run(py, effort, |context| {
        hartemink::join_cells(memory::copy(tables), &sizes, &n_bins, context)
    })?;
    Ok(export(py, bins))
}
