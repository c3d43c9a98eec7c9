//! The posteriors of a mixture of normal densities.

use crate::activation::{FARTHEST, decay};
use crate::lanes::{LANES, Lanes, zip};
use crate::simd;

/// A value counts as at most this many times the sets' extent beyond them. Farther out, its
/// distances from the centres would round to the same number.
const REACH: f64 = 1e6;

pub(crate) struct Gaussians<'a> {
    centers: &'a [f64],
    scales: &'a [f64],
    /// ln(weight / scale).
    ln_peaks: Vec<f64>,
    /// The range that values are held in.
    held: (f64, f64),
}

/// The mixture's density at some values is `sum · e^(−cost) / √(2π)`.
pub(crate) struct Densities {
    sum: Lanes,
    cost: Lanes,
}

impl Densities {
    /// Without the constant.
    #[inline(always)]
    pub fn ln(&self) -> Lanes {
        zip(&self.sum, &self.cost, |sum, cost| sum.ln() - cost)
    }
}

impl<'a> Gaussians<'a> {
    pub fn new(centers: &'a [f64], scales: &'a [f64], weights: &[f64]) -> Self {
        let ln_peaks = weights.iter().zip(scales).map(|(w, s)| w.ln() - s.ln()).collect();
        let (low, high) = simd::extend_range(centers, f64::MAX, f64::MIN);
        let reach = REACH * scales.iter().copied().fold(high - low, f64::max);
        let held = ((low - reach).max(f64::MIN), (high + reach).min(f64::MAX));
        Self { centers, scales, ln_peaks, held }
    }

    /// Squared distances are taken beside the least of them, so that one stays finite.
    #[inline(always)]
    pub fn posteriors(&self, x: &Lanes, out: &mut [Lanes]) -> Densities {
        let x = &zip(x, x, |x, _| simd::min(self.held.1, simd::max(self.held.0, x)));
        let mut nearest = [f64::INFINITY; LANES];
        for ((halves, &center), &scale) in out.iter_mut().zip(self.centers).zip(self.scales) {
            // Half the distance, in scales.
            *halves = zip(x, x, |x, _| simd::min(1e300, (x * 0.5 - center * 0.5).abs() / scale));
            nearest = zip(&nearest, halves, simd::min);
        }
        let mut least = [f64::INFINITY; LANES];
        for (cost, ln_peak) in out.iter_mut().zip(&self.ln_peaks) {
            *cost = zip(cost, &nearest, |far, near| 2.0 * (far - near) * (far + near) - ln_peak);
            least = zip(&least, cost, simd::min);
        }
        let mut sum = [0.0; LANES];
        for set in out.iter_mut() {
            for lane in 0..LANES {
                let excess = set[lane] - least[lane];
                // A far outlier must not widen a set that it has next to no share in.
                set[lane] = decay(excess) * f64::from(excess < FARTHEST);
                sum[lane] += set[lane];
            }
        }
        for set in out {
            *set = zip(set, &sum, |density, sum| density / sum);
        }
        Densities { sum, cost: zip(&least, &nearest, |least, near| least + 2.0 * near * near) }
    }
}
