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
            let (start, end, mut span) = (pair[0], pair[1], Moments::default());
            for block in Blocks::touched_by(&(start..end)) {
                let first = if block == start.block { start.cell } else { 0 };
                if first == 0 && block < end.block {
                    span = span.with(self.of_block[block]);
                    continue;
                }
                if loaded.replace(block) != Some(block) {
                    self.load(block, &mut cells)?;
                }
                let last = if block == end.block { end.cell } else { cells.len() };
                span = span.with(Moments::pooled(&cells[first..last]));
            }
            spans.push(span);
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
