//! A priority queue over positions that can find the leftmost of several near-ties.
//!
//! A binary heap orders by exact value and scatters neighbours. This tree of minima keeps
//! its leaves in column order, so the updates of one merge share their cache lines.

use std::ops::Range;

use super::ties::tie_width;
use crate::{memory, simd};

const FAN: usize = 8;

pub struct Tournament {
    /// The leaves first; each level holds the minima of the groups below it.
    levels: Vec<Vec<[f64; FAN]>>,
}

#[inline(always)]
fn least(group: &[f64; FAN]) -> f64 {
    let [a, b, c, d] = std::array::from_fn(|lane| simd::min(group[lane], group[lane + FAN / 2]));
    simd::min(simd::min(a, c), simd::min(b, d))
}

fn grouped(values: impl ExactSizeIterator<Item = f64>) -> Vec<[f64; FAN]> {
    let mut groups = memory::filled([f64::INFINITY; FAN], values.len().div_ceil(FAN).max(1));
    groups.as_flattened_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    groups
}

impl Tournament {
    /// Infinity marks a position that is out of the queue.
    pub fn new(values: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut levels = vec![grouped(values)];
        while let Some(top) = levels.last().filter(|top| top.len() > 1) {
            levels.push(grouped(top.iter().map(least)));
        }
        Self { levels }
    }

    /// Sets the value at some positions. They climb the tree in step, so their waits overlap.
    #[inline(always)]
    pub fn set<const N: usize>(&mut self, mut changes: [(usize, f64); N]) {
        for level in &mut self.levels {
            for (index, value) in changes {
                level[index / FAN][index % FAN] = value;
            }
            for (index, value) in &mut changes {
                *index /= FAN;
                *value = least(&level[*index]);
            }
        }
    }

    /// The leftmost position whose value ties with the least, and that value.
    ///
    /// `expect` hears of a few positions that hold it, in time to fetch their data.
    #[inline(always)]
    pub fn leftmost_least(&self, expect: impl Fn(Range<usize>)) -> Option<(usize, f64)> {
        let best = least(&self.levels.last()?[0]);
        if !best.is_finite() {
            return None;
        }
        let limit = best + tie_width(best);
        let descend = |index: usize, level: &Vec<[f64; FAN]>| {
            let group = &level[index];
            let ties = (0..FAN).fold(0u32, |mask, at| mask | u32::from(group[at] <= limit) << at);
            index * FAN + ties.trailing_zeros() as usize
        };
        let group = self.levels[1..].iter().rev().fold(0, descend);
        expect(group * FAN..(group + 1) * FAN);
        let index = descend(group, &self.levels[0]);
        Some((index, self.levels[0].as_flattened()[index]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_tie_goes_left() {
        let mut queue = Tournament::new((0..100).map(|_| 5.0));
        queue.set([(90, 1.0)]);
        queue.set([(20, 1.0 + 1e-12)]);
        assert_eq!(queue.leftmost_least(drop), Some((20, 1.0 + 1e-12)));
        queue.set([(20, f64::INFINITY)]);
        assert_eq!(queue.leftmost_least(drop), Some((90, 1.0)));
    }
}
