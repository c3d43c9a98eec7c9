//! The class weights of intervals that merge. An interval is named by its slot.

use crate::data::Summary;
use crate::{memory, simd};

/// With more classes, a dense table outgrows the summary and is mostly zeros.
const MAX_DENSE_CLASSES: usize = 8;

pub const PACKED_CLASSES: usize = 4;

/// Whole counts of a few classes, which one vector instruction handles.
pub type Packed = [i32; PACKED_CLASSES];

/// What merging two adjacent intervals costs: a term per class, plus one for the pair.
/// `weights` and `counts` are those of the left and the right interval.
pub trait Loss {
    /// Must be 0 when both counts are, also for an absent class below [`PACKED_CLASSES`].
    fn term(&self, class: usize, counts: [f64; 2], weights: [f64; 2]) -> f64;

    fn finish(&self, terms: f64, _weights: [f64; 2]) -> f64 {
        terms
    }

    /// A quicker way to the same number, if there is one for these counts.
    #[inline(always)]
    fn shortcut(&self, _counts: [Packed; 2], _weights: [i32; 2]) -> Option<f64> {
        None
    }
}

/// A χ² is exactly 0 if both intervals have the same shares of the classes, as half of the first
/// merges do. That is known long before the divisions are done.
#[inline(always)]
pub fn zero_if_alike([a, b]: [Packed; 2], [left, right]: [i32; 2]) -> Option<f64> {
    let (left, right) = (f64::from(left), f64::from(right));
    let agrees = |class: usize| f64::from(a[class]) * right == f64::from(b[class]) * left;
    (0..PACKED_CLASSES).fold(true, |all, class| all & agrees(class)).then_some(0.0)
}

pub enum ClassCounts {
    Packed(Vec<Packed>),
    /// An interval's row holds its class weights and then their sum.
    Dense {
        n_classes: usize,
        table: Vec<f64>,
    },
    /// An interval's entries start where its first cell's were put. A merged interval has no
    /// more of them than its cells had, so it always fits in their place.
    Sparse {
        entries: Vec<(usize, f64)>,
        extents: Vec<(u32, u32)>,
        weights: Vec<f64>,
        merged: Vec<(usize, f64)>,
    },
}

impl ClassCounts {
    /// No intervals yet. Packed ones grow beyond `n_slots`, and the others have room for all.
    pub fn new(summary: &Summary, n_slots: usize, plain: bool) -> Self {
        let (n_classes, n_cells) = (summary.n_classes, summary.len());
        if n_classes <= PACKED_CLASSES && !plain && fit_in_integers(&summary.weights) {
            return Self::Packed(memory::with_capacity(n_slots));
        }
        if n_classes <= MAX_DENSE_CLASSES {
            let table = memory::with_capacity(n_cells * (n_classes + 1) + MAX_DENSE_CLASSES);
            return Self::Dense { n_classes, table };
        }
        Self::Sparse {
            entries: memory::with_capacity(summary.classes.len()),
            extents: memory::with_capacity(n_cells),
            weights: memory::with_capacity(n_cells),
            merged: Vec::new(),
        }
    }

    /// Adds a cell as the last interval.
    #[inline(always)]
    pub fn push(&mut self, summary: &Summary, cell: usize) {
        let of_cell = summary.entries(cell..cell + 1);
        match self {
            Self::Packed(rows) => {
                let mut row = Packed::default();
                for (class, weight) in of_cell {
                    let (class, count) = (class as i32, whole(weight));
                    // Writing one lane alone would stall the next read of all four.
                    row =
                        std::array::from_fn(|at| row[at] | -i32::from(at as i32 == class) & count);
                }
                memory::push(rows, row);
            }
            Self::Dense { n_classes, table } => {
                let start = table.len();
                // A fixed number of zeros needs no loop.
                table.extend_from_slice(&[0.0; MAX_DENSE_CLASSES + 1]);
                table.truncate(start + *n_classes + 1);
                for (class, weight) in of_cell {
                    table[start + class] = weight;
                    table[start + *n_classes] += weight;
                }
            }
            Self::Sparse { entries, extents, weights, .. } => {
                let start = entries.len() as u32;
                entries.extend(of_cell);
                extents.push((start, entries.len() as u32));
                weights.push(summary.weight(cell));
            }
        }
    }

