//! The few dense matrix operations that the networks need, on faer.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::{Array2, ArrayView2};

use crate::{Context, Error, Result};

pub fn to_matrix(array: ArrayView2<f64>) -> Mat<f64> {
    Mat::from_fn(array.nrows(), array.ncols(), |i, j| array[[i, j]])
}

pub fn to_array(matrix: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |(i, j)| matrix[(i, j)])
}

pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(&mut result, Accum::Replace, left, right, 1.0, Par::Seq);
    result
}

/// [`product`] at half the cost, for an upper triangular right factor.
pub fn product_with_upper(left: MatRef<f64>, upper: MatRef<f64>) -> Mat<f64> {
    use BlockStructure::{Rectangular, TriangularUpper};
    let mut result = Mat::zeros(left.nrows(), upper.ncols());
    triangular::matmul(
        &mut result,
        Rectangular,
        Accum::Replace,
        left,
        Rectangular,
        upper,
        TriangularUpper,
        1.0,
        Par::Seq,
    );
    result
}

/// Adds factor·AᵀA to the lower triangle of `sum`.
pub fn add_gram(sum: &mut Mat<f64>, a: MatRef<f64>, factor: f64) {
    use BlockStructure::{Rectangular, TriangularLower};
    triangular::matmul(
        sum,
        TriangularLower,
        Accum::Add,
        a.transpose(),
        Rectangular,
        a,
        Rectangular,
        factor,
        Par::Seq,
    );
}

/// R⁻¹ for the upper triangular R with RᵀR = `gram`, of which the lower triangle is read.
pub fn inverse_cholesky(gram: MatRef<f64>) -> Result<Mat<f64>> {
    let factor = gram.llt(Side::Lower).map_err(|_| failure("Cholesky"))?;
    let mut inverse = Mat::zeros(gram.nrows(), gram.ncols());
    invert_lower_triangular(inverse.as_mut().transpose_mut(), factor.L(), Par::Seq);
    Ok(inverse)
}

pub fn failure(decomposition: &str) -> Error {
    Error::Invalid(format!(
        "the {decomposition} decomposition of the hidden layer failed; \
         try fewer neurons or another random_state"
    ))
}

/// Runs `work`, of about `operations` multiplications, and still answers a request to stop.
///
/// faer cannot be stopped halfway. Long work therefore gets a thread of its own, which after a
/// stop is left to finish unobserved.
pub fn stoppable<T: Send + 'static>(
    context: &Context,
    operations: f64,
    work: impl Fn() -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    const BRIEF: f64 = 5e8;
    context.check()?;
    if operations < BRIEF {
        return work();
    }
    let work = Arc::new(work);
    let (sender, receiver) = mpsc::channel();
    let handed_over = work.clone();
    if thread::Builder::new().spawn(move || drop(sender.send(handed_over()))).is_err() {
        return work();
    }
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => context.check()?,
            Err(RecvTimeoutError::Disconnected) => return Err(failure("matrix")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_work_gives_its_result() {
        assert_eq!(stoppable(&Context::default(), f64::MAX, || Ok(7)), Ok(7));
    }

    #[test]
    fn a_stop_does_not_wait_for_long_work() {
        let endless = || -> Result<()> {
            loop {
                thread::park();
            }
        };
        assert_eq!(
            stoppable(&Context::new(1, || true), f64::MAX, endless),
            Err(Error::Interrupted)
        );
    }
}
