//! What a method is handed: one column, reduced on demand to the form that the method needs.

use std::cell::OnceCell;
use std::rc::Rc;

use super::blocks::{Blocks, Position};
use super::buckets::{Buckets, MIN_BUCKETED_ROWS, ROWS_PER_BUCKET};
use super::column::{Aside, Column};
use super::distribution::Distribution;
use super::summary::Summary;
use crate::bins::Bins;
use crate::encode::Coder;
use crate::error::ensure;
use crate::precision::Precision;
use crate::{Context, Result, memory};

/// Past this, the class weights of the blocks outgrow the column.
const MAX_BLOCKED_CLASSES: usize = 32;
/// Blocks times classes: a table that the cache holds.
const MAX_BLOCK_COUNTS: usize = 800_000;
const CELLS_PER_BLOCK: usize = 32;
/// Bins times classes: a table of 400 MB.
const MAX_COUNTS: usize = 50_000_000;

enum Source<'a> {
    Rows(Column<'a>),
    Sorted(Rc<Summary>),
}

pub struct Sample<'a> {
    pub(crate) context: &'a Context,
    pub(crate) precision: Precision,
    source: Source<'a>,
    /// The class weights of the rows set aside, once some pass has counted them.
    aside: Option<Vec<f64>>,
    range: OnceCell<Option<(f64, f64)>>,
    distribution: OnceCell<Distribution>,
}

impl<'a> Sample<'a> {
    pub fn of_column(column: Column<'a>, context: &'a Context) -> Self {
        Self::new(Source::Rows(column), column.precision, context)
    }

    pub fn of_summary(summary: Summary, precision: Precision, context: &'a Context) -> Self {
        Self::new(Source::Sorted(Rc::new(summary)), precision, context)
    }

    fn new(source: Source<'a>, precision: Precision, context: &'a Context) -> Self {
        Self {
            context,
            precision,
            source,
            aside: None,
            range: OnceCell::new(),
            distribution: OnceCell::new(),
        }
    }

    pub(crate) fn n_classes(&self) -> usize {
        match &self.source {
            Source::Rows(column) => column.rows.n_classes,
            Source::Sorted(summary) => summary.n_classes,
        }
    }

    /// The least and greatest value, unless no row takes part in the fit.
    pub(crate) fn range(&self) -> Option<(f64, f64)> {
        match &self.source {
            Source::Rows(column) => *self.range.get_or_init(|| column.range()),
            Source::Sorted(cells) => Some((*cells.lows.first()?, cells.high(cells.len() - 1))),
        }
    }

    pub(crate) fn summary(&mut self) -> Result<Rc<Summary>> {
        let summary = match &self.source {
            Source::Rows(column) => Rc::new(Summary::of(*column, self.context)?),
            Source::Sorted(summary) => summary.clone(),
        };
        self.source = Source::Sorted(summary.clone());
        Ok(summary)
    }

    pub(crate) fn distribution(&self) -> Result<&Distribution> {
        let found = match &self.source {
            Source::Rows(column) => {
                let found = Distribution::of_column(*column, self.context)?;
                self.range.get_or_init(|| Some((*found.values.first()?, *found.values.last()?)));
                found
            }
            Source::Sorted(summary) => Distribution::of_summary(summary.clone()),
        };
        Ok(self.distribution.get_or_init(|| found))
    }

