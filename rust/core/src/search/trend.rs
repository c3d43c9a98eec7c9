//! The runs of cells of greatest value whose levels, such as event rates, follow a trend.
//!
//! What may follow a bin depends only on where it ends and on its level. So for each end
//! the program keeps a frontier: the best value reached with a last level below any bound.

mod contrasts;

use serde::Deserialize;

use super::candidates::{Candidates, Measure};
use super::frontier::{Frontiers, SAME_LEVEL, UNREACHABLE};
use super::readings::Comparable;
use super::sizes::Sizes;
use super::ties::TIE;
use crate::{Context, Result, simd};
pub use contrasts::Contrast;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    /// Ascending or descending.
    Auto,
    Ascending,
    Descending,
    Peak,
    Valley,
    /// A peak or a valley.
    Unimodal,
}

impl Trend {
    /// The same trend, said of a level that falls where this one rises.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Auto | Self::Unimodal => self,
            Self::Ascending => Self::Descending,
            Self::Descending => Self::Ascending,
            Self::Peak => Self::Valley,
            Self::Valley => Self::Peak,
        }
    }

    /// The first cell of each of the best bins after the first.
    pub fn best_starts(
        self,
        cells: &impl Measure,
        sizes: &Sizes,
        max_bins: usize,
        context: &Context,
    ) -> Result<Vec<usize>> {
        self.best_of(|mirrored, turns| {
            Program { cells, mirrored, turns, sizes }.solve(max_bins, context)
        })
    }

    /// As [`Self::best_starts`], where neighbours must also differ by `contrast`.
    pub fn best_distinct_starts(
        self,
        cells: &impl Comparable,
        contrast: Contrast,
        sizes: &Sizes,
        max_bins: usize,
        context: &Context,
    ) -> Result<Vec<usize>> {
        self.best_of(|mirrored, turns| {
            contrasts::Program { cells, contrast, mirrored, turns, sizes }.solve(max_bins, context)
        })
    }

    /// `solve(mirrored, turns)` gives the value and the starts of the best bins of one shape.
    fn best_of(
        self,
        solve: impl Fn(bool, bool) -> Result<(f64, Vec<usize>)>,
    ) -> Result<Vec<usize>> {
        let turns = matches!(self, Self::Peak | Self::Valley | Self::Unimodal);
        let first = solve(matches!(self, Self::Descending | Self::Valley), turns)?;
        if !matches!(self, Self::Auto | Self::Unimodal) {
            return Ok(first.1);
        }
        let second = solve(true, turns)?;
        let tied = (first.0 - second.0).abs() <= TIE;
        let second_wins = if tied { second.1 < first.1 } else { second.0 > first.0 };
        Ok(if second_wins { second.1 } else { first.1 })
    }
}

/// The partitions that end at each cell edge, within some number of bins or any.
struct Layer {
    /// Those whose levels only rise, keyed by the top of the last level.
    rising: Frontiers,
    /// Those whose levels rise and then may fall, keyed by minus the last level's bottom.
    any: Frontiers,
    /// The layer that holds the same partitions without their last bin.
    earlier: usize,
}

impl Layer {
    /// With only the partition of no cells, which any bin may follow.
    fn new(earlier: usize) -> Self {
        let (mut rising, mut any) = (Frontiers::default(), Frontiers::default());
        rising.push(&[f64::NEG_INFINITY], &[0.0]);
        any.push(&[], &[]);
        Self { rising, any, earlier }
    }
}

/// The best partitions that end at one edge, by the start of their last bin.
#[derive(Default)]
struct Endings {
    last: Candidates,
    rising: Vec<f64>,
    /// These two are filled only if the level may turn.
    any: Vec<f64>,
    any_keys: Vec<f64>,
}

struct Program<'a, M> {
    cells: &'a M,
    /// Whether the levels are turned upside down, so that the program need only make them rise.
    mirrored: bool,
    /// Whether the level may fall after it has risen.
    turns: bool,
    sizes: &'a Sizes,
}

