//! A column's rows counted in ordered buckets, each of which is sorted only on demand.

use super::chains::Chains;
use super::column::Column;
use super::grid::Grid;
use super::regions::Regions;
use super::sort::{Keyed, sort};
use crate::{Context, Result, memory};

pub const ROWS_PER_BUCKET: usize = 32;
/// A row's group must fit 16 bits.
const MAX_BUCKETS: usize = 64_000;
/// Below this, shaping a grid costs more than it saves.
pub const MIN_BUCKETED_ROWS: usize = 8192;
/// Once one row in this many has been fetched by its chain, dealing them all is cheaper.
const CHAINED_ONE_IN: usize = 4;
const ROWS_PER_TILE: usize = 2048;
const TILES_PER_CHECK: usize = 256;

pub struct Buckets<'a> {
    pub column: Column<'a>,
    context: &'a Context,
    pub n_buckets: usize,
    grid: Grid,
    /// Each row's group: a bucket, then each kind of row set aside, then "has no weight".
    groups: Vec<u16>,
    /// The number of rows below each group, and below the end.
    starts: Vec<u32>,
    /// The rows of the few buckets that were asked for ahead.
    picked: Vec<Vec<Keyed>>,
    /// How many more rows may be fetched by their chains.
    chain_budget: usize,
    chains: Option<Chains>,
    regions: Option<Regions>,
    sorted: Vec<Keyed>,
}

impl<'a> Buckets<'a> {
    pub fn new(column: Column<'a>, context: &'a Context) -> Result<Self> {
        Self::at_most(column, column.values.len() / ROWS_PER_BUCKET, context)
    }

    pub fn at_most(column: Column<'a>, max_buckets: usize, context: &'a Context) -> Result<Self> {
        let (mut buckets, mut sizes) = Self::empty(column, max_buckets, context);
        buckets.assign(|_, groups| groups.iter().for_each(|&at| sizes[usize::from(at)] += 1))?;
        buckets.set_sizes(sizes.into_iter());
        Ok(buckets)
    }

    /// At most `max_buckets`, with the class weights of each and then of the rows set aside.
    pub fn with_counts(
        column: Column<'a>,
        max_buckets: usize,
        context: &'a Context,
    ) -> Result<(Self, Vec<f64>)> {
        let (mut buckets, mut sizes) = Self::empty(column, max_buckets, context);
        let (rows, n_classes) = (column.rows, column.rows.n_classes);
        let mut counts;
        if rows.weights().is_some() {
            counts = memory::filled(0.0, sizes.len() * n_classes);
            buckets.assign(|first_row, groups| {
                groups.iter().for_each(|&group| sizes[usize::from(group)] += 1);
                rows.tally(first_row, groups, &mut counts);
            })?;
            buckets.set_sizes(sizes.into_iter());
        } else {
            let mut whole = memory::filled(0, sizes.len() * n_classes);
            buckets.assign(|first_row, groups| rows.count(first_row, groups, &mut whole))?;
            buckets.set_sizes(whole.chunks(n_classes).map(|group| group.iter().sum()));
            counts = memory::collect(whole.into_iter().map(f64::from));
        }
        counts.truncate(counts.len() - n_classes);
        Ok((buckets, counts))
    }

    /// Buckets without rows yet, and a size of 0 for each group.
    fn empty(column: Column<'a>, max_buckets: usize, context: &'a Context) -> (Self, Vec<u32>) {
        let n = column.values.len();
        let n_buckets = if n < MIN_BUCKETED_ROWS { 1 } else { max_buckets.min(MAX_BUCKETS) };
        let buckets = Self {
            column,
            context,
            n_buckets,
            grid: Grid::new(&column, n_buckets),
            groups: Vec::new(),
            starts: Vec::new(),
            picked: Vec::new(),
            chain_budget: n / CHAINED_ONE_IN,
            chains: None,
            regions: None,
            sorted: Vec::new(),
        };
        (buckets, vec![0; n_buckets + column.n_aside() + 1])
    }

    /// Finds each row's group, and calls `count(first row, groups)` while they are in the cache.
    fn assign(&mut self, mut count: impl FnMut(usize, &[u16])) -> Result<()> {
        let (column, n_buckets) = (self.column, self.n_buckets);
        let weightless = (n_buckets + column.n_aside()) as u16;
        let mut tile = [0; ROWS_PER_TILE];
        self.groups = memory::with_capacity(column.values.len());
        for (index, values) in column.values.chunks(ROWS_PER_TILE).enumerate() {
            if index % TILES_PER_CHECK == 0 {
                self.context.check()?;
            }
            let (first_row, groups) = (index * ROWS_PER_TILE, &mut tile[..values.len()]);
            self.grid.assign(values, groups);
            column.mark_aside(values, n_buckets as u16, groups);
            if let Some(weights) = column.rows.weights() {
                for (group, &weight) in groups.iter_mut().zip(&weights[first_row..]) {
                    *group = if weight > 0.0 { *group } else { weightless };
                }
            }
            count(first_row, groups);
            self.groups.extend_from_slice(groups);
        }
        Ok(())
    }

    fn set_sizes(&mut self, sizes: impl Iterator<Item = u32>) {
        let mut passed = 0;
        self.starts.push(0);
        self.starts.extend(sizes.map(|size| {
            passed += size;
            passed
        }));
    }

    /// The bucket that each of these numbers would be in, if the column held it.
    pub fn buckets_of(&self, values: &[f64]) -> Vec<u16> {
        let mut buckets = memory::filled(0, values.len());
        self.grid.assign(values, &mut buckets);
        buckets
    }

