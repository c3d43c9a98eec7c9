//! Fuzzy c-means on one column.
//!
//! Bezdek, Ehrlich and Full, "FCM: the fuzzy c-means clustering algorithm", 1984.

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::clustering::{Clusterer, Clusters, Fitted, Lengths, Settings, cluster, cuts};
use crate::data::Sample;
use crate::error::ensure;
use crate::sets::{Lanes, Sets, inverse_distance, power};

#[derive(Debug, Deserialize)]
pub struct Fcm {
    m: f64,
    #[serde(flatten)]
    settings: Settings,
}

impl Fcm {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        ensure!(self.m > 1.0, "m must be above 1, got {}", self.m);
        let Fitted { clusters, iterations, converged } = cluster(sample, &self.settings, self)?;
        let centers = clusters.centers;
        let cuts = cuts(&centers, sample.precision, |k| centers[k].midpoint(centers[k + 1]));
        let sets = Sets::InverseDistance { centers, m: self.m, shoulders: self.settings.shoulders };
        Ok(Bins { sets: Some(sets), iterations, converged, ..Bins::crisp(cuts) })
    }
}

impl Clusterer for Fcm {
    const HAS_SCALES: bool = false;

    #[inline(always)]
    fn pull(&self, clusters: &Clusters, places: &Lanes, out: &mut [Lanes]) {
        inverse_distance(&clusters.centers, self.m, places, out);
        for membership in out {
            *membership = power(membership, self.m);
        }
    }

    fn tolerance_unit(&self, _: f64, lengths: Lengths) -> f64 {
        lengths.spread
    }

    /// A set has no width, so the data decide: the value that is nearest to the centre, and the
    /// smaller gap beside it.
    fn resolution(&self, center: f64, _: f64, values: &[f64]) -> f64 {
        let above = values.partition_point(|&x| x < center).clamp(1, values.len() - 1);
        let nearest = above - usize::from(center - values[above - 1] <= values[above] - center);
        let around = &values[nearest.saturating_sub(1)..values.len().min(nearest + 2)];
        around.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MAX, f64::min)
    }

    /// As m nears 1, memberships become steps between the centres. Unless m is 2, they
    /// are not smooth at the centres, and from m = 3 they have a cusp there.
    fn bends(&self, clusters: &Clusters) -> Vec<(f64, f64)> {
        let mut centers = clusters.centers.clone();
        centers.sort_by(f64::total_cmp);
        let at_center = if self.m <= 2.0 { 1.0 } else { 1e-4 };
        let bends = centers.windows(2).flat_map(|pair| {
            let gap = pair[1] - pair[0];
            let between = (pair[0] + gap / 2.0, gap * (self.m - 1.0).min(1.0) / 2.0);
            [(pair[0], gap * at_center), between, (pair[1], gap * at_center)]
        });
        bends.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::values;
    use crate::parameters::BinCount;
    use crate::sets::Shoulders;

    fn centers(n_bins: usize, max_iter: usize, column: &[f64]) -> Vec<f64> {
        let settings =
            Settings { n_bins: BinCount(n_bins), shoulders: Shoulders::Auto, tol: 1e-6, max_iter };
        let fcm = Fcm { m: 2.0, settings };
        match fcm.fit(&mut values(column)).unwrap().sets {
            Some(Sets::InverseDistance { centers, .. }) => centers,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn one_step_weighs_the_values_by_squared_membership() {
        // From the centres 1 and 3, the first set's memberships are 0.9, 0.5 and 0.1.
        let expected = (0.25 * 2.0 + 0.01 * 4.0) / (0.81 + 0.25 + 0.01);
        let found = centers(2, 1, &[0.0, 2.0, 4.0]);
        assert!((found[0] - expected).abs() + (found[1] - (4.0 - expected)).abs() < 1e-12);
    }

    #[test]
    fn an_outlier_gets_one_set() {
        let column: Vec<f64> = (0..50).map(f64::from).chain([1e13]).collect();
        assert_eq!(centers(5, 1000, &column).iter().filter(|&&center| center > 50.0).count(), 1);
    }
}
