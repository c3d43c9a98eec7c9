//! From columns to summaries and partitions.

use std::iter::repeat_n;

use cutwise_core::bins::Closed;
use cutwise_core::data::{Rows, Sample, Summary};
use cutwise_core::fit::Partition;
use cutwise_core::memory;
use cutwise_core::methods::Method;
use cutwise_core::precision::Precision;
use cutwise_core::table::{self, Input};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::call::{Columns, Effort, FloatColumn, allocating, items, run};

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// A name, the values, and the special values.
#[derive(FromPyObject)]
pub struct PyInput<'py>(PyBackedStr, FloatColumn<'py>, Vec<f64>);

pub fn borrow<'a>(inputs: &'a [PyInput]) -> Vec<Input<'a>> {
    let borrow = |PyInput(name, column, special): &'a PyInput| Input {
        name,
        values: column.values(),
        special,
    };
    inputs.iter().map(borrow).collect()
}

/// Columns without special values may come together, which saves a wide table an object for each.
#[derive(FromPyObject)]
pub enum PyInputs<'py> {
    Together { names: Vec<PyBackedStr>, columns: Columns<'py> },
    Apart(#[pyo3(from_py_with = items)] Vec<PyInput<'py>>),
}

impl PyInputs<'_> {
    pub fn borrow(&self) -> Vec<Input<'_>> {
        match self {
            Self::Together { names, columns } => (names.iter().zip(columns.values()))
                .map(|(name, values)| Input { name, values, special: &[] })
                .collect(),
            Self::Apart(inputs) => borrow(inputs),
        }
    }
}

/// The labels, the number of classes, and the weights.
#[derive(FromPyObject)]
pub struct PyRows<'py>(
    Option<PyReadonlyArray1<'py, u16>>,
    pub usize,
    Option<PyReadonlyArray1<'py, f64>>,
);

type LabelsAndWeights<'a> = (Option<&'a [u16]>, Option<&'a [f64]>);

impl PyRows<'_> {
    pub fn slices(&self) -> PyResult<LabelsAndWeights<'_>> {
        let labels = self.0.as_ref().map(|labels| labels.as_slice()).transpose()?;
        Ok((labels, self.2.as_ref().map(|weights| weights.as_slice()).transpose()?))
    }
}

/// The fits of some columns. The arrays hold one column after another, because a Python object
/// for each would cost a wide table more than its fits do.
#[derive(IntoPyObject)]
pub struct PyFits<'py> {
    cuts: Array<'py, f64>,
    counts: Array<'py, f64>,
    aside: Array<'py, f64>,
    /// How much of those three each column has.
    sizes: Array<'py, usize>,
    right_closed: Vec<bool>,
    sets: Vec<Option<String>>,
    /// The least and the greatest value of each column, or NaN twice.
    value_range: Array<'py, f64>,
    converged: Vec<bool>,
    n_iter: usize,
}

pub fn export_fits<'py>(py: Python<'py>, fits: &[Partition]) -> PyResult<PyFits<'py>> {
    fn parts(fit: &Partition) -> [&[f64]; 3] {
        [&fit.bins.cuts, fit.bins.counts.as_deref().unwrap_or_default(), &fit.aside]
    }
    let joined = |part: usize| {
        let mut values = memory::with_capacity(fits.iter().map(|fit| parts(fit)[part].len()).sum());
        fits.iter().for_each(|fit| values.extend_from_slice(parts(fit)[part]));
        values.into_pyarray(py)
    };
    let ends = |fit: &Partition| fit.range.map_or([f64::NAN; 2], <[f64; 2]>::from);
    let bins = || fits.iter().map(|fit| &fit.bins);
    allocating(|| PyFits {
        cuts: joined(0),
        counts: joined(1),
        aside: joined(2),
        sizes: memory::collect(fits.iter().flat_map(|fit| parts(fit).map(<[f64]>::len)))
            .into_pyarray(py),
        right_closed: bins().map(|bins| bins.closed == Closed::Right).collect(),
        sets: bins().map(|bins| serde_json::to_string(bins.sets.as_ref()?).ok()).collect(),
        value_range: memory::collect(fits.iter().flat_map(ends)).into_pyarray(py),
        converged: bins().map(|bins| bins.converged).collect(),
        n_iter: bins().map(|bins| bins.iterations).max().unwrap_or(0),
    })
}

#[derive(FromPyObject)]
pub struct PySummary<'py> {
    lows: PyReadonlyArray1<'py, f64>,
    highs: PyReadonlyArray1<'py, f64>,
    starts: PyReadonlyArray1<'py, u32>,
    classes: PyReadonlyArray1<'py, u16>,
    weights: PyReadonlyArray1<'py, f64>,
    aside: numpy::PyReadonlyArray2<'py, f64>,
    dropped_bits: u32,
}

