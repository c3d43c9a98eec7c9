//! The dense matrix operations that we need from faer, with allocations that can be refused.

use std::cell::Cell;
use std::sync::LazyLock;

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::svd::{ComputeSvdVectors::Thin, svd, svd_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2};

use crate::{memory, simd};

pub fn from_fn(rows: usize, columns: usize, entry: impl FnMut(usize, usize) -> f64) -> Mat<f64> {
    let mut matrix = Mat::new();
    memory::granted(matrix.try_reserve(rows, columns));
    matrix.resize_with(rows, columns, entry);
    matrix
}

pub fn zeros(rows: usize, columns: usize) -> Mat<f64> {
    from_fn(rows, columns, |_, _| 0.0)
}

pub fn copy(matrix: MatRef<f64>) -> Mat<f64> {
    from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

pub fn to_matrix(array: ArrayView2<f64>) -> Mat<f64> {
    from_fn(array.nrows(), array.ncols(), |i, j| array[[i, j]])
}

pub fn to_array(matrix: MatRef<f64>) -> Array2<f64> {
    memory::array(matrix.shape(), matrix.row_iter().flat_map(|row| row.iter().copied()))
}

/// A thread's first product takes a buffer of twice a core's share of the last cache, and ends
/// the process if that is refused. So a small product goes first, with the buffer prepaid.
fn prepare_thread() {
    thread_local!(static PREPARED: Cell<bool> = const { Cell::new(false) });
    // faer does not tell the share. This bound allows for eight threads that count as one core.
    static BOUND: LazyLock<usize> = LazyLock::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let share = gemm_common::cache::CACHE_INFO[2].cache_bytes / (threads / 8).max(1);
        (2 * share + (1 << 20)).max(32 << 20)
    });
    if !PREPARED.get() {
        let (factor, mut result) = (zeros(24, 24), zeros(24, 24));
        memory::prepaid(*BOUND, || {
            matmul(&mut result, Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        });
        PREPARED.set(true);
    }
}

/// Every operation that may multiply matrices goes through this.
fn multiplying<R>(operation: impl FnOnce() -> R) -> R {
    prepare_thread();
    let result = operation();
    simd::release_wide_registers();
    result
}

pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut result = zeros(left.nrows(), right.ncols());
    multiplying(|| matmul(&mut result, Accum::Replace, left, right, 1.0, Par::Seq));
    result
}

pub fn add_product(sum: &mut Mat<f64>, left: MatRef<f64>, right: MatRef<f64>) {
    multiplying(|| matmul(sum, Accum::Add, left, right, 1.0, Par::Seq));
}

/// [`product`] at half the cost, for an upper triangular right factor.
pub fn product_with_upper(left: MatRef<f64>, upper: MatRef<f64>) -> Mat<f64> {
    let mut result = zeros(left.nrows(), upper.ncols());
    write_product_with_upper(result.as_mut(), left, upper);
    result
}

pub fn write_product_with_upper(result: MatMut<f64>, left: MatRef<f64>, upper: MatRef<f64>) {
    use BlockStructure::{Rectangular, TriangularUpper};
    multiplying(|| {
        triangular::matmul(
            result,
            Rectangular,
            Accum::Replace,
            left,
            Rectangular,
            upper,
            TriangularUpper,
            1.0,
            Par::Seq,
        )
    });
}

/// Adds factor·AᵀA to the lower triangle of `sum`.
pub fn add_gram(sum: &mut Mat<f64>, a: MatRef<f64>, factor: f64) {
    use BlockStructure::{Rectangular, TriangularLower};
    multiplying(|| {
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
        )
    });
}

/// The lower triangular L with LLᵀ = `matrix`, of which the lower triangle is read. What lies
/// above L's diagonal is arbitrary. `None` unless the matrix is positive definite.
pub fn cholesky(matrix: MatRef<f64>) -> Option<Mat<f64>> {
    let mut factor = copy(matrix);
    let needed = cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default());
    let mut scratch = memory::granted(MemBuffer::try_new(needed));
    let stack = MemStack::new(&mut scratch);
    multiplying(|| {
        cholesky_in_place(factor.as_mut(), Default::default(), Par::Seq, stack, Default::default())
    })
    .ok()?;
    Some(factor)
}

/// Replaces `matrix` by L⁻¹·`matrix`.
pub fn divide_by_lower(matrix: &mut Mat<f64>, lower: MatRef<f64>) {
    multiplying(|| solve_lower_triangular_in_place(lower, matrix.as_mut(), Par::Seq));
}

/// R⁻¹ for the upper triangular R with RᵀR = `gram`. See [`cholesky`].
pub fn inverse_cholesky(gram: MatRef<f64>) -> Option<Mat<f64>> {
    let factor = cholesky(gram)?;
    let mut inverse = zeros(gram.nrows(), gram.ncols());
    multiplying(|| {
        invert_lower_triangular(inverse.as_mut().transpose_mut(), factor.as_ref(), Par::Seq)
    });
    Some(inverse)
}

/// U·diag(values)·Vᵀ, with as many values as the shorter side is long.
pub struct Svd {
    pub u: Mat<f64>,
    pub values: Diag<f64>,
    pub v: Mat<f64>,
}

/// `None` if the iteration does not converge.
pub fn thin_svd(matrix: MatRef<f64>) -> Option<Svd> {
    let (rows, columns) = matrix.shape();
    let size = rows.min(columns);
    let (mut u, mut values, mut v) = (zeros(rows, size), Diag::zeros(size), zeros(columns, size));
    let needed = svd_scratch::<f64>(rows, columns, Thin, Thin, Par::Seq, Default::default());
    let mut scratch = memory::granted(MemBuffer::try_new(needed));
    let (left, right, stack) = (Some(u.as_mut()), Some(v.as_mut()), MemStack::new(&mut scratch));
    multiplying(|| svd(matrix, values.as_mut(), left, right, Par::Seq, stack, Default::default()))
        .ok()?;
    Some(Svd { u, values, v })
}
