//! The smooth model: a value for every cell, fitted to the target by backfitting.

use super::model::Model;
use super::pairs::Pairs;
use super::predictions::Stage;
use super::prior::{self, Prior, Variances};
use super::progress::{Progress, SMOOTH_SWEEPS};
use super::selection::{self, Evidence};
use super::standouts;
use crate::{Context, Result};

/// By this sweep, counted from 0, the other columns have taken what is theirs.
const SELECTING_SWEEP: usize = 3;
/// A fit that still moves by this sweep has correlated columns, and longer steps speed it up.
const SLOW_SWEEP: usize = 6;
const LONG_STEP: f64 = 1.5;
/// A sweep is the last if it moves less than this log-likelihood for each useful column,
const SMALL_MOVE: f64 = 0.01;
/// or less than this share of what the model gains.
const SMALL_SHARE: f64 = 1e-4;
/// With the logarithm of the number of columns, the log Bayes factor that brings one back.
const CLEAR_EVIDENCE: f64 = 2.0;
/// The most rounds of the search for pairs.
pub const MAX_ROUNDS: usize = 6;
/// The most pairs that the first round adds. Each later round may add twice as many.
const FIRST_FEW: usize = 4;
/// The most sweeps after the given pairs have come, and again after all.
pub const PAIR_SWEEPS: usize = 6;
/// The most sweeps after pairs have got blocks, and again after main effects have.
const SHARP_SWEEPS: usize = 4;

/// What is learned beside the model's values.
pub struct Smooth<'a> {
    /// One for each main effect.
    pub priors: Vec<Prior>,
    shared: Variances,
    /// For each column's ordinary cells to differ.
    evidence: Vec<Evidence>,
    pub pairs: Pairs<'a>,
    n_sweeps: usize,
}

impl<'a> Smooth<'a> {
    /// Fits the main effects.
    pub fn fit(model: &mut Model<'a>, progress: &mut Progress) -> Result<Self> {
        let n_columns = model.effects.len();
        let shared = prior::start(n_columns);
        let priors: Vec<_> =
            model.effects.iter().map(|effect| Prior::new(effect, shared)).collect();
        // A column is noise only if it says nothing alone and nothing beside the others.
        let mut evidence = vec![Evidence::default(); n_columns];
        for index in (0..n_columns).filter(|&index| priors[index].useful) {
            evidence[index] = priors[index].evidence(&model.quadratics(index)?);
        }
        let mut smooth =
            Self { priors, shared, evidence, pairs: Pairs::new(&[], &[]), n_sweeps: 0 };
        smooth.settle(model, SMOOTH_SWEEPS, progress)?;
        Ok(smooth)
    }

    /// Adds the given pairs, and then up to `room` others, a few in each round.
    pub fn add_pairs(
        &mut self,
        model: &mut Model<'a>,
        given: &[[usize; 2]],
        mut room: usize,
        progress: &mut Progress,
        context: &Context,
    ) -> Result<()> {
        for &pair in given {
            self.pairs.force(model, pair, context)?;
        }
        if !given.is_empty() {
            self.settle(model, PAIR_SWEEPS, progress)?;
        }
        for round in 0..MAX_ROUNDS {
            let few = if round + 1 < MAX_ROUNDS { room.min(FIRST_FEW << round) } else { room };
            let n_added = if few == 0 { 0 } else { self.pairs.round(model, few, context)? };
            if n_added == 0 {
                progress.advance((MAX_ROUNDS - round) * self.priors.len())?;
                break;
            }
            room -= n_added;
            self.settle(model, 1, progress)?;
            self.revive(model)?;
        }
        let n_sweeps = if self.pairs.surfaces.is_empty() { 0 } else { PAIR_SWEEPS };
        self.settle(model, n_sweeps, progress)
    }

    /// Gives blocks to the terms that they suit better. Pairs come first, since a column's main
    /// effect may hold a blurred part of their jumps.
    pub fn sharpen(
        &mut self,
        model: &mut Model<'a>,
        progress: &mut Progress,
        context: &Context,
    ) -> Result<()> {
        let mut has_changed = false;
        for pair in 0..self.pairs.surfaces.len() {
            has_changed |= self.pairs.sharpen(model, pair, context)?;
        }
        self.settle(model, if has_changed { SHARP_SWEEPS } else { 0 }, progress)?;
        has_changed = false;
        for index in 0..self.priors.len() {
            if !self.priors[index].is_walk() {
                continue;
            }
            let (cells, effect) = (model.quadratics(index)?, &model.effects[index]);
            let (rival, codes) =
                (self.priors[index].rival(&cells, &effect.weights, context)?, effect.codes.clone());
            if let Some(sharp) = rival
                && sharp.is_even(model, index, &codes)?
            {
                self.priors[index].sharp = Some(sharp);
                self.visit(model, index)?;
                has_changed = true;
            }
        }
        self.settle(model, if has_changed { SHARP_SWEEPS } else { 0 }, progress)
    }

