//! Runs a program whose cost is quadratic in its cells on a column of any size: first on cells
//! of equal frequency, and then on finer ones beside the cuts that it found.

use super::frequency::{BLOCKS_PER_BIN, balanced_positions};
use crate::data::amounts::{AmountBlocks, Moments};
use crate::data::{Blocks, Position};
use crate::{Result, memory};

/// Up to here, each value is a cell.
const MAX_EXACT_VALUES: usize = 2048;
pub(super) const COARSE_CELLS: usize = 1024;
/// The cells beside the best cuts are divided into this many, for the next run.
const FINE_CELLS: usize = 512;
/// A step in a continuous target can be sharp, and then a row on its wrong side is most of the
/// error. This many rounds usually reach single values.
const ROUNDS_FOR_AMOUNTS: usize = 4;
pub(super) const MAX_BLOCKS: usize = BLOCKS_PER_BIN * COARSE_CELLS;

/// The positions of the best cuts, after refining at most `rounds` times.
///
/// `coarse_cuts` divides a column of many values into its first cells.
/// `best_starts(column, edges)` gives the edges at which the best bins start, after the first.
pub(super) fn best_positions<'a, C>(
    column: &mut C,
    blocks_of: fn(&mut C) -> &mut Blocks<'a>,
    coarse_cuts: impl FnOnce(&mut Blocks) -> Result<Vec<Position>>,
    rounds: usize,
    best_starts: impl Fn(&mut C, &[Position]) -> Result<Vec<usize>>,
) -> Result<Vec<Position>> {
    let blocks = blocks_of(column);
    let whole = blocks.whole();
    let all = (blocks.len() <= MAX_EXACT_VALUES).then(|| blocks.positions_in(&whole));
    let (inner, rounds) = match all.transpose()?.filter(|all| all.len() < MAX_EXACT_VALUES) {
        Some(all) => (all, 0),
        None => (coarse_cuts(blocks)?, rounds),
    };
    let coarse = [&[whole.start], &inner[..], &[whole.end]].concat();
    let mut edges = coarse.clone();
    let mut starts = best_starts(column, &edges)?;
    for _ in 0..rounds {
        let finer = finer_edges(blocks_of(column), &coarse, &edges, &starts)?;
        if finer.iter().all(|edge| edges.binary_search(edge).is_ok()) {
            break;
        }
        edges = finer;
        starts = best_starts(column, &edges)?;
    }
    Ok(starts.into_iter().map(|start| edges[start]).collect())
}

/// As [`best_positions`], where `best_starts` reads the moments of each cell.
pub(super) fn amount_positions(
    column: &mut AmountBlocks,
    best_starts: impl Fn(&[Moments]) -> Result<Vec<usize>>,
) -> Result<Vec<Position>> {
    best_positions(
        column,
        |column: &mut AmountBlocks| &mut column.blocks,
        |blocks| balanced_positions(blocks, COARSE_CELLS),
        ROUNDS_FOR_AMOUNTS,
        |column, edges| best_starts(&column.between(edges)?),
    )
}

/// The column's ends, these cuts, and the cells beside them in parts of equally many values.
fn finer_edges(
    blocks: &mut Blocks,
    coarse: &[Position],
    edges: &[Position],
    starts: &[usize],
) -> Result<Vec<Position>> {
    let mut beside: Vec<usize> = starts.iter().flat_map(|&start| [start - 1, start]).collect();
    beside.dedup();
    let mut spans: Vec<_> = beside.into_iter().map(|cell| edges[cell]..edges[cell + 1]).collect();
    // The stretch between two refined cuts is one cell by now, and far too long to sort.
    spans.retain(|span| span.end <= coarse[coarse.partition_point(|&edge| edge <= span.start)]);
    let mut closed = memory::collect(spans.iter().flat_map(Blocks::touched_by));
    closed.retain(|&block| blocks.opened(block).is_none());
    if !closed.is_empty() {
        blocks.open_together(&closed)?;
    }
    let mut finer = vec![edges[0], edges[edges.len() - 1]];
    finer.extend(starts.iter().map(|&start| edges[start]));
    for span in &spans {
        let inner = blocks.positions_in(span)?;
        let n_values = inner.len() + 1;
        let n_parts = (FINE_CELLS / spans.len()).clamp(1, n_values);
        finer.extend((1..n_parts).map(|part| inner[part * n_values / n_parts - 1]));
        finer.extend([span.start, span.end]);
    }
    finer.sort_unstable();
    finer.dedup();
    Ok(finer)
}
