//! The light cells of a column that stand out. A smooth prior would blur them, so each stretch
//! of them gets an offset of its own, and may be a bin however small it is.

use std::ops::Range;

use super::model::Effect;
use super::quadratic::Quadratic;
use crate::search::standouts::{Cells, Estimate};

/// An offset's prior is wide, and only keeps it finite where a stretch has one class.
const VARIANCE: f64 = 9.0;
const MUTED: f64 = 1e-9;

pub struct Standout {
    pub cells: Range<usize>,
    pub output: usize,
    pub offset: f64,
}

impl Standout {
    /// Fits the offset to what these smooth values leave, and adds it to them.
    pub fn add_to(&mut self, smooth: &mut [f64], cells: &[Quadratic]) {
        let left = |cell: usize| cells[cell].measured_from(smooth[cell]);
        let Quadratic { h, b } = self.cells.clone().map(left).sum();
        self.offset = b / (h + 1.0 / VARIANCE);
        smooth[self.cells.clone()].iter_mut().for_each(|value| *value += self.offset);
    }
}

/// `cells` are given the other columns. There are none unless the least size yields.
pub fn find(effect: &Effect, cells: &[Vec<Quadratic>], dispersion: f64) -> Vec<Standout> {
    let (rules, n_cells) = (&effect.column.rules, effect.n_ordinary);
    if !rules.limits.yields || n_cells < 2 {
        return Vec::new();
    }
    let weights_below = running(effect.weights[..n_cells].iter().copied());
    let min_weight = rules.limits.min_weight(weights_below[n_cells]);
    let noise = noise(effect, dispersion);
    let mut found = Vec::new();
    for (output, cells) in cells.iter().enumerate() {
        let cells = &cells[..n_cells];
        let sums = [
            running(cells.iter().map(|cell| cell.h)),
            running(cells.iter().map(|cell| cell.b)),
            running(cells.iter().zip(&noise).map(|(cell, noise)| cell.h * noise)),
        ];
        let estimate = |run: Range<usize>| {
            let [h, b, noise] = sums.each_ref().map(|below| below[run.end] - below[run.start]);
            Estimate { mean: b / h, precision: h, variance: (noise / h).max(1.0) }
        };
        let column = Cells { weights_below: &weights_below, min_weight, estimate };
        let runs = if rules.ordered { column.stretches() } else { column.levels() };
        found.extend(runs.into_iter().map(|cells| Standout { cells, output, offset: 0.0 }));
    }
    found
}

/// The cells, where those that stand out have next to no say.
pub fn muted(cells: &[Vec<Quadratic>], standouts: &[Standout]) -> Vec<Vec<Quadratic>> {
    let mut cells = cells.to_vec();
    for standout in standouts {
        for cell in &mut cells[standout.output][standout.cells.clone()] {
            *cell = Quadratic { h: MUTED * cell.h, b: MUTED * cell.b };
        }
    }
    cells
}

/// Each cell's residual variance over the model's, as far as the spread of its amounts shows.
/// A cell with an outlier is thus less sure of its mean.
fn noise(effect: &Effect, dispersion: f64) -> Vec<f64> {
    let usual = effect.squares.iter().sum::<f64>() / effect.weights.iter().sum::<f64>();
    let cells = effect.squares.iter().zip(&effect.weights);
    cells.map(|(squares, weight)| 1.0 + (squares / weight - usual) / dispersion).collect()
}

fn running(addends: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![0.0];
    addends.for_each(|addend| sums.push(sums[sums.len() - 1] + addend));
    sums
}
