//! What the joint fit asks of a link and a loss. Nothing else knows how a target is modelled.
//!
//! A row's *score* is the sum of its terms. Gradients and curvatures are those of the row's loss,
//! its negative log-likelihood, at a weight and a dispersion of 1. An amount with an exposure
//! is its rate, weighted by the exposure.

use std::ops::RangeInclusive;

/// A perfect fit would otherwise have infinite curvature.
pub const MIN_DISPERSION: f64 = 1e-8;

/// A gradient and a curvature, of one row or summed over the rows of a cell.
pub type Derivatives = [f64; 2];

/// The target over all rows.
#[derive(Default)]
pub struct Overall {
    pub weight: f64,
    /// The weight of each class. Amounts have none.
    pub class_weights: Vec<f64>,
    /// The mean and the standard deviation of amounts.
    pub mean: f64,
    pub deviation: f64,
}

impl Overall {
    /// A class without rows counts as half a row, to stay finite.
    pub fn ln_weight(&self, class: usize) -> f64 {
        let weight = self.class_weights[class];
        libm::log(if weight > 0.0 { weight } else { 0.5 * self.weight.min(1.0) })
    }
}

/// Amounts are fitted as `(y - origin) / unit`, which must be about 1 in size. A fitted score `s`
/// then stands for `score_origin + score_unit * s`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    pub origin: f64,
    pub unit: f64,
    pub score_origin: f64,
    pub score_unit: f64,
}

impl Scale {
    pub const PLAIN: Self = Self { origin: 0.0, unit: 1.0, score_origin: 0.0, score_unit: 1.0 };

    #[inline(always)]
    pub fn apply(self, amount: f64) -> f64 {
        (amount - self.origin) / self.unit
    }
}

/// What is known of a cell whose rows are not at hand.
pub struct Cell<'a> {
    pub weight: f64,
    /// The sums of the last pass over the rows.
    pub gradients_then: &'a [f64],
    pub curvatures_then: &'a [f64],
    /// The gradients after the moves since.
    pub gradients_now: &'a [f64],
}

/// The defaults suit amounts with one score.
pub trait Family: Sync {
    /// The target is a code below this number, or else an amount.
    fn n_classes(&self) -> Option<usize> {
        None
    }

    /// The number of a row's scores, which is the number of a bin's terms.
    fn n_outputs(&self) -> usize {
        1
    }

    /// Whether the target is an event, 0 or 1, at a time. A row's state must then be the event and
    /// the number of events that is expected.
    fn has_times(&self) -> bool {
        false
    }

    /// Whether amounts may lie in this range.
    fn accepts(&self, _least: f64, _greatest: f64) -> bool {
        true
    }

    fn scale(&self, _: &Overall) -> Scale {
        Scale::PLAIN
    }

    /// The scores of the model without columns. There, a row's gradient must be the mean of the
    /// scaled targets less its own, which the choice of a scale can bring about.
    fn baseline(&self, overall: &Overall) -> Vec<f64>;

    /// Whether the gradient is the prediction less the target. The target's sums by cell never
    /// change, so such a family leaves the target out of its gradients, and never reads it.
    fn is_canonical(&self) -> bool;

    /// Whether every row's curvature is 1. Newton's step is then exact, and so is one pass.
    fn is_quadratic(&self) -> bool {
        false
    }

    /// The factor by which steps are shortened.
    fn caution(&self) -> f64 {
        1.0
    }

    /// The bounds of the dispersion, if it is to be estimated. Otherwise it is 1.
    fn dispersions(&self) -> Option<RangeInclusive<f64>> {
        None
    }

    // Rows in memory each have a *state*, which a change of scores updates by *operands*. These
    // are computed once for each cell, so that no row needs an exponential.

    /// The number of values in a state, and of operands.
    fn state_len(&self) -> usize {
        self.n_outputs()
    }

    /// The operands of a change of scores. Those of the scores themselves are a row's state.
    fn operands(&self, changes: &[f64], operands: &mut [f64]);

    /// Brings a row's scaled target into its state, unless the family is canonical.
    fn observe(&self, _state: &mut [f64], _target: f64) {}

    /// Updates a row's state, and gives each output's derivatives there.
    fn advance(&self, state: &mut [f64], operands: &[f64]) -> impl Iterator<Item = Derivatives>
    where
        Self: Sized;

    // For rows in parts, a pass sums their curvatures by pair of cells. A cell's move then sends
    // *flows* through these, which change the gradients of the cells that share its rows.

    /// Only a canonical family can, and with a dispersion only a quadratic one.
    fn works_in_parts(&self) -> bool {
        false
    }

    /// The number of values that describe a row's matrix of curvatures.
    fn n_curvatures(&self) -> usize {
        1
    }

    /// Replaces a row's scores by its gradients, and fills in its curvatures.
    fn differentiate(&self, _scores: &mut [f64], _curvatures: &mut [f64]) {}

    /// The present curvature of each output.
    fn curvatures(&self, cell: &Cell, by_output: &mut [f64]) {
        by_output.copy_from_slice(cell.curvatures_then);
    }

    /// What a change of the cell's scores sends through each unit of its curvatures then.
    fn flows(&self, _: &Cell, changes: &[f64], flows: &mut [f64]) {
        flows.copy_from_slice(changes);
    }

    /// Updates the gradients of some cells by what has flowed through their curvatures.
    fn absorb(&self, gradients: &mut [f64], flowed: &[f64]) {
        gradients.iter_mut().zip(flowed).for_each(|(gradient, flowed)| *gradient += flowed);
    }
}
