//! A term that is a few flat blocks of cells, as where a rule or a threshold is at work.
//!
//! A smooth prior would blur its jumps, and would take them for a reason to follow the noise
//! everywhere else. So blocks replace that prior where the data speak for them.

use super::model::Model;
use super::posterior::{Posterior, ridge};
use super::quadratic::{Quadratic, sum_by};
use super::segments::Problem;
use super::selection::SCALES;
use crate::parameters::with_slack;
use crate::{Context, Result, memory};

/// The most blocks along one column.
pub const MAX_BLOCKS: usize = 5;
/// A lighter block might hold nothing but an outlier.
const MIN_SHARE: f64 = 0.02;
const MIN_WEIGHT: f64 = 10.0;
/// The log-likelihood that a block must gain in the search, beside the choice of its place.
pub const BLOCK_COST: f64 = 2.0;

/// The log Bayes factor by which blocks must win.
const MARGIN: f64 = 2.0;
/// The most variance that a block's rows may show, over what the model expects.
const MAX_NOISE: f64 = 2.0;

pub struct Sharp {
    /// The block of each cell.
    blocks: Vec<usize>,
    variance: f64,
}

impl Sharp {
    /// These blocks, if their log Bayes factor against one value, less `choice`, is above `rival`.
    pub fn if_better(
        blocks: Vec<usize>,
        cells: &[Vec<Quadratic>],
        choice: f64,
        rival: f64,
    ) -> Option<Self> {
        let sums: Vec<_> = cells.iter().map(|cells| sum_by(cells, &blocks)).collect();
        let at = |variance: f64| {
            (sums.iter().map(|sums| ridge(sums, variance).evidence).sum::<f64>(), variance)
        };
        let scales = [4.0].into_iter().chain(SCALES);
        let (evidence, variance) = scales.map(at).reduce(|a, b| if b.0 > a.0 { b } else { a })?;
        (sums[0].len() > 1 && evidence - choice > rival + MARGIN)
            .then_some(Self { blocks, variance })
    }

    /// The best runs of these ordered cells, if they beat the smooth prior's evidence.
    pub fn of_runs(
        cells: &[Vec<Quadratic>],
        weights: &[f64],
        rival: f64,
        context: &Context,
    ) -> Result<Option<Self>> {
        let n_cells = weights.len();
        let penalty = BLOCK_COST * cells.len() as f64 + libm::log(n_cells as f64);
        let min_weight = min_weight(weights);
        let problem = Problem {
            cells,
            weights,
            penalty,
            min_weight,
            standouts: &[],
            max_bins: usize::MAX,
            trend: None,
        };
        let starts = problem.solve(context)?;
        let blocks =
            (0..n_cells).map(|cell| starts.partition_point(|&start| start <= cell) - 1).collect();
        let found = Self::if_better(blocks, cells, choice(n_cells, starts.len(), true), rival);
        Ok(found.filter(|_| starts.len() <= MAX_BLOCKS && starts.len() < n_cells))
    }

    /// Whether no block is much noisier than the model expects, which would flatter its evidence.
    /// `codes` has the effect's code of each cell.
    pub fn is_even(&self, model: &mut Model, index: usize, codes: &[usize]) -> Result<bool> {
        if model.family.dispersions().is_none() {
            return Ok(true);
        }
        let (residuals, column) = (model.residuals(0)?, &model.effects[index].column);
        let mut by_code = memory::filled(0.0, column.n_codes());
        for (row, residual) in residuals.rows.iter().enumerate() {
            by_code[column.codes.get(row)] +=
                f64::from(residual.seen) - MAX_NOISE * f64::from(residual.expected);
        }
        let mut excesses = vec![0.0; self.blocks.iter().max().map_or(0, |last| last + 1)];
        self.blocks.iter().zip(codes).for_each(|(&block, &code)| excesses[block] += by_code[code]);
        Ok(excesses.iter().all(|&excess| excess <= 0.0))
    }

    /// Each block lies at an independent distance from a common level.
    pub fn posterior(&self, cells: &[Quadratic]) -> Posterior<1> {
        let found = ridge(&sum_by(cells, &self.blocks), self.variance);
        Posterior {
            values: memory::collect(self.blocks.iter().map(|&block| found.values[block])),
            ..found
        }
    }
}

pub fn min_weight(weights: &[f64]) -> f64 {
    with_slack(MIN_WEIGHT.max(MIN_SHARE * weights.iter().sum::<f64>()))
}

/// About the logarithm of the number of ways to join a column's cells into this many blocks.
pub fn choice(n_cells: usize, n_blocks: usize, ordered: bool) -> f64 {
    let (n_cells, n_blocks) = (n_cells.max(1) as f64, n_blocks as f64);
    if ordered {
        (n_blocks - 1.0) * libm::log(n_cells)
    } else {
        (n_cells - 1.0) * libm::log(n_blocks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_is_taken_only_if_it_beats_its_rival() {
        let cell = |at: usize| Quadratic { h: 50.0, b: if at < 3 { 0.0 } else { 50.0 } };
        let (cells, weights) = ([(0..8).map(cell).collect()], [50.0; 8]);
        let found = |rival| Sharp::of_runs(&cells, &weights, rival, &Context::default()).unwrap();
        assert_eq!(found(30.0).unwrap().blocks, [0, 0, 0, 1, 1, 1, 1, 1]);
        assert!(found(50.0).is_none());
    }
}
