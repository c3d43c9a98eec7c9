//! The partition of greatest information value whose event rate follows a trend or, for a
//! continuous target, of least squared error whose mean does.

mod corners;
mod evidence;

use serde::Deserialize;

use super::frequency::balanced_positions;
use super::refinement::{COARSE_CELLS, MAX_BLOCKS, amount_positions, best_positions};
use crate::Result;
use crate::bins::Bins;
use crate::data::amounts::{AmountBlocks, AmountSample, Moments};
use crate::data::{Blocks, Position, Sample};
use crate::error::ensure;
use crate::parameters::{Limits, with_slack};
use crate::search::explained::Explained;
use crate::search::readings::Comparable;
use crate::search::sizes::SizeRule;
use crate::search::spread::Spread;
use crate::search::trend::{Contrast, Trend};
use crate::search::{TIE, n_present};
use crate::special_functions::{chi2_threshold, n_ln_n};
use corners::RunningCounts;
use evidence::Evidence;

/// The level of a turn's likelihood-ratio test, with a degree of freedom for each cut that it
/// brings. The level is strict because the search picks the best of many turns.
const TURN_LEVEL: f64 = 0.001;

#[derive(Debug, Deserialize)]
pub struct Monotonic {
    trend: Trend,
    /// The class whose rate follows the trend. A continuous target has none.
    event: Option<usize>,
    #[serde(default)]
    limits: Limits,
    min_class_size: Option<f64>,
    max_pvalue: Option<f64>,
    min_rate_gap: Option<f64>,
    /// What a unit of each class weighed as given. `min_rate_gap` is between the rates as given.
    row_weights: Option<[f64; 2]>,
}

impl Monotonic {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let has_event = matches!(self.event, Some(0 | 1));
        ensure!(sample.n_classes() <= 2 && has_event, "a trend needs two classes");
        let is_constrained =
            self.min_class_size.or(self.max_pvalue).or(self.min_rate_gap).is_some();
        let summary = is_constrained.then(|| sample.summary()).transpose()?;
        let (mut blocks, context) = (sample.blocks(MAX_BLOCKS)?, sample.context);
        let least = with_slack(self.min_class_size.unwrap_or(0.0));
        let totals = blocks.counts(&blocks.whole());
        if n_present(&totals) < 2 || totals.iter().any(|&total| total < 2.0 * least) {
            return sample.cut_blocks(&mut blocks, &[]);
        }
        let total: f64 = totals.iter().sum();
        let coarse_cuts = |blocks: &mut Blocks| {
            let Some(summary) = &summary else { return balanced_positions(blocks, COARSE_CELLS) };
            let all = blocks.positions_in(&blocks.whole())?;
            let index = |cut: &Position| all.partition_point(|position| position <= cut);
            let even = balanced_positions(blocks, COARSE_CELLS / 2)?.iter().map(index).collect();
            let min_share = self.limits.min_weight(total) / total;
            let starts = RunningCounts::of(summary).with_corners(even, min_share, context)?;
            Ok(starts.into_iter().map(|start| all[start - 1]).collect())
        };
        let (rule, max_bins) = (SizeRule::new(self.limits), self.limits.max_bins());
        let positions = self.positions(|trend| {
            // The search follows class 1 whatever the event, so that the event cannot move a cut.
            let trend = if self.event == Some(1) { trend } else { trend.mirrored() };
            let best_starts = |blocks: &mut Blocks, edges: &[Position]| {
                let cells = Evidence::new(blocks, edges, least);
                let sizes = rule.sizes(&cells);
                match self.contrast(&cells) {
                    Some(apart) => {
                        trend.best_distinct_starts(&cells, apart, &sizes, max_bins, context)
                    }
                    None => trend.best_starts(&cells, &sizes, max_bins, context),
                }
            };
            let positions =
                best_positions(&mut blocks, |blocks| blocks, coarse_cuts, 1, best_starts)?;
            Ok((deviance_of_classes(&blocks, &positions), positions))
        })?;
        sample.cut_blocks(&mut blocks, &positions)
    }

    pub fn fit_amounts(&self, sample: &mut AmountSample) -> Result<Bins> {
        for (name, value) in
            [("min_class_size", self.min_class_size), ("min_rate_gap", self.min_rate_gap)]
        {
            ensure!(
                value.is_none(),
                "{name} needs two classes, but the target is continuous. \
                 Use min_bin_size or max_pvalue."
            );
        }
        let (mut column, context) = (sample.blocks(MAX_BLOCKS)?, sample.values.context);
        let (rule, max_bins) = (SizeRule::new(self.limits), self.limits.max_bins());
        let positions = self.positions(|trend| {
            let positions = amount_positions(&mut column, |moments| {
                let Some(explained) = Explained::new(moments) else { return Ok(Vec::new()) };
                let cells = Spread::new(moments);
                let sizes = rule.sizes(&cells);
                match self.contrast(&cells) {
                    Some(apart) => {
                        trend.best_distinct_starts(&cells, apart, &sizes, max_bins, context)
                    }
                    None => trend.best_starts(&explained, &sizes, max_bins, context),
                }
            })?;
            Ok((deviance_of_amounts(&mut column, &positions)?, positions))
        })?;
        sample.cut_blocks(column, &positions)
    }

    /// `search(trend)` gives the deviance and the cuts of the best bins in that trend.
    fn positions(
        &self,
        mut search: impl FnMut(Trend) -> Result<(f64, Vec<Position>)>,
    ) -> Result<Vec<Position>> {
        let (deviance, positions) = search(self.trend)?;
        if self.trend != Trend::Unimodal {
            return Ok(positions);
        }
        let (without_turn, steady) = search(Trend::Auto)?;
        let n_new = positions.iter().filter(|cut| steady.binary_search(cut).is_err()).count();
        let needed = chi2_threshold(TURN_LEVEL, n_new.max(1) as f64);
        Ok(if without_turn - deviance > needed { positions } else { steady })
    }

    /// `None` if neighbours need only follow the trend, for which there is a faster search.
    fn contrast(&self, cells: &impl Comparable) -> Option<Contrast> {
        let chi2 = self.max_pvalue.map_or(0.0, |level| chi2_threshold(level, 1.0));
        let (min_gap, total) = (self.min_rate_gap.unwrap_or(0.0), cells.edges().last()?);
        let odds_factor = self.row_weights.map_or(1.0, |[zeros, ones]| ones / zeros);
        (chi2 > 0.0 || min_gap > 0.0).then(|| Contrast {
            min_gap,
            odds_factor,
            min_chi2: chi2 / total,
        })
    }
}

