//! Exact k-means: the least within-bin sum of squares, by dynamic programming.
//!
//! The best start of a bin never moves left as its end moves right, so each layer of the
//! program is solved by divide and conquer. Lloyd's iteration first narrows where each
//! cut can lie.

use std::array::from_fn;

use serde::Deserialize;

use crate::bins::Bins;
use crate::data::{Distribution, Sample, interpolate};
use crate::parameters::BinCount;
use crate::{Context, Result, memory, simd};

/// Costs this close tie, and the leftmost cut wins.
const TIE: f64 = 1e-13;
/// Running sums are kept at every so many values.
const VALUES_PER_SUM: usize = 8;
/// A long run grows by whole pieces of this many values.
const VALUES_PER_PIECE: usize = 256;
const PIECES_IN_STEP: usize = 4;

#[derive(Debug, Deserialize)]
pub struct KMeans {
    n_bins: BinCount<1000>,
}

/// The first and last value at which a bin may start.
type Window = (usize, usize);

impl KMeans {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let data = sample.distribution()?;
        let m = data.values.len();
        let k = self.n_bins.0.min(m);
        if k < 2 {
            return Ok(Bins::crisp(vec![]));
        }
        let mut windows: Vec<Window> = (0..=k).map(|j| (j, m - (k - j))).collect();
        (windows[0], windows[k]) = ((0, 0), (m, m));
        if k < m {
            if !sample.context.plain {
                narrow(data, &mut windows, sample.context)?;
            }
            Program::new(data, k, sample.context).solve(&mut windows)?;
        }
        let centers: Vec<f64> = windows.windows(2).map(|w| mean(data, w[0].0, w[1].0)).collect();
        let cut = |j: usize| {
            let (lower, upper) = data.gap_below(windows[j].0);
            sample.precision.cut_near(centers[j - 1].midpoint(centers[j]), lower, upper)
        };
        Ok(Bins::crisp((1..k).map(cut).collect()))
    }
}

fn mean(data: &Distribution, start: usize, end: usize) -> f64 {
    let (first, last) = (data.values[start], data.values[end - 1]);
    let half_width = last / 2.0 - first / 2.0;
    if half_width == 0.0 {
        return first;
    }
    let offset = |x: f64, weight: f64| weight * ((x / 2.0 - first / 2.0) / half_width);
    let offsets = simd::run(
        #[inline(always)]
        || data.sum(start..end, offset),
    );
    interpolate(first, last, offsets / data.weight_of(start..end))
}

/// In an optimum each cut lies midway between its bins' means, and those means rise with
/// the cuts. So Lloyd's iteration from the lowest possible cuts never passes the optimum,
/// nor from the highest. On smooth data the two nearly meet.
fn narrow(data: &Distribution, windows: &mut [Window], context: &Context) -> Result<()> {
    let (values, k) = (&data.values, windows.len() - 1);
    let means = Means::new(data);
    for sweep in 0..values.len() / 8 {
        if sweep % 64 == 0 {
            context.check()?;
        }
        let mut moved = false;
        for j in (1..k).rev() {
            let [a, b, c] = [windows[j - 1].0, windows[j].0, windows[j + 1].0];
            let middle = means.bounds(a, b).0.midpoint(means.bounds(b, c).0).next_down();
            windows[j].0 += count_while(c - 1 - b, |step| values[b + step] < middle);
            moved |= windows[j].0 != b;
        }
        for j in 1..k {
            let [a, b, c] = [windows[j - 1].1, windows[j].1, windows[j + 1].1];
            let middle = means.bounds(a, b).1.midpoint(means.bounds(b, c).1).next_up();
            windows[j].1 -= count_while(b - 1 - a, |step| values[b - 1 - step] > middle);
            moved |= windows[j].1 != b;
        }
        if !moved {
            break;
        }
    }
    Ok(())
}

/// The number of steps, up to `most`, before `holds` fails for good. Cuts move little in a sweep,
/// so doubling the step beats halving the whole range.
fn count_while(most: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut count, mut stride) = (0, 1);
    while count + stride <= most && holds(count + stride - 1) {
        (count, stride) = (count + stride, 2 * stride);
    }
    while stride > 1 {
        stride /= 2;
        count += stride * usize::from(count + stride <= most && holds(count + stride - 1));
    }
    count
}

