//! A column reduced to its sorted distinct values, with a weight per class.

use std::ops::Range;

use super::buckets::Buckets;
use super::column::{Aside, Column, Rows, is_usable_weight};
use super::distinct::Distinct;
use super::sort::Keyed;
use crate::error::ensure;
use crate::precision::{from_ordered_key, ordered_key};
use crate::{Context, Result, memory};

const MIN_CELLS_IN_LANES: usize = 64;
const MAX_CLASSES_IN_LANES: usize = 8;

/// A *cell* is one distinct value or, once coarsened, a run of neighbouring values.
///
/// Class weights are sparse, so the size does not grow with the number of classes.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub n_classes: usize,
    /// Each cell's least value, increasing.
    pub lows: Vec<f64>,
    /// Each cell's greatest value, if any cell may hold several.
    pub highs: Option<Vec<f64>>,
    /// Cell `i` owns `starts[i]..starts[i + 1]` of `classes` and `weights`, in class order.
    pub starts: Vec<u32>,
    pub classes: Vec<u16>,
    pub weights: Vec<f64>,
    /// The class weights of each kind of [`Aside`].
    pub aside: Vec<f64>,
}

impl Summary {
    pub(crate) fn with_capacity(n_classes: usize, aside: Vec<f64>, capacity: usize) -> Self {
        let mut starts = memory::with_capacity(capacity + 1);
        starts.push(0);
        Self {
            n_classes,
            lows: memory::with_capacity(capacity),
            highs: None,
            starts,
            classes: memory::with_capacity(capacity),
            weights: memory::with_capacity(capacity),
            aside,
        }
    }

    pub fn of(column: Column, context: &Context) -> Result<Self> {
        Self::of_few_values(column, context)?.map_or_else(|| Self::by_sorting(column, context), Ok)
    }

    /// `None` unless the column has few enough values to be counted without sorting.
    pub(super) fn of_few_values(column: Column, context: &Context) -> Result<Option<Self>> {
        let Some(distinct) = Distinct::of(&column, context)? else { return Ok(None) };
        let (rows, n_classes) = (column.rows, column.rows.n_classes);
        let table = rows.class_weights(&distinct.codes, distinct.n_codes, context)?;
        let counts = |code: usize| &table[code * n_classes..][..n_classes];

        let mut aside = memory::filled(0.0, column.n_aside() * n_classes);
        for &(kind, code) in &distinct.aside {
            let totals = aside[kind * n_classes..].iter_mut();
            totals.zip(counts(code)).for_each(|(total, weight)| *total += weight);
        }
        let mut summary = Self::with_capacity(n_classes, aside, distinct.values.len());
        let mut pool = Pool::new(n_classes);
        for &(value, code) in &distinct.values {
            summary.push_counted(value, counts(code), &mut pool);
        }
        Ok(Some(summary))
    }

    fn by_sorting(column: Column, context: &Context) -> Result<Self> {
        let mut buckets = Buckets::new(column, context)?;
        let (n_classes, aside) = (column.rows.n_classes, buckets.tally_aside());
        let mut summary = Self::with_capacity(n_classes, aside, buckets.n_rows());
        let mut pooled = Pool::new(n_classes);
        buckets.for_each_sorted(|items| summary.push_sorted(items, column.rows, &mut pooled))?;
        Ok(summary)
    }

    /// Checks a summary that was put together outside this crate.
    pub fn checked(self) -> Result<Self> {
        let n_aside = self.aside.len() / self.n_classes.max(1);
        let sized = self.starts.len() == self.len() + 1
            && self.highs.as_ref().is_none_or(|highs| highs.len() == self.len())
            && self.starts[0] == 0
            && self.starts.is_sorted_by(|a, b| a < b)
            && self.starts[self.len()] as usize == self.classes.len()
            && self.classes.len() == self.weights.len()
            && n_aside >= Aside::FIRST_SPECIAL
            && n_aside * self.n_classes == self.aside.len();
        ensure!(sized, "the summary's arrays do not fit together");
        let sound = |cell: usize| {
            (self.lows[cell].is_finite() && self.high(cell).is_finite())
                && self.lows[cell] <= self.high(cell)
                && (cell == 0 || self.high(cell - 1) < self.lows[cell])
                && self.classes[self.entry_range(cell..cell + 1)].is_sorted_by(|a, b| a < b)
        };
        ensure!((0..self.len()).all(sound), "the summary's cells are not finite and in order");
        // A cell adds up rows, so it may outweigh any one of them.
        let usable = |(class, weight): (usize, f64)| {
            class < self.n_classes && (is_usable_weight(weight) || is_usable_weight(weight / 1e20))
        };
        ensure!(self.entries(0..self.len()).all(usable), "the summary has a bad class or weight");
        Ok(self)
    }

