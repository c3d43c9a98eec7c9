//! The searches that supervised methods share. A method adds only its measure and stop rule.

pub mod best_cut;
mod class_counts;
mod corners;
mod gains;
pub mod merge;
pub mod scores;
pub mod split;
mod tournament;

use serde::Deserialize;

/// Scores this close, relative to the larger of 1 and the best, tie; the leftmost wins.
pub const TIE: f64 = 1e-10;

pub fn tie_width(best: f64) -> f64 {
    TIE * best.abs().max(1.0)
}

pub fn n_present(counts: &[f64]) -> usize {
    counts.iter().filter(|&&count| count > 0.0).count()
}

/// The user's limits, which hold together and override a method's own rule.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Limits {
    max_bins: Option<usize>,
    min_weight: f64,
    min_share: f64,
}

impl Limits {
    pub fn max_bins(&self) -> usize {
        self.max_bins.unwrap_or(usize::MAX).max(1)
    }

    /// The least weight of a bin, in a column of weight `total`.
    pub fn min_weight(&self, total: f64) -> f64 {
        with_slack(self.min_weight.max(self.min_share * total))
    }
}

/// Lowers a least weight by rounding error: 7 rows of 100 must count as a share of 0.07.
pub fn with_slack(weight: f64) -> f64 {
    weight * (1.0 - 1e-12)
}
