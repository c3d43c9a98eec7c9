//! Joint bins, from the cells of all columns.

use std::time::{Duration, Instant};

use cutwise_core::joint::{self, Codes, Column, Fit, Given, Options, Outcomes, Part, Rules};
use cutwise_core::{Error, memory};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{CELLS, Effort, Vector, guarded, run};

/// Taking the interpreter back can take milliseconds while other threads run.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(FromPyObject)]
pub enum PyCodes<'py> {
    Narrow(Vector<'py, u8>),
    Wide(Vector<'py, u16>),
}

#[derive(FromPyObject)]
enum PyOutcomes<'py> {
    Classes(PyReadonlyArray1<'py, u16>),
    Amounts(PyReadonlyArray1<'py, f64>),
}

/// The class codes or the amounts, the family, and the weights.
#[derive(FromPyObject)]
pub struct PyTarget<'py>(PyOutcomes<'py>, String, Option<PyReadonlyArray1<'py, f64>>);

#[derive(IntoPyObject)]
pub struct PyFit<'py> {
    bins: Vec<PyAxis<'py>>,
    terms: Vec<Bound<'py, PyArray2<f64>>>,
    pairs: Vec<PyPair<'py>>,
    intercept: Bound<'py, PyArray1<f64>>,
    dispersion: f64,
}

/// The places of its columns, their axes, and its terms.
type PyPair<'py> = ([usize; 2], [PyAxis<'py>; 2], Bound<'py, PyArray1<f64>>);

#[derive(IntoPyObject)]
enum PyAxis<'py> {
    Bins(Bound<'py, PyArray1<isize>>),
    Peaks(Bound<'py, PyArray1<f64>>),
}

fn columns<'a>(cells: &'a [PyCodes], rules: Vec<Rules>) -> PyResult<Vec<Column<'a>>> {
    if cells.len() != rules.len() {
        let (n_cells, n_rules) = (cells.len(), rules.len());
        return Err(PyValueError::new_err(format!("{n_cells} columns came with {n_rules} rules")));
    }
    let column = |(codes, rules): (&'a PyCodes, Rules)| Ok(Column { codes: codes.read()?, rules });
    cells.iter().zip(rules).map(column).collect()
}

impl PyCodes<'_> {
    fn read(&self) -> PyResult<Codes<'_>> {
        match self {
            Self::Narrow(codes) => codes.contiguous(CELLS).map(Codes::Narrow),
            Self::Wide(codes) => codes.contiguous(CELLS).map(Codes::Wide),
        }
    }
}

fn invalid(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn by_rows<'a>(table: &'a PyReadonlyArray2<f64>) -> PyResult<&'a [f64]> {
    table.as_array().to_slice().ok_or_else(|| PyValueError::new_err("a table must lie row by row"))
}

#[pyfunction]
#[pyo3(signature = (cells, rules, target, options, progress, effort, spans=None))]
#[expect(clippy::too_many_arguments)]
pub fn fit_joint<'py>(
    py: Python<'py>,
    cells: Vec<PyCodes<'py>>,
    rules: &str,
    target: PyTarget<'py>,
    options: &str,
    progress: Option<Py<PyAny>>,
    effort: Effort,
    spans: Option<PyReadonlyArray1<'py, f64>>,
) -> PyResult<PyFit<'py>> {
    let columns = columns(&cells, serde_json::from_str(rules).map_err(invalid)?)?;
    let options: Options = serde_json::from_str(options).map_err(invalid)?;
    let family = guarded(|| joint::parse_family(&target.1))?;
    let outcomes = match &target.0 {
        PyOutcomes::Classes(labels) => Outcomes::Classes(labels.as_slice()?),
        PyOutcomes::Amounts(amounts) => Outcomes::Amounts(amounts.as_slice()?),
    };
    let weights = target.2.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let spans = spans.as_ref().map(|spans| spans.as_slice()).transpose()?;

    let (mut raised, mut last_report) = (None, None::<Instant>);
    let mut report = |done: usize, total: usize| {
        let is_due = done == total || last_report.is_none_or(|at| at.elapsed() >= REPORT_INTERVAL);
        if let Some(progress) = progress.as_ref().filter(|_| is_due) {
            raised = Python::try_attach(|py| progress.call1(py, (done, total)).err()).flatten();
            last_report = Some(Instant::now());
        }
        if raised.is_some() { Err(Error::Interrupted) } else { Ok(()) }
    };
    let outcome = run(py, effort, |context| {
        joint::fit(&columns, &*family, (outcomes, weights, spans), &options, &mut report, context)
    });
    to_python(py, raised.map_or(outcome, Err)?)
}

