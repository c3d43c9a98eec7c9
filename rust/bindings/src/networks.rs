//! ELM, OP-ELM and fuzzy rules.

use cutwise_core::memory::copy_array;
use cutwise_core::networks::{Layer, Readout, elm, opelm, rules};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{self, Effort, allocating, run};

type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type Vector<'py> = Bound<'py, PyArray1<f64>>;

#[derive(FromPyObject)]
pub struct PyLayer<'py> {
    linear: Vec<usize>,
    weights: PyReadonlyArray2<'py, f64>,
    biases: PyReadonlyArray1<'py, f64>,
    centers: PyReadonlyArray2<'py, f64>,
    widths: PyReadonlyArray1<'py, f64>,
}

impl PyLayer<'_> {
    fn into_core(self) -> PyResult<Layer> {
        allocating(|| Layer {
            linear: self.linear,
            weights: copy_array(self.weights.as_array()),
            biases: copy_array(self.biases.as_array()),
            centers: copy_array(self.centers.as_array()),
            widths: copy_array(self.widths.as_array()),
        })
    }
}

/// The output weights, the intercept and the chosen penalty.
type Solution<'py> = (Matrix<'py>, Vector<'py>, f64);

fn solution(py: Python<'_>, readout: Readout, alpha: f64) -> Solution<'_> {
    (readout.weights.into_pyarray(py), readout.intercept.into_pyarray(py), alpha)
}

/// Also returns the leave-one-out residuals.
#[pyfunction]
pub fn fit_elm<'py>(
    py: Python<'py>,
    layer: PyLayer<'py>,
    inputs: PyReadonlyArray2<'py, f64>,
    targets: PyReadonlyArray2<'py, f64>,
    alphas: Vec<f64>,
    effort: Effort,
) -> PyResult<(Solution<'py>, Matrix<'py>)> {
    let (layer, inputs, targets) = (layer.into_core()?, inputs.as_array(), targets.as_array());
    let fit = run(py, effort, |context| elm::fit(&layer, inputs, targets, &alphas, context))?;
    Ok((solution(py, fit.readout, fit.alpha), fit.loo_residuals.into_pyarray(py)))
}

/// Also returns the ranking, each prefix's error and the leave-one-out residuals.
#[pyfunction]
pub fn fit_opelm<'py>(
    py: Python<'py>,
    layer: PyLayer<'py>,
    inputs: PyReadonlyArray2<'py, f64>,
    targets: PyReadonlyArray2<'py, f64>,
    alphas: Vec<f64>,
    effort: Effort,
) -> PyResult<(Solution<'py>, Vec<usize>, Vector<'py>, Matrix<'py>)> {
    let (layer, inputs, targets) = (layer.into_core()?, inputs.as_array(), targets.as_array());
    let fit = run(py, effort, |context| opelm::fit(&layer, inputs, targets, &alphas, context))?;
    let (errors, residuals) = (fit.errors.into_pyarray(py), fit.loo_residuals.into_pyarray(py));
    Ok((solution(py, fit.readout, fit.alpha), fit.ranking, errors, residuals))
}

#[pyfunction]
pub fn network_outputs<'py>(
    py: Python<'py>,
    layer: PyLayer<'py>,
    inputs: PyReadonlyArray2<'py, f64>,
    weights: PyReadonlyArray2<'py, f64>,
    intercept: PyReadonlyArray1<'py, f64>,
    effort: Effort,
) -> PyResult<Matrix<'py>> {
    let (layer, inputs) = (layer.into_core()?, inputs.as_array());
    let readout = allocating(|| Readout {
        weights: copy_array(weights.as_array()),
        intercept: copy_array(intercept.as_array()),
    })?;
    Ok(run(py, effort, |context| layer.outputs(inputs, &readout, context))?.into_pyarray(py))
}

/// The rules in their order of entry, and each prefix's leave-one-out error.
#[pyfunction]
pub fn rank_rules<'py>(
    py: Python<'py>,
    degrees: Vec<call::Vector<'py, f64>>,
    columns: Vec<usize>,
    target: (PyReadonlyArray1<'py, u16>, usize, PyReadonlyArray1<'py, f64>),
    options: (usize, usize, f64),
    effort: Effort,
) -> PyResult<(Vec<rules::Rule>, Vec<f64>)> {
    let rows = rules::Rows {
        degrees: degrees
            .iter()
            .map(|condition| condition.contiguous("degrees"))
            .collect::<PyResult<_>>()?,
        columns: &columns,
        codes: target.0.as_slice()?,
        classes: target.1,
        weights: target.2.as_slice()?,
    };
    let (max_rules, max_conditions, ridge) = options;
    let options = rules::Options { max_rules, max_conditions, ridge };
    let ranking = run(py, effort, |context| rules::rank(&rows, options, context))?;
    Ok((ranking.rules, ranking.errors))
}
