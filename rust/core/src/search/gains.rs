//! The gains of many cuts of one span: eight at a time for few classes, or from running sums.

use std::ops::Range;

use super::scores::Score;
use crate::data::Summary;
use crate::memory;

const LANES: usize = 8;
type Lanes = [f64; LANES];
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
    /// Each class's count and term, on one side.
    classes: Vec<(f64, f64)>,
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
                let [own, right] = &mut self.sides[chunk * n_present + slot];
                for lane in (0..LANES).rev() {
                    right[lane] = above;
                    above += own[lane];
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
    pub fn scan_running<S: Score>(&mut self, score: &S, run: Run<impl Fn(usize) -> [f64; 2]>) {
        self.classes.resize(run.summary.n_classes, (0.0, 0.0));
        memory::resize(&mut self.scores, run.cells.len(), 0.0);
        memory::resize(&mut self.left_weights, run.cells.len(), 0.0);
        let beyond = |side: usize| {
            let beyond = &run.beyond;
            run.present.iter().map(move |&class| (class, beyond(class)[side]))
        };

        let mut right = Side::new(score, &mut self.classes, beyond(1));
        for (out, cell) in self.scores.iter_mut().zip(run.cells.clone()).rev() {
            *out = score.finish_or_zero(right.terms, right.weight);
            run.summary.entries(cell..cell + 1).for_each(|entry| right.add(score, entry));
        }
        let mut left = Side::new(score, &mut self.classes, beyond(0));
        for (index, cell) in run.cells.clone().enumerate() {
            run.summary.entries(cell..cell + 1).for_each(|entry| left.add(score, entry));
            self.scores[index] += score.finish(left.terms, left.weight);
            self.left_weights[index] = left.weight;
        }
    }
}

/// One side of a moving cut.
struct Side<'a> {
    classes: &'a mut [(f64, f64)],
    terms: f64,
    weight: f64,
}

impl<'a> Side<'a> {
    fn new<S: Score>(
        score: &S,
        classes: &'a mut [(f64, f64)],
        counts: impl Iterator<Item = (usize, f64)>,
    ) -> Self {
        let mut side = Self { classes, terms: 0.0, weight: 0.0 };
        for (class, count) in counts {
            side.classes[class] = (0.0, 0.0);
            side.add(score, (class, count));
        }
        side
    }

    #[inline(always)]
    fn add<S: Score>(&mut self, score: &S, (class, weight): (usize, f64)) {
        let (count, term) = &mut self.classes[class];
        *count += weight;
        let old = std::mem::replace(term, score.term(class, *count));
        self.terms = S::combine(self.terms, if S::TAKES_GREATEST { *term } else { *term - old });
        self.weight += weight;
    }
}
