//! Leave-one-out errors (PRESS) of every prefix of the ranked neurons, from one QR factorisation.
//!
//! With H = QR, a prefix's leverages and fitted values are running sums over the columns of Q,
//! and a row's leave-one-out residual is its residual over its slack, 1 − leverage. A ridge
//! penalty is the same factorisation with √alpha·I stacked under H. R comes from the Gram matrix
//! that the ranking has already paid for (Cholesky QR), and Q = H·R⁻¹ is made a block at a time.

use faer::{Mat, MatRef};

use super::decomposing::{failure, stoppable};
use super::design::Design;
use super::selection::MIN_SLACK;
use crate::matrices::{self, add_gram, product, product_with_upper};
use crate::{Context, Result, simd};

/// Cholesky QR leaves Q orthogonal to about 1e-16 times the squared norm of R⁻¹, taken for
/// unit-length neurons. Beyond this bound a second round restores what was lost.
const MAX_AMPLIFICATION: f64 = 1e5;

pub struct Prefixes<'a> {
    design: &'a Design,
    ranking: &'a [usize],
    /// R⁻¹.
    inverse: Mat<f64>,
    /// QᵀT.
    gains: Mat<f64>,
}

pub struct LeaveOneOut {
    /// The mean squared residual of each prefix, from the intercept alone upward.
    pub errors: Vec<f64>,
    /// The longest prefix's residuals, rows by targets, in the design's blocks.
    pub residuals: Vec<Mat<f64>>,
}

impl<'a> Prefixes<'a> {
    pub fn new(
        design: &'a Design,
        gram: &Mat<f64>,
        ranking: &'a [usize],
        alpha: f64,
        context: &Context,
    ) -> Result<Self> {
        let size = ranking.len();
        let operations = (size as f64).powi(3);
        let penalized = matrices::from_fn(size, size, |i, j| {
            gram[(ranking[i], ranking[j])] + if i == j { alpha } else { 0.0 }
        });
        let mut inverse =
            stoppable(context, operations, move || inverse_cholesky(penalized.as_ref()))?;
        let squared_lengths: Vec<f64> = ranking.iter().map(|&j| gram[(j, j)]).collect();
        let amplification: f64 = (0..size)
            .map(|j| simd::sum_pairs(inverse.col_as_slice(j), &squared_lengths, |a, b| a * a * b))
            .sum();
        if amplification > MAX_AMPLIFICATION {
            let overlaps = design.symmetric_sum(size, context, |sum, block| {
                add_gram(sum, basis(block, ranking, &inverse).as_ref(), 1.0);
            })?;
            inverse = stoppable(context, operations, move || {
                let mut overlaps = matrices::copy(overlaps.as_ref());
                if alpha > 0.0 {
                    add_gram(&mut overlaps, inverse.as_ref(), alpha);
                }
                let correction = inverse_cholesky(overlaps.as_ref())?;
                Ok(product_with_upper(inverse.as_ref(), correction.as_ref()))
            })?;
        }
        let cross = matrices::from_fn(size, design.targets, |i, target| {
            gram[(ranking[i], design.neurons + target)]
        });
        let gains = product(inverse.transpose(), cross.as_ref());
        Ok(Self { design, ranking, inverse, gains })
    }

    /// The output weights of the first `length` neurons.
    pub fn weights(&self, length: usize) -> Mat<f64> {
        product(self.inverse.submatrix(0, 0, length, length), self.gains.subrows(0, length))
    }

    /// Scores the prefixes of up to `length` neurons.
    pub fn leave_one_out(&self, length: usize, context: &Context) -> Result<LeaveOneOut> {
        let scored = context.map(self.design.blocks.iter().collect(), |block| {
            let q = basis(block, &self.ranking[..length], &self.inverse);
            let targets = matrices::copy(block.subcols(self.design.neurons, self.design.targets));
            Ok(simd::run(
                #[inline(always)]
                || self.score_block(&q, targets),
            ))
        })?;
        let (sums, residuals): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        let cells = (self.design.rows * self.design.targets) as f64;
        let mean = |prefix: usize| sums.iter().map(|block| block[prefix]).sum::<f64>() / cells;
        Ok(LeaveOneOut { errors: (0..=length).map(mean).collect(), residuals })
    }

