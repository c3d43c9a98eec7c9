//! The peaks of fuzzy sets: a broken line through all cells loses the corner that it misses
//! least, again and again.

use super::axis::{Axis, share};
use super::banded::Banded;
use super::quadratic::Quadratic;

/// A peak costs as much as this many bins. A line is near enough much sooner than steps are.
const PEAK_COST: f64 = 2.0;
/// Losses this close are equal, and the lower peak then goes.
const TIE: f64 = 1e-9;

pub struct Line<'a> {
    /// For each output and cell.
    pub cells: &'a [Vec<Quadratic>],
    pub positions: &'a [f64],
    pub weights: &'a [f64],
    pub penalty: f64,
    pub min_weight: f64,
    pub max_sets: usize,
    /// A cell whose peak goes only if the limits leave no choice.
    pub turn: Option<usize>,
}

impl Line<'_> {
    /// It starts from these, which are among the positions.
    pub fn peaks(&self, mut peaks: Vec<f64>) -> Vec<f64> {
        let gains = self.cells.iter().flatten().map(|cell| cell.gain());
        let tie = TIE * (1.0 + gains.sum::<f64>());
        while peaks.len() > 1 {
            let axis = Axis::of_peaks(peaks.clone(), self.positions, 0);
            let mut losses = vec![0.0; peaks.len()];
            self.cells.iter().for_each(|cells| add_losses(&mut losses, &axis, &peaks, cells));
            if let Some(turn) = self
                .turn
                .and_then(|cell| peaks.iter().position(|&peak| peak == self.positions[cell]))
            {
                losses[turn] = f64::MAX;
            }
            let least = |among: &mut dyn Iterator<Item = usize>| {
                among.reduce(|best, set| if losses[set] < losses[best] - tie { set } else { best })
            };
            let is_crowded = peaks.len() > self.max_sets;
            let slight = least(&mut (0..peaks.len()))
                .filter(|&set| is_crowded || losses[set] < PEAK_COST * self.penalty + tie);
            let Some(dropped) = slight.or_else(|| least(&mut self.light_sets(&axis))) else {
                break;
            };
            peaks.remove(dropped);
        }
        peaks
    }

    fn light_sets(&self, axis: &Axis) -> impl Iterator<Item = usize> {
        let sums = axis.sums(self.weights.iter().map(|&h| Quadratic { h, b: 0.0 }));
        (0..sums.len()).filter(move |&set| sums[set].h < self.min_weight)
    }
}

/// What the best line loses without each peak. Dropping one binds its value to the straight line
/// between its neighbours, or at an end to its one neighbour.
fn add_losses(losses: &mut [f64], axis: &Axis, peaks: &[f64], cells: &[Quadratic]) {
    let n_sets = peaks.len();
    let (mut matrix, mut sums) = (Banded::zeros(n_sets, 1), vec![0.0; n_sets]);
    for (&(set, next), &Quadratic { h, b }) in axis.places.iter().zip(cells) {
        matrix.add(set, set, (1.0 - next) * (1.0 - next) * h);
        sums[set] += (1.0 - next) * b;
        if next > 0.0 {
            matrix.add(set + 1, set, (1.0 - next) * next * h);
            matrix.add(set + 1, set + 1, next * next * h);
            sums[set + 1] += next * b;
        }
    }
    let factor = matrix.factor();
    let values = factor.solve(sums);

    // Each value is an independent part, and a multiple of the next value.
    let alone = |set: usize| factor.get(set, set).powi(-2);
    let multiple = |set: usize| -factor.get(set + 1, set) / factor.get(set, set);
    let mut variances = vec![alone(n_sets - 1); n_sets];
    for set in (0..n_sets - 1).rev() {
        variances[set] = alone(set) + multiple(set).powi(2) * variances[set + 1];
    }
    let of_step = |low: usize| {
        let variance = alone(low) + (1.0 - multiple(low)).powi(2) * variances[low + 1];
        0.5 * (values[low + 1] - values[low]).powi(2) / variance
    };
    losses[0] += of_step(0);
    losses[n_sets - 1] += of_step(n_sets - 2);
    for set in 1..n_sets - 1 {
        let right = share(peaks[set], peaks[set - 1], peaks[set + 1]);
        let bend = values[set] - (1.0 - right) * values[set - 1] - right * values[set + 1];
        let middle = 1.0 - (1.0 - right) * multiple(set - 1);
        let variance = (1.0 - right).powi(2) * alone(set - 1)
            + middle.powi(2) * alone(set)
            + (middle * multiple(set) - right).powi(2) * variances[set + 1];
        losses[set] += 0.5 * bend * bend / variance;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_corners_stay() {
        let values = [5.0, 5.0, 5.0, 7.0, 9.0, 11.0, 8.0, 5.0];
        let positions: Vec<f64> = (0..8).map(f64::from).collect();
        let line = Line {
            cells: &[values.map(|b| Quadratic { h: 1.0, b }).to_vec()],
            positions: &positions,
            weights: &[1.0; 8],
            penalty: 0.1,
            min_weight: 0.0,
            max_sets: 9,
            turn: None,
        };
        assert_eq!(line.peaks(positions.clone()), [2.0, 5.0, 7.0]);
        assert_eq!(Line { max_sets: 1, ..line }.peaks(positions.clone()).len(), 1);
    }
}
