//! From the fitted model to each column's bins and centred terms.

use super::axis::Axis;
use super::column::{Column, Given};
use super::model::Effect;
use super::pairs::{Grid, Side};
use crate::memory;

/// What the steps made of a main effect.
pub enum Shape {
    /// The bin of each live ordinary cell.
    Bins(Vec<usize>),
    /// The values are by output, and by set and live cell set aside.
    Sets { peaks: Vec<f64>, values: Vec<Vec<f64>> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct PairFit {
    /// The places of its columns.
    pub columns: [usize; 2],
    pub axes: [Given; 2],
    /// A row of terms for each code of the first axis with each of the second. An axis has the
    /// codes of its bins, and then those that the column sets aside. They are not centred.
    pub terms: Vec<f64>,
}

impl PairFit {
    pub(super) fn new(grid: &Grid, effects: &[Effect], unit: f64) -> Self {
        let sides = grid.sides();
        let [(first, down), (second, across)] =
            [0, 1].map(|at| axis_of(&grid.layout.0[at], sides[at], &effects[sides[at].index]));
        let [as_first, as_second] = grid.given();
        let axes = [as_first.unwrap_or(first), as_second.unwrap_or(second)];
        let stride = grid.layout.0[1].n_codes();
        let codes = down.iter().flat_map(|down| across.iter().map(move |across| down.zip(*across)));
        let row = |code: Option<(usize, usize)>| {
            grid.values
                .iter()
                .map(move |values| code.map_or(0.0, |(i, j)| unit * values[i * stride + j]))
        };
        let columns = sides.map(|side| effects[side.index].place);
        Self { columns, axes, terms: memory::collect(codes.flat_map(row)) }
    }
}

/// The axis for all cells of the column, and the grid's code for each of its own, if that has rows.
fn axis_of(axis: &Axis, side: &Side, effect: &Effect) -> (Given, Vec<Option<usize>>) {
    let (rules, live) = (&effect.column.rules, &effect.codes);
    let of_live = |cell: usize| axis.places[side.of_cell[cell]].0;
    let aside = (rules.n_cells..effect.column.n_codes())
        .map(|code| live.binary_search(&code).ok().map(of_live));
    let codes = (0..axis.n_bins).map(Some).chain(aside).collect();
    // A cell without rows goes with the one before it.
    let before = |code: usize| {
        live[..effect.n_ordinary].partition_point(|&other| other <= code).saturating_sub(1)
    };
    let bin = |code: usize| if effect.n_ordinary == 0 { 0 } else { of_live(before(code)) };
    let bins = || Given::Bins((0..rules.n_cells).map(bin).collect());
    (axis.peaks.clone().map_or_else(bins, Given::Peaks), codes)
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnFit {
    /// The bin of each ordinary cell, or the peaks of fuzzy sets.
    pub axis: Given,
    /// A row of terms for each bin, and then for each code set aside.
    pub terms: Vec<f64>,
}

impl ColumnFit {
    /// A column that adds nothing.
    pub(super) fn neutral(column: &Column, width: usize) -> Self {
        let bins = given_or_one(column);
        let peaks = column.rules.peaks.clone();
        let n_bins = peaks.as_ref().map_or(bins.iter().max().map_or(1, |last| last + 1), Vec::len);
        let terms = memory::filled(0.0, (n_bins + column.rules.n_aside) * width);
        Self { axis: peaks.map_or(Given::Bins(bins), Given::Peaks), terms }
    }

    /// Scales the effect by `unit`, and moves its mean into the intercept.
    pub(super) fn new(mut effect: Effect, shape: Shape, unit: f64, intercept: &mut [f64]) -> Self {
        let mut means = Vec::new();
        for (values, intercept) in effect.values.iter_mut().zip(intercept) {
            values.iter_mut().for_each(|value| *value *= unit);
            means.push(centre(values, &effect.weights));
            *intercept += means[means.len() - 1];
        }
        match shape {
            Shape::Sets { peaks, values } => {
                let aside = &effect.codes[effect.n_ordinary..];
                let place = |code| aside.binary_search(&code).ok().map(|at| peaks.len() + at);
                let of_aside = (effect.column.rules.n_cells..effect.column.n_codes()).map(place);
                let row = |code: Option<usize>| {
                    values
                        .iter()
                        .zip(&means)
                        .map(move |(values, mean)| code.map_or(0.0, |at| unit * values[at] - mean))
                };
                let terms =
                    memory::collect((0..peaks.len()).map(Some).chain(of_aside).flat_map(row));
                Self { axis: Given::Peaks(peaks), terms }
            }
            Shape::Bins(found) => Self::of_bins(&effect, &found),
        }
    }

    /// `found` holds the bin of each live ordinary cell. The values must be centred.
    fn of_bins(effect: &Effect, found: &[usize]) -> Self {
        let (column, bins) = (&effect.column, given_or_one(&effect.column));
        let is_searched = column.given_bins().is_none() && !found.is_empty();
        let bins = if is_searched { number_bins(effect, found) } else { bins };
        let n_bins = bins.iter().max().map_or(1, |last| last + 1);
        let mut cell_of_row = vec![None; n_bins + column.rules.n_aside];
        for (cell, &code) in effect.codes.iter().enumerate() {
            let row = bins.get(code).copied().unwrap_or_else(|| n_bins + code - bins.len());
            cell_of_row[row] = Some(cell);
        }
        if column.rules.ordered {
            // A given bin without rows takes its neighbour's term, which keeps any trend.
            let mut last = cell_of_row[..n_bins].iter().copied().flatten().next();
            for cell in &mut cell_of_row[..n_bins] {
                last = cell.or(last);
                *cell = last;
            }
        }
        let row = |cell: Option<usize>| {
            effect.values.iter().map(move |values| cell.map_or(0.0, |cell| values[cell]))
        };
        Self {
            axis: Given::Bins(bins),
            terms: memory::collect(cell_of_row.into_iter().flat_map(row)),
        }
    }
}

fn given_or_one(column: &Column) -> Vec<usize> {
    column.given_bins().unwrap_or_else(|| vec![0; column.rules.n_cells])
}

/// The bin of every ordinary cell. One without rows joins the bin before it or, if it is a
/// level, the bin nearest to neutral.
fn number_bins(effect: &Effect, found: &[usize]) -> Vec<usize> {
    let rules = &effect.column.rules;
    if rules.ordered {
        let live = &effect.codes[..found.len()];
        let bin = |code| found[live.partition_point(|&other| other <= code).saturating_sub(1)];
        return (0..rules.n_cells).map(bin).collect();
    }
    let mut examples = vec![0; found.iter().max().map_or(0, |last| last + 1)];
    found.iter().enumerate().for_each(|(cell, &bin)| examples[bin] = cell);
    let last_output = &effect.values[effect.values.len() - 1];
    examples.sort_by(|&a, &b| last_output[a].total_cmp(&last_output[b]));
    let mut numbers = vec![0; examples.len()];
    examples.iter().enumerate().for_each(|(number, &cell)| numbers[found[cell]] = number);
    let size = |cell: usize| effect.values.iter().map(|values| values[cell].powi(2)).sum::<f64>();
    let neutral = examples.iter().min_by(|&&a, &&b| size(a).total_cmp(&size(b)));
    let mut bins = vec![neutral.map_or(0, |&cell| numbers[found[cell]]); rules.n_cells];
    effect.codes.iter().zip(found).for_each(|(&code, &bin)| bins[code] = numbers[bin]);
    bins
}

/// Takes the weighted mean out of the values, and returns it.
fn centre(values: &mut [f64], weights: &[f64]) -> f64 {
    // Measured from the first value, equal values become exactly 0.
    let first = values[0];
    let moment: f64 = values.iter().zip(weights).map(|(value, w)| w * (value - first)).sum();
    let offset = moment / weights.iter().sum::<f64>();
    values.iter_mut().for_each(|value| *value = (*value - first) - offset);
    first + offset
}

#[cfg(test)]
mod tests {
    use super::super::column::{Codes, Rules};
    use super::super::families::Binomial;
    use super::super::target::{Outcomes, Target};
    use super::*;

    #[test]
    fn levels_are_numbered_by_term_and_codes_without_rows_are_neutral() {
        let target = Target::new(&Binomial {}, Outcomes::Classes(&[0, 1, 0, 1]), None).unwrap();
        let rules = Rules { n_cells: 3, n_aside: 1, ..Rules::default() };
        let column = Column { codes: Codes::Narrow(&[0, 0, 0, 2]), rules };
        let mut effect = Effect::new(0, column.clone(), &target.margins(&column), target.family);
        effect.values = vec![vec![5.0, 1.0]];
        assert_eq!(centre(&mut effect.values[0], &effect.weights), 4.0);
        let expected = ColumnFit { axis: Given::Bins(vec![1, 1, 0]), terms: vec![-3.0, 1.0, 0.0] };
        assert_eq!(ColumnFit::of_bins(&effect, &[0, 1]), expected);
    }
}
