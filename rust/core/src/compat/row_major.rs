//! Passes over a row-major table that read it as one run of values.
//!
//! What belongs to each column repeats with the period of a row, so the loops vectorise
//! without moving any column.

use ndarray::NdFloat;

use crate::encode::Coder;
use crate::error::ensure;
use crate::{Context, Result, memory, simd};

/// Up to here, comparing with every edge beats a binary search.
const MAX_COMPARED: usize = 32;
const MIN_PERIOD: usize = 256;
const PERIODS_PER_TASK: usize = 512;

fn period(n_values: usize, n_columns: usize) -> Result<usize> {
    ensure!(
        n_columns > 0 && n_values >= n_columns && n_values.is_multiple_of(n_columns),
        "{n_values} values do not make whole rows of {n_columns} columns"
    );
    Ok(MIN_PERIOD.next_multiple_of(n_columns))
}

/// Each column's least and greatest value.
pub fn column_ends<T: Copy + Into<f64>>(
    values: &[T],
    n_columns: usize,
    context: &Context,
) -> Result<Vec<[f64; 2]>> {
    let period = period(values.len(), n_columns)?;
    let (mut lows, mut highs) = (vec![f64::INFINITY; period], vec![f64::NEG_INFINITY; period]);
    for values in values.chunks(period * PERIODS_PER_TASK) {
        context.check()?;
        simd::run(
            #[inline(always)]
            || {
                for values in values.chunks(period) {
                    for ((low, high), &x) in lows.iter_mut().zip(&mut highs).zip(values) {
                        (*low, *high) = (simd::min(*low, x.into()), simd::max(*high, x.into()));
                    }
                }
            },
        );
    }
    let ends = |column: usize| {
        let places = (column..period).step_by(n_columns);
        places.fold([lows[column], highs[column]], |[low, high], at| {
            [low.min(lows[at]), high.max(highs[at])]
        })
    };
    Ok((0..n_columns).map(ends).collect())
}

/// Writes how many of its column's increasing `edges` each value reaches. NaN reaches all.
///
/// Returns whether every value is finite.
pub fn bin_numbers<T: NdFloat + Into<f64>>(
    values: &[T],
    edges: &[Vec<f64>],
    out: &mut [T],
    context: &Context,
) -> Result<bool> {
    ensure!(values.len() == out.len(), "the output must have the shape of the input");
    let period = period(values.len(), edges.len())?;
    let counter = Counter::new(edges, period);
    let per_task = period * PERIODS_PER_TASK;
    let tasks = values.chunks(per_task).zip(out.chunks_mut(per_task)).collect();
    let finite = context.map(tasks, |(values, out): (&[T], &mut [T])| {
        match &counter {
            Counter::Compare { n_edges, levels } => compare(values, n_edges, levels, out),
            Counter::Search(coders) => search(values, coders, out),
        }
        Ok(simd::run(
            #[inline(always)]
            || values.iter().fold(true, |finite, x| finite & (x.abs() < T::infinity())),
        ))
    })?;
    Ok(finite.into_iter().all(|finite| finite))
}

enum Counter<T> {
    /// A period of first edges, one of second edges, and so on. NaN, above no value, pads them.
    Compare {
        n_edges: Vec<T>,
        levels: Vec<Vec<f64>>,
    },
    Search(Vec<Coder>),
}

impl<T: NdFloat> Counter<T> {
    fn new(edges: &[Vec<f64>], period: usize) -> Self {
        let most = edges.iter().map(Vec::len).max().unwrap_or(0);
        if most > MAX_COMPARED {
            let coder = |column: &Vec<f64>| Coder {
                thresholds: memory::copy(column),
                missing: column.len() as u32,
                exact: Vec::new(),
            };
            return Self::Search(edges.iter().map(coder).collect());
        }
        let columns = || edges.iter().cycle().take(period);
        let level = |at| {
            memory::collect(columns().map(|column| column.get(at).copied().unwrap_or(f64::NAN)))
        };
        Self::Compare {
            n_edges: columns().map(|column| float(column.len() as u32)).collect(),
            levels: (0..most).map(level).collect(),
        }
    }
}

fn float<T: NdFloat>(count: u32) -> T {
    T::from(count).unwrap_or_else(T::nan)
}

fn compare<T: NdFloat + Into<f64>>(
    values: &[T],
    n_edges: &[T],
    levels: &[Vec<f64>],
    out: &mut [T],
) {
    simd::run(
        #[inline(always)]
        || {
            for (values, out) in values.chunks(n_edges.len()).zip(out.chunks_mut(n_edges.len())) {
                out.copy_from_slice(&n_edges[..out.len()]);
                for level in levels {
                    for ((number, &x), &edge) in out.iter_mut().zip(values).zip(level) {
                        *number -= if x.into() < edge { T::one() } else { T::zero() };
                    }
                }
            }
        },
    );
}

fn search<T: NdFloat + Into<f64>>(values: &[T], coders: &[Coder], out: &mut [T]) {
    const ROWS_PER_TILE: usize = 256;
    let (n_columns, mut column, mut codes) = (coders.len(), Vec::new(), [0u32; ROWS_PER_TILE]);
    let tile = ROWS_PER_TILE * n_columns;
    for (values, out) in values.chunks(tile).zip(out.chunks_mut(tile)) {
        for (at, coder) in coders.iter().enumerate() {
            column.clear();
            column.extend(values.chunks_exact(n_columns).map(|row| row[at].into()));
            coder.encode(&column, &mut codes[..column.len()]);
            for (row, &code) in out.chunks_exact_mut(n_columns).zip(&codes) {
                row[at] = float(code);
            }
        }
    }
}
