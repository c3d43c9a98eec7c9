//! ChiSplit: cut where the two sides' χ² is greatest, for as long as it is significant.
//!
//! Bertier and Bouroche, "Analyse des données multidimensionnelles", 1981.

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::data::Sample;
use crate::parameters::Limits;
use crate::search::n_present;
use crate::search::scores::ChiSquare;
use crate::search::split::{Criterion, Node, split};
use crate::special_functions::chi2_threshold;

#[derive(Debug, Deserialize)]
pub struct ChiSplit {
    alpha: f64,
    #[serde(default)]
    limits: Limits,
}

impl ChiSplit {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        split(sample, &self.limits, |counts| Rule {
            threshold: chi2_threshold(self.alpha, n_present(counts) as f64 - 1.0),
        })
    }
}

struct Rule {
    threshold: f64,
}

impl Criterion for Rule {
    type Score = ChiSquare;

    const MAKES_MANY_CUTS: bool = true;

    fn score(&self, node: &Node) -> ChiSquare {
        ChiSquare::new(&node.counts)
    }

    fn floor(&self, _: &Node) -> f64 {
        self.threshold
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    fn cuts(parameters: &str, counts: &[[usize; 2]]) -> Vec<f64> {
        method::<ChiSplit>(parameters).fit(&mut counted(counts)).unwrap().cuts
    }

    #[test]
    fn the_best_cut_is_made_if_it_is_significant() {
        // The cuts have χ² = 0.69 and 2.74, and the thresholds are 2.71 and 3.84.
        let counts = [[3, 1], [3, 1], [1, 3]];
        assert_eq!(cuts(r#"{"alpha": 0.1}"#, &counts), [2.5]);
        assert!(cuts(r#"{"alpha": 0.05}"#, &counts).is_empty());
    }
}
