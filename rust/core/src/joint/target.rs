//! What the model predicts, and its sums over the cells of a column.

use super::column::{Codes, Column};
use super::exact::{self, Grid};
use crate::error::ensure;
use crate::{Result, memory};

/// Within these totals, squares of sums neither overflow nor vanish.
const TOTAL_WEIGHTS: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

#[derive(Debug, Clone, Copy)]
pub enum Outcomes<'a> {
    /// Each row's class, and the number of classes.
    Classes(&'a [u16], usize),
    Amounts(&'a [f64]),
}

/// How the sum of a row's terms becomes its prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Identity,
    Logistic,
    Softmax,
}

pub struct Target<'a> {
    outcomes: Outcomes<'a>,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) n_rows: usize,
    pub(super) total_weight: f64,
    pub(super) grid: Grid,
    /// Amounts are fitted as `(y - origin) / unit`, which has mean 0 and variance 1.
    pub(super) origin: f64,
    pub(super) unit: f64,
    /// The weight of each class.
    class_weights: Vec<f64>,
}

/// A column's weight in each cell, and its sum of the target for each cell and output.
pub struct Margins {
    pub weights: Vec<f64>,
    pub sums: Vec<f64>,
    /// Amounts' sums of squares about each cell's mean, where the column's rules need them, or 0.
    pub squares: Vec<f64>,
}

impl<'a> Target<'a> {
    pub fn new(outcomes: Outcomes<'a>, weights: Option<&'a [f64]>) -> Result<Self> {
        let n_rows = match outcomes {
            Outcomes::Classes(labels, _) => labels.len(),
            Outcomes::Amounts(amounts) => amounts.len(),
        };
        if let Some(weights) = weights {
            ensure!(weights.len() == n_rows, "{} weights came for {n_rows} rows", weights.len());
            let is_valid = |weight: &f64| weight.is_finite() && *weight >= 0.0;
            ensure!(weights.iter().all(is_valid), "weights must be finite and not negative");
        }
        let total_weight = weights.map_or(n_rows as f64, exact::total);
        ensure!(total_weight != 0.0, "a fit needs a row whose weight is above 0");
        ensure!(TOTAL_WEIGHTS.contains(&total_weight), "weights must sum to 1e-100 to 1e100");
        let grid = Grid::new(total_weight);
        let (origin, unit, class_weights) = (0.0, 1.0, Vec::new());
        let mut target =
            Self { outcomes, weights, n_rows, total_weight, grid, origin, unit, class_weights };
        match outcomes {
            Outcomes::Classes(labels, n_classes) => target.weigh_classes(labels, n_classes)?,
            Outcomes::Amounts(amounts) => target.standardize(amounts)?,
        }
        Ok(target)
    }

    /// The target of rows that are not at hand, from one column's *stats*: for each code, a weight
    /// per class or, with 0 classes, the weight, the mean and the sum of squares around it.
    pub(super) fn of_stats(stats: &[f64], n_classes: usize) -> Result<Self> {
        let stride = stats_width(n_classes);
        let entries = |at: usize| stats.iter().skip(at).step_by(stride);
        let class_weights: Vec<f64> = (0..n_classes).map(|class| entries(class).sum()).collect();
        let total_weight: f64 =
            if n_classes == 0 { entries(0).sum() } else { class_weights.iter().sum() };
        ensure!(TOTAL_WEIGHTS.contains(&total_weight), "weights must sum to 1e-100 to 1e100");
        let (mut origin, mut unit) = (0.0, 1.0);
        if n_classes == 0 {
            let cells = || stats.chunks(stride).filter(|cell| cell[0] > 0.0);
            // Measured from one of the means, a constant target has no spread at all.
            let first = cells().next().map_or(0.0, |cell| cell[1]);
            origin = first + cells().map(|c| c[0] / total_weight * (c[1] - first)).sum::<f64>();
            let variance = |c: &[f64]| (c[2] + c[0] * (c[1] - origin).powi(2)) / total_weight;
            unit = cells().map(variance).sum::<f64>().sqrt();
            ensure!(unit.is_finite(), "the target's range is too wide for a float");
        }
        let (outcomes, grid) = (Outcomes::Amounts(&[]), Grid::new(total_weight));
        Ok(Self {
            outcomes,
            weights: None,
            n_rows: 0,
            total_weight,
            grid,
            origin,
            unit,
            class_weights,
        })
    }

    pub(super) fn margins_of_stats(&self, stats: &[f64]) -> Margins {
        let n_classes = self.n_classes();
        let cells = stats.chunks(stats_width(n_classes));
        if n_classes == 0 {
            let sum = |cell: &[f64]| cell[0] * ((cell[1] - self.origin) / self.unit);
            return Margins {
                weights: cells.clone().map(|cell| cell[0]).collect(),
                squares: cells.clone().map(|cell| cell[2] / self.unit / self.unit).collect(),
                sums: cells.map(|cell| if cell[0] > 0.0 { sum(cell) } else { 0.0 }).collect(),
            };
        }
        let outputs = cells.clone().flat_map(|cell| &cell[n_classes - self.width()..]);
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
        self.class_weights = vec![0.0; n_classes];
        for (row, &label) in labels.iter().enumerate() {
            self.class_weights[usize::from(label)] += self.weigh(row, 1.0);
        }
        Ok(())
    }

