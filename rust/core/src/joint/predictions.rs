//! The model's prediction for every row. All work that is repeated over held rows is here.

use std::slice::from_mut;

use super::column::Plain::{Narrow, Wide};
use super::column::{Codes, Column};
use super::exact::Grid;
use super::family::{Derivatives, Family};
use super::target::Target;
use crate::{Context, Error, Result, memory, simd};

/// Tables have at least an entry for every byte, so that narrow codes need no check of bounds.
const BYTES: usize = 256;
/// A task has enough values to pay for starting a thread.
const TASK: usize = 1 << 15;
const MAX_TASK: usize = 1 << 22;
/// The rows whose codes in a pair are computed at once.
const BLOCK: usize = 1 << 12;
const LANES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Before this sweep of the smooth model.
    Smooth(usize),
    Steps,
}

/// A row's gradient, negated, and its variance over the dispersion: as the model expects it, and as
/// the row itself shows it. Single precision saves memory, and their sums are still exact.
#[derive(Clone, Copy, Default)]
pub struct Residual {
    pub score: f32,
    pub expected: f32,
    pub seen: f32,
}

pub struct Residuals {
    pub rows: Vec<Residual>,
    /// What turns their sums into a log-likelihood's.
    pub unit: f64,
    /// Whether the two variances differ.
    pub is_uneven: bool,
}

/// What the model knows of the rows. A column comes with its place in the caller's list.
pub trait Predictor<'a> {
    /// Adds to a column's terms. A call of [`Self::derivatives`] must come between two of these.
    fn shift(&mut self, place: usize, column: &Column<'a>, changes: &[f64]);

    /// The sums of gradient and curvature for each code and output. The gradients of a canonical
    /// family lack the target, and the curvatures of a quadratic one may be left at 0.
    fn derivatives(&mut self, place: usize, column: &Column) -> Result<Vec<Derivatives>>;

    /// The rows' squared gradients over their curvatures, each summed. It estimates the dispersion.
    fn noise(&mut self) -> f64;

    /// What the model leaves of each row's target.
    fn residuals(&mut self, _output: usize, _dispersion: f64) -> Result<Residuals> {
        Err(Error::Invalid("pairs need the rows themselves".into()))
    }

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
    /// The cumulative hazard that the states hold, if there are times.
    hazards: Vec<f64>,
}

impl<'a, F: Family> Predictions<'a, F> {
    pub fn new(family: &'a F, target: &'a Target<'a>, context: &'a Context) -> Self {
        let mut first = vec![0.0; family.state_len()];
        family.operands(&target.baseline(), &mut first);
        let mut states = memory::filled(0.0, target.n_rows * first.len());
        for (row, state) in states.chunks_exact_mut(family.state_len()).enumerate() {
            state.copy_from_slice(&first);
            // The target of a row without weight may be of any size.
            if let Some((times, hazards)) = &target.times {
                state.copy_from_slice(&[target.value(row), hazards[times.rank(row)]]);
            } else if !family.is_canonical() && target.counts(row) {
                family.observe(state, target.value(row));
            }
        }
        let hazards =
            target.times.as_ref().map_or(Vec::new(), |(_, hazards)| memory::copy(hazards));
        Self { family, target, context, states, pending: None, hazards }
    }

    fn operands(&self, changes: &[f64]) -> Vec<f64> {
        let (changes, length) = (changes.chunks(self.family.n_outputs()), self.family.state_len());
        let mut operands = memory::filled(0.0, (changes.len() * length).max(BYTES));
        for (changes, operands) in changes.zip(operands.chunks_mut(length)) {
            self.family.operands(changes, operands);
        }
        operands
    }

    /// The number of rows in one thread's share of a pass.
    fn task_rows(&self) -> usize {
        let share = self.states.len().div_ceil(self.context.threads);
        share.clamp(TASK, MAX_TASK).div_ceil(self.family.state_len())
    }

