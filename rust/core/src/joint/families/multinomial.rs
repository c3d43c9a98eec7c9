//! Any number of classes, with a logit for each. A row's state is each class's probability.

use std::sync::OnceLock;

use serde::Deserialize;

use crate::joint::family::{Cell, Derivatives, Family, Overall};
use crate::memory;

/// Between passes, a class's share of a cell is trusted to shrink by at most this factor.
const MAX_SHRINKAGE: f64 = 20.0;
const MIN_SHARE: f64 = 1e-12;
const MIN_LIKENESS: f64 = 1e-3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Multinomial {
    n_classes: std::num::NonZeroU32,
    /// Listed only once a fit in parts has checked that they fit in memory.
    #[serde(skip)]
    pairs: OnceLock<Vec<(usize, usize)>>,
}

impl Multinomial {
    #[cfg(test)]
    pub fn new(n_classes: u32) -> Self {
        Self { n_classes: n_classes.try_into().unwrap(), pairs: OnceLock::new() }
    }

    fn pairs(&self) -> &[(usize, usize)] {
        let n_classes = self.n_outputs();
        let later = |first| (first + 1..n_classes).map(move |second| (first, second));
        self.pairs.get_or_init(|| memory::collect((0..n_classes).flat_map(later)))
    }

    fn shares(&self, cell: &Cell) -> Shares<'_> {
        let by_class = |gradients: &[f64]| gradients.iter().map(|g| g / cell.weight).collect();
        Shares::new(by_class(cell.gradients_then), by_class(cell.gradients_now), self.pairs())
    }
}

impl Family for Multinomial {
    fn n_classes(&self) -> Option<usize> {
        Some(self.n_outputs())
    }

    fn n_outputs(&self) -> usize {
        self.n_classes.get() as usize
    }

    fn baseline(&self, overall: &Overall) -> Vec<f64> {
        let ln_total = libm::log(overall.class_weights.iter().sum());
        (0..self.n_outputs()).map(|class| overall.ln_weight(class) - ln_total).collect()
    }

    fn is_canonical(&self) -> bool {
        true
    }

    /// Classes move at once, each as if the others stood still, which can double a step.
    fn caution(&self) -> f64 {
        1.5
    }

    fn operands(&self, changes: &[f64], factors: &mut [f64]) {
        factors.iter_mut().zip(changes).for_each(|(factor, &change)| *factor = libm::exp(change));
    }

    #[inline(always)]
    fn advance(&self, shares: &mut [f64], factors: &[f64]) -> impl Iterator<Item = Derivatives> {
        let scale = 1.0 / dot(shares, factors);
        shares.iter_mut().zip(factors).map(move |(share, factor)| {
            *share *= factor * scale;
            [*share, *share * (1.0 - *share)]
        })
    }

    /// Each pair of classes has one. A single class has one too, which stays 0.
    fn n_curvatures(&self) -> usize {
        (self.n_outputs().saturating_mul(self.n_outputs() - 1) / 2).max(1)
    }

    fn works_in_parts(&self) -> bool {
        true
    }

    fn differentiate(&self, scores: &mut [f64], curvatures: &mut [f64]) {
        let highest = scores.iter().copied().fold(f64::MIN, f64::max);
        scores.iter_mut().for_each(|score| *score = libm::exp(*score - highest));
        let total: f64 = scores.iter().sum();
        scores.iter_mut().for_each(|share| *share /= total);
        for (curvature, &(first, second)) in curvatures.iter_mut().zip(self.pairs()) {
            *curvature = scores[first] * scores[second];
        }
    }

    fn curvatures(&self, cell: &Cell, by_output: &mut [f64]) {
        let Shares { pairs, growth, .. } = self.shares(cell);
        by_output.fill(0.0);
        for ((&(first, second), growth), then) in pairs.iter().zip(growth).zip(cell.curvatures_then)
        {
            by_output[first] += growth * then;
            by_output[second] += growth * then;
        }
    }

    fn flows(&self, cell: &Cell, changes: &[f64], flows: &mut [f64]) {
        self.shares(cell).flows(cell, changes, flows);
    }

    fn absorb(&self, gradients: &mut [f64], flowed: &[f64]) {
        let (cells, pairs) = (gradients.chunks_mut(self.n_outputs()), self.pairs());
        for (gradients, flowed) in cells.zip(flowed.chunks(self.n_curvatures())) {
            for (&(first, second), flowed) in pairs.iter().zip(flowed) {
                gradients[first] -= flowed;
                gradients[second] += flowed;
            }
        }
    }
}

/// How the predictions of a cell are shared among the classes.
pub struct Shares<'a> {
    pairs: &'a [(usize, usize)],
    now: Vec<f64>,
    /// The factor by which each pair's curvature has grown with the shares since the last pass.
    pub growth: Vec<f64>,
}

impl<'a> Shares<'a> {
    pub fn new(mut then: Vec<f64>, mut now: Vec<f64>, pairs: &'a [(usize, usize)]) -> Self {
        for (now, then) in now.iter_mut().zip(&mut then) {
            *then = then.max(MIN_SHARE);
            *now = now.max(MIN_SHARE).max(*then / MAX_SHRINKAGE);
        }
        let total: f64 = now.iter().sum();
        now.iter_mut().for_each(|share| *share /= total);
        let growth = pairs.iter().map(|&(a, b)| now[a] / then[a] * (now[b] / then[b])).collect();
        Self { pairs, now, growth }
    }

    /// For each pair, the prediction that a change of logits moves from its first class to its
    /// second, per unit of the last pass's curvature.
    ///
    /// A straight line would understate what a rare class gains, and correlated columns would
    /// then each take the same large step. So the cell follows the curve of a single row, as far
    /// as its rows are alike.
    pub fn flows(&self, cell: &Cell, changes: &[f64], flows: &mut [f64]) {
        let Self { pairs, now, growth } = self;
        let curvature = dot(cell.curvatures_then, growth);
        let if_alike: f64 = pairs.iter().map(|&(a, b)| now[a] * now[b]).sum();
        let likeness = (curvature / (cell.weight * if_alike)).clamp(MIN_LIKENESS, 1.0);
        let factors: Vec<f64> = changes.iter().map(|change| libm::exp(likeness * change)).collect();
        let scale = likeness * dot(now, &factors);
        for ((flow, &(a, b)), growth) in flows.iter_mut().zip(*pairs).zip(growth) {
            *flow = growth * (factors[b] - factors[a]) / scale;
        }
    }
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
