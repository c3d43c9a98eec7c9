//! The best steps through a row of cells, by dynamic programming.
//!
//! What may follow a bin depends only on where it ends, on its mean, on whether the trend has
//! turned, and on the number of bins so far. So for each end the programme keeps a frontier:
//! the best path whose last mean is below any bound.

use std::ops::Range;

use super::quadratic::{Quadratic, centred};
pub use crate::search::trend::Trend;
use crate::{Context, Result, memory};

/// Means this close are equal, and equal means follow no trend.
const SAME_MEAN: f64 = 1e-9;
/// A cut costs this share of the attainable gain too, and up to twice that further right.
/// Then rounding does not decide between partitions that are equally good.
const TIE: f64 = 1e-9;

pub struct Problem<'a> {
    /// For each output and cell. A trend applies to the first output.
    pub cells: &'a [Vec<Quadratic>],
    pub weights: &'a [f64],
    pub penalty: f64,
    pub min_weight: f64,
    /// A bin that holds one of these may be lighter.
    pub standouts: &'a [Range<usize>],
    pub max_bins: usize,
    pub trend: Option<Trend>,
}

impl Problem<'_> {
    /// The first cell of each of the best bins. One bin is always allowed.
    pub fn solve(&self, context: &Context) -> Result<Vec<usize>> {
        let shapes: &[Shape] = match self.trend {
            None => &[Shape::Free],
            Some(Trend::Ascending) => &[Shape::Rise(1.0)],
            Some(Trend::Descending) => &[Shape::Rise(-1.0)],
            Some(Trend::Auto) => &[Shape::Rise(1.0), Shape::Rise(-1.0)],
            Some(Trend::Peak) => &[Shape::Turn(1.0)],
            Some(Trend::Valley) => &[Shape::Turn(-1.0)],
            Some(Trend::Unimodal) => &[Shape::Turn(1.0), Shape::Turn(-1.0)],
        };
        if self.trend.is_none() {
            let starts = self.without_trend();
            if starts.len() <= self.max_bins {
                return Ok(starts);
            }
        }
        let (bins, tie) = self.candidates();
        let mut best = (tie, vec![0]);
        for &shape in shapes {
            let search = Search { problem: self, bins: &bins, shape };
            // Counting bins multiplies the work, and the limit seldom binds.
            let mut found = search.run(None, context)?;
            if found.1.len() > self.max_bins {
                found = search.run(Some(self.max_bins), context)?;
            }
            if found.0 > best.0 {
                best = (found.0 + tie, found.1);
            }
        }
        Ok(best.1)
    }

    /// The best bins of any number and shape. It needs no frontiers, and is many times as fast.
    fn without_trend(&self) -> Vec<usize> {
        let n_cells = self.weights.len();
        let (cells, tie) = self.centred();
        // For each start, the sums of the bin from there to the present end.
        let mut sums = vec![[vec![0.0; n_cells], vec![0.0; n_cells]]; cells.len()];
        let (mut weights, mut values) = (vec![0.0; n_cells], vec![0.0; n_cells]);
        // For each end, the best value less the cost of a cut there, and the last bin's start.
        let (mut best, mut starts) = (vec![0.0], vec![0]);
        for end in 1..=n_cells {
            values[..end].copy_from_slice(&best);
            for ([hs, bs], cells) in sums.iter_mut().zip(&cells) {
                let cell = cells[end - 1];
                for ((value, h), b) in values[..end].iter_mut().zip(hs).zip(bs) {
                    (*h, *b) = (*h + cell.h, *b + cell.b);
                    *value += Quadratic { h: *h, b: *b }.gain();
                }
            }
            let (n_exempt, mut found) = (self.n_exempt(end), (f64::NEG_INFINITY, 0));
            for (start, (weight, &value)) in weights[..end].iter_mut().zip(&values).enumerate() {
                *weight += self.weights[end - 1];
                if value > found.0 && (*weight >= self.min_weight || start < n_exempt) {
                    found = (value, start);
                }
            }
            best.push(found.0 - self.cost(end, tie));
            starts.push(found.1);
        }
        let earlier = |&start: &usize| (start > 0).then(|| starts[start]);
        let mut trail: Vec<_> = std::iter::successors(Some(starts[n_cells]), earlier).collect();
        trail.reverse();
        trail
    }

    /// Centred, one bin gains 0, and large means cannot drown the differences between gains.
    /// Also gives the share of the attainable gain that breaks ties.
    fn centred(&self) -> (Vec<Vec<Quadratic>>, f64) {
        let cells: Vec<_> = self.cells.iter().map(|cells| centred(cells)).collect();
        let tie = TIE * (1.0 + cells.iter().flatten().map(|cell| cell.gain()).sum::<f64>());
        (cells, tie)
    }

    fn cost(&self, start: usize, tie: f64) -> f64 {
        self.penalty + tie * (1.0 + start as f64 / self.weights.len() as f64)
    }

    /// A bin with this end may be of any weight if it starts below this.
    fn n_exempt(&self, end: usize) -> usize {
        let held = self.standouts.iter().filter(|standout| standout.end <= end);
        held.map(|standout| standout.start + 1).max().unwrap_or(0)
    }

    /// For each end, the bins that are heavy enough, by start. Also the cost of a tie.
    fn candidates(&self) -> (Vec<Vec<Bin>>, f64) {
        let n_cells = self.weights.len();
        let (cells, tie) = self.centred();
        let ending_at = |end: usize| {
            let (mut sums, mut weight) = (vec![Quadratic::default(); cells.len()], 0.0);
            let mut bins = Vec::with_capacity(end);
            let n_exempt = self.n_exempt(end);
            for start in (0..end).rev() {
                weight += self.weights[start];
                sums.iter_mut().zip(&cells).for_each(|(sum, cells)| *sum = *sum + cells[start]);
                if weight >= self.min_weight || start < n_exempt {
                    let gain: f64 = sums.iter().map(|sum| sum.gain()).sum();
                    let value = if start == 0 { gain } else { gain - self.cost(start, tie) };
                    bins.push(Bin { start, mean: sums[0].mean(), value });
                }
            }
            bins
        };
        ((0..=n_cells).map(ending_at).collect(), 0.25 * tie / n_cells as f64)
    }
}

