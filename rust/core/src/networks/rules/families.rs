//! What each rule with one more condition than a *parent* would gain.
//!
//! The rules of one parent are its *family*. Their inner products with a vector v are (parent·v)ᵀD,
//! for the matrix D of degrees, so one pass over the rows serves many families. Parents recur from
//! one rule to the next, and a family that is kept needs only the newest direction's products.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::Mat;

use super::regression::Regression;
use super::rows::{Rule, flushed};
use crate::matrices::{self, add_product};
use crate::{Context, Result, memory, simd};

/// Rows handled together: they fit the cache, and their stride is not a power of two.
const BLOCK_ROWS: usize = 288;

/// Shares of the rows depend on their number alone, so threads never change a sum.
const MIN_SHARE_ROWS: usize = 16 * BLOCK_ROWS;
const MAX_SHARES: usize = 16;

/// A family that was no parent for this many rules is forgotten.
const MEMORY: usize = 6;

/// With less of its squared length outside the basis, what is left of a rule is rounding error.
const MIN_UNEXPLAINED: f64 = 1e-9;

/// Each vector has an entry per condition.
pub struct Family {
    squared_lengths: Vec<f64>,
    unexplained: Vec<f64>,
    /// For each class, the inner products with its residuals.
    correlations: Vec<Vec<f64>>,
    /// The number of directions that these account for.
    seen: usize,
}

impl Family {
    /// How much the penalised squared error falls if the parent with this condition is added.
    pub fn gain(&self, condition: usize, ridge: f64) -> f64 {
        let unexplained = self.unexplained[condition];
        if unexplained <= MIN_UNEXPLAINED * self.squared_lengths[condition] {
            return 0.0;
        }
        let squares: f64 =
            self.correlations.iter().map(|of_class| of_class[condition].powi(2)).sum();
        squares / (unexplained + ridge)
    }
}

/// What a family's rules are multiplied with.
#[derive(Clone, Copy)]
enum Factor {
    Class(usize),
    Direction(usize),
    Themselves,
}

#[derive(Default)]
pub struct Families(BTreeMap<Rule, Family>);

impl Families {
    /// The families of these distinct parents, brought up to date.
    pub fn of(
        &mut self,
        parents: &[Rule],
        regression: &Regression,
        context: &Context,
    ) -> Result<Vec<&Family>> {
        let size = regression.basis.len();
        self.0.retain(|_, family| family.seen + MEMORY >= size);
        let (mut linear, mut squared) = (Vec::new(), Vec::new());
        for (position, parent) in parents.iter().enumerate() {
            let seen = self.0.get(parent).map_or(0, |family| family.seen);
            if seen == 0 {
                squared.push((position, Factor::Themselves));
                linear.extend((0..regression.rows.classes).map(|k| (position, Factor::Class(k))));
            }
            linear.extend((seen..size).map(|j| (position, Factor::Direction(j))));
        }
        let wanted = [squared, linear];
        let sums = inner_products(parents, &wanted, regression, context)?;
        for (wanted, sums) in wanted.iter().zip(&sums) {
            for (column, &(position, factor)) in wanted.iter().enumerate() {
                self.record(&parents[position], factor, sums.col_as_slice(column), regression);
            }
        }
        Ok(parents.iter().map(|parent| &self.0[parent]).collect())
    }

    fn record(&mut self, parent: &Rule, factor: Factor, products: &[f64], regression: &Regression) {
        let family = self.0.entry(parent.clone()).or_insert_with(|| Family {
            squared_lengths: Vec::new(),
            unexplained: Vec::new(),
            correlations: Vec::new(),
            seen: 0,
        });
        match factor {
            Factor::Themselves => {
                family.squared_lengths = memory::copy(products);
                family.unexplained = memory::copy(products);
            }
            Factor::Class(_) => family.correlations.push(memory::copy(products)),
            Factor::Direction(j) => {
                family.unexplained.iter_mut().zip(products).for_each(|(rest, p)| *rest -= p * p);
                for (of_class, gain) in
                    family.correlations.iter_mut().zip(&regression.basis[j].gains)
                {
                    of_class.iter_mut().zip(products).for_each(|(rest, p)| *rest -= gain * p);
                }
                family.seen = j + 1;
            }
        }
    }
}

