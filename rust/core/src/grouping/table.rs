//! Class weights by level, or by any set of levels.

use crate::memory;

pub struct Table {
    pub n_classes: usize,
    pub counts: Vec<f64>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.counts.len() / self.n_classes
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.counts[row * self.n_classes..][..self.n_classes]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.counts[row * self.n_classes..][..self.n_classes]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.counts.chunks_exact(self.n_classes)
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.row(row).iter().sum()
    }

    pub fn totals(&self) -> Vec<f64> {
        self.pooled(&memory::filled(0, self.len())).counts
    }

    /// A row for each group, where row `i` belongs to `groups[i]`.
    pub fn pooled(&self, groups: &[usize]) -> Self {
        let n_groups = groups.iter().max().map_or(0, |last| last + 1);
        let mut pooled = Self { counts: memory::filled(0.0, n_groups * self.n_classes), ..*self };
        for (counts, &group) in self.rows().zip(groups) {
            add(pooled.row_mut(group), counts);
        }
        pooled
    }
}

pub fn add(totals: &mut [f64], counts: &[f64]) {
    totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
}

/// Numbers the distinct groups from 0, in order of first appearance.
pub fn numbered(mut groups: Vec<usize>) -> Vec<usize> {
    let mut numbers = memory::filled(None, groups.iter().max().map_or(0, |last| last + 1));
    let mut n_seen = 0;
    for group in &mut groups {
        *group = *numbers[*group].get_or_insert(n_seen);
        n_seen = n_seen.max(*group + 1);
    }
    groups
}

/// The group of each item, given each item's set and each set's group.
pub fn through(set_of_item: &[usize], group_of_set: &[usize]) -> Vec<usize> {
    memory::collect(set_of_item.iter().map(|&set| group_of_set[set]))
}
