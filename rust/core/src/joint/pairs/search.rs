//! Finds the pairs of columns that the main effects leave most to, and adds them to the model.

use super::evidence::{self, Evidence};
use super::side::Side;
use super::surface::Surface;
use crate::joint::column::{Codes, Column, Rules};
use crate::joint::knob;
use crate::joint::model::Model;
use crate::joint::quadratic::Quadratic;
use crate::{Context, Result};

/// With the logarithm of the number of pairs, the log Bayes factor that the first pair needs.
const MIN_EVIDENCE: f64 = 2.0;
/// The most pairs that one round tests.
const MAX_TESTED: usize = 30;

/// The columns that may be paired, and the pairs so far.
pub struct Pairs<'a> {
    pub sides: &'a [Side],
    /// For each side, each row's coarse cell.
    codes: &'a [Vec<u8>],
    pub surfaces: Vec<Surface>,
    /// The residuals of one output, for as long as the model has not moved.
    residuals: Option<(usize, Vec<Quadratic>)>,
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
        let all =
            (0..self.sides.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let n_pairs = all.clone().count() as f64;
        let open: Vec<_> = all
            .filter(|&pair| {
                self.surfaces
                    .iter()
                    .all(|known| known.sides != pair && known.sides != [pair[1], pair[0]])
            })
            .collect();
        self.residuals = None;
        let screened = self.judge(model, &open, evidence::screen, context)?;
        let mut ranked: Vec<_> =
            screened.iter().map(|evidence| evidence.best().0 as f32).zip(open).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.truncate(knob("TESTED", MAX_TESTED as f64) as usize);
        // Each pair that is found makes the next one likelier.
        let least = |n_found: usize| {
            knob("EVID", MIN_EVIDENCE) + libm::log(n_pairs)
                - knob("FDR", 1.0) * libm::log(1.0 + n_found as f64)
        };
        let floor = knob("FLOOR", 0.3) * least(self.surfaces.len());
        let candidates: Vec<_> = ranked
            .iter()
            .filter(|(rough, _)| f64::from(*rough) > floor)
            .map(|&(_, pair)| pair)
            .collect();
        let tested = self.judge(model, &candidates, evidence::test, context)?;
        // A factor is renewed only when it comes first, since a new pair seldom raises another's.
        let mut queue: Vec<_> = tested
            .iter()
            .zip(candidates)
            .map(|(evidence, pair)| (evidence.best(), pair, 0))
            .collect();
        let mut n_added = 0;
        let mut first = 0.0;
        while n_added < room {
            queue.sort_by(|a, b| (a.0.0 as f32).total_cmp(&(b.0.0 as f32)));
            let Some(((factor, variance), pair, age)) = queue.pop() else { break };
            if factor <= least(self.surfaces.len()) || factor < knob("DROP", 0.0) * first {
                break;
            }
            if age < n_added {
                queue.push((
                    self.judge(model, &[pair], evidence::test, context)?[0].best(),
                    pair,
                    n_added,
                ));
            } else {
                self.add(model, pair, variance)?;
                n_added += 1;
                first = f64::max(first, factor);
            }
        }
        self.residuals = None;
        Ok(n_added)
    }

    fn judge(
        &mut self,
        model: &mut Model<'a>,
        pairs: &[[usize; 2]],
        measure: fn(&[Quadratic], [&Side; 2]) -> Evidence,
        context: &Context,
    ) -> Result<Vec<Evidence>> {
        let mut totals = vec![Evidence::default(); pairs.len()];
        for output in 0..model.family.n_outputs() {
            let known = self.residuals.take().filter(|(of, _)| *of == output);
            let rows = known.map_or_else(|| model.residuals(output), |(_, rows)| Ok(rows))?;
            let dispersion = model.dispersion;
            let found = context.map(pairs.to_vec(), |pair| {
                let sides = pair.map(|side| &self.sides[side]);
                let mut sums = evidence::sums(&rows, sides, pair.map(|side| &self.codes[side][..]));
                sums.iter_mut().for_each(|sum| *sum = sum.times(1.0 / dispersion));
                Ok(measure(&sums, sides))
            })?;
            totals.iter_mut().zip(found).for_each(|(total, evidence)| *total += evidence);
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

    /// Visits one pair. Returns the size of its move.
    pub fn smooth(&mut self, model: &mut Model, at: usize) -> Result<f64> {
        let surface = &mut self.surfaces[at];
        let cells = model.quadratics(surface.index)?;
        let values = surface.smooth(self.sides, &model.effects[surface.index], &cells);
        Ok(model.set(surface.index, values, &cells))
    }
}