/// A shape with a sign follows the means times that sign.
#[derive(Clone, Copy)]
enum Shape {
    Free,
    Rise(f64),
    /// Rises and then falls. Either part may be empty.
    Turn(f64),
}

struct Bin {
    start: usize,
    mean: f64,
    value: f64,
}

/// Bins from the first cell on, known by the last of them.
#[derive(Clone, Copy)]
struct Path {
    /// What the next bin's key must exceed.
    key: f64,
    value: f64,
    start: usize,
    /// Where the path before the last bin is kept.
    before: Option<usize>,
}

/// A range of kept paths, whose keys and values both increase.
type Frontier = Range<usize>;

struct Search<'a> {
    problem: &'a Problem<'a>,
    bins: &'a [Vec<Bin>],
    shape: Shape,
}

impl Search<'_> {
    fn run(&self, max_bins: Option<usize>, context: &Context) -> Result<(f64, Vec<usize>)> {
        let (n_cells, n_layers) = (self.bins.len() - 1, max_bins.unwrap_or(1));
        let (sign, may_turn) = match self.shape {
            Shape::Free => (0.0, false),
            Shape::Rise(sign) => (sign, false),
            Shape::Turn(sign) => (sign, true),
        };
        let gap = if sign == 0.0 { -1.0 } else { SAME_MEAN };
        let mut kept: Vec<Path> = Vec::new();
        // For each end, the paths that may go on rising and those that may go on falling.
        let mut frontiers: Vec<[Frontier; 2]> = vec![[0..0, 0..0]; n_cells + 1];
        let (mut rising, mut falling) = (Vec::new(), Vec::new());
        for _ in 0..n_layers {
            context.check()?;
            // Each layer extends the one before by a bin. Without a limit it extends itself.
            let earlier = max_bins.map(|_| frontiers.clone());
            for end in 1..=n_cells {
                rising.clear();
                falling.clear();
                for &Bin { start, mean, value } in &self.bins[end] {
                    let [rises, falls] = &earlier.as_ref().unwrap_or(&frontiers)[start];
                    let extend = |frontier: &Frontier, key: f64| {
                        if start == 0 {
                            return Some(Path { key, value, start, before: None });
                        }
                        let below = kept[frontier.clone()].partition_point(|p| p.key + gap < key);
                        let before = frontier.start + below.checked_sub(1)?;
                        let value = value + kept[before].value;
                        Some(Path { key, value, start, before: Some(before) })
                    };
                    rising.extend(extend(rises, sign * mean));
                    if may_turn {
                        falling.extend(extend(falls, -sign * mean));
                    }
                }
                if may_turn && end < n_cells {
                    let turn = |path: &Path| Path {
                        key: -path.key,
                        value: path.value - self.problem.penalty,
                        ..*path
                    };
                    falling.extend(rising.iter().map(turn));
                }
                frontiers[end] = [keep(&mut rising, &mut kept), keep(&mut falling, &mut kept)];
            }
        }
        let ends = frontiers[n_cells].iter().filter_map(|frontier| frontier.clone().last());
        let last = ends.max_by(|&a, &b| kept[a].value.total_cmp(&kept[b].value));
        let trail = std::iter::successors(last, |&path| kept[path].before);
        let mut starts: Vec<usize> = trail.map(|path| kept[path].start).collect();
        starts.reverse();
        Ok((last.map_or(f64::NEG_INFINITY, |last| kept[last].value), starts))
    }
}

/// Keeps the paths that no path of a lower key outdoes.
fn keep(paths: &mut Vec<Path>, kept: &mut Vec<Path>) -> Frontier {
    let first = kept.len();
    if let Some(&best) = paths.iter().max_by(|a, b| a.value.total_cmp(&b.value)) {
        paths.retain(|path| path.key < best.key);
        paths.sort_unstable_by(|a, b| a.key.total_cmp(&b.key));
        for &path in paths.iter().chain([&best]) {
            if kept[first..].last().is_none_or(|last| path.value > last.value) {
                memory::push(kept, path);
            }
        }
    }
    first..kept.len()
}

#[cfg(test)]
mod tests;
