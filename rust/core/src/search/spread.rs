//! Cells of a continuous target, with the squares that a test of two means needs.

use super::readings::{Comparable, Reading};
use crate::data::amounts::Moments;

/// A bin's level is its mean, in standard deviations from the whole's, and its value its term of R².
pub struct Spread {
    weights_below: Vec<f64>,
    /// The weighted sums of the levels and of their squares below each cell edge.
    sums_below: Vec<[f64; 2]>,
    per_weight: f64,
}

impl Spread {
    /// The target must not be constant.
    pub fn new(cells: &[Moments]) -> Self {
        let whole = Moments::pooled(cells);
        let deviation = whole.squares.sqrt() / whole.weight.sqrt();
        let (mut weights_below, mut sums_below) = (vec![0.0], vec![[0.0; 2]]);
        for (index, cell) in cells.iter().enumerate() {
            let (level, [sum, squares]) = ((cell.mean - whole.mean) / deviation, sums_below[index]);
            let about_mean = cell.squares / deviation / deviation + cell.weight * level * level;
            weights_below.push(weights_below[index] + cell.weight);
            sums_below.push([sum + cell.weight * level, squares + about_mean]);
        }
        Self { weights_below, sums_below, per_weight: 1.0 / whole.weight }
    }
}

impl Comparable for Spread {
    fn edges(&self) -> &[f64] {
        &self.weights_below
    }

    #[inline(always)]
    fn reading(&self, start: usize, end: usize) -> Reading {
        let weight = self.weights_below[end] - self.weights_below[start];
        let (below, through) = (self.sums_below[start], self.sums_below[end]);
        let (sum, squares) = (through[0] - below[0], through[1] - below[1]);
        let mean = sum / weight;
        let squares = (squares - sum * mean).max(0.0) * self.per_weight;
        Reading { low: mean, high: mean, mean, share: weight * self.per_weight, squares }
    }

    #[inline(always)]
    fn value(&self, start: usize, end: usize) -> f64 {
        let Reading { mean, share, .. } = self.reading(start, end);
        share * mean * mean
    }
}
