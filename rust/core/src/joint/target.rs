//! What the model predicts, and its sums over the cells of a column.

use super::column::{Column, Plain};
use super::exact::{self, Grid};
use super::family::{Family, Overall, Scale};
use super::hazard::Times;
use crate::error::ensure;
use crate::{Error, Result, memory};

/// Within these totals, squares of sums neither overflow nor vanish.
const TOTAL_WEIGHTS: std::ops::RangeInclusive<f64> = 1e-100..=1e100;
/// The stats of amounts: the weight, the mean and the sum of squares around it.
const N_MOMENTS: usize = 3;

#[derive(Debug, Clone, Copy)]
pub enum Outcomes<'a> {
    Classes(&'a [u16]),
    Amounts(&'a [f64]),
}

pub struct Target<'a> {
    pub family: &'a dyn Family,
    outcomes: Outcomes<'a>,
    pub weights: Option<&'a [f64]>,
    /// They are part of the weights, and have a mean of 1.
    exposures: Option<&'a [f64]>,
    /// With the cumulative hazard of the model without columns.
    pub times: Option<(Times, Vec<f64>)>,
    pub n_rows: usize,
    pub grid: Grid,
    pub overall: Overall,
    pub scale: Scale,
}

/// A column's weight in each cell, and its sum of the scaled target for each cell and output.
pub struct Margins {
    pub weights: Vec<f64>,
    pub sums: Vec<f64>,
    /// Amounts' sums of squares about each cell's mean, where the column's rules need them, or 0.
    pub squares: Vec<f64>,
}

impl<'a> Target<'a> {
    pub fn new(
        family: &'a dyn Family,
        outcomes: Outcomes<'a>,
        weights: Option<&'a [f64]>,
    ) -> Result<Self> {
        Self::with_spans(family, outcomes, weights, None)
    }

    /// A row's *span* is its time if the family has times, and otherwise its exposure.
    pub fn with_spans(
        family: &'a dyn Family,
        outcomes: Outcomes<'a>,
        weights: Option<&'a [f64]>,
        spans: Option<&'a [f64]>,
    ) -> Result<Self> {
        let n_rows = match outcomes {
            Outcomes::Classes(labels) => labels.len(),
            Outcomes::Amounts(amounts) => amounts.len(),
        };
        if let Some(weights) = weights {
            ensure!(weights.len() == n_rows, "{} weights came for {n_rows} rows", weights.len());
            let is_valid = |weight: &f64| weight.is_finite() && *weight >= 0.0;
            ensure!(weights.iter().all(is_valid), "weights must be finite and not negative");
        }
        ensure!(
            spans.map_or(!family.has_times(), |spans| spans.len() == n_rows),
            "every row needs its span"
        );
        let exposures = spans.filter(|_| !family.has_times());
        let is_valid = |exposure: &f64| exposure.is_finite() && *exposure >= 0.0;
        ensure!(
            exposures.unwrap_or_default().iter().all(is_valid),
            "exposures must be finite and not negative"
        );
        let weight = weights.map_or(n_rows as f64, exact::total);
        ensure!(weight != 0.0, "a fit needs a row whose weight is above 0");
        ensure!(TOTAL_WEIGHTS.contains(&weight), "weights must sum to 1e-100 to 1e100");
        let (grid, overall) = (Grid::new(weight), Overall { weight, ..Overall::default() });
        let mut target = Self {
            family,
            outcomes,
            weights,
            exposures,
            times: None,
            n_rows,
            grid,
            overall,
            scale: Scale::PLAIN,
        };
        match (outcomes, family.n_classes()) {
            (Outcomes::Classes(labels), Some(n_classes)) => {
                target.weigh_classes(labels, n_classes)?;
            }
            (Outcomes::Amounts(amounts), None) => target.measure_amounts(amounts)?,
            _ => return Err(Error::Invalid("the family takes another kind of target".into())),
        }
        target.scale = family.scale(&target.overall);
        if let Some(spans) = spans.filter(|_| family.has_times()) {
            let times = Times::new(spans, |row| target.weigh(row, target.value(row)))?;
            let hazards = times.hazards(grid, |row| target.weigh(row, 1.0));
            target.times = Some((times, hazards));
        }
        Ok(target)
    }

