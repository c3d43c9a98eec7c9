//! The greatest score of a split whose left side lies in a box of class weights.

use super::scores::{Extent, LANES, Lanes, Score};
use crate::simd;

/// A box has 2^classes corners. Beyond this, a score's own bound or a full scan is cheaper.
pub const MAX_BOUNDED_CLASSES: usize = 6;

/// The left side in each lane, and then the right side.
type Sides = [f64; 2 * LANES];

/// Working space: for each corner, the terms and the weights of its sides.
#[derive(Default)]
pub struct Corners(Vec<[Sides; 2]>);

impl Corners {
    /// Bounds a box in each lane. `extents` follows `classes`.
    ///
    /// A class has only four terms, so each class in turn doubles the corners made so far.
    #[inline(always)]
    pub fn best<S: Score>(&mut self, score: &S, classes: &[usize], extents: &[Extent]) -> Lanes {
        self.0.resize(1 << classes.len(), Default::default());
        let corners = &mut self.0[..];
        corners[0] = Default::default();
        for (slot, (&class, extent)) in classes.iter().zip(extents).enumerate() {
            for (left, offset) in [(&extent.most, 1 << slot), (&extent.least, 0)] {
                let (mut counts, mut class_terms) = (Sides::default(), Sides::default());
                for lane in 0..LANES {
                    (counts[lane], counts[LANES + lane]) = (left[lane], extent.total - left[lane]);
                }
                for side in 0..2 * LANES {
                    class_terms[side] = score.term(class, counts[side]);
                }
                for corner in 0..1 << slot {
                    let [mut terms, mut weights] = corners[corner];
                    for side in 0..2 * LANES {
                        terms[side] = S::combine(terms[side], class_terms[side]);
                        weights[side] += counts[side];
                    }
                    corners[corner + offset] = [terms, weights];
                }
            }
        }
        let mut best = [f64::NEG_INFINITY; LANES];
        for [terms, weights] in corners {
            for side in 0..2 * LANES {
                terms[side] = score.finish_or_zero(terms[side], weights[side]);
            }
            for lane in 0..LANES {
                best[lane] = simd::max(best[lane], terms[lane] + terms[LANES + lane]);
            }
        }
        best
    }
}
