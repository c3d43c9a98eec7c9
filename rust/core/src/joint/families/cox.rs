//! Times to an event, in log relative hazards. Given the baseline hazard, it is Poisson's model.
//! A row's state is its event, 0 or 1, and the number of events that is expected by its time.

use std::iter::once;

use serde::Deserialize;

use crate::joint::family::{Derivatives, Family, Overall};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cox {}

impl Family for Cox {
    fn has_times(&self) -> bool {
        true
    }

    fn accepts(&self, least: f64, greatest: f64) -> bool {
        least >= 0.0 && greatest <= 1.0
    }

    fn baseline(&self, _: &Overall) -> Vec<f64> {
        vec![0.0]
    }

    fn is_canonical(&self) -> bool {
        false
    }

    fn state_len(&self) -> usize {
        2
    }

    fn operands(&self, changes: &[f64], factors: &mut [f64]) {
        factors.copy_from_slice(&[1.0, libm::exp(changes[0])]);
    }

    #[inline(always)]
    fn advance(&self, state: &mut [f64], factors: &[f64]) -> impl Iterator<Item = Derivatives> {
        state[1] *= factors[1];
        once([state[1] - state[0], state[1]])
    }
}