    /// The target of rows that are not at hand, from one column's *stats*: for each code, a weight
    /// per class or the moments of amounts.
    pub fn of_stats(family: &'a dyn Family, stats: &[f64]) -> Result<Self> {
        let stride = stats_width(family);
        ensure!(stats.len().is_multiple_of(stride), "stats need {stride} entries for each code");
        let total = |at: usize| stats.iter().skip(at).step_by(stride).sum::<f64>();
        let mut overall = Overall::default();
        if let Some(n_classes) = family.n_classes() {
            overall.class_weights = (0..n_classes).map(total).collect();
            overall.weight = overall.class_weights.iter().sum();
        } else {
            let (weight, cells) = (total(0), stats.chunks(stride).filter(|cell| cell[0] > 0.0));
            // Measured from one of the means, a constant target has no spread at all.
            let first = cells.clone().next().map_or(0.0, |cell| cell[1]);
            let mean = first + cells.clone().map(|c| c[0] / weight * (c[1] - first)).sum::<f64>();
            let variance = cells.map(|c| (c[2] + c[0] * (c[1] - mean).powi(2)) / weight);
            overall = Overall { weight, mean, deviation: variance.sum::<f64>().sqrt(), ..overall };
        }
        ensure!(TOTAL_WEIGHTS.contains(&overall.weight), "weights must sum to 1e-100 to 1e100");
        ensure!(overall.deviation.is_finite(), "the target's range is too wide for a float");
        Ok(Self {
            family,
            outcomes: Outcomes::Amounts(&[]),
            weights: None,
            exposures: None,
            times: None,
            n_rows: 0,
            grid: Grid::new(overall.weight),
            scale: family.scale(&overall),
            overall,
        })
    }

    pub fn margins_of_stats(&self, stats: &[f64]) -> Margins {
        let cells = stats.chunks(stats_width(self.family));
        let Some(n_classes) = self.family.n_classes() else {
            let sum = |cell: &[f64]| cell[0] * self.scale.apply(cell[1]);
            let unit = self.scale.unit;
            return Margins {
                weights: cells.clone().map(|cell| cell[0]).collect(),
                squares: cells.clone().map(|cell| cell[2] / unit / unit).collect(),
                sums: cells.map(|cell| if cell[0] > 0.0 { sum(cell) } else { 0.0 }).collect(),
            };
        };
        // The outputs stand for the last classes.
        let outputs = cells.clone().flat_map(|cell| &cell[n_classes - self.family.n_outputs()..]);
        Margins {
            squares: vec![0.0; cells.len()],
            weights: cells.map(|cell| cell.iter().sum()).collect(),
            sums: memory::collect(outputs.copied()),
        }
    }

    fn weigh_classes(&mut self, labels: &[u16], n_classes: usize) -> Result<()> {
        ensure!(n_classes <= 1 << 16, "{n_classes} classes are more than their codes can tell");
        let is_known = |&label: &u16| usize::from(label) < n_classes;
        ensure!(labels.iter().all(is_known), "class codes must be below {n_classes}");
        let mut class_weights = vec![0.0; n_classes];
        for (row, &label) in labels.iter().enumerate() {
            class_weights[usize::from(label)] += self.weigh(row, 1.0);
        }
        self.overall.class_weights = class_weights;
        Ok(())
    }

    fn measure_amounts(&mut self, amounts: &[f64]) -> Result<()> {
        ensure!(amounts.iter().all(|y| y.is_finite()), "a continuous target must be finite");
        let counted = (0..self.n_rows).filter(|&row| self.counts(row)).map(|row| amounts[row]);
        let (low, high) =
            counted.fold((f64::MAX, f64::MIN), |(low, high), y| (low.min(y), high.max(y)));
        ensure!((high - low).is_finite(), "the target's range is too wide for a float");
        ensure!(self.family.accepts(low, high), "the family takes no target from {low} to {high}");
        let (mut mean, mut deviation) = (low, high - low);
        // An outlier makes the first round coarse. The second works at the right scale.
        for _ in 0..2 {
            if deviation > 0.0 {
                mean += deviation * self.mean(|row| (amounts[row] - mean) / deviation);
                let variance = self.mean(|row| ((amounts[row] - mean) / deviation).powi(2));
                deviation *= variance.max(1e-12).sqrt();
            }
        }
        (self.overall.mean, self.overall.deviation) = (mean, deviation);
        Ok(())
    }

