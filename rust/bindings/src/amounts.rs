//! From columns and a continuous target to summaries and partitions.

use cutwise_core::data::amounts::{AmountSample, AmountSummary, Moments, Target};
use cutwise_core::methods::Method;
use cutwise_core::{fit_amounts, memory};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::call::{Effort, allocating, run};
use crate::fit::{
    Array, PyFits, PyInput, PyInputs, borrow, copy, export_fits, precision, with_methods,
};

/// The target and the weights.
#[derive(FromPyObject)]
pub struct PyTarget<'py>(PyReadonlyArray1<'py, f64>, Option<PyReadonlyArray1<'py, f64>>);

impl PyTarget<'_> {
    pub fn slices(&self) -> PyResult<(&[f64], Option<&[f64]>)> {
        Ok((self.0.as_slice()?, self.1.as_ref().map(|weights| weights.as_slice()).transpose()?))
    }
}

#[derive(FromPyObject)]
pub struct PyMoments<'py> {
    lows: PyReadonlyArray1<'py, f64>,
    highs: PyReadonlyArray1<'py, f64>,
    stats: PyReadonlyArray2<'py, f64>,
    aside: PyReadonlyArray2<'py, f64>,
    dropped_bits: u32,
}

impl PyMoments<'_> {
    fn to_core(&self) -> PyResult<AmountSummary> {
        let tables = [self.stats.as_array(), self.aside.as_array()];
        if tables.iter().any(|table| table.ncols() != 3) {
            return Err(PyValueError::new_err("a row of moments must have three numbers"));
        }
        allocating(|| {
            let [stats, aside] = tables.map(|table| {
                let rows = table.outer_iter();
                memory::collect(rows.map(|row| Moments {
                    weight: row[0],
                    mean: row[1],
                    squares: row[2],
                }))
            });
            let (lows, highs) = (copy(&self.lows), copy(&self.highs));
            let highs = (highs != lows).then_some(highs);
            AmountSummary::new(lows, highs, stats, aside)
        })
    }
}

#[derive(IntoPyObject)]
pub struct MomentsFields<'py> {
    lows: Array<'py, f64>,
    highs: Array<'py, f64>,
    stats: Array<'py, f64>,
    aside: Array<'py, f64>,
    dropped_bits: u32,
}

fn export_summary(
    py: Python<'_>,
    (summary, dropped_bits): (AmountSummary, u32),
) -> MomentsFields<'_> {
    let lows = summary.cells.lows.into_pyarray(py);
    MomentsFields {
        highs: summary.cells.highs.map_or_else(|| lows.clone(), |highs| highs.into_pyarray(py)),
        lows,
        stats: Moments::flatten(summary.stats).into_pyarray(py),
        aside: Moments::flatten(summary.aside).into_pyarray(py),
        dropped_bits,
    }
}

#[pyfunction]
pub fn fit_amount_columns<'py>(
    py: Python<'py>,
    inputs: PyInputs<'py>,
    methods: Vec<PyBackedStr>,
    target: PyTarget<'py>,
    effort: Effort,
) -> PyResult<PyFits<'py>> {
    let (inputs, (amounts, weights)) = (inputs.borrow(), target.slices()?);
    let partitions = run(py, effort, |context| {
        let target = Target::new(amounts, weights)?;
        with_methods(&methods, |methods| {
            fit_amounts::fit_columns(&inputs, methods, target, context)
        })
    })?;
    export_fits(py, &partitions)
}

#[pyfunction]
pub fn fit_amount_summary<'py>(
    py: Python<'py>,
    moments: PyMoments<'py>,
    float32: bool,
    method: &str,
    effort: Effort,
) -> PyResult<PyFits<'py>> {
    let summary = moments.to_core()?;
    let partition = run(py, effort, |context| {
        let sample = AmountSample::of_summary(summary.checked()?, precision(float32), context);
        fit_amounts::fit_sample(&Method::parse(method)?, sample)
    })?;
    export_fits(py, &[partition])
}

#[pyfunction]
pub fn summarize_amounts<'py>(
    py: Python<'py>,
    inputs: Vec<PyInput<'py>>,
    target: PyTarget<'py>,
    max_cells: usize,
    effort: Effort,
) -> PyResult<Vec<MomentsFields<'py>>> {
    let (inputs, (amounts, weights)) = (borrow(&inputs), target.slices()?);
    let summaries = run(py, effort, |context| {
        fit_amounts::summarize(&inputs, Target::new(amounts, weights)?, max_cells, context)
    })?;
    allocating(|| memory::collect(summaries.into_iter().map(|summary| export_summary(py, summary))))
}

#[pyfunction]
pub fn merge_amount_summaries<'py>(
    py: Python<'py>,
    summaries: Vec<PyMoments<'py>>,
    max_cells: usize,
    effort: Effort,
) -> PyResult<MomentsFields<'py>> {
    let dropped_bits = summaries.iter().map(|summary| summary.dropped_bits).max().unwrap_or(0);
    let parts = summaries.iter().map(PyMoments::to_core).collect::<PyResult<Vec<_>>>()?;
    let merged = run(py, effort, |_| {
        let parts = parts.into_iter().map(AmountSummary::checked).collect::<Result<_, _>>()?;
        AmountSummary::merge(parts, dropped_bits, max_cells)
    })?;
    allocating(|| export_summary(py, merged))
}