    /// A column may have been lost in the noise that the pairs have now explained.
    fn revive(&mut self, model: &mut Model) -> Result<()> {
        let least = CLEAR_EVIDENCE + libm::log(self.priors.len() as f64);
        for (index, prior) in self.priors.iter_mut().enumerate() {
            if !prior.has_shape() && model.effects[index].n_ordinary > 1 {
                let cells = model.quadratics(index)?;
                prior.useful = prior.evidence(&cells).into_iter().any(|factor| factor > least);
            }
        }
        Ok(())
    }

    fn settle(
        &mut self,
        model: &mut Model<'a>,
        max_sweeps: usize,
        progress: &mut Progress,
    ) -> Result<()> {
        for left in (0..max_sweeps).rev() {
            let moved = self.sweep(model, progress)?;
            let n_useful =
                self.priors.iter().filter(|prior| prior.useful).count() + self.pairs.surfaces.len();
            let small = (SMALL_MOVE * n_useful.max(1) as f64).max(SMALL_SHARE * model.gain());
            let is_settled = self.n_sweeps > SELECTING_SWEEP + 1 && moved <= small;
            let is_renewed = model.predictions.renew(Stage::Smooth(self.n_sweeps), is_settled)?;
            if is_settled && !is_renewed {
                return progress.advance(left * self.priors.len());
            }
        }
        Ok(())
    }

    /// Returns the size of all moves.
    fn sweep(&mut self, model: &mut Model<'a>, progress: &mut Progress) -> Result<f64> {
        let (n_columns, mut moved) = (self.priors.len(), 0.0);
        for index in visiting_order(self.n_sweeps, model.effects.len()) {
            progress.advance(usize::from(index < n_columns))?;
            moved += match index.checked_sub(n_columns) {
                Some(pair) => self.pairs.smooth(model, pair)?,
                None => self.visit(model, index)?,
            };
        }
        self.shared = prior::shared(&self.priors);
        let of_pairs = self.pairs.surfaces.iter().map(|surface| surface.freedom);
        model.estimate_dispersion(self.priors.iter().map(Prior::freedom).chain(of_pairs).sum());
        if self.n_sweeps == SELECTING_SWEEP {
            drop_noise(model, &mut self.priors, &self.evidence);
        }
        self.n_sweeps += 1;
        Ok(moved)
    }

    fn visit(&mut self, model: &mut Model, index: usize) -> Result<f64> {
        let (prior, evidence) = (&mut self.priors[index], &mut self.evidence[index]);
        if !prior.has_shape() && model.effects[index].is_flat() {
            return Ok(0.0);
        }
        let cells = model.quadratics(index)?;
        if self.n_sweeps == SELECTING_SWEEP && prior.useful {
            let both = evidence.iter_mut().zip(prior.evidence(&cells));
            both.for_each(|(alone, beside)| *alone = alone.max(beside));
            prior.standouts = standouts::find(&model.effects[index], &cells, model.dispersion);
            if !prior.standouts.is_empty() {
                // Those have their offsets, and are no reason for bins in the rest.
                *evidence = prior.evidence(&standouts::muted(&cells, &prior.standouts));
            }
        }
        let mut values = prior.smooth(&model.effects[index], &cells, self.shared);
        // Several outputs overshoot already, by moving at once.
        if self.n_sweeps >= SLOW_SWEEP && values.len() == 1 && self.pairs.surfaces.is_empty() {
            for (new, old) in values[0].iter_mut().zip(&model.effects[index].values[0]) {
                *new = old + LONG_STEP * (*new - old);
            }
        }
        Ok(model.set(index, values, &cells))
    }
}

fn drop_noise(model: &Model, priors: &mut [Prior], evidence: &[Evidence]) {
    let judged: Vec<usize> = (0..priors.len()).filter(|&index| priors[index].useful).collect();
    let evidence: Vec<Evidence> = judged.iter().map(|&index| evidence[index]).collect();
    for (index, useful) in judged.into_iter().zip(selection::useful(&evidence)) {
        let column = &model.effects[index].column;
        let given = column.given_bins().unwrap_or_default();
        let has_sets = column.rules.peaks.as_ref().is_some_and(|peaks| peaks.len() > 1);
        priors[index].useful = useful || has_sets || given.iter().any(|&bin| bin != given[0]);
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
