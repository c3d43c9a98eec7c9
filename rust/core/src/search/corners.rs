//! The greatest score of a split whose left side lies in a box of class weights.

use super::scores::Score;
use crate::simd;

/// A box has 2^classes corners. Beyond this, a score's own bound or a full scan is cheaper.
pub const MAX_BOUNDED_CLASSES: usize = 6;

/// Working space: for each corner, the terms and the weight of its left and its right side.
pub struct Corners {
    terms: [[f64; 2]; 1 << MAX_BOUNDED_CLASSES],
    weights: [[f64; 2]; 1 << MAX_BOUNDED_CLASSES],
}

impl Default for Corners {
    fn default() -> Self {
        let zeros = [[0.0; 2]; 1 << MAX_BOUNDED_CLASSES];
        Self { terms: zeros, weights: zeros }
    }
}

impl Corners {
    /// Each of `classes` gives its total, and the least and the most of it on the left.
    ///
    /// A class has only four terms, so each class in turn doubles the corners made so far.
    #[inline(always)]
    pub fn best<S: Score>(&mut self, score: &S, classes: &[usize], ranges: &[[f64; 3]]) -> f64 {
        let Self { terms, weights } = self;
        let mut counts = [[0.0; 4]; MAX_BOUNDED_CLASSES];
        let mut owners = [[0; 4]; MAX_BOUNDED_CLASSES];
        for (slot, (&class, &[total, least, most])) in classes.iter().zip(ranges).enumerate() {
            (counts[slot], owners[slot]) = ([least, total - least, most, total - most], [class; 4]);
        }
        // One flat loop vectorises, where a loop for each class does not.
        let mut own = counts;
        for (count, &class) in
            own[..classes.len()].as_flattened_mut().iter_mut().zip(owners.as_flattened())
        {
            *count = score.term(class, *count);
        }

        (terms[0], weights[0]) = ([0.0; 2], [0.0; 2]);
        let mut n_corners = 1;
        for (own, counts) in own[..classes.len()].iter().zip(&counts) {
            for corner in 0..n_corners {
                let (sums, totals) = (terms[corner], weights[corner]);
                for (at, end) in [(corner, 0), (corner + n_corners, 2)] {
                    terms[at] = [S::combine(sums[0], own[end]), S::combine(sums[1], own[end + 1])];
                    weights[at] = [totals[0] + counts[end], totals[1] + counts[end + 1]];
                }
            }
            n_corners *= 2;
        }
        let sides = terms[..n_corners].as_flattened_mut();
        for (side, &weight) in sides.iter_mut().zip(weights.as_flattened()) {
            *side = score.finish_or_zero(*side, weight);
        }
        let both = terms[..n_corners].iter().map(|[left, right]| left + right);
        both.fold(f64::NEG_INFINITY, simd::max)
    }
}
