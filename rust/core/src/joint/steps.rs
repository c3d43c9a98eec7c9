//! Bins: steps fitted to the smooth model's predictions, one column at a time.

use super::model::{Effect, Model};
use super::predictions::Stage;
use super::prior::Prior;
use super::progress::Progress;
use super::quadratic::Quadratic;
use super::runs::{Runs, runs};
use super::segments::Problem;
use crate::{Context, Result, memory};

pub const MAX_SWEEPS: usize = 8;
/// A sweep is the last if it moves each column by less than this share of a bin's cost.
const SMALL_MOVE: f64 = 0.1;

/// Turns the model's values into steps. Returns the bin of each column's live ordinary cells.
pub fn fit(
    model: &mut Model,
    priors: &[Prior],
    penalty: f64,
    progress: &mut Progress,
    context: &Context,
) -> Result<Vec<Vec<usize>>> {
    let n_columns = model.effects.len();
    let is_active = |&index: &usize| priors[index].has_shape() || !model.effects[index].is_flat();
    // The weakest go first, so that the strong, with their many bins, make up for them.
    let active: Vec<usize> = (0..n_columns).rev().filter(is_active).collect();
    model.predictions.renew(Stage::Steps, true)?;
    for &index in &active {
        model.aim_at_predictions(index)?;
    }
    let runs: Vec<Runs> = model.effects.iter().zip(priors).map(|(e, p)| runs(e, p)).collect();
    let mut bins: Vec<_> = runs.iter().map(|runs| runs.of_cell.clone()).collect();
    for sweep in 1..=MAX_SWEEPS {
        let mut moved = 0.0;
        for &index in &active {
            progress.advance(1)?;
            let cells = model.quadratics(index)?;
            let effect = &model.effects[index];
            bins[index] = best_bins(effect, &runs[index], &cells, penalty, context)?;
            let values = cells.iter().map(|cells| means(cells, &bins[index])).collect();
            moved += model.set(index, values, &cells);
        }
        let is_settled = moved <= SMALL_MOVE * penalty * active.len() as f64;
        let is_renewed = sweep < MAX_SWEEPS && model.predictions.renew(Stage::Steps, is_settled)?;
        if is_settled && !is_renewed {
            break;
        }
    }
    Ok(bins)
}

fn best_bins(
    effect: &Effect,
    runs: &Runs,
    cells: &[Vec<Quadratic>],
    penalty: f64,
    context: &Context,
) -> Result<Vec<usize>> {
    let (rules, trend) = (&effect.column.rules, effect.column.trend());
    if runs.weights.len() < 2 || (runs.given && trend.is_none()) {
        return Ok(runs.of_cell.clone());
    }
    let cells: Vec<_> = cells.iter().map(|cells| sum_by(cells, &runs.of_cell)).collect();
    // Given bins stay, but those that would break their trend share a term.
    let (penalty, min_weight, max_bins) = if runs.given {
        (0.0, 0.0, usize::MAX)
    } else {
        (penalty, rules.limits.min_weight(runs.weights.iter().sum()), rules.limits.max_bins())
    };
    let Runs { weights, standouts, .. } = runs;
    let starts =
        Problem { cells: &cells, weights, penalty, min_weight, standouts, max_bins, trend }
            .solve(context)?;
    Ok(runs.of_cell.iter().map(|&run| starts.partition_point(|&start| start <= run) - 1).collect())
}

fn sum_by(cells: &[Quadratic], groups: &[usize]) -> Vec<Quadratic> {
    let mut sums = vec![Quadratic::default(); groups.iter().max().map_or(0, |last| last + 1)];
    for (&cell, &group) in cells.iter().zip(groups) {
        sums[group] = sums[group] + cell;
    }
    sums
}

/// The best value of each cell's bin. Cells past the end of `bins` are set aside, and stand alone.
fn means(cells: &[Quadratic], bins: &[usize]) -> Vec<f64> {
    let sums = sum_by(cells, bins);
    let aside = cells[bins.len()..].iter();
    memory::collect(bins.iter().map(|&bin| &sums[bin]).chain(aside).map(|sum| sum.mean()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_shares_a_value_and_a_cell_aside_has_its_own() {
        let cells = [(1.0, 1.0), (3.0, 7.0), (2.0, 1.0)].map(|(h, b)| Quadratic { h, b });
        assert_eq!(means(&cells, &[0, 0]), [2.0, 2.0, 0.5]);
    }
}
