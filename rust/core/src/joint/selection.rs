//! Tells useful columns from noise, with a prior that learns how many are useful, and how much.
//!
//! Where many columns help a little, none is dropped for lack of proof. Where most are noise,
//! a column must prove itself.

/// The variances that a useful column may have.
pub const SCALES: [f64; 6] = [1.0, 1.0 / 4.0, 1.0 / 16.0, 1.0 / 64.0, 1.0 / 256.0, 1.0 / 1024.0];
/// The log-odds against each step from the first scale to the usual one, and from that to a
/// column's own. Without them, noise could pass for effects too small to see.
const STEP_COST: f64 = 2.0;
const ITERATIONS: usize = 200;
/// Less than a half, since dropping a useful column costs more than keeping a useless one.
const MIN_CHANCE: f64 = 0.3;
/// Stronger evidence is as good as certain, and its exponential would overflow.
const CERTAIN: f64 = 500.0;

/// At each scale, the logarithm of the Bayes factor for a column to be useful.
pub type Evidence = [f64; SCALES.len()];

/// Whether each column is useful.
pub fn useful(evidence: &[Evidence]) -> Vec<bool> {
    let mixtures = (0..SCALES.len()).map(|usual| Mixture::fit(evidence, usual));
    let best = mixtures.max_by(|a, b| a.score.total_cmp(&b.score));
    best.iter().flat_map(|best| &best.chances).map(|&chance| chance >= MIN_CHANCE).collect()
}

/// The columns as a mixture of noise and of effects around one scale.
struct Mixture {
    /// That each column is useful.
    chances: Vec<f64>,
    score: f64,
}

impl Mixture {
    fn fit(evidence: &[Evidence], usual: usize) -> Self {
        let factor = |by_scale: &Evidence| {
            let at = |scale: usize| by_scale[scale] - STEP_COST * scale.abs_diff(usual) as f64;
            libm::exp((0..by_scale.len()).map(at).fold(f64::MIN, f64::max).min(CERTAIN))
        };
        let factors: Vec<f64> = evidence.iter().map(factor).collect();
        let likelihood = |share: f64, factor: f64| share * factor + (1.0 - share);
        let chances = |share: f64| factors.iter().map(move |&f| share * f / likelihood(share, f));
        let mut share = 0.5;
        for _ in 0..ITERATIONS {
            share = (chances(share).sum::<f64>() + 0.5) / (factors.len() as f64 + 1.0);
        }
        let fit: f64 = factors.iter().map(|&factor| libm::log(likelihood(share, factor))).sum();
        Self { chances: chances(share).collect(), score: fit - STEP_COST * usual as f64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubtful_column_shares_the_fate_of_its_company() {
        let judge = |evidence: [f64; 4]| useful(&evidence.map(|factor| [factor; SCALES.len()]));
        assert_eq!(judge([0.0, 9.0, 9.0, 9.0]), [true; 4]);
        assert_eq!(judge([0.0, -9.0, -9.0, -9.0]), [false; 4]);
        assert_eq!(judge([1e9, 1e9, -1e9, -1e9]), [true, true, false, false]);
    }

    #[test]
    fn many_slight_effects_are_believed_and_one_is_not() {
        let slight = [-5.0, -3.0, -1.0, 0.5, 0.2, 0.1];
        assert_eq!(useful(&[slight]), [false]);
        assert_eq!(useful(&[slight; 20]), [true; 20]);
    }
}
