//! Tells useful columns from noise, with a prior that learns how many are useful.
//!
//! Where many columns help a little, none is dropped for lack of proof. Where most are noise,
//! a column must prove itself.

const ITERATIONS: usize = 200;
/// Less than a half, since dropping a useful column costs more than keeping a useless one.
const MIN_CHANCE: f64 = 0.3;

/// Whether each column is useful, given the logarithms of their Bayes factors.
pub fn useful(evidence: &[f64]) -> Vec<bool> {
    let against: Vec<f64> = evidence.iter().map(|evidence| libm::exp(-evidence)).collect();
    let chance = |share: f64, against: f64| share / (share + (1.0 - share) * against);
    let mut share = 0.5;
    for _ in 0..ITERATIONS {
        let expected: f64 = against.iter().map(|&against| chance(share, against)).sum();
        share = (expected + 0.5) / (against.len() as f64 + 1.0);
    }
    against.iter().map(|&against| chance(share, against) >= MIN_CHANCE).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubtful_column_shares_the_fate_of_its_company() {
        assert_eq!(useful(&[0.0, 9.0, 9.0, 9.0]), [true; 4]);
        assert_eq!(useful(&[0.0, -9.0, -9.0, -9.0]), [false; 4]);
        assert_eq!(useful(&[1e9, -1e9]), [true, false]);
    }
}
