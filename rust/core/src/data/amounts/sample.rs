//! What a method is handed with a continuous target, reduced on demand to the form that it needs.

use std::rc::Rc;

use super::blocks::AmountBlocks;
use super::moments::{Moments, Unit};
use super::summary::AmountSummary;
use super::target::Target;
use crate::bins::Bins;
use crate::data::blocks::Position;
use crate::data::buckets::MIN_BUCKETED_ROWS;
use crate::data::column::{Aside, Column};
use crate::data::sample::Sample;
use crate::encode::Coder;
use crate::precision::Precision;
use crate::{Context, Result, memory};

enum Source<'a> {
    Rows(Column<'a>, Target<'a>),
    /// The moments of each cell of the summary.
    Sorted(Rc<Vec<Moments>>),
}

/// Methods see all moments in a working unit, so they may rely on no unit or origin.
pub struct AmountSample<'a> {
    /// The column and its weights, for methods that need no target.
    pub(crate) values: Sample<'a>,
    source: Source<'a>,
    unit: Unit,
    /// The moments of the rows set aside, once some pass has found them.
    aside: Vec<Moments>,
    /// The moments of the bins, if the method had them at hand.
    of_bins: Option<Vec<Moments>>,
}

impl<'a> AmountSample<'a> {
    pub fn of_column(column: Column<'a>, target: Target<'a>, context: &'a Context) -> Result<Self> {
        target.ensure_rows(column.values.len())?;
        let column = Column { rows: target.rows, ..column };
        let (values, source) = (Sample::of_column(column, context), Source::Rows(column, target));
        Ok(Self { values, source, unit: target.unit, aside: Vec::new(), of_bins: None })
    }

    pub fn of_summary(
        mut summary: AmountSummary,
        precision: Precision,
        context: &'a Context,
    ) -> Self {
        let unit = summary.move_to_working_unit();
        Self::sorted(summary, unit, precision, context)
    }

    fn sorted(
        summary: AmountSummary,
        unit: Unit,
        precision: Precision,
        context: &'a Context,
    ) -> Self {
        let values = Sample::of_summary(summary.cells, precision, context);
        let source = Source::Sorted(Rc::new(summary.stats));
        Self { values, source, unit, aside: summary.aside, of_bins: None }
    }

    /// The moments of each cell of `self.values.summary()`.
    pub(crate) fn stats(&mut self) -> Result<Rc<Vec<Moments>>> {
        match self.source {
            Source::Sorted(ref stats) => Ok(stats.clone()),
            Source::Rows(column, target) => {
                let context = self.values.context;
                let summary = AmountSummary::in_working_unit(column, target, context)?;
                *self = Self::sorted(summary, self.unit, column.precision, context);
                self.stats()
            }
        }
    }

    /// As [`Sample::blocks`].
    pub(crate) fn blocks(&mut self, max_blocks: usize) -> Result<AmountBlocks<'a>> {
        if let Source::Rows(column, target) = self.source
            && column.values.len() >= MIN_BUCKETED_ROWS
            && let Some(blocks) =
                AmountBlocks::of_rows(self.values.blocks(max_blocks)?, target, self.values.context)?
        {
            return Ok(blocks);
        }
        let stats = self.stats()?;
        Ok(AmountBlocks::of_cells(self.values.blocks(max_blocks)?, stats, self.aside.clone()))
    }

    /// Bins that are cut at increasing positions.
    pub(crate) fn cut_blocks(&mut self, mut blocks: AmountBlocks, at: &[Position]) -> Result<Bins> {
        let whole = blocks.blocks.whole();
        self.of_bins = Some(blocks.between(&[&[whole.start], at, &[whole.end]].concat())?);
        self.aside = blocks.aside;
        self.values.cut_blocks(&mut blocks.blocks, at)
    }

    /// Puts each bin's moments in `bins.counts`, and returns those of the rows set aside.
    pub(crate) fn tally(mut self, bins: &mut Bins) -> Result<Vec<f64>> {
        let thresholds = bins.thresholds();
        let of_bins = match (self.of_bins, self.source) {
            (Some(of_bins), _) => of_bins,
            (None, Source::Rows(column, target)) => {
                let n_bins = thresholds.len() + 1;
                let mut table = tally_rows(column, target, thresholds, self.values.context)?;
                self.aside = table.split_off(n_bins);
                table
            }
            (None, Source::Sorted(stats)) => {
                let cells = self.values.summary()?;
                let ends = thresholds.iter().map(|&threshold| cells.cells_below(threshold));
                let mut start = 0;
                let pool_to =
                    |end| Moments::pooled(&stats[std::mem::replace(&mut start, end)..end]);
                memory::collect(ends.chain([cells.len()]).map(pool_to))
            }
        };
        let export = |all: Vec<Moments>| {
            Moments::flatten(all.into_iter().map(|moments| self.unit.undo(moments)))
        };
        bins.counts = Some(export(of_bins));
        Ok(export(self.aside))
    }
}

/// The moments of each bin, and then of each kind of row set aside.
fn tally_rows(
    column: Column,
    target: Target,
    thresholds: Vec<f64>,
    context: &Context,
) -> Result<Vec<Moments>> {
    let n_bins = thresholds.len() + 1;
    let code = |kind: usize| (n_bins + kind) as u32;
    let infinite =
        [(f64::NEG_INFINITY, Aside::MINUS_INFINITY), (f64::INFINITY, Aside::PLUS_INFINITY)];
    let kinds = column.special.iter().copied().zip(Aside::FIRST_SPECIAL..).chain(infinite);
    let exact = kinds.map(|(x, kind)| (x, code(kind))).collect();
    let coder = Coder { thresholds, missing: code(Aside::MISSING), exact };
    target.tally::<u32>(n_bins + column.n_aside(), context, |rows, codes| {
        coder.encode(&column.values[rows], codes);
    })
}
