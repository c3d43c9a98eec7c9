//! A column's rows dealt into ordered buckets, each of which is sorted only on demand.

use super::Column;
use super::grid::Grid;
use super::sort::{Keyed, sort};
use crate::precision::ordered_key;
use crate::{Context, Result, simd};

const ROWS_PER_BUCKET: usize = 96;
const MAX_BUCKETS: usize = 16_384;
/// Below this, shaping a grid costs more than it saves.
pub const MIN_BUCKETED_ROWS: usize = 8192;
const ROWS_PER_CHECK: usize = 1 << 20;

pub struct Buckets<'a> {
    pub column: Column<'a>,
    context: &'a Context,
    pub n_buckets: usize,
    /// Each row's group: a bucket, then each kind of row set aside, then "has no weight".
    groups: Vec<u16>,
    sizes: Vec<u32>,
    /// The rows of the buckets dealt so far, and where each bucket's rows end.
    dealt: Vec<u32>,
    ends: Vec<Option<u32>>,
    items: Vec<Keyed>,
    spare: Vec<Keyed>,
}

impl<'a> Buckets<'a> {
    pub fn new(column: Column<'a>, context: &'a Context) -> Result<Self> {
        let n = column.values.len();
        let n_buckets =
            if n < MIN_BUCKETED_ROWS { 1 } else { MAX_BUCKETS.min(n / ROWS_PER_BUCKET) };
        let grid = Grid::new(&column, n_buckets);
        let mut groups = vec![0; n];
        for (groups, values) in
            groups.chunks_mut(ROWS_PER_CHECK).zip(column.values.chunks(ROWS_PER_CHECK))
        {
            context.check()?;
            simd::run(
                #[inline(always)]
                || {
                    for (group, &x) in groups.iter_mut().zip(values) {
                        *group = match column.aside(x) {
                            None => grid.bucket(x),
                            Some(kind) => (n_buckets + kind) as u16,
                        };
                    }
                },
            );
        }
        let weightless = n_buckets + column.n_aside();
        for (group, &weight) in groups.iter_mut().zip(column.rows.weights().unwrap_or(&[])) {
            *group = if weight > 0.0 { *group } else { weightless as u16 };
        }
        let mut sizes = vec![0; weightless + 1];
        groups.iter().for_each(|&group| sizes[usize::from(group)] += 1);
        let ends = vec![None; n_buckets];
        let (dealt, items, spare) = Default::default();
        Ok(Self { column, context, n_buckets, groups, sizes, dealt, ends, items, spare })
    }

    pub fn size(&self, bucket: usize) -> usize {
        self.sizes[bucket] as usize
    }

    /// The class weights of every bucket, and of the rows set aside.
    pub fn tally(&self) -> (Vec<f64>, Vec<f64>) {
        let n_classes = self.column.rows.n_classes;
        let mut table = vec![0.0; self.sizes.len() * n_classes];
        if n_classes == 1 && self.column.rows.weights().is_none() {
            table = self.sizes.iter().map(|&size| size.into()).collect();
        } else {
            self.column.rows.tally(0, &self.groups, &mut table);
        }
        table.truncate(table.len() - n_classes);
        let aside = table.split_off(self.n_buckets * n_classes);
        (table, aside)
    }

    /// The class weights of the rows set aside, without a table for the buckets.
    pub fn tally_aside(&self) -> Vec<f64> {
        let rows = self.column.rows;
        let kinds = self.n_buckets..self.n_buckets + self.column.n_aside();
        let mut table = vec![0.0; kinds.len() * rows.n_classes];
        if self.sizes[kinds.clone()].iter().any(|&size| size > 0) {
            for (row, &group) in self.groups.iter().enumerate() {
                if kinds.contains(&group.into()) {
                    let start = (usize::from(group) - kinds.start) * rows.n_classes;
                    table[start + usize::from(rows.class(row))] += rows.weight(row);
                }
            }
        }
        table
    }

    /// Finds the rows of these buckets in one pass, which is cheaper than dealing them all.
    pub fn deal(&mut self, buckets: impl Iterator<Item = usize>) -> Result<()> {
        const SKIP: u32 = u32::MAX;
        let mut next = vec![SKIP; self.sizes.len()];
        let mut end = self.dealt.len() as u32;
        for bucket in buckets {
            if self.ends[bucket].is_none() {
                next[bucket] = end;
                end += self.sizes[bucket];
                self.ends[bucket] = Some(end);
            }
        }
        if end as usize == self.dealt.len() {
            return Ok(());
        }
        self.dealt.resize(end as usize, 0);
        for (chunk, groups) in self.groups.chunks(ROWS_PER_CHECK).enumerate() {
            self.context.check()?;
            for (row, &group) in (chunk * ROWS_PER_CHECK..).zip(groups) {
                let slot = &mut next[usize::from(group)];
                if *slot != SKIP {
                    self.dealt[*slot as usize] = row as u32;
                    *slot += 1;
                }
            }
        }
        Ok(())
    }

    /// The bucket's rows in order of value.
    pub fn sorted(&mut self, bucket: usize) -> Result<&[Keyed]> {
        if self.ends[bucket].is_none() {
            self.deal(0..self.n_buckets)?;
        }
        let end = self.ends[bucket].unwrap_or(0) as usize;
        let column = self.column;
        let keyed = |&row: &u32| {
            let key = ordered_key(column.values[row as usize]);
            Keyed { key, row, class: column.rows.class(row as usize) }
        };
        self.items.clear();
        self.items.extend(self.dealt[end - self.sizes[bucket] as usize..end].iter().map(keyed));
        sort(&mut self.items, &mut self.spare);
        Ok(&self.items)
    }

    /// The number of rows that take part in the fit.
    pub fn n_rows(&self) -> usize {
        (0..self.n_buckets).map(|bucket| self.size(bucket)).sum()
    }

    pub fn for_each_sorted(&mut self, mut visit: impl FnMut(&[Keyed])) -> Result<()> {
        for bucket in 0..self.n_buckets {
            if bucket % 64 == 0 {
                self.context.check()?;
            }
            visit(self.sorted(bucket)?);
        }
        Ok(())
    }
}
