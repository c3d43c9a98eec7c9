//! Refits any method on bootstrap samples of a column, or on permutations of its target.
//!
//! Draws go by position, so the caller sorts the rows to make their order irrelevant.

mod draws;
mod evidence;

use self::draws::Draws;
use self::evidence::{Contrast, Scores};
use crate::bins::Bins;
use crate::data::amounts::{self, AmountSample};
use crate::data::{Column, Rows, Sample};
use crate::error::ensure;
use crate::methods::Method;
use crate::precision::Precision;
use crate::{Context, Result, memory};

/// Gains within this share of the greatest are tied, and the first of them wins.
const TIE: f64 = 1e-10;

#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The labels, and the number of classes.
    Classes(&'a [u16], usize),
    Amounts(&'a [f64]),
}

#[derive(Clone, Copy)]
pub struct Resampling<'a> {
    pub method: &'a Method,
    pub values: &'a [f64],
    pub special: &'a [f64],
    pub precision: Precision,
    pub target: Target<'a>,
    /// Empty, unless the classes are to be compared by a score of each, as survival times are.
    pub class_scores: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub n_resamples: usize,
    pub seed: u64,
}

impl Resampling<'_> {
    /// The cuts of each bootstrap sample.
    pub fn bootstrap_cuts(&self, context: &Context) -> Result<Vec<Vec<f64>>> {
        self.ensure_rows()?;
        context.map(memory::collect(0..self.n_resamples), |resample| {
            let mut weights = Draws::new(self.seed, resample).counts(self.values.len());
            for (count, weight) in weights.iter_mut().zip(self.weights.unwrap_or_default()) {
                *count *= weight;
            }
            Ok(Resampling { weights: Some(&weights), ..*self }.fit(context)?.cuts)
        })
    }

    /// The evidence of the method's bins and that of the best single cut: first for the target as
    /// it is, and then for each permutation.
    ///
    /// The first `n_ordered` values increase. Among the rest, such as missing values or levels,
    /// each run of equal ones is a bin. No weight may be 0.
    pub fn permuted_evidence(&self, n_ordered: usize, context: &Context) -> Result<Vec<[f64; 2]>> {
        self.ensure_rows()?;
        let n_rows = self.values.len();
        ensure!(
            self.values.get(..n_ordered).is_some_and(<[f64]>::is_sorted)
                && self.weights.is_none_or(|weights| !weights.contains(&0.0)),
            "the rows must be in order, and none may have the weight 0"
        );
        context.map(memory::collect(0..=self.n_resamples), |resample| {
            let order = match resample {
                0 => memory::collect(0..n_rows),
                _ => Draws::new(self.seed, resample).order(n_rows),
            };
            match self.target {
                // Weights stay, because they often depend on the column.
                Target::Classes(labels, n_classes) => {
                    let labels = in_order(labels, &order);
                    let permuted =
                        Resampling { target: Target::Classes(&labels, n_classes), ..*self };
                    let rows = Rows::new(Some(&labels), n_classes, self.weights)?;
                    let bins = permuted.fit(context)?;
                    if self.class_scores.is_empty() {
                        return Ok(self.judge(&bins, &rows, n_ordered));
                    }
                    let scores = labels.iter().map(|&label| self.class_scores[usize::from(label)]);
                    Ok(self.judge(&bins, &Scores::new(&memory::collect(scores), rows), n_ordered))
                }
                // An amount takes its weight along, because a rate over a short time is noisy.
                Target::Amounts(amounts) => {
                    let amounts = in_order(amounts, &order);
                    let weights = self.weights.map(|weights| in_order(weights, &order));
                    let (target, weights) = (Target::Amounts(&amounts), weights.as_deref());
                    let bins = Resampling { target, weights, ..*self }.fit(context)?;
                    let scores = Scores::new(&amounts, Rows::new(None, 1, weights)?);
                    Ok(self.judge(&bins, &scores, n_ordered))
                }
            }
        })
    }

    fn ensure_rows(&self) -> Result<()> {
        let n_rows = match self.target {
            Target::Classes(labels, n_classes) => {
                ensure!(
                    [0, n_classes].contains(&self.class_scores.len()),
                    "each class needs a score"
                );
                labels.len()
            }
            Target::Amounts(amounts) => amounts.len(),
        };
        ensure!(
            self.values.len() == n_rows && self.weights.is_none_or(|all| all.len() == n_rows),
            "the column, the target and the weights must have the same rows"
        );
        Ok(())
    }

    fn fit(&self, context: &Context) -> Result<Bins> {
        let column = |rows| -> Result<Column> {
            let mut column = Column::new(self.values, rows)?.with_special(self.special)?;
            column.precision = self.precision;
            Ok(column)
        };
        match self.target {
            Target::Classes(labels, n_classes) => {
                let column = column(Rows::new(Some(labels), n_classes, self.weights)?)?;
                self.method.fit(&mut Sample::of_column(column, context))
            }
            Target::Amounts(amounts) => {
                let target = amounts::Target::new(amounts, self.weights)?;
                let mut sample = AmountSample::of_column(column(target.rows)?, target, context)?;
                self.method.fit_amounts(&mut sample)
            }
        }
    }

    fn judge(&self, bins: &Bins, contrast: &impl Contrast, n_ordered: usize) -> [f64; 2] {
        let (ordered, others) = self.values.split_at(n_ordered);
        let evidence = |starts: Vec<usize>| {
            let mut edges = vec![0];
            memory::extend(&mut edges, starts.into_iter().chain([n_ordered]));
            for run in others.chunk_by(|a, b| a == b || (a.is_nan() && b.is_nan())) {
                let end = edges[edges.len() - 1] + run.len();
                memory::push(&mut edges, end);
            }
            contrast.evidence(&edges)
        };
        let start_of = |threshold| ordered.partition_point(|&value| value < threshold);
        let starts = memory::collect(bins.thresholds().into_iter().map(start_of));

        let gains = contrast.gains(n_ordered);
        let mut gaps = (1..n_ordered).filter(|&row| {
            let (lower, upper) = (ordered[row - 1], ordered[row]);
            lower < upper && lower.is_finite() && upper.is_finite()
        });
        let most = gaps.clone().map(|row| gains[row]).fold(f64::NEG_INFINITY, f64::max);
        let best = gaps.find(|&row| gains[row] >= most - TIE * most.abs());
        [evidence(starts), evidence(best.into_iter().collect())]
    }
}

fn in_order<T: Copy>(items: &[T], order: &[usize]) -> Vec<T> {
    memory::collect(order.iter().map(|&row| items[row]))
}
