//! Joint bins, from the cells of all columns.

use std::time::{Duration, Instant};

use cutwise_core::Error;
use cutwise_core::joint::{self, Codes, Column, Options, Outcomes, Rules, Target};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Effort, Vector, run};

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

/// The class codes or the amounts, the number of classes, and the weights.
#[derive(FromPyObject)]
pub struct PyTarget<'py>(PyOutcomes<'py>, usize, Option<PyReadonlyArray1<'py, f64>>);

#[derive(IntoPyObject)]
pub struct PyFit<'py> {
    bins: Vec<Bound<'py, PyArray1<isize>>>,
    terms: Vec<Bound<'py, PyArray2<f64>>>,
    intercept: Bound<'py, PyArray1<f64>>,
}

fn columns<'a>(cells: &'a [PyCodes], rules: Vec<Rules>) -> PyResult<Vec<Column<'a>>> {
    if cells.len() != rules.len() {
        let (n_cells, n_rules) = (cells.len(), rules.len());
        return Err(PyValueError::new_err(format!("{n_cells} columns came with {n_rules} rules")));
    }
    let strided = || PyValueError::new_err("a column's cells must be contiguous");
    let column = |(codes, rules): (&'a PyCodes, Rules)| {
        let codes = match codes {
            PyCodes::Narrow(codes) => Codes::Narrow(codes.view().to_slice().ok_or_else(strided)?),
            PyCodes::Wide(codes) => Codes::Wide(codes.view().to_slice().ok_or_else(strided)?),
        };
        Ok(Column { codes, rules })
    };
    cells.iter().zip(rules).map(column).collect()
}

#[pyfunction]
pub fn fit_joint<'py>(
    py: Python<'py>,
    cells: Vec<PyCodes<'py>>,
    rules: &str,
    target: PyTarget<'py>,
    options: &str,
    progress: Option<Py<PyAny>>,
    effort: Effort,
) -> PyResult<PyFit<'py>> {
    let invalid = |error: serde_json::Error| PyValueError::new_err(error.to_string());
    let columns = columns(&cells, serde_json::from_str(rules).map_err(invalid)?)?;
    let options: Options = serde_json::from_str(options).map_err(invalid)?;
    let outcomes = match &target.0 {
        PyOutcomes::Classes(labels) => Outcomes::Classes(labels.as_slice()?, target.1),
        PyOutcomes::Amounts(amounts) => Outcomes::Amounts(amounts.as_slice()?),
    };
    let weights = target.2.as_ref().map(|weights| weights.as_slice()).transpose()?;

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
        joint::fit(&columns, &Target::new(outcomes, weights)?, &options, &mut report, context)
    });
    let fit = raised.map_or(outcome, Err)?;

    let width = fit.intercept.len();
    let (mut bins, mut terms) = (Vec::new(), Vec::new());
    for column in fit.columns {
        bins.push(PyArray1::from_iter(py, column.bins.iter().map(|&bin| bin as isize)));
        let shape = [column.terms.len() / width, width];
        terms.push(column.terms.into_pyarray(py).reshape(shape)?);
    }
    Ok(PyFit { bins, terms, intercept: fit.intercept.into_pyarray(py) })
}
