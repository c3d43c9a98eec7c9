//! The parameters that several methods share.

use serde::Deserialize;

use crate::error::ensure;
use crate::{Error, Result};

/// A number of bins from 1 to `MAX`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "usize")]
pub(crate) struct BinCount<const MAX: usize>(pub usize);

impl<const MAX: usize> TryFrom<usize> for BinCount<MAX> {
    type Error = Error;

    fn try_from(n_bins: usize) -> Result<Self> {
        ensure!((1..=MAX).contains(&n_bins), "n_bins must be from 1 to {MAX}, got {n_bins}");
        Ok(Self(n_bins))
    }
}

/// The user's limits, which hold together and override a method's own rule.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Limits {
    max_bins: Option<usize>,
    min_weight: f64,
    min_share: f64,
    /// Whether a bin may be lighter if it holds rows that stand out.
    pub yields: bool,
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
