//! The smooth model: a value for every cell, fitted to the target by backfitting.

use super::model::Model;
use super::predictions::Stage;
use super::prior::{self, Prior};
use super::progress::Progress;
use super::selection::{self, Evidence};
use super::standouts;
use crate::Result;

pub const MAX_SWEEPS: usize = 30;
/// By this sweep, counted from 0, the other columns have taken what is theirs.
const SELECTING_SWEEP: usize = 3;
/// A fit that still moves by this sweep has correlated columns, and longer steps speed it up.
const SLOW_SWEEP: usize = 6;
const LONG_STEP: f64 = 1.5;
/// A sweep is the last if it moves less than this log-likelihood for each useful column,
const SMALL_MOVE: f64 = 0.01;
/// or less than this share of what the model gains.
const SMALL_SHARE: f64 = 1e-4;

/// Fits the model's values. Returns each column's prior, as it was learned.
pub fn fit(model: &mut Model, progress: &mut Progress) -> Result<Vec<Prior>> {
    let n_columns = model.effects.len();
    let mut shared = prior::start(n_columns);
    let mut priors: Vec<_> =
        model.effects.iter().map(|effect| Prior::new(effect, shared)).collect();
    // A column is noise only if it says nothing alone and nothing beside the others.
    let mut evidence = vec![Evidence::default(); n_columns];
    for index in (0..n_columns).filter(|&index| priors[index].useful) {
        evidence[index] = priors[index].evidence(&model.quadratics(index)?);
    }
    for sweep in 0..MAX_SWEEPS {
        let mut moved = 0.0;
        for index in visiting_order(sweep, n_columns) {
            progress.advance(1)?;
            if !priors[index].has_shape() && model.effects[index].is_flat() {
                continue;
            }
            let (cells, prior) = (model.quadratics(index)?, &mut priors[index]);
            if sweep == SELECTING_SWEEP && prior.useful {
                let both = evidence[index].iter_mut().zip(prior.evidence(&cells));
                both.for_each(|(alone, beside)| *alone = alone.max(beside));
                prior.standouts = standouts::find(&model.effects[index], &cells, model.dispersion);
                if !prior.standouts.is_empty() {
                    // Those have their offsets, and are no reason for bins in the rest.
                    evidence[index] = prior.evidence(&standouts::muted(&cells, &prior.standouts));
                }
            }
            let mut values = prior.smooth(&model.effects[index], &cells, shared);
            // Several outputs overshoot already, by moving at once.
            if sweep >= SLOW_SWEEP && values.len() == 1 {
                for (new, old) in values[0].iter_mut().zip(&model.effects[index].values[0]) {
                    *new = old + LONG_STEP * (*new - old);
                }
            }
            moved += model.set(index, values, &cells);
        }
        shared = prior::shared(&priors);
        model.estimate_dispersion(priors.iter().map(Prior::freedom).sum());
        if sweep == SELECTING_SWEEP {
            drop_noise(model, &mut priors, &evidence);
        }
        let n_useful = priors.iter().filter(|prior| prior.useful).count();
        let small = (SMALL_MOVE * n_useful.max(1) as f64).max(SMALL_SHARE * model.gain());
        let (is_settled, next) = (sweep > SELECTING_SWEEP && moved <= small, sweep + 1);
        let is_renewed =
            next < MAX_SWEEPS && model.predictions.renew(Stage::Smooth(next), is_settled)?;
        if is_settled && !is_renewed {
            progress.advance((MAX_SWEEPS - 1 - sweep) * n_columns)?;
            break;
        }
    }
    Ok(priors)
}

fn drop_noise(model: &Model, priors: &mut [Prior], evidence: &[Evidence]) {
    let judged: Vec<usize> = (0..priors.len()).filter(|&index| priors[index].useful).collect();
    let evidence: Vec<Evidence> = judged.iter().map(|&index| evidence[index]).collect();
    for (index, useful) in judged.into_iter().zip(selection::useful(&evidence)) {
        let given = model.effects[index].column.given_bins().unwrap_or_default();
        priors[index].useful = useful || given.iter().any(|&bin| bin != given[0]);
    }
}

/// After the first sweep, a fixed shuffle for each. Columns that are all correlated converge
/// many times more slowly when they are always visited in one order.
fn visiting_order(sweep: usize, n_columns: usize) -> Vec<usize> {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut order: Vec<usize> = (0..n_columns).collect();
    if sweep > 0 {
        order.sort_by_key(|&index| {
            let mixed = ((sweep as u64) << 32 | index as u64).wrapping_mul(GOLDEN_RATIO);
            (mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN_RATIO)
        });
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sweep_visits_every_column_in_its_own_order() {
        let mut order = visiting_order(1, 9);
        assert_ne!(order, visiting_order(2, 9));
        order.sort_unstable();
        assert_eq!(order, visiting_order(0, 9));
    }
}