    fn standardize(&mut self, amounts: &[f64]) -> Result<()> {
        ensure!(amounts.iter().all(|y| y.is_finite()), "a continuous target must be finite");
        let counted = (0..self.n_rows).filter(|&row| self.counts(row)).map(|row| amounts[row]);
        let (low, high) =
            counted.fold((f64::MAX, f64::MIN), |(low, high), y| (low.min(y), high.max(y)));
        ensure!((high - low).is_finite(), "the target's range is too wide for a float");
        (self.origin, self.unit) = (low, high - low);
        // An outlier makes the first round coarse. The second works at the right scale.
        for _ in 0..2 {
            if self.unit > 0.0 {
                self.origin += self.unit * self.mean(|row| self.amount(row));
                let variance = self.mean(|row| self.amount(row).powi(2));
                self.unit *= variance.max(1e-12).sqrt();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn counts(&self, row: usize) -> bool {
        self.weights.is_none_or(|weights| weights[row] > 0.0)
    }

    #[inline(always)]
    fn weigh(&self, row: usize, value: f64) -> f64 {
        match self.weights {
            None => self.grid.round(value),
            Some(weights) if weights[row] > 0.0 => self.grid.weigh(weights[row], value),
            Some(_) => 0.0,
        }
    }

    pub(super) fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        (0..self.n_rows).map(|row| self.weigh(row, value(row))).sum::<f64>() / self.total_weight
    }

    /// The standardized amount, or the class code.
    #[inline(always)]
    pub(super) fn amount(&self, row: usize) -> f64 {
        match self.outcomes {
            Outcomes::Amounts(amounts) => (amounts[row] - self.origin) / self.unit,
            Outcomes::Classes(labels, _) => labels[row].into(),
        }
    }

    pub(super) fn n_classes(&self) -> usize {
        self.class_weights.len()
    }

    pub(super) fn link(&self) -> Link {
        match self.n_classes() {
            0 => Link::Identity,
            1 | 2 => Link::Logistic,
            _ => Link::Softmax,
        }
    }

    /// The number of outputs, which is the number of terms of a bin.
    pub fn width(&self) -> usize {
        n_outputs(self.n_classes())
    }

    pub(super) fn is_constant(&self) -> bool {
        let n_present = self.class_weights.iter().filter(|&&weight| weight > 0.0).count();
        self.unit == 0.0 || n_present == 1
    }

    /// The model without columns. A class without rows counts as half a row, to stay finite.
    pub(super) fn baseline(&self) -> Vec<f64> {
        let absent = 0.5 * self.total_weight.min(1.0);
        let ln = |&weight: &f64| libm::log(if weight > 0.0 { weight } else { absent });
        let logs: Vec<f64> = self.class_weights.iter().map(ln).collect();
        match logs[..] {
            [] | [_] => vec![0.0],
            [other, event] => vec![event - other],
            _ => logs.iter().map(|log| log - libm::log(self.total_weight)).collect(),
        }
    }

    pub(super) fn margins(&self, column: &Column) -> Margins {
        match column.codes {
            Codes::Narrow(codes) => self.margins_of(codes, column),
            Codes::Wide(codes) => self.margins_of(codes, column),
        }
    }

    fn margins_of<C: Copy + Into<usize>>(&self, codes: &[C], column: &Column) -> Margins {
        let n_codes = column.n_codes();
        let codes = codes.iter().map(|&code| code.into()).enumerate();
        let Outcomes::Classes(labels, n_classes) = self.outcomes else {
            let (mut weights, mut sums) = (vec![0.0; n_codes], vec![0.0; n_codes]);
            for (row, code) in codes.clone() {
                weights[code] += self.weigh(row, 1.0);
                sums[code] += self.weigh(row, self.amount(row));
            }
            let mut squares = vec![0.0; n_codes];
            if column.rules.limits.yields {
                for (row, code) in codes {
                    let mean = sums[code] / weights[code];
                    squares[code] += self.weigh(row, (self.amount(row) - mean).powi(2));
                }
            }
            return Margins { weights, sums, squares };
        };
        let mut counts = memory::filled(0.0, n_codes * n_classes);
        for ((row, code), &label) in codes.zip(labels) {
            let weight = if self.weights.is_some() { self.weigh(row, 1.0) } else { 1.0 };
            counts[code * n_classes + usize::from(label)] += weight;
        }
        self.margins_of_stats(&counts)
    }
}

/// The terms of a code: one for amounts and for two classes, and otherwise one per class.
pub fn n_outputs(n_classes: usize) -> usize {
    if n_classes > 2 { n_classes } else { 1 }
}

pub fn stats_width(n_classes: usize) -> usize {
    if n_classes == 0 { 3 } else { n_classes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_get_mean_0_and_variance_1() {
        let target = Target::new(Outcomes::Amounts(&[10.0, 14.0, 1e9]), Some(&[1.0, 1.0, 0.0]));
        let target = target.unwrap();
        assert_eq!((target.origin, target.unit), (12.0, 2.0));
    }

    #[test]
    fn the_baseline_is_the_log_odds() {
        let target = Target::new(Outcomes::Classes(&[0, 1, 1, 1], 2), None).unwrap();
        assert_eq!(target.baseline(), [libm::log(3.0)]);
    }
}
