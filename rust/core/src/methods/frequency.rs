//! Equal frequency, with no empty bin and no split of equal values.
//!
//! A value that outweighs the fair share `t`, where `Σ min(w, t) = k·t`, is a *pile* and
//! counts as `t`. Cut `j` is a gap whose capped weight below lies in `[(j − ½)t, (j + ½)t)`:
//! one beside a pile if there is one, then the nearest to `j·t`, then the lower.

use serde::Deserialize;

use super::round_cuts;
use crate::bins::Bins;
use crate::data::{Blocks, Position, Sample};
use crate::parameters::{BinCount, with_slack};
use crate::{Result, memory};

/// About two blocks are opened for each cut, so about a hundredth of the rows is sorted.
pub(super) const BLOCKS_PER_BIN: usize = 256;
/// A tail is not halved below this weight.
const MIN_TAIL: f64 = 20.0;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Count {
    Rows,
    Distinct,
}

#[derive(Debug, Deserialize)]
pub struct EqualFrequency {
    n_bins: BinCount<100_000>,
    count: Count,
    /// How many times the outer bins of rows are halved, so that a short tail has its own.
    #[serde(default)]
    tails: u8,
    /// Whether the cuts between bins of rows move to round numbers nearby.
    #[serde(default)]
    round: bool,
}

impl EqualFrequency {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let k = self.n_bins.0;
        match self.count {
            Count::Distinct => {
                let ones = memory::filled(1.0, sample.summary()?.len());
                sample.cut_cells(Ruler::new(&ones, k).gaps())
            }
            Count::Rows => {
                let mut blocks = sample.blocks(BLOCKS_PER_BIN * k)?;
                let positions = positions_of(&mut blocks, k, self.tails)?;
                if self.round {
                    round_cuts::cut_near(sample, &mut blocks, &positions)
                } else {
                    sample.cut_blocks(&mut blocks, &positions)
                }
            }
        }
    }
}

pub(super) fn balanced_positions(blocks: &mut Blocks, k: usize) -> Result<Vec<Position>> {
    positions_of(blocks, k, 0)
}

/// Treats a closed block as one value, and opens those that could hide a pile or a cut.
fn positions_of(blocks: &mut Blocks, k: usize, tails: u8) -> Result<Vec<Position>> {
    loop {
        let (positions, weights) = blocks.visible_cells();
        let ruler = Ruler::new(&weights, k);
        // A cut on a block's edge needs the values on both sides, so they are opened too.
        let mut gaps = [ruler.gaps(), ruler.tail_gaps(tails)].concat();
        gaps.sort_unstable();
        gaps.dedup();
        let near_gaps = gaps.iter().flat_map(|&gap| [gap - 1, gap]);
        let piles = (0..weights.len()).filter(|&cell| ruler.is_pile(cell));
        let mut needed: Vec<usize> = near_gaps.chain(piles).map(|at| positions[at].block).collect();
        needed.retain(|&block| blocks.opened(block).is_none());
        if needed.is_empty() {
            return Ok(gaps.into_iter().map(|gap| positions[gap]).collect());
        }
        blocks.open_together(&needed)?;
    }
}

/// Measures gaps by the capped weight below them, times the number of bins without a pile,
/// which keeps whole weights whole.
struct Ruler<'a> {
    weights: &'a [f64],
    k: usize,
    /// Weights above this are piles.
    heaviest_plain: f64,
    /// The fair share, in the unit of `below`.
    share: f64,
    plain_bins: f64,
    below: Vec<f64>,
}

impl<'a> Ruler<'a> {
    fn new(weights: &'a [f64], k: usize) -> Self {
        let mut ruler =
            Self { weights, k, heaviest_plain: 0.0, share: 0.0, plain_bins: 0.0, below: vec![0.0] };
        if weights.len() <= k {
            return ruler;
        }
        let mut ranked = memory::copy(weights);
        let (light, _, _) = ranked.select_nth_unstable_by(weights.len() - k, f64::total_cmp);
        let mut plain_weight: f64 = light.iter().sum();
        let heavy = &mut ranked[weights.len() - k..];
        heavy.sort_unstable_by(f64::total_cmp);
        let mut plain_bins = 0.0;
        for &weight in heavy.iter() {
            if weight * plain_bins > plain_weight * (1.0 + 1e-12) {
                break;
            }
            (plain_bins, plain_weight) = (plain_bins + 1.0, plain_weight + weight);
            ruler.heaviest_plain = weight;
        }
        (ruler.share, ruler.plain_bins) = (plain_weight, plain_bins);
        let mut passed = 0.0;
        memory::extend(
            &mut ruler.below,
            weights.iter().map(|&weight| {
                passed +=
                    if weight > ruler.heaviest_plain { plain_weight } else { weight * plain_bins };
                passed
            }),
        );
        ruler
    }

    fn is_pile(&self, cell: usize) -> bool {
        self.weights[cell] > self.heaviest_plain
    }

    /// From each end, the first gap beyond a half of the fair share, a quarter, and so on.
    fn tail_gaps(&self, n_halvings: u8) -> Vec<usize> {
        let m = self.weights.len();
        if m <= self.k {
            return Vec::new();
        }
        let (whole, slack) = (self.below[m], 1e-13 * self.below[m]);
        let reaches = (1..=n_halvings).map(|times| self.share / 2f64.powi(times.into()));
        let gaps = |reach: f64| {
            let above = self.below.partition_point(|&below| below <= whole - reach + slack);
            [self.below.partition_point(|&below| below < reach - slack), above - 1]
        };
        let least = with_slack(MIN_TAIL * self.plain_bins);
        reaches
            .filter(|&reach| reach >= least)
            .flat_map(gaps)
            .map(|gap| gap.clamp(1, m - 1))
            .collect()
    }

    /// The first cell of each bin after the first.
    fn gaps(&self) -> Vec<usize> {
        let m = self.weights.len();
        if m <= self.k {
            return (1..m).collect();
        }
        let beside_piles: Vec<usize> =
            (1..m).filter(|&gap| self.is_pile(gap - 1) || self.is_pile(gap)).collect();
        // Fractional weights that should tie must not be told apart by rounding.
        let slack = 1e-13 * self.below[m];
        let mut previous = 0;
        (1..self.k)
            .map(|j| {
                let target = j as f64 * self.share;
                let distance = |gap: usize| (self.below[gap] - target).abs();
                let nearer = |a, b| if distance(b) < distance(a) - slack { b } else { a };
                let reaching = |from: f64| {
                    beside_piles.partition_point(|&gap| self.below[gap] < target + from - slack)
                };
                let window = &beside_piles[reaching(-self.share / 2.0)..reaching(self.share / 2.0)];
                let above = self.below.partition_point(|&below| below < target).min(m);
                let gap = window.iter().copied().reduce(nearer).unwrap_or(nearer(above - 1, above));
                previous = gap.clamp(previous + 1, m - (self.k - j));
                previous
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{method, values};

    fn cuts(parameters: &str, column: &[f64]) -> Vec<f64> {
        method::<EqualFrequency>(parameters).fit(&mut values(column)).unwrap().cuts
    }

    #[test]
    fn a_pile_takes_one_bin_and_the_rest_share_the_others() {
        let column = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
        assert_eq!(cuts(r#"{"n_bins": 3, "count": "rows"}"#, &column), [0.5, 4.5]);
        assert_eq!(cuts(r#"{"n_bins": 3, "count": "distinct"}"#, &column), [2.5, 5.5]);
    }
}
