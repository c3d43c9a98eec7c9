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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    fn cuts(parameters: &str, counts: &[[usize; 2]]) -> Vec<f64> {
        method::<Gini>(parameters).fit(&mut counted(counts)).unwrap().cuts
    }

    #[test]
    fn a_cut_must_pay_for_its_bin() {
        // The cut takes the index from 0.5 to 0.42, a ratio of 0.84. That must not exceed
        // ln(1 + p)/ln(2 + p), which is 0.79 for p = 2 and 0.86 for p = 3.
        assert!(cuts(r#"{"p": 2}"#, &[[7, 3], [3, 7]]).is_empty());
        assert_eq!(cuts(r#"{"p": 3}"#, &[[7, 3], [3, 7]]), [1.5]);
    }
}