    /// Blocks of the summary, if there is one by now, and otherwise of the unsorted rows.
    ///
    /// Smaller blocks cost more to count and less to open; `max_blocks` may be exceeded.
    pub(crate) fn blocks(&mut self, max_blocks: usize) -> Result<Blocks<'a>> {
        self.blocks_of(ROWS_PER_BUCKET, max_blocks)
    }

    /// For a search that opens many.
    pub(crate) fn small_blocks(&mut self) -> Result<Blocks<'a>> {
        self.blocks_of(ROWS_PER_BUCKET / 2, usize::MAX)
    }

    fn blocks_of(&mut self, rows_per_block: usize, max_blocks: usize) -> Result<Blocks<'a>> {
        if let Source::Rows(column) = self.source
            && column.values.len() >= MIN_BUCKETED_ROWS
            && let Some(summary) = Summary::of_few_values(column, self.context)?
        {
            self.source = Source::Sorted(Rc::new(summary));
        }
        let blocked = !self.context.plain && self.n_classes() <= MAX_BLOCKED_CLASSES;
        let blocks = match self.source {
            Source::Rows(column) if blocked && column.values.len() >= MIN_BUCKETED_ROWS => {
                let most = max_blocks.min(MAX_BLOCK_COUNTS / self.n_classes());
                let most = most.min(column.values.len() / rows_per_block);
                let (buckets, counts) = Buckets::with_counts(column, most, self.context)?;
                Blocks::of_buckets(buckets, counts)
            }
            _ if blocked => Blocks::of_summary(self.summary()?, CELLS_PER_BLOCK),
            _ => None,
        };
        let blocks = match blocks {
            Some(blocks) => blocks,
            None => Blocks::single(self.summary()?),
        };
        self.aside = Some(memory::copy(&blocks.cells().aside));
        Ok(blocks)
    }

    /// Bins that are cut at increasing positions.
    pub(crate) fn cut_blocks(&self, blocks: &mut Blocks, at: &[Position]) -> Result<Bins> {
        let mut cuts = memory::with_capacity(at.len());
        for &position in at {
            let (lower, upper) = blocks.gap(position)?;
            cuts.push(self.precision.cut_between(lower, upper));
        }
        self.bins_of_blocks(blocks, at, cuts)
    }

    /// Bins with these cuts, which lie at these positions.
    pub(crate) fn bins_of_blocks(
        &self,
        blocks: &mut Blocks,
        at: &[Position],
        cuts: Vec<f64>,
    ) -> Result<Bins> {
        self.ensure_room(at.len() + 1)?;
        let mut counts = memory::with_capacity((at.len() + 1) * blocks.n_classes);
        let mut rest = blocks.whole();
        for &position in at {
            counts.extend(blocks.counts(&(rest.start..position)));
            rest.start = position;
        }
        counts.extend(blocks.counts(&rest));
        if let Some(range) = blocks.range_if_cheap()? {
            self.range.get_or_init(|| Some(range));
        }
        Ok(Bins { counts: Some(counts), ..Bins::crisp(cuts) })
    }

    /// Bins that start at these cells of the summary, after the first.
    pub(crate) fn cut_cells(&mut self, starts: impl IntoIterator<Item = usize>) -> Result<Bins> {
        let summary = self.summary()?;
        let cut = |cell| self.precision.cut_between(summary.high(cell - 1), summary.lows[cell]);
        let mut edges = vec![0];
        memory::extend(&mut edges, starts);
        let cuts = memory::collect(edges[1..].iter().copied().map(cut));
        self.ensure_room(edges.len())?;
        self.aside = Some(memory::copy(&summary.aside));
        Ok(Bins { counts: Some(counts_from(&summary, edges)), ..Bins::crisp(cuts) })
    }

    fn ensure_room(&self, n_bins: usize) -> Result<()> {
        let n_classes = self.n_classes();
        ensure!(
            n_bins.saturating_mul(n_classes) <= MAX_COUNTS,
            "{n_bins} bins by {n_classes} classes is over the limit of {MAX_COUNTS} counts; \
             ask for fewer bins"
        );
        Ok(())
    }

    /// Fills in `bins.counts` and returns the class weights of the rows set aside.
    pub(crate) fn tally(self, bins: &mut Bins) -> Result<Vec<f64>> {
        if let (Some(_), Some(aside)) = (&bins.counts, &self.aside) {
            return Ok(memory::copy(aside));
        }
        self.ensure_room(bins.cuts.len() + 1)?;
        let thresholds = bins.thresholds();
        let (counts, aside) = match &self.source {
            Source::Rows(column) => match self.distribution.get() {
                Some(data) if holds_all(data, column) => {
                    (data.weights_between(&thresholds), vec![0.0; column.n_aside()])
                }
                _ => tally_rows(column, thresholds, self.context)?,
            },
            Source::Sorted(summary) => {
                let mut edges = vec![0];
                memory::extend(
                    &mut edges,
                    thresholds.iter().map(|&threshold| summary.cells_below(threshold)),
                );
                (counts_from(summary, edges), memory::copy(&summary.aside))
            }
        };
        bins.counts = Some(counts);
        Ok(aside)
    }
}

/// The class weights of the bins that start at these cells.
fn counts_from(summary: &Summary, mut edges: Vec<usize>) -> Vec<f64> {
    memory::push(&mut edges, summary.len());
    let mut counts = memory::filled(0.0, (edges.len() - 1) * summary.n_classes);
    for (edge, counts) in edges.windows(2).zip(counts.chunks_mut(summary.n_classes)) {
        summary.add_counts(edge[0]..edge[1], counts);
    }
    counts
}

/// Whether the rows have no classes or weights, and none is set aside.
fn holds_all(data: &Distribution, column: &Column) -> bool {
    let are_alike = column.rows.n_classes == 1 && column.rows.weights().is_none();
    are_alike && data.total_weight() == column.values.len() as f64
}

fn tally_rows(
    column: &Column,
    thresholds: Vec<f64>,
    context: &Context,
) -> Result<(Vec<f64>, Vec<f64>)> {
    const CHUNK: usize = 4096;
    const FEW_COUNTS: usize = 64;
    let (n_bins, rows) = (thresholds.len() + 1, column.rows);
    let code = |kind: usize| (n_bins + kind) as u32;
    let special = column.special.iter().zip(Aside::FIRST_SPECIAL..);
    let exact = special.map(|(&x, kind)| (x, code(kind))).collect();
    // Infinite values fall in the outer bins, as they do when a column is encoded.
    let coder = Coder { thresholds, missing: code(Aside::MISSING), exact };

    let mut table = memory::filled(0.0, (n_bins + column.n_aside()) * rows.n_classes);
    let (mut narrow, mut wide) = (Vec::<u8>::new(), Vec::<u32>::new());
    for (index, values) in column.values.chunks(CHUNK).enumerate() {
        if index % 16 == 15 {
            context.check()?;
        }
        if table.len() <= FEW_COUNTS && rows.weights().is_none() {
            narrow.resize(values.len(), 0);
            coder.encode(values, &mut narrow);
            rows.tally_few(index * CHUNK, &mut narrow, &mut table);
        } else {
            wide.resize(values.len(), 0);
            coder.encode(values, &mut wide);
            rows.tally(index * CHUNK, &wide, &mut table);
        }
    }
    let aside = memory::copy(&table[n_bins * rows.n_classes..]);
    table.truncate(n_bins * rows.n_classes);
    Ok((table, aside))
}