/// A parent's position and a factor for each product: first the squared lengths, then the others.
type Wanted = [Vec<(usize, Factor)>; 2];

/// For each of the two lists, conditions by its entries.
fn inner_products(
    parents: &[Rule],
    wanted: &Wanted,
    regression: &Regression,
    context: &Context,
) -> Result<[Mat<f64>; 2]> {
    let (rows, conditions) = (regression.rows.count(), regression.rows.degrees.len());
    let step = rows.div_ceil(MAX_SHARES).max(MIN_SHARE_ROWS);
    let mut shares = context.map((0..rows).step_by(step).collect(), |first| {
        let height = BLOCK_ROWS.min(rows);
        let mut strengths = matrices::zeros(height, parents.len());
        let mut degrees = matrices::zeros(height, conditions);
        let mut factors = matrices::zeros(height, wanted[0].len().max(wanted[1].len()));
        let mut sums = wanted.each_ref().map(|factors| matrices::zeros(conditions, factors.len()));
        let end = rows.min(first + step);
        for start in (first..end).step_by(BLOCK_ROWS) {
            context.check()?;
            let block = start..end.min(start + BLOCK_ROWS);
            let length = block.len();
            for (position, parent) in parents.iter().enumerate() {
                let of_parent = &mut strengths.col_as_slice_mut(position)[..length];
                regression.rows.fire(parent, block.clone(), of_parent);
            }
            for (list, is_squared) in [(1, false), (0, true)] {
                if wanted[list].is_empty() {
                    continue;
                }
                simd::run(
                    #[inline(always)]
                    || {
                        fill_degrees(&mut degrees, regression, &block, is_squared);
                        for (column, &(parent, factor)) in wanted[list].iter().enumerate() {
                            let out = &mut factors.col_as_slice_mut(column)[..length];
                            let parent = &strengths.col_as_slice(parent)[..length];
                            fill_factor(out, parent, factor, regression, &block);
                        }
                    },
                );
                let right = factors.submatrix(0, 0, length, wanted[list].len());
                add_product(&mut sums[list], degrees.subrows(0, length).transpose(), right);
            }
        }
        Ok(sums)
    })?;
    let mut totals = shares.remove(0);
    for share in &shares {
        totals.iter_mut().zip(share).for_each(|(total, sum)| *total += sum);
    }
    Ok(totals)
}

#[inline(always)]
fn fill_degrees(out: &mut Mat<f64>, regression: &Regression, block: &Range<usize>, squared: bool) {
    for (condition, degrees) in regression.rows.degrees.iter().enumerate() {
        for (slot, &degree) in
            out.col_as_slice_mut(condition).iter_mut().zip(&degrees[block.clone()])
        {
            let degree = flushed(degree);
            *slot = if squared { degree * degree } else { degree };
        }
    }
}

/// The weight times the parent times the factor.
#[inline(always)]
fn fill_factor(
    out: &mut [f64],
    parent: &[f64],
    factor: Factor,
    regression: &Regression,
    block: &Range<usize>,
) {
    let weights = &regression.rows.weights[block.clone()];
    let slots = out.iter_mut().zip(parent.iter().zip(weights).map(|(p, w)| p * w));
    let values = match factor {
        Factor::Class(class) => {
            for ((slot, weighted), &code) in slots.zip(&regression.rows.codes[block.clone()]) {
                *slot = if usize::from(code) == class { weighted } else { 0.0 };
            }
            return;
        }
        Factor::Direction(j) => &regression.basis[j].values[block.clone()],
        Factor::Themselves => parent,
    };
    for ((slot, weighted), value) in slots.zip(values) {
        *slot = weighted * value;
    }
}
