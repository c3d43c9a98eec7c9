//! The model's prediction for every row. All work that is repeated over held rows is here.

use super::column::Codes::{Narrow, Wide};
use super::column::{Codes, Column};
use super::exact::Grid;
use super::family::{Derivatives, Family};
use super::target::Target;
use crate::{Context, Result, memory};

/// Tables have at least an entry for every byte, so that narrow codes need no check of bounds.
const BYTES: usize = 256;
/// A task has enough values to pay for starting a thread.
const TASK: usize = 1 << 15;
const MAX_TASK: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Before this sweep of the smooth model.
    Smooth(usize),
    Steps,
}

/// What the model knows of the rows. A column comes with its place in the caller's list.
pub trait Predictor<'a> {
    /// Adds to a column's terms. A call of [`Self::derivatives`] must come between two of these.
    fn shift(&mut self, place: usize, column: &Column<'a>, changes: &[f64]);

    /// The sums of gradient and curvature for each code and output. The gradients of a canonical
    /// family lack the target, and the curvatures of a quadratic one may be left at 0.
    fn derivatives(&mut self, place: usize, column: &Column) -> Result<Vec<Derivatives>>;

    /// The mean of Pearson's squared residuals.
    fn squared_error(&self) -> f64;

    /// A chance to read the rows again, between sweeps. Returns whether it was taken.
    fn renew(&mut self, _: Stage, _is_settled: bool) -> Result<bool> {
        Ok(false)
    }
}

pub struct Predictions<'a, F> {
    family: &'a F,
    target: &'a Target<'a>,
    context: &'a Context,
    /// The family's state of each row.
    states: Vec<f64>,
    /// A change that the next pass applies on its way: a column, and the operands of each code.
    pending: Option<(Codes<'a>, Vec<f64>)>,
}

impl<'a, F: Family> Predictions<'a, F> {
    pub fn new(family: &'a F, target: &'a Target<'a>, context: &'a Context) -> Self {
        let mut first = vec![0.0; family.state_len()];
        family.operands(&target.baseline(), &mut first);
        let mut states = memory::filled(0.0, target.n_rows * first.len());
        for (row, state) in states.chunks_exact_mut(family.state_len()).enumerate() {
            state.copy_from_slice(&first);
            // The target of a row without weight may be of any size.
            if !family.is_canonical() && target.counts(row) {
                family.observe(state, target.value(row));
            }
        }
        Self { family, target, context, states, pending: None }
    }

    fn operands(&self, changes: &[f64]) -> Vec<f64> {
        let (changes, length) = (changes.chunks(self.family.n_outputs()), self.family.state_len());
        let mut operands = memory::filled(0.0, (changes.len() * length).max(BYTES));
        for (changes, operands) in changes.zip(operands.chunks_mut(length)) {
            self.family.operands(changes, operands);
        }
        operands
    }

    fn error_after(&self, operands: &[f64], code: impl Fn(usize) -> usize) -> f64 {
        let Self { family, target, states, .. } = self;
        let length = family.state_len();
        target.mean(|row| {
            let operands = &operands[code(row) * length..][..length];
            family.squared_residual(&states[row * length..][..length], operands, target.value(row))
        })
    }
}

