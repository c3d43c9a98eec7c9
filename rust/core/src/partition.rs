//! What a method produces.

use serde::Deserialize;

use crate::Result;
use crate::data::Sample;
use crate::fuzzy::Sets;
use crate::methods::Method;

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
            Closed::Left => self.cuts.clone(),
            Closed::Right => self.cuts.iter().map(|cut| cut.next_up()).collect(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Partition {
    /// With their counts.
    pub bins: Bins,
    /// The class weights of each kind of [`crate::data::Aside`]. An infinite value is
    /// counted either here or in its outer bin.
    pub aside: Vec<f64>,
    /// The least and greatest value that took part in the fit.
    pub range: Option<(f64, f64)>,
}

impl Partition {
    pub fn fit(method: &Method, mut sample: Sample) -> Result<Self> {
        let mut bins = method.fit(&mut sample)?;
        let range = sample.range();
        let aside = sample.tally(&mut bins)?;
        Ok(Self { bins, aside, range })
    }
}
