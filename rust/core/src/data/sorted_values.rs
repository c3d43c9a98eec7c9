//! Sorts a column's values alone, which is much quicker than sorting its rows.
//!
//! Values are dealt to buckets that the cache holds. Within one they are spread almost evenly, so
//! interpolation puts each within a few places of its own. Comparing it with its neighbours, without
//! branches, does the rest.

use super::buckets::Buckets;
use super::column::{Column, ROWS_PER_CHECK};
use crate::{Context, Result, memory, simd};

const VALUES_PER_BUCKET: usize = 2048;
const MAX_BUCKETS: usize = 1024;
/// The processor cannot follow so many streams of writes, so we announce them.
const VALUES_AHEAD: usize = 16;
const MIN_INTERPOLATED: usize = 64;
/// How many places the last step can move a value.
const REACH: usize = 4;
const STRETCH: usize = 16;

pub struct Sorted {
    /// The values that take part in the fit, increasing, with 0.0 for −0.0.
    pub values: Vec<f64>,
    pub has_repeats: bool,
}

pub fn sorted_values(column: Column, context: &Context) -> Result<Sorted> {
    let n_rows = column.values.len();
    let most = (n_rows / VALUES_PER_BUCKET).clamp(1, MAX_BUCKETS);
    let buckets = Buckets::at_most(column, most, context)?;
    let (mut values, mut next) = (memory::filled(0.0, n_rows), buckets.starts().to_vec());
    let parts = column.values.chunks(ROWS_PER_CHECK).zip(buckets.groups().chunks(ROWS_PER_CHECK));
    for (part, groups) in parts {
        context.check()?;
        let (values, next) = (&mut values[..], &mut next[..]);
        for (&x, &group) in part.iter().zip(groups) {
            let place = &mut next[usize::from(group)];
            simd::prefetch(values.as_ptr().wrapping_add(*place as usize + VALUES_AHEAD));
            values[*place as usize] = x + 0.0;
            *place += 1;
        }
    }
    let (mut sorter, mut has_repeats) = (Sorter::default(), false);
    for edges in buckets.starts()[..=buckets.n_buckets].windows(2) {
        context.check()?;
        let bucket = &mut values[edges[0] as usize..edges[1] as usize];
        // Equal values share a bucket, and it is in the cache now.
        has_repeats |= simd::run(
            #[inline(always)]
            || {
                sorter.sort(bucket);
                let above = bucket.get(1..).unwrap_or_default();
                bucket.iter().zip(above).fold(false, |any, (a, b)| any | (a == b))
            },
        );
    }
    values.truncate(buckets.n_rows());
    Ok(Sorted { values, has_repeats })
}

/// Working space. A bucket's range is cut into as many equal *slots* as it has values.
#[derive(Default)]
struct Sorter {
    slots: Vec<u32>,
    /// Where the next value of each slot goes.
    next: Vec<u32>,
    /// The start and size of each slot that is too full for the last step.
    crowded: Vec<(u32, u32)>,
    /// The values by slot, with [`REACH`] more at each end that no value passes.
    placed: Vec<f64>,
}

impl Sorter {
    #[inline(always)]
    fn sort(&mut self, values: &mut [f64]) {
        /// Adding this leaves the nearest whole number in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let n = values.len();
        let (low, high) = simd::extend_range(values, f64::MAX, f64::MIN);
        let slope = (n as f64 - 1.0) / (high - low);
        if n < MIN_INTERPOLATED || !slope.is_normal() {
            return values.sort_unstable_by(f64::total_cmp);
        }
        memory::resize(&mut self.slots, n, 0);
        memory::resize(&mut self.placed, n + 2 * REACH, f64::MIN);
        self.placed[n + REACH..].fill(f64::MAX);
        self.next.clear();
        memory::resize(&mut self.next, n.next_multiple_of(STRETCH), 0);
        let (slots, next, placed) = (&mut self.slots[..], &mut self.next[..], &mut self.placed[..]);

        for (slot, x) in slots.iter_mut().zip(&*values) {
            *slot = ((x - low) * slope + ROUNDER).to_bits() as u32;
        }
        slots.iter().for_each(|&slot| next[slot as usize] += 1);
        let mut passed = REACH as u32;
        // Few stretches have a crowded slot, so most need no branch for each.
        for stretch in next.as_chunks_mut::<STRETCH>().0 {
            let sizes = *stretch;
            for (next, size) in stretch.iter_mut().zip(sizes) {
                (*next, passed) = (passed, passed + size);
            }
            let is_crowded = |size: u32| size as usize > REACH + 1;
            if sizes.into_iter().fold(false, |any, size| any | is_crowded(size)) {
                let slots = stretch.iter().copied().zip(sizes);
                memory::extend(&mut self.crowded, slots.filter(|&(_, size)| is_crowded(size)));
            }
        }
        for (&slot, x) in slots.iter().zip(&*values) {
            // The next bucket lies there, and this loop leaves the memory idle.
            simd::prefetch(std::ptr::from_ref(x).wrapping_add(n));
            let place = &mut next[slot as usize];
            placed[*place as usize] = *x;
            *place += 1;
        }
        for (start, size) in self.crowded.drain(..) {
            placed[start as usize..][..size as usize].sort_unstable_by(f64::total_cmp);
        }
        settle(placed, slots, values);
    }
}

/// Sorts padded values of which none is out of order with one over [`REACH`] places away.
#[inline(always)]
fn settle(padded: &[f64], ranks: &mut [u32], sorted: &mut [f64]) {
    ranks.iter_mut().zip(0..).for_each(|(rank, at)| *rank = at);
    // With the steps inside, the loop over the values would not vectorise.
    for step in 1..=REACH {
        let sides = padded[REACH - step..].iter().zip(&padded[REACH + step..]);
        for ((rank, x), (before, after)) in ranks.iter_mut().zip(&padded[REACH..]).zip(sides) {
            *rank = rank.wrapping_add(u32::from(after < x)).wrapping_sub(u32::from(before > x));
        }
    }
    ranks.iter().zip(&padded[REACH..]).for_each(|(&rank, &x)| sorted[rank as usize] = x);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Rows;

    #[test]
    fn any_size_and_shape_sorts_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(0);
        let shapes: [fn(f64) -> f64; 6] = [
            |u| u,
            |u| (u * 3000.0).round(),
            |u| (u * 600.0).sinh(),
            |u| u * f64::MAX,
            |u| u * 1e-320,
            |u| if u < 0.0 { f64::NAN } else { u.max(0.5) },
        ];
        for (size, shape) in
            [0, 63, 64, 1000, 30_000].into_iter().flat_map(|n| shapes.map(|s| (n, s)))
        {
            let values: Vec<f64> = (0..size).map(|_| shape(2.0 * random.f64() - 1.0)).collect();
            let mut expected: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
            expected.sort_by(f64::total_cmp);
            let column = Column::new(&values, Rows::default()).unwrap();
            let sorted = sorted_values(column, &Context::default()).unwrap();
            assert_eq!(sorted.has_repeats, !expected.is_sorted_by(|a, b| a < b));
            assert_eq!(sorted.values, expected);
        }
    }
}
