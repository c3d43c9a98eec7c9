//! Runs the kernels over the columns of a table, in any layout, on several threads.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use ndarray::{ArrayView1, ArrayViewMut2, Axis};

use crate::data::{Column, Rows, Sample, Summary};
use crate::encode::{Code, Coder};
use crate::error::ensure;
use crate::fit::Partition;
use crate::methods::Method;
use crate::precision::Precision;
use crate::sets::{Output, Sets};
use crate::{Context, Result, memory, simd};

/// Neighbouring columns of a row-major table share cache lines, so they are read together.
/// Their copies may take about `GATHERED_VALUES`, or a fifth of the table if that is less.
const COLUMNS_PER_GATHER: RangeInclusive<usize> = 4..=16;
const GATHERED_VALUES: usize = 2_000_000;
const ROWS_PER_GATHER: usize = 64;
/// Up to this many rows, a cache line for each stays at hand until the next column is read.
const SHORT_ROWS: usize = 256;
const ROWS_PER_TILE: usize = 512;
const TILES_PER_TASK: usize = 128;

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Double(ArrayView1<'a, f64>),
    Single(ArrayView1<'a, f32>),
}

impl<'a> Values<'a> {
    fn len(&self) -> usize {
        match self {
            Self::Double(values) => values.len(),
            Self::Single(values) => values.len(),
        }
    }

    fn precision(&self) -> Precision {
        match self {
            Self::Double(_) => Precision::Double,
            Self::Single(_) => Precision::Single,
        }
    }

    fn in_place(&self) -> Option<&'a [f64]> {
        match self {
            Self::Double(values) => values.to_slice(),
            Self::Single(_) => None,
        }
    }

    fn is_strided(&self) -> bool {
        match self {
            Self::Double(values) => !values.is_standard_layout(),
            Self::Single(values) => !values.is_standard_layout(),
        }
    }

    fn append(&self, rows: Range<usize>, to: &mut Vec<f64>) {
        fn widen<T: Copy + Into<f64>>(
            values: ArrayView1<T>,
            rows: Range<usize>,
            to: &mut Vec<f64>,
        ) {
            if let Some(slice) = values.as_slice() {
                return to.extend(slice[rows].iter().map(|&x| x.into()));
            }
            // The processor does not foresee long strides, so we announce the next rows or,
            // where there are none, the same rows of the next columns.
            let ahead = if rows.end < values.len() {
                values.strides()[0].wrapping_mul(rows.len() as isize)
            } else {
                *COLUMNS_PER_GATHER.end() as isize
            };
            to.extend(rows.map(move |row| {
                simd::prefetch(std::ptr::from_ref(&values[row]).wrapping_offset(ahead));
                values[row].into()
            }));
        }
        match *self {
            Self::Double(values) => widen(values, rows, to),
            Self::Single(values) => widen(values, rows, to),
        }
    }
}

pub struct Input<'a> {
    pub name: &'a str,
    pub values: Values<'a>,
    pub special: &'a [f64],
}

pub fn fit(
    inputs: &[Input],
    methods: &[&Method],
    rows: Rows,
    context: &Context,
) -> Result<Vec<Partition>> {
    ensure!(inputs.len() == methods.len(), "each column needs a method");
    map_columns(inputs, rows, context, |index, column| {
        Partition::fit(methods[index], Sample::of_column(column, context))
    })
}

/// Summaries of at most `max_cells` cells, each with its number of dropped bits.
pub fn summarize(
    inputs: &[Input],
    rows: Rows,
    max_cells: usize,
    context: &Context,
) -> Result<Vec<(Summary, u32)>> {
    map_columns(inputs, rows, context, |_, column| Summary::coarse(column, max_cells, context))
}

pub(crate) fn map_columns<R: Send>(
    inputs: &[Input],
    rows: Rows,
    context: &Context,
    work: impl Fn(usize, Column) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let strided = inputs.iter().any(|input| input.values.is_strided());
    let per_thread = inputs.len().div_ceil(context.threads);
    let room = GATHERED_VALUES / inputs.first().map_or(1, |input| input.values.len().max(1));
    let room = room.min(inputs.len() / 5);
    let room = room.clamp(*COLUMNS_PER_GATHER.start(), *COLUMNS_PER_GATHER.end());
    let together = if strided { per_thread.clamp(1, room) } else { 1 };
    let n_tasks = context.n_tasks(inputs.len(), together);
    let start = |task: usize| task * inputs.len() / n_tasks;
    let tasks = (0..n_tasks).map(|at| (&inputs[start(at)..start(at + 1)], start(at))).collect();
    let results = context.map(tasks, |(inputs, first): (&[Input], usize)| {
        let run = |index, input: &Input, values: &[f64]| {
            let mut column = Column::new(values, rows)?.with_special(input.special)?;
            column.precision = input.values.precision();
            work(index, column)
        };
        (inputs.iter().zip(gather(inputs)).zip(first..))
            .map(|((input, values), index)| {
                run(index, input, &values).map_err(|error| error.in_column(input.name))
            })
            .collect::<Result<Vec<R>>>()
    })?;
    Ok(memory::collect(results.into_iter().flatten()))
}

