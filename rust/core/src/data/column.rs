//! The raw rows of one column.

use crate::Result;
use crate::error::ensure;
use crate::precision::Precision;
use crate::simd;

/// The kinds of rows that take no part in choosing cuts, as rows of a table of class weights.
pub struct Aside;

impl Aside {
    pub const MINUS_INFINITY: usize = 0;
    pub const PLUS_INFINITY: usize = 1;
    pub const MISSING: usize = 2;
    pub const FIRST_SPECIAL: usize = 3;
}

const MAX_SPECIAL: usize = 1000;

/// The class and weight of each row, which all columns of a table share.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    labels: Option<&'a [u16]>,
    weights: Option<&'a [f64]>,
    pub(crate) n_classes: usize,
}

impl Default for Rows<'_> {
    fn default() -> Self {
        Self { labels: None, weights: None, n_classes: 1 }
    }
}

/// Whether sums, squares and reciprocals of such weights stay finite.
pub(crate) fn is_usable_weight(weight: f64) -> bool {
    (1e-100..=1e100).contains(&weight)
}

impl<'a> Rows<'a> {
    pub fn new(
        labels: Option<&'a [u16]>,
        n_classes: usize,
        weights: Option<&'a [f64]>,
    ) -> Result<Self> {
        let last = labels.and_then(|labels| labels.iter().copied().max()).unwrap_or(0);
        ensure!(
            usize::from(last) < n_classes && n_classes <= 1 << 16,
            "label {last} is not one of {n_classes} classes"
        );
        ensure!(
            weights.unwrap_or(&[]).iter().all(|&weight| weight == 0.0 || is_usable_weight(weight)),
            "weights must be 0, or from 1e-100 to 1e100"
        );
        Ok(Self { labels, weights, n_classes })
    }

    #[inline(always)]
    pub(crate) fn class(&self, row: usize) -> u16 {
        self.labels.map_or(0, |labels| labels[row])
    }

    #[inline(always)]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// Adds each row, from `first_row` on, to `table[group][class]`.
    pub(crate) fn tally<G: Copy + Into<u32>>(
        &self,
        first_row: usize,
        groups: &[G],
        table: &mut [f64],
    ) {
        let start = |group: G| group.into() as usize * self.n_classes;
        match (self.labels, self.weights) {
            (None, None) => groups.iter().for_each(|&group| table[start(group)] += 1.0),
            (Some(labels), None) => {
                for (&group, &class) in groups.iter().zip(&labels[first_row..]) {
                    table[start(group) + usize::from(class)] += 1.0;
                }
            }
            (_, Some(weights)) => {
                for (row, &group) in (first_row..).zip(groups) {
                    table[start(group) + usize::from(self.class(row))] += weights[row];
                }
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) rows: Rows<'a>,
    pub(crate) special: &'a [f64],
    pub precision: Precision,
}

impl<'a> Column<'a> {
    pub fn new(values: &'a [f64], rows: Rows<'a>) -> Result<Self> {
        let n = values.len();
        ensure!(u32::try_from(n).is_ok(), "{n} rows are over the limit of {}", u32::MAX);
        ensure!(
            rows.labels.is_none_or(|labels| labels.len() == n)
                && rows.weights.is_none_or(|weights| weights.len() == n),
            "labels and weights must have one entry for each of the {n} rows"
        );
        Ok(Self { values, rows, special: &[], precision: Precision::Double })
    }

    pub fn with_special(self, special: &'a [f64]) -> Result<Self> {
        ensure!(special.len() <= MAX_SPECIAL, "at most {MAX_SPECIAL} special values are allowed");
        Ok(Self { special, ..self })
    }

    pub(crate) fn n_aside(&self) -> usize {
        Aside::FIRST_SPECIAL + self.special.len()
    }

    /// The kind of [`Aside`] that `x` is, if any.
    #[inline(always)]
    pub(crate) fn aside(&self, x: f64) -> Option<usize> {
        if let Some(index) = self.special.iter().position(|&special| special == x) {
            Some(Aside::FIRST_SPECIAL + index)
        } else if x.is_finite() {
            None
        } else if x.is_nan() {
            Some(Aside::MISSING)
        } else {
            Some(if x < 0.0 { Aside::MINUS_INFINITY } else { Aside::PLUS_INFINITY })
        }
    }

    #[inline(always)]
    pub(crate) fn takes_part(&self, row: usize) -> bool {
        self.aside(self.values[row]).is_none() && self.rows.weight(row) > 0.0
    }

    /// The least and greatest value that takes part in the fit.
    pub(crate) fn range(&self) -> Option<(f64, f64)> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (index, chunk) in self.values.chunks(2048).enumerate() {
            let (least, greatest) = simd::run(
                #[inline(always)]
                || {
                    let least = simd::fold_pairs(chunk, chunk, low, |x, _| x, simd::min);
                    (least, simd::fold_pairs(chunk, chunk, high, |x, _| x, simd::max))
                },
            );
            if (least, greatest) == (low, high) {
                continue;
            }
            if self.rows.weights.is_none() && self.aside(least).or(self.aside(greatest)).is_none() {
                (low, high) = (least, greatest);
                continue;
            }
            for (row, &x) in (index * 2048..).zip(chunk) {
                if self.takes_part(row) {
                    (low, high) = (simd::min(low, x), simd::max(high, x));
                }
            }
        }
        (low <= high).then_some((low + 0.0, high + 0.0))
    }
}
