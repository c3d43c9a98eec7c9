//! How much of a continuous target's squared error the bins remove.

use super::candidates::{Candidates, Measure};
use crate::data::amounts::Moments;

/// Cells whose means are measured from the whole's in its standard deviations, so that nothing
/// depends on the target's unit. A bin's level is its mean, and its value is its term of R².
pub struct Explained {
    weights_below: Vec<f64>,
    /// The weighted sum of those means below each cell edge.
    sums_below: Vec<f64>,
}

impl Explained {
    /// `None` if the target is constant.
    pub fn new(cells: &[Moments]) -> Option<Self> {
        let whole = Moments::pooled(cells);
        let deviation =
            (whole.squares > 0.0).then(|| whole.squares.sqrt() / whole.weight.sqrt())?;
        let (mut weights_below, mut sums_below) = (vec![0.0], vec![0.0]);
        for (index, cell) in cells.iter().enumerate() {
            weights_below.push(weights_below[index] + cell.weight);
            sums_below.push(sums_below[index] + cell.weight * (cell.mean - whole.mean) / deviation);
        }
        Some(Self { weights_below, sums_below })
    }

    /// The level and value of the bins that start at 0, 1, … and have this end.
    #[inline(always)]
    pub fn ending_at(&self, end: usize) -> impl Iterator<Item = (f64, f64)> {
        let (weight, sum) = (self.weights_below[end], self.sums_below[end]);
        let per_weight = 1.0 / self.total_weight();
        self.weights_below.iter().zip(&self.sums_below).map(move |(weight_below, sum_below)| {
            let mean = (sum - sum_below) / (weight - weight_below);
            (mean, (sum - sum_below) * per_weight * mean)
        })
    }
}

impl Measure for Explained {
    fn weights_below(&self) -> &[f64] {
        &self.weights_below
    }

    #[inline(always)]
    fn judge(&self, end: usize, bins: &mut Candidates) {
        for ((low, value), judged) in
            bins.lows.iter_mut().zip(&mut bins.values).zip(self.ending_at(end))
        {
            (*low, *value) = judged;
        }
        bins.highs.copy_from_slice(&bins.lows);
    }
}
