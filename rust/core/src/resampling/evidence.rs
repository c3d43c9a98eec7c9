//! How strongly runs of neighbouring rows differ in their target.

use std::ops::Range;

use crate::data::Rows;
use crate::memory;
use crate::special_functions::ln_chi2_tail;

pub trait Contrast {
    /// A statistic that is about χ² if the runs do not differ, and its degrees of freedom.
    fn chi2(&self, runs: &[Range<usize>]) -> (f64, usize);

    /// For each row before `end`, how well a cut before it parts those rows, up to a constant.
    fn gains(&self, end: usize) -> Vec<f64>;

    /// Minus the logarithm of the nominal p-value, which compares tables of any size.
    fn evidence(&self, edges: &[usize]) -> f64 {
        let runs = edges.windows(2).map(|pair| pair[0]..pair[1]).filter(|run| !run.is_empty());
        let runs = memory::collect(runs);
        if runs.len() < 2 {
            return 0.0;
        }
        let (chi2, degrees) = self.chi2(&runs);
        if chi2 > 0.0 && degrees > 0 { -ln_chi2_tail(chi2, degrees as f64) } else { 0.0 }
    }
}

fn x_ln_x(x: f64) -> f64 {
    if x > 0.0 { x * x.ln() } else { 0.0 }
}

/// The sum of two scores: that of the rows before each row, and that of the rest.
fn of_both_sides<S: FnMut(usize) -> f64>(end: usize, start_side: impl Fn() -> S) -> Vec<f64> {
    let mut gains = memory::filled(0.0, end);
    let (mut left, mut right) = (start_side(), start_side());
    (1..end).for_each(|row| gains[row] += left(row - 1));
    (1..end).rev().for_each(|row| gains[row] += right(row));
    gains
}

/// The likelihood ratio G of the table of runs and classes.
impl Contrast for Rows<'_> {
    fn chi2(&self, runs: &[Range<usize>]) -> (f64, usize) {
        let likelihood = |counts: &[f64]| {
            counts.iter().copied().map(x_ln_x).sum::<f64>() - x_ln_x(counts.iter().sum())
        };
        let mut totals = vec![0.0; self.n_classes];
        let mut apart = 0.0;
        for run in runs {
            let mut counts = vec![0.0; self.n_classes];
            run.clone().for_each(|row| counts[usize::from(self.class(row))] += self.weight(row));
            totals.iter_mut().zip(&counts).for_each(|(total, count)| *total += count);
            apart += likelihood(&counts);
        }
        (2.0 * (apart - likelihood(&totals)), (runs.len() - 1) * (self.n_classes - 1))
    }

    fn gains(&self, end: usize) -> Vec<f64> {
        of_both_sides(end, || {
            let (mut classes, mut total, mut sum) = (vec![(0.0, 0.0); self.n_classes], 0.0, 0.0);
            move |row| {
                let (count, term) = &mut classes[usize::from(self.class(row))];
                *count += self.weight(row);
                total += self.weight(row);
                sum -= *term;
                *term = x_ln_x(*count);
                sum += *term;
                sum - x_ln_x(total)
            }
        })
    }
}

/// Amounts whose weighted mean is 0, and none of which is beyond ±1.
pub struct Scores<'a> {
    scores: Vec<f64>,
    rows: Rows<'a>,
}

impl<'a> Scores<'a> {
    pub fn new(amounts: &[f64], rows: Rows<'a>) -> Self {
        let span = amounts.iter().map(|amount| (amount - amounts[0]).abs()).fold(0.0, f64::max);
        let unit = if span > 0.0 { 2.0 * span } else { 1.0 };
        let scores = memory::collect(amounts.iter().map(|amount| (amount - amounts[0]) / unit));
        let mut centred = Self { scores, rows };
        let (_, mean, _) = centred.moments(0..amounts.len());
        centred.scores.iter_mut().for_each(|score| *score -= mean);
        centred
    }

    /// The weight, the mean, and the variance of the weighted sum.
    fn moments(&self, run: Range<usize>) -> (f64, f64, f64) {
        let rows = || run.clone().map(|row| (self.rows.weight(row), self.scores[row]));
        let total: f64 = rows().map(|(weight, _)| weight).sum();
        let mean = rows().map(|(weight, score)| weight * score).sum::<f64>() / total;
        (total, mean, rows().map(|(weight, score)| (weight * (score - mean)).powi(2)).sum())
    }
}

/// Cochran's Q of the runs' means. Noise may be uneven, so a run has its own variance. A few rows
/// may be alike by chance, so it has at least its share of the whole.
impl Contrast for Scores<'_> {
    fn chi2(&self, runs: &[Range<usize>]) -> (f64, usize) {
        let (total, _, overall) = self.moments(0..self.scores.len());
        if overall == 0.0 {
            return (0.0, 0);
        }
        let means = memory::collect(runs.iter().map(|run| {
            let (weight, mean, variance) = self.moments(run.clone());
            (mean, weight * weight / variance.max(overall * weight / total))
        }));
        let center = means.iter().map(|(mean, precision)| mean * precision).sum::<f64>()
            / means.iter().map(|(_, precision)| precision).sum::<f64>();
        let chi2 = means.iter().map(|(mean, precision)| precision * (mean - center).powi(2)).sum();
        (chi2, runs.len() - 1)
    }

    fn gains(&self, end: usize) -> Vec<f64> {
        of_both_sides(end, || {
            let (mut total, mut sum) = (0.0, 0.0);
            move |row| {
                total += self.rows.weight(row);
                sum += self.rows.weight(row) * self.scores[row];
                sum * sum / total
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_pure_halves_have_the_g_of_a_coin_per_row() {
        let rows = Rows::new(Some(&[0, 0, 1, 1]), 2, None).unwrap();
        let (chi2, degrees) = rows.chi2(&[0..2, 2..4]);
        assert!((chi2 - 8.0 * 2f64.ln()).abs() < 1e-12 && degrees == 1);
    }
}
