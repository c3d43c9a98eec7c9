//! Sorts the rows of one bucket.
//!
//! Buckets hold a few dozen rows. At that size, counting how many keys are smaller than
//! each key takes a few vector instructions per row and no unpredictable branch.

use super::column::Column;
use crate::precision::ordered_key;
use crate::{memory, simd};

const INDEX_BITS: u32 = 7;
const MAX_RANKED: usize = 1 << INDEX_BITS;
const ROWS_PER_PART: usize = 32;

#[derive(Debug, Clone, Copy, Default)]
pub struct Keyed {
    pub key: u64,
    pub row: u32,
    pub class: u16,
    pub bucket: u16,
}

impl Keyed {
    #[inline(always)]
    pub fn of_row(column: &Column, row: usize, bucket: u16) -> Self {
        let (key, class) = (ordered_key(column.values[row]), column.rows.class(row));
        Self { key, row: row as u32, class, bucket }
    }
}

/// The rows in order of key. Both arguments serve as working space.
pub fn sort<'a>(rows: &mut [Keyed], sorted: &'a mut Vec<Keyed>) -> &'a [Keyed] {
    if sorted.len() < rows.len() {
        memory::resize(sorted, rows.len(), Keyed::default());
    }
    let sorted = &mut sorted[..rows.len()];
    sort_into(rows, sorted);
    sorted
}

fn sort_into(from: &mut [Keyed], to: &mut [Keyed]) {
    let extend = |(low, high): (u64, u64), item: &Keyed| (low.min(item.key), high.max(item.key));
    let (low, high) = from.iter().fold((u64::MAX, 0), extend);
    if low >= high {
        return to.copy_from_slice(from);
    }
    let span_bits = u64::BITS - (high - low).leading_zeros();
    match from.len() {
        ..=32 => place_by_rank::<32>(from, to, low, span_bits),
        33..=48 => place_by_rank::<48>(from, to, low, span_bits),
        49..=64 => place_by_rank::<64>(from, to, low, span_bits),
        65..=MAX_RANKED => place_by_rank::<MAX_RANKED>(from, to, low, span_bits),
        _ => sort_in_parts(from, to, low, span_bits),
    }
}

/// Each level drops at least three bits of the span, which bounds the recursion.
fn sort_in_parts(from: &mut [Keyed], to: &mut [Keyed], low: u64, span_bits: u32) {
    let part_bits = ((from.len() / ROWS_PER_PART).ilog2() + 1).min(11).min(span_bits);
    let part = |item: &Keyed| ((item.key - low) >> (span_bits - part_bits)) as usize;
    let mut next = vec![0; (1 << part_bits) + 1];
    from.iter().for_each(|item| next[part(item) + 1] += 1);
    (1..next.len()).for_each(|index| next[index] += next[index - 1]);
    to.copy_from_slice(from);
    for item in to.iter() {
        let slot = &mut next[part(item)];
        from[*slot] = *item;
        *slot += 1;
    }
    let mut start = 0;
    for end in next {
        sort_into(&mut from[start..end], &mut to[start..end]);
        start = end;
    }
}

/// Ranks by the keys' leading bits, then repairs the rare pair that those bits cannot order.
fn place_by_rank<const N: usize>(from: &[Keyed], to: &mut [Keyed], low: u64, span_bits: u32) {
    let shift = span_bits.saturating_sub(31 - INDEX_BITS);
    let mut short = [i32::MAX; N];
    for (index, (short, item)) in short.iter_mut().zip(from).enumerate() {
        *short = (((item.key - low) >> shift) << INDEX_BITS | index as u64) as i32;
    }
    let ranks = simd::run(
        #[inline(always)]
        || {
            let mut ranks = [0u32; N];
            for others in short.as_chunks::<16>().0.iter().take(from.len().div_ceil(16)) {
                for (rank, key) in ranks.iter_mut().zip(&short) {
                    // The sign of the difference vectorises better than a comparison.
                    *rank += others.iter().map(|other| (other - key) as u32 >> 31).sum::<u32>();
                }
            }
            ranks
        },
    );
    from.iter().zip(ranks).for_each(|(item, rank)| to[rank as usize] = *item);
    if !to.is_sorted_by_key(|item| item.key) {
        to.sort_unstable_by_key(|item| item.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_size_and_spread_sorts_and_keeps_its_rows() {
        let mut random = fastrand::Rng::with_seed(0);
        for size in [0, 1, 2, 31, 32, 33, 49, 65, 128, 129, 5000] {
            for heavy_tail in [false, true] {
                let mut key = || random.u64(..) >> if heavy_tail { random.u32(..64) } else { 55 };
                let keys: Vec<u64> = (0..size).map(|_| key()).collect();
                let keyed = |(&key, row)| Keyed { key, row, class: 0, bucket: 0 };
                let mut items: Vec<Keyed> = keys.iter().zip(0..).map(keyed).collect();
                items = sort(&mut items, &mut Vec::new()).to_vec();
                assert!(items.is_sorted_by_key(|item| item.key));
                items.sort_by_key(|item| item.row);
                assert!(
                    items.iter().map(|item| (item.key, item.row)).eq(keys.into_iter().zip(0..))
                );
            }
        }
    }
}
