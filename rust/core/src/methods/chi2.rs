//! Chi2: ChiMerge on every column, as far as the columns together still tell the classes apart.
//!
//! Liu and Setiono, "Chi2: feature selection and discretization of numeric attributes", 1995.
//!
//! [`Chi2`] gives one column its first cells, and [`join_cells`] joins those of all columns.

use serde::Deserialize;

use super::chimerge::PairChiSquare;
use crate::bins::Bins;
use crate::data::{Column, Rows, Sample, Summary};
use crate::error::ensure;
use crate::parameters::Limits;
use crate::search::merge::Intervals;
use crate::search::{TIE, n_present};
use crate::special_functions::chi2_threshold;
use crate::{Context, Result, memory};

const FIRST_ALPHA: f64 = 0.5;
/// The factor by which each round raises the threshold.
const GROWTH: f64 = 1.5;

#[derive(Debug, Deserialize)]
pub struct Chi2 {
    min_expected: f64,
    #[serde(default)]
    limits: Limits,
}

impl Chi2 {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let summary = sample.summary()?;
        let min_weight = self.limits.min_weight(summary.weights.iter().sum());
        let mut starts = memory::collect(0..summary.len());
        if min_weight > 0.0 || summary.len() > self.limits.max_bins() {
            let loss = PairChiSquare::new(self.min_expected);
            let mut intervals = Intervals::new(&summary, loss, sample.context);
            intervals.merge_undersized(min_weight)?;
            intervals.merge_while(|merge| merge.n_bins > self.limits.max_bins())?;
            starts = memory::collect(intervals.spans().map(|span| span.start));
        }
        memory::push(&mut starts, summary.len());
        // Joining rows of one class confuses none of them, whatever the other columns hold.
        let is_mixed = |pair: &&[usize]| {
            let mut classes = summary.entries(pair[0]..pair[2]).map(|(class, _)| class);
            let first = classes.next();
            classes.any(|class| Some(class) != first)
        };
        sample.cut_cells(starts.windows(3).filter(is_mixed).map(|pair| pair[1]))
    }
}

/// One column's cell in each row. Codes from `n_cells` on, such as that of a missing value,
/// tell rows apart but are never joined.
pub struct Cells<'a> {
    pub codes: &'a [u32],
    pub n_cells: usize,
}

/// The bin of each cell, in each column.
pub fn join_cells(
    columns: &[Cells],
    rows: Rows,
    max_inconsistency: f64,
    min_expected: f64,
    context: &Context,
) -> Result<Vec<Vec<u32>>> {
    let n_rows = columns.first().map_or(0, |column| column.codes.len());
    ensure!(columns.iter().all(|column| column.codes.len() == n_rows), "columns differ in length");
    rows.ensure_len(n_rows)?;
    let mut ladders = context.map(columns.iter().enumerate().collect(), |(position, cells)| {
        Ladder::new(position, cells, rows, min_expected, context)
    })?;

    let takes_part = |&row: &usize| {
        rows.weight(row) > 0.0
            && columns.iter().any(|column| (column.codes[row] as usize) < column.n_cells)
    };
    let mut patterns = memory::collect((0..n_rows).filter(takes_part).map(|row| Pattern {
        key: 0,
        class: rows.class(row),
        row: row as u32,
        weight: rows.weight(row),
    }));
    for (position, column) in columns.iter().enumerate() {
        context.check()?;
        for pattern in &mut patterns {
            let of_column = fingerprint(position, column.codes[pattern.row as usize] as usize);
            pattern.key = pattern.key.wrapping_add(of_column);
        }
    }
    let total: f64 = patterns.iter().map(|pattern| pattern.weight).sum();
    let limit = inconsistency(&mut patterns).max(max_inconsistency * total) + TIE * total;
    let mut search = Search { patterns, trial: Vec::new(), limit, context };

    let mut round = 1;
    while ladders.iter().any(Ladder::is_active) && search.advance(&mut ladders, round)? {
        round += 1;
    }
    while ladders.iter().any(Ladder::is_active) {
        for ladder in ladders.iter_mut().filter(|ladder| ladder.is_active()) {
            ladder.is_frozen = !search.advance(std::slice::from_mut(ladder), round)?;
        }
        round += 1;
    }
    Ok(ladders.iter().map(Ladder::bins).collect())
}

/// One column's bins after each round. ChiMerge takes its pairs in an order that does not depend
/// on the threshold, so one run down to a single bin gives them all.
struct Ladder<'a> {
    position: usize,
    codes: &'a [u32],
    /// For each cell but the first, the round from 1 on in which it joins the one on its left.
    joins_in: Vec<u16>,
    last_round: u16,
    round: u16,
    is_frozen: bool,
}

impl<'a> Ladder<'a> {
    fn new(
        position: usize,
        &Cells { codes, n_cells }: &Cells<'a>,
        rows: Rows,
        min_expected: f64,
        context: &Context,
    ) -> Result<Self> {
        let value = |&code: &u32| if (code as usize) < n_cells { code.into() } else { f64::NAN };
        let values = memory::collect(codes.iter().map(value));
        let summary = Summary::of(Column::new(&values, rows)?, context)?;
        let (mut joins_in, mut round) = (memory::filled(1, n_cells), 1);
        let n_classes = n_present(&summary.counts(0..summary.len()));
        if n_classes > 1 {
            let mut threshold = chi2_threshold(FIRST_ALPHA, n_classes as f64 - 1.0);
            let mut intervals = Intervals::new(&summary, PairChiSquare::new(min_expected), context);
            intervals.merge_while(|merge| {
                while merge.loss > threshold {
                    (round, threshold) = (round + 1, threshold * GROWTH);
                }
                joins_in[summary.lows[merge.boundary] as usize] = round;
                true
            })?;
        }
        let last_round = if n_cells > 1 { round } else { 0 };
        Ok(Self { position, codes, joins_in, last_round, round: 0, is_frozen: false })
    }

