//! Sorts the rows of one bucket.
//!
//! Buckets hold about a hundred rows. At that size, counting how many keys are smaller
//! than each key takes a few vector instructions per row and no unpredictable branch.

use crate::simd;

const INDEX_BITS: u32 = 8;
const MAX_RANKED: usize = 1 << INDEX_BITS;
const LANES: usize = 32;
const ROWS_PER_PART: usize = 48;

#[derive(Debug, Clone, Copy, Default)]
pub struct Keyed {
    pub key: u64,
    pub row: u32,
    pub class: u16,
}

/// Sorts by key. `spare` is working space, kept between calls.
pub fn sort(items: &mut [Keyed], spare: &mut Vec<Keyed>) {
    let extend = |(low, high): (u64, u64), item: &Keyed| (low.min(item.key), high.max(item.key));
    let (low, high) = items.iter().fold((u64::MAX, 0), extend);
    if low >= high {
        return;
    }
    let span_bits = u64::BITS - (high - low).leading_zeros();
    spare.clear();
    spare.extend_from_slice(items);
    if items.len() <= MAX_RANKED {
        place_by_rank(spare, items, low, span_bits);
        return;
    }
    // Each level drops at least three bits of the span, which bounds the recursion.
    let part_bits = ((items.len() / ROWS_PER_PART).ilog2() + 1).min(12).min(span_bits);
    let part = |item: &Keyed| ((item.key - low) >> (span_bits - part_bits)) as usize;
    let mut next = vec![0; (1 << part_bits) + 1];
    spare.iter().for_each(|item| next[part(item) + 1] += 1);
    (1..next.len()).for_each(|index| next[index] += next[index - 1]);
    for item in spare.iter() {
        let slot = &mut next[part(item)];
        items[*slot] = *item;
        *slot += 1;
    }
    let mut start = 0;
    for end in next {
        sort(&mut items[start..end], spare);
        start = end;
    }
}

/// Ranks by the keys' leading bits, then repairs the rare pair that those bits cannot order.
fn place_by_rank(from: &[Keyed], to: &mut [Keyed], low: u64, span_bits: u32) {
    let shift = span_bits.saturating_sub(31 - INDEX_BITS);
    simd::run(
        #[inline(always)]
        || {
            let mut short = [0i32; MAX_RANKED];
            for (index, (short, item)) in short.iter_mut().zip(from).enumerate() {
                *short = (((item.key - low) >> shift) << INDEX_BITS | index as u64) as i32;
            }
            for (keys, items) in short.as_chunks::<LANES>().0.iter().zip(from.chunks(LANES)) {
                let mut ranks = [0u32; LANES];
                for &other in &short[..from.len()] {
                    for lane in 0..LANES {
                        ranks[lane] += u32::from(other < keys[lane]);
                    }
                }
                for (item, rank) in items.iter().zip(ranks) {
                    to[rank as usize] = *item;
                }
            }
        },
    );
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
        for size in [0, 1, 2, 31, 32, 33, 255, 256, 257, 5000] {
            for heavy_tail in [false, true] {
                let mut key = || random.u64(..) >> if heavy_tail { random.u32(..64) } else { 55 };
                let keys: Vec<u64> = (0..size).map(|_| key()).collect();
                let keyed = |(&key, row)| Keyed { key, row, class: 0 };
                let mut items: Vec<Keyed> = keys.iter().zip(0..).map(keyed).collect();
                sort(&mut items, &mut Vec::new());
                assert!(items.is_sorted_by_key(|item| item.key));
                items.sort_by_key(|item| item.row);
                assert!(
                    items.iter().map(|item| (item.key, item.row)).eq(keys.into_iter().zip(0..))
                );
            }
        }
    }
}
