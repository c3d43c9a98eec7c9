//! A pair's smooth term: a sum of products of its columns' directions, under a normal prior.

use faer::Mat;

use super::side::Side;
use crate::joint::banded::dot;
use crate::joint::model::Effect;
use crate::joint::quadratic::Quadratic;
use crate::joint::sharp::Sharp;
use crate::matrices::{self, product};
use crate::memory;

/// Backfitting comes back to a pair many times, so each visit need only come near its best.
const STEPS: usize = 3;
const SMALL_GAIN: f64 = 1e-3;
/// The data count for at most this many times the prior. Beyond that, rounding would drown the
/// prior, and nothing would hold the factors that the rows cannot tell apart.
const MAX_SURENESS: f64 = 1e10;

pub struct Surface {
    /// Its place among the model's effects, and the places of its columns among the sides.
    pub index: usize,
    pub sides: [usize; 2],
    /// For each product of two directions its prior variance, and for each output its factor.
    priors: Mat<f64>,
    factors: Vec<Mat<f64>>,
    /// What has replaced the directions, if anything.
    pub sharp: Option<Sharp>,
    /// For each output, the value of every cell of the grid, with rows or without.
    pub values: Vec<Vec<f64>>,
    /// The effective number of its parameters.
    pub freedom: f64,
}

impl Surface {
    pub fn new(index: usize, sides: [usize; 2], all: &[Side], variance: f64, width: usize) -> Self {
        let [first, second] = sides.map(|side| &all[side]);
        let (down, across) = (first.directions.ncols(), second.directions.ncols());
        // The pair has a level of its own, but leaves the main effects to the columns.
        let priors = matrices::from_fn(down, across, |k, l| match (k, l) {
            (0, 0) => 1.0,
            (0, _) | (_, 0) => 0.0,
            _ => variance * first.variances[k - 1] * second.variances[l - 1],
        });
        let factors = (0..width).map(|_| matrices::zeros(down, across)).collect();
        let values = (0..width).map(|_| memory::filled(0.0, first.len() * second.len())).collect();
        Self { index, sides, priors, factors, sharp: None, values, freedom: 0.0 }
    }

    /// Moves towards the best values, given the other terms, and returns those of the live cells.
    pub fn smooth(
        &mut self,
        all: &[Side],
        effect: &Effect,
        live: &[Vec<Quadratic>],
    ) -> Vec<Vec<f64>> {
        let basis = Basis(self.sides.map(|side| &all[side].directions));
        self.freedom = 0.0;
        for ((live, values), factors) in live.iter().zip(&mut self.values).zip(&mut self.factors) {
            let cells = on_grid(values.len(), effect, live);
            if let Some(sharp) = &self.sharp {
                let posterior = sharp.posterior(&cells);
                (*values, self.freedom) =
                    (posterior.values, self.freedom + posterior.usage[0].freedom);
                continue;
            }
            let curvatures = &basis.grid(|cell| cells[cell].h);
            let information = &basis.information(curvatures);
            let priors =
                &entrywise(&self.priors, information, |prior, h| prior.min(MAX_SURENESS / h));
            let scores = basis.grid(|cell| cells[cell].measured_from(values[cell]).b);
            System { basis: &basis, curvatures, priors, information }
                .improve(factors, &basis.project(&scores));
            self.freedom += products(priors)
                .map(|at| 1.0 - 1.0 / (1.0 + priors[at] * information[at]))
                .sum::<f64>();
            *values = memory::collect(
                basis.expand(factors).row_iter().flat_map(|row| row.iter().copied()),
            );
        }
        let of_live =
            |values: &Vec<f64>| memory::collect(effect.codes.iter().map(|&code| values[code]));
        self.values.iter().map(of_live).collect()
    }

    /// Its log Bayes factor against one value, as if its factors were independent and at their best.
    pub fn evidence(&self, all: &[Side], effect: &Effect, live: &[Vec<Quadratic>]) -> f64 {
        let (basis, priors) = (Basis(self.sides.map(|side| &all[side].directions)), &self.priors);
        let of_output = |((live, values), factors): ((&Vec<Quadratic>, &Vec<f64>), &Mat<f64>)| {
            let cells = on_grid(values.len(), effect, live);
            let information = basis.information(&basis.grid(|cell| cells[cell].h));
            let fit: f64 = cells
                .iter()
                .zip(values)
                .map(|(cell, value)| (cell.b - 0.5 * cell.h * value) * value)
                .sum();
            let cost = |at: (usize, usize)| {
                factors[at].powi(2) / priors[at] + libm::log1p(priors[at] * information[at])
            };
            fit - cells.iter().copied().sum::<Quadratic>().gain()
                - 0.5 * products(priors).map(cost).sum::<f64>()
        };
        live.iter().zip(&self.values).zip(&self.factors).map(of_output).sum()
    }
}

