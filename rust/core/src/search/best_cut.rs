//! The best two-way split of a span, found exactly while opening few blocks.
//!
//! As a cut moves through a stretch of blocks, the class weights on its left stay in a
//! box whose corners are known. The gain is convex, so it is greatest at a corner. The
//! search halves the most promising stretch, and opens a block only if its bound reaches
//! the best gain seen.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::corners::{Corners, MAX_BOUNDED_CLASSES};
use super::gains::{Run, Scanner};
use super::scores::Score;
use crate::data::{Blocks, Position};
use crate::precision::{from_ordered_key, ordered_key};
use crate::{Result, memory, simd};

/// Longer runs would not stay in the cache, and occur only on the plain path or in dense clusters.
const MAX_CELLS_IN_LANES: usize = 2048;
/// Rounding error of a score, relative to the score or the weight.
const NOISE: f64 = 1e-13;

pub struct Query<'a, S, T> {
    pub span: Range<Position>,
    /// The span's class weights.
    pub counts: &'a [f64],
    pub score: &'a S,
    /// Smaller gains are of no interest.
    pub floor: f64,
    pub min_weight: f64,
    /// How far below the best gain another still ties with it.
    pub tie_width: T,
}

#[derive(Debug, Clone, Copy)]
pub struct Cut {
    pub position: Position,
    pub gain: f64,
}

/// The leftmost cut that ties with the best, unless none reaches the floor.
pub fn best_cut<S: Score, T: Fn(f64) -> f64>(
    blocks: &mut Blocks,
    query: Query<S, T>,
) -> Result<Option<Cut>> {
    let stretch = Blocks::touched_by(&query.span);
    let mut search = Search::new(blocks, query);
    let has_bound = search.present.len() <= MAX_BOUNDED_CLASSES || S::HAS_SPLIT_BOUND;
    if !has_bound || stretch.len() <= 2 {
        stretch.into_iter().try_for_each(|block| search.scan(blocks, block))?;
    } else {
        simd::run(
            #[inline(always)]
            || search.branch_and_bound(blocks, stretch),
        )?;
    }
    Ok(search.winner())
}

struct Search<'a, S, T> {
    query: Query<'a, S, T>,
    /// The classes that occur in the span.
    present: Vec<usize>,
    below_span: Vec<f64>,
    weight: f64,
    unsplit: f64,
    noise: f64,
    best: f64,
    /// Gains below this can no longer tie with the best.
    threshold: f64,
    contenders: Vec<Cut>,
    /// Each present class's total, and its weight on the left of two edges.
    ranges: Vec<[f64; 3]>,
    corners: Corners,
    scanner: Scanner,
}

impl<'a, S: Score, T: Fn(f64) -> f64> Search<'a, S, T> {
    fn new(blocks: &Blocks, query: Query<'a, S, T>) -> Self {
        let (counts, floor) = (query.counts, query.floor);
        let (weight, unsplit) = (counts.iter().sum::<f64>(), query.score.of(counts));
        // Within one block the search never looks at the weights below the span.
        let below_span =
            if blocks.len() > 1 { blocks.counts_below(query.span.start) } else { Vec::new() };
        let mut search = Self {
            present: (0..counts.len()).filter(|&class| counts[class] > 0.0).collect(),
            below_span,
            weight,
            unsplit,
            noise: NOISE * weight.max(unsplit.abs()),
            best: f64::NEG_INFINITY,
            threshold: f64::NEG_INFINITY,
            contenders: Vec::new(),
            ranges: Vec::new(),
            corners: Corners::default(),
            scanner: Scanner::default(),
            query,
        };
        search.raise(floor);
        search
    }

    fn raise(&mut self, gain: f64) {
        if gain > self.best {
            self.best = gain;
            self.threshold = gain - (self.query.tie_width)(gain) - self.noise;
        }
    }

    fn winner(self) -> Option<Cut> {
        let ties = self.contenders.iter().filter(|cut| cut.gain >= self.threshold);
        ties.min_by_key(|cut| cut.position).filter(|cut| cut.gain >= self.query.floor).copied()
    }