    /// The states, and what brings them up to date. It takes over any pending change.
    fn reader(&mut self, output: usize) -> (&mut [f64], Reader<'a, F>) {
        let idle = self.operands(&vec![0.0; self.family.n_outputs()]);
        let Self { family, target, .. } = *self;
        (&mut self.states, Reader { family, target, output, pending: self.pending.take(), idle })
    }

    /// Calls `visit` with each row's derivatives for the first output.
    #[inline(always)]
    fn each_row(&mut self, visit: impl FnMut(usize, Derivatives)) {
        let (states, reader) = self.reader(0);
        reader.visit(0, states, visit);
    }

    /// Gives the rows Breslow's hazard for their present risks.
    fn renew_hazards(&mut self) {
        let target = self.target;
        let Some((times, _)) = &target.times else { return };
        self.each_row(|_, _| ());
        let Self { states, hazards, .. } = self;
        // A row that leaves before the first event is never at risk.
        let risk = |expected: f64, hazard: f64| if hazard > 0.0 { expected / hazard } else { 0.0 };
        let of_row = |row: usize| risk(states[2 * row + 1], hazards[times.rank(row)]);
        let new = times.hazards(target.grid, |row| target.weigh(row, of_row(row)));
        for (row, state) in states.chunks_exact_mut(2).enumerate() {
            state[1] = risk(state[1], hazards[times.rank(row)]) * new[times.rank(row)];
        }
        *hazards = new;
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
        let task_rows = self.task_rows();
        let tasks = self.states.chunks_mut(task_rows * length).enumerate().collect();
        let parts = self.context.map(tasks, |(index, states): (usize, &mut [f64])| {
            let mut sums = memory::filled([0.0; 2], size.max(BYTES));
            let (mut of_shifted, mut of_summed) = (Vec::new(), Vec::new());
            for (block, states) in states.chunks_mut(BLOCK * length).enumerate() {
                let start = index * task_rows + block * BLOCK;
                let rows = start..start + states.len() / length;
                let (grid, weights) = (target.grid, target.weights.map(|all| &all[rows.clone()]));
                let pass =
                    Pass { family, grid, weights, operands: &operands, states, sums: &mut sums };
                match (
                    shifted.plain(rows.clone(), &mut of_shifted),
                    column.codes.plain(rows, &mut of_summed),
                ) {
                    (Narrow(a), Narrow(b)) => pass.run(a, b),
                    (Narrow(a), Wide(b)) => pass.run(a, b),
                    (Wide(a), Narrow(b)) => pass.run(a, b),
                    (Wide(a), Wide(b)) => pass.run(a, b),
                }
            }
            Ok(sums)
        })?;
        let mut sums = memory::filled([0.0; 2], size);
        for part in parts {
            sums.iter_mut().zip(part).for_each(|(sum, addend)| add(sum, addend));
        }
        Ok(sums)
    }

    fn noise(&mut self) -> f64 {
        let target = self.target;
        // Exact sums need values of about 1.
        let usual = (target.overall.deviation / target.scale.unit).powi(2).max(1.0);
        let (mut squares, mut curvatures) = (0.0, 0.0);
        self.each_row(|row, [gradient, curvature]| {
            squares += target.weigh(row, target.exposure(row) * gradient * gradient / usual);
            curvatures += target.weigh(row, curvature);
        });
        usual * squares / curvatures.max(target.grid.least())
    }

    fn residuals(&mut self, output: usize, dispersion: f64) -> Result<Residuals> {
        let (target, is_uneven) = (self.target, self.family.dispersions().is_some());
        let (unit, task_rows, context) = (target.grid.unit(), self.task_rows(), self.context);
        let (per_unit, mut rows) = (1.0 / unit, memory::filled(Residual::default(), target.n_rows));
        let (states, reader) = self.reader(output);
        let shares = states.chunks_mut(task_rows * reader.family.state_len());
        let tasks = (0..).step_by(task_rows).zip(shares.zip(rows.chunks_mut(task_rows))).collect();
        context.map(tasks, |(first, (states, rows)): (usize, (&mut [f64], &mut [Residual]))| {
            reader.visit(first, states, |row, [gradient, curvature]| {
                let square = target.exposure(row) * gradient * gradient / dispersion;
                let in_unit = |value: f64| (target.weigh(row, value) * per_unit) as f32;
                let (score, expected) = (in_unit(-gradient), in_unit(curvature));
                let seen = if is_uneven { in_unit(square) } else { expected };
                rows[row - first] = Residual { score, expected, seen };
            });
            Ok(())
        })?;
        Ok(Residuals { rows, unit: unit / dispersion, is_uneven })
    }

