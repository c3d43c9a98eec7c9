//! The training rows, as the search for rules reads them.

use std::ops::Range;

use crate::Result;
use crate::error::ensure;

/// The positions of its conditions, increasing.
pub type Rule = Vec<usize>;

/// A smaller degree counts as 0, which keeps products clear of the slow subnormal numbers.
const MIN_DEGREE: f64 = 1e-30;

pub struct Rows<'a> {
    /// For each condition, every row's degree from 0 to 1.
    pub degrees: Vec<&'a [f64]>,
    /// The column that each condition is about.
    pub columns: &'a [usize],
    pub codes: &'a [u16],
    pub classes: usize,
    pub weights: &'a [f64],
}

impl Rows<'_> {
    pub(super) fn count(&self) -> usize {
        self.codes.len()
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.columns.len() == self.degrees.len()
                && self.degrees.iter().all(|degrees| degrees.len() == self.count())
                && self.weights.len() == self.count(),
            "each condition needs a column, and each row a degree and a weight"
        );
        ensure!(
            self.codes.iter().all(|&code| usize::from(code) < self.classes),
            "a class code is not below the number of classes"
        );
        ensure!(self.weights.iter().sum::<f64>() > 0.0, "rules need rows of some weight");
        Ok(())
    }

    /// Writes how strongly a rule fires for these rows. A rule without conditions always does.
    pub(super) fn fire(&self, rule: &[usize], rows: Range<usize>, strengths: &mut [f64]) {
        strengths.fill(1.0);
        for &condition in rule {
            let degrees = &self.degrees[condition][rows.clone()];
            for (strength, degree) in strengths.iter_mut().zip(degrees) {
                *strength = flushed(*strength * degree);
            }
        }
    }
}

#[inline(always)]
pub(super) fn flushed(degree: f64) -> f64 {
    if degree < MIN_DEGREE { 0.0 } else { degree }
}
