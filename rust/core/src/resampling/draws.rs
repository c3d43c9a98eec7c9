//! The random rows of each resample. They depend on its number and the seed, and on no thread.

use crate::memory;

/// SplitMix64, of Steele, Lea and Flood (2014).
pub struct Draws(u64);

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

fn mixed(state: u64) -> u64 {
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

impl Draws {
    pub fn new(seed: u64, resample: usize) -> Self {
        Self(mixed(mixed(seed).wrapping_add(resample as u64)))
    }

    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(STEP);
        (mixed(self.0) % end as u64) as usize
    }

    /// How often each row comes up in as many draws as there are rows.
    pub fn counts(mut self, n_rows: usize) -> Vec<f64> {
        let mut counts = memory::filled(0.0, n_rows);
        (0..n_rows).for_each(|_| counts[self.below(n_rows)] += 1.0);
        counts
    }

    /// The rows in a random order, by Fisher and Yates's shuffle.
    pub fn order(mut self, n_rows: usize) -> Vec<usize> {
        let mut order = memory::collect(0..n_rows);
        (1..n_rows).for_each(|row| order.swap(row, self.below(row + 1)));
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_order_of_three_rows_is_as_likely() {
        let mut seen = std::collections::HashMap::new();
        (0..6000).for_each(|at| *seen.entry(Draws::new(0, at).order(3)).or_insert(0) += 1);
        assert!(seen.len() == 6 && seen.values().all(|count| (900..1100).contains(count)));
    }
}
