//! Lines a column's cells up in runs, between which the search for bins may cut.

use std::ops::{Range, RangeInclusive};

use super::model::Effect;
use super::prior::Prior;
use super::standouts::Standout;
use crate::memory;

/// The search is quadratic in the runs, so more cells than this are merged beforehand.
const MAX_RUNS: usize = 256;
const COARSE_RUNS: RangeInclusive<usize> = 32..=96;
const RUNS_PER_FREEDOM: f64 = 2.5;
/// Levels whose smooth values are this close cannot be told apart.
const SAME_VALUE: f64 = 1e-9;
const POWER_ITERATIONS: usize = 20;

pub struct Runs {
    /// The run of each live ordinary cell.
    pub of_cell: Vec<usize>,
    pub weights: Vec<f64>,
    /// Whether the runs are bins that the caller chose.
    pub given: bool,
    /// The runs of each stretch that stands out.
    pub standouts: Vec<Range<usize>>,
}

/// `given` has the bin of each ordinary cell, if those are not to be chosen.
pub fn runs(effect: &Effect, prior: &Prior, given: Option<Vec<usize>>) -> Runs {
    let n_cells = effect.n_ordinary;
    let weights = &effect.weights[..n_cells];
    let mut of_cell = match &given {
        Some(bins) => ranks(&effect.codes[..n_cells].iter().map(|&c| bins[c]).collect::<Vec<_>>()),
        None if !prior.has_shape() => vec![0; n_cells],
        None if effect.column.rules.ordered => (0..n_cells).collect(),
        None => by_value(&scores(&effect.values, weights)),
    };
    let is_searched = given.is_none() || effect.column.trend().is_some();
    if is_searched && of_cell.iter().any(|&run| run >= MAX_RUNS) {
        of_cell = merged(&of_cell, &scores(&effect.values, weights), weights, MAX_RUNS);
    }
    let mut sums = vec![0.0; of_cell.iter().max().map_or(0, |last| last + 1)];
    of_cell.iter().zip(weights).for_each(|(&run, weight)| sums[run] += weight);
    let span = |Standout { cells, .. }: &Standout| of_cell[cells.start]..of_cell[cells.end - 1] + 1;
    let standouts = prior.standouts.iter().map(span).collect();
    Runs { of_cell, weights: sums, given: given.is_some(), standouts }
}

/// The runs that pairs and the peaks of fuzzy sets start from. A column gets more of them the more
/// detail its main effect has shown.
pub fn coarse(runs: &[usize], effect: &Effect, prior: &Prior) -> Vec<usize> {
    let wanted = RUNS_PER_FREEDOM * prior.freedom() / effect.values.len() as f64;
    let most = (wanted as usize).clamp(*COARSE_RUNS.start(), *COARSE_RUNS.end());
    if runs.iter().all(|&run| run < most) {
        return runs.to_vec();
    }
    let weights = &effect.weights[..effect.n_ordinary];
    merged(runs, &scores(&effect.values, weights), weights, most)
}

/// In each run, the first cell at which half of its weight is reached.
pub fn middles(runs: &[usize], weights: &[f64]) -> Vec<usize> {
    let mut left = vec![0.0; runs.iter().max().map_or(0, |last| last + 1)];
    runs.iter().zip(weights).for_each(|(&run, weight)| left[run] += (0.5 - SAME_VALUE) * weight);
    let mut middles = vec![0; left.len()];
    for (cell, (&run, weight)) in runs.iter().zip(weights).enumerate() {
        if left[run] > 0.0 {
            (middles[run], left[run]) = (cell, left[run] - weight);
        }
    }
    middles
}

/// Renumbers from 0, without gaps.
pub fn ranks(numbers: &[usize]) -> Vec<usize> {
    let mut distinct = numbers.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    numbers.iter().map(|number| distinct.partition_point(|other| other < number)).collect()
}

fn by_value(scores: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let mut runs = vec![0; scores.len()];
    for pair in order.windows(2) {
        runs[pair[1]] = runs[pair[0]] + usize::from(scores[pair[1]] - scores[pair[0]] > SAME_VALUE);
    }
    runs
}

/// Runs of equal length along a path that counts both weight and change of score, so that
/// neither a heavy stretch nor a steep one ends up inside a run.
pub fn merged(runs: &[usize], scores: &[f64], weights: &[f64], most: usize) -> Vec<usize> {
    let mut sums = vec![[0.0; 2]; runs.iter().max().map_or(0, |last| last + 1)];
    for ((&run, score), weight) in runs.iter().zip(scores).zip(weights) {
        sums[run] = [sums[run][0] + weight, sums[run][1] + weight * score];
    }
    let mut path = vec![[0.0; 2]];
    for (index, pair) in sums.windows(2).enumerate() {
        let change = (pair[1][1] / pair[1][0] - pair[0][1] / pair[0][0]).abs();
        path.push([path[index][0] + pair[0][0] + pair[1][0], path[index][1] + change]);
    }
    let [weight, change] = path[path.len() - 1];
    let place = |&run: &usize| {
        let by_weight = path[run][0] / weight;
        let by_change = if change > SAME_VALUE { path[run][1] / change } else { by_weight };
        let share = 0.5 * (by_weight + by_change);
        (((share + SAME_VALUE) * most as f64) as usize).min(most - 1)
    };
    ranks(&runs.iter().map(place).collect::<Vec<_>>())
}

/// One number for each cell: its value, or with many outputs its first principal component.
pub fn scores(values: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
    let n_cells = weights.len();
    if let [only] = values {
        return only[..n_cells].to_vec();
    }
    let dot = |a: &[f64], b: &[f64]| (0..n_cells).map(|c| weights[c] * a[c] * b[c]).sum::<f64>();
    let centre = |values: &Vec<f64>| {
        let mean = dot(values, &vec![1.0; n_cells]) / weights.iter().sum::<f64>();
        memory::collect(values[..n_cells].iter().map(|value| value - mean))
    };
    let outputs: Vec<Vec<f64>> = values.iter().map(centre).collect();
    let widest = outputs.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
    let mut scores = widest.cloned().unwrap_or_default();
    for _ in 0..POWER_ITERATIONS {
        let axis: Vec<f64> = outputs.iter().map(|values| dot(values, &scores)).collect();
        let length = axis.iter().map(|part| part * part).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        for (cell, score) in scores.iter_mut().enumerate() {
            *score =
                outputs.iter().zip(&axis).map(|(values, part)| values[cell] * part / length).sum();
        }
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_levels_share_a_run() {
        assert_eq!(by_value(&[0.5, -1.0, 0.5, 2.0]), [1, 0, 1, 2]);
    }

    #[test]
    fn merging_keeps_a_jump() {
        let scores: Vec<f64> = (0..1000).map(|cell| f64::from(cell >= 333)).collect();
        let runs = merged(&(0..1000).collect::<Vec<_>>(), &scores, &[1.0; 1000], MAX_RUNS);
        assert!(runs[332] < runs[333] && runs[999] < MAX_RUNS);
    }

    #[test]
    fn points_on_a_line_keep_their_distances() {
        let scores = scores(&[vec![0.0, 3.0, 6.0], vec![0.0, 4.0, 8.0]], &[1.0; 3]);
        assert!(scores.iter().zip([-5.0, 0.0, 5.0]).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}
