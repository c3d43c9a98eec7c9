//! The values at given places of a sorted column, without sorting most of it.

use crate::data::{Rows, Sample};
use crate::error::ensure;
use crate::table::{Input, map_columns};
use crate::{Context, Result};

/// For each column, the finite values that have its `ranks`, counted from 0.
pub fn order_statistics(
    inputs: &[Input],
    ranks: &[Vec<usize>],
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    ensure!(inputs.len() == ranks.len(), "each column needs its ranks");
    map_columns(inputs, Rows::default(), context, |index, column| {
        select(&mut Sample::of_column(column, context), &ranks[index])
    })
}

fn select(sample: &mut Sample, ranks: &[usize]) -> Result<Vec<f64>> {
    let mut blocks = sample.blocks(usize::MAX)?;
    let ends: Vec<usize> = (1..=blocks.len()).map(|end| blocks.below(end)[0] as usize).collect();
    let n_values = ends.last().copied().unwrap_or(0);
    ensure!(ranks.iter().all(|&rank| rank < n_values), "ranks must be below {n_values}");
    let holders: Vec<usize> =
        ranks.iter().map(|&rank| ends.partition_point(|&end| end <= rank)).collect();
    blocks.open_together(&holders)?;

    let cells = blocks.cells();
    let cell_of = |(&rank, &block): (&usize, &usize)| {
        let mut passed = blocks.below(block)[0];
        let holds_rank = |&cell: &usize| {
            passed += cells.weight(cell);
            passed > rank as f64
        };
        blocks.opened(block).and_then(|mut open| open.find(holds_rank))
    };
    Ok(ranks.iter().zip(&holders).filter_map(cell_of).map(|cell| cells.lows[cell]).collect())
}
