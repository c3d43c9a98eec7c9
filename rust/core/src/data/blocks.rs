//! A column as ordered blocks whose class weights are known without looking inside.
//!
//! Searches bound what a block could offer from those weights, and open few blocks. When
//! the blocks are [`Buckets`], the rest of the column is never sorted.

use std::ops::Range;
use std::rc::Rc;

use super::buckets::Buckets;
use super::drift::{MIN_DRIFT_BLOCKS, PARTS, drift};
use super::summary::{Pool, Summary};
use crate::{Result, memory, simd};

/// A place between two cells, or an end of the column. A block's upper edge is always
/// written as the next block's `cell: 0`, so `cell > 0` implies that the block is open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub block: usize,
    pub cell: usize,
}

impl Position {
    pub fn edge(block: usize) -> Self {
        Self { block, cell: 0 }
    }
}

pub struct Blocks<'a> {
    pub n_classes: usize,
    /// The class weights below each block's lower edge, and below the end.
    below: Vec<f64>,
    /// The cells of the open blocks, in the order of opening.
    cells: Rc<Summary>,
    open: Vec<Option<Range<usize>>>,
    unsorted: Option<Unsorted<'a>>,
    /// The drifts found so far, by the middle of their stretch. The others are empty.
    drifts: Vec<Vec<[f64; 2]>>,
}

struct Unsorted<'a> {
    buckets: Buckets<'a>,
    /// Empty buckets make no block.
    bucket_of_block: Vec<usize>,
    pool: Pool,
}

impl<'a> Blocks<'a> {
    /// All cells in one block, so that no class weight is ever a difference of sums.
    pub fn single(summary: Rc<Summary>) -> Self {
        let (n_classes, all) = (summary.n_classes, 0..summary.len());
        let below = [vec![0.0; n_classes], summary.counts(all.clone())].concat();
        let open = if all.is_empty() { Vec::new() } else { vec![Some(all)] };
        Self { n_classes, below, cells: summary, open, unsorted: None, drifts: Vec::new() }
    }

    /// `None` if the weights are too unequal for [`running_sums`].
    pub fn of_summary(summary: Rc<Summary>, cells_per_block: usize) -> Option<Self> {
        let n_classes = summary.n_classes;
        let (mut table, mut open) = (Vec::new(), Vec::new());
        for start in (0..summary.len()).step_by(cells_per_block) {
            let cells = start..summary.len().min(start + cells_per_block);
            memory::resize(&mut table, (open.len() + 1) * n_classes, 0.0);
            summary.add_counts(cells.clone(), &mut table[open.len() * n_classes..]);
            memory::push(&mut open, Some(cells));
        }
        let below = running_sums(table, n_classes, 0..open.len())?;
        Some(Self { n_classes, below, cells: summary, open, unsorted: None, drifts: Vec::new() })
    }

