//! The training matrix [H T] of hidden outputs and targets, centred, in blocks of rows.
//!
//! Centring stands for the intercept. Blocks depend on the data's shape alone and their sums
//! are added in order, so the number of threads never changes a result.

use faer::{Mat, MatRef};
use ndarray::{Array1, ArrayView2, Axis};

use super::layer::{BLOCK_ROWS, Layer, Readout};
use crate::error::ensure;
use crate::{Context, Result, matrices, simd};

pub struct Design {
    pub blocks: Vec<Mat<f64>>,
    means: Vec<f64>,
    pub rows: usize,
    pub neurons: usize,
    pub targets: usize,
}

impl Design {
    pub fn new(
        layer: &Layer,
        inputs: ArrayView2<f64>,
        targets: ArrayView2<f64>,
        context: &Context,
    ) -> Result<Self> {
        layer.check(inputs.ncols())?;
        let (rows, neurons) = (inputs.nrows(), layer.neurons());
        ensure!(
            rows > 0 && neurons > 0 && targets.nrows() == rows && targets.ncols() > 0,
            "a network needs rows, neurons, and a target for each row"
        );
        let width = neurons + targets.ncols();
        let pieces = inputs
            .axis_chunks_iter(Axis(0), BLOCK_ROWS)
            .zip(targets.axis_chunks_iter(Axis(0), BLOCK_ROWS));
        let filled = context.map(pieces.collect(), |(inputs, targets)| {
            let mut block = layer.activate(inputs, targets.ncols(), context)?;
            for ((row, target), &value) in targets.indexed_iter() {
                block[(row, neurons + target)] = value;
            }
            let sums: Vec<f64> = (0..width).map(|j| simd::sum(block.col_as_slice(j))).collect();
            Ok((block, sums))
        })?;
        let (mut blocks, sums): (Vec<_>, Vec<_>) = filled.into_iter().unzip();
        let means: Vec<f64> = (0..width)
            .map(|j| sums.iter().map(|block| block[j]).sum::<f64>() / rows as f64)
            .collect();
        ensure!(means.iter().all(|mean| mean.is_finite()), "inputs and targets must be finite");
        context.map(blocks.iter_mut().collect(), |block| {
            for (j, mean) in means.iter().enumerate() {
                block.col_as_slice_mut(j).iter_mut().for_each(|value| *value -= mean);
            }
            Ok(())
        })?;
        Ok(Self { blocks, means, rows, neurons, targets: targets.ncols() })
    }

    /// The symmetric matrix whose lower triangle `add` builds up, block by block.
    pub fn symmetric_sum(
        &self,
        size: usize,
        context: &Context,
        add: impl Fn(&mut Mat<f64>, &Mat<f64>) + Sync,
    ) -> Result<Mat<f64>> {
        // Each share has a sum of its own. Together they stay under a quarter of the blocks' size.
        let shares = (self.rows / (4 * size.max(BLOCK_ROWS))).clamp(1, 32);
        let shares = self.blocks.chunks(self.blocks.len().div_ceil(shares));
        let mut sums = context.map(shares.collect(), |blocks| {
            let mut sum = matrices::zeros(size, size);
            for block in blocks {
                context.check()?;
                add(&mut sum, block);
            }
            Ok(sum)
        })?;
        let mut total = sums.swap_remove(0);
        sums.iter().for_each(|sum| total += sum);
        for j in 0..size {
            context.check()?;
            (0..j).for_each(|i| total[(i, j)] = total[(j, i)]);
        }
        Ok(total)
    }

    /// The chosen columns, all rows together.
    pub fn stacked(&self, first: usize, count: usize, context: &Context) -> Result<Mat<f64>> {
        let mut stacked = matrices::zeros(self.rows, count);
        for (index, block) in self.blocks.iter().enumerate() {
            context.check()?;
            let mut rows = stacked.subrows_mut(index * BLOCK_ROWS, block.nrows());
            rows.copy_from(block.subcols(first, count));
        }
        Ok(stacked)
    }

    /// Adds the intercept to weights that were found for the centred `neurons`.
    pub fn readout(&self, neurons: &[usize], weights: MatRef<f64>) -> Readout {
        let intercept = Array1::from_shape_fn(self.targets, |target| {
            let terms = neurons.iter().zip(weights.col(target).iter());
            self.means[self.neurons + target] - terms.map(|(&j, w)| self.means[j] * w).sum::<f64>()
        });
        Readout { weights: matrices::to_array(weights), intercept }
    }
}
