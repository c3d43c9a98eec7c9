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
mod smooth;
mod standouts;
mod steps;
mod target;
mod terms;

use std::cell::OnceCell;

use serde::Deserialize;

pub use column::{Codes, Column, Given, Rules};
pub use expansion::Expand;
use expansion::Expansion;
pub use families::{AnyFamily, parse_family};
use family::Scale;
use model::{Effect, Model};
use pairs::{Grid, Pairs, Side};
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
/// The search for pairs takes the square of the columns' number, so only this many take part.
const MAX_PAIRED_COLUMNS: usize = 100;
const MAX_PAIRS: usize = 1000;
const MAX_BINS_IN_PAIR: usize = 200;

fn knob(name: &str, default: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_string(), v.parse().ok()?)))
            .collect()
    });
    ALL.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The log-likelihood that a bin, or a turn of a trend, must gain.
    pub penalty: f64,
    /// It must also gain this share of what the whole smooth model gains.
    pub min_gain: f64,
    /// The same for a cell of a pair.
    pub min_cell_gain: f64,
    /// The most pairs that are searched for, beside the given ones.
    pub max_pairs: usize,
    pub pairs: Vec<GivenPair>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GivenPair {
    pub columns: [usize; 2],
    /// An axis that is not given is chosen.
    #[serde(default)]
    pub axes: [Option<Given>; 2],
}

impl Default for Options {
    fn default() -> Self {
        Self { penalty: 0.1, min_gain: 2e-4, min_cell_gain: 2e-5, max_pairs: 0, pairs: Vec::new() }
    }
}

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
    let paired = Paired::new();
    let model = Model::new(effects, target, family.predictions(target, context));
    fit_model(model, &paired, columns, target, options, report, context)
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
    let paired = Paired::new();
    let expansion = Expansion::new(&target, &margins, &mut expand, max_passes)?;
    let model = Model::new(effects(&columns, &margins, &target), &target, Box::new(expansion));
    fit_model(model, &paired, &columns, &target, options, &mut |_, _| context.check(), context)
}

/// The columns as pairs see them, with their rows' codes. They are known only once the main
/// effects are, but must outlive the model.
type Paired = OnceCell<(Vec<Side>, Vec<Vec<u8>>)>;

fn fit_model<'a>(
    mut model: Model<'a>,
    paired: &'a Paired,
    columns: &[Column],
    target: &Target,
    options: &Options,
    report: Report,
    context: &Context,
) -> Result<Fit> {
    let wants_pairs = options.max_pairs > 0 || !options.pairs.is_empty();
    let n_sweeps =
        SMOOTH_SWEEPS + STEP_SWEEPS + if wants_pairs { 3 * smooth::MAX_ROUNDS } else { 0 };
    let mut progress = Progress::new(n_sweeps * model.effects.len(), report);
    let mut smooth = Smooth::fit(&mut model, &mut progress)?;

    let mut given = Vec::new();
    if wants_pairs {
        let found = sides(&model, &smooth, options, context)?;
        let (sides, codes) = paired.get_or_init(|| found);
        let side_of =
            |place| sides.iter().position(|side| model.effects[side.index].place == place);
        // A column that cannot tell rows apart has no side, and a pair with it is left out.
        let of_pair =
            |pair: &'_ GivenPair| Some([side_of(pair.columns[0])?, side_of(pair.columns[1])?]);
        given =
            options.pairs.iter().filter_map(|pair| Some((of_pair(pair)?, &pair.axes))).collect();
        let forced: Vec<_> = given.iter().map(|&(pair, _)| pair).collect();
        smooth.pairs = Pairs::new(sides, codes);
        smooth.add_pairs(&mut model, &forced, options.max_pairs, &mut progress, context)?;
    }

    let cost = |share: f64| options.penalty.max(share * model.gain());
    let costs = steps::Costs {
        bin: cost(options.min_gain),
        cell: knob("CELLCOST", 1.0) * cost(options.min_cell_gain),
    };
    let courses = steps::aim(&mut model, &smooth, costs.bin, context)?;
    let Pairs { sides, surfaces, .. } = &smooth.pairs;
    let grid = |(at, surface)| {
        let axes = given.get(at).map_or([None; 2], |(_, axes): &(_, &[Option<Given>; 2])| {
            axes.each_ref().map(Option::as_ref)
        });
        Grid::new(surface, sides, &model.effects, &courses, axes)
    };
    let mut grids: Vec<_> = surfaces.iter().enumerate().map(grid).collect();
    let shapes = steps::fit(
        &mut model,
        &smooth.priors,
        (&courses, &mut grids),
        costs,
        &mut progress,
        context,
    )?;

    let Scale { unit, score_origin, score_unit, .. } = target.scale;
    let in_use = grids.iter().zip(surfaces).filter(|(grid, _)| !grid.is_idle());
    let neutral = |column| ColumnFit::neutral(column, target.family.n_outputs());
    let mut fit = Fit {
        columns: columns.iter().map(neutral).collect(),
        pairs: in_use
            .map(|(grid, pair)| {
                PairFit::new(grid, pair.sides.map(|at| &sides[at]), &model.effects, score_unit)
            })
            .collect(),
        intercept: target.baseline().iter().map(|term| score_origin + score_unit * term).collect(),
        dispersion: model.dispersion * unit * unit,
    };
    for (effect, shape) in model.effects.into_iter().zip(shapes) {
        let place = effect.place;
        fit.columns[place] = ColumnFit::new(effect, shape, score_unit, &mut fit.intercept);
    }
    progress.finish()?;
    Ok(fit)
}

