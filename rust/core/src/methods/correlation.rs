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
