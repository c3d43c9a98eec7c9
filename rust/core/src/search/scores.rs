//! Measures of how pure an interval is. Splitting an interval gains the rise in their sum.

use crate::special_functions::n_ln_n;

pub fn n_present(counts: &[f64]) -> usize {
    counts.iter().filter(|&&count| count > 0.0).count()
}

/// A score built from one term per class. It must be 0 for an empty interval, and convex
/// in the class weights, because searches bound it by the corners of a box of weights.
pub trait Score {
    /// Whether the greatest term counts, rather than the sum of the terms.
    const TAKES_GREATEST: bool = false;

    /// Whether [`Self::split_bound`] is of any use.
    const HAS_SPLIT_BOUND: bool = false;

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

    /// A bound on both sides' scores together, at a cost that is linear in the classes.
    /// Each class gives its total, and the least and the most of it on the left.
    fn split_bound(&self, _classes: &[[f64; 3]]) -> f64 {
        f64::INFINITY
    }

    fn of(&self, counts: &[f64]) -> f64 {
        let terms = counts.iter().enumerate().map(|(class, &count)| self.term(class, count));
        self.finish_or_zero(terms.fold(0.0, Self::combine), counts.iter().sum())
    }
}

/// Minus the weight times the class entropy, in nats.
pub struct Entropy;

impl Score for Entropy {
    const HAS_SPLIT_BOUND: bool = true;

    #[inline(always)]
    fn term(&self, _: usize, count: f64) -> f64 {
        n_ln_n(count)
    }

    #[inline(always)]
    fn finish(&self, terms: f64, weight: f64) -> f64 {
        terms - n_ln_n(weight)
    }

    /// The sides' own terms are convex in the left weight, so a tangent lies below them.
    /// With the tangent in their place, each class can take its better end alone.
    #[inline(always)]
    fn split_bound(&self, classes: &[[f64; 3]]) -> f64 {
        let (mut left, mut right) = (0.0, 0.0);
        for &[total, least, most] in classes {
            left += (least + most) / 2.0;
            right += total - (least + most) / 2.0;
        }
        let slope: f64 = (left / right).ln();
        let better_end = |&[total, least, most]: &[f64; 3]| {
            let terms = [least, total - least, most, total - most].map(n_ln_n);
            let lean = slope * (most - least) / 2.0;
            (terms[0] + terms[1] + lean).max(terms[2] + terms[3] - lean)
        };
        let bound = classes.iter().map(better_end).sum::<f64>() - n_ln_n(left) - n_ln_n(right);
        if slope.is_finite() { bound } else { f64::INFINITY }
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
