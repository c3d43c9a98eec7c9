//! Finds the pairs of columns that the main effects leave most to, and adds them to the model.

use super::evidence::{self, Candidate, Evidence, SCREENED_TOGETHER};
use super::grid::Grid;
use super::side::Side;
use super::surface::Surface;
use crate::joint::column::{Codes, Column, Rules};
use crate::joint::model::Model;
use crate::joint::predictions::Residuals;
use crate::{Context, Result};

/// The log Bayes factor that any pair needs.
const MIN_EVIDENCE: f64 = 2.0;
/// The most pairs that one round tests.
const MAX_TESTED: usize = 30;

/// The log Bayes factor that the next pair needs. Each that is found makes another likelier.
fn least_evidence(n_pairs: usize, n_found: usize) -> f64 {
    MIN_EVIDENCE + libm::log(n_pairs as f64 / (1 + n_found * n_found) as f64).max(0.0)
}

struct Tested {
    pair: [usize; 2],
    /// The greatest log Bayes factor, and its variance.
    best: (f64, f64),
    /// The pairs that the round had added at the time of the test.
    n_added: usize,
}

/// The columns that may be paired, and the pairs so far.
pub struct Pairs<'a> {
    pub sides: &'a [Side],
    /// For each side, each row's coarse cell.
    codes: &'a [Vec<u8>],
    pub surfaces: Vec<Surface>,
    /// The residuals of one output, for as long as the model has not moved.
    residuals: Option<(usize, Residuals)>,
}

impl<'a> Pairs<'a> {
    pub fn new(sides: &'a [Side], codes: &'a [Vec<u8>]) -> Self {
        Self { sides, codes, surfaces: Vec::new(), residuals: None }
    }

    /// Adds a pair, whatever its test says.
    pub fn force(
        &mut self,
        model: &mut Model<'a>,
        pair: [usize; 2],
        context: &Context,
    ) -> Result<()> {
        let evidence = self.judge(model, &[pair], evidence::test, context)?;
        self.add(model, pair, evidence[0].best().1)
    }

    /// Screens all pairs, and then tests the best in turn, each beside those that came before it.
    /// Returns how many it has added, which is at most `room`.
    pub fn round(
        &mut self,
        model: &mut Model<'a>,
        room: usize,
        context: &Context,
    ) -> Result<usize> {
        let n_pairs = self.sides.len() * self.sides.len().saturating_sub(1) / 2;
        self.residuals = None;
        let candidates = self.screened(model, context)?;
        let tested = self.judge(model, &candidates, evidence::test, context)?;
        let waiting =
            |(evidence, pair): (&Evidence, _)| Tested { best: evidence.best(), pair, n_added: 0 };
        let mut queue: Vec<_> = tested.iter().zip(candidates).map(waiting).collect();
        let mut n_added = 0;
        while n_added < room {
            // In single precision, factors that differ only by rounding are tied.
            queue.sort_by(|a, b| (b.best.0 as f32).total_cmp(&(a.best.0 as f32)));
            let least = least_evidence(n_pairs, self.surfaces.len());
            let Some(first) = queue.first_mut().filter(|first| first.best.0 > least) else { break };
            if first.n_added < n_added {
                // A test is renewed only when it comes first, as a new pair seldom helps another.
                let renewed = self.judge(model, &[first.pair], evidence::test, context)?;
                (first.best, first.n_added) = (renewed[0].best(), n_added);
            } else {
                let Tested { best: (_, variance), pair, .. } = queue.remove(0);
                self.add(model, pair, variance)?;
                n_added += 1;
            }
        }
        self.residuals = None;
        Ok(n_added)
    }

    /// The pairs that are worth a test, the best first.
    fn screened(&mut self, model: &mut Model<'a>, context: &Context) -> Result<Vec<[usize; 2]>> {
        let all =
            (0..self.sides.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let is_known = |[a, b]: [usize; 2]| {
            self.surfaces.iter().any(|known| [[a, b], [b, a]].contains(&known.sides))
        };
        let open: Vec<_> = all.filter(|&pair| !is_known(pair)).collect();
        let screened = self.judge(model, &open, evidence::screen, context)?;
        let mut ranked: Vec<_> =
            screened.iter().map(|evidence| evidence.best().0 as f32).zip(open).collect();
        ranked.retain(|&(factor, _)| factor > 0.0);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked.into_iter().take(MAX_TESTED).map(|(_, pair)| pair).collect())
    }

    fn judge(
        &mut self,
        model: &mut Model<'a>,
        pairs: &[[usize; 2]],
        measure: fn(&[Candidate], &Residuals) -> Vec<Evidence>,
        context: &Context,
    ) -> Result<Vec<Evidence>> {
        let (sides, codes) = (self.sides, self.codes);
        let candidate = |pair: &[usize; 2]| Candidate {
            sides: pair.map(|at| &sides[at]),
            codes: pair.map(|at| &codes[at][..]),
        };
        let candidates: Vec<_> = pairs.iter().map(candidate).collect();
        let with_one_second = candidates.chunk_by(|a, b| a.sides[1].index == b.sides[1].index);
        let groups: Vec<_> =
            with_one_second.flat_map(|all| all.chunks(SCREENED_TOGETHER)).collect();
        let mut totals = vec![Evidence::default(); pairs.len()];
        for output in 0..model.family.n_outputs() {
            let known = self.residuals.take().filter(|(of, _)| *of == output);
            let rows = known.map_or_else(|| model.residuals(output), |(_, rows)| Ok(rows))?;
            let found = context.map(groups.clone(), |group| Ok(measure(group, &rows)))?;
            let both = totals.iter_mut().zip(found.into_iter().flatten());
            both.for_each(|(total, evidence)| *total += evidence);
            self.residuals = Some((output, rows));
        }
        Ok(totals)
    }

    fn add(&mut self, model: &mut Model<'a>, pair: [usize; 2], variance: f64) -> Result<()> {
        let [first, second] = pair.map(|side| self.sides[side].len());
        let index = model.add(Column {
            codes: Codes::Crossed(&self.codes[pair[0]], &self.codes[pair[1]], second as u16),
            rules: Rules { n_cells: first * second, ..Rules::default() },
        });
        self.surfaces.push(Surface::new(
            index,
            pair,
            self.sides,
            variance,
            model.family.n_outputs(),
        ));
        self.residuals = None;
        self.smooth(model, self.surfaces.len() - 1).map(drop)
    }

    /// Gives a pair blocks in place of its surface, if they have more evidence.
    pub fn sharpen(&mut self, model: &mut Model, at: usize, context: &Context) -> Result<bool> {
        let surface = &self.surfaces[at];
        let cells = model.quadratics(surface.index)?;
        let rival = surface.evidence(self.sides, &model.effects[surface.index], &cells);
        let Some(sharp) = Grid::sharp(surface, self.sides, &model.effects, &cells, rival, context)?
        else {
            return Ok(false);
        };
        let codes: Vec<_> = (0..surface.values[0].len()).collect();
        if !sharp.is_even(model, surface.index, &codes)? {
            return Ok(false);
        }
        self.surfaces[at].sharp = Some(sharp);
        self.smooth(model, at).map(|_| true)
    }

    /// Visits one pair. Returns the size of its move.
    pub fn smooth(&mut self, model: &mut Model, at: usize) -> Result<f64> {
        let surface = &mut self.surfaces[at];
        let cells = model.quadratics(surface.index)?;
        let values = surface.smooth(self.sides, &model.effects[surface.index], &cells);
        Ok(model.set(surface.index, values, &cells))
    }
}
