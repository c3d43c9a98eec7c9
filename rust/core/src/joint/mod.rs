//! Joint bins: every column's cuts, chosen together for one additive model.
//!
//! A smooth model with a value for each cell is fitted to the target, and then steps are fitted
//! to its predictions. docs/methods/joint.md has the definition.

mod axis;
mod banded;
mod column;
mod course;
mod exact;
mod expansion;
mod families;
mod family;
mod hazard;
mod model;
mod options;
mod pairs;
mod part;
mod peaks;
mod posterior;
mod predictions;
mod prior;
mod progress;
mod quadratic;
mod runs;
mod segments;
mod selection;
mod sharp;
mod smooth;
mod standouts;
mod steps;
mod target;
mod terms;

use std::cell::OnceCell;

pub use column::{Codes, Column, Given, Rules};
pub use expansion::Expand;
use expansion::Expansion;
pub use families::{AnyFamily, parse_family};
use family::Scale;
use model::{Effect, Model};
pub use options::{GivenPair, Options};
use pairs::{Grid, Pairing, Pairs};
pub use part::Part;
pub use progress::Report;
use progress::{Progress, SMOOTH_SWEEPS, STEP_SWEEPS};
pub use segments::Trend;
use smooth::Smooth;
pub use target::Outcomes;
use target::{Margins, Target};
pub use terms::{ColumnFit, PairFit};

use crate::error::ensure;
use crate::{Context, Result};

/// The most values that the rows, or the cells, may need for all classes: 16 GiB of either.
const MAX_VALUES: usize = 1 << 31;

/// A row's prediction is the intercept plus one row of terms from each column and each pair.
#[derive(Debug, PartialEq)]
pub struct Fit {
    pub columns: Vec<ColumnFit>,
    pub pairs: Vec<PairFit>,
    pub intercept: Vec<f64>,
    /// The smooth model's, times the square of the unit in which amounts were fitted. For least
    /// squares and for Poisson's model alike, that is the variance of the errors.
    pub dispersion: f64,
}

/// Calls `report` on this thread with the work done and the total, and stops if that fails.
pub fn fit(
    columns: &[Column],
    family: &dyn AnyFamily,
    (outcomes, weights, spans): (Outcomes, Option<&[f64]>, Option<&[f64]>),
    options: &Options,
    report: Report,
    context: &Context,
) -> Result<Fit> {
    let target = &Target::with_spans(family, outcomes, weights, spans)?;
    check(columns, target, options, context)?;
    let margins = context.map(columns.iter().collect(), |column| Ok(target.margins(column)))?;
    let effects = effects(columns, &margins, target);
    drop(margins);
    let pairing = OnceCell::new();
    let model = Model::new(effects, target, family.predictions(target, context));
    fit_model(model, &pairing, columns, options, report, context)
}

/// The fit on rows that are read in parts, at most `max_passes` times.
///
/// Each column has its rules and its stats: for each code, a weight per class or, for amounts,
/// the weight, the mean and the sum of squares around it.
pub fn fit_parts(
    rules: Vec<Rules>,
    stats: &[&[f64]],
    family: &dyn AnyFamily,
    options: &Options,
    (expand, max_passes): (Expand, usize),
    context: &Context,
) -> Result<Fit> {
    let without_rows = |rules| Column { codes: Codes::Narrow(&[]), rules };
    let columns: Vec<Column> = rules.into_iter().map(without_rows).collect();
    let is_whole = |(column, stats): (&Column, &&[f64])| {
        let size = column.n_codes().saturating_mul(target::stats_width(family));
        size > 0 && stats.len() == size && stats.iter().all(|entry| entry.is_finite())
    };
    ensure!(
        !stats.is_empty()
            && stats.len() == columns.len()
            && columns.iter().zip(stats).all(is_whole),
        "every code of every column needs finite stats"
    );
    let target = Target::of_stats(family, stats[0])?;
    check(&columns, &target, options, context)?;
    let margins: Vec<Margins> = stats.iter().map(|stats| target.margins_of_stats(stats)).collect();
    let mut expand = |terms| expand(terms);
    let pairing = OnceCell::new();
    let expansion = Expansion::new(&target, &margins, &mut expand, max_passes)?;
    let model = Model::new(effects(&columns, &margins, &target), &target, Box::new(expansion));
    fit_model(model, &pairing, &columns, options, &mut |_, _| context.check(), context)
}