/// Running sums that grow outward from the middle value, so that no outlier taints the rest.
struct Means<'a> {
    values: &'a [f64],
    data: &'a Distribution,
    /// A multiple of [`VALUES_PER_SUM`].
    middle: usize,
    origin: f64,
    sums: Vec<(f64, f64)>,
}

impl<'a> Means<'a> {
    fn new(data: &'a Distribution) -> Self {
        let values = &data.values[..];
        let (last, first) = (values.len() / VALUES_PER_SUM, values.len() / VALUES_PER_SUM / 2);
        let (middle, sums) = (first * VALUES_PER_SUM, memory::filled((0.0, 0.0), last + 1));
        let mut means = Self { values, data, middle, origin: values[values.len() / 2], sums };
        for at in first..last {
            means.sums[at + 1] = means.onward(at, (at + 1) * VALUES_PER_SUM);
        }
        for at in (0..first).rev() {
            means.sums[at] = means.onward(at + 1, at * VALUES_PER_SUM);
        }
        means
    }

    /// The weight and moment from the middle to `end`, from a kept sum on the way.
    #[inline(always)]
    fn onward(&self, kept: usize, end: usize) -> (f64, f64) {
        let start = kept * VALUES_PER_SUM;
        let (between, sign) = if start <= end { (start..end, 1.0) } else { (end..start, -1.0) };
        let (mut weight, mut moment) = (0.0, 0.0);
        for (x, at) in self.values[between.clone()].iter().zip(between) {
            let mass = self.data.weight(at);
            (weight, moment) = (weight + mass, moment + mass * (x - self.origin));
        }
        (self.sums[kept].0 + sign * weight, self.sums[kept].1 + sign * moment)
    }

    fn sums_to(&self, end: usize) -> (f64, f64) {
        let inward = if end < self.middle { end + VALUES_PER_SUM - 1 } else { end };
        self.onward(inward / VALUES_PER_SUM, end)
    }

    /// Bounds on a run's mean that allow for the worst rounding error of the sums.
    fn bounds(&self, start: usize, end: usize) -> (f64, f64) {
        let ((w0, s0), (w1, s1)) = (self.sums_to(start), self.sums_to(end));
        let offset = (s1 - s0) / (w1 - w0);
        let reach = s0.abs() + s1.abs() + offset.abs() * (w0.abs() + w1.abs());
        let error = f64::EPSILON * self.values.len() as f64 * reach / (w1 - w0) + f64::MIN_POSITIVE;
        // If the sums overflowed, `max` and `min` pass over the NaN.
        let low = (self.origin + (offset - error)).next_down().max(self.values[start]);
        (low, (self.origin + (offset + error)).next_up().min(self.values[end - 1]))
    }
}

/// The sum of squares of a run of values. It is built from gaps by additions alone, so it
/// cannot cancel, whatever the values' origin and however far apart their clusters.
#[derive(Clone, Copy, Default)]
struct Run {
    start: usize,
    end: usize,
    weight: f64,
    /// The mean's distance from the first and from the last value.
    reach: [f64; 2],
    cost: f64,
}

/// One layer's results for each end in a window.
#[derive(Default)]
struct Layer {
    first: usize,
    costs: Vec<f64>,
    /// Where the solution places the cut that `Program::solve` is after.
    tracked: Vec<u32>,
}

/// The `k`-th widest gap between neighbouring values.
fn widest_gap(values: &[f64], k: usize) -> f64 {
    let (mut widest, mut floor) = (Vec::new(), 0.0);
    let keep_widest = |gaps: &mut Vec<f64>| {
        let kth = *gaps.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1;
        gaps.truncate(k);
        kth
    };
    for (lower, upper) in values.chunks(VALUES_PER_PIECE).zip(values[1..].chunks(VALUES_PER_PIECE))
    {
        // No gap is wider than the stretch that holds it.
        if upper[upper.len() - 1] - lower[0] <= floor {
            continue;
        }
        for gap in lower.iter().zip(upper).map(|(lower, upper)| upper - lower) {
            if gap > floor {
                widest.push(gap);
                if widest.len() == 2 * k {
                    floor = keep_widest(&mut widest);
                }
            }
        }
    }
    keep_widest(&mut widest)
}

