//! The class weights of intervals that merge. An interval is named by its first cell.

use crate::data::Summary;
use crate::{memory, simd};

/// With more classes, a dense table outgrows the summary and is mostly zeros.
const MAX_DENSE_CLASSES: usize = 8;

pub enum ClassCounts {
    Dense {
        n_classes: usize,
        table: Vec<f64>,
    },
    /// An interval's entries start where its first cell's did. A merged interval has no
    /// more of them than its cells had, so it always fits in their place.
    Sparse {
        entries: Vec<(usize, f64)>,
        extents: Vec<(u32, u32)>,
        merged: Vec<(usize, f64)>,
    },
}

impl ClassCounts {
    pub fn new(summary: &Summary) -> Self {
        let n_classes = summary.n_classes;
        if n_classes <= MAX_DENSE_CLASSES {
            let mut table = memory::filled(0.0, summary.len() * n_classes);
            for (cell, counts) in table.chunks_exact_mut(n_classes).enumerate() {
                summary.add_counts(cell..cell + 1, counts);
            }
            return Self::Dense { n_classes, table };
        }
        let entries = memory::collect(summary.entries(0..summary.len()));
        let extents = memory::collect(summary.starts.windows(2).map(|pair| (pair[0], pair[1])));
        Self::Sparse { entries, extents, merged: Vec::new() }
    }

    /// Sums `term(class, count in a, count in b)`, which must be 0 for an absent class.
    #[inline(always)]
    pub fn sum(&self, a: usize, b: usize, term: impl Fn(usize, f64, f64) -> f64) -> f64 {
        match self {
            Self::Dense { n_classes, table } => {
                let row = |interval: usize| &table[interval * n_classes..][..*n_classes];
                let mut total = 0.0;
                for (class, (&a, &b)) in row(a).iter().zip(row(b)).enumerate() {
                    total += term(class, a, b);
                }
                total
            }
            Self::Sparse { entries, extents, .. } => {
                union(entries, extents[a], extents[b]).map(|(j, a, b)| term(j, a, b)).sum()
            }
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, interval: usize) {
        match self {
            Self::Dense { n_classes, table } => {
                simd::prefetch(table.as_ptr().wrapping_add(interval * n_classes));
            }
            Self::Sparse { extents, .. } => simd::prefetch(extents.as_ptr().wrapping_add(interval)),
        }
    }

    /// Adds interval `b` to its left neighbour `a`.
    #[inline(always)]
    pub fn absorb(&mut self, a: usize, b: usize) {
        match self {
            Self::Dense { n_classes, table } => {
                for class in 0..*n_classes {
                    table[a * *n_classes + class] += table[b * *n_classes + class];
                }
            }
            Self::Sparse { entries, extents, merged } => {
                merged.clear();
                merged.extend(union(entries, extents[a], extents[b]).map(|(j, a, b)| (j, a + b)));
                entries[extents[a].0 as usize..][..merged.len()].copy_from_slice(merged);
                extents[a].1 = extents[a].0 + merged.len() as u32;
            }
        }
    }
}

/// Each class of either extent, with its count in both.
fn union(
    entries: &[(usize, f64)],
    a: (u32, u32),
    b: (u32, u32),
) -> impl Iterator<Item = (usize, f64, f64)> {
    let [mut a, mut b] = [a, b].map(|(start, end)| &entries[start as usize..end as usize]);
    std::iter::from_fn(move || {
        let class = [a, b].iter().filter_map(|side| side.first()).map(|entry| entry.0).min()?;
        let take = |side: &mut &[(usize, f64)]| match side.first() {
            Some(&(first, count)) if first == class => {
                *side = &side[1..];
                count
            }
            _ => 0.0,
        };
        Some((class, take(&mut a), take(&mut b)))
    })
}
