//! μFCM on several columns at once: clusters with a centre and a fuzzy covariance each.
//!
//! The points should be standardised, because the ridge and the tolerance are absolute.

use faer::Mat;
use ndarray::{Array2, Array3, ArrayView1, ArrayView2, ArrayView3, Axis};

use crate::error::ensure;
use crate::{Context, Error, Result, matrices, memory};

/// Keeps a covariance invertible when a cluster is flat.
const RIDGE: f64 = 1e-6;

#[derive(Debug, Clone)]
pub struct Clusters {
    /// Clusters by features.
    pub centers: Array2<f64>,
    /// Clusters by features by features.
    pub covariances: Array3<f64>,
}

/// Both are points by clusters.
pub struct Closeness {
    pub ln_mu: Array2<f64>,
    pub squared_distances: Array2<f64>,
}

/// One column per point.
fn offsets(points: ArrayView2<f64>, center: ArrayView1<f64>) -> Mat<f64> {
    matrices::from_fn(points.ncols(), points.nrows(), |i, point| points[[point, i]] - center[i])
}

impl Clusters {
    pub fn copy(centers: ArrayView2<f64>, covariances: ArrayView3<f64>) -> Self {
        Self { centers: memory::copy_array(centers), covariances: memory::copy_array(covariances) }
    }

    pub fn closeness(&self, points: ArrayView2<f64>, context: &Context) -> Result<Closeness> {
        let (c, f) = self.centers.dim();
        ensure!(
            c > 0 && points.ncols() == f && self.covariances.dim() == (c, f, f),
            "the points and the clusters must have the same features"
        );
        let exponent = 1.5f64.max((f as f64 + 1.0) / 2.0);
        let zeros = || memory::array((points.nrows(), c), std::iter::repeat(0.0));
        let (mut ln_mu, mut squared_distances) = (zeros(), zeros());
        for k in 0..c {
            context.check()?;
            let covariance = matrices::to_matrix(self.covariances.index_axis(Axis(0), k));
            let factor = matrices::cholesky(covariance.as_ref()).ok_or_else(|| {
                Error::Invalid(format!("the covariance of cluster {k} is not positive definite"))
            })?;
            let ln_root_determinant: f64 = (0..f).map(|i| factor[(i, i)].ln()).sum();
            let mut whitened = offsets(points, self.centers.row(k));
            matrices::divide_by_lower(&mut whitened, factor.as_ref());
            for point in 0..points.nrows() {
                let squared: f64 = whitened.col_as_slice(point).iter().map(|z| z * z).sum();
                squared_distances[[point, k]] = squared;
                ln_mu[[point, k]] = -exponent * squared.ln_1p() - ln_root_determinant;
            }
        }
        Ok(Closeness { ln_mu, squared_distances })
    }

    /// Iterates until nothing moves by more than `tol`. Returns the steps taken, if it did.
    pub fn fit(
        &mut self,
        points: ArrayView2<f64>,
        weights: ArrayView1<f64>,
        tol: f64,
        max_iter: usize,
        context: &Context,
    ) -> Result<Option<usize>> {
        ensure!(weights.len() == points.nrows(), "each point needs a weight");
        for step in 1..=max_iter {
            let old = Self::copy(self.centers.view(), self.covariances.view());
            self.update(points, weights, context)?;
            let new = self.centers.iter().chain(&self.covariances);
            if new
                .zip(old.centers.iter().chain(&old.covariances))
                .all(|(a, b)| (a - b).abs() <= tol)
            {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    fn update(
        &mut self,
        points: ArrayView2<f64>,
        weights: ArrayView1<f64>,
        context: &Context,
    ) -> Result<()> {
        let mut pulls = self.closeness(points, context)?.ln_mu;
        for (mut pull, weight) in pulls.rows_mut().into_iter().zip(weights) {
            let greatest = pull.fold(f64::MIN, |a, &b| a.max(b));
            pull.mapv_inplace(|ln_mu| (ln_mu - greatest).exp());
            let total = pull.sum();
            pull.mapv_inplace(|mu| weight * (mu / total).powi(2));
        }
        let f = points.ncols();
        for (k, pull) in pulls.axis_iter(Axis(1)).enumerate() {
            let mass = pull.sum();
            if mass <= 0.0 {
                continue;
            }
            let mut center = self.centers.row_mut(k);
            center.fill(0.0);
            points.rows().into_iter().zip(pull).for_each(|(x, w)| center.scaled_add(w / mass, &x));
            let mut scaled = offsets(points, center.view());
            for (point, weight) in pull.iter().enumerate() {
                let root = (weight / mass).sqrt();
                scaled.col_as_slice_mut(point).iter_mut().for_each(|offset| *offset *= root);
            }
            let mut covariance = matrices::from_fn(f, f, |i, j| if i == j { RIDGE } else { 0.0 });
            matrices::add_product(&mut covariance, scaled.as_ref(), scaled.transpose());
            let mut stored = self.covariances.index_axis_mut(Axis(0), k);
            stored.indexed_iter_mut().for_each(|((i, j), entry)| *entry = covariance[(i, j)]);
        }
        Ok(())
    }
}