fn with_ends(blocks: &Blocks, cuts: &[Position]) -> Vec<Position> {
    let whole = blocks.whole();
    [&[whole.start], cuts, &[whole.end]].concat()
}

/// Minus twice the log-likelihood of a rate for each bin.
fn deviance_of_classes(blocks: &Blocks, cuts: &[Position]) -> f64 {
    let of_bin = |bin: &[Position]| {
        let counts = blocks.counts(&(bin[0]..bin[1]));
        n_ln_n(counts.iter().sum()) - counts.iter().map(|&count| n_ln_n(count)).sum::<f64>()
    };
    2.0 * with_ends(blocks, cuts).windows(2).map(of_bin).sum::<f64>()
}

/// The same of a mean for each bin and one normal variance, less that of a single bin.
fn deviance_of_amounts(column: &mut AmountBlocks, cuts: &[Position]) -> Result<f64> {
    if cuts.is_empty() {
        return Ok(0.0);
    }
    let bins = column.between(&with_ends(&column.blocks, cuts))?;
    let (whole, error) = (Moments::pooled(&bins), bins.iter().map(|bin| bin.squares).sum::<f64>());
    Ok(whole.weight * (error / whole.squares).max(TIE).ln())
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
    fn neighbours_stand_apart() {
        // The bins of rates 0.1, 0.4 and 0.9 have the χ² 2.86 and 6.79.
        assert_eq!(cuts(r#"{"trend": "auto", "event": 1, "max_pvalue": 0.1}"#), [1.5, 3.5]);
        assert_eq!(cuts(r#"{"trend": "auto", "event": 1, "max_pvalue": 0.05}"#), [3.5]);
        assert_eq!(cuts(r#"{"trend": "auto", "event": 1, "min_rate_gap": 0.3}"#), [1.5, 3.5]);
        assert_eq!(cuts(r#"{"trend": "auto", "event": 1, "min_rate_gap": 0.31}"#), [3.5]);
        assert_eq!(cuts(r#"{"trend": "auto", "event": 1, "min_class_size": 2}"#), [2.5]);
    }

    #[test]
    fn a_small_bin_without_events_does_not_pass_for_the_safest() {
        // With half an event, the first value's odds are 6 to 1, and the second's 40 to 1.
        let mut sample = counted(&[[3, 0], [40, 1], [10, 30]]);
        let ascending = method::<Monotonic>(r#"{"trend": "ascending", "event": 1}"#);
        assert_eq!(ascending.fit(&mut sample).unwrap().cuts, [2.5]);
    }
}
