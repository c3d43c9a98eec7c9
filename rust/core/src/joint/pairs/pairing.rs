//! The columns that may be paired.

use super::side::Side;
use crate::joint::column::Given;
use crate::joint::model::Effect;
use crate::joint::options::{GivenPair, Options};
use crate::joint::prior::Prior;
use crate::{Context, Result};

/// The search for pairs takes the square of the columns' number, so only this many take part.
const MAX_SEARCHED: usize = 100;

pub struct Pairing {
    pub sides: Vec<Side>,
    /// For each side, each row's coarse cell.
    pub codes: Vec<Vec<u8>>,
    /// The sides of each given pair, and its axes. One with a constant column is left out.
    pub given: Vec<([usize; 2], [Option<Given>; 2])>,
}

impl Pairing {
    /// The columns of the given pairs, and those that the search may pair: the useful ones first.
    pub fn new(
        effects: &[Effect],
        priors: &[Prior],
        options: &Options,
        context: &Context,
    ) -> Result<Self> {
        let mut ranked: Vec<usize> = (0..effects.len()).collect();
        ranked.sort_by_key(|&index| !priors[index].has_shape());
        let n_searched = if options.max_pairs > 0 { MAX_SEARCHED } else { 0 };
        let mut tasks = Vec::new();
        for (rank, index) in ranked.into_iter().enumerate() {
            let all = options.pairs.iter().flat_map(|pair| pair.columns.iter().zip(&pair.axes));
            let of_column = all.filter(|&(&place, _)| place == effects[index].place);
            let axes: Vec<_> = of_column.map(|(_, axis)| axis.as_ref()).collect();
            if rank < n_searched || !axes.is_empty() {
                tasks.push((index, axes));
            }
        }
        let found = context.map(tasks, |(index, axes)| {
            let side = Side::new(index, &effects[index], &priors[index], &axes)?;
            let codes = side.codes(&effects[index]);
            Ok((side, codes))
        })?;
        let (sides, codes): (Vec<_>, _) =
            found.into_iter().filter(|(side, _)| side.len() > 1).unzip();
        let side_of = |place| sides.iter().position(|side| effects[side.index].place == place);
        let of_pair = |GivenPair { columns: [first, second], axes }: &GivenPair| {
            Some(([side_of(*first)?, side_of(*second)?], axes.clone()))
        };
        let given = options.pairs.iter().filter_map(of_pair).collect();
        Ok(Self { sides, codes, given })
    }
}
