//! Bins: steps fitted to the smooth model's predictions, one column at a time.

use super::axis::{Axis, Layout};
use super::course::Course;
use super::model::{Effect, Model};
use super::options::Options;
use super::pairs::{Grid, Side};
use super::peaks::Line;
use super::predictions::Stage;
use super::prior::Prior;
use super::progress::{Progress, STEP_SWEEPS};
use super::quadratic::{Quadratic, sum_by};
use super::runs::{Runs, coarse, middles, runs};
use super::segments::Problem;
use super::smooth::Smooth;
use super::terms::Shape;
use crate::{Context, Result, memory};

/// A sweep is the last if it moves each term by less than this share of a bin's usual cost.
const SMALL_MOVE: f64 = 0.1;

/// What a bin of a main effect must gain, and a cell of a pair.
#[derive(Clone, Copy)]
pub struct Costs {
    pub bin: f64,
    pub cell: f64,
    /// That of a bin, without what a great penalty adds. Such bins are few, but their terms must
    /// still be right.
    pub usual: f64,
}

impl Costs {
    /// `gain` is the log-likelihood that the whole smooth model gains.
    pub fn new(options: &Options, gain: f64) -> Self {
        let Options { penalty, min_gain, min_cell_gain, .. } = *options;
        Self {
            bin: penalty.max(min_gain * gain),
            cell: penalty.max(min_cell_gain * gain),
            usual: penalty.min(Options::default().penalty).max(min_gain * gain),
        }
    }
}

/// From now on, the terms are fitted to the smooth model. Returns the course of each column that
/// has a trend, and fuzzy sets or a pair. Any other column's steps find their own.
pub fn aim(
    model: &mut Model,
    smooth: &Smooth,
    cost: f64,
    context: &Context,
) -> Result<Vec<Option<Course>>> {
    model.predictions.renew(Stage::Steps, true)?;
    for index in active(model, &smooth.priors) {
        model.aim_at_predictions(index)?;
    }
    let mut courses = vec![None; smooth.priors.len()];
    for (index, prior) in smooth.priors.iter().enumerate() {
        let mut paired = smooth.pairs.surfaces.iter().flat_map(|surface| surface.sides);
        let side =
            paired.find_map(|at| Some(&smooth.pairs.sides[at]).filter(|side| side.index == index));
        if side.is_some() || model.effects[index].column.rules.positions.is_some() {
            courses[index] = course(model, index, prior, side, cost, context)?;
        }
    }
    Ok(courses)
}

/// The weakest go first, so that the strong, with their many bins, make up for them.
fn active(model: &Model, priors: &[Prior]) -> Vec<usize> {
    let is_active = |&index: &usize| {
        priors.get(index).is_none_or(Prior::has_shape) || !model.effects[index].is_flat()
    };
    (0..model.effects.len()).rev().filter(is_active).collect()
}

/// It ignores any given bins, so that a refit finds the course of the fit.
fn course(
    model: &mut Model,
    index: usize,
    prior: &Prior,
    side: Option<&Side>,
    cost: f64,
    context: &Context,
) -> Result<Option<Course>> {
    let Some(trend) = model.effects[index].column.trend() else { return Ok(None) };
    if !prior.has_shape() {
        return Ok(Some(Course::of_steps(trend, &[0], &[0.0])));
    }
    let (cells, effect) = (model.quadratics(index)?, &model.effects[index]);
    let bins = best_bins(effect, &runs(effect, prior, None), &cells, cost, context)?;
    let starts: Vec<_> =
        (0..bins.len()).filter(|&cell| cell == 0 || bins[cell] > bins[cell - 1]).collect();
    let values: Vec<_> = sum_by(&cells[0], &bins).into_iter().map(Quadratic::mean).collect();
    let mut course = Course::of_steps(trend, &starts, &values);
    if let Some(side) = side {
        course.turn = course.turn.map(|cell| side.middles[side.of_cell[cell]]);
    }
    Ok(Some(course))
}

