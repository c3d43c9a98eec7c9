//! For each cell edge, the best value of the partitions that end there with a key below a bound.

use std::cell::OnceCell;

use crate::{memory, simd};

/// Keys this close are equal, and equal keys follow no trend.
pub const SAME_LEVEL: f64 = 1e-12;
pub const UNREACHABLE: f64 = f64::NEG_INFINITY;

/// Pairs of a key and a value, both increasing.
pub struct Frontier(Vec<(f64, f64)>);

impl Frontier {
    /// Only points with keys from `low` to `high` can count.
    fn of(keys: &[f64], values: &[f64], (low, high): (f64, f64)) -> Self {
        const SLOTS: usize = 64;
        // Most points are outdone by one in an earlier slot, and need not be sorted.
        let per_key = SLOTS as f64 / (high - low);
        let slot = |key: f64| (((key - low) * per_key) as u32 as usize).min(SLOTS);
        let mut before = [UNREACHABLE; SLOTS + 2];
        for (&key, &value) in keys.iter().zip(values) {
            let best = &mut before[slot(key) + 1];
            *best = simd::max(*best, value);
        }
        (1..before.len()).for_each(|at| before[at] = simd::max(before[at], before[at - 1]));
        let points = keys.iter().copied().zip(values.iter().copied());
        let mut points = memory::collect(points.filter(|&(key, value)| value > before[slot(key)]));
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut best = UNREACHABLE;
        points.retain(|point| point.1 > best && std::mem::replace(&mut best, point.1) < point.1);
        Self(points)
    }

    fn best_below(&self, bound: f64) -> f64 {
        let n_below = self.0.partition_point(|point| point.0 < bound);
        n_below.checked_sub(1).map_or(UNREACHABLE, |last| self.0[last].1)
    }
}

/// Where the data have a trend, nearly every bound lies beyond one end of a frontier. So the
/// ends are kept at hand, and the rest is worked out when a bound first falls between them.
#[derive(Default)]
pub struct Frontiers {
    first_keys: Vec<f64>,
    last_keys: Vec<f64>,
    last_values: Vec<f64>,
    whole: Vec<OnceCell<Frontier>>,
}

impl Frontiers {
    /// Adds the next edge, where partitions with these keys and values end.
    #[inline(always)]
    pub fn push(&mut self, keys: &[f64], values: &[f64]) {
        let best = simd::fold_pairs(values, values, UNREACHABLE, |value, _| value, simd::max);
        self.first_keys.push(least_key(keys, values, f64::MIN));
        self.last_keys.push(least_key(keys, values, best.max(f64::MIN)));
        self.last_values.push(best);
        self.whole.push(OnceCell::new());
    }

    /// The best value below each edge's bound. `points(edge)` gives again what was pushed for it.
    #[inline(always)]
    pub fn best_below(
        &self,
        bounds: &[f64],
        best: &mut Vec<f64>,
        points: impl Fn(usize) -> [Vec<f64>; 2],
    ) {
        const BATCH: usize = 16;
        best.clear();
        best.resize(bounds.len(), UNREACHABLE);
        let ends = self.first_keys.iter().zip(&self.last_keys).zip(&self.last_values);
        for ((best, bound), ((&first, &last), &value)) in best.iter_mut().zip(bounds).zip(ends) {
            let short_of_last = if first < bound - SAME_LEVEL { f64::NAN } else { UNREACHABLE };
            *best = if last < bound - SAME_LEVEL { value } else { short_of_last };
        }
        for (index, batch) in best.chunks_mut(BATCH).enumerate() {
            let mut pending = 0u32;
            for (offset, best) in batch.iter().enumerate() {
                pending |= u32::from(best.is_nan()) << offset;
            }
            while pending != 0 {
                let offset = pending.trailing_zeros() as usize;
                let edge = index * BATCH + offset;
                let frontier = self.whole[edge].get_or_init(|| {
                    let [keys, values] = points(edge);
                    Frontier::of(&keys, &values, (self.first_keys[edge], self.last_keys[edge]))
                });
                batch[offset] = frontier.best_below(bounds[edge] - SAME_LEVEL);
                pending &= pending - 1;
            }
        }
    }
}

/// The least key whose value reaches `floor`.
#[inline(always)]
fn least_key(keys: &[f64], values: &[f64], floor: f64) -> f64 {
    let key_if = |key, value| if value >= floor { key } else { f64::INFINITY };
    simd::fold_pairs(keys, values, f64::INFINITY, key_if, simd::min)
}
