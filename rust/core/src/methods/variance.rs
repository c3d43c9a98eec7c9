//! The partition of least squared error in a continuous target, with a price for each bin.

use serde::Deserialize;

use super::refinement::{MAX_BLOCKS, amount_positions};
use crate::bins::Bins;
use crate::data::Sample;
use crate::data::amounts::AmountSample;
use crate::parameters::{Limits, with_slack};
use crate::search::TIE;
use crate::search::candidates::Measure;
use crate::search::explained::Explained;
use crate::search::segments::Segments;
use crate::search::sizes::{SizeRule, Sizes};
use crate::search::spread::Spread;
use crate::{Context, Error, Result, simd};

/// Bins of one row have no error, so without this they would always seem best.
const LEAST_MEAN_WEIGHT: f64 = 2.0;

#[derive(Debug, Deserialize)]
pub struct Variance {
    #[serde(default)]
    limits: Limits,
}

impl Variance {
    pub fn fit(&self, _: &mut Sample) -> Result<Bins> {
        Err(Error::Invalid("the method 'variance' needs a continuous target".into()))
    }

    pub fn fit_amounts(&self, sample: &mut AmountSample) -> Result<Bins> {
        let context = sample.values.context;
        let (mut column, rule) = (sample.blocks(MAX_BLOCKS)?, SizeRule::new(self.limits));
        let positions = amount_positions(&mut column, |moments| {
            let Some(cells) = Explained::new(moments) else { return Ok(Vec::new()) };
            self.best_starts(&cells, &rule.sizes(&Spread::new(moments)), context)
        })?;
        sample.cut_blocks(column, &positions)
    }

    fn best_starts(
        &self,
        cells: &Explained,
        sizes: &Sizes,
        context: &Context,
    ) -> Result<Vec<usize>> {
        let total = cells.total_weight();
        let room = (total / with_slack(LEAST_MEAN_WEIGHT)) as usize;
        let max_bins = self.limits.max_bins().min(room).min(sizes.most_bins());
        if max_bins < 2 {
            return Ok(Vec::new());
        }
        // The criterion is twice a code length. A further bin's mean costs ln N, and saying
        // where it starts costs 2·ln N.
        let cost_per_row = |n_bins: usize, explained: f64| {
            // An error that ties with 0 is a perfect fit, and no more bins can better it.
            (1.0 - explained).max(TIE).ln() + 3.0 * (n_bins - 1) as f64 * total.ln() / total
        };
        let gains = |end, gains: &mut [f64]| {
            simd::run(
                #[inline(always)]
                || {
                    gains
                        .iter_mut()
                        .zip(cells.ending_at(end))
                        .for_each(|(gain, (_, share))| *gain = share)
                },
            );
        };
        Segments { sizes, gains, context }.cheapest(max_bins, cost_per_row, TIE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::amounts::Target;
    use crate::data::{Column, Rows};
    use crate::examples::method;

    #[test]
    fn a_step_is_cut_once_in_any_unit() {
        let (values, context) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], Context::default());
        for unit in [1e-300, 1.0, 1e300] {
            let amounts = values.map(|x| unit * if x < 4.0 { 100.5 } else { 300.5 });
            let column = Column::new(&values, Rows::default()).unwrap();
            let target = Target::new(&amounts, None).unwrap();
            let mut sample = AmountSample::of_column(column, target, &context).unwrap();
            assert_eq!(method::<Variance>("{}").fit_amounts(&mut sample).unwrap().cuts, [3.5]);
        }
    }
}
