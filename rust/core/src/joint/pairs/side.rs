//! A column as pairs see it: a few coarse cells, and the directions in which they may differ.

use faer::Mat;

use crate::error::ensure;
use crate::joint::column::{Codes, Given};
use crate::joint::model::Effect;
use crate::joint::prior::{self, Prior};
use crate::joint::runs::{coarse, middles, ranks, scores};
use crate::{Error, Result, matrices, memory};

/// The most cells that given axes may split them into.
const MAX_SPLIT_CELLS: usize = 250;
/// The lighter cells that are set aside share one more.
const MAX_ASIDE: usize = 3;
/// Beyond this many directions, the roughest quarter is left out.
const MIN_DIRECTIONS: usize = 24;
/// The variance of a level, and of a cell set aside, beside that of a walk of length 1.
const OF_LEVEL: f64 = 0.15;
const OF_ASIDE: f64 = 0.3;

pub struct Side {
    /// The column's place among the model's effects.
    pub index: usize,
    /// The coarse cell of each of the effect's live cells.
    pub of_cell: Vec<usize>,
    pub n_ordinary: usize,
    pub weights: Vec<f64>,
    /// The live cell in the middle of each ordinary coarse cell.
    pub middles: Vec<usize>,
    /// A column for each direction, with a weighted mean square of 1. The first is constant.
    pub directions: Mat<f64>,
    /// The prior variance of each direction after the first. With those left out, they sum to 1.
    pub variances: Vec<f64>,
}

