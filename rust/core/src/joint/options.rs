//! What the caller asks of the model as a whole.

use serde::Deserialize;

use super::column::{Column, Given};
use crate::Result;
use crate::error::ensure;

const MAX_PAIRS: usize = 1000;
const MAX_BINS_IN_PAIR: usize = 200;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The log-likelihood that a bin, or a turn of a trend, must gain.
    pub penalty: f64,
    /// It must also gain this share of what the whole smooth model gains.
    pub min_gain: f64,
    /// The same for a cell of a pair.
    pub min_cell_gain: f64,
    /// Whether a few flat blocks may replace a term's smooth prior.
    pub sharp: bool,
    /// The most pairs that are searched for, beside the given ones.
    pub max_pairs: usize,
    pub pairs: Vec<GivenPair>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GivenPair {
    pub columns: [usize; 2],
    /// An axis that is not given is chosen.
    #[serde(default)]
    pub axes: [Option<Given>; 2],
}

impl Default for Options {
    fn default() -> Self {
        Self {
            penalty: 0.1,
            min_gain: 2e-4,
            min_cell_gain: 2e-5,
            sharp: false,
            max_pairs: 0,
            pairs: Vec::new(),
        }
    }
}

impl Options {
    pub(super) fn wants_pairs(&self) -> bool {
        self.max_pairs > 0 || !self.pairs.is_empty()
    }

    pub(super) fn check(&self, columns: &[Column]) -> Result<()> {
        for (name, value) in [
            ("penalty", self.penalty),
            ("min_gain", self.min_gain),
            ("min_cell_gain", self.min_cell_gain),
        ] {
            ensure!(value.is_finite() && value >= 0.0, "{name} must be 0 or more, not {value}");
        }
        ensure!(
            self.max_pairs.max(self.pairs.len()) <= MAX_PAIRS,
            "at most {MAX_PAIRS} pairs work"
        );
        for GivenPair { columns: [first, second], axes } in &self.pairs {
            ensure!(
                first != second && *first.max(second) < columns.len(),
                "a pair needs two of the columns"
            );
            for (axis, &place) in axes.iter().zip([first, second]) {
                axis.iter()
                    .try_for_each(|axis| axis.check(&columns[place].rules, MAX_BINS_IN_PAIR))?;
            }
        }
        Ok(())
    }
}
