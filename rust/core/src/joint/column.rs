//! A column as the joint fit sees it: one cell for each row, and rules for its bins.

use serde::Deserialize;

use super::segments::Trend;
use crate::Result;
use crate::error::ensure;
use crate::parameters::Limits;

const MAX_CODES: usize = 1 << 16;

#[derive(Debug, Clone, Copy)]
pub enum Codes<'a> {
    Narrow(&'a [u8]),
    Wide(&'a [u16]),
}

impl Codes<'_> {
    #[inline(always)]
    pub(super) fn get(self, row: usize) -> usize {
        match self {
            Self::Narrow(codes) => codes[row].into(),
            Self::Wide(codes) => codes[row].into(),
        }
    }

    pub(super) fn n_rows(self) -> usize {
        match self {
            Self::Narrow(codes) => codes.len(),
            Self::Wide(codes) => codes.len(),
        }
    }

    pub(super) fn check(self, n_rows: usize, n_codes: usize) -> Result<()> {
        let highest = match self {
            Self::Narrow(codes) => codes.iter().copied().max().map(usize::from),
            Self::Wide(codes) => codes.iter().copied().max().map(usize::from),
        };
        let length = self.n_rows();
        ensure!(length == n_rows, "it has {length} rows, but the target has {n_rows}");
        ensure!(n_codes <= MAX_CODES, "it has {n_codes} cells, and at most {MAX_CODES} work");
        ensure!(highest < Some(n_codes), "its codes must be below {n_codes}, its number of cells");
        Ok(())
    }
}

#[derive(Debug, Default, Deserialize)]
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
}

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
        if let Some(bins) = &self.rules.bins {
            ensure!(
                bins.len() == n_cells && bins.iter().all(|&bin| bin < MAX_CODES),
                "`bins` must hold a bin below {MAX_CODES} for each of its {n_cells} cells"
            );
            ensure!(!self.rules.ordered || bins.is_sorted(), "`bins` must not decrease");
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