    /// One class's weight between the span's start and a block's lower edge.
    #[inline(always)]
    fn left_of(&self, blocks: &Blocks, edge: usize, class: usize) -> f64 {
        let total = self.query.counts[class];
        if Position::edge(edge) <= self.query.span.start {
            0.0
        } else if Position::edge(edge) >= self.query.span.end {
            total
        } else {
            (blocks.below(edge)[class] - self.below_span[class]).max(0.0).min(total)
        }
    }

    #[inline(always)]
    fn allows(&self, left_weight: f64) -> bool {
        left_weight.min(self.weight - left_weight) >= self.query.min_weight
            || self.query.min_weight <= 0.0
    }

    /// The greatest gain of any cut between two block edges.
    #[inline(always)]
    fn bound(&mut self, blocks: &Blocks, edges: [usize; 2]) -> f64 {
        self.ranges.clear();
        let (mut least, mut most) = (0f64, 0f64);
        for &class in &self.present {
            let [low, high] = edges.map(|edge| self.left_of(blocks, edge, class));
            self.ranges.push([self.query.counts[class], low, high]);
            (least, most) = (least + low, most + high);
        }
        if most.min(self.weight - least) < self.query.min_weight - self.noise {
            return f64::NEG_INFINITY;
        }
        let scores = if self.present.len() <= MAX_BOUNDED_CLASSES {
            self.corners.best(self.query.score, &self.present, &self.ranges)
        } else {
            self.query.score.split_bound(&self.ranges)
        };
        scores - self.unsplit + self.noise
    }

    #[inline(always)]
    fn branch_and_bound(&mut self, blocks: &mut Blocks, stretch: Range<usize>) -> Result<()> {
        let mut queue =
            BinaryHeap::from([(ordered_key(f64::INFINITY), stretch.start, stretch.end)]);
        while let Some((bound, first, end)) = queue.pop() {
            if from_ordered_key(bound) < self.threshold {
                break;
            }
            if end - first == 1 {
                self.scan(blocks, first)?;
                continue;
            }
            let middle = first.midpoint(end);
            memory::granted(queue.try_reserve(2));
            for edges in [[middle, end], [first, middle]] {
                let bound = self.bound(blocks, edges);
                if bound >= self.threshold {
                    simd::prefetch(blocks.below(edges[0].midpoint(edges[1])).as_ptr());
                    queue.push((ordered_key(bound), edges[0], edges[1]));
                }
            }
        }
        Ok(())
    }

    /// Tries the cut after each cell of a block.
    fn scan(&mut self, blocks: &mut Blocks, block: usize) -> Result<()> {
        let open = blocks.open(block)?;
        let Range { start, end } = self.query.span;
        let first = open.start + if block == start.block { start.cell } else { 0 };
        let stop = if block == end.block { open.start + end.cell } else { open.end };
        let mut scanner = std::mem::take(&mut self.scanner);
        let beyond = |class: usize| {
            let through = self.left_of(blocks, block + 1, class);
            [self.left_of(blocks, block, class), self.query.counts[class] - through]
        };
        let (score, present) = (self.query.score, &self.present[..]);
        let run = Run { summary: blocks.cells(), cells: first..stop, present, beyond };
        if present.len() <= MAX_BOUNDED_CLASSES && stop - first <= MAX_CELLS_IN_LANES {
            simd::run(
                #[inline(always)]
                || scanner.scan_in_lanes(score, run),
            );
        } else {
            scanner.scan_running(score, run);
        }

        let n_cuts = stop - first - usize::from(Position::edge(block + 1) >= end);
        for (next, (score, &left)) in
            (first + 1..).zip(scanner.scores[..n_cuts].iter().zip(&scanner.left_weights))
        {
            let gain = score - self.unsplit;
            if gain >= self.threshold && self.allows(left) {
                let inner = Position { block, cell: next - open.start };
                let position = if next == open.end { Position::edge(block + 1) } else { inner };
                self.record(Cut { position, gain });
            }
        }
        self.scanner = scanner;
        Ok(())
    }

    fn record(&mut self, cut: Cut) {
        self.raise(cut.gain);
        while self.contenders.pop_if(|last| last.gain < self.threshold).is_some() {}
        memory::push(&mut self.contenders, cut);
    }
}
