//! Breslow's cumulative hazard, which turns Cox's model into Poisson's.

use super::exact::Grid;
use crate::error::ensure;
use crate::{Result, memory};

/// Each row's time, by its rank among the distinct times.
pub struct Times {
    ranks: Vec<u32>,
    /// The weight of the events at each time.
    events: Vec<f64>,
}

impl Times {
    /// `events` gives a row's weight if it ended in an event, and otherwise 0.
    pub fn new(times: &[f64], events: impl Fn(usize) -> f64) -> Result<Self> {
        ensure!(times.iter().all(|time| time.is_finite()), "times must be finite");
        ensure!(u32::try_from(times.len()).is_ok(), "{} times are too many", times.len());
        let mut order = memory::collect(0..times.len() as u32);
        order.sort_unstable_by(|&a, &b| times[a as usize].total_cmp(&times[b as usize]));
        let (mut ranks, mut sums) = (memory::filled(0, times.len()), Vec::new());
        for tied in order.chunk_by(|&a, &b| times[a as usize] == times[b as usize]) {
            tied.iter().for_each(|&row| ranks[row as usize] = sums.len() as u32);
            memory::push(&mut sums, tied.iter().map(|&row| events(row as usize)).sum());
        }
        Ok(Self { ranks, events: sums })
    }

    #[inline(always)]
    pub fn rank(&self, row: usize) -> usize {
        self.ranks[row] as usize
    }

    /// The cumulative hazard at each time. `risk` gives a row's weight times its relative hazard.
    pub fn hazards(&self, grid: Grid, risk: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut hazards = memory::filled(0.0, self.events.len());
        for row in 0..self.ranks.len() {
            hazards[self.rank(row)] += risk(row);
        }
        let mut at_risk = 0.0;
        for (hazard, &events) in hazards.iter_mut().zip(&self.events).rev() {
            at_risk += *hazard;
            *hazard = events / at_risk.max(grid.least());
        }
        let mut sum = 0.0;
        for hazard in &mut hazards {
            sum += *hazard;
            *hazard = sum;
        }
        hazards
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_risks_give_the_estimate_of_nelson_and_aalen() {
        let times = Times::new(&[5.0, 1.0, 3.0, 3.0], |row| [0.0, 1.0, 1.0, 0.0][row]).unwrap();
        let later = 0.25 + 1.0 / 3.0;
        assert_eq!(times.hazards(Grid::new(4.0), |_| 1.0), [0.25, later, later]);
    }
}
