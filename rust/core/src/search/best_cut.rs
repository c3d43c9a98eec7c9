//! The best two-way split of a span, found exactly while opening few blocks.
//!
//! As a cut moves through a stretch of blocks, the class weights on its left stay in a
//! box whose corners are known. The gain is convex, so it is greatest at a corner. The
//! search cuts the most promising stretch in eight, bounds the parts together, and opens a
//! block only if its bound reaches the best gain seen.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::corners::{Corners, MAX_BOUNDED_CLASSES};
use super::gains::{Run, Scanner};
use super::scores::{Extent, LANES, Lanes, Score};
use crate::data::{Blocks, MIN_DRIFT_BLOCKS, Position};
use crate::precision::ordered_key;
use crate::{Result, memory, simd};

/// Longer runs would not stay in the cache, and occur only on the plain path or in dense clusters.
const MAX_CELLS_IN_LANES: usize = 2048;
/// With more classes, a score's own bound is looser than the corners but much cheaper.
const MAX_CLASSES_FOR_CORNERS: usize = 3;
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
    /// For each present class, the box of each stretch that is being bounded.
    extents: Vec<Extent>,
    /// Boxes around the two ends of those stretches, as wide as their drift.
    ends: [Vec<Extent>; 2],
    corners: Corners,
    plane: Plane,
    scanner: Scanner,
}

/// Working space for [`Score::plane`], whose lanes hold the present classes.
#[derive(Default)]
struct Plane {
    boxes: Vec<[Lanes; 3]>,
    slopes: Vec<Lanes>,
    slope_of_class: Vec<f64>,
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
            extents: Vec::new(),
            ends: Default::default(),
            corners: Corners::default(),
            plane: Plane::default(),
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

    /// The greatest gain in each lane's box.
    #[inline(always)]
    fn best_in(&mut self, extents: &[Extent]) -> Lanes {
        let mut gains = if S::HAS_SPLIT_BOUND && self.present.len() > MAX_CLASSES_FOR_CORNERS {
            self.query.score.split_bound(extents)
        } else {
            self.corners.best(self.query.score, &self.present, extents)
        };
        for gain in &mut gains {
            *gain = *gain - self.unsplit + self.noise;
        }
        gains
    }

    /// The greatest gain of any cut in each of eight consecutive stretches of `size` blocks.
    #[inline(always)]
    fn bounds(&mut self, blocks: &mut Blocks, first: usize, size: usize) -> Lanes {
        let touched = Blocks::touched_by(&self.query.span);
        let mut extents = std::mem::take(&mut self.extents);
        extents.resize(self.present.len(), Extent::default());
        let mut weights = [0.0; LANES + 1];
        for (extent, &class) in extents.iter_mut().zip(&self.present) {
            let mut lefts = [0.0; LANES + 1];
            for (lane, left) in lefts.iter_mut().enumerate() {
                *left = self.left_of(blocks, first + lane * size, class);
                weights[lane] += *left;
            }
            extent.total = self.query.counts[class];
            extent.least.copy_from_slice(&lefts[..LANES]);
            extent.most.copy_from_slice(&lefts[1..]);
        }
        let mut bounds = self.best_in(&extents);
        for (lane, bound) in bounds.iter_mut().enumerate() {
            let start = first + lane * size;
            let heaviest_side = simd::min(weights[lane + 1], self.weight - weights[lane]);
            let allowed = (start < touched.end)
                & (start + size > touched.start)
                & (heaviest_side >= self.query.min_weight - self.noise);
            *bound = if allowed { *bound } else { f64::NEG_INFINITY };
        }
        if size >= MIN_DRIFT_BLOCKS {
            self.tighten(blocks, &extents, &mut bounds, first, size);
        }
        self.extents = extents;
        bounds
    }

    /// A stretch's cuts lie between two small boxes, one around each end and as wide as its
    /// drift. The gain is convex, so those bound it too, if they hold no impossible weights.
    #[inline(always)]
    fn tighten(
        &mut self,
        blocks: &mut Blocks,
        extents: &[Extent],
        bounds: &mut Lanes,
        first: usize,
        size: usize,
    ) {
        let touched = Blocks::touched_by(&self.query.span);
        let mut ends = std::mem::take(&mut self.ends);
        ends.iter_mut().for_each(|end| extents.clone_into(end));
        let mut tightened = [false; LANES];
        for lane in (0..LANES).filter(|&lane| bounds[lane] >= self.threshold) {
            let start = first + lane * size;
            if start <= touched.start || start + size >= touched.end {
                continue;
            }
            let drift = blocks.drift(start, size);
            tightened[lane] = extents.iter().zip(&self.present).all(|(extent, &class)| {
                extent.least[lane] + drift[class][0] >= 0.0
                    && extent.most[lane] + drift[class][1] <= extent.total
            });
            for (slot, &class) in self.present.iter().enumerate().filter(|_| tightened[lane]) {
                let (extent, [down, up]) = (&extents[slot], drift[class]);
                for (end, at) in ends.iter_mut().zip([extent.least[lane], extent.most[lane]]) {
                    (end[slot].least[lane], end[slot].most[lane]) = (at + down, at + up);
                }
            }
        }
        if tightened.contains(&true) {
            // The other lanes have their whole box at both ends.
            let mut tighter = [f64::NEG_INFINITY; LANES];
            for end in &ends {
                let gains = self.best_in(end);
                (0..LANES).for_each(|lane| tighter[lane] = simd::max(tighter[lane], gains[lane]));
            }
            (0..LANES).for_each(|lane| bounds[lane] = simd::min(bounds[lane], tighter[lane]));
        }
        self.ends = ends;
    }

