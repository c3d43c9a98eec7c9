//! The cuts between fuzzy sets.

use crate::precision::Precision;

/// How far rounding may move a cut, as a share of the gap between its centres.
const ROUNDING_SLACK: f64 = 1e-5;

/// One cut between each pair of adjacent centres, near where `crossing(left set)` puts it.
pub fn cuts(centers: &[f64], precision: Precision, crossing: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut cuts: Vec<f64> = Vec::new();
    for (k, pair) in centers.windows(2).enumerate() {
        let exact = crossing(k).max(pair[0].next_up());
        // Far from zero, few digits would move the cut past values of the other set.
        let slack = ROUNDING_SLACK * pair[1] - ROUNDING_SLACK * pair[0];
        let short = precision.round(exact);
        let is_near = (short - exact).abs() <= slack && pair[0] < short && short <= pair[1];
        let cut = if is_near { short } else { precision.at_least(exact) };
        // Sets may share a centre, but each needs a bin of its own.
        cuts.push(cuts.last().map_or(cut, |&last| cut.max(precision.next_up(last))));
    }
    // There is no room above the greatest float, so there the cuts stack downward.
    let mut above = f64::INFINITY;
    for cut in cuts.iter_mut().rev() {
        if *cut >= above {
            *cut = -precision.next_up(-above);
        }
        above = *cut;
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_that_share_the_greatest_float_get_finite_cuts() {
        let double = [f64::MAX.next_down(), f64::MAX];
        assert_eq!(cuts(&[f64::MAX; 3], Precision::Double, |_| f64::MAX), double);
        let single = [f32::MAX.next_down(), f32::MAX].map(f64::from);
        assert_eq!(cuts(&[single[1]; 3], Precision::Single, |_| single[1]), single);
    }
}
