//! Runs one method on one column, and counts the rows of its bins.

use crate::Result;
use crate::bins::Bins;
use crate::data::Sample;
use crate::methods::Method;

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
