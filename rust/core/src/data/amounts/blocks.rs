//! A column as ordered blocks whose moments are known without sorting their rows.

use std::rc::Rc;

use super::moments::Moments;
use super::summary::by_bucket;
use super::target::Target;
use crate::data::blocks::{Blocks, Position};
use crate::{Context, Result, memory};

/// Where the moments of a block's cells come from.
enum Inside<'a> {
    Rows(Target<'a>),
    Cells(Rc<Vec<Moments>>),
}

pub struct AmountBlocks<'a> {
    /// The same blocks with their weights alone.
    pub blocks: Blocks<'a>,
    of_block: Vec<Moments>,
    inside: Inside<'a>,
    pub(super) aside: Vec<Moments>,
}

impl<'a> AmountBlocks<'a> {
    /// `None` unless the blocks are buckets of the target's rows.
    pub(super) fn of_rows(
        mut blocks: Blocks<'a>,
        target: Target<'a>,
        context: &Context,
    ) -> Result<Option<Self>> {
        let Some((buckets, bucket_of_block)) = blocks.buckets() else { return Ok(None) };
        let (of_bucket, aside) = by_bucket(buckets, target, context)?;
        let of_block = bucket_of_block.iter().map(|&bucket| of_bucket[bucket]).collect();
        Ok(Some(Self { blocks, of_block, inside: Inside::Rows(target), aside }))
    }

    /// `stats` belong to the cells of the summary that the blocks were made of.
    pub(super) fn of_cells(
        blocks: Blocks<'a>,
        stats: Rc<Vec<Moments>>,
        aside: Vec<Moments>,
    ) -> Self {
        let cells = (0..blocks.len()).filter_map(|block| blocks.opened(block));
        let of_block = memory::collect(cells.map(|cells| Moments::pooled(&stats[cells])));
        Self { blocks, of_block, inside: Inside::Cells(stats), aside }
    }

    /// The moments between each two of these increasing positions, the column's ends included.
    pub fn between(&mut self, edges: &[Position]) -> Result<Vec<Moments>> {
        // The cells of the last block that an edge fell into.
        let (mut cells, mut loaded) = (Vec::new(), None);
        let mut spans = Vec::with_capacity(edges.len());
        for pair in edges.windows(2) {
            let (start, end) = (pair[0], pair[1]);
            let mut part_of = |block: usize, first: usize, last: Option<usize>| {
                if loaded.replace(block) != Some(block) {
                    self.load(block, &mut cells)?;
                }
                Ok(Moments::pooled(&cells[first..last.unwrap_or(cells.len())]))
            };
            if start.block == end.block && start < end {
                spans.push(part_of(start.block, start.cell, Some(end.cell))?);
                continue;
            }
            let mut span = Moments::default();
            if start.cell > 0 {
                span = part_of(start.block, start.cell, None)?;
            }
            if end.cell > 0 {
                span = span.with(part_of(end.block, 0, Some(end.cell))?);
            }
            let whole_blocks = start.block + usize::from(start.cell > 0)..end.block;
            spans.push(span.with(Moments::pooled(&self.of_block[whole_blocks])));
        }
        Ok(spans)
    }

    fn load(&mut self, block: usize, cells: &mut Vec<Moments>) -> Result<()> {
        cells.clear();
        match &self.inside {
            Inside::Cells(stats) => {
                memory::extend(cells, stats[self.blocks.open(block)?].iter().copied())
            }
            Inside::Rows(target) => {
                if let Some((buckets, bucket_of_block)) = self.blocks.buckets() {
                    target.push_sorted(buckets.sorted(bucket_of_block[block])?, cells);
                }
            }
        }
        Ok(())
    }
}