fn gather<'a>(inputs: &[Input<'a>]) -> Vec<Cow<'a, [f64]>> {
    let room = |input: &Input<'a>| match input.values.in_place() {
        Some(values) => Cow::Borrowed(values),
        None => Cow::Owned(memory::with_capacity(input.values.len())),
    };
    let mut columns: Vec<_> = inputs.iter().map(room).collect();
    let longest = inputs.iter().map(|input| input.values.len()).max().unwrap_or(0);
    let step = if longest <= SHORT_ROWS { SHORT_ROWS } else { ROWS_PER_GATHER };
    for start in (0..longest).step_by(step) {
        for (input, column) in inputs.iter().zip(&mut columns) {
            if let Cow::Owned(copy) = column {
                let end = input.values.len().min(start + step);
                input.values.append(start.min(end)..end, copy);
            }
        }
    }
    columns
}

/// Writes each column's codes to that column of `out`, which is column-major.
pub fn encode<C: Code>(
    columns: &[Values],
    coders: &[Coder],
    out: ArrayViewMut2<C>,
    context: &Context,
) -> Result<()> {
    ensure!(columns.len() == coders.len(), "each column needs its cuts");
    transform(columns, &vec![1; columns.len()], out, context, |index, values, out| {
        coders[index].encode(values, out[0]);
    })
}

/// Writes one column of `out`, which is column-major, for each set of each column.
pub fn memberships(
    columns: &[Values],
    sets: &[Sets],
    output: Output,
    out: ArrayViewMut2<f64>,
    context: &Context,
) -> Result<()> {
    ensure!(columns.len() == sets.len(), "each column needs its fuzzy sets");
    let widths = sets.iter().map(Sets::checked_len).collect::<Result<Vec<_>>>()?;
    transform(columns, &widths, out, context, |index, values, out| {
        sets[index].evaluate(values, output, out);
    })
}

/// Calls `kernel(column, values, its output columns)` on tiles of rows that fit the cache.
fn transform<T: Send>(
    columns: &[Values],
    widths: &[usize],
    mut out: ArrayViewMut2<T>,
    context: &Context,
    kernel: impl Fn(usize, &[f64], &mut [&mut [T]]) + Sync,
) -> Result<()> {
    ensure!(
        out.ncols() == widths.iter().sum::<usize>()
            && out.t().is_standard_layout()
            && columns.iter().all(|column| column.len() == out.nrows()),
        "the output must be column-major, with a row for each row of the input"
    );
    let strided = columns.iter().any(Values::is_strided);
    let tile = if strided { ROWS_PER_TILE / 2 } else { 16 * ROWS_PER_TILE };
    let n_tasks = context.n_tasks(out.nrows(), ROWS_PER_TILE * TILES_PER_TASK);
    let task_rows = out.nrows().div_ceil(n_tasks).max(1);
    let tasks = out.axis_chunks_iter_mut(Axis(0), task_rows).enumerate().collect();
    context.map(tasks, |(task, mut out): (usize, ArrayViewMut2<T>)| {
        let mut copy = Vec::new();
        for (mut out, start) in
            out.axis_chunks_iter_mut(Axis(0), tile).zip((task * task_rows..).step_by(tile))
        {
            context.check()?;
            let rows = start..start + out.nrows();
            let mut targets = memory::collect(
                out.columns_mut().into_iter().filter_map(|column| column.into_slice()),
            );
            let mut first = 0;
            for (index, (column, width)) in columns.iter().zip(widths).enumerate() {
                let values = column.in_place().map(|all| &all[rows.clone()]).unwrap_or_else(|| {
                    copy.clear();
                    column.append(rows.clone(), &mut copy);
                    &copy
                });
                kernel(index, values, &mut targets[first..first + width]);
                first += width;
            }
        }
        Ok(())
    })?;
    Ok(())
}