    /// Each prefix's sum of squares, and the longest prefix's leave-one-out residuals.
    #[inline(always)]
    fn score_block(&self, q: &Mat<f64>, mut residuals: Mat<f64>) -> (Vec<f64>, Mat<f64>) {
        let mut slacks = vec![self.intercept_slack(); q.nrows()];
        let mut inflations = slacks.clone();
        let mut sums = vec![0.0; q.ncols() + 1];
        for (prefix, sum) in sums.iter_mut().enumerate() {
            if let Some(last) = prefix.checked_sub(1) {
                let column = q.col_as_slice(last);
                for (slack, entry) in slacks.iter_mut().zip(column) {
                    *slack -= entry * entry;
                }
                for target in 0..residuals.ncols() {
                    let gain = self.gains[(last, target)];
                    for (residual, entry) in
                        residuals.col_as_slice_mut(target).iter_mut().zip(column)
                    {
                        *residual -= gain * entry;
                    }
                }
            }
            for (inflation, &slack) in inflations.iter_mut().zip(&slacks) {
                *inflation = if slack > MIN_SLACK { 1.0 / slack } else { 0.0 };
            }
            for target in 0..residuals.ncols() {
                let column = residuals.col_as_slice(target);
                *sum += simd::sum_pairs(column, &inflations, |a, b| (a * b) * (a * b));
            }
        }
        for target in 0..residuals.ncols() {
            for (residual, inflation) in
                residuals.col_as_slice_mut(target).iter_mut().zip(&inflations)
            {
                *residual *= inflation;
            }
        }
        for row in (0..q.nrows()).filter(|&row| slacks[row] <= MIN_SLACK) {
            self.score_lone_row(q, row, &mut sums, &mut residuals);
        }
        (sums, residuals)
    }

    /// Scores a row from the neuron that takes its last slack, as does a bin with one row in it.
    ///
    /// The usual formula is 0/0 there. Without the row that neuron depends on the earlier ones,
    /// so a refit skips it, and misses the row by the neuron's weight over the weight that the
    /// neuron has in the combination that singles the row out.
    fn score_lone_row(&self, q: &Mat<f64>, row: usize, sums: &mut [f64], residuals: &mut Mat<f64>) {
        let mut slack = self.intercept_slack();
        let exhausts = |&neuron: &usize| {
            slack -= q[(row, neuron)] * q[(row, neuron)];
            slack <= MIN_SLACK
        };
        let Some(skipped) = (0..q.ncols()).find(exhausts) else { return };
        let singling_weight = self.inverse[(skipped, skipped)] * q[(row, skipped)];
        for target in 0..residuals.ncols() {
            let mut residual = 0.0;
            for last in skipped..q.ncols() {
                residual +=
                    self.inverse[(skipped, last)] * self.gains[(last, target)] / singling_weight;
                sums[last + 1] += residual * residual;
            }
            residuals[(row, target)] = residual;
        }
    }

    fn intercept_slack(&self) -> f64 {
        1.0 - 1.0 / self.design.rows as f64
    }
}

fn inverse_cholesky(gram: MatRef<f64>) -> Result<Mat<f64>> {
    matrices::inverse_cholesky(gram).ok_or_else(|| failure("Cholesky"))
}

/// A block's rows of Q, for the leading `neurons` of the ranking.
fn basis(block: &Mat<f64>, neurons: &[usize], inverse: &Mat<f64>) -> Mat<f64> {
    let mut ranked = matrices::zeros(block.nrows(), neurons.len());
    for (position, &neuron) in neurons.iter().enumerate() {
        ranked.col_as_slice_mut(position).copy_from_slice(block.col_as_slice(neuron));
    }
    product_with_upper(ranked.as_ref(), inverse.submatrix(0, 0, neurons.len(), neurons.len()))
}
