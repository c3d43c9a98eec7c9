//! Where a column of two classes is likeliest to be cut.
//!
//! The best cut in a stretch is mostly at a sharp corner of the running count of events. Cells of
//! equal frequency miss these corners, and under constraints that can cost a whole bin.

use std::ops::Range;

use crate::data::Summary;
use crate::search::TIE;
use crate::{Context, Result, memory};

/// The tree's leaves have at least this share of the weight, which bounds their number.
const LEAST_LEAF: f64 = 1.0 / 128.0;

/// The weight of all rows and of class 1 below each value, as shares of the whole weight.
pub struct RunningCounts(Vec<[f64; 2]>);

impl RunningCounts {
    pub fn of(summary: &Summary) -> Self {
        let (mut below, mut sums) = (memory::with_capacity(summary.len() + 1), [0.0; 2]);
        below.push(sums);
        for cell in 0..summary.len() {
            for (class, weight) in summary.entries(cell..cell + 1) {
                sums = [sums[0] + weight, sums[1] + weight * class as f64];
            }
            below.push(sums);
        }
        below.iter_mut().for_each(|weights| *weights = weights.map(|weight| weight / sums[0]));
        Self(below)
    }

    /// The values at which cells should start: these, the sharpest corner between each two of
    /// them, and the cuts of a Gini tree whose leaves have at least this share of the weight.
    pub fn with_corners(
        &self,
        mut starts: Vec<usize>,
        min_share: f64,
        context: &Context,
    ) -> Result<Vec<usize>> {
        let n_values = self.0.len() - 1;
        let edges = [&[0], &starts[..], &[n_values]].concat();
        let corner = |cell: &[usize]| self.best_cut(cell[0]..cell[1], |_, _| Some(1.0));
        starts.extend(edges.windows(2).filter_map(corner));
        let least = min_share.max(LEAST_LEAF * (1.0 - 1e-12));
        let gini = |left: f64, right: f64| (left.min(right) >= least).then_some(left * right);
        let mut nodes = Vec::from([(0, n_values)]);
        while let Some((start, end)) = nodes.pop() {
            context.check()?;
            if let Some(cut) = self.best_cut(start..end, gini) {
                starts.push(cut);
                nodes.extend([(start, cut), (cut, end)]);
            }
        }
        starts.sort_unstable();
        starts.dedup();
        Ok(starts)
    }

    /// The first cut with the greatest squared excess of events below it, over what `divisor`
    /// gives for the weights of its two sides.
    fn best_cut(
        &self,
        values: Range<usize>,
        divisor: impl Fn(f64, f64) -> Option<f64>,
    ) -> Option<usize> {
        let (first, last) = (self.0[values.start], self.0[values.end]);
        let rate = (last[1] - first[1]) / (last[0] - first[0]);
        let scores = (values.start + 1..values.end).filter_map(|cut| {
            let [weight, events] = self.0[cut];
            let excess = events - first[1] - rate * (weight - first[0]);
            Some((cut, excess.abs() / divisor(weight - first[0], last[0] - weight)?.sqrt()))
        });
        let best = scores.clone().map(|(_, score)| score).fold(0.0, f64::max);
        scores.into_iter().find(|&(_, score)| score >= best - TIE).map(|(cut, _)| cut)
    }
}
