//! Best-first splitting by Gini gain.
//!
//! Zhang, Wu, Lu and Jiang, "A discretization algorithm based on Gini criterion", 2007.

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::data::Sample;
use crate::parameters::Limits;
use crate::search::TIE;
use crate::search::scores::Score;
use crate::search::split::{Criterion, Node, Progress, split};

#[derive(Debug, Deserialize)]
pub struct Gini {
    p: f64,
    #[serde(default)]
    limits: Limits,
}

impl Gini {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        split(sample, &self.limits, |counts| Rule { p: self.p, total: counts.iter().sum() })
    }
}

/// The weight times one minus the Gini index.
struct Purity;

impl Score for Purity {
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
    p: f64,
    total: f64,
}

impl Criterion for Rule {
    type Score = Purity;

    fn score(&self, _: &Node) -> Purity {
        Purity
    }

    fn goes_on(&self, progress: &Progress, gain: f64) -> bool {
        let impurity = self.total - progress.score;
        let size = progress.n_bins as f64 + self.p;
        (impurity - gain) * (size + 1.0).ln() <= impurity * size.ln() + TIE * self.total
    }

    /// Ties are judged by the drop in the whole column's Gini index.
    fn tie_width(&self, _: &Node, _: f64) -> f64 {
        TIE * self.total
    }
}
