//! Tells the caller how far a fit has come.

use crate::Result;

/// The most sweeps of the smooth model, and of the steps.
pub const SMOOTH_SWEEPS: usize = 30;
pub const STEP_SWEEPS: usize = 8;

/// Takes the work done and the total. An error stops the fit.
pub type Report<'a> = &'a mut dyn FnMut(usize, usize) -> Result<()>;

/// Counts visits to columns, and one more step for the end.
pub struct Progress<'a> {
    done: usize,
    total: usize,
    report: Report<'a>,
}

impl<'a> Progress<'a> {
    pub fn new(max_visits: usize, report: Report<'a>) -> Self {
        Self { done: 0, total: max_visits + 1, report }
    }

    /// A stage that converges early advances by the visits that it did not need.
    pub fn advance(&mut self, visits: usize) -> Result<()> {
        self.done = (self.done + visits).min(self.total - 1);
        (self.report)(self.done, self.total)
    }

    pub fn finish(self) -> Result<()> {
        (self.report)(self.total, self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_reaches_the_total() {
        let mut seen = Vec::new();
        let mut report = |done, total| {
            seen.push((done, total));
            Ok(())
        };
        let mut progress = Progress::new(2, &mut report);
        progress.advance(2).and_then(|()| progress.finish()).unwrap();
        assert_eq!(seen, [(2, 3), (3, 3)]);
    }
}