pub fn copy<T: Element + Copy>(array: &PyReadonlyArray1<T>) -> Vec<T> {
    array
        .as_slice()
        .map_or_else(|_| memory::collect(array.as_array().iter().copied()), memory::copy)
}

impl PySummary<'_> {
    fn to_core(&self) -> Summary {
        let (lows, highs) = (copy(&self.lows), copy(&self.highs));
        Summary {
            n_classes: self.aside.as_array().ncols(),
            highs: (highs != lows).then_some(highs),
            lows,
            starts: copy(&self.starts),
            classes: copy(&self.classes),
            weights: copy(&self.weights),
            aside: memory::collect(self.aside.as_array().iter().copied()),
        }
    }
}

#[derive(IntoPyObject)]
pub struct SummaryFields<'py> {
    lows: Array<'py, f64>,
    highs: Array<'py, f64>,
    starts: Array<'py, u32>,
    classes: Array<'py, u16>,
    weights: Array<'py, f64>,
    aside: Array<'py, f64>,
    dropped_bits: u32,
}

fn export_summary(py: Python<'_>, (summary, dropped_bits): (Summary, u32)) -> SummaryFields<'_> {
    let lows = summary.lows.into_pyarray(py);
    SummaryFields {
        highs: summary.highs.map_or_else(|| lows.clone(), |highs| highs.into_pyarray(py)),
        lows,
        starts: summary.starts.into_pyarray(py),
        classes: summary.classes.into_pyarray(py),
        weights: summary.weights.into_pyarray(py),
        aside: summary.aside.into_pyarray(py),
        dropped_bits,
    }
}

pub fn precision(float32: bool) -> Precision {
    if float32 { Precision::Single } else { Precision::Double }
}

/// Calls `fit` with each column's parsed method.
pub fn with_methods<T>(
    methods: &[PyBackedStr],
    fit: impl FnOnce(&[&Method]) -> cutwise_core::Result<T>,
) -> cutwise_core::Result<T> {
    // Neighbouring columns mostly share their method, and parsing costs as much as a small fit.
    let runs = || methods.chunk_by(|a, b| a == b);
    let parsed = runs().map(|run| Method::parse(&run[0])).collect::<Result<Vec<_>, _>>()?;
    fit(&memory::collect(runs().zip(&parsed).flat_map(|(run, method)| repeat_n(method, run.len()))))
}

#[pyfunction]
pub fn fit_columns<'py>(
    py: Python<'py>,
    inputs: PyInputs<'py>,
    methods: Vec<PyBackedStr>,
    rows: PyRows<'py>,
    effort: Effort,
) -> PyResult<PyFits<'py>> {
    let (inputs, (labels, weights), n_classes) = (inputs.borrow(), rows.slices()?, rows.1);
    let partitions = run(py, effort, |context| {
        let rows = Rows::new(labels, n_classes, weights)?;
        with_methods(&methods, |methods| table::fit(&inputs, methods, rows, context))
    })?;
    export_fits(py, &partitions)
}

#[pyfunction]
pub fn fit_summary<'py>(
    py: Python<'py>,
    summary: PySummary<'py>,
    float32: bool,
    method: &str,
    effort: Effort,
) -> PyResult<PyFits<'py>> {
    let summary = allocating(|| summary.to_core())?;
    let partition = run(py, effort, |context| {
        let sample = Sample::of_summary(summary.checked()?, precision(float32), context);
        Partition::fit(&Method::parse(method)?, sample)
    })?;
    export_fits(py, &[partition])
}

#[pyfunction]
pub fn summarize<'py>(
    py: Python<'py>,
    inputs: Vec<PyInput<'py>>,
    rows: PyRows<'py>,
    max_cells: usize,
    effort: Effort,
) -> PyResult<Vec<SummaryFields<'py>>> {
    let (inputs, (labels, weights), n_classes) = (borrow(&inputs), rows.slices()?, rows.1);
    let summaries = run(py, effort, |context| {
        table::summarize(&inputs, Rows::new(labels, n_classes, weights)?, max_cells, context)
    })?;
    allocating(|| memory::collect(summaries.into_iter().map(|summary| export_summary(py, summary))))
}

#[pyfunction]
pub fn merge_summaries<'py>(
    py: Python<'py>,
    summaries: Vec<PySummary<'py>>,
    max_cells: usize,
    effort: Effort,
) -> PyResult<SummaryFields<'py>> {
    let dropped_bits = summaries.iter().map(|summary| summary.dropped_bits).max().unwrap_or(0);
    let parts: Vec<Summary> = allocating(|| summaries.iter().map(PySummary::to_core).collect())?;
    let merged = run(py, effort, |_| {
        let parts = parts.into_iter().map(Summary::checked).collect::<Result<Vec<_>, _>>()?;
        Summary::merge(&parts, dropped_bits, max_cells)
    })?;
    Ok(export_summary(py, merged))
}
