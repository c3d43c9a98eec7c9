//! The partition of greatest information value whose event rate follows a trend or, for a
//! continuous target, of least squared error whose mean does.

use serde::Deserialize;

use super::refinement::{MAX_BLOCKS, best_positions, bin_amounts};
use crate::bins::Bins;
use crate::data::amounts::AmountSample;
use crate::data::{Blocks, Position, Sample};
use crate::error::ensure;
use crate::parameters::Limits;
use crate::search::candidates::{Candidates, Measure};
use crate::search::n_present;
use crate::search::trend::Trend;
use crate::special_functions::n_ln_n;
use crate::{Result, simd};

/// What the weight of evidence takes a count of 0 for.
const HALF_A_ROW: f64 = 0.5;

#[derive(Debug, Deserialize)]
pub struct Monotonic {
    trend: Trend,
    /// The class whose rate follows the trend. A continuous target has none.
    event: Option<usize>,
    #[serde(default)]
    limits: Limits,
}

impl Monotonic {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let has_event = matches!(self.event, Some(0 | 1));
        ensure!(sample.n_classes() <= 2 && has_event, "a trend needs two classes");
        let mut blocks = sample.blocks(MAX_BLOCKS)?;
        if n_present(&blocks.counts(&blocks.whole())) < 2 {
            return sample.cut_blocks(&mut blocks, &[]);
        }
        // The search follows class 1 whatever the event, so that the event cannot move a cut.
        let trend = if self.event == Some(1) { self.trend } else { self.trend.mirrored() };
        let positions = best_positions(
            &mut blocks,
            |blocks| blocks,
            1,
            |blocks, edges| {
                trend.best_starts(&Evidence::new(blocks, edges), self.limits, sample.context)
            },
        )?;
        sample.cut_blocks(&mut blocks, &positions)
    }

    pub fn fit_amounts(&self, sample: &mut AmountSample) -> Result<Bins> {
        let context = sample.values.context;
        bin_amounts(sample, |cells| self.trend.best_starts(cells, self.limits, context))
    }
}

/// Cells of two classes. A bin's level is its rate of class 1, and its value its information value.
struct Evidence {
    weights_below: Vec<f64>,
    /// Each class's weight below each cell edge.
    counts_below: [Vec<f64>; 2],
    /// The rates at which the weight of evidence is 0, in order: among the rows of the fit, and
    /// among all rows, which is how tables show it.
    neutral_rates: [f64; 2],
}

impl Evidence {
    fn new(blocks: &Blocks, edges: &[Position]) -> Self {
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
        Self { weights_below, counts_below, neutral_rates: [fitted.min(shown), fitted.max(shown)] }
    }
}

impl Measure for Evidence {
    fn weights_below(&self) -> &[f64] {
        &self.weights_below
    }

    #[inline(always)]
    fn judge(&self, end: usize, bins: &mut Candidates) {
        let [zeros, ones] = &self.counts_below;
        let per_count = [zeros, ones].map(|below| 1.0 / below[self.n_cells()]);
        let (at_end, neutral) = ([zeros[end], ones[end]], self.neutral_rates);
        let fields = bins.lows.iter_mut().zip(&mut bins.highs).zip(&mut bins.values);
        for (((low, high), value), (zeros, ones)) in fields.zip(zeros.iter().zip(ones)) {
            let (zeros, ones) = (at_end[0] - zeros, at_end[1] - ones);
            let padded = |count: f64| if count > 0.0 { count } else { HALF_A_ROW };
            let rate = padded(ones) / (padded(zeros) + padded(ones));
            // A pure bin reaches from its own rate to the one that its weight of evidence shows.
            (*low, *high) = match (zeros > 0.0, ones > 0.0) {
                (true, true) => (rate, rate),
                (true, false) => (0.0, simd::min(rate, neutral[1])),
                (false, _) => (simd::max(rate, neutral[0]), 1.0),
            };
            let shares = [padded(zeros) * per_count[0], padded(ones) * per_count[1]];
            let (gap, odds) = (shares[0] - shares[1], shares[0] / shares[1]);
            // Half a row must not make a bin lean toward the class that it lacks.
            let misleads = ((zeros == 0.0) & (gap > 0.0)) | ((ones == 0.0) & (gap < 0.0));
            *value = if misleads { 0.0 } else { gap * (n_ln_n(odds) / odds) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    /// The event rates are 0.1, 0.5, 0.3 and 0.9.
    fn cuts(parameters: &str) -> Vec<f64> {
        let mut sample = counted(&[[9, 1], [5, 5], [7, 3], [1, 9]]);
        method::<Monotonic>(parameters).fit(&mut sample).unwrap().cuts
    }

    #[test]
    fn the_pair_that_breaks_the_trend_shares_a_bin() {
        assert_eq!(cuts(r#"{"trend": "ascending", "event": 1}"#), [1.5, 3.5]);
        assert_eq!(cuts(r#"{"trend": "descending", "event": 0}"#), [1.5, 3.5]);
        assert!(cuts(r#"{"trend": "descending", "event": 1}"#).is_empty());
    }

    #[test]
    fn a_single_cut_has_the_greatest_information_value() {
        // The cuts 1.5, 2.5 and 3.5 give 0.87, 0.38 and 1.38.
        assert_eq!(cuts(r#"{"trend": "auto", "event": 1, "limits": {"max_bins": 2}}"#), [3.5]);
    }

    #[test]
    fn a_small_bin_without_events_does_not_pass_for_the_safest() {
        // With half an event, the first value's odds are 6 to 1, and the second's 40 to 1.
        let mut sample = counted(&[[3, 0], [40, 1], [10, 30]]);
        let ascending = method::<Monotonic>(r#"{"trend": "ascending", "event": 1}"#);
        assert_eq!(ascending.fit(&mut sample).unwrap().cuts, [2.5]);
    }
}
