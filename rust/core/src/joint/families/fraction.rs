//! Amounts from 0 to 1, in log-odds. It is the binomial model with a dispersion.

use std::ops::RangeInclusive;

use serde::Deserialize;

use super::binomial::Binomial;
use crate::joint::family::{Derivatives, Family, MIN_DISPERSION, Overall};

/// The mean of a target that is always 0, or always 1, would have infinite log-odds.
const MARGIN: f64 = 1e-15;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fraction {}

impl Family for Fraction {
    fn accepts(&self, least: f64, greatest: f64) -> bool {
        least >= 0.0 && greatest <= 1.0
    }

    fn baseline(&self, overall: &Overall) -> Vec<f64> {
        let mean = overall.mean.clamp(MARGIN, 1.0 - MARGIN);
        vec![libm::log(mean / (1.0 - mean))]
    }

    fn is_canonical(&self) -> bool {
        true
    }

    fn dispersions(&self) -> Option<RangeInclusive<f64>> {
        Some(MIN_DISPERSION..=f64::MAX)
    }

    fn operands(&self, changes: &[f64], factors: &mut [f64]) {
        Binomial {}.operands(changes, factors);
    }

    #[inline(always)]
    fn advance(&self, odds: &mut [f64], factors: &[f64]) -> impl Iterator<Item = Derivatives> {
        Binomial {}.advance(odds, factors)
    }
}