/// Those of the given pairs, and those that the search may pair: the useful columns first.
fn sides(
    model: &Model,
    smooth: &Smooth,
    options: &Options,
    context: &Context,
) -> Result<(Vec<Side>, Vec<Vec<u8>>)> {
    let mut ranked: Vec<usize> = (0..model.effects.len()).collect();
    ranked.sort_by_key(|&index| !smooth.priors[index].has_shape());
    let n_searched = if options.max_pairs > 0 { MAX_PAIRED_COLUMNS } else { 0 };
    let mut tasks = Vec::new();
    for (rank, index) in ranked.into_iter().enumerate() {
        let effect = &model.effects[index];
        let given = options.pairs.iter().flat_map(|pair| pair.columns.iter().zip(&pair.axes));
        let axes: Vec<_> = given
            .filter(|&(&place, _)| place == effect.place)
            .map(|(_, axis)| axis.as_ref())
            .collect();
        if rank < n_searched || !axes.is_empty() {
            tasks.push((index, effect, axes));
        }
    }
    let found = context.map(tasks, |(index, effect, axes)| {
        let side = Side::new(index, effect, &axes)?;
        let codes = side.codes(effect);
        Ok((side, codes))
    })?;
    Ok(found.into_iter().filter(|(side, _)| side.len() > 1).unzip())
}

fn check(columns: &[Column], target: &Target, options: &Options, context: &Context) -> Result<()> {
    for (name, value) in [
        ("penalty", options.penalty),
        ("min_gain", options.min_gain),
        ("min_cell_gain", options.min_cell_gain),
    ] {
        ensure!(value.is_finite() && value >= 0.0, "{name} must be 0 or more, not {value}");
    }
    for (place, column) in columns.iter().enumerate() {
        context.check()?;
        let outcome = column.check(target.n_rows, target.family.n_outputs());
        outcome.map_err(|error| error.in_column(&place.to_string()))?;
    }
    ensure!(
        options.max_pairs.max(options.pairs.len()) <= MAX_PAIRS,
        "at most {MAX_PAIRS} pairs work"
    );
    for GivenPair { columns: [first, second], axes } in &options.pairs {
        ensure!(
            first != second && *first.max(second) < columns.len(),
            "a pair needs two of the columns"
        );
        for (axis, &place) in axes.iter().zip([first, second]) {
            axis.iter().try_for_each(|axis| axis.check(&columns[place].rules, MAX_BINS_IN_PAIR))?;
        }
    }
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