impl<M: Measure> Program<'_, M> {
    /// The best value, and the first cell of each bin after the first.
    fn solve(&self, max_bins: usize, context: &Context) -> Result<(f64, Vec<usize>)> {
        let mut layers = vec![Layer::new(0)];
        self.fill_last(&mut layers, context)?;
        let best = self.trace(&layers, 0);
        if best.1.len() < max_bins {
            return Ok(best);
        }
        // Layer k holds the partitions of at most k bins.
        layers[0] = Layer::new(0);
        for earlier in 0..max_bins - 1 {
            layers.push(Layer::new(earlier));
            self.fill_last(&mut layers, context)?;
        }
        Ok(self.trace(&layers, max_bins - 1))
    }

    fn fill_last(&self, layers: &mut [Layer], context: &Context) -> Result<()> {
        let (index, mut endings) = (layers.len() - 1, Endings::default());
        for end in 1..self.cells.n_cells() {
            if end % 16 == 1 {
                context.check()?;
            }
            self.find(layers, layers[index].earlier, end, &mut endings);
            simd::run(
                #[inline(always)]
                || {
                    layers[index].rising.push(&endings.last.highs, &endings.rising);
                    layers[index].any.push(&endings.any_keys, &endings.any);
                },
            );
        }
        Ok(())
    }

    /// Adds one bin with this end to the partitions of a layer.
    #[inline(never)]
    fn find(&self, layers: &[Layer], layer: usize, end: usize, endings: &mut Endings) {
        let (Endings { last, rising, any, any_keys }, layer) = (endings, &layers[layer]);
        let n_starts = self.sizes.n_starts(end);
        for field in [&mut last.lows, &mut last.highs, &mut last.values] {
            field.resize(n_starts, 0.0);
        }
        let again = |edge: usize| {
            let mut endings = Endings::default();
            self.find(layers, layer.earlier, edge, &mut endings);
            endings
        };
        simd::run(
            #[inline(always)]
            || {
                self.cells.judge(end, last);
                if self.mirrored {
                    for (low, high) in last.lows.iter_mut().zip(&mut last.highs) {
                        (*low, *high) = (-*high, -*low);
                    }
                }
                layer.rising.best_below(&last.lows, rising, |edge| {
                    let endings = again(edge);
                    [endings.last.highs, endings.rising]
                });
                rising.iter_mut().zip(&last.values).for_each(|(best, value)| *best += value);
                if self.turns {
                    any_keys.resize(n_starts, 0.0);
                    any_keys.iter_mut().zip(&last.highs).for_each(|(key, high)| *key = -high);
                    layer.any.best_below(any_keys, any, |edge| {
                        let endings = again(edge);
                        [endings.any_keys, endings.any]
                    });
                    any_keys.iter_mut().zip(&last.lows).for_each(|(key, low)| *key = -low);
                    for ((best, value), &rising) in any.iter_mut().zip(&last.values).zip(&*rising) {
                        *best = simd::max(*best + value, rising);
                    }
                }
            },
        );
    }

    /// Walks back from the last bin, each time to the leftmost start that ties with the best.
    fn trace(&self, layers: &[Layer], mut layer: usize) -> (f64, Vec<usize>) {
        let (mut end, mut starts, mut total) = (self.cells.n_cells(), Vec::new(), 0.0);
        // The level of the bin that follows, and whether the levels may still have fallen.
        let (mut next_low, mut next_high, mut may_fall) = (f64::INFINITY, UNREACHABLE, self.turns);
        let mut endings = Endings::default();
        while end > 0 {
            self.find(layers, layer, end, &mut endings);
            let Endings { last, rising, any, .. } = &endings;
            let falls = |start: usize| may_fall && next_high < last.lows[start] - SAME_LEVEL;
            let rises = |start: usize| last.highs[start] < next_low - SAME_LEVEL;
            let option = |start: usize| match (falls(start), rises(start)) {
                (true, _) => any[start],
                (false, true) => rising[start],
                (false, false) => UNREACHABLE,
            };
            let best = (0..rising.len()).map(option).fold(UNREACHABLE, f64::max);
            let Some(start) = (0..rising.len()).find(|&start| option(start) >= best - TIE) else {
                break;
            };
            may_fall = falls(start);
            (next_low, next_high) = (last.lows[start], last.highs[start]);
            (end, layer, total) = (start, layers[layer].earlier, total + last.values[start]);
            starts.push(end);
        }
        starts.retain(|&start| start > 0);
        starts.reverse();
        (total, starts)
    }
}
