//! The ridge regression of the class indicators on the rules so far, as a growing QR factorisation.
//!
//! The penalty stands for one more row per rule, which is √ridge for that rule and 0 for the
//! others. A candidate is 0 in all those rows but its own, so only the data's rows of Q are kept.
//! Every inner product is weighted.

use super::rows::Rows;
use crate::networks::selection::MIN_SLACK;
use crate::{Context, Result, memory, simd};

/// A column of Q.
pub struct Direction {
    pub values: Vec<f64>,
    /// Its inner product with each class's indicator.
    pub gains: Vec<f64>,
}

pub struct Regression<'a> {
    pub rows: &'a Rows<'a>,
    pub ridge: f64,
    /// The intercept's direction, and then one for each rule.
    pub basis: Vec<Direction>,
    /// The squared error of the intercept alone.
    pub first_error: f64,
    /// For each class, every row's residual.
    residuals: Vec<Vec<f64>>,
    /// Per unit of weight.
    leverages: Vec<f64>,
}

impl<'a> Regression<'a> {
    pub fn new(rows: &'a Rows<'a>, ridge: f64) -> Self {
        let indicator = |class| rows.codes.iter().map(move |&c| f64::from(usize::from(c) == class));
        let mut regression = Self {
            rows,
            ridge,
            basis: Vec::new(),
            first_error: 0.0,
            residuals: (0..rows.classes).map(|class| memory::collect(indicator(class))).collect(),
            leverages: memory::filled(0.0, rows.count()),
        };
        regression.push(memory::filled(simd::sum(rows.weights).sqrt().recip(), rows.count()));
        let squares =
            |residuals: &Vec<f64>| simd::sum_pairs(residuals, rows.weights, |r, w| w * r * r);
        regression.first_error = regression.residuals.iter().map(squares).sum();
        regression
    }

    pub fn add(&mut self, rule: &[usize], context: &Context) -> Result<()> {
        let weights = self.rows.weights;
        let mut values = memory::filled(0.0, weights.len());
        self.rows.fire(rule, 0..weights.len(), &mut values);
        let weighted = memory::collect(values.iter().zip(weights).map(|(f, w)| f * w));
        let mut squared_length = simd::sum_pairs(&values, &weighted, |a, b| a * b);
        for direction in &self.basis {
            context.check()?;
            let overlap = simd::sum_pairs(&weighted, &direction.values, |a, b| a * b);
            values.iter_mut().zip(&direction.values).for_each(|(f, q)| *f -= overlap * q);
            squared_length -= overlap * overlap;
        }
        let scale = (squared_length.max(0.0) + self.ridge).sqrt().recip();
        values.iter_mut().for_each(|value| *value *= scale);
        self.push(values);
        Ok(())
    }

    fn push(&mut self, values: Vec<f64>) {
        let mut gains = vec![0.0; self.rows.classes];
        for ((&code, weight), q) in self.rows.codes.iter().zip(self.rows.weights).zip(&values) {
            gains[usize::from(code)] += weight * q;
        }
        for (residuals, gain) in self.residuals.iter_mut().zip(&gains) {
            residuals.iter_mut().zip(&values).for_each(|(residual, q)| *residual -= gain * q);
        }
        self.leverages.iter_mut().zip(&values).for_each(|(leverage, q)| *leverage += q * q);
        self.basis.push(Direction { values, gains });
    }

    /// The mean squared error of rows that are left out. A row of weight 3 is three rows, of
    /// which one is left out at a time.
    pub fn leave_one_out(&self) -> f64 {
        let weights = self.rows.weights;
        let factors = memory::collect(
            weights
                .iter()
                .zip(&self.leverages)
                .map(|(w, leverage)| w / (1.0 - w.min(1.0) * leverage).max(MIN_SLACK).powi(2)),
        );
        let squares =
            |residuals: &Vec<f64>| simd::sum_pairs(residuals, &factors, |r, factor| factor * r * r);
        self.residuals.iter().map(squares).sum::<f64>() / simd::sum(weights)
    }
}
