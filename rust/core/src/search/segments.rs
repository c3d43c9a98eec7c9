//! The best runs of cells for each number of bins, by dynamic programming, and the best number.

use super::sizes::Sizes;
use crate::{Context, Result, memory, simd};

const UNREACHABLE: f64 = f64::NEG_INFINITY;
/// So many numbers of bins share one pass over the gains.
const LAYERS_PER_PASS: usize = 24;
const N_PRICES: i32 = 16;

pub struct Segments<'a, Gains> {
    pub sizes: &'a Sizes,
    /// `gains(end, out)` writes the gains of the bins that start at 0, 1, … and have this end.
    pub gains: Gains,
    pub context: &'a Context,
}

/// The greatest gain of some number of bins, up to each cell edge.
struct Layer {
    gains: Vec<f64>,
    /// The edges below this are too near the start for so many bins.
    first: usize,
}

impl<Gains: Fn(usize, &mut [f64])> Segments<'_, Gains> {
    /// The first cell of each bin after the first, where `cost(bins, total gain)` is least.
    ///
    /// The cost must not rise with the gain. Among ties, fewer bins and then lower cuts win.
    pub fn cheapest(
        &self,
        max_bins: usize,
        cost: impl Fn(usize, f64) -> f64,
        tie: f64,
    ) -> Result<Vec<usize>> {
        let n_cells = self.n_cells();
        let max_bins = max_bins.min(n_cells);
        let mut layers = vec![Layer { gains: self.at_start(), first: 0 }];
        let (mut best_bins, mut best_cost) = (1, f64::INFINITY);
        let mut bounds = Vec::new();
        loop {
            let n_known = layers.len();
            self.add_layers(&mut layers, LAYERS_PER_PASS.min(max_bins + 1 - n_known))?;
            for (n_bins, layer) in layers.iter().enumerate().skip(n_known) {
                let gain = layer.gains[n_cells];
                if gain > UNREACHABLE && cost(n_bins, gain) < best_cost - tie {
                    (best_bins, best_cost) = (n_bins, cost(n_bins, gain));
                }
            }
            if layers.len() > max_bins || layers[layers.len() - 1].first > n_cells {
                break;
            }
            if bounds.is_empty() {
                bounds = self.gain_bounds(max_bins, layers[1].gains[n_cells])?;
            }
            if (layers.len()..=max_bins).all(|n_bins| cost(n_bins, bounds[n_bins]) > best_cost) {
                break;
            }
        }
        let (mut end, mut starts, mut last_gains) = (n_cells, Vec::new(), Vec::new());
        for n_bins in (2..=best_bins).rev() {
            self.gains_ending_at(end, &mut last_gains);
            let tied = layers[n_bins].gains[end] - tie;
            let mut totals = layers[n_bins - 1].gains.iter().zip(&last_gains);
            end = totals.position(|(earlier, last)| earlier + last >= tied).unwrap_or(0);
            starts.push(end);
        }
        starts.reverse();
        Ok(starts)
    }

    fn n_cells(&self) -> usize {
        self.sizes.n_cells()
    }

    /// The gains of no bins.
    fn at_start(&self) -> Vec<f64> {
        memory::collect((0..=self.n_cells()).map(|end| if end == 0 { 0.0 } else { UNREACHABLE }))
    }

    #[inline(always)]
    fn gains_ending_at(&self, end: usize, gains: &mut Vec<f64>) {
        gains.resize(self.sizes.n_starts(end), 0.0);
        (self.gains)(end, gains);
    }

    /// Calls `step(end, the gains of the bins that end there)` for each end in turn.
    fn pass(&self, mut step: impl FnMut(usize, &[f64])) -> Result<()> {
        let mut gains = Vec::new();
        for end in 1..=self.n_cells() {
            if end % 64 == 1 {
                self.context.check()?;
            }
            simd::run(
                #[inline(always)]
                || {
                    self.gains_ending_at(end, &mut gains);
                    step(end, &gains);
                },
            );
        }
        Ok(())
    }

    fn add_layers(&self, layers: &mut Vec<Layer>, count: usize) -> Result<()> {
        let (n_known, n_edges) = (layers.len(), self.n_cells() + 1);
        let empty = || Layer { gains: memory::filled(UNREACHABLE, n_edges), first: n_edges };
        layers.resize_with(n_known + count, empty);
        self.pass(
            #[inline(always)]
            |end, gains| {
                for n_bins in n_known..layers.len() {
                    let Layer { gains: earlier, first } = &layers[n_bins - 1];
                    if *first >= gains.len() {
                        break;
                    }
                    let best = greatest_sum(&earlier[*first..], &gains[*first..]);
                    let layer = &mut layers[n_bins];
                    (layer.gains[end], layer.first) = (best, layer.first.min(end));
                }
            },
        )
    }

    /// An upper bound on the gain of each number of bins, from 0.
    ///
    /// The greatest gain less a price per bin takes one layer to find. With that price given
    /// back, it is at least the gain of any number of bins, and close to it for some.
    fn gain_bounds(&self, max_bins: usize, of_one_bin: f64) -> Result<Vec<f64>> {
        let net_gains = |prices: &[f64]| -> Result<Vec<f64>> {
            let mut best: Vec<Vec<f64>> = prices.iter().map(|_| self.at_start()).collect();
            self.pass(
                #[inline(always)]
                |end, gains| {
                    for (best, price) in best.iter_mut().zip(prices) {
                        best[end] = greatest_sum(best, gains) - price;
                    }
                },
            )?;
            Ok(best.iter().map(|best| best[self.n_cells()]).collect())
        };
        let greatest = net_gains(&[0.0])?[0];
        let prices: Vec<f64> =
            (1..=N_PRICES).map(|step| (greatest - of_one_bin) / 4f64.powi(step)).collect();
        let lines: Vec<(f64, f64)> = net_gains(&prices)?.into_iter().zip(prices).collect();
        let bound = |n_bins: usize| {
            lines.iter().map(|(net, price)| net + price * n_bins as f64).fold(greatest, f64::min)
        };
        Ok((0..=max_bins).map(bound).collect())
    }
}

#[inline(always)]
fn greatest_sum(a: &[f64], b: &[f64]) -> f64 {
    simd::fold_pairs(a, b, UNREACHABLE, |a, b| a + b, simd::max)
}