#[pyfunction]
pub fn expand_joint<'py>(
    py: Python<'py>,
    cells: Vec<PyCodes<'py>>,
    terms: Vec<PyReadonlyArray2<'py, f64>>,
    family: &str,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    effort: Effort,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let family = guarded(|| joint::parse_family(family))?;
    let cells = cells.iter().map(PyCodes::read).collect::<PyResult<Vec<_>>>()?;
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let terms = terms.iter().map(by_rows).collect::<PyResult<Vec<_>>>()?;
    let part = Part { cells: &cells, weights };
    let table = run(py, effort, |context| family.expand(&part, &terms, context));
    Ok(table?.into_pyarray(py))
}

#[pyfunction]
pub fn fit_joint_parts<'py>(
    py: Python<'py>,
    stats: Vec<PyReadonlyArray2<'py, f64>>,
    rules: &str,
    family: &str,
    options: &str,
    passes: (Py<PyAny>, usize),
    effort: Effort,
) -> PyResult<PyFit<'py>> {
    let rules: Vec<Rules> = serde_json::from_str(rules).map_err(invalid)?;
    let options: Options = serde_json::from_str(options).map_err(invalid)?;
    let family = guarded(|| joint::parse_family(family))?;
    let stats = stats.iter().map(by_rows).collect::<PyResult<Vec<_>>>()?;
    let width = family.n_outputs();
    let (read, max_passes) = passes;
    let one_pass = |py: Python, terms: Vec<Vec<f64>>| -> PyResult<Vec<f64>> {
        let by_code = |terms: Vec<f64>| {
            let shape = [terms.len() / width, width];
            terms.into_pyarray(py).reshape(shape)
        };
        let terms = terms.into_iter().map(by_code).collect::<PyResult<Vec<_>>>()?;
        let table: PyReadonlyArray1<f64> = read.bind(py).call1((terms,))?.extract()?;
        Ok(memory::copy(table.as_slice()?))
    };
    let mut raised = None;
    let mut expand = |terms| {
        let outcome = Python::try_attach(|py| one_pass(py, terms)).ok_or(Error::Interrupted)?;
        outcome.map_err(|error| {
            raised = Some(error);
            Error::Interrupted
        })
    };
    let outcome = run(py, effort, |context| {
        joint::fit_parts(rules, &stats, &*family, &options, (&mut expand, max_passes), context)
    });
    to_python(py, raised.map_or(outcome, Err)?)
}

fn to_python(py: Python<'_>, fit: Fit) -> PyResult<PyFit<'_>> {
    let width = fit.intercept.len();
    let axis = |given: Given| match given {
        Given::Bins(bins) => {
            PyAxis::Bins(PyArray1::from_iter(py, bins.iter().map(|&bin| bin as isize)))
        }
        Given::Peaks(peaks) => PyAxis::Peaks(peaks.into_pyarray(py)),
    };
    let (mut bins, mut terms) = (Vec::new(), Vec::new());
    for column in fit.columns {
        bins.push(axis(column.axis));
        let shape = [column.terms.len() / width, width];
        terms.push(column.terms.into_pyarray(py).reshape(shape)?);
    }
    let pairs = fit
        .pairs
        .into_iter()
        .map(|pair| (pair.columns, pair.axes.map(axis), pair.terms.into_pyarray(py)));
    let intercept = fit.intercept.into_pyarray(py);
    Ok(PyFit { bins, terms, pairs: pairs.collect(), intercept, dispersion: fit.dispersion })
}