fn fit_model<'a>(
    mut model: Model<'a>,
    pairing: &'a OnceCell<Pairing>,
    columns: &[Column],
    options: &Options,
    report: Report,
    context: &Context,
) -> Result<Fit> {
    let for_pairs =
        if options.wants_pairs() { smooth::MAX_ROUNDS + smooth::PAIR_SWEEPS } else { 0 };
    let mut progress =
        Progress::new((SMOOTH_SWEEPS + for_pairs + STEP_SWEEPS) * model.effects.len(), report);
    let mut smooth = Smooth::fit(&mut model, &mut progress)?;

    // It depends on the main effects, but the model reads its codes, so it must outlive that.
    let found = Pairing::new(&model.effects, &smooth.priors, options, context)?;
    let Pairing { sides, codes, given } = pairing.get_or_init(|| found);
    if options.wants_pairs() {
        let forced: Vec<_> = given.iter().map(|&(pair, _)| pair).collect();
        smooth.pairs = Pairs::new(sides, codes);
        smooth.add_pairs(&mut model, &forced, options.max_pairs, &mut progress, context)?;
    }

    if options.sharp {
        smooth.sharpen(&mut model, &mut progress, context)?;
    }

    let costs = steps::Costs::new(options, model.gain());
    let courses = steps::aim(&mut model, &smooth, costs.bin, context)?;
    let grid = |(at, surface): (usize, _)| {
        Grid::new(surface, sides, &model.effects, &courses, given.get(at).map(|(_, axes)| axes))
    };
    let mut grids: Vec<_> = smooth.pairs.surfaces.iter().enumerate().map(grid).collect();
    let shapes = steps::fit(
        &mut model,
        &smooth.priors,
        (&courses, &mut grids),
        costs,
        &mut progress,
        context,
    )?;

    let Scale { unit, score_origin, score_unit, .. } = model.target.scale;
    let in_use = grids.iter().filter(|grid| !grid.is_idle());
    let neutral = |column| ColumnFit::neutral(column, model.family.n_outputs());
    let mut fit = Fit {
        columns: columns.iter().map(neutral).collect(),
        pairs: in_use.map(|grid| PairFit::new(grid, &model.effects, score_unit)).collect(),
        intercept: model
            .target
            .baseline()
            .iter()
            .map(|term| score_origin + score_unit * term)
            .collect(),
        dispersion: if model.target.is_constant() { 0.0 } else { model.dispersion * unit * unit },
    };
    for (effect, shape) in model.effects.into_iter().zip(shapes) {
        let place = effect.place;
        fit.columns[place] = ColumnFit::new(effect, shape, score_unit, &mut fit.intercept);
    }
    progress.finish()?;
    Ok(fit)
}

fn check(columns: &[Column], target: &Target, options: &Options, context: &Context) -> Result<()> {
    for (place, column) in columns.iter().enumerate() {
        context.check()?;
        let outcome = column.check(target.n_rows, target.family.n_outputs());
        outcome.map_err(|error| error.in_column(&place.to_string()))?;
    }
    options.check(columns)?;
    let (n_cells, width) =
        (columns.iter().map(Column::n_codes).sum::<usize>(), target.family.n_outputs());
    ensure!(
        target.n_rows.max(8 * n_cells).saturating_mul(width) <= MAX_VALUES,
        "{} rows and {n_cells} cells, with {width} terms each, need too much memory. \
         Use fewer classes, rows or columns",
        target.n_rows
    );
    Ok(())
}

/// The columns that can tell rows apart. The strongest comes first, so that the order in which
/// the caller lists them does not matter.
fn effects<'a>(columns: &'a [Column<'a>], margins: &[Margins], target: &Target) -> Vec<Effect<'a>> {
    if target.is_constant() {
        return Vec::new();
    }
    let effect = |place| Effect::new(place, columns[place].clone(), &margins[place], target.family);
    let mut varying: Vec<_> =
        (0..columns.len()).map(effect).filter(|effect| effect.codes.len() > 1).collect();
    // In single precision, strengths that differ only by rounding are tied.
    varying.sort_by_cached_key(|effect| {
        let strength = (effect.strength() / target.overall.weight) as f32;
        let weights: Vec<u64> = effect.weights.iter().map(|weight| weight.to_bits()).collect();
        (std::cmp::Reverse(strength.to_bits()), weights)
    });
    varying
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_in_the_target_is_found_and_noise_is_not() {
        let cells = |period: usize| (0..4000).map(|row| (row / period % 4) as u8).collect();
        let (signal, noise): (Vec<u8>, Vec<u8>) = (cells(1), cells(4));
        let amounts: Vec<f64> =
            signal.iter().map(|&cell| if cell < 3 { 1.0 } else { 9.0 }).collect();
        let columns = [&signal, &noise].map(|codes| Column {
            codes: Codes::Narrow(codes),
            rules: Rules { n_cells: 4, ordered: true, ..Rules::default() },
        });
        let target = (Outcomes::Amounts(&amounts), None, None);
        let (options, context) = (Options::default(), Context::default());
        let fit =
            fit(&columns, &families::Normal {}, target, &options, &mut |_, _| Ok(()), &context)
                .unwrap();
        assert_eq!(fit.columns[0].axis, Given::Bins(vec![0, 0, 0, 1]));
        assert_eq!(fit.columns[1], ColumnFit { axis: Given::Bins(vec![0; 4]), terms: vec![0.0] });
        let found = [fit.intercept[0], fit.columns[0].terms[0], fit.columns[0].terms[1]];
        assert!(found.iter().zip([3.0, -2.0, 6.0]).all(|(a, b)| (a - b).abs() < 1e-6));
    }
}
