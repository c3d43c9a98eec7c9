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
