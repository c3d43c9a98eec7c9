//! Entropy splitting with a minimum description length stop.
//!
//! Fayyad and Irani, "Multi-interval discretization of continuous-valued attributes for
//! classification learning", 1993; Kononenko, "On biases in estimating multi-valued
//! attributes", 1995. Lengths here are in nats.

use std::f64::consts::LN_2;

use serde::Deserialize;

use crate::Result;
use crate::bins::Bins;
use crate::data::Sample;
use crate::parameters::Limits;
use crate::search::scores::{Entropy, Score};
use crate::search::split::{Criterion, Node, split};
use crate::search::{TIE, n_present};
use crate::special_functions::ln_factorial;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Rule {
    FayyadIrani,
    Kononenko,
}

#[derive(Debug, Deserialize)]
pub struct Mdlp {
    criterion: Rule,
    #[serde(default)]
    limits: Limits,
}

impl Mdlp {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        split(sample, &self.limits, |_| self.criterion)
    }
}

fn entropy(counts: &[f64]) -> f64 {
    -Entropy.of(counts) / counts.iter().sum::<f64>()
}

/// `ln(n − 1) + ln(3^k − 2) − k·H`: the part of the price that the sides do not affect.
fn fixed_price(node: &Node) -> f64 {
    let k = n_present(&node.counts) as f64;
    let class_sets = k * 3f64.ln() + (-2.0 * 3f64.powf(-k)).ln_1p();
    (node.weight - 1.0).ln() + class_sets - k * entropy(&node.counts)
}

/// The length of a code for the counts of `k` classes, and then for the labels.
fn code_length(counts: &[f64], k: f64) -> f64 {
    let labels: f64 = counts.iter().map(|&count| ln_factorial(count)).sum();
    ln_factorial(counts.iter().sum::<f64>() + k - 1.0) - ln_factorial(k - 1.0) - labels
}

impl Criterion for Rule {
    type Score = Entropy;

    fn score(&self, _: &Node) -> Entropy {
        Entropy
    }

    fn floor(&self, node: &Node) -> f64 {
        match self {
            // A side with any entropy has two classes or more, and the greater of the two
            // entropies is at least their mean, H − gain/n.
            Self::FayyadIrani => {
                (fixed_price(node) + 2.0 * entropy(&node.counts)) / (1.0 + 2.0 / node.weight)
            }
            Self::Kononenko => 0.0,
        }
    }

    fn accepts(&self, node: &Node, gain: f64, sides: [&[f64]; 2]) -> bool {
        let (saved, price) = match self {
            Self::FayyadIrani => {
                let [left, right] = sides.map(|side| n_present(side) as f64 * entropy(side));
                (gain, fixed_price(node) + left + right)
            }
            Self::Kononenko => {
                let k = n_present(&node.counts) as f64;
                let [left, right] = sides.map(|side| code_length(side, k));
                (code_length(&node.counts, k) - left - right, (node.weight - 1.0).ln())
            }
        };
        saved > price + TIE
    }

    /// Ties are judged in bits per row.
    fn tie_width(&self, node: &Node, best: f64) -> f64 {
        TIE * best.max(node.weight * LN_2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    fn cuts(parameters: &str, counts: &[[usize; 2]]) -> Vec<f64> {
        method::<Mdlp>(parameters).fit(&mut counted(counts)).unwrap().cuts
    }

    #[test]
    fn the_gain_must_exceed_the_price() {
        let rule = r#"{"criterion": "fayyad-irani"}"#;
        // The gain is 8 bits, and the price log₂7 + log₂7 − 2 = 3.61.
        assert_eq!(cuts(rule, &[[4, 0], [0, 4]]), [1.5]);
        // The gain is 8·(1 − 0.81) = 1.51 bits, and the price 3.61 + 4·0.81.
        assert!(cuts(rule, &[[3, 1], [1, 3]]).is_empty());
    }

    #[test]
    fn kononenko_counts_the_codes() {
        let rule = r#"{"criterion": "kononenko"}"#;
        // Without the cut there are 5·6 codes, and with it 3·3·3.
        assert_eq!(cuts(rule, &[[2, 0], [0, 2]]), [1.5]);
        // Without the cut there are 4·3 codes, and with it 2·3·2: a tie is no saving.
        assert!(cuts(rule, &[[2, 0], [0, 1]]).is_empty());
    }
}
