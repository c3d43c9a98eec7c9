//! The best two-way split of a span, found exactly while opening few blocks.
//!
//! As a cut moves through a stretch of blocks, the class weights on its left stay in a
//! box whose corners are known. The gain is convex, so it is greatest at a corner. The
//! search halves the most promising stretch, and opens a block only if its bound reaches
//! the best gain seen.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::scores::Score;
use crate::Result;
use crate::data::{Blocks, Position};
use crate::precision::{from_ordered_key, ordered_key};

/// A box has 2^classes corners. Beyond this, scanning every cell is cheaper.
const MAX_BOUNDED_CLASSES: usize = 6;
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
    let Range { start, end } = query.span;
    let stretch = start.block..end.block + usize::from(end.cell > 0);
    let mut search = Search::new(blocks, query);
    if search.present.len() > MAX_BOUNDED_CLASSES || stretch.len() <= 2 {
        stretch.into_iter().try_for_each(|block| search.scan(blocks, block))?;
    } else {
        search.branch_and_bound(blocks, stretch)?;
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
    side: Side,
    right_scores: Vec<f64>,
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
            side: Side::new(counts.len()),
            right_scores: Vec::new(),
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

    fn edge(&self, blocks: &Blocks, block: usize) -> Edge {
        let mut edge = Edge { block, ..Edge::default() };
        for (slot, &class) in edge.classes.iter_mut().zip(&self.present) {
            let left = self.left_of(blocks, block, class);
            let right = self.query.counts[class] - left;
            let term = |count| self.query.score.term(class, count);
            *slot = Share { left, right, left_term: term(left), right_term: term(right) };
        }
        edge
    }

    fn gain(&self, share: Share) -> f64 {
        let score = self.query.score;
        score.finish_or_zero(share.left_term, share.left)
            + score.finish_or_zero(share.right_term, share.right)
            - self.unsplit
    }

    /// The greatest gain of any cut between two edges.
    fn bound(&self, low: &Edge, high: &Edge) -> f64 {
        let n = self.present.len();
        let (least, most) = (low.total::<S>(n), high.total::<S>(n));
        if most.left.min(least.right) < self.query.min_weight - self.noise {
            return f64::NEG_INFINITY;
        }
        self.best_corner(&low.classes[..n], &high.classes[..n], Share::default()) + self.noise
    }

    fn best_corner(&self, low: &[Share], high: &[Share], chosen: Share) -> f64 {
        let (with_low, with_high) = (chosen.join::<S>(low[0]), chosen.join::<S>(high[0]));
        if low.len() == 1 {
            return self.gain(with_low).max(self.gain(with_high));
        }
        let (low, high) = (&low[1..], &high[1..]);
        self.best_corner(low, high, with_low).max(self.best_corner(low, high, with_high))
    }

    fn branch_and_bound(&mut self, blocks: &mut Blocks, stretch: Range<usize>) -> Result<()> {
        let mut edges = vec![self.edge(blocks, stretch.start), self.edge(blocks, stretch.end)];
        let mut queue = BinaryHeap::from([(ordered_key(f64::INFINITY), 0, 1)]);
        while let Some((bound, low, high)) = queue.pop() {
            if from_ordered_key(bound) < self.threshold {
                break;
            }
            let (first, end) = (edges[low].block, edges[high].block);
            if end - first == 1 {
                self.scan(blocks, first)?;
                continue;
            }
            let middle = edges.len();
            edges.push(self.edge(blocks, first.midpoint(end)));
            // The edge is itself a cut, which the scan of the block below it will record.
            let at_edge = edges[middle].total::<S>(self.present.len());
            if self.allows(at_edge.left - self.noise) && self.allows(at_edge.left + self.noise) {
                self.raise(self.gain(at_edge) - self.noise);
            }
            for (low, high) in [(low, middle), (middle, high)] {
                let bound = self.bound(&edges[low], &edges[high]);
                if bound >= self.threshold {
                    queue.push((ordered_key(bound), low, high));
                }
            }
        }
        Ok(())
    }

    /// Tries the cut after each cell of a block.
    ///
    /// Each side is scored while it grows, the right one from the top down: taking weight
    /// away from a running sum would leave a small side with a large side's rounding error.
    fn scan(&mut self, blocks: &mut Blocks, block: usize) -> Result<()> {
        let open = blocks.open(block)?;
        let Range { start, end } = self.query.span;
        let first = open.start + if block == start.block { start.cell } else { 0 };
        let stop = if block == end.block { open.start + end.cell } else { open.end };
        let ends_span = Position::edge(block + 1) >= end;
        let (cells, score) = (blocks.cells(), self.query.score);
        let mut side = std::mem::take(&mut self.side);

        side.reset(score, |class| {
            self.query.counts[class] - self.left_of(blocks, block + 1, class)
        });
        self.right_scores.clear();
        self.right_scores.extend((first..stop).rev().map(|cell| {
            let above = score.finish_or_zero(side.terms, side.weight);
            cells.entries(cell..cell + 1).for_each(|entry| side.add(score, entry));
            above
        }));

        side.reset(score, |class| self.left_of(blocks, block, class));
        for cell in first..stop - usize::from(ends_span) {
            cells.entries(cell..cell + 1).for_each(|entry| side.add(score, entry));
            let right = self.right_scores[stop - 1 - cell];
            let gain = score.finish(side.terms, side.weight) + right - self.unsplit;
            if gain >= self.threshold && self.allows(side.weight) {
                let inner = Position { block, cell: cell + 1 - open.start };
                let position = if cell + 1 == open.end { Position::edge(block + 1) } else { inner };
                self.record(Cut { position, gain });
            }
        }
        self.side = side;
        Ok(())
    }

    fn record(&mut self, cut: Cut) {
        self.raise(cut.gain);
        while self.contenders.pop_if(|last| last.gain < self.threshold).is_some() {}
        self.contenders.push(cut);
    }
}

/// The weight and the score's terms on either side of a cut, for one class or several.
#[derive(Clone, Copy, Default)]
struct Share {
    left: f64,
    right: f64,
    left_term: f64,
    right_term: f64,
}

impl Share {
    #[inline(always)]
    fn join<S: Score>(self, other: Self) -> Self {
        Self {
            left: self.left + other.left,
            right: self.right + other.right,
            left_term: S::combine(self.left_term, other.left_term),
            right_term: S::combine(self.right_term, other.right_term),
        }
    }
}

/// A cut at the lower edge of a block.
#[derive(Default)]
struct Edge {
    block: usize,
    classes: [Share; MAX_BOUNDED_CLASSES],
}

impl Edge {
    fn total<S: Score>(&self, n_classes: usize) -> Share {
        self.classes[..n_classes].iter().copied().fold(Share::default(), Share::join::<S>)
    }
}

/// One side of a moving cut. Adding a row costs the same however many classes there are.
#[derive(Default)]
struct Side {
    /// Each class's count and term.
    classes: Vec<(f64, f64)>,
    terms: f64,
    weight: f64,
}

impl Side {
    fn new(n_classes: usize) -> Self {
        Self { classes: vec![(0.0, 0.0); n_classes], ..Self::default() }
    }

    fn reset<S: Score>(&mut self, score: &S, count_of: impl Fn(usize) -> f64) {
        (self.terms, self.weight) = (0.0, 0.0);
        for class in 0..self.classes.len() {
            self.classes[class] = (0.0, 0.0);
            self.add(score, (class, count_of(class)));
        }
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
