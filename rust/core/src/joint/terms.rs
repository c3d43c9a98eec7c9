//! From the fitted model to each column's bins and centred terms.

use super::column::Column;
use super::model::Effect;
use crate::memory;

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnFit {
    /// The bin of each ordinary cell.
    pub bins: Vec<usize>,
    /// A row of terms for each bin, and then for each code set aside.
    pub terms: Vec<f64>,
}

impl ColumnFit {
    /// A column that adds nothing.
    pub(super) fn neutral(column: &Column, width: usize) -> Self {
        let bins = column.given_bins().unwrap_or_else(|| vec![0; column.rules.n_cells]);
        let n_bins = bins.iter().max().map_or(1, |last| last + 1);
        Self { bins, terms: memory::filled(0.0, (n_bins + column.rules.n_aside) * width) }
    }

    /// `found` holds the bin of each live ordinary cell. The values must be centred.
    pub(super) fn new(effect: &Effect, found: &[usize]) -> Self {
        let (column, width) = (effect.column, effect.values.len());
        let Self { bins, .. } = Self::neutral(column, width);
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
        Self { bins, terms: memory::collect(cell_of_row.into_iter().flat_map(row)) }
    }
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
pub fn centre(values: &mut [f64], weights: &[f64]) -> f64 {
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
        let mut effect = Effect::new(0, &column, &target.margins(&column), target.family);
        effect.values = vec![vec![5.0, 1.0]];
        assert_eq!(centre(&mut effect.values[0], &effect.weights), 4.0);
        let expected = ColumnFit { bins: vec![1, 1, 0], terms: vec![-3.0, 1.0, 0.0] };
        assert_eq!(ColumnFit::new(&effect, &[0, 1]), expected);
    }
}