    #[inline(always)]
    pub fn counts(&self, row: usize) -> bool {
        self.weights.is_none_or(|weights| weights[row] > 0.0)
    }

    #[inline(always)]
    pub fn weigh(&self, row: usize, value: f64) -> f64 {
        match self.weights {
            None => self.grid.round(value),
            Some(weights) if weights[row] > 0.0 => self.grid.weigh(weights[row], value),
            Some(_) => 0.0,
        }
    }

    #[inline(always)]
    pub fn exposure(&self, row: usize) -> f64 {
        self.exposures.map_or(1.0, |exposures| exposures[row])
    }

    /// What a canonical family leaves out of a row's gradient.
    #[inline(always)]
    pub fn left_out(&self, row: usize, output: usize) -> f64 {
        match self.outcomes {
            _ if !self.family.is_canonical() => 0.0,
            Outcomes::Amounts(_) => self.value(row),
            Outcomes::Classes(labels) => {
                let first = self.overall.class_weights.len() - self.family.n_outputs();
                f64::from(usize::from(labels[row]) == first + output)
            }
        }
    }

    fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        (0..self.n_rows).map(|row| self.weigh(row, value(row))).sum::<f64>() / self.overall.weight
    }

    /// The scaled amount, or the class code.
    #[inline(always)]
    pub fn value(&self, row: usize) -> f64 {
        match self.outcomes {
            Outcomes::Amounts(amounts) => self.scale.apply(amounts[row]),
            Outcomes::Classes(labels) => labels[row].into(),
        }
    }

    /// The same, but an event is measured from what its time alone would lead one to expect.
    #[inline(always)]
    fn surprise(&self, row: usize) -> f64 {
        self.value(row)
            - self.times.as_ref().map_or(0.0, |(times, hazards)| hazards[times.rank(row)])
    }

    pub fn is_constant(&self) -> bool {
        if self.times.is_some() {
            return self.overall.mean == 0.0;
        }
        let Overall { class_weights, deviation, .. } = &self.overall;
        *deviation == 0.0 && class_weights.iter().filter(|&&weight| weight > 0.0).count() <= 1
    }

    pub fn baseline(&self) -> Vec<f64> {
        self.family.baseline(&self.overall)
    }

    pub fn margins(&self, column: &Column) -> Margins {
        match column.codes.plain(0..self.n_rows, &mut Vec::new()) {
            Plain::Narrow(codes) => self.margins_of(codes, column),
            Plain::Wide(codes) => self.margins_of(codes, column),
        }
    }

    fn margins_of<C: Copy + Into<usize>>(&self, codes: &[C], column: &Column) -> Margins {
        let n_codes = column.n_codes();
        let codes = codes.iter().map(|&code| code.into()).enumerate();
        let Outcomes::Classes(labels) = self.outcomes else {
            let (mut weights, mut sums) = (vec![0.0; n_codes], vec![0.0; n_codes]);
            for (row, code) in codes.clone() {
                weights[code] += self.weigh(row, 1.0);
                sums[code] += self.weigh(row, self.surprise(row));
            }
            let mut squares = vec![0.0; n_codes];
            if column.rules.limits.yields {
                for (row, code) in codes {
                    let mean = sums[code] / weights[code];
                    squares[code] += self.weigh(row, (self.surprise(row) - mean).powi(2));
                }
            }
            return Margins { weights, sums, squares };
        };
        let n_classes = self.overall.class_weights.len();
        let mut counts = memory::filled(0.0, n_codes * n_classes);
        for ((row, code), &label) in codes.zip(labels) {
            let weight = if self.weights.is_some() { self.weigh(row, 1.0) } else { 1.0 };
            counts[code * n_classes + usize::from(label)] += weight;
        }
        self.margins_of_stats(&counts)
    }
}

pub fn stats_width(family: &dyn Family) -> usize {
    family.n_classes().unwrap_or(N_MOMENTS)
}

#[cfg(test)]
mod tests {
    use super::super::families::Normal;
    use super::*;

    #[test]
    fn a_row_without_weight_has_no_say_in_the_scale() {
        let amounts = Outcomes::Amounts(&[10.0, 14.0, 1e9]);
        let scale = Target::new(&Normal {}, amounts, Some(&[1.0, 1.0, 0.0])).unwrap().scale;
        assert_eq!((scale.origin, scale.unit), (12.0, 2.0));
    }
}
