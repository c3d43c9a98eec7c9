//! μFCM on one column: fuzzy sets with a centre and a scale each.
//!
//! "An unsupervised technique to discretize numerical values by fuzzy partitions", with
//! the equations that reproduce its Table 1 (see the manual's page on fuzzy methods).

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::clustering::{Clusterer, Clusters, Fitted, Lengths, Settings, cluster, cuts};
use crate::data::Sample;
use crate::precision::{from_ordered_key, ordered_key};
use crate::sets::{Lanes, Output, Sets, cauchy, ln_mu, power};

#[derive(Debug, Deserialize)]
pub struct MuFcm {
    #[serde(flatten)]
    settings: Settings,
}

impl MuFcm {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let Fitted { clusters, iterations, converged } = cluster(sample, &self.settings, self)?;
        let cuts = cuts(&clusters.centers, sample.precision, |left| crossing(&clusters, left));
        let Clusters { centers, scales } = clusters;
        let sets = Some(Sets::Cauchy { centers, scales, shoulders: self.settings.shoulders });
        Ok(Bins { sets, iterations, converged, ..Bins::crisp(cuts) })
    }
}

/// Where two neighbours' μ are equal between their centres, or else midway.
fn crossing(Clusters { centers, scales }: &Clusters, left: usize) -> f64 {
    let (low, high) = (centers[left], centers[left + 1]);
    let left_leads = |x| ln_mu(x, low, scales[left]) > ln_mu(x, high, scales[left + 1]);
    if scales[left] == scales[left + 1] || !left_leads(low) || left_leads(high) {
        return low.midpoint(high);
    }
    let (mut below, mut above) = (ordered_key(low), ordered_key(high));
    while above - below > 1 {
        let middle = below.midpoint(above);
        if left_leads(from_ordered_key(middle)) { below = middle } else { above = middle }
    }
    from_ordered_key(above)
}

impl Clusterer for MuFcm {
    const HAS_SCALES: bool = true;

    #[inline(always)]
    fn pull(&self, clusters: &Clusters, places: &Lanes, out: &mut [Lanes]) {
        cauchy(&clusters.centers, &clusters.scales, places, Output::Membership, out);
        for membership in out {
            *membership = power(membership, 2.0);
        }
    }

    fn tolerance_unit(&self, scale: f64, _: Lengths) -> f64 {
        scale
    }

    fn bends(&self, clusters: &Clusters) -> Vec<(f64, f64)> {
        clusters.centers.iter().copied().zip(clusters.scales.iter().copied()).collect()
    }
}
