//! Refits of one column on bootstrap samples and on permuted targets.

use cutwise_core::methods::Method;
use cutwise_core::resampling::{Resampling, Target};
use cutwise_core::{Context, memory};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::{Effort, run};
use crate::fit::{Array, precision};

#[derive(FromPyObject)]
enum PyTarget<'py> {
    Classes(PyReadonlyArray1<'py, u16>),
    Amounts(PyReadonlyArray1<'py, f64>),
}

#[derive(FromPyObject)]
pub struct PyResampling<'py> {
    method: String,
    values: PyReadonlyArray1<'py, f64>,
    special: Vec<f64>,
    float32: bool,
    target: PyTarget<'py>,
    n_classes: usize,
    class_scores: Vec<f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    n_resamples: usize,
    seed: u64,
}

impl PyResampling<'_> {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        effort: Effort,
        work: impl FnOnce(Resampling, &Context) -> cutwise_core::Result<T> + Send,
    ) -> PyResult<T> {
        let target = match &self.target {
            PyTarget::Classes(labels) => Target::Classes(labels.as_slice()?, self.n_classes),
            PyTarget::Amounts(amounts) => Target::Amounts(amounts.as_slice()?),
        };
        let weights = self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let (values, special, method) = (self.values.as_slice()?, &self.special[..], &self.method);
        let (precision, n_resamples, seed) = (precision(self.float32), self.n_resamples, self.seed);
        let class_scores = &self.class_scores[..];
        run(py, effort, |context| {
            let method = &Method::parse(method)?;
            let resampling = Resampling {
                method,
                values,
                special,
                precision,
                target,
                class_scores,
                weights,
                n_resamples,
                seed,
            };
            work(resampling, context)
        })
    }
}

/// The cuts of one sample after another, and how many each has.
#[pyfunction]
pub fn bootstrap_cuts<'py>(
    py: Python<'py>,
    resampling: PyResampling<'py>,
    effort: Effort,
) -> PyResult<(Array<'py, f64>, Array<'py, usize>)> {
    let (cuts, sizes) = resampling.run(py, effort, |resampling, context| {
        let cuts = resampling.bootstrap_cuts(context)?;
        let sizes = memory::collect(cuts.iter().map(Vec::len));
        Ok((memory::collect(cuts.into_iter().flatten()), sizes))
    })?;
    Ok((cuts.into_pyarray(py), sizes.into_pyarray(py)))
}

/// Two numbers for the target as it is, and two for each permutation.
#[pyfunction]
pub fn permuted_evidence<'py>(
    py: Python<'py>,
    resampling: PyResampling<'py>,
    n_ordered: usize,
    effort: Effort,
) -> PyResult<Array<'py, f64>> {
    let evidence = resampling
        .run(py, effort, |resampling, context| resampling.permuted_evidence(n_ordered, context))?;
    Ok(evidence.into_flattened().into_pyarray(py))
}