impl Side {
    /// `axes` has the column's axis in each given pair, or `None` if that is to be chosen.
    pub fn new(
        index: usize,
        effect: &Effect,
        prior: &Prior,
        axes: &[Option<&Given>],
    ) -> Result<Self> {
        let mut of_cell = ordinary_cells(effect, prior, axes);
        let n_ordinary = of_cell.iter().max().map_or(0, |last| last + 1);
        ensure!(n_ordinary <= MAX_SPLIT_CELLS, "the given axes of a column have too many bins");
        let middles = middles(&of_cell, &effect.weights);
        let aside = &effect.weights[effect.n_ordinary..];
        let rank =
            |at: usize| (0..aside.len()).filter(|&by| (aside[by], at) > (aside[at], by)).count();
        of_cell.extend((0..aside.len()).map(|at| n_ordinary + rank(at).min(MAX_ASIDE)));
        let mut weights = vec![0.0; of_cell.iter().max().map_or(0, |last| last + 1)];
        of_cell.iter().zip(&effect.weights).for_each(|(&coarse, weight)| weights[coarse] += weight);
        let (directions, variances) =
            directions(&weights, n_ordinary, effect.column.rules.ordered)?;
        Ok(Self { index, of_cell, n_ordinary, weights, middles, directions, variances })
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Each row's coarse cell.
    pub fn codes(&self, effect: &Effect) -> Vec<u8> {
        let mut of_code = vec![0; effect.column.n_codes()];
        effect.codes.iter().zip(&self.of_cell).for_each(|(&code, &to)| of_code[code] = to as u8);
        match effect.column.codes {
            Codes::Narrow(codes) => memory::collect(codes.iter().map(|&c| of_code[usize::from(c)])),
            codes => memory::collect((0..codes.n_rows()).map(|row| of_code[codes.get(row)])),
        }
    }
}

fn ordinary_cells(effect: &Effect, prior: &Prior, axes: &[Option<&Given>]) -> Vec<usize> {
    let (live, weights) =
        (&effect.codes[..effect.n_ordinary], &effect.weights[..effect.n_ordinary]);
    let of_live = |bins: &[usize]| ranks(&live.iter().map(|&code| bins[code]).collect::<Vec<_>>());
    // Where the user has chosen a column's bins, a pair may only join them.
    let is_open = axes.is_empty() || axes.contains(&None);
    let mut units = match effect.column.given_bins().filter(|_| is_open) {
        Some(bins) => of_live(&bins),
        None => (0..live.len()).collect(),
    };
    let values = scores(&effect.values, weights);
    if !effect.column.rules.ordered {
        units = by_effect(&units, &values, &scores(&effect.alone(), weights), weights);
    }
    let mut cells = coarse(&units, effect, prior);
    let given = axes.iter().flatten().map(|axis| of_live(&axis.groups(&effect.column.rules)));
    if let Some(bins) = given.reduce(|first, second| split(&first, &second)) {
        // Levels may have come in another order, and would then be split into very many cells.
        cells = if effect.column.rules.ordered {
            split(&cells, &bins)
        } else {
            by_effect(&bins, &values, &values, weights)
        };
    }
    cells
}

fn split(first: &[usize], second: &[usize]) -> Vec<usize> {
    ranks(&first.iter().zip(second).map(|(a, b)| a << 32 | b).collect::<Vec<_>>())
}

/// Renumbers groups of cells by their mean value, and where those are equal by the mean of `alone`.
fn by_effect(groups: &[usize], values: &[f64], alone: &[f64], weights: &[f64]) -> Vec<usize> {
    let mut sums = vec![[0.0; 3]; groups.iter().max().map_or(0, |last| last + 1)];
    for (cell, &group) in groups.iter().enumerate() {
        let addends =
            [1.0, values[cell] - values[0], alone[cell]].map(|value| value * weights[cell]);
        sums[group].iter_mut().zip(addends).for_each(|(sum, addend)| *sum += addend);
    }
    // In single precision, means that differ only by rounding are tied.
    let mean = |group: usize, at: usize| (sums[group][at] / sums[group][0]) as f32;
    let mut order: Vec<usize> = (0..sums.len()).collect();
    order.sort_by(|&a, &b| {
        mean(a, 1).total_cmp(&mean(b, 1)).then(mean(a, 2).total_cmp(&mean(b, 2)))
    });
    let mut numbers = vec![0; order.len()];
    order.iter().enumerate().for_each(|(number, &group)| numbers[group] = number);
    groups.iter().map(|&group| numbers[group]).collect()
}

/// The principal directions of a centred random walk over the cells, and their variances.
fn directions(weights: &[f64], n_ordinary: usize, ordered: bool) -> Result<(Mat<f64>, Vec<f64>)> {
    let (size, total) = (weights.len(), weights.iter().sum::<f64>());
    let mut places = vec![0.0];
    for gap in prior::gaps(&weights[..n_ordinary]) {
        places.push(places[places.len() - 1] + gap);
    }
    let mut covariance = matrices::from_fn(size, size, |i, j| {
        let own = if i != j || (ordered && i < n_ordinary) {
            0.0
        } else if i < n_ordinary {
            OF_LEVEL
        } else {
            OF_ASIDE
        };
        own + if i.max(j) < n_ordinary { places[i.min(j)] } else { 0.0 }
    });
    centre(&mut covariance, &weights[..n_ordinary]);
    centre(&mut covariance, weights);
    let roots: Vec<f64> = weights.iter().map(|weight| (weight / total).sqrt()).collect();
    let weighted = matrices::from_fn(size, size, |i, j| roots[i] * covariance[(i, j)] * roots[j]);
    let found = matrices::thin_svd(weighted.as_ref())
        .ok_or_else(|| Error::Invalid("the directions of a column were not found".into()))?;
    let count = (size - 1).min(MIN_DIRECTIONS.max(3 * size / 4));
    let sum: f64 = (0..size - 1).map(|at| found.values[at]).sum();
    let entry =
        |cell: usize, at: usize| if at == 0 { 1.0 } else { found.u[(cell, at - 1)] / roots[cell] };
    Ok((
        matrices::from_fn(size, count + 1, entry),
        (0..count).map(|at| found.values[at] / sum).collect(),
    ))
}

/// Measures the first cells, which have these weights, from their mean.
fn centre(covariance: &mut Mat<f64>, weights: &[f64]) {
    let (size, total) = (weights.len(), weights.iter().sum::<f64>());
    let mean =
        |of: &dyn Fn(usize) -> f64| (0..size).map(|j| weights[j] * of(j)).sum::<f64>() / total;
    let means: Vec<f64> = (0..size).map(|i| mean(&|j| covariance[(j, i)])).collect();
    let overall = mean(&|j| means[j]);
    for j in 0..size {
        (0..size).for_each(|i| covariance[(i, j)] += overall - means[i] - means[j]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_direction_of_a_walk_is_a_slope() {
        let (directions, variances) = directions(&[1.0; 3], 3, true).unwrap();
        assert!(directions[(1, 1)].abs() < 1e-9 && (directions[(0, 1)].powi(2) - 1.5).abs() < 1e-9);
        assert!((variances[0] - 0.75).abs() < 1e-9 && (variances[1] - 0.25).abs() < 1e-9);
    }

    #[test]
    fn levels_of_one_value_go_by_what_they_say_alone() {
        assert_eq!(by_effect(&[0, 1, 2], &[1.0, 1.0, 0.0], &[5.0, 4.0, 9.0], &[1.0; 3]), [2, 1, 0]);
    }
}
