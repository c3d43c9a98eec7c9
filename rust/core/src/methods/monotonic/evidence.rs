//! Cells of two classes. A bin's level is its rate of class 1, and its value its information value.

use crate::data::{Blocks, Position};
use crate::search::candidates::{Candidates, Measure};
use crate::search::readings::{Comparable, Reading};
use crate::simd;
use crate::special_functions::n_ln_n;

/// What the weight of evidence takes a count of 0 for.
const HALF_A_ROW: f64 = 0.5;

pub struct Evidence {
    weights_below: Vec<f64>,
    /// Each class's weight below each cell edge.
    counts_below: [Vec<f64>; 2],
    scoring: Scoring,
}

#[derive(Clone, Copy)]
struct Scoring {
    /// One over each class's weight.
    per_count: [f64; 2],
    per_weight: f64,
    /// The rates at which the weight of evidence is 0, in order: among the rows of the fit, and
    /// among all rows, which is how tables show it.
    neutral_rates: [f64; 2],
    min_class_size: f64,
}

#[inline(always)]
fn padded(count: f64) -> f64 {
    if count > 0.0 { count } else { HALF_A_ROW }
}

impl Scoring {
    /// A pure bin reaches from its own rate to the one that its weight of evidence shows.
    #[inline(always)]
    fn levels(self, zeros: f64, ones: f64) -> (f64, f64) {
        let rate = padded(ones) / (padded(zeros) + padded(ones));
        match (zeros > 0.0, ones > 0.0) {
            (true, true) => (rate, rate),
            (true, false) => (0.0, simd::min(rate, self.neutral_rates[1])),
            (false, _) => (simd::max(rate, self.neutral_rates[0]), 1.0),
        }
    }

    #[inline(always)]
    fn value(self, zeros: f64, ones: f64) -> f64 {
        let shares = [padded(zeros) * self.per_count[0], padded(ones) * self.per_count[1]];
        let (gap, odds) = (shares[0] - shares[1], shares[0] / shares[1]);
        // Half a row must not make a bin lean toward the class that it lacks.
        let misleads = ((zeros == 0.0) & (gap > 0.0)) | ((ones == 0.0) & (gap < 0.0));
        let value = if misleads { 0.0 } else { gap * (n_ln_n(odds) / odds) };
        if simd::min(zeros, ones) < self.min_class_size { f64::NEG_INFINITY } else { value }
    }
}

impl Evidence {
    pub fn new(blocks: &Blocks, edges: &[Position], min_class_size: f64) -> Self {
        let (mut totals, mut counts_below) = ([0.0; 2], [vec![0.0], vec![0.0]]);
        let mut weights_below = vec![0.0];
        for cell in edges.windows(2) {
            for (class, count) in blocks.counts(&(cell[0]..cell[1])).into_iter().enumerate() {
                totals[class] += count;
                counts_below[class].push(totals[class]);
            }
            weights_below.push(totals[0] + totals[1]);
        }
        let (aside, _) = blocks.cells().aside.as_chunks::<2>();
        let all = aside.iter().fold(totals, |all, kind| [all[0] + kind[0], all[1] + kind[1]]);
        let [fitted, shown] = [totals, all].map(|counts| counts[1] / (counts[0] + counts[1]));
        let scoring = Scoring {
            per_count: totals.map(f64::recip),
            per_weight: 1.0 / (totals[0] + totals[1]),
            neutral_rates: [fitted.min(shown), fitted.max(shown)],
            min_class_size,
        };
        Self { weights_below, counts_below, scoring }
    }

    #[inline(always)]
    fn counts(&self, start: usize, end: usize) -> (f64, f64) {
        let [zeros, ones] = &self.counts_below;
        (zeros[end] - zeros[start], ones[end] - ones[start])
    }
}

impl Measure for Evidence {
    fn weights_below(&self) -> &[f64] {
        &self.weights_below
    }

    #[inline(always)]
    fn judge(&self, end: usize, bins: &mut Candidates) {
        let [zeros, ones] = &self.counts_below;
        let (at_end, scoring) = ([zeros[end], ones[end]], self.scoring);
        let fields = bins.lows.iter_mut().zip(&mut bins.highs).zip(&mut bins.values);
        for (((low, high), value), (zeros, ones)) in fields.zip(zeros.iter().zip(ones)) {
            let (zeros, ones) = (at_end[0] - zeros, at_end[1] - ones);
            (*low, *high) = scoring.levels(zeros, ones);
            *value = scoring.value(zeros, ones);
        }
    }
}

impl Comparable for Evidence {
    fn edges(&self) -> &[f64] {
        &self.weights_below
    }

    #[inline(always)]
    fn reading(&self, start: usize, end: usize) -> Reading {
        let ((zeros, ones), per_weight) = (self.counts(start, end), self.scoring.per_weight);
        let ((low, high), mean) = (self.scoring.levels(zeros, ones), ones / (zeros + ones));
        let (share, squares) = ((zeros + ones) * per_weight, zeros * per_weight * mean);
        Reading { low, high, mean, share, squares }
    }

    #[inline(always)]
    fn value(&self, start: usize, end: usize) -> f64 {
        let (zeros, ones) = self.counts(start, end);
        self.scoring.value(zeros, ones)
    }
}
