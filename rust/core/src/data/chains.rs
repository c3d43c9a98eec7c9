//! Links the rows of each bucket, so that a search can fetch a few buckets without moving the rest.
//!
//! Linking a row is several times cheaper than dealing it to its region, but following a link
//! misses the cache. So chains pay only while a small part of the column is fetched.

use super::column::{Column, ROWS_PER_CHECK};
use super::sort::Keyed;
use crate::{Context, Result, memory, simd};

/// No row has this number, as a column has fewer.
const END: u32 = u32::MAX;
/// Each stretch of the column has its own chains. Following them in step overlaps their misses.
const STRETCHES: usize = 8;

pub struct Chains {
    /// For each stretch, the last row of each group.
    last: Vec<Vec<u32>>,
    /// For each row, the one before it in its group and stretch.
    previous: Vec<u32>,
    rows: Vec<u32>,
    fetched: Vec<Keyed>,
}

impl Chains {
    pub fn link(groups: &[u16], n_groups: usize, context: &Context) -> Result<Self> {
        let mut last = vec![vec![END; n_groups]; STRETCHES];
        let mut previous = memory::with_capacity(groups.len());
        for (stretch, last) in groups.chunks(groups.len().div_ceil(STRETCHES)).zip(&mut last) {
            for groups in stretch.chunks(ROWS_PER_CHECK) {
                context.check()?;
                let (first_row, last) = (previous.len(), &mut last[..]);
                previous.extend(groups.iter().enumerate().map(move |(offset, &group)| {
                    std::mem::replace(&mut last[usize::from(group)], (first_row + offset) as u32)
                }));
            }
        }
        Ok(Self { last, previous, rows: Vec::new(), fetched: Vec::new() })
    }

    /// Starts to load the first link of each of a bucket's chains.
    pub fn announce(&self, column: &Column, bucket: usize) {
        for row in self.last.iter().map(|last| last[bucket] as usize) {
            simd::prefetch(self.previous.as_ptr().wrapping_add(row));
            column.prefetch(row);
        }
    }

    /// The rows of a bucket, in no order.
    pub fn bucket(&mut self, column: &Column, bucket: usize) -> &mut [Keyed] {
        // A row's value and class are read last, so that no link waits for them.
        let announced = |row: u32| {
            simd::prefetch(self.previous.as_ptr().wrapping_add(row as usize));
            column.prefetch(row as usize);
            row
        };
        let ends = self.last.iter().map(|last| last[bucket]);
        self.rows.clear();
        self.rows.extend(ends.filter(|&row| row != END).map(announced));
        // The rows found so far are also the queue of links to follow.
        let mut followed = 0;
        while let Some(&later) = self.rows.get(followed) {
            let row = self.previous[later as usize];
            if row != END {
                memory::push(&mut self.rows, announced(row));
            }
            followed += 1;
        }
        let keyed = |&row: &u32| Keyed::of_row(column, row as usize, bucket as u16);
        self.fetched.clear();
        memory::extend(&mut self.fetched, self.rows.iter().map(keyed));
        &mut self.fetched
    }
}
