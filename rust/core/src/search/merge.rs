//! Bottom-up discretization: from one interval per value, keep merging the cheapest pair.

use std::ops::Range;

use super::class_counts::ClassCounts;
use super::tournament::Tournament;
use crate::data::Summary;
use crate::{Context, Result, memory, simd};

/// What merging two adjacent intervals costs: a term per class, plus one for the pair.
/// `weights` and `counts` are those of the left and the right interval.
pub trait Loss {
    /// Must be 0 when both counts are.
    fn term(&self, class: usize, counts: [f64; 2], weights: [f64; 2]) -> f64;

    fn finish(&self, terms: f64, _weights: [f64; 2]) -> f64 {
        terms
    }
}

/// The cheapest merge on offer.
pub struct Merge {
    /// The first cell of the right interval.
    pub boundary: usize,
    pub loss: f64,
    /// The number of intervals before it.
    pub n_bins: usize,
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
    weight: f64,
}

/// A linked list of intervals, each named by its first cell.
pub struct Intervals<'a, L> {
    loss: L,
    context: &'a Context,
    links: Vec<Link>,
    counts: ClassCounts,
    n_bins: usize,
}

impl<'a, L: Loss> Intervals<'a, L> {
    pub fn new(summary: &Summary, loss: L, context: &'a Context) -> Self {
        let link = |cell: usize| Link {
            previous: (cell as u32).saturating_sub(1),
            next: cell as u32 + 1,
            weight: summary.weight(cell),
        };
        let (links, counts) =
            (memory::collect((0..summary.len()).map(link)), ClassCounts::new(summary));
        Self { loss, context, links, counts, n_bins: summary.len() }
    }

    /// The cells of each interval.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let from = |cell: usize| self.links.get(cell).map(|link| cell..link.next as usize);
        std::iter::successors(from(0), move |span| from(span.end))
    }

    /// The first cell of each interval after the first.
    pub fn boundaries(&self) -> impl Iterator<Item = usize> {
        self.spans().skip(1).map(|span| span.start)
    }

    /// Takes the cheapest pair that holds an interval under `min_weight`, until none does.
    pub fn merge_undersized(&mut self, min_weight: f64) -> Result<()> {
        if min_weight > 0.0 { self.run(min_weight, |_| true) } else { Ok(()) }
    }

    /// Takes the cheapest pair for as long as `wanted` agrees.
    pub fn merge_while(&mut self, wanted: impl FnMut(&Merge) -> bool) -> Result<()> {
        self.run(f64::INFINITY, wanted)
    }

    /// The loss of removing a boundary, or infinity unless a side is lighter than `limit`.
    #[inline(always)]
    fn price(&self, right: usize, limit: f64) -> f64 {
        let left = self.links[right].previous as usize;
        let weights = [self.links[left].weight, self.links[right].weight];
        if simd::min(weights[0], weights[1]) >= limit {
            return f64::INFINITY;
        }
        let terms = self.counts.sum(
            left,
            right,
            #[inline(always)]
            |class, a, b| self.loss.term(class, [a, b], weights),
        );
        self.loss.finish(terms, weights)
    }

    /// Merges jump about the column, so they mostly wait for memory.
    #[inline(always)]
    fn prefetch(&self, cells: Range<usize>) {
        for cell in [cells.start.saturating_sub(3), cells.start + 1, cells.end - 3, cells.end + 1] {
            simd::prefetch(self.links.as_ptr().wrapping_add(cell));
            self.counts.prefetch(cell);
        }
    }

    fn run(&mut self, limit: f64, mut wanted: impl FnMut(&Merge) -> bool) -> Result<()> {
        let end = self.links.len();
        let mut next_boundary = self.links.first().map_or(0, |link| link.next as usize);
        let mut stopped = false;
        let mut queue = Tournament::new((0..end).map(|cell| {
            stopped |= cell.is_multiple_of(1 << 16) && self.context.check().is_err();
            if cell != next_boundary || stopped {
                return f64::INFINITY;
            }
            next_boundary = self.links[cell].next as usize;
            self.price(cell, limit)
        }));
        self.context.check()?;
        simd::run(
            #[inline(always)]
            || {
                while let Some((right, loss)) = queue.leftmost_least(|cells| self.prefetch(cells)) {
                    let n_bins = self.n_bins;
                    if !wanted(&Merge { boundary: right, loss, n_bins }) {
                        break;
                    }
                    if n_bins.is_multiple_of(1024) {
                        self.context.check()?;
                    }
                    let Link { previous, next, weight } = self.links[right];
                    let left = previous as usize;
                    self.counts.absorb(left, right);
                    self.links[left].next = next;
                    self.links[left].weight += weight;
                    self.n_bins -= 1;
                    let mut changes = [(right, f64::INFINITY); 3];
                    if left > 0 {
                        changes[0] = (left, self.price(left, limit));
                    }
                    if (next as usize) < end {
                        self.links[next as usize].previous = previous;
                        changes[1] = (next as usize, self.price(next as usize, limit));
                    }
                    queue.set(changes);
                }
                Ok(())
            },
        )
    }
}
