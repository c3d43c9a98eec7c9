//! Equal width: cuts at `min + j·(max − min)/k`.

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::data::{Sample, interpolate};
use crate::error::ensure;
use crate::parameters::BinCount;
use crate::precision::{Precision, significant};

#[derive(Debug, Deserialize)]
pub struct EqualWidth {
    n_bins: BinCount<100_000>,
    trim: f64,
}

impl EqualWidth {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        ensure!((0.0..0.5).contains(&self.trim), "trim must be at least 0 and below 0.5");
        let Some((mut low, mut high)) = sample.range() else { return Ok(Bins::crisp(vec![])) };
        if self.trim > 0.0 {
            let ends = sample.distribution()?.quantiles([self.trim, 1.0 - self.trim].into_iter());
            let [lower, upper] = [0, 1].map(|end| ends[end].place(|x| x));
            // If one value fills the trimmed range, trimming would erase the column.
            if lower < upper {
                (low, high) = (lower, upper);
            }
        }
        let (k, precision) = (self.n_bins.0, sample.precision);
        let raw = (1..k).map(|j| interpolate(low, high, j as f64 / k as f64));
        let magnitude = low.abs().max(high.abs());
        let mut cuts: Vec<f64> = raw.clone().map(|cut| round(cut, magnitude, precision)).collect();
        let inside = |cut: &f64| low < *cut && *cut <= high;
        if !(cuts.is_sorted_by(|a, b| a < b) && cuts.iter().all(inside)) {
            cuts = raw.map(|cut| precision.at_least(cut)).filter(inside).collect();
            cuts.dedup();
        }
        if cuts.is_empty() && k > 1 && low < high {
            cuts.push(precision.at_least(high));
        }
        Ok(Bins::crisp(cuts))
    }
}

/// A cut's error scales with the ends of the range, so near zero it reaches digits that
/// plain rounding keeps: from −0.3 to 0.7, the third of ten cuts is 6e-17 and must be 0.
fn round(cut: f64, magnitude: f64, precision: Precision) -> f64 {
    let (error, digits) = match precision {
        Precision::Double => (2.0 * f64::EPSILON, 10),
        Precision::Single => (0.5 * f64::from(f32::EPSILON), 4),
    };
    let explained = |short: &f64| (short - cut).abs() <= error * magnitude;
    precision.round([0.0, significant(cut, digits)].into_iter().find(explained).unwrap_or(cut))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{method, values};

    fn cuts(parameters: &str, column: &[f64]) -> Vec<f64> {
        method::<EqualWidth>(parameters).fit(&mut values(column)).unwrap().cuts
    }

    #[test]
    fn cuts_divide_the_range_or_the_trimmed_range() {
        let column = [0.0, 2.0, 3.0, 6.0, 100.0];
        assert_eq!(cuts(r#"{"n_bins": 4, "trim": 0}"#, &column), [25.0, 50.0, 75.0]);
        assert_eq!(cuts(r#"{"n_bins": 4, "trim": 0.25}"#, &column), [3.0, 4.0, 5.0]);
    }

    #[test]
    fn a_cut_at_zero_is_zero() {
        assert_eq!(cuts(r#"{"n_bins": 10, "trim": 0}"#, &[-0.3, 0.7])[..4], [-0.2, -0.1, 0.0, 0.1]);
    }
}
