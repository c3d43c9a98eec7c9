//! Two classes, in log-odds of the second. A row's state is its odds.

use std::iter::once;

use serde::Deserialize;

use super::multinomial::Shares;
use crate::joint::family::{Cell, Derivatives, Family, Overall};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binomial {}

impl Family for Binomial {
    fn n_classes(&self) -> Option<usize> {
        Some(2)
    }

    fn baseline(&self, overall: &Overall) -> Vec<f64> {
        vec![overall.ln_weight(1) - overall.ln_weight(0)]
    }

    fn is_canonical(&self) -> bool {
        true
    }

    fn operands(&self, changes: &[f64], factors: &mut [f64]) {
        factors[0] = libm::exp(changes[0]);
    }

    #[inline(always)]
    fn advance(&self, odds: &mut [f64], factors: &[f64]) -> impl Iterator<Item = Derivatives> {
        odds[0] *= factors[0];
        // Unlike odds / (1 + odds), this holds for infinite odds too.
        let against = 1.0 / (1.0 + odds[0]);
        once([1.0 - against, (1.0 - against) * against])
    }

    fn works_in_parts(&self) -> bool {
        true
    }

    fn differentiate(&self, scores: &mut [f64], curvatures: &mut [f64]) {
        let odds = libm::exp(-scores[0].abs());
        let likelier = 1.0 / (1.0 + odds);
        scores[0] = if scores[0] > 0.0 { likelier } else { odds * likelier };
        curvatures[0] = odds * likelier * likelier;
    }

    fn curvatures(&self, cell: &Cell, by_output: &mut [f64]) {
        by_output[0] = shares(cell).growth[0] * cell.curvatures_then[0];
    }

    fn flows(&self, cell: &Cell, changes: &[f64], flows: &mut [f64]) {
        shares(cell).flows(cell, &[0.0, changes[0]], flows);
    }
}

fn shares(cell: &Cell) -> Shares<'static> {
    let by_class = |gradients: &[f64]| {
        let share = gradients[0] / cell.weight;
        vec![1.0 - share, share]
    };
    Shares::new(by_class(cell.gradients_then), by_class(cell.gradients_now), &[(0, 1)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_baseline_is_the_log_odds() {
        let overall = Overall { weight: 4.0, class_weights: vec![1.0, 3.0], ..Overall::default() };
        assert_eq!(Binomial {}.baseline(&overall), [libm::log(3.0)]);
    }
}
