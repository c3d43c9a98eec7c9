//! The bins or fuzzy sets along one column of a term, and the term's best values on them.

use std::iter::once;

use super::banded::Banded;
use super::course::{Course, pool_violators};
use super::quadratic::Quadratic;
use crate::memory;

/// The share of all curvature that draws a value to 0, so that a bin without rows has one.
const RIDGE: f64 = 1e-12;

/// Its *codes* are the bins or sets, and then one for each cell that is set aside.
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    pub n_bins: usize,
    /// For each cell its code, and its degree in the next code.
    pub places: Vec<(usize, f64)>,
    pub n_ordinary: usize,
    /// Where each set is 1, if they are fuzzy.
    pub peaks: Option<Vec<f64>>,
}

impl Axis {
    pub fn of_bins(bins: &[usize], n_aside: usize) -> Self {
        let n_bins = bins.iter().max().map_or(1, |last| last + 1);
        Self::new(n_bins, bins.iter().map(|&bin| (bin, 0.0)).collect(), n_aside, None)
    }

    /// Triangles that sum to 1. The outer two stay 1 beyond their peaks.
    pub fn of_peaks(peaks: Vec<f64>, positions: &[f64], n_aside: usize) -> Self {
        let place = |&position: &f64| match peaks.partition_point(|&peak| peak <= position) {
            0 => (0, 0.0),
            above if above == peaks.len() => (above - 1, 0.0),
            above => (above - 1, share(position, peaks[above - 1], peaks[above])),
        };
        Self::new(peaks.len(), positions.iter().map(place).collect(), n_aside, Some(peaks))
    }

    /// The second axis of a main effect.
    pub fn single() -> Self {
        Self::of_bins(&[0], 0)
    }

    fn new(
        n_bins: usize,
        mut places: Vec<(usize, f64)>,
        n_aside: usize,
        peaks: Option<Vec<f64>>,
    ) -> Self {
        let n_ordinary = places.len();
        places.extend((n_bins..n_bins + n_aside).map(|code| (code, 0.0)));
        Self { n_bins, places, n_ordinary, peaks }
    }

    /// With further bins at the end, which hold no cell.
    pub fn with_at_least(mut self, n_bins: usize) -> Self {
        let n_aside = self.places.split_off(self.n_ordinary).len();
        Self::new(n_bins.max(self.n_bins), self.places, n_aside, self.peaks)
    }

    pub fn n_codes(&self) -> usize {
        self.n_bins + self.places.len() - self.n_ordinary
    }

    /// The one or two codes of a cell, with its degrees in them.
    #[inline(always)]
    pub fn degrees(&self, cell: usize) -> impl Iterator<Item = (usize, f64)> + Clone + use<> {
        let (code, next) = self.places[cell];
        once((code, 1.0 - next)).chain((next > 0.0).then_some((code + 1, next)))
    }

    /// Each code's sum of the cells, by their degrees.
    pub fn sums(&self, cells: impl Iterator<Item = Quadratic>) -> Vec<Quadratic> {
        let mut sums = vec![Quadratic::default(); self.n_codes()];
        for (cell, quadratic) in cells.enumerate() {
            self.degrees(cell).for_each(|(code, by)| sums[code] = sums[code] + quadratic.times(by));
        }
        sums
    }

    /// Pairs of codes, of which the first may not have the greater value.
    fn orders(&self, course: Option<Course>) -> Vec<[usize; 2]> {
        let Some(Course { rises_first, turn }) = course else { return Vec::new() };
        let turn = turn.map_or(f64::MAX, |cell| self.places[cell].0 as f64 + self.places[cell].1);
        let mut orders = Vec::new();
        for high in 1..self.n_bins {
            let (up, down) = ([high - 1, high], [high, high - 1]);
            let (early, late) = if rises_first { (up, down) } else { (down, up) };
            orders.extend(((high - 1) as f64).lt(&turn).then_some(early));
            orders.extend((high as f64).gt(&turn).then_some(late));
        }
        orders
    }
}

/// How far a position lies from `low` to `high`. Halves cannot overflow.
pub fn share(position: f64, low: f64, high: f64) -> f64 {
    let scale = if (high - low).is_finite() { 1.0 } else { 0.5 };
    (scale * position - scale * low) / (scale * high - scale * low)
}