/// Turns the model's values into steps or broken lines, and fits the grids of its pairs. Returns
/// the shape of each main effect.
pub fn fit(
    model: &mut Model,
    priors: &[Prior],
    (courses, grids): (&[Option<Course>], &mut [Grid]),
    costs: Costs,
    progress: &mut Progress,
    context: &Context,
) -> Result<Vec<Shape>> {
    let active = active(model, priors);
    let runs: Vec<Runs> = model
        .effects
        .iter()
        .zip(priors)
        .map(|(effect, prior)| runs(effect, prior, effect.column.given_bins()))
        .collect();
    let mut mains: Vec<_> = runs.iter().map(|runs| Shape::Bins(runs.of_cell.clone())).collect();
    let candidates: Vec<_> = (0..priors.len())
        .map(|at| candidates(&model.effects[at], &priors[at], courses[at]))
        .collect();
    for sweep in 1..=STEP_SWEEPS {
        let mut moved = 0.0;
        for &index in &active {
            progress.advance(usize::from(index < priors.len()))?;
            let cells = model.quadratics(index)?;
            let effect = &model.effects[index];
            let values = if let Some(pair) = index.checked_sub(priors.len()) {
                grids[pair].fit(effect, &cells, costs.cell, context)?
            } else {
                let main = Main {
                    effect,
                    runs: &runs[index],
                    candidates: &candidates[index],
                    course: courses[index],
                    cost: costs.bin,
                };
                let values;
                (mains[index], values) = main.fit(&cells, context)?;
                values
            };
            moved += model.set(index, values, &cells);
        }
        let is_settled = moved <= SMALL_MOVE * costs.usual * active.len() as f64;
        let is_renewed =
            sweep < STEP_SWEEPS && model.predictions.renew(Stage::Steps, is_settled)?;
        if is_settled && !is_renewed {
            break;
        }
    }
    Ok(mains)
}

fn candidates(effect: &Effect, prior: &Prior, course: Option<Course>) -> Vec<usize> {
    if effect.column.rules.positions.is_none() || effect.n_ordinary == 0 {
        return Vec::new();
    }
    let runs = coarse(&(0..effect.n_ordinary).collect::<Vec<_>>(), effect, prior);
    let mut cells = middles(&runs, &effect.weights);
    cells.extend(
        [0, effect.n_ordinary - 1].into_iter().chain(course.and_then(|course| course.turn)),
    );
    cells.sort_unstable();
    cells.dedup();
    cells
}

struct Main<'a> {
    effect: &'a Effect<'a>,
    runs: &'a Runs,
    /// The cells at which a fuzzy set may have its peak.
    candidates: &'a [usize],
    course: Option<Course>,
    cost: f64,
}

impl Main<'_> {
    /// The best shape, and the values of the cells.
    fn fit(&self, cells: &[Vec<Quadratic>], context: &Context) -> Result<(Shape, Vec<Vec<f64>>)> {
        let Self { effect, runs, course, cost, .. } = *self;
        let n_aside = effect.codes.len() - effect.n_ordinary;
        let axis = match self.sets(cells) {
            Some(sets) => sets,
            None => {
                let bins = best_bins(effect, runs, cells, cost, context)?;
                if course.is_none() {
                    let values = cells.iter().map(|cells| means(cells, &bins)).collect();
                    return Ok((Shape::Bins(bins), values));
                }
                Axis::of_bins(&bins, n_aside)
            }
        };
        let layout = Layout([axis, Axis::single()]);
        let by_code: Vec<_> =
            cells.iter().map(|cells| layout.best_values(cells, [course, None])).collect();
        let values: Vec<_> = by_code.iter().map(|values| layout.by_cell(values)).collect();
        if let Layout([Axis { peaks: Some(peaks), .. }, _]) = layout {
            return Ok((Shape::Sets { peaks, values: by_code }, values));
        }
        // Bins that the course has given one value are one bin.
        let bins = (0..effect.n_ordinary).scan(0, |bin, cell| {
            *bin += usize::from(cell > 0 && values[0][cell] != values[0][cell - 1]);
            Some(*bin)
        });
        Ok((Shape::Bins(bins.collect()), values))
    }

    fn sets(&self, cells: &[Vec<Quadratic>]) -> Option<Axis> {
        let Self { effect, runs, candidates, course, cost } = *self;
        let (rules, n_cells) = (&effect.column.rules, effect.n_ordinary);
        let all = rules.positions.as_ref().filter(|_| runs.weights.len() > 1)?;
        let positions: Vec<f64> = effect.codes[..n_cells].iter().map(|&code| all[code]).collect();
        let peaks = rules.peaks.clone().unwrap_or_else(|| {
            let ordinary: Vec<_> = cells.iter().map(|cells| cells[..n_cells].to_vec()).collect();
            let weights = &effect.weights[..n_cells];
            Line {
                cells: &ordinary,
                positions: &positions,
                weights,
                penalty: cost,
                min_weight: rules.limits.min_weight(weights.iter().sum()),
                max_sets: rules.limits.max_bins(),
                turn: course.and_then(|course| course.turn),
            }
            .peaks(candidates.iter().map(|&cell| positions[cell]).collect())
        });
        Some(Axis::of_peaks(peaks, &positions, effect.codes.len() - n_cells))
    }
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