    /// The buckets that hold one value alone, each with that value.
    pub fn piles(&self) -> impl Iterator<Item = (usize, f64)> {
        let buckets = self.buckets_of(&self.grid.piles).into_iter().map(usize::from);
        buckets.zip(self.grid.piles.iter().copied())
    }

    pub fn groups(&self) -> &[u16] {
        &self.groups
    }

    /// The number of rows below each group, and below the end.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    pub fn size(&self, bucket: usize) -> usize {
        (self.starts[bucket + 1] - self.starts[bucket]) as usize
    }

    /// The number of rows that take part in the fit.
    pub fn n_rows(&self) -> usize {
        self.starts[self.n_buckets] as usize
    }

    /// The class weights of the rows set aside, without a table for the buckets.
    pub fn tally_aside(&self) -> Vec<f64> {
        let rows = self.column.rows;
        let kinds = self.n_buckets..self.n_buckets + self.column.n_aside();
        let mut table = memory::filled(0.0, kinds.len() * rows.n_classes);
        if self.starts[kinds.end] > self.starts[kinds.start] {
            for (row, &group) in self.groups.iter().enumerate() {
                if kinds.contains(&group.into()) {
                    let start = (usize::from(group) - kinds.start) * rows.n_classes;
                    table[start + usize::from(rows.class(row))] += rows.weight(row);
                }
            }
        }
        table
    }

    /// Finds the rows of a few buckets in one pass, which is cheaper than dealing them all.
    pub fn pick(&mut self, buckets: &[usize]) -> Result<()> {
        if self.regions.is_some() {
            return Ok(());
        }
        let mut wanted = vec![false; 1 << u16::BITS];
        self.picked.resize(self.n_buckets, Vec::new());
        for &bucket in buckets {
            wanted[bucket] = true;
            self.picked[bucket] = memory::with_capacity(self.size(bucket));
        }
        let mut hits = [0; ROWS_PER_TILE];
        for (index, groups) in self.groups.chunks(ROWS_PER_TILE).enumerate() {
            if index % TILES_PER_CHECK == 0 {
                self.context.check()?;
            }
            // No branch could predict which rows are wanted.
            let mut n_hits = 0;
            for (offset, &group) in (0..).zip(groups) {
                hits[n_hits % ROWS_PER_TILE] = offset as u16;
                n_hits += usize::from(wanted[usize::from(group)]);
            }
            for &offset in &hits[..n_hits] {
                let (row, group) =
                    (index * ROWS_PER_TILE + offset as usize, groups[offset as usize]);
                self.picked[usize::from(group)].push(Keyed::of_row(&self.column, row, group));
            }
        }
        Ok(())
    }

    /// Whether fetching a bucket needs no further pass over the column.
    pub fn fetches_cheaply(&self, bucket: usize) -> bool {
        self.regions.is_some() || (self.chains.is_some() && self.size(bucket) < self.chain_budget)
    }

    /// Starts to load the rows of a bucket that may be fetched soon.
    #[inline(always)]
    pub fn announce(&self, bucket: usize) {
        if let Some(chains) = &self.chains {
            chains.announce(&self.column, bucket);
        }
    }

    /// The bucket's rows in order of value.
    pub fn sorted(&mut self, bucket: usize) -> Result<&[Keyed]> {
        let (starts, size) = (&self.starts[..=self.n_buckets], self.size(bucket));
        let rows = match (self.picked.get_mut(bucket), &mut self.regions) {
            (Some(rows), _) if !rows.is_empty() => rows,
            (_, Some(regions)) => regions.bucket(bucket, starts),
            _ if size < self.chain_budget => {
                self.chain_budget -= size;
                let chains = match &mut self.chains {
                    Some(chains) => chains,
                    none => {
                        none.insert(Chains::link(&self.groups, self.starts.len(), self.context)?)
                    }
                };
                chains.bucket(&self.column, bucket)
            }
            (_, none) => {
                self.chains = None;
                let regions = Regions::deal(&self.column, &self.groups, starts, self.context)?;
                none.insert(regions).bucket(bucket, starts)
            }
        };
        Ok(sort(rows, &mut self.sorted))
    }

    pub fn for_each_sorted(&mut self, mut visit: impl FnMut(&[Keyed])) -> Result<()> {
        self.chain_budget = 0;
        for bucket in 0..self.n_buckets {
            if bucket % 128 == 0 {
                self.context.check()?;
            }
            visit(self.sorted(bucket)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::column::Rows;
    use crate::precision::from_ordered_key;

    #[test]
    fn picked_chained_and_dealt_buckets_make_up_the_sorted_column() {
        let mut random = fastrand::Rng::with_seed(0);
        let mut values: Vec<f64> = (0..20_003).map(|_| f64::from(random.u16(..9000))).collect();
        values[7] = f64::NAN;
        let context = Context::default();
        let mut buckets =
            Buckets::new(Column::new(&values, Rows::default()).unwrap(), &context).unwrap();
        buckets.pick(&[3, 400]).unwrap();

        let mut fetched = Vec::new();
        for bucket in 0..buckets.n_buckets {
            fetched.extend_from_slice(buckets.sorted(bucket).unwrap());
            assert!(bucket != 10 || (buckets.chains.is_some() && buckets.regions.is_none()));
        }
        assert!(buckets.regions.is_some());
        assert!(fetched.is_sorted_by_key(|item| item.key));
        assert!(fetched.iter().all(|item| from_ordered_key(item.key) == values[item.row as usize]));
        fetched.sort_by_key(|item| item.row);
        assert!(fetched.iter().map(|item| item.row).eq((0..20_003).filter(|&row| row != 7)));
    }
}
