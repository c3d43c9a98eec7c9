//! Correlation maximisation, with Cramér's `V = √(χ²/n)` as the correlation.
//!
//! Zhu, Lin, Shyu and Chen, "Effective supervised discretization for classification based
//! on correlation maximization", 2011. For two classes their cosine rises with V.

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::data::Sample;
use crate::parameters::Limits;
use crate::search::TIE;
use crate::search::scores::ChiSquare;
use crate::search::split::{Criterion, Node, split};

#[derive(Debug, Deserialize)]
pub struct Correlation {
    #[serde(default)]
    limits: Limits,
}

impl Correlation {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        split(sample, &self.limits, |_| Rule)
    }
}

struct Rule;

impl Criterion for Rule {
    type Score = ChiSquare;

    fn score(&self, node: &Node) -> ChiSquare {
        ChiSquare::new(&node.counts)
    }

    /// The χ² at which V equals that of the parent's cut.
    fn floor(&self, node: &Node) -> f64 {
        node.parent.map_or(0.0, |(chi2, n)| node.weight * ((chi2 / n).sqrt() - TIE).powi(2))
    }

    /// Ties are judged by V.
    fn tie_width(&self, node: &Node, best: f64) -> f64 {
        2.0 * TIE * (best * node.weight).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    fn cuts(parameters: &str, counts: &[[usize; 2]]) -> Vec<f64> {
        method::<Correlation>(parameters).fit(&mut counted(counts)).unwrap().cuts
    }

    #[test]
    fn a_cut_must_correlate_as_well_as_its_parent() {
        // V is 0.5 for the first cut, and then 1.
        assert_eq!(cuts("{}", &[[2, 0], [0, 2], [2, 0]]), [1.5, 2.5]);
        // V is 0.84 for the first cut, and then 0.38.
        assert_eq!(cuts("{}", &[[4, 0], [1, 3], [0, 4]]), [1.5]);
    }
}
