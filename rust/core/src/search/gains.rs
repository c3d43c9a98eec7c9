//! The gains of many cuts of one span: eight at a time for few classes, or from running sums.

use std::ops::Range;

use super::scores::{LANES, Lanes, Score};
use crate::data::Summary;
use crate::memory;

/// Running sums are taken over this many cells at a time, which the cache holds.
const CELLS_PER_STEP: usize = 256;
/// One class's weights on the left and on the right of eight cuts.
type Sides = [Lanes; 2];

/// Both sides' scores together, and the left side's weight. `sides` follows `classes`.
#[inline(always)]
fn split_scores<S: Score>(score: &S, classes: &[usize], sides: &[Sides]) -> [Lanes; 2] {
    let (mut terms, mut weights) = ([0.0; 2 * LANES], [0.0; 2 * LANES]);
    for (&class, sides) in classes.iter().zip(sides) {
        for (lane, &count) in sides.as_flattened().iter().enumerate() {
            terms[lane] = S::combine(terms[lane], score.term(class, count));
            weights[lane] += count;
        }
    }
    for lane in 0..2 * LANES {
        terms[lane] = score.finish_or_zero(terms[lane], weights[lane]);
    }
    let both = std::array::from_fn(|lane| terms[lane] + terms[LANES + lane]);
    [both, std::array::from_fn(|lane| weights[lane])]
}

/// The cuts after each of some cells.
pub struct Run<'a, F> {
    pub summary: &'a Summary,
    pub cells: Range<usize>,
    /// The classes that occur in the span, increasing.
    pub present: &'a [usize],
    /// A class's weight in the span, below and above these cells.
    pub beyond: F,
}

/// Working space. Each side is summed while it grows, the right one from the top down: taking
/// weight away from a running sum would leave a small side with a large side's rounding error.
#[derive(Default)]
pub struct Scanner {
    /// The two sides' scores together, for the cut after each cell.
    pub scores: Vec<f64>,
    pub left_weights: Vec<f64>,
    sides: Vec<Sides>,
    side: Side,
}

impl Scanner {
    /// Costs a term per class and cut, but vectorises.
    #[inline(always)]
    pub fn scan_in_lanes<S: Score>(&mut self, score: &S, run: Run<impl Fn(usize) -> [f64; 2]>) {
        let (n_present, n_chunks) = (run.present.len(), run.cells.len().div_ceil(LANES));
        self.sides.clear();
        self.sides.resize(n_chunks * n_present, Sides::default());
        for (index, cell) in run.cells.enumerate() {
            for (class, weight) in run.summary.entries(cell..cell + 1) {
                let slot: usize = run.present.iter().map(|&other| usize::from(other < class)).sum();
                self.sides[index / LANES * n_present + slot][0][index % LANES] = weight;
            }
        }
        for (slot, &class) in run.present.iter().enumerate() {
            let [mut below, mut above] = (run.beyond)(class);
            for chunk in (0..n_chunks).rev() {
                let [counts, right] = &mut self.sides[chunk * n_present + slot];
                for lane in (0..LANES).rev() {
                    right[lane] = above;
                    above += counts[lane];
                }
            }
            for chunk in 0..n_chunks {
                for left in &mut self.sides[chunk * n_present + slot][0] {
                    below += *left;
                    *left = below;
                }
            }
        }
        self.scores.clear();
        self.left_weights.clear();
        for sides in self.sides.chunks_exact(n_present) {
            let [scores, left_weights] = split_scores(score, run.present, sides);
            self.scores.extend_from_slice(&scores);
            self.left_weights.extend_from_slice(&left_weights);
        }
    }