impl<'a, F: Family> Predictor<'a> for Predictions<'a, F> {
    fn shift(&mut self, _: usize, column: &Column<'a>, changes: &[f64]) {
        debug_assert!(self.pending.is_none());
        self.pending = Some((column.codes, self.operands(changes)));
    }

    fn derivatives(&mut self, _: usize, column: &Column) -> Result<Vec<Derivatives>> {
        let Self { family, target, .. } = *self;
        let (size, length) = (column.n_codes() * family.n_outputs(), family.state_len());
        let (shifted, operands) = match self.pending.take() {
            Some(pending) => pending,
            None => (column.codes, self.operands(&memory::filled(0.0, size))),
        };
        let share = self.states.len().div_ceil(self.context.threads);
        let task_rows = share.clamp(TASK, MAX_TASK).div_ceil(length);
        let tasks = self.states.chunks_mut(task_rows * length).enumerate().collect();
        let parts = self.context.map(tasks, |(index, states): (usize, &mut [f64])| {
            let rows = index * task_rows..index * task_rows + states.len() / length;
            let mut sums = memory::filled([0.0; 2], size.max(BYTES));
            let (grid, weights) = (target.grid, target.weights.map(|all| &all[rows.clone()]));
            let pass = Pass { family, grid, weights, operands: &operands, states, sums: &mut sums };
            match (shifted, column.codes) {
                (Narrow(a), Narrow(b)) => pass.run(&a[rows.clone()], &b[rows]),
                (Narrow(a), Wide(b)) => pass.run(&a[rows.clone()], &b[rows]),
                (Wide(a), Narrow(b)) => pass.run(&a[rows.clone()], &b[rows]),
                (Wide(a), Wide(b)) => pass.run(&a[rows.clone()], &b[rows]),
            }
            Ok(sums)
        })?;
        let mut sums = memory::filled([0.0; 2], size);
        for part in parts {
            sums.iter_mut().zip(part).for_each(|(sum, addend)| add(sum, addend));
        }
        Ok(sums)
    }

    fn squared_error(&self) -> f64 {
        match &self.pending {
            Some((Narrow(codes), operands)) => self.error_after(operands, |row| codes[row].into()),
            Some((Wide(codes), operands)) => self.error_after(operands, |row| codes[row].into()),
            None => self.error_after(&self.operands(&vec![0.0; self.family.n_outputs()]), |_| 0),
        }
    }
}

#[inline(always)]
fn add(sum: &mut Derivatives, addend: Derivatives) {
    *sum = [sum[0] + addend[0], sum[1] + addend[1]];
}

/// One thread's share of a pass over the rows.
struct Pass<'a, F> {
    family: &'a F,
    grid: Grid,
    weights: Option<&'a [f64]>,
    operands: &'a [f64],
    states: &'a mut [f64],
    sums: &'a mut [Derivatives],
}

impl<F: Family> Pass<'_, F> {
    /// Applies the operands by the codes `shifted`, and fills the sums by the codes `summed`.
    fn run<A: Copy + Into<usize>, B: Copy + Into<usize>>(self, shifted: &[A], summed: &[B]) {
        assert!(self.operands.len() >= BYTES && self.sums.len() >= BYTES);
        let codes = shifted.iter().zip(summed).map(|(&a, &b)| (a.into(), b.into()));
        let grid = self.grid;
        match self.weights {
            None => self.over(codes.map(|(a, b)| (a, b, move |value| grid.round(value)))),
            Some(weights) => {
                let rows = codes.zip(weights);
                self.over(rows.map(|((a, b), &w)| (a, b, move |value| grid.weigh(w, value))));
            }
        }
    }

    #[inline(always)]
    fn over(self, rows: impl Iterator<Item = (usize, usize, impl Fn(f64) -> f64)>) {
        let Self { family, operands, states, sums, .. } = self;
        let (width, length) = (family.n_outputs(), family.state_len());
        for (state, (shifted, summed, weigh)) in states.chunks_exact_mut(length).zip(rows) {
            let outputs = family.advance(state, &operands[shifted * length..][..length]);
            for (derivatives, sum) in outputs.zip(&mut sums[summed * width..][..width]) {
                if family.is_quadratic() {
                    sum[0] += weigh(derivatives[0]);
                } else {
                    add(sum, derivatives.map(&weigh));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::column::Rules;
    use super::super::families::Binomial;
    use super::super::target::Outcomes;
    use super::*;

    #[test]
    fn odds_of_three_are_three_in_four() {
        let target = Target::new(&Binomial {}, Outcomes::Classes(&[0, 0, 1, 1]), None).unwrap();
        let rules = Rules { n_cells: 2, ..Rules::default() };
        let column = Column { codes: Codes::Narrow(&[0, 1, 0, 1]), rules };
        let context = Context::default();
        let mut predictions = Predictions::new(&Binomial {}, &target, &context);
        predictions.shift(0, &column, &[0.0, libm::log(3.0)]);
        assert_eq!(predictions.derivatives(0, &column), Ok(vec![[1.0, 0.5], [1.5, 0.375]]));
    }
}
