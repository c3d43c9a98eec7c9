//! Multivariate μFCM.

use cutwise_core::mufcm_clusters::{Closeness, Clusters};
use numpy::{
    IntoPyArray, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
};
use pyo3::prelude::*;

use crate::call::{Effort, allocating, run};

type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// The centres and the covariances.
#[derive(FromPyObject)]
pub struct PyClusters<'py>(PyReadonlyArray2<'py, f64>, PyReadonlyArray3<'py, f64>);

impl PyClusters<'_> {
    fn to_core(&self) -> PyResult<Clusters> {
        allocating(|| Clusters::copy(self.0.as_array(), self.1.as_array()))
    }
}

#[pyfunction]
pub fn fit_clusters<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f64>,
    weights: PyReadonlyArray1<'py, f64>,
    start: PyClusters<'py>,
    tol: f64,
    max_iter: usize,
    effort: Effort,
) -> PyResult<(Matrix<'py>, Bound<'py, PyArray3<f64>>, Option<usize>)> {
    let (points, weights, mut clusters) = (points.as_array(), weights.as_array(), start.to_core()?);
    let steps = run(py, effort, |context| clusters.fit(points, weights, tol, max_iter, context))?;
    Ok((clusters.centers.into_pyarray(py), clusters.covariances.into_pyarray(py), steps))
}

#[pyfunction]
pub fn cluster_closeness<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f64>,
    clusters: PyClusters<'py>,
    effort: Effort,
) -> PyResult<(Matrix<'py>, Matrix<'py>)> {
    let (points, clusters) = (points.as_array(), clusters.to_core()?);
    let Closeness { ln_mu, squared_distances } =
        run(py, effort, |context| clusters.closeness(points, context))?;
    Ok((ln_mu.into_pyarray(py), squared_distances.into_pyarray(py)))
}
