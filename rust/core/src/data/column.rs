//! The raw rows of one column.

use crate::error::ensure;
use crate::precision::Precision;
use crate::simd::{self, replace_where};
use crate::{Context, Result, memory};

/// The kinds of rows that take no part in choosing cuts, as rows of a table of class weights.
pub struct Aside;

impl Aside {
    pub const MINUS_INFINITY: usize = 0;
    pub const PLUS_INFINITY: usize = 1;
    pub const MISSING: usize = 2;
    pub const FIRST_SPECIAL: usize = 3;
}

const MAX_SPECIAL: usize = 1000;
/// How many rows a pass over the column may move between checks for a request to stop.
pub(super) const ROWS_PER_CHECK: usize = 1 << 20;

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
        let last = simd::run(
            #[inline(always)]
            || labels.unwrap_or_default().iter().fold(0, |last, &label| last.max(label)),
        );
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

    pub(super) fn without_classes(self) -> Self {
        Self { weights: self.weights, ..Self::default() }
    }

    pub(crate) fn ensure_len(&self, n: usize) -> Result<()> {
        ensure!(
            self.labels.is_none_or(|labels| labels.len() == n)
                && self.weights.is_none_or(|weights| weights.len() == n),
            "labels and weights must have one entry for each of the {n} rows"
        );
        Ok(())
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

    /// The class weights of each group in turn.
    pub(crate) fn class_weights<G: Copy + Into<u32>>(
        &self,
        groups: &[G],
        n_groups: usize,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut table = memory::filled(0.0, n_groups * self.n_classes);
        for (index, groups) in groups.chunks(ROWS_PER_CHECK).enumerate() {
            context.check()?;
            self.tally(index * ROWS_PER_CHECK, groups, &mut table);
        }
        Ok(table)
    }

    /// Adds each row's weight, from `first_row` on, to `table[group][class]`.
    pub(crate) fn tally<G: Copy + Into<u32>>(
        &self,
        first_row: usize,
        groups: &[G],
        table: &mut [f64],
    ) {
        let n_classes = self.n_classes;
        if let (Some(labels), None) = (self.labels, self.weights) {
            for (&group, &class) in groups.iter().zip(&labels[first_row..]) {
                table[group.into() as usize * n_classes + usize::from(class)] += 1.0;
            }
            return;
        }
        for (row, &group) in (first_row..).zip(groups) {
            let start = group.into() as usize * n_classes;
            table[start + usize::from(self.class(row))] += self.weight(row);
        }
    }

    /// As [`Self::tally`] where every weight is 1: whole numbers take half the cache.
    pub(crate) fn count(&self, first_row: usize, groups: &[u16], table: &mut [u32]) {
        let n_classes = self.n_classes;
        match self.labels {
            None => groups.iter().for_each(|&group| table[usize::from(group) * n_classes] += 1),
            Some(labels) => {
                for (&group, &class) in groups.iter().zip(&labels[first_row..]) {
                    table[usize::from(group) * n_classes + usize::from(class)] += 1;
                }
            }
        }
    }

    /// As [`Self::tally`] for a table of at most 256 entries, where every weight is 1.
    ///
    /// Increments of so few counters would wait on each other, so each entry is searched for.
    pub(crate) fn tally_few(&self, first_row: usize, groups: &mut [u8], table: &mut [f64]) {
        let n_classes = self.n_classes as u8;
        simd::run(
            #[inline(always)]
            || {
                if let Some(labels) = self.labels {
                    for (group, &class) in groups.iter_mut().zip(&labels[first_row..]) {
                        *group = *group * n_classes + class as u8;
                    }
                }
                let (chunks, rest) = groups.as_chunks::<64>();
                rest.iter().for_each(|&entry| table[usize::from(entry)] += 1.0);
                for (entry, total) in table.iter_mut().enumerate() {
                    let matches = |chunk: &[u8; 64]| {
                        u32::from(chunk.iter().map(|&at| u8::from(at == entry as u8)).sum::<u8>())
                    };
                    *total += f64::from(chunks.iter().map(matches).sum::<u32>());
                }
            },
        );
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
        rows.ensure_len(n)?;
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

    /// Gives each value that is set aside the group `first + its kind`.
    pub(crate) fn mark_aside(&self, values: &[f64], first: u16, groups: &mut [u16]) {
        let group = |kind: usize| first + kind as u16;
        simd::run(
            #[inline(always)]
            || {
                if values.iter().fold(false, |any, x| any | !x.is_finite()) {
                    replace_where(values, groups, f64::is_nan, group(Aside::MISSING));
                    replace_where(values, groups, |x| x > f64::MAX, group(Aside::PLUS_INFINITY));
                    replace_where(values, groups, |x| x < f64::MIN, group(Aside::MINUS_INFINITY));
                }
                for (index, &special) in self.special.iter().enumerate().rev() {
                    let of_special = group(Aside::FIRST_SPECIAL + index);
                    replace_where(values, groups, |x| x == special, of_special);
                }
            },
        );
    }

    #[inline(always)]
    pub(crate) fn takes_part(&self, row: usize) -> bool {
        self.aside(self.values[row]).is_none() && self.rows.weight(row) > 0.0
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, row: usize) {
        simd::prefetch(self.values.as_ptr().wrapping_add(row));
        if let Some(labels) = self.rows.labels {
            simd::prefetch(labels.as_ptr().wrapping_add(row));
        }
    }

    /// The least and greatest value that takes part in the fit.
    pub(crate) fn range(&self) -> Option<(f64, f64)> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (index, chunk) in self.values.chunks(2048).enumerate() {
            // Few chunks widen the range, and that is cheaper to find than by how much.
            let widened = simd::run(
                #[inline(always)]
                || {
                    let widens = chunk.iter().fold(false, |any, &x| any | (x < low) | (x > high));
                    widens.then(|| simd::extend_range(chunk, low, high))
                },
            );
            let Some((least, greatest)) = widened else { continue };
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
