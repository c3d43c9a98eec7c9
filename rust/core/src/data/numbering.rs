//! Gives distinct keys the codes 0, 1, 2, … in the order in which they come.
//!
//! The table never grows and stays nearly empty, so a look-up seldom meets another key. That
//! makes its one branch predictable, and it several times as fast as a general hash map.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

const EMPTY: u16 = u16::MAX;
const SLOTS_PER_KEY: usize = 8;
const MIN_SLOTS: usize = 1024;
const ODD: u64 = 0x9E37_79B9_7F4A_7C15;

pub trait Key: Copy {
    fn digest(self) -> u64;

    fn equals(self, other: Self) -> bool;
}

impl Key for u64 {
    #[inline(always)]
    fn digest(self) -> u64 {
        // The upper half of the product depends on every bit of the key.
        let product = u128::from(self ^ ODD.swap_bytes()) * u128::from(ODD);
        product as u64 ^ (product >> 64) as u64
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }
}

/// The standard hash and comparison would go through memory.
impl<const N: usize> Key for [u64; N] {
    #[inline(always)]
    fn digest(self) -> u64 {
        let mix = |digest: u64, word: &u64| digest.wrapping_mul(ODD).rotate_left(29) ^ word;
        self.iter().fold(0, mix).digest()
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self.iter().zip(other).fold(0, |any, (a, b)| any | (a ^ b)) == 0
    }
}

impl Key for &[u8] {
    #[inline(always)]
    fn digest(self) -> u64 {
        FixedState::default().hash_one(self)
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }
}

pub struct Numbering<K> {
    slots: Vec<u16>,
    max_keys: usize,
    /// The key of each code.
    pub keys: Vec<K>,
    /// The code of each row so far.
    pub codes: Vec<u16>,
    /// The first row of each code.
    pub examples: Vec<usize>,
}

impl<K: Key> Numbering<K> {
    pub fn new(n_rows: usize, max_keys: u16) -> Self {
        let max_keys = n_rows.min(max_keys.into());
        let slots = vec![EMPTY; (max_keys * SLOTS_PER_KEY).next_power_of_two().max(MIN_SLOTS)];
        let codes = crate::memory::with_capacity(n_rows);
        Self { slots, max_keys, keys: Vec::new(), codes, examples: Vec::new() }
    }

    /// Adds a row for each key, or gives `None` once there are too many codes.
    #[inline(always)]
    pub fn extend(&mut self, mut keys: impl ExactSizeIterator<Item = K>) -> Option<()> {
        let mut tile = [0; 1024];
        while keys.len() > 0 {
            let tile = &mut tile[..keys.len().min(1024)];
            // These stay in registers for as long as every key is found at its first try.
            let (mut slots, mut known) = (&self.slots[..], &self.keys[..]);
            for (offset, (out, key)) in tile.iter_mut().zip(&mut keys).enumerate() {
                let slot = key.digest() as usize & (slots.len() - 1);
                *out = slots[slot];
                if !known.get(usize::from(*out)).is_some_and(|known| known.equals(key)) {
                    *out = self.search(key, slot, self.codes.len() + offset)?;
                    (slots, known) = (&self.slots, &self.keys);
                }
            }
            self.codes.extend_from_slice(tile);
        }
        Some(())
    }

    /// The key's code, which may be a new one, from this slot on.
    #[cold]
    fn search(&mut self, key: K, mut slot: usize, row: usize) -> Option<u16> {
        while let Some(known) = self.keys.get(usize::from(self.slots[slot])) {
            if known.equals(key) {
                return Some(self.slots[slot]);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        if self.keys.len() == self.max_keys {
            return None;
        }
        self.slots[slot] = self.keys.len() as u16;
        self.keys.push(key);
        self.examples.push(row);
        Some(self.slots[slot])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_follow_the_first_rows() {
        let words = ["a", "b", "a", "c", "b"];
        let mut numbering = Numbering::new(words.len(), 3);
        numbering.extend(words.iter().map(|word| word.as_bytes())).unwrap();
        assert_eq!((numbering.codes, numbering.examples), (vec![0, 1, 0, 2, 1], vec![0, 1, 3]));
    }

    #[test]
    fn the_limit_is_on_distinct_keys() {
        let keys = || (0..5000u32).map(|row| u64::from(row % 700) << 50);
        assert_eq!(Numbering::new(5000, 700).extend(keys()), Some(()));
        assert_eq!(Numbering::new(5000, 699).extend(keys()), None);
    }
}