    /// Costs the same per cut however many classes there are.
    #[inline(always)]
    pub fn scan_running<S: Score>(&mut self, score: &S, run: Run<impl Fn(usize) -> [f64; 2]>) {
        let (summary, side, Range { start, end }) = (run.summary, &mut self.side, run.cells);
        memory::resize(&mut self.scores, end - start, 0.0);
        memory::resize(&mut self.left_weights, end - start, 0.0);
        let beyond = |side: usize| {
            let beyond = &run.beyond;
            run.present.iter().map(move |&class| (class, beyond(class)[side]))
        };
        let steps = (start..end).step_by(CELLS_PER_STEP).map(|at| at..end.min(at + CELLS_PER_STEP));
        let n_entries =
            |from: usize, to: usize| (summary.starts[to] - summary.starts[from]) as usize;

        side.restart(score, summary.n_classes, beyond(1));
        for cells in steps.clone().rev() {
            side.grow(score, summary.entries(cells.clone()).rev());
            for cell in cells.clone() {
                self.scores[cell - start] = side.scores[n_entries(cell + 1, cells.end)];
            }
        }
        side.restart(score, summary.n_classes, beyond(0));
        for cells in steps {
            side.grow(score, summary.entries(cells.clone()));
            for cell in cells.clone() {
                let n_added = n_entries(cells.start, cell + 1);
                self.scores[cell - start] += side.scores[n_added];
                self.left_weights[cell - start] = side.weights[n_added];
            }
        }
    }
}

/// One side of a moving cut.
#[derive(Default)]
struct Side {
    /// Each class's count and term.
    classes: Vec<(f64, f64)>,
    terms: f64,
    weight: f64,
    /// The class of each entry of the last `grow`.
    owners: Vec<usize>,
    /// The side's score and weight before the last `grow`, and after each of its entries.
    scores: Vec<f64>,
    weights: Vec<f64>,
}

impl Side {
    #[inline(always)]
    fn restart<S: Score>(
        &mut self,
        score: &S,
        n_classes: usize,
        counts: impl ExactSizeIterator<Item = (usize, f64)> + Clone,
    ) {
        self.classes.resize(n_classes, (0.0, 0.0));
        counts.clone().for_each(|(class, _)| self.classes[class] = (0.0, 0.0));
        (self.terms, self.weight) = (0.0, 0.0);
        self.grow(score, counts);
    }

    /// The costly terms have loops of their own, apart from the running sums, so they vectorise.
    #[inline(always)]
    fn grow<S: Score>(&mut self, score: &S, entries: impl ExactSizeIterator<Item = (usize, f64)>) {
        let n_entries = entries.len();
        // With whole lanes, no term is left to a slow loop at the end.
        let padded = (n_entries + 1).next_multiple_of(LANES);
        memory::resize(&mut self.owners, padded, 0);
        memory::resize(&mut self.scores, padded, 0.0);
        memory::resize(&mut self.weights, padded, 0.0);
        let (classes, owners) = (&mut self.classes[..], &mut self.owners[..padded]);
        let (values, weights) = (&mut self.scores[..padded], &mut self.weights[..padded]);
        let (mut terms, mut total) = (self.terms, self.weight);

        (values[0], weights[0]) = (0.0, total);
        values[n_entries + 1..].fill(0.0);
        for (at, (class, weight)) in (1..).zip(entries) {
            classes[class].0 += weight;
            total += weight;
            (owners[at], values[at], weights[at]) = (class, classes[class].0, total);
        }
        for (counts, owners) in
            values.as_chunks_mut::<LANES>().0.iter_mut().zip(owners.as_chunks::<LANES>().0)
        {
            for lane in 0..LANES {
                counts[lane] = score.term(owners[lane], counts[lane]);
            }
        }
        values[0] = terms;
        for (term, &class) in values[1..=n_entries].iter_mut().zip(&owners[1..]) {
            let old = std::mem::replace(&mut classes[class].1, *term);
            terms = S::combine(terms, if S::TAKES_GREATEST { *term } else { *term - old });
            *term = terms;
        }
        for (terms, weights) in
            values.as_chunks_mut::<LANES>().0.iter_mut().zip(weights.as_chunks::<LANES>().0)
        {
            for lane in 0..LANES {
                terms[lane] = score.finish_or_zero(terms[lane], weights[lane]);
            }
        }
        (self.terms, self.weight) = (terms, total);
    }
}
