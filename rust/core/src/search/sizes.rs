//! Which runs of cells are large enough to be bins.

use std::cell::OnceCell;
use std::ops::Range;

use super::readings::Comparable;
use super::standouts::{Cells, Estimate};
use crate::memory;
use crate::parameters::Limits;

/// For each end, how many of the first starts give a bin that is large enough.
pub struct Sizes(Vec<usize>);

impl Sizes {
    /// The whole is always allowed. A bin whose weight is lost in the running sums never is.
    pub fn at_least(weights_below: &[f64], min_weight: f64) -> Self {
        let least = min_weight.max(f64::MIN_POSITIVE);
        let n_starts = |end: usize| {
            let is_heavy = |below: &f64| weights_below[end] - below >= least;
            let n_heavy = weights_below[..end].partition_point(is_heavy);
            n_heavy.max(usize::from(end + 1 == weights_below.len()))
        };
        Self(memory::collect((0..weights_below.len()).map(n_starts)))
    }

    pub fn n_cells(&self) -> usize {
        self.0.len() - 1
    }

    #[inline(always)]
    pub fn n_starts(&self, end: usize) -> usize {
        self.0[end]
    }

    pub fn most_bins(&self) -> usize {
        let last_start = |&end: &usize| self.0[end].checked_sub(1);
        std::iter::successors(Some(self.n_cells()), last_start).count() - 1
    }

    pub fn first_end(&self, start: usize) -> usize {
        self.0.partition_point(|&n_starts| n_starts <= start)
    }
}

/// The limit on one column's bins, through all the searches that refine its cuts.
pub struct SizeRule {
    limits: Limits,
    /// The middle half of each stretch that stands out, by the weight below its ends. A bin that
    /// holds one is large enough. The first search finds them, as later ones have uneven cells.
    cores: OnceCell<Vec<Range<f64>>>,
}

impl SizeRule {
    pub fn new(limits: Limits) -> Self {
        Self { limits, cores: OnceCell::new() }
    }

    pub fn sizes(&self, cells: &impl Comparable) -> Sizes {
        let weights_below = cells.edges();
        let min_weight = self.limits.min_weight(weights_below[weights_below.len() - 1]);
        let mut sizes = Sizes::at_least(weights_below, min_weight);
        if self.limits.yields {
            for core in self.cores.get_or_init(|| cores(cells, min_weight)) {
                let n_starts = weights_below.partition_point(|&below| below <= core.start);
                let first_end = weights_below.partition_point(|&below| below < core.end);
                sizes.0[first_end..].iter_mut().for_each(|known| *known = n_starts.max(*known));
            }
        }
        sizes
    }
}

fn cores(cells: &impl Comparable, min_weight: f64) -> Vec<Range<f64>> {
    let weights_below = cells.edges();
    let estimate = |run: Range<usize>| {
        let reading = cells.reading(run.start, run.end);
        let precision = weights_below[run.end] - weights_below[run.start];
        Estimate { mean: reading.mean, precision, variance: reading.squares / reading.share }
    };
    let core = |run: Range<usize>| {
        let (low, high) = (weights_below[run.start], weights_below[run.end]);
        low + (high - low) / 4.0..high - (high - low) / 4.0
    };
    Cells { weights_below, min_weight, estimate }.stretches().into_iter().map(core).collect()
}
