//! What a method produces.

use serde::Deserialize;

use crate::memory;
use crate::sets::Sets;

/// The end of a bin that includes its cut.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Closed {
    #[default]
    Left,
    Right,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Bins {
    /// Finite and increasing.
    pub cuts: Vec<f64>,
    pub closed: Closed,
    /// One fuzzy set per bin.
    pub sets: Option<Sets>,
    /// The class weights of each bin. A method sets them only if it has them at hand.
    pub counts: Option<Vec<f64>>,
    pub iterations: usize,
    pub converged: bool,
}

impl Bins {
    pub(crate) fn crisp(cuts: Vec<f64>) -> Self {
        let closed = Closed::Left;
        Self { cuts, closed, sets: None, counts: None, iterations: 1, converged: true }
    }

    /// The least value of each bin after the first.
    pub fn thresholds(&self) -> Vec<f64> {
        match self.closed {
            Closed::Left => memory::copy(&self.cuts),
            Closed::Right => memory::collect(self.cuts.iter().map(|cut| cut.next_up())),
        }
    }
}
