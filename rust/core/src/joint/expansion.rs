//! Gradients for rows that are not at hand, expanded around those of the last pass over them.
//!
//! A move of one cell's term changes that cell's gradient, and the pairs of the last pass say how
//! the change falls on the cells of the other columns. For a quadratic family this is exact.

use super::column::Column;
use super::family::{Cell, Derivatives};
use super::part::{Layout, add};
use super::predictions::{Predictor, Stage};
use super::progress::SMOOTH_SWEEPS;
use super::target::{Margins, Target};
use crate::error::ensure;
use crate::{Result, memory};

/// The rows are read again once scores have moved this far, as a root mean square.
const MAX_DRIFT: f64 = 0.02;

/// Makes a pass: it takes each column's terms, and adds up the tables of all parts.
pub type Expand<'a> = &'a mut dyn FnMut(Vec<Vec<f64>>) -> Result<Vec<f64>>;

/// Its vectors have a row for each code of each column.
pub struct Expansion<'a> {
    target: &'a Target<'a>,
    layout: Layout,
    weights: Vec<f64>,
    /// The sums of the scaled target.
    sums: Vec<f64>,
    terms: Vec<f64>,
    gradients: Vec<f64>,
    /// The terms of the last pass, and what it found.
    anchor: Vec<f64>,
    table: Vec<f64>,
    expand: Expand<'a>,
    passes_left: usize,
    /// The passes that the smooth model leaves for the steps.
    kept: usize,
    /// The sweep before which the last pass was made.
    last_sweep: usize,
}

impl<'a> Expansion<'a> {
    pub fn new(
        target: &'a Target<'a>,
        margins: &[Margins],
        expand: Expand<'a>,
        max_passes: usize,
    ) -> Result<Self> {
        ensure!(max_passes > 0, "the model needs a pass over the rows");
        let sizes = margins.iter().map(|column| column.weights.len()).collect();
        let sums = memory::collect(margins.iter().flat_map(|column| &column.sums).copied());
        let mut expansion = Self {
            target,
            layout: Layout::new(sizes, target.family)?,
            weights: memory::collect(margins.iter().flat_map(|column| &column.weights).copied()),
            terms: memory::filled(0.0, sums.len()),
            sums,
            gradients: Vec::new(),
            anchor: Vec::new(),
            table: Vec::new(),
            expand,
            passes_left: max_passes,
            kept: max_passes / 3,
            last_sweep: 0,
        };
        expansion.read()?;
        Ok(expansion)
    }

    fn read(&mut self) -> Result<()> {
        let Layout { sizes, starts, width, .. } = &self.layout;
        let of_column = |(start, size)| memory::copy(&self.terms[start * width..][..size * width]);
        let mut terms: Vec<Vec<f64>> = starts.iter().zip(sizes).map(of_column).collect();
        let baseline = self.target.baseline();
        terms[0].chunks_mut(*width).for_each(|row| add(row, &baseline));
        // Two tables would double the memory.
        self.table = Vec::new();
        self.table = (self.expand)(terms)?;
        ensure!(self.table.len() == self.layout.n_entries(), "a pass gave a table of another size");
        ensure!(self.table.iter().all(|entry| entry.is_finite()), "a pass gave no finite table");
        (self.gradients, self.anchor) = (memory::collect(self.found()), memory::copy(&self.terms));
        self.passes_left -= 1;
        Ok(())
    }

    /// The gradients of the last pass.
    fn found(&self) -> impl Iterator<Item = f64> {
        (0..self.layout.n_codes).flat_map(|code| self.layout.margin(&self.table, code).0).copied()
    }

    fn cell(&self, code: usize) -> Cell<'_> {
        let (gradients_then, curvatures_then) = self.layout.margin(&self.table, code);
        let gradients_now = &self.gradients[code * self.layout.width..][..self.layout.width];
        Cell { weight: self.weights[code], gradients_then, curvatures_then, gradients_now }
    }

    /// What these flows of one column send through each curvature of each cell of another.
    fn flowed(&self, place: usize, flows: &[f64], other: usize) -> Vec<f64> {
        let Self { layout, table, .. } = self;
        let depth = layout.depth;
        let mut flowed = memory::filled(0.0, layout.sizes[other] * depth);
        let add_products = |sums: &mut [f64], curvatures: &[f64], flows: &[f64]| {
            sums.iter_mut().zip(curvatures).zip(flows).for_each(|((sum, h), by)| *sum += h * by);
        };
        if other == place {
            for (cell, (sums, flows)) in
                flowed.chunks_mut(depth).zip(flows.chunks(depth)).enumerate()
            {
                add_products(sums, layout.margin(table, layout.starts[place] + cell).1, flows);
            }
        } else if other > place {
            let rows = layout.block(table, place, other).chunks(flowed.len());
            for (row, flows) in rows.zip(flows.chunks(depth)) {
                let cells = flowed.chunks_mut(depth).zip(row.chunks(depth));
                cells.for_each(|(sums, curvatures)| add_products(sums, curvatures, flows));
            }
        } else {
            let rows = layout.block(table, other, place).chunks(flows.len());
            for (row, sums) in rows.zip(flowed.chunks_mut(depth)) {
                let cells = row.chunks(depth).zip(flows.chunks(depth));
                cells.for_each(|(curvatures, flows)| add_products(sums, curvatures, flows));
            }
        }
        flowed
    }

    /// The change of each term since the last pass.
    fn changes(&self) -> impl Iterator<Item = f64> {
        self.terms.iter().zip(&self.anchor).map(|(now, then)| now - then)
    }

    fn has_drifted(&self) -> bool {
        let rises = self.gradients.iter().zip(self.found()).map(|(now, then)| now - then);
        let squares: f64 = self.changes().zip(rises).map(|(change, rise)| change * rise).sum();
        let curvatures = (0..self.layout.sizes[0]).flat_map(|code| self.cell(code).curvatures_then);
        !self.target.family.is_quadratic()
            && squares.abs() > MAX_DRIFT.powi(2) * curvatures.sum::<f64>()
    }
}