    pub fn len(&self) -> usize {
        self.lows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lows.is_empty()
    }

    pub fn high(&self, cell: usize) -> f64 {
        self.highs.as_ref().unwrap_or(&self.lows)[cell]
    }

    /// The one value that stands for a cell.
    pub fn value(&self, cell: usize) -> f64 {
        self.highs.as_ref().map_or(self.lows[cell], |highs| self.lows[cell].midpoint(highs[cell]))
    }

    #[inline(always)]
    fn entry_range(&self, cells: Range<usize>) -> Range<usize> {
        self.starts[cells.start] as usize..self.starts[cells.end] as usize
    }

    /// The classes and weights of these cells, cell after cell.
    #[inline(always)]
    pub fn entries(
        &self,
        cells: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, f64)> + ExactSizeIterator {
        let range = self.entry_range(cells);
        let classes = self.classes[range.clone()].iter().map(|&class| class.into());
        classes.zip(self.weights[range].iter().copied())
    }

    pub fn weight(&self, cell: usize) -> f64 {
        self.weights[self.entry_range(cell..cell + 1)].iter().sum()
    }

    pub fn add_counts(&self, cells: Range<usize>, counts: &mut [f64]) {
        if cells.len() < MIN_CELLS_IN_LANES || self.n_classes > MAX_CLASSES_IN_LANES {
            return self.entries(cells).for_each(|(class, weight)| counts[class] += weight);
        }
        // Adding to one place in memory would make each entry wait for the one before.
        let mut lanes = [[0.0; MAX_CLASSES_IN_LANES]; 8];
        for (at, (class, weight)) in self.entries(cells).enumerate() {
            lanes[at % 8][class % MAX_CLASSES_IN_LANES] += weight;
        }
        for (class, count) in counts.iter_mut().enumerate().take(self.n_classes) {
            *count += lanes.iter().map(|lane| lane[class]).sum::<f64>();
        }
    }

    pub fn counts(&self, cells: Range<usize>) -> Vec<f64> {
        let mut counts = vec![0.0; self.n_classes];
        self.add_counts(cells, &mut counts);
        counts
    }

    /// The number of cells whose value is below `x`.
    pub fn cells_below(&self, x: f64) -> usize {
        let reached = self.lows.partition_point(|&low| low < x);
        reached - usize::from(reached > 0 && self.value(reached - 1) >= x)
    }

    /// Appends rows that are in order of value.
    pub(super) fn push_sorted(&mut self, items: &[Keyed], rows: Rows, pool: &mut Pool) {
        if items.is_sorted_by(|a, b| a.key < b.key) {
            let end = self.classes.len() as u32;
            memory::extend(&mut self.lows, items.iter().map(|item| from_ordered_key(item.key)));
            memory::extend(&mut self.starts, end + 1..end + 1 + items.len() as u32);
            memory::extend(&mut self.classes, items.iter().map(|item| item.class));
            memory::extend(
                &mut self.weights,
                items.iter().map(|item| rows.weight(item.row as usize)),
            );
            return;
        }
        for equal in items.chunk_by(|a, b| a.key == b.key) {
            equal.iter().for_each(|item| pool.add(item.class, rows.weight(item.row as usize)));
            self.push_cell(from_ordered_key(equal[0].key), pool);
        }
    }

    /// Appends a value with these class weights, unless it has none.
    pub(super) fn push_counted(&mut self, value: f64, counts: &[f64], pool: &mut Pool) {
        let present = counts.iter().enumerate().filter(|&(_, &weight)| weight > 0.0);
        present.for_each(|(class, &weight)| pool.add(class as u16, weight));
        if !pool.present.is_empty() {
            self.push_cell(value, pool);
        }
    }

    fn push_cell(&mut self, low: f64, pool: &mut Pool) {
        pool.present.sort_unstable();
        for class in pool.present.drain(..) {
            memory::push(&mut self.classes, class);
            memory::push(&mut self.weights, std::mem::take(&mut pool.weights[usize::from(class)]));
        }
        memory::push(&mut self.lows, low);
        memory::push(&mut self.starts, self.classes.len() as u32);
    }

    /// One cell for each of these spans of cells, with only its least value, and no rows aside.
    pub(crate) fn pooled(&self, spans: impl ExactSizeIterator<Item = Range<usize>>) -> Self {
        let mut pooled = Self::with_capacity(self.n_classes, Vec::new(), spans.len());
        let mut pool = Pool::new(self.n_classes);
        for span in spans {
            let low = self.lows[span.start];
            self.entries(span).for_each(|(class, weight)| pool.add(class as u16, weight));
            pooled.push_cell(low, &mut pool);
        }
        pooled
    }

