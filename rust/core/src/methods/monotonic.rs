//! The partition of greatest information value whose event rate follows a trend.
//!
//! What may follow a bin depends only on where it ends and on its rate. So for each end
//! the program keeps a frontier: the best value reached with a last rate below any bound.

use serde::Deserialize;

use super::frequency::{BLOCKS_PER_BIN, balanced_positions};
use crate::bins::Bins;
use crate::data::{Blocks, Position, Sample};
use crate::error::ensure;
use crate::parameters::Limits;
use crate::search::{TIE, n_present};
use crate::{Context, Result};

/// The program's cost is quadratic in its cells. Up to here, each value is a cell.
const MAX_EXACT_VALUES: usize = 2048;
const COARSE_CELLS: usize = 1024;
/// The coarse cells beside the best cuts are divided into this many, for a second run.
const FINE_CELLS: usize = 512;
/// Rates this close are equal, and equal rates follow no trend.
const SAME_RATE: f64 = 1e-12;
const UNREACHABLE: f64 = f64::NEG_INFINITY;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Trend {
    Auto,
    Ascending,
    Descending,
    Peak,
    Valley,
}

#[derive(Debug, Deserialize)]
pub struct Monotonic {
    trend: Trend,
    /// The class whose rate follows the trend.
    event: usize,
    #[serde(default)]
    limits: Limits,
}

impl Monotonic {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        ensure!(sample.n_classes() <= 2 && self.event < 2, "a trend needs two classes");
        let mut blocks = sample.blocks(BLOCKS_PER_BIN * COARSE_CELLS)?;
        let totals = blocks.counts(&blocks.whole());
        if n_present(&totals) < 2 {
            return sample.cut_blocks(&mut blocks, &[]);
        }
        let whole = blocks.whole();
        let with_ends = |inner: Vec<Position>| [&[whole.start], &inner[..], &[whole.end]].concat();
        let all = (blocks.len() <= MAX_EXACT_VALUES).then(|| blocks.positions_in(&whole));
        let edges = match all.transpose()?.filter(|all| all.len() < MAX_EXACT_VALUES) {
            Some(all) => with_ends(all),
            None => {
                let coarse = with_ends(balanced_positions(&mut blocks, COARSE_CELLS)?);
                let starts = self.best_starts(&blocks, &coarse, sample.context)?;
                finer_edges(&mut blocks, &coarse, &starts)?
            }
        };
        let starts = self.best_starts(&blocks, &edges, sample.context)?;
        let positions: Vec<_> = starts.into_iter().map(|start| edges[start]).collect();
        sample.cut_blocks(&mut blocks, &positions)
    }

    /// The edges at which the best bins start, after the first.
    fn best_starts(
        &self,
        blocks: &Blocks,
        edges: &[Position],
        context: &Context,
    ) -> Result<Vec<usize>> {
        let mut below = vec![[0.0; 2]];
        for (index, cell) in edges.windows(2).enumerate() {
            let counts = blocks.counts(&(cell[0]..cell[1]));
            below.push([0, 1].map(|class| below[index][class] + counts[class]));
        }
        let min_weight = self.limits.min_weight(below[below.len() - 1].iter().sum());
        let solve = |rising: usize, turns: bool| {
            let cells = Cells { below: &below, rising, turns, min_weight };
            cells.solve(self.limits.max_bins(), context)
        };
        let (event, other) = (self.event, 1 - self.event);
        let (_, starts) = match self.trend {
            Trend::Ascending => solve(event, false)?,
            Trend::Descending => solve(other, false)?,
            Trend::Peak => solve(event, true)?,
            Trend::Valley => solve(other, true)?,
            Trend::Auto => {
                // Class 1 goes first whatever the event, so that the event cannot move a cut.
                let (first, second) = (solve(1, false)?, solve(0, false)?);
                let tied = (first.0 - second.0).abs() <= TIE;
                if (tied && second.1 < first.1) || (!tied && second.0 > first.0) {
                    second
                } else {
                    first
                }
            }
        };
        Ok(starts)
    }
}

/// The column's ends, and the cells beside these cuts in parts of equally many values.
fn finer_edges(
    blocks: &mut Blocks,
    coarse: &[Position],
    starts: &[usize],
) -> Result<Vec<Position>> {
    let mut beside: Vec<usize> = starts.iter().flat_map(|&start| [start - 1, start]).collect();
    beside.dedup();
    let spans: Vec<_> = beside.into_iter().map(|cell| coarse[cell]..coarse[cell + 1]).collect();
    blocks.open_together(&spans.iter().flat_map(Blocks::touched_by).collect::<Vec<_>>())?;
    let mut edges = vec![coarse[0]];
    for span in &spans {
        let values = [vec![span.start], blocks.positions_in(span)?].concat();
        let n_parts = (FINE_CELLS / spans.len()).clamp(1, values.len());
        edges.extend((0..n_parts).map(|part| values[part * values.len() / n_parts]));
        edges.push(span.end);
    }
    edges.push(coarse[coarse.len() - 1]);
    edges.dedup();
    Ok(edges)
}

/// Pairs of a key and a value, both increasing.
#[derive(Default)]
struct Frontier(Vec<(f64, f64)>);