    /// Stretches start at multiples of their size, so that all searches share their drifts.
    #[inline(always)]
    fn branch_and_bound(&mut self, blocks: &mut Blocks, touched: Range<usize>) -> Result<()> {
        let mut size = 1;
        while (touched.end - 1) / size - touched.start / size >= LANES {
            size *= LANES;
        }
        let whole = (u64::MAX, (touched.start / size * size) as u32, (size * LANES) as u32);
        let mut queue = BinaryHeap::from([whole]);
        while let Some((bound, first, size)) = queue.pop() {
            if bound < ordered_key(self.threshold) {
                break;
            }
            if size == 1 {
                if !S::HAS_SPLIT_BOUND || self.may_hold_a_rival(blocks, first as usize)? {
                    self.scan(blocks, first as usize)?;
                }
                continue;
            }
            let size = size / LANES as u32;
            memory::granted(queue.try_reserve(LANES));
            for (lane, bound) in (0..).zip(self.bounds(blocks, first as usize, size as usize)) {
                if bound >= self.threshold && bound > f64::NEG_INFINITY {
                    queue.push((ordered_key(bound), first + lane * size, size));
                    blocks.announce((first + lane * size) as usize, size as usize);
                }
            }
        }
        Ok(())
    }

    /// The span's part of an open block's cells.
    #[inline(always)]
    fn cells_of(&self, block: usize, open: &Range<usize>) -> Range<usize> {
        let Range { start, end } = self.query.span;
        let first = open.start + if block == start.block { start.cell } else { 0 };
        first..if block == end.block { open.start + end.cell } else { open.end }
    }

    /// Follows the score's plane through a block, which costs an addition for each row.
    #[inline(always)]
    fn may_hold_a_rival(&mut self, blocks: &mut Blocks, block: usize) -> Result<bool> {
        let cells = self.cells_of(block, &blocks.open(block)?);
        let n_lanes = self.present.len().div_ceil(LANES);
        self.plane.boxes.resize(n_lanes, Default::default());
        self.plane.slopes.resize(n_lanes, Default::default());
        self.plane.slope_of_class.resize(self.query.counts.len(), 0.0);
        for (slot, &class) in self.present.iter().enumerate() {
            let lefts =
                [self.left_of(blocks, block, class), self.left_of(blocks, block + 1, class)];
            let [total, least, most] = &mut self.plane.boxes[slot / LANES];
            total[slot % LANES] = self.query.counts[class];
            [least[slot % LANES], most[slot % LANES]] = lefts;
        }
        let Plane { boxes, slopes, slope_of_class } = &mut self.plane;
        let start = self.query.score.plane(boxes, slopes);
        for (&class, &slope) in self.present.iter().zip(slopes.as_flattened()) {
            slope_of_class[class] = slope;
        }
        let (mut rise, mut peak) = (0.0, 0.0);
        for (class, weight) in blocks.cells().entries(cells) {
            rise += weight * slope_of_class[class];
            peak = simd::max(peak, rise);
        }
        Ok(start + peak - self.unsplit + self.noise >= self.threshold)
    }

    /// Tries the cut after each cell of a block.
    fn scan(&mut self, blocks: &mut Blocks, block: usize) -> Result<()> {
        let (open, end) = (blocks.open(block)?, self.query.span.end);
        let Range { start: first, end: stop } = self.cells_of(block, &open);
        let mut scanner = std::mem::take(&mut self.scanner);
        let beyond = |class: usize| {
            let through = self.left_of(blocks, block + 1, class);
            [self.left_of(blocks, block, class), self.query.counts[class] - through]
        };
        let (score, present) = (self.query.score, &self.present[..]);
        let run = Run { summary: blocks.cells(), cells: first..stop, present, beyond };
        simd::run(
            #[inline(always)]
            || {
                if present.len() <= MAX_BOUNDED_CLASSES && stop - first <= MAX_CELLS_IN_LANES {
                    scanner.scan_in_lanes(score, run);
                } else {
                    scanner.scan_running(score, run);
                }
            },
        );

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