    /// Joins summaries of the same column and classes into at most `max_cells` cells.
    ///
    /// Values share a cell when their ordered bits agree except for the last `dropped_bits`.
    /// That number, the most of any part, grows until the cells fit, and is returned. Both
    /// results depend only on the rows, not on how they were split among the parts.
    pub fn merge(parts: &[Self], dropped_bits: u32, max_cells: usize) -> Result<(Self, u32)> {
        let alike = |part: &Self| {
            (part.n_classes, part.aside.len()) == (parts[0].n_classes, parts[0].aside.len())
        };
        ensure!(
            !parts.is_empty() && parts.iter().all(alike),
            "summaries must share their classes and special values"
        );
        ensure!(max_cells >= 2 && dropped_bits < 64, "a summary needs room for two cells");
        let mut cells = memory::with_capacity(parts.iter().map(Self::len).sum());
        for part in parts {
            cells.extend((0..part.len()).map(|cell| (ordered_key(part.lows[cell]), part, cell)));
        }
        // The stable sort merges the parts' runs in linear time.
        if parts.len() > 1 {
            memory::prepaid(size_of_val(&cells[..]), || cells.sort_by_key(|(key, ..)| *key));
        }

        let mut gaps_by_top_bit = [0; 64];
        for pair in cells.windows(2) {
            if let Some(bit) = (pair[0].0 ^ pair[1].0).checked_ilog2() {
                gaps_by_top_bit[bit as usize] += 1;
            }
        }
        let n_cells = |bits: u32| 1 + gaps_by_top_bit[bits as usize..].iter().sum::<usize>();
        let bits = (dropped_bits..63).find(|&bits| n_cells(bits) <= max_cells).unwrap_or(63);

        let aside = (0..parts[0].aside.len()).map(|at| parts.iter().map(|p| p.aside[at]).sum());
        let mut merged =
            Self::with_capacity(parts[0].n_classes, memory::collect(aside), n_cells(bits));
        let (mut highs, mut pool) =
            (memory::with_capacity(n_cells(bits)), Pool::new(merged.n_classes));
        for shared in cells.chunk_by(|a, b| a.0 >> bits == b.0 >> bits) {
            let mut high = f64::MIN;
            for &(_, part, cell) in shared {
                part.entries(cell..cell + 1).for_each(|(class, w)| pool.add(class as u16, w));
                high = high.max(part.high(cell));
            }
            merged.push_cell(from_ordered_key(shared[0].0), &mut pool);
            highs.push(high);
        }
        merged.highs = (highs != merged.lows).then_some(highs);
        Ok((merged, bits))
    }
}

/// Adds up the class weights of one cell, at a cost that does not grow with the classes.
pub(super) struct Pool {
    weights: Vec<f64>,
    present: Vec<u16>,
}

impl Pool {
    pub fn new(n_classes: usize) -> Self {
        Self { weights: vec![0.0; n_classes], present: Vec::new() }
    }

    #[inline(always)]
    fn add(&mut self, class: u16, weight: f64) {
        let total = &mut self.weights[usize::from(class)];
        if *total == 0.0 {
            self.present.push(class);
        }
        *total += weight;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summarize(values: &[f64], labels: &[u16]) -> Summary {
        let column = Column::new(values, Rows::new(Some(labels), 2, None).unwrap()).unwrap();
        Summary::of(column, &Context::default()).unwrap()
    }

    #[test]
    fn equal_values_share_a_cell_and_gaps_are_set_aside() {
        let summary = summarize(&[2.0, -0.0, f64::NAN, 0.0, 2.0], &[1, 1, 1, 0, 1]);
        assert_eq!(summary.lows, [0.0, 2.0]);
        assert_eq!(summary.entries(0..2).collect::<Vec<_>>(), [(0, 1.0), (1, 1.0), (1, 2.0)]);
        assert_eq!(summary.aside, [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    }

    #[test]
    fn merging_coarsened_halves_equals_coarsening_the_whole() {
        let mut random = fastrand::Rng::with_seed(0);
        let values: Vec<f64> = (0..20_000).map(|_| random.f64() - 0.3).collect();
        let labels: Vec<u16> = values.iter().map(|_| random.u16(..2)).collect();
        let coarse = |rows: Range<usize>| {
            Summary::merge(&[summarize(&values[rows.clone()], &labels[rows])], 0, 500).unwrap()
        };
        let ((a, a_bits), (b, b_bits)) = (coarse(0..3000), coarse(3000..20_000));
        assert_eq!(Summary::merge(&[b, a], a_bits.max(b_bits), 500).unwrap(), coarse(0..20_000));
    }
}
