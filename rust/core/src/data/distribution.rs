//! Sorted distinct values with one weight each: a summary for methods that ignore classes.

use std::ops::Range;
use std::rc::Rc;

use super::buckets::Buckets;
use super::column::Column;
use super::sorted_values::{Sorted, sorted_values};
use super::summary::Summary;
use crate::precision::from_ordered_key;
use crate::{Context, Result, memory, simd};

pub struct Distribution {
    pub values: Vec<f64>,
    /// Measurements seldom repeat. If every value weighs 1, this would only fill the cache.
    weights: Option<Vec<f64>>,
    /// Knows the cells' extents, which matter when they are coarsened.
    summary: Option<Rc<Summary>>,
}

impl Distribution {
    pub(super) fn of_column(column: Column, context: &Context) -> Result<Self> {
        let column = Column { rows: column.rows.without_classes(), ..column };
        if let Some(summary) = Summary::of_few_values(column, context)? {
            return Ok(Self::of_summary(Rc::new(summary)));
        }
        if column.rows.weights().is_none() && !context.plain {
            return Ok(Self::of_sorted(sorted_values(column, context)?));
        }
        let mut buckets = Buckets::new(column, context)?;
        let mut values = memory::with_capacity(buckets.n_rows());
        let mut weights = memory::with_capacity(buckets.n_rows());
        buckets.for_each_sorted(|items| {
            for equal in items.chunk_by(|a, b| a.key == b.key) {
                values.push(from_ordered_key(equal[0].key));
                weights.push(equal.iter().map(|item| column.rows.weight(item.row as usize)).sum());
            }
        })?;
        Ok(Self { values, weights: Some(weights), summary: None })
    }

    /// Each of these values has a weight of 1.
    fn of_sorted(Sorted { mut values, has_repeats }: Sorted) -> Self {
        let weights = has_repeats.then(|| {
            let (mut weights, mut last, mut repeats) = (memory::filled(1.0, values.len()), 0, 1u32);
            for at in 1..values.len() {
                let is_new = values[at] != values[at - 1];
                (last, repeats) = (last + usize::from(is_new), repeats * u32::from(!is_new) + 1);
                (values[last], weights[last]) = (values[at], repeats.into());
            }
            values.truncate(last + 1);
            weights.truncate(last + 1);
            weights
        });
        Self { values, weights, summary: None }
    }

    pub(super) fn of_summary(summary: Rc<Summary>) -> Self {
        let values = memory::collect((0..summary.len()).map(|cell| summary.value(cell)));
        let weights = memory::collect((0..summary.len()).map(|cell| summary.weight(cell)));
        Self { values, weights: Some(weights), summary: Some(summary) }
    }

    #[inline(always)]
    pub fn weight(&self, at: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[at])
    }

    #[inline(always)]
    pub fn weight_of(&self, run: Range<usize>) -> f64 {
        self.weights.as_ref().map_or(run.len() as f64, |weights| simd::sum(&weights[run]))
    }

    pub fn total_weight(&self) -> f64 {
        self.weight_of(0..self.values.len())
    }

    /// The weight below the first of some increasing thresholds, and from each to the next.
    pub(super) fn weights_between(&self, thresholds: &[f64]) -> Vec<f64> {
        let ends = thresholds.iter().map(|&end| self.values.partition_point(|&x| x < end));
        let mut start = 0;
        let weight_to = |end| self.weight_of(std::mem::replace(&mut start, end)..end);
        memory::collect(ends.chain([self.values.len()]).map(weight_to))
    }

    /// The sum of `term(value, weight)` over a run of the values.
    #[inline(always)]
    pub fn sum(&self, run: Range<usize>, term: impl Fn(f64, f64) -> f64) -> f64 {
        let values = &self.values[run.clone()];
        match &self.weights {
            Some(weights) => simd::sum_pairs(values, &weights[run], term),
            None => simd::sum_pairs(values, values, |x, _| term(x, 1.0)),
        }
    }

    /// The data values on either side of the gap below value `index`.
    pub fn gap_below(&self, index: usize) -> (f64, f64) {
        match &self.summary {
            Some(summary) => (summary.high(index - 1), summary.lows[index]),
            None => (self.values[index - 1], self.values[index]),
        }
    }

    /// Linearly interpolated quantiles of the rows, for increasing `shares`.
    ///
    /// Weights count as repeats. If a value weighs less than one row, it sets the unit.
    pub fn quantiles(&self, shares: impl Iterator<Item = f64>) -> Vec<Between> {
        const STRIDE: usize = 256;
        let Some(weights) = &self.weights else {
            return shares.map(|share| self.distinct_quantile(share)).collect();
        };
        let unit = simd::fold_pairs(weights, weights, 1.0, |weight, _| weight, simd::min);
        let mut total = 0.0;
        let mut below = vec![0.0];
        memory::extend(
            &mut below,
            weights.chunks(STRIDE).map(|chunk| {
                total += simd::sum(chunk);
                total
            }),
        );
        let value_of_row = |rank: f64| {
            // Aiming at the middle of the row keeps rounding in the sums from mattering.
            // Fractional weights can end right there, and then the next value has the row.
            let target = (rank + 0.5) * unit * (1.0 + 1e-12);
            let chunk = below.partition_point(|&weight| weight <= target) - 1;
            let mut passed = below[chunk];
            let reaches = |&index: &usize| {
                passed += weights[index];
                passed > target
            };
            self.values[(chunk * STRIDE..weights.len()).find(reaches).unwrap_or(weights.len() - 1)]
        };
        shares.map(|share| Between::at(share * (total / unit - 1.0), value_of_row)).collect()
    }

    /// A linearly interpolated quantile of the distinct values.
    pub fn distinct_quantile(&self, share: f64) -> Between {
        let last = self.values.len() - 1;
        Between::at(share * last as f64, |rank| self.values[last.min(rank as usize)])
    }
}

/// A point between two data values, kept apart so that it can be placed in any unit.
#[derive(Clone, Copy)]
pub struct Between {
    lower: f64,
    upper: f64,
    share: f64,
}

impl Between {
    fn at(rank: f64, value_at: impl Fn(f64) -> f64) -> Self {
        let whole = rank.max(0.0).floor();
        Self { lower: value_at(whole), upper: value_at(whole + 1.0), share: rank - whole }
    }

    pub fn place(self, convert: impl Fn(f64) -> f64) -> f64 {
        interpolate(convert(self.lower), convert(self.upper), self.share)
    }
}

/// `lower + share·(upper − lower)`, without overflow.
pub fn interpolate(lower: f64, upper: f64, share: f64) -> f64 {
    let width = upper - lower;
    if width.is_finite() { lower + share * width } else { lower * (1.0 - share) + upper * share }
}