/// The two axes of a term. Its cells, and its codes, are counted row by row.
#[derive(Debug, Clone, PartialEq)]
pub struct Layout(pub [Axis; 2]);

impl Layout {
    pub fn n_codes(&self) -> usize {
        self.0[0].n_codes() * self.0[1].n_codes()
    }

    /// Calls `visit` with every cell, and with its codes and its degrees in them, which increase.
    #[inline(always)]
    fn each_cell(&self, mut visit: impl FnMut(usize, &[(usize, f64)])) {
        let Self([rows, columns]) = self;
        let (stride, width, mut corners) = (columns.n_codes(), columns.places.len(), [(0, 0.0); 4]);
        for row in 0..rows.places.len() {
            for column in 0..width {
                let mut count = 0;
                for (down, by) in rows.degrees(row) {
                    for (across, degree) in columns.degrees(column) {
                        corners[count] = (down * stride + across, by * degree);
                        count += 1;
                    }
                }
                visit(row * width + column, &corners[..count]);
            }
        }
    }

    /// The value of each code that suits the cells best, and keeps each axis on its course.
    pub fn best_values(&self, cells: &[Quadratic], courses: [Option<Course>; 2]) -> Vec<f64> {
        let Self([rows, columns]) = self;
        let (size, stride) = (self.n_codes(), columns.n_codes());
        let is_fuzzy = |axis: &Axis| usize::from(axis.peaks.is_some());
        let mut matrix = Banded::zeros(size, is_fuzzy(rows) * stride + is_fuzzy(columns));
        let ridge = RIDGE * cells.iter().map(|cell| cell.h).sum::<f64>();
        let (mut sums, mut weights) = (memory::filled(0.0, size), memory::filled(ridge, size));
        self.each_cell(|cell, corners| {
            let Quadratic { h, b } = cells[cell];
            for (at, &(code, degree)) in corners.iter().enumerate() {
                sums[code] += degree * b;
                weights[code] += degree * h;
                corners[..=at]
                    .iter()
                    .for_each(|&(other, by)| matrix.add(code, other, degree * by * h));
            }
        });
        (0..size).for_each(|code| matrix.add(code, code, ridge));
        let mut values = matrix.factor().solve(sums);

        let mut orders = Vec::new();
        for order in rows.orders(courses[0]) {
            orders.extend((0..stride).map(|column| order.map(|row| row * stride + column)));
        }
        for order in columns.orders(courses[1]) {
            orders.extend((0..rows.n_codes()).map(|row| order.map(|column| row * stride + column)));
        }
        pool_violators(&mut values, &weights, &orders);
        values
    }

    /// The term's value in each cell.
    pub fn by_cell(&self, values: &[f64]) -> Vec<f64> {
        let mut found = memory::with_capacity(self.0[0].places.len() * self.0[1].places.len());
        self.each_cell(|_, corners| {
            found.push(corners.iter().map(|&(at, by)| by * values[at]).sum())
        });
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(values: &[f64]) -> Vec<Quadratic> {
        values.iter().map(|&b| Quadratic { h: 1.0, b }).collect()
    }

    fn is_near(found: &[f64], expected: &[f64]) -> bool {
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9)
    }

    #[test]
    fn two_sets_on_each_axis_hold_a_product() {
        let axis = Axis::of_peaks(vec![0.0, 2.0], &[0.0, 1.0, 2.0], 0);
        let (layout, product) =
            (Layout([axis.clone(), axis]), [0., 0., 0., 0., 1., 2., 0., 2., 4.]);
        let values = layout.best_values(&at(&product), [None; 2]);
        assert!(is_near(&values, &[0.0, 0.0, 0.0, 4.0]));
        assert!(is_near(&layout.by_cell(&values), &product));
    }

    #[test]
    fn a_peak_stays_where_the_course_turns() {
        let layout = Layout([Axis::of_bins(&[0, 1, 2, 3], 0), Axis::single()]);
        let peak = Course { rises_first: true, turn: Some(1) };
        let values = layout.best_values(&at(&[0.0, 5.0, 1.0, 3.0]), [Some(peak), None]);
        assert!(is_near(&values, &[0.0, 5.0, 2.0, 2.0]));
    }
}