impl Frontier {
    fn of(points: &mut Vec<(f64, f64)>) -> Self {
        // The best point outdoes every point with a greater key, which is most of them.
        if let Some(&(last_key, _)) = points.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            points.retain(|point| point.0 <= last_key);
        }
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut best = UNREACHABLE;
        let improves =
            |point: &(f64, f64)| point.1 > best && std::mem::replace(&mut best, point.1) < point.1;
        Self(points.drain(..).filter(improves).collect())
    }

    #[inline(always)]
    fn best_below(&self, key: f64) -> f64 {
        let is_below = |point: &(f64, f64)| point.0 < key - SAME_RATE;
        // Where the data have a trend, nearly every key lies beyond one end.
        match self.0[..] {
            [.., last] if is_below(&last) => last.1,
            [first, ..] if is_below(&first) => self.0[self.0.partition_point(is_below) - 1].1,
            _ => UNREACHABLE,
        }
    }
}

/// The partitions that end at one cell edge.
#[derive(Default)]
struct Ending {
    /// Those whose rates only rise, keyed by the last rate.
    rising: Frontier,
    /// Those whose rates rise and then may fall, keyed by minus the last rate.
    any: Frontier,
}

/// The best partitions with one given last bin.
struct Last {
    rate: f64,
    own: f64,
    rising: f64,
    any: f64,
}

struct Cells<'a> {
    /// The class weights below each cell edge.
    below: &'a [[f64; 2]],
    /// The class whose rate rises.
    rising: usize,
    /// Whether the rate may fall after it has risen.
    turns: bool,
    min_weight: f64,
}

impl Cells<'_> {
    /// The best information value, and the first cell of each bin after the first.
    fn solve(&self, max_bins: usize, context: &Context) -> Result<(f64, Vec<usize>)> {
        let mut unlimited = Vec::new();
        for end in 0..self.below.len() - 1 {
            context.check()?;
            unlimited.push(self.ending(&unlimited, end));
        }
        let best = self.trace(|_| &unlimited);
        if best.1.len() < max_bins {
            return Ok(best);
        }
        // Layer k holds the partitions of at most k bins.
        let mut layers: Vec<Vec<Ending>> = vec![Vec::new()];
        for k in 1..max_bins {
            let ending = |end| context.check().map(|()| self.ending(&layers[k - 1], end));
            layers.push((0..self.below.len() - 1).map(ending).collect::<Result<_>>()?);
        }
        Ok(self.trace(|n_later| &layers[max_bins - 1 - n_later]))
    }

    #[inline(always)]
    fn last(&self, earlier: &[Ending], start: usize, end: usize) -> Option<Last> {
        let counts = [0, 1].map(|class| self.below[end][class] - self.below[start][class]);
        let (weight, totals) = (counts[0] + counts[1], self.below[self.below.len() - 1]);
        if weight < self.min_weight && end - start + 1 < self.below.len() {
            return None;
        }
        let rate = counts[self.rising] / weight;
        let (mut rising, mut any) = (0.0, 0.0);
        if start > 0 {
            rising = earlier.get(start)?.rising.best_below(rate);
            any = rising.max(earlier[start].any.best_below(-rate));
        }
        (any > UNREACHABLE).then(|| {
            let share = |j: usize| if counts[j] > 0.0 { counts[j] } else { 0.5 } / totals[j];
            let own = (share(0) - share(1)) * (share(0) / share(1)).ln();
            Last { rate, own, rising: rising + own, any: any + own }
        })
    }

    fn ending(&self, earlier: &[Ending], end: usize) -> Ending {
        let (mut rising, mut any) = (Vec::with_capacity(end), Vec::new());
        for last in (0..end).filter_map(|start| self.last(earlier, start, end)) {
            rising.push((last.rate, last.rising));
            if self.turns {
                any.push((-last.rate, last.any));
            }
        }
        Ending { rising: Frontier::of(&mut rising), any: Frontier::of(&mut any) }
    }

    /// Walks back from the last bin, each time to the leftmost start that ties with the best.
    fn trace<'e>(&self, earlier: impl Fn(usize) -> &'e [Ending]) -> (f64, Vec<usize>) {
        let (mut end, mut starts, mut total) = (self.below.len() - 1, Vec::new(), 0.0);
        // The rate of the bin that follows, and whether the rates may still have fallen.
        let (mut next_rate, mut may_fall) = (UNREACHABLE, true);
        while end > 0 {
            let option = |start| {
                let last = self.last(earlier(starts.len()), start, end)?;
                let falls = may_fall && last.rate > next_rate + SAME_RATE;
                let rises = last.rate < next_rate - SAME_RATE;
                (falls || rises).then_some((
                    start,
                    if falls { last.any } else { last.rising },
                    last,
                ))
            };
            let options: Vec<_> = (0..end).filter_map(option).collect();
            let best = options.iter().map(|option| option.1).fold(UNREACHABLE, f64::max);
            let Some((start, _, last)) = options.iter().find(|option| option.1 >= best - TIE)
            else {
                break;
            };
            may_fall = self.turns && may_fall && last.rate > next_rate;
            (end, next_rate, total) = (*start, last.rate, total + last.own);
            starts.push(end);
        }
        starts.retain(|&start| start > 0);
        starts.reverse();
        (total, starts)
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
}