impl<'a> Predictor<'a> for Expansion<'a> {
    fn shift(&mut self, place: usize, _: &Column<'a>, changes: &[f64]) {
        let (family, Layout { width, depth, .. }) = (self.target.family, &self.layout);
        let start = self.layout.starts[place];
        let mut flows = memory::filled(0.0, self.layout.sizes[place] * depth);
        let cells = flows.chunks_mut(*depth).zip(changes.chunks(*width));
        for (code, (flows, changes)) in (start..).zip(cells) {
            if self.weights[code] > 0.0 {
                family.flows(&self.cell(code), changes, flows);
            }
        }
        add(&mut self.terms[start * width..], changes);
        for (other, start) in self.layout.starts.iter().enumerate() {
            let flowed = self.flowed(place, &flows, other);
            family.absorb(&mut self.gradients[start * width..], &flowed);
        }
    }

    fn derivatives(&mut self, place: usize, _: &Column) -> Result<Vec<Derivatives>> {
        let (width, start) = (self.layout.width, self.layout.starts[place]);
        let mut curvatures = memory::filled(0.0, self.layout.sizes[place] * width);
        for (code, curvatures) in (start..).zip(curvatures.chunks_mut(width)) {
            if self.weights[code] > 0.0 {
                self.target.family.curvatures(&self.cell(code), curvatures);
            }
        }
        let both = self.gradients[start * width..].iter().zip(curvatures);
        Ok(memory::collect(both.map(|(&gradient, curvature)| [gradient, curvature])))
    }

    /// That of the baseline, and its change since, by the trapezoid rule. Only a quadratic family
    /// is asked, and its one pass was at the baseline.
    fn noise(&mut self) -> f64 {
        let Target { overall, scale, .. } = self.target;
        let gradients = self.gradients.iter().zip(self.found()).zip(&self.sums);
        let slopes = gradients.map(|((now, then), &sum)| now + then - 2.0 * sum);
        let rise: f64 = self.changes().zip(slopes).map(|(change, slope)| change * slope).sum();
        (overall.deviation / scale.unit).powi(2) + rise / overall.weight
    }

    fn renew(&mut self, stage: Stage, is_settled: bool) -> Result<bool> {
        let kept = if stage == Stage::Steps { 0 } else { self.kept };
        let spare = self.passes_left.saturating_sub(kept) as f64;
        if spare == 0.0 || stage == Stage::Smooth(SMOOTH_SWEEPS) || !self.has_drifted() {
            return Ok(false);
        }
        if let Stage::Smooth(sweep) = stage {
            // Early sweeps move most, so the spare passes are spaced by equal ratios.
            let due = libm::pow(self.last_sweep as f64, spare / (spare + 1.0))
                * libm::pow(SMOOTH_SWEEPS as f64, 1.0 / (spare + 1.0));
            if !is_settled && (sweep as f64) < due {
                return Ok(false);
            }
            self.last_sweep = sweep;
        }
        self.read().map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use super::super::column::{Codes, Rules};
    use super::super::families::Binomial;
    use super::super::part::{Part, expand};
    use super::*;
    use crate::Context;

    #[test]
    fn a_column_sees_the_move_of_its_copy_without_another_pass() {
        let (codes, stats) = (Codes::Narrow(&[0, 1, 0, 1]), [1.0; 4]);
        let target = Target::of_stats(&Binomial {}, &stats).unwrap();
        let margins = [target.margins_of_stats(&stats), target.margins_of_stats(&stats)];
        let mut pass = |terms: Vec<Vec<f64>>| {
            let part = Part { cells: &[codes; 2], weights: None };
            expand(&Binomial {}, &part, &[&terms[0], &terms[1]], &Context::default())
        };
        let mut expansion = Expansion::new(&target, &margins, &mut pass, 1).unwrap();
        let column = Column { codes, rules: Rules::default() };
        expansion.shift(0, &column, &[0.0, libm::log(3.0)]);
        let sums = expansion.derivatives(1, &column).unwrap().concat();
        assert!(sums.iter().zip([1.0, 0.5, 1.5, 0.375]).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}