/// Every cell of the grid, from the live ones.
pub fn on_grid(size: usize, effect: &Effect, live: &[Quadratic]) -> Vec<Quadratic> {
    let mut cells = memory::filled(Quadratic::default(), size);
    effect.codes.iter().zip(live).for_each(|(&code, &cell)| cells[code] = cell);
    cells
}

/// The places of the products of two directions, of which neither is constant.
fn products(priors: &Mat<f64>) -> impl Iterator<Item = (usize, usize)> {
    (1..priors.ncols()).flat_map(|l| (1..priors.nrows()).map(move |k| (k, l)))
}

/// The directions of both columns.
struct Basis<'a>([&'a Mat<f64>; 2]);

impl Basis<'_> {
    /// From an entry for each cell, counted row by row.
    fn grid(&self, entry: impl Fn(usize) -> f64) -> Mat<f64> {
        let width = self.0[1].nrows();
        matrices::from_fn(self.0[0].nrows(), width, |row, column| entry(row * width + column))
    }

    /// The curvature of each factor alone.
    fn information(&self, curvatures: &Mat<f64>) -> Mat<f64> {
        let squares = self.0.map(|of| entrywise(of, of, |a, b| a * b));
        Basis(squares.each_ref()).project(curvatures)
    }

    fn expand(&self, factors: &Mat<f64>) -> Mat<f64> {
        product(product(self.0[0].as_ref(), factors.as_ref()).as_ref(), self.0[1].transpose())
    }

    fn project(&self, grid: &Mat<f64>) -> Mat<f64> {
        product(product(self.0[0].transpose(), grid.as_ref()).as_ref(), self.0[1].as_ref())
    }
}

/// The log-posterior of the factors, to second order. A factor without a prior variance stays 0.
struct System<'a> {
    basis: &'a Basis<'a>,
    curvatures: &'a Mat<f64>,
    priors: &'a Mat<f64>,
    /// The curvature of each factor alone.
    information: &'a Mat<f64>,
}

impl System<'_> {
    /// Conjugate gradients, each scaled by its own curvature. Where the two columns are
    /// independent, the first step is exact.
    fn improve(&self, factors: &mut Mat<f64>, scores: &Mat<f64>) {
        let pull = |of: &Mat<f64>| {
            entrywise(of, self.priors, |value, prior| if prior > 0.0 { value / prior } else { 0.0 })
        };
        let scales = entrywise(self.priors, self.information, |prior, h| prior / (1.0 + prior * h));
        let mut slopes = entrywise(scores, &pull(factors), |score, pull| score - pull);
        let (mut course, mut last) =
            (matrices::zeros(factors.nrows(), factors.ncols()), f64::INFINITY);
        for _ in 0..STEPS {
            let scaled = entrywise(&slopes, &scales, |slope, scale| slope * scale);
            let gain = inner(&slopes, &scaled);
            if gain < SMALL_GAIN {
                break;
            }
            course = entrywise(&scaled, &course, |new, old| new + gain / last * old);
            let weighted =
                entrywise(&self.basis.expand(&course), self.curvatures, |value, h| value * h);
            let bends = entrywise(&self.basis.project(&weighted), &pull(&course), |a, b| a + b);
            let length = gain / inner(&course, &bends);
            *factors = entrywise(factors, &course, |factor, step| factor + length * step);
            slopes = entrywise(&slopes, &bends, |slope, bend| slope - length * bend);
            last = gain;
        }
    }
}

fn entrywise(left: &Mat<f64>, right: &Mat<f64>, combine: impl Fn(f64, f64) -> f64) -> Mat<f64> {
    let mut result = left.clone();
    for column in 0..left.ncols() {
        let both = result.col_as_slice_mut(column).iter_mut().zip(right.col_as_slice(column));
        both.for_each(|(entry, &other)| *entry = combine(*entry, other));
    }
    result
}

fn inner(left: &Mat<f64>, right: &Mat<f64>) -> f64 {
    let of_column = |at| dot(left.col_as_slice(at), right.col_as_slice(at));
    (0..left.ncols()).map(of_column).sum()
}
