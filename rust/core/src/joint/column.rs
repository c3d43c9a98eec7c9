//! A column as the joint fit sees it: one cell for each row, and rules for its bins.

use std::ops::Range;

use serde::Deserialize;

use super::segments::Trend;
use crate::error::ensure;
use crate::parameters::Limits;
use crate::{Result, memory};

const MAX_CODES: usize = 1 << 16;
/// The search for peaks takes the square of this time.
const MAX_FUZZY_CELLS: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub enum Codes<'a> {
    Narrow(&'a [u8]),
    Wide(&'a [u16]),
    /// The cells of a pair: the first code times the stride, plus the second.
    Crossed(&'a [u8], &'a [u8], u16),
}

/// Codes as the loops over rows read them.
#[derive(Clone, Copy)]
pub(super) enum Plain<'a> {
    Narrow(&'a [u8]),
    Wide(&'a [u16]),
}

impl<'a> Codes<'a> {
    /// Those of some rows. A pair's are written to the buffer.
    pub(super) fn plain<'b>(self, rows: Range<usize>, buffer: &'b mut Vec<u16>) -> Plain<'b>
    where
        'a: 'b,
    {
        match self {
            Self::Narrow(codes) => Plain::Narrow(&codes[rows]),
            Self::Wide(codes) => Plain::Wide(&codes[rows]),
            Self::Crossed(first, second, stride) => {
                memory::resize(buffer, rows.len(), 0);
                let both = first[rows.clone()].iter().zip(&second[rows]);
                for (code, (&down, &across)) in buffer.iter_mut().zip(both) {
                    *code = u16::from(down) * stride + u16::from(across);
                }
                Plain::Wide(buffer)
            }
        }
    }

    #[inline(always)]
    pub(super) fn get(self, row: usize) -> usize {
        match self {
            Self::Narrow(codes) => codes[row].into(),
            Self::Wide(codes) => codes[row].into(),
            Self::Crossed(first, second, stride) => {
                usize::from(first[row]) * usize::from(stride) + usize::from(second[row])
            }
        }
    }

    pub(super) fn n_rows(self) -> usize {
        match self {
            Self::Narrow(codes) | Self::Crossed(codes, ..) => codes.len(),
            Self::Wide(codes) => codes.len(),
        }
    }

    pub(super) fn check(self, n_rows: usize, n_codes: usize) -> Result<()> {
        let highest = match self.plain(0..self.n_rows(), &mut Vec::new()) {
            Plain::Narrow(codes) => codes.iter().copied().max().map(usize::from),
            Plain::Wide(codes) => codes.iter().copied().max().map(usize::from),
        };
        let length = self.n_rows();
        ensure!(length == n_rows, "it has {length} rows, but the target has {n_rows}");
        ensure!(n_codes <= MAX_CODES, "it has {n_codes} cells, and at most {MAX_CODES} work");
        ensure!(highest < Some(n_codes), "its codes must be below {n_codes}, its number of cells");
        Ok(())
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The codes below this are the ordinary cells, which are merged into bins.
    pub n_cells: usize,
    /// The codes after those. Each keeps a term of its own.
    pub n_aside: usize,
    /// Whether bins are runs of cells.
    pub ordered: bool,
    pub trend: Option<Trend>,
    pub limits: Limits,
    /// Whether each cell is a bin.
    pub fixed: bool,
    /// The bin of each cell, if the bins are given and only their terms are wanted.
    pub bins: Option<Vec<usize>>,
    /// Where each ordinary cell lies, if the column is to get fuzzy sets.
    pub positions: Option<Vec<f64>>,
    /// The peaks of those sets, if they are given.
    pub peaks: Option<Vec<f64>>,
}

/// One axis of a pair: the bin of each of the column's ordinary cells, or the peaks of its sets.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Given {
    Bins(Vec<usize>),
    Peaks(Vec<f64>),
}

impl Given {
    /// The ordinary cells in groups that coarser cells must keep apart: the bins, or each peak and
    /// each stretch between two.
    pub(super) fn groups(&self, rules: &Rules) -> Vec<usize> {
        match self {
            Self::Bins(bins) => bins.clone(),
            Self::Peaks(peaks) => {
                let group = |position: &f64| {
                    peaks.partition_point(|peak| peak < position)
                        + peaks.partition_point(|peak| peak <= position)
                };
                rules.positions.iter().flatten().map(group).collect()
            }
        }
    }

    pub(super) fn check(&self, rules: &Rules, max_bins: usize) -> Result<()> {
        let n_cells = rules.n_cells;
        match self {
            Self::Bins(bins) => {
                ensure!(
                    bins.len() == n_cells && bins.iter().all(|&bin| bin < max_bins),
                    "`bins` must hold a bin below {max_bins} for each of its {n_cells} cells"
                );
                ensure!(!rules.ordered || bins.is_sorted(), "`bins` must not decrease");
            }
            Self::Peaks(peaks) => {
                ensure!(
                    rules.positions.is_some()
                        && (1..=max_bins).contains(&peaks.len())
                        && increase(peaks),
                    "`peaks` need positions, and must be 1 to {max_bins} increasing numbers"
                );
            }
        }
        Ok(())
    }
}

fn increase(numbers: &[f64]) -> bool {
    numbers.is_sorted_by(|a, b| a < b)
}

#[derive(Clone)]
pub struct Column<'a> {
    pub codes: Codes<'a>,
    pub rules: Rules,
}

impl Column<'_> {
    pub(super) fn n_codes(&self) -> usize {
        self.rules.n_cells.saturating_add(self.rules.n_aside)
    }

    pub(super) fn trend(&self) -> Option<Trend> {
        self.rules.trend.filter(|_| self.rules.ordered)
    }

    pub(super) fn given_bins(&self) -> Option<Vec<usize>> {
        let Rules { bins, fixed, n_cells, .. } = &self.rules;
        bins.clone().or_else(|| fixed.then(|| (0..*n_cells).collect()))
    }

    pub(super) fn check(&self, n_rows: usize, n_outputs: usize) -> Result<()> {
        let n_cells = self.rules.n_cells;
        self.codes.check(n_rows, self.n_codes())?;
        ensure!(
            self.trend().is_none() || n_outputs == 1,
            "a trend needs two classes or a continuous target, but there are {n_outputs} classes"
        );
        if let Some(positions) = &self.rules.positions {
            ensure!(
                self.rules.ordered && self.given_bins().is_none() && n_cells <= MAX_FUZZY_CELLS,
                "fuzzy sets need at most {MAX_FUZZY_CELLS} ordered cells, without given bins"
            );
            ensure!(positions.len() == n_cells && increase(positions), "`positions` must increase");
        }
        let (bins, peaks) = (self.rules.bins.clone(), self.rules.peaks.clone());
        for given in bins.map(Given::Bins).into_iter().chain(peaks.map(Given::Peaks)) {
            given.check(&self.rules, MAX_CODES)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_needs_a_cell() {
        let rules = || Rules { n_cells: 2, n_aside: 1, ..Rules::default() };
        assert!(Column { codes: Codes::Narrow(&[0, 2]), rules: rules() }.check(2, 1).is_ok());
        assert!(Column { codes: Codes::Wide(&[0, 3]), rules: rules() }.check(2, 1).is_err());
    }
}