    fn is_active(&self) -> bool {
        !self.is_frozen && self.round < self.last_round
    }

    /// The first cell of each cell's bin.
    fn firsts(&self, round: u16) -> impl Iterator<Item = usize> {
        self.joins_in.iter().enumerate().scan(0, move |first, (cell, &joins_in)| {
            *first = if joins_in > round { cell } else { *first };
            Some(*first)
        })
    }

    /// What going on to `round` adds to the key of a row in each cell, unless it changes none.
    fn key_changes(&self, round: u16) -> Option<Vec<u64>> {
        let change = |(old, new)| {
            fingerprint(self.position, new).wrapping_sub(fingerprint(self.position, old))
        };
        let changes = memory::collect(self.firsts(self.round).zip(self.firsts(round)).map(change));
        changes.iter().any(|&change| change != 0).then_some(changes)
    }

    fn bins(&self) -> Vec<u32> {
        memory::collect(self.firsts(self.round).enumerate().scan(0, |bin, (cell, first)| {
            *bin += u32::from(cell > 0 && cell == first);
            Some(*bin)
        }))
    }
}

/// The rows of one class that have the same bin in every column.
#[derive(Clone, Copy)]
struct Pattern {
    /// The sum of the bins' fingerprints, so that a change to one column costs one addition.
    /// Two patterns share a key by chance once in 2⁶⁴.
    key: u64,
    class: u16,
    /// One of the rows. Bins only grow, so it stands for the others from now on.
    row: u32,
    weight: f64,
}

/// Scatters a bin, named by its column and first cell, over 64 bits.
fn fingerprint(position: usize, cell: usize) -> u64 {
    let multipliers = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];
    multipliers.iter().fold(((position as u64 + 1) << 32) | cell as u64, |bits, &multiplier| {
        let product = bits.wrapping_mul(multiplier);
        product ^ (product >> 29)
    })
}

/// Pools equal patterns, and gives the weight of the rows outside their bins' majority.
fn inconsistency(patterns: &mut Vec<Pattern>) -> f64 {
    patterns.sort_unstable_by_key(|pattern| (pattern.key, pattern.class));
    patterns.dedup_by(|next, kept| {
        let is_equal = (next.key, next.class) == (kept.key, kept.class);
        kept.weight += if is_equal { next.weight } else { 0.0 };
        is_equal
    });
    let minority = |alike: &[Pattern]| {
        let weights = || alike.iter().map(|pattern| pattern.weight);
        weights().sum::<f64>() - weights().fold(0.0, f64::max)
    };
    patterns.chunk_by(|a, b| a.key == b.key).map(minority).sum()
}

struct Search<'a> {
    patterns: Vec<Pattern>,
    trial: Vec<Pattern>,
    /// The most weight that may be inconsistent.
    limit: f64,
    context: &'a Context,
}

impl Search<'_> {
    /// Takes these columns on to `round`, and says so, unless that breaks the limit.
    fn advance(&mut self, ladders: &mut [Ladder], round: u16) -> Result<bool> {
        self.trial.clear();
        for ladder in ladders.iter() {
            self.context.check()?;
            let Some(changes) = ladder.key_changes(round) else { continue };
            if self.trial.is_empty() {
                memory::extend(&mut self.trial, self.patterns.iter().copied());
            }
            for pattern in &mut self.trial {
                let change = changes.get(ladder.codes[pattern.row as usize] as usize);
                pattern.key = pattern.key.wrapping_add(change.copied().unwrap_or(0));
            }
        }
        if !self.trial.is_empty() {
            if inconsistency(&mut self.trial) > self.limit {
                return Ok(false);
            }
            std::mem::swap(&mut self.patterns, &mut self.trial);
        }
        ladders.iter_mut().for_each(|ladder| ladder.round = round);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    #[test]
    fn runs_of_one_class_start_as_one_cell() {
        let mut sample = counted(&[[1, 0], [2, 0], [1, 1], [0, 1], [0, 4]]);
        let bins = method::<Chi2>(r#"{"min_expected": 0.5}"#).fit(&mut sample).unwrap();
        assert_eq!(bins.cuts, [2.5, 3.5]);
    }

    #[test]
    fn columns_that_matter_only_together_keep_their_bins() {
        // The class is the exclusive or of the first two columns, and the third is noise.
        let codes = [[0, 0, 1, 1, 0, 0, 1, 1], [0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 0, 0, 1, 1, 1, 1]];
        let columns = codes.each_ref().map(|codes| Cells { codes, n_cells: 2 });
        let rows = Rows::new(Some(&[0, 1, 1, 0, 0, 1, 1, 0]), 2, None).unwrap();
        let bins = join_cells(&columns, rows, 0.05, 0.5, &Context::default()).unwrap();
        assert_eq!(bins, [[0, 1], [0, 1], [0, 0]]);
    }
}