struct Program<'a> {
    values: &'a [f64],
    data: &'a Distribution,
    /// Brings gaps to a unit that keeps every cost that matters finite.
    scale: f64,
    /// The run of each [`VALUES_PER_PIECE`] values.
    pieces: Vec<Run>,
    context: &'a Context,
}

impl<'a> Program<'a> {
    fn new(data: &'a Distribution, k: usize, context: &'a Context) -> Self {
        let values = &data.values[..];
        // One of the k widest gaps stays uncut, so the k-th sets the scale of the least cost.
        let scale = 1.0 / widest_gap(values, k).clamp(1e-300, 1e300);
        let mut program = Self { values, data, scale, pieces: Vec::new(), context };
        let n_pieces = values.len() / VALUES_PER_PIECE;
        for first in (0..n_pieces).step_by(PIECES_IN_STEP) {
            let starts = from_fn(|lane| (first + lane).min(n_pieces - 1) * VALUES_PER_PIECE);
            let pieces = program.pieces_from(starts);
            memory::extend(&mut program.pieces, pieces.into_iter().take(n_pieces - first));
        }
        program
    }

    /// Each value waits for the one before it, so several pieces grow in step.
    fn pieces_from(&self, starts: [usize; PIECES_IN_STEP]) -> [Run; PIECES_IN_STEP] {
        let mut runs = starts.map(|at| Run { end: at + VALUES_PER_PIECE, ..self.single(at) });
        for offset in 1..VALUES_PER_PIECE {
            for run in &mut runs {
                let at = run.start + offset;
                Self::add(run, 1, self.gap_below(at), self.data.weight(at));
            }
        }
        runs
    }

    #[inline(always)]
    fn gap_below(&self, at: usize) -> f64 {
        simd::min(1e80, simd::min(f64::MAX, self.values[at] - self.values[at - 1]) * self.scale)
    }

    #[inline(always)]
    fn single(&self, at: usize) -> Run {
        Run { start: at, end: at + 1, weight: self.data.weight(at), ..Run::default() }
    }

    /// The run of two runs that touch.
    fn join(&self, left: Run, right: Run) -> Run {
        let distance = left.reach[1] + self.gap_below(right.start) + right.reach[0];
        let weight = left.weight + right.weight;
        let (left_share, right_share) = (left.weight / weight, right.weight / weight);
        Run {
            start: left.start,
            end: right.end,
            weight,
            reach: [left.reach[0] + distance * right_share, right.reach[1] + distance * left_share],
            cost: left.cost + right.cost + distance * distance * (right.weight * left_share),
        }
    }

    /// Adds a value of this weight beyond one side of a run.
    #[inline(always)]
    fn add(run: &mut Run, side: usize, gap: f64, weight: f64) {
        let (distance, total) = (gap + run.reach[side], run.weight + weight);
        let (old_share, new_share) = (run.weight / total, weight / total);
        run.cost += distance * distance * (weight * old_share);
        run.reach[side] = distance * old_share;
        run.reach[1 - side] += distance * new_share;
        run.weight = total;
    }

    /// Grows a run, which may be empty, until it covers `start..end`.
    #[inline(always)]
    fn cover(&self, mut run: Run, start: usize, end: usize) -> Run {
        if start >= end {
            return Run::default();
        }
        if run.start == run.end {
            run = self.single(start);
        }
        if end - start >= run.end - run.start + 2 * VALUES_PER_PIECE {
            run = self.grow_by_pieces(run, start, end);
        }
        self.cover_by_values(run, start, end)
    }

    /// Grows a run by the whole pieces that fit in `start..end`.
    fn grow_by_pieces(&self, mut run: Run, start: usize, end: usize) -> Run {
        let (first, last) = (start.div_ceil(VALUES_PER_PIECE), end / VALUES_PER_PIECE);
        for piece in run.end.div_ceil(VALUES_PER_PIECE)..last {
            let piece = self.pieces[piece];
            run = self.join(self.cover_by_values(run, run.start, piece.start), piece);
        }
        for piece in (first..run.start / VALUES_PER_PIECE).rev() {
            let piece = self.pieces[piece];
            run = self.join(piece, self.cover_by_values(run, piece.end, run.end));
        }
        run
    }

