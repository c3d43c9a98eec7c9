//! Amounts with a log link, whose variance grows with a power of the mean: 1 for Poisson's counts,
//! and 2 for gamma. A row's state is y·μ^(1−power) and μ^(2−power).

use std::iter::once;
use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::joint::family::{Derivatives, Family, MIN_DISPERSION, Overall, Scale};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tweedie {
    pub power: f64,
}

impl Family for Tweedie {
    fn accepts(&self, least: f64, _: f64) -> bool {
        least >= 0.0 && (1.0..=2.0).contains(&self.power)
    }

    fn scale(&self, &Overall { mean, .. }: &Overall) -> Scale {
        let unit = mean.max(f64::MIN_POSITIVE);
        Scale { origin: 0.0, unit, score_origin: libm::log(unit), score_unit: 1.0 }
    }

    fn baseline(&self, _: &Overall) -> Vec<f64> {
        vec![0.0]
    }

    fn is_canonical(&self) -> bool {
        false
    }

    fn dispersions(&self) -> Option<RangeInclusive<f64>> {
        Some(MIN_DISPERSION..=f64::MAX)
    }

    fn state_len(&self) -> usize {
        2
    }

    fn operands(&self, changes: &[f64], factors: &mut [f64]) {
        factors[0] = libm::exp((1.0 - self.power) * changes[0]);
        factors[1] = libm::exp((2.0 - self.power) * changes[0]);
    }

    fn observe(&self, state: &mut [f64], amount: f64) {
        state[0] *= amount;
    }

    /// The curvature is the expected one, which no single amount can make large.
    #[inline(always)]
    fn advance(&self, state: &mut [f64], factors: &[f64]) -> impl Iterator<Item = Derivatives> {
        state[0] *= factors[0];
        state[1] *= factors[1];
        once([state[1] - state[0], state[1]])
    }
}
