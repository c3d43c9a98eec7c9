//! Class-attribute interdependence maximisation.
//!
//! Kurgan and Cios, "CAIM discretization algorithm", 2004.

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::data::Sample;
use crate::parameters::Limits;
use crate::search::scores::Score;
use crate::search::split::{Criterion, Node, Progress, split};
use crate::search::{n_present, tie_width};

#[derive(Debug, Deserialize)]
pub struct Caim {
    #[serde(default)]
    limits: Limits,
}

impl Caim {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        split(sample, &self.limits, |counts| Rule { n_classes: n_present(counts) })
    }
}

/// The square of the leading class's weight, over the interval's weight.
struct Dominance;

impl Score for Dominance {
    const TAKES_GREATEST: bool = true;

    #[inline(always)]
    fn term(&self, _: usize, count: f64) -> f64 {
        count * count
    }

    #[inline(always)]
    fn finish(&self, terms: f64, weight: f64) -> f64 {
        terms / weight
    }
}

struct Rule {
    n_classes: usize,
}

impl Criterion for Rule {
    type Score = Dominance;

    fn score(&self, _: &Node) -> Dominance {
        Dominance
    }

    fn goes_on(&self, progress: &Progress, gain: f64) -> bool {
        let caim = progress.score / progress.n_bins as f64;
        let next = (progress.score + gain) / (progress.n_bins + 1) as f64;
        progress.n_bins < self.n_classes || next > caim + tie_width(caim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    fn cuts(parameters: &str, counts: &[[usize; 2]]) -> Vec<f64> {
        method::<Caim>(parameters).fit(&mut counted(counts)).unwrap().cuts
    }

    #[test]
    fn it_stops_when_the_mean_dominance_falls() {
        // The first cut gives (16/4 + 36/8)/2 = 4.25, and a second (16/4 + 36/6 + 4/2)/3 = 4.
        assert_eq!(cuts("{}", &[[4, 0], [0, 6], [2, 0]]), [1.5]);
        // With three rows at the end it is 4 and then 4.33.
        assert_eq!(cuts("{}", &[[4, 0], [0, 6], [3, 0]]), [1.5, 2.5]);
    }
}