    #[inline(always)]
    pub fn truncate(&mut self, n_slots: usize) {
        match self {
            Self::Packed(rows) => rows.truncate(n_slots),
            Self::Dense { n_classes, table } => table.truncate(n_slots * (*n_classes + 1)),
            Self::Sparse { entries, extents, weights, .. } => {
                extents.truncate(n_slots);
                weights.truncate(n_slots);
                entries.truncate(extents.last().map_or(0, |extent| extent.1 as usize));
            }
        }
    }

    /// Gives an interval a lower slot, which is free.
    #[inline(always)]
    pub fn relocate(&mut self, from: usize, to: usize) {
        match self {
            Self::Packed(rows) => rows[to] = rows[from],
            Self::Dense { n_classes, table } => {
                let width = *n_classes + 1;
                table.copy_within(from * width..(from + 1) * width, to * width);
            }
            Self::Sparse { extents, weights, .. } => {
                (extents[to], weights[to]) = (extents[from], weights[from]);
            }
        }
    }

    /// The loss of joining two intervals, or infinity unless one is lighter than `limit`.
    #[inline(always)]
    pub fn price(&self, a: usize, b: usize, loss: &impl Loss, limit: f64) -> f64 {
        let (weights, mut terms);
        match self {
            Self::Packed(rows) => {
                let (a, b) = (rows[a], rows[b]);
                let sizes = [a.iter().sum::<i32>(), b.iter().sum()];
                weights = [f64::from(sizes[0]), f64::from(sizes[1])];
                if let Some(price) = loss.shortcut([a, b], sizes) {
                    return if simd::min(weights[0], weights[1]) < limit {
                        price
                    } else {
                        f64::INFINITY
                    };
                }
                let mut by_class = [0.0; PACKED_CLASSES];
                for class in (0..PACKED_CLASSES).rev() {
                    by_class[class] = loss.term(class, [a[class].into(), b[class].into()], weights);
                }
                terms = by_class.iter().sum();
            }
            Self::Dense { n_classes, table } => {
                let row = |interval: usize| &table[interval * (n_classes + 1)..][..=*n_classes];
                let (a, b) = (row(a), row(b));
                (weights, terms) = ([a[*n_classes], b[*n_classes]], 0.0);
                for class in 0..*n_classes {
                    terms += loss.term(class, [a[class], b[class]], weights);
                }
            }
            Self::Sparse { entries, extents, weights: all, .. } => {
                weights = [all[a], all[b]];
                let classes = union(entries, extents[a], extents[b]);
                terms = classes.map(|(class, a, b)| loss.term(class, [a, b], weights)).sum();
            }
        }
        let price = loss.finish(terms, weights);
        if simd::min(weights[0], weights[1]) < limit { price } else { f64::INFINITY }
    }

    #[inline(always)]
    pub fn prefetch(&self, interval: usize) {
        match self {
            Self::Packed(rows) => simd::prefetch(rows.as_ptr().wrapping_add(interval)),
            Self::Dense { n_classes, table } => {
                simd::prefetch(table.as_ptr().wrapping_add(interval * (n_classes + 1)));
            }
            Self::Sparse { extents, weights, .. } => {
                simd::prefetch(extents.as_ptr().wrapping_add(interval));
                simd::prefetch(weights.as_ptr().wrapping_add(interval));
            }
        }
    }

    /// Adds interval `b` to its left neighbour `a`.
    #[inline(always)]
    pub fn absorb(&mut self, a: usize, b: usize) {
        match self {
            Self::Packed(rows) => {
                let (left, right) = (rows[a], rows[b]);
                rows[a] = std::array::from_fn(|class| left[class] + right[class]);
            }
            Self::Dense { n_classes, table } => {
                let width = *n_classes + 1;
                (0..width).for_each(|at| table[a * width + at] += table[b * width + at]);
            }
            Self::Sparse { entries, extents, weights, merged } => {
                merged.clear();
                merged.extend(union(entries, extents[a], extents[b]).map(|(j, a, b)| (j, a + b)));
                entries[extents[a].0 as usize..][..merged.len()].copy_from_slice(merged);
                extents[a].1 = extents[a].0 + merged.len() as u32;
                weights[a] += weights[b];
            }
        }
    }
}

/// The nearest whole number, for a weight that fits.
#[inline(always)]
fn whole(weight: f64) -> i32 {
    (weight + (1u64 << 52) as f64).to_bits() as i32
}

fn fit_in_integers(weights: &[f64]) -> bool {
    simd::run(
        #[inline(always)]
        || {
            let or_infinity = |w: f64, _| if f64::from(whole(w)) == w { w } else { f64::INFINITY };
            simd::sum_pairs(weights, weights, or_infinity) <= f64::from(i32::MAX)
        },
    )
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