    /// As [`Self::of_summary`]. `table` holds the class weights of each bucket, and then of the
    /// rows set aside.
    pub(super) fn of_buckets(buckets: Buckets<'a>, mut table: Vec<f64>) -> Option<Self> {
        let n_classes = buckets.column.rows.n_classes;
        let aside = table.split_off(buckets.n_buckets * n_classes);
        let bucket_of_block: Vec<usize> =
            (0..buckets.n_buckets).filter(|&bucket| buckets.size(bucket) > 0).collect();
        let mut cells = Summary::with_capacity(n_classes, aside, buckets.n_rows() / 8);
        let (mut open, mut pool) = (vec![None; bucket_of_block.len()], Pool::new(n_classes));
        // A pile's counts say all that its rows would, so its block is open from the start.
        for (bucket, value) in buckets.piles() {
            if let Ok(block) = bucket_of_block.binary_search(&bucket) {
                cells.push_counted(value, &table[bucket * n_classes..][..n_classes], &mut pool);
                open[block] = Some(cells.len() - 1..cells.len());
            }
        }
        let below = running_sums(table, n_classes, bucket_of_block.iter().copied())?;
        let (cells, unsorted) = (Rc::new(cells), Some(Unsorted { buckets, bucket_of_block, pool }));
        Some(Self { n_classes, below, cells, open, unsorted, drifts: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn whole(&self) -> Range<Position> {
        Position::edge(0)..Position::edge(self.len())
    }

    #[inline(always)]
    pub fn below(&self, block: usize) -> &[f64] {
        &self.below[block * self.n_classes..][..self.n_classes]
    }

    pub fn weight(&self, block: usize) -> f64 {
        self.below(block + 1).iter().zip(self.below(block)).map(|(end, start)| end - start).sum()
    }

    /// The [`drift`] of `size` blocks: [`MIN_DRIFT_BLOCKS`] times a power of [`PARTS`], which
    /// divides `first`. No two such stretches have the same middle.
    pub fn drift(&mut self, first: usize, size: usize) -> &[[f64; 2]] {
        let (n_classes, spacing) = (self.n_classes, MIN_DRIFT_BLOCKS / 2);
        memory::resize(&mut self.drifts, self.open.len() / spacing, Vec::new());
        let slot = (first + size / 2) / spacing;
        if self.drifts[slot].is_empty() {
            let mut parts = Vec::new();
            if size > MIN_DRIFT_BLOCKS {
                for start in (first..first + size).step_by(size / PARTS) {
                    parts.extend_from_slice(self.drift(start, size / PARTS));
                }
            }
            let below = &self.below[first * n_classes..][..(size + 1) * n_classes];
            self.drifts[slot] = drift(below, n_classes, &parts);
        }
        &self.drifts[slot]
    }

    /// The cells that [`Self::open`] and [`Self::opened`] index.
    pub fn cells(&self) -> &Summary {
        &self.cells
    }

    /// The buckets and each block's bucket, unless the blocks were made of a summary.
    pub(super) fn buckets(&mut self) -> Option<(&mut Buckets<'a>, &[usize])> {
        self.unsorted
            .as_mut()
            .map(|unsorted| (&mut unsorted.buckets, &unsorted.bucket_of_block[..]))
    }

    pub fn opened(&self, block: usize) -> Option<Range<usize>> {
        self.open[block].clone()
    }

    pub fn open(&mut self, block: usize) -> Result<Range<usize>> {
        if let (None, Some(unsorted)) = (&self.open[block], &mut self.unsorted) {
            let (cells, rows) = (Rc::make_mut(&mut self.cells), unsorted.buckets.column.rows);
            let start = cells.len();
            let items = unsorted.buckets.sorted(unsorted.bucket_of_block[block])?;
            cells.push_sorted(items, rows, &mut unsorted.pool);
            self.open[block] = Some(start..cells.len());
        }
        Ok(self.opened(block).unwrap_or_default())
    }

    /// Starts to load what a search reads next of `size` blocks: the inside of one, or else the
    /// edges of their [`PARTS`].
    #[inline(always)]
    pub fn announce(&self, first: usize, size: usize) {
        if size > 1 {
            for part in 0..PARTS {
                let edge = first + part * (size / PARTS);
                simd::prefetch(self.below.as_ptr().wrapping_add(edge * self.n_classes));
            }
        } else if let (None, Some(unsorted)) = (&self.open[first], &self.unsorted) {
            unsorted.buckets.announce(unsorted.bucket_of_block[first]);
        }
    }

    /// Opens a few blocks that are known together, without touching the rows of the others.
    pub fn open_together(&mut self, blocks: &[usize]) -> Result<()> {
        if let Some(Unsorted { buckets, bucket_of_block, .. }) = &mut self.unsorted {
            let closed = blocks.iter().filter(|&&block| self.open[block].is_none());
            buckets.pick(&closed.map(|&block| bucket_of_block[block]).collect::<Vec<_>>())?;
        }
        blocks.iter().try_for_each(|&block| self.open(block).map(drop))
    }

    /// The position below each cell of the open blocks and below each closed block, and its weight.
    pub fn visible_cells(&self) -> (Vec<Position>, Vec<f64>) {
        let (mut positions, mut weights) = (Vec::new(), Vec::new());
        for block in 0..self.len() {
            if let Some(cells) = self.opened(block) {
                memory::extend(
                    &mut positions,
                    (0..cells.len()).map(|cell| Position { block, cell }),
                );
                memory::extend(&mut weights, cells.map(|cell| self.cells.weight(cell)));
            } else {
                memory::push(&mut positions, Position::edge(block));
                memory::push(&mut weights, self.weight(block));
            }
        }
        (positions, weights)
    }

    /// The least and greatest value of the cell above a position in an open block.
    pub fn ends(&self, position: Position) -> (f64, f64) {
        let cell = self.opened(position.block).unwrap_or_default().start + position.cell;
        (self.cells.lows[cell], self.cells.high(cell))
    }

    /// For each cut, the position that has the lesser values below it.
    pub fn positions_of(&mut self, cuts: &[f64]) -> Result<Vec<Position>> {
        let Some(Unsorted { buckets, bucket_of_block, .. }) = &self.unsorted else {
            let position = |&cut| self.position_of(self.cells.cells_below(cut));
            return Ok(memory::collect(cuts.iter().map(position)));
        };
        // A cut in an empty bucket belongs to the next block, or to the last.
        let all_but_last = &bucket_of_block[..self.len().saturating_sub(1)];
        let block_of = |bucket: u16| all_but_last.partition_point(|&at| at < bucket.into());
        let blocks = memory::collect(buckets.buckets_of(cuts).into_iter().map(block_of));
        let mut closed = memory::copy(&blocks);
        closed.retain(|&block| self.open[block].is_none());
        if !closed.is_empty() {
            self.open_together(&closed)?;
        }
        Ok(memory::collect(blocks.into_iter().zip(cuts).map(|(block, &cut)| {
            let values = &self.cells.lows[self.opened(block).unwrap_or_default()];
            let cell = values.partition_point(|&value| value < cut);
            if cell < values.len() { Position { block, cell } } else { Position::edge(block + 1) }
        })))
    }

    /// The blocks that hold some of a span.
    pub fn touched_by(span: &Range<Position>) -> Range<usize> {
        span.start.block..span.end.block + usize::from(span.end.cell > 0)
    }

    /// Every position strictly inside a span.
    pub fn positions_in(&mut self, span: &Range<Position>) -> Result<Vec<Position>> {
        let mut positions = Vec::new();
        for block in Self::touched_by(span) {
            let in_block = (0..self.open(block)?.len()).map(|cell| Position { block, cell });
            memory::extend(&mut positions, in_block.filter(|&at| span.start < at && at < span.end));
        }
        Ok(positions)
    }

    /// Adds the class weights of these cells of an open block.
    fn add_cells(&self, block: usize, cells: Range<usize>, counts: &mut [f64]) {
        if let Some(open) = self.open.get(block).and_then(Option::as_ref) {
            let end = open.start + cells.end.min(open.len());
            self.cells.add_counts(open.start + cells.start..end, counts);
        }
    }

    /// The position below a cell of the summary that the blocks were made of.
    pub fn position_of(&self, cell: usize) -> Position {
        let block = self.open.partition_point(|open| open.as_ref().is_some_and(|o| o.end <= cell));
        let start = self.open.get(block).and_then(Option::as_ref).map_or(cell, |open| open.start);
        Position { block, cell: cell - start }
    }

    /// The class weights below a position.
    pub fn counts_below(&self, position: Position) -> Vec<f64> {
        let mut counts = self.below(position.block).to_vec();
        self.add_cells(position.block, 0..position.cell, &mut counts);
        counts
    }

    /// The class weights of a span. A class that is absent gets exactly 0, whatever the weights.
    pub fn counts(&self, span: &Range<Position>) -> Vec<f64> {
        let (start, end) = (span.start, span.end);
        let mut counts = vec![0.0; self.n_classes];
        if start.block == end.block {
            self.add_cells(start.block, start.cell..end.cell, &mut counts);
            return counts;
        }
        let first_whole = start.block + usize::from(start.cell > 0);
        for (class, count) in counts.iter_mut().enumerate() {
            *count = self.below(end.block)[class] - self.below(first_whole)[class];
        }
        if start.cell > 0 {
            self.add_cells(start.block, start.cell..usize::MAX, &mut counts);
        }
        self.add_cells(end.block, 0..end.cell, &mut counts);
        counts
    }

    /// The least and greatest value, if opening the outer blocks is quicker than reading all rows.
    pub fn range_if_cheap(&mut self) -> Result<Option<(f64, f64)>> {
        let is_cheap =
            self.unsorted.as_ref().is_some_and(|Unsorted { buckets, bucket_of_block, .. }| {
                let is_cheap = |block: usize| {
                    let bucket = bucket_of_block[block];
                    let is_small = buckets.size(bucket) < buckets.n_rows() / 100;
                    self.open[block].is_some() || (is_small && buckets.fetches_cheaply(bucket))
                };
                self.len().checked_sub(1).is_some_and(|last| is_cheap(0) && is_cheap(last))
            });
        if !is_cheap {
            return Ok(None);
        }
        let (first, last) = (self.open(0)?.start, self.open(self.len() - 1)?.end - 1);
        Ok(Some((self.cells.lows[first], self.cells.high(last))))
    }

    /// The data values on either side of an inner position.
    pub fn gap(&mut self, position: Position) -> Result<(f64, f64)> {
        let above = self.open(position.block)?.start + position.cell;
        let below = if position.cell > 0 { above } else { self.open(position.block - 1)?.end } - 1;
        Ok((self.cells.high(below), self.cells.lows[above]))
    }
}

/// The class weights below each of these rows of `table`, and below the end.
///
/// `None` if a weight is so small beside the sum that subtracting sums would lose it.
fn running_sums(
    mut table: Vec<f64>,
    n_classes: usize,
    increasing_rows: impl ExactSizeIterator<Item = usize>,
) -> Option<Vec<f64>> {
    const LEAST_SHARE: f64 = 1e-12;
    let (mut passed, mut lost) = (vec![0.0; n_classes], false);
    let n_blocks = increasing_rows.len();
    for (block, row) in increasing_rows.enumerate() {
        for (class, passed) in passed.iter_mut().enumerate() {
            let weight = table[row * n_classes + class];
            lost |= (weight > 0.0) & (weight < LEAST_SHARE * *passed);
            table[block * n_classes + class] = *passed;
            *passed += weight;
        }
    }
    table.truncate(n_blocks * n_classes);
    memory::extend(&mut table, passed);
    (!lost).then_some(table)
}
