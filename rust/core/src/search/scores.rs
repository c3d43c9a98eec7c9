//! Measures of how pure an interval is. Splitting an interval gains the rise in their sum.

use crate::special_functions::n_ln_n;

/// A score built from one term per class. It must be 0 for an empty interval, and convex
/// in the class weights, because searches bound it by the corners of a box of weights.
pub trait Score {
    /// Whether the greatest term counts, rather than the sum of the terms.
    const TAKES_GREATEST: bool = false;

    /// Must be 0 at a count of 0.
    fn term(&self, class: usize, count: f64) -> f64;

    /// The score of an interval of positive weight.
    fn finish(&self, terms: f64, weight: f64) -> f64;

    #[inline(always)]
    fn combine(terms: f64, term: f64) -> f64 {
        if Self::TAKES_GREATEST { crate::simd::max(terms, term) } else { terms + term }
    }

    #[inline(always)]
    fn finish_or_zero(&self, terms: f64, weight: f64) -> f64 {
        if weight > 0.0 { self.finish(terms, weight) } else { 0.0 }
    }

    fn of(&self, counts: &[f64]) -> f64 {
        let terms = counts.iter().enumerate().map(|(class, &count)| self.term(class, count));
        self.finish_or_zero(terms.fold(0.0, Self::combine), counts.iter().sum())
    }
}

/// Minus the weight times the class entropy, in nats.
pub struct Entropy;

impl Score for Entropy {
    #[inline(always)]
    fn term(&self, _: usize, count: f64) -> f64 {
        n_ln_n(count)
    }

    #[inline(always)]
    fn finish(&self, terms: f64, weight: f64) -> f64 {
        terms - n_ln_n(weight)
    }
}

/// An interval's part of `χ² + N`, in a table with the given class totals.
pub struct ChiSquare {
    /// The reciprocal of each class's share of the table.
    rarity: Vec<f64>,
}

impl ChiSquare {
    pub fn new(totals: &[f64]) -> Self {
        let total: f64 = totals.iter().sum();
        let rarity = |&count: &f64| if count > 0.0 { total / count } else { 0.0 };
        Self { rarity: totals.iter().map(rarity).collect() }
    }
}

impl Score for ChiSquare {
    #[inline(always)]
    fn term(&self, class: usize, count: f64) -> f64 {
        count * self.rarity[class] * count
    }

    #[inline(always)]
    fn finish(&self, terms: f64, weight: f64) -> f64 {
        terms / weight
    }
}