    #[inline(always)]
    fn cover_by_values(&self, mut run: Run, start: usize, end: usize) -> Run {
        (run.end..end)
            .for_each(|at| Self::add(&mut run, 1, self.gap_below(at), self.data.weight(at)));
        for at in (start..run.start).rev() {
            Self::add(&mut run, 0, self.gap_below(at + 1), self.data.weight(at));
        }
        Run { start, end, ..run }
    }

    /// Shrinks every window to its optimal cut, given the first and the last.
    ///
    /// Finding the middle cut and then each half needs two layers in memory, not `k`.
    fn solve(&self, windows: &mut [Window]) -> Result<()> {
        let k = windows.len() - 1;
        for j in 1..k {
            windows[j].0 = windows[j].0.max(windows[j - 1].0 + 1);
            windows[k - j].1 = windows[k - j].1.min(windows[k - j + 1].1 - 1);
        }
        if windows.iter().all(|(first, last)| first == last) {
            return Ok(());
        }
        let mut layer = Layer { first: windows[0].0, costs: vec![0.0], tracked: vec![0] };
        for j in 1..=k {
            let (first, last) = windows[j];
            let size = last - first + 1;
            let (costs, tracked) = (memory::filled(0.0, size), memory::filled(0, size));
            let mut next = Layer { first, costs, tracked };
            self.fill(&layer, &mut next, windows[j - 1], windows[j], Run::default())?;
            if j == k / 2 {
                next.tracked = memory::collect(first as u32..=last as u32);
            }
            layer = next;
        }
        windows[k / 2] = (layer.tracked[0] as usize, layer.tracked[0] as usize);
        self.solve(&mut windows[..=k / 2])?;
        self.solve(&mut windows[k / 2..])
    }

    /// Finds the best start for each end. `shared` is part of every candidate bin.
    fn fill(
        &self,
        from: &Layer,
        to: &mut Layer,
        starts: Window,
        ends: Window,
        shared: Run,
    ) -> Result<()> {
        if ends.1 - ends.0 + starts.1 - starts.0 > 4096 {
            self.context.check()?;
        }
        let shared = self.cover(shared, starts.1, ends.0);
        let end = ends.0.midpoint(ends.1);
        let last_start = starts.1.min(end - 1);
        let shortest = self.cover(shared, last_start, end);

        let (mut run, mut best_start) = (shortest, last_start);
        let mut best = from.costs[last_start - from.first] + run.cost;
        for start in (starts.0..last_start).rev() {
            Self::add(&mut run, 0, self.gap_below(start + 1), self.data.weight(start));
            let cost = from.costs[start - from.first] + run.cost;
            best_start = if cost <= best * (1.0 + TIE) { start } else { best_start };
            best = simd::min(best, cost);
        }
        to.costs[end - to.first] = best;
        to.tracked[end - to.first] = from.tracked[best_start - from.first];

        if end > ends.0 {
            self.fill(from, to, (starts.0, best_start), (ends.0, end - 1), shared)?;
        }
        if end < ends.1 {
            let shared = if last_start == starts.1 { shortest } else { Run::default() };
            self.fill(from, to, (best_start, starts.1), (end + 1, ends.1), shared)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{method, values};

    fn cuts(parameters: &str, column: &[f64]) -> Vec<f64> {
        method::<KMeans>(parameters).fit(&mut values(column)).unwrap().cuts
    }

    #[test]
    fn cuts_lie_midway_between_the_means_of_the_tightest_bins() {
        // The means are 1, 11 and 20. Two bins cost 2 + 56 here, and 104 + 0 with 20 alone.
        let column = [0.0, 2.0, 10.0, 12.0, 20.0];
        assert_eq!(cuts(r#"{"n_bins": 3}"#, &column), [6.0, 15.5]);
        assert_eq!(cuts(r#"{"n_bins": 2}"#, &column), [7.5]);
    }
}
