//! Runs the methods over the columns of a table whose target is continuous.

use crate::data::amounts::{AmountSample, AmountSummary, Target};
use crate::error::ensure;
use crate::fit::Partition;
use crate::methods::Method;
use crate::table::{Input, map_columns};
use crate::{Context, Result};

/// The partition holds three moments wherever it would hold class weights.
pub fn fit_sample(method: &Method, mut sample: AmountSample) -> Result<Partition> {
    let mut bins = method.fit_amounts(&mut sample)?;
    let range = sample.values.range();
    let aside = sample.tally(&mut bins)?;
    Ok(Partition { bins, aside, range })
}

pub fn fit_columns(
    inputs: &[Input],
    methods: &[&Method],
    target: Target,
    context: &Context,
) -> Result<Vec<Partition>> {
    ensure!(inputs.len() == methods.len(), "each column needs a method");
    map_columns(inputs, target.rows, context, |index, column| {
        fit_sample(methods[index], AmountSample::of_column(column, target, context)?)
    })
}

/// Summaries of at most `max_cells` cells, each with its number of dropped bits.
pub fn summarize(
    inputs: &[Input],
    target: Target,
    max_cells: usize,
    context: &Context,
) -> Result<Vec<(AmountSummary, u32)>> {
    map_columns(inputs, target.rows, context, |_, column| {
        AmountSummary::merge(vec![AmountSummary::of(column, target, context)?], 0, max_cells)
    })
}