    fn renew(&mut self, stage: Stage, _: bool) -> Result<bool> {
        if stage != Stage::Steps {
            self.renew_hazards();
        }
        Ok(false)
    }
}

#[inline(always)]
fn add(sum: &mut Derivatives, addend: Derivatives) {
    *sum = [sum[0] + addend[0], sum[1] + addend[1]];
}

/// Reads one output's derivatives row by row, and applies a pending change on its way.
struct Reader<'a, F> {
    family: &'a F,
    target: &'a Target<'a>,
    output: usize,
    pending: Option<(Codes<'a>, Vec<f64>)>,
    /// The operands that change nothing.
    idle: Vec<f64>,
}

impl<F: Family> Reader<'_, F> {
    #[inline(always)]
    fn visit(&self, first: usize, states: &mut [f64], mut visit: impl FnMut(usize, Derivatives)) {
        let Self { family, target, output, .. } = *self;
        let (length, pending) = (family.state_len(), self.pending.as_ref());
        for (row, state) in (first..).zip(states.chunks_exact_mut(length)) {
            let operands =
                pending.map_or(&self.idle[..], |(codes, all)| &all[codes.get(row) * length..]);
            // A state is whole only once all its outputs have been drawn.
            let outputs = family.advance(state, &operands[..length]).enumerate();
            let [gradient, curvature] =
                outputs.fold([0.0; 2], |found, (at, next)| if at == output { next } else { found });
            visit(row, [gradient - target.left_out(row, output), curvature]);
        }
    }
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
        if self.family.state_len() == 1 && !self.family.is_quadratic() {
            return simd::run(
                #[inline(always)]
                || self.in_lanes(shifted, summed),
            );
        }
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

    /// The same for states of one value. Kept apart from the look-ups, their arithmetic vectorises.
    #[inline(always)]
    fn in_lanes<A: Copy + Into<usize>, B: Copy + Into<usize>>(self, shifted: &[A], summed: &[B]) {
        let Self { family, grid, weights, operands, states, sums } = self;
        assert!(operands.len() >= BYTES && sums.len() >= BYTES);
        let mut tile = {
            #[inline(always)]
            |start: usize, states: &mut [f64]| {
                let rows = start..start + states.len();
                let (mut of_rows, mut found) = ([0.0; LANES], [[0.0; 2]; LANES]);
                for (operand, &code) in of_rows.iter_mut().zip(&shifted[rows.clone()]) {
                    *operand = operands[code.into()];
                }
                for ((found, state), operand) in found.iter_mut().zip(states).zip(of_rows) {
                    *found = family.advance(from_mut(state), &[operand]).next().unwrap_or_default();
                }
                match weights {
                    None => found.as_flattened_mut().iter_mut().for_each(|x| *x = grid.round(*x)),
                    Some(weights) => {
                        for (found, &weight) in found.iter_mut().zip(&weights[rows.clone()]) {
                            *found = [grid.weigh(weight, found[0]), grid.weigh(weight, found[1])];
                        }
                    }
                }
                for (&found, &code) in found.iter().zip(&summed[rows]) {
                    add(&mut sums[code.into()], found);
                }
            }
        };
        let (whole, rest) = states.as_chunks_mut::<LANES>();
        for (index, states) in whole.iter_mut().enumerate() {
            tile(index * LANES, states);
        }
        tile(whole.len() * LANES, rest);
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
                    add(sum, [weigh(derivatives[0]), weigh(derivatives[1])]);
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
