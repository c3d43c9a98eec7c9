//! Cuts that the user gives.

use serde::Deserialize;

use crate::Result;
use crate::bins::{Bins, Closed};
use crate::data::Sample;
use crate::error::ensure;

#[derive(Debug, Deserialize)]
pub struct Fixed {
    cuts: Vec<f64>,
    closed: Closed,
}

impl Fixed {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        // A float32 0.7 lies below the float64 0.7, yet the user means them to be equal.
        let cuts: Vec<f64> = self.cuts.iter().map(|&cut| sample.precision.nearest(cut)).collect();
        ensure!(
            cuts.is_sorted_by(|a, b| a < b),
            "cuts must be increasing and distinct in the column's floating-point type"
        );
        Ok(Bins { closed: self.closed, ..Bins::crisp(cuts) })
    }
}
