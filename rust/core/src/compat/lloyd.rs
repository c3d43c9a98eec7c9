//! Lloyd's k-means in one dimension, with the stopping rule of scikit-learn's `KMeans`.
//!
//! On sorted values a cluster is a range, so a step costs a binary search per centre.

use crate::data::{Distribution, Rows, Sample};
use crate::error::ensure;
use crate::table::{Input, map_columns};
use crate::{Context, Result, memory};

const MAX_STEPS: usize = 300;
/// The search ends when the squared moves of the centres add up to this share of the variance.
const TOLERANCE: f64 = 1e-4;

/// When rounding, and not the data, decides a step.
#[derive(Debug, Clone, Copy)]
pub struct Ties {
    /// A row is tied if it is this close to a border, as a share of the largest magnitude.
    pub closeness: f64,
    /// The share of the rows that may be tied.
    pub tolerated: f64,
}

/// Each column's centres, from its increasing `starts`.
///
/// A column gets `None` if a cluster runs empty or too many rows are tied. What scikit-learn
/// does then depends on its rounding, which only its own code reproduces.
pub fn lloyd_centers(
    inputs: &[Input],
    starts: &[Vec<f64>],
    ties: Ties,
    context: &Context,
) -> Result<Vec<Option<Vec<f64>>>> {
    ensure!(inputs.len() == starts.len(), "each column needs its starting centres");
    map_columns(inputs, Rows::default(), context, |index, column| {
        let line = Line::new(Sample::of_column(column, context).distribution()?);
        match line {
            Some(line) => line.settle(&starts[index], ties, context),
            None => Ok(None),
        }
    })
}

/// Sorted values less their mean, with running totals.
struct Line {
    values: Vec<f64>,
    rows_below: Vec<f64>,
    sum_below: Vec<f64>,
    mean: f64,
    variance: f64,
    magnitude: f64,
}

impl Line {
    fn new(data: &Distribution) -> Option<Self> {
        let (values, weights) = (&data.values, || (0..data.values.len()).map(|at| data.weight(at)));
        let magnitude = values.first()?.abs().max(values.last()?.abs());
        let rows_below = running_total(weights());
        let n_rows = rows_below[values.len()];
        let mean = values.iter().zip(weights()).map(|(x, w)| x * w).sum::<f64>() / n_rows;
        let values = memory::collect(values.iter().map(|x| x - mean));
        let variance = values.iter().zip(weights()).map(|(x, w)| x * x * w).sum::<f64>() / n_rows;
        let sum_below = running_total(values.iter().zip(weights()).map(|(x, w)| x * w));
        variance.is_normal().then_some(Self {
            values,
            rows_below,
            sum_below,
            mean,
            variance,
            magnitude,
        })
    }

    fn settle(&self, start: &[f64], ties: Ties, context: &Context) -> Result<Option<Vec<f64>>> {
        let mut centers: Vec<f64> = start.iter().map(|center| center - self.mean).collect();
        for _ in 0..MAX_STEPS {
            context.check()?;
            let Some(moved) = self.step(&centers, ties) else { return Ok(None) };
            let shift: f64 = moved.iter().zip(&centers).map(|(a, b)| (a - b) * (a - b)).sum();
            centers = moved;
            if shift <= TOLERANCE * self.variance {
                break;
            }
        }
        // The last borders become bin edges, so they must be clear of the rows too.
        let is_clear = self.cluster_starts(&centers, ties).is_some();
        Ok(is_clear.then(|| centers.iter().map(|center| center + self.mean).collect()))
    }

    fn step(&self, centers: &[f64], ties: Ties) -> Option<Vec<f64>> {
        let mean = |ends: &[usize]| {
            let total = |below: &[f64]| below[ends[1]] - below[ends[0]];
            (ends[0] < ends[1]).then(|| total(&self.sum_below) / total(&self.rows_below))
        };
        self.cluster_starts(centers, ties)?.windows(2).map(mean).collect()
    }

    /// Where each cluster starts and the last one ends, unless too many rows are tied.
    fn cluster_starts(&self, centers: &[f64], ties: Ties) -> Option<Vec<usize>> {
        let reach = ties.closeness * self.magnitude;
        let place = |x: f64| self.values.partition_point(|&value| value < x);
        let (mut starts, mut tied) = (vec![0], 0.0);
        for border in centers.windows(2).map(|pair| pair[0].midpoint(pair[1])) {
            starts.push(place(border));
            tied += self.rows_below[place(border + reach)] - self.rows_below[place(border - reach)];
        }
        starts.push(self.values.len());
        (tied <= ties.tolerated * self.rows_below[self.values.len()]).then_some(starts)
    }
}

fn running_total(terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    let totals = terms.map(|term| {
        total += term;
        total
    });
    memory::collect(std::iter::once(0.0).chain(totals))
}
