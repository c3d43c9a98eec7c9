//! Amounts by least squares. A row's state is its prediction.

use std::iter::once;
use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::joint::family::{Derivatives, Family, MIN_DISPERSION, Overall, Scale};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Normal {}

impl Family for Normal {
    fn scale(&self, &Overall { mean, deviation, .. }: &Overall) -> Scale {
        Scale { origin: mean, unit: deviation, score_origin: mean, score_unit: deviation }
    }

    fn baseline(&self, _: &Overall) -> Vec<f64> {
        vec![0.0]
    }

    fn is_canonical(&self) -> bool {
        true
    }

    fn is_quadratic(&self) -> bool {
        true
    }

    /// The scaled amounts have a variance of 1.
    fn dispersions(&self) -> Option<RangeInclusive<f64>> {
        Some(MIN_DISPERSION..=1.0)
    }

    fn operands(&self, changes: &[f64], operands: &mut [f64]) {
        operands[0] = changes[0];
    }

    #[inline(always)]
    fn advance(&self, mean: &mut [f64], changes: &[f64]) -> impl Iterator<Item = Derivatives> {
        mean[0] += changes[0];
        once([mean[0], 1.0])
    }

    fn works_in_parts(&self) -> bool {
        true
    }

    fn differentiate(&self, _: &mut [f64], curvatures: &mut [f64]) {
        curvatures[0] = 1.0;
    }
}
