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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{method, values};
    use crate::precision::Precision;

    #[test]
    fn a_value_on_a_cut_follows_the_closed_end() {
        for (closed, counts) in [(Closed::Left, [1.0, 2.0]), (Closed::Right, [2.0, 1.0])] {
            let mut sample = values(&[1.0, 2.0, 3.0]);
            let mut bins = Fixed { cuts: vec![2.0], closed }.fit(&mut sample).unwrap();
            sample.tally(&mut bins).unwrap();
            assert_eq!(bins.counts.unwrap(), counts);
        }
    }

    #[test]
    fn cuts_must_differ_in_the_type_of_the_column() {
        let fixed: Fixed = method(r#"{"cuts": [1, 1.000000001], "closed": "left"}"#);
        let mut sample = values(&[1.0]);
        assert!(fixed.fit(&mut sample).is_ok());
        sample.precision = Precision::Single;
        assert!(fixed.fit(&mut sample).is_err());
    }
}
