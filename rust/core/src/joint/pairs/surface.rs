//! A pair's smooth term: a sum of products of its columns' directions, under a normal prior.

use faer::Mat;

use super::side::Side;
use crate::joint::banded::dot;
use crate::joint::model::Effect;
use crate::joint::quadratic::Quadratic;
use crate::matrices::{self, product};
use crate::memory;

/// Backfitting comes back to a pair many times, so each visit need only come near its best.
const STEPS: usize = 3;
const SMALL_GAIN: f64 = 1e-3;

pub struct Surface {
    /// Its place among the model's effects, and the places of its columns among the sides.
    pub index: usize,
    pub sides: [usize; 2],
    variance: f64,
    /// For each output, the factor of each product of two directions.
    factors: Vec<Mat<f64>>,
    /// The effective number of its parameters.
    pub freedom: f64,
}

impl Surface {
    pub fn new(index: usize, sides: [usize; 2], all: &[Side], variance: f64, width: usize) -> Self {
        let [down, across] = sides.map(|side| all[side].directions.ncols());
        let factors = (0..width).map(|_| matrices::zeros(down, across)).collect();
        Self { index, sides, variance, factors, freedom: 0.0 }
    }

    /// The value of every cell of the grid, with rows or without, for each output.
    pub fn values(&self, all: &[Side]) -> Vec<Vec<f64>> {
        let basis = Basis(self.sides.map(|side| all[side].directions.clone()));
        let by_row =
            |grid: Mat<f64>| memory::collect(grid.row_iter().flat_map(|row| row.iter().copied()));
        self.factors.iter().map(|factors| by_row(basis.expand(factors))).collect()
    }

    /// Moves towards the best values, given the other terms, and returns those of the live cells.
    pub fn smooth(
        &mut self,
        all: &[Side],
        effect: &Effect,
        cells: &[Vec<Quadratic>],
    ) -> Vec<Vec<f64>> {
        let [first, second] = self.sides.map(|side| &all[side]);
        let basis = Basis([first.directions.clone(), second.directions.clone()]);
        let squared = Basis(basis.0.each_ref().map(|of| entrywise(of, of, |a, b| a * b)));
        // The pair has a level of its own, but leaves the main effects to the columns.
        let priors =
            matrices::from_fn(basis.0[0].ncols(), basis.0[1].ncols(), |k, l| match (k, l) {
                (0, 0) => 1.0,
                (0, _) | (_, 0) => 0.0,
                _ => self.variance * first.variances[k - 1] * second.variances[l - 1],
            });
        let place = |code: usize| (code / second.len(), code % second.len());
        let mut values = Vec::new();
        self.freedom = 0.0;
        for (output, factors) in self.factors.iter_mut().enumerate() {
            let mut curvatures = matrices::zeros(first.len(), second.len());
            let mut scores = curvatures.clone();
            for ((&code, cell), value) in
                effect.codes.iter().zip(&cells[output]).zip(&effect.values[output])
            {
                (curvatures[place(code)], scores[place(code)]) = (cell.h, cell.b - cell.h * value);
            }
            let information = squared.project(&curvatures);
            let system = System {
                basis: &basis,
                curvatures: &curvatures,
                priors: &priors,
                information: &information,
            };
            system.improve(factors, &basis.project(&scores));
            for (k, l) in (1..priors.nrows()).flat_map(|k| (1..priors.ncols()).map(move |l| (k, l)))
            {
                self.freedom += 1.0 - 1.0 / (1.0 + priors[(k, l)] * information[(k, l)]);
            }
            let grid = basis.expand(factors);
            values.push(memory::collect(effect.codes.iter().map(|&code| grid[place(code)])));
        }
        values
    }
}

/// The directions of both columns.
struct Basis([Mat<f64>; 2]);

impl Basis {
    fn expand(&self, factors: &Mat<f64>) -> Mat<f64> {
        product(product(self.0[0].as_ref(), factors.as_ref()).as_ref(), self.0[1].transpose())
    }

    fn project(&self, grid: &Mat<f64>) -> Mat<f64> {
        product(product(self.0[0].transpose(), grid.as_ref()).as_ref(), self.0[1].as_ref())
    }
}

/// The log-posterior of the factors, to second order. A factor without a prior variance stays 0.
struct System<'a> {
    basis: &'a Basis,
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
