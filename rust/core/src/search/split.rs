//! Top-down discretization: keep making the cut of greatest gain.

use std::collections::BTreeMap;
use std::ops::Range;

use super::best_cut::{Query, best_cut};
use super::scores::{Score, n_present};
use super::ties::{TIE, tie_width};
use crate::bins::Bins;
use crate::data::{Blocks, Position, Sample};
use crate::parameters::Limits;
use crate::precision::{from_ordered_key, ordered_key};
use crate::{Result, memory};

/// An interval that may be split.
pub struct Node {
    pub counts: Vec<f64>,
    pub weight: f64,
    /// The gain and weight of the split that made it; `None` for the whole column.
    pub parent: Option<(f64, f64)>,
}

/// The partition so far.
pub struct Progress {
    pub n_bins: usize,
    /// The sum of the intervals' scores.
    pub score: f64,
}

/// A splitting method. A recursive one judges each interval alone, with `floor` and
/// `accepts`; a best-first one judges the whole partition, with `goes_on`.
pub trait Criterion {
    type Score: Score;

    /// Whether it goes on until the intervals hold little but noise.
    const MAKES_MANY_CUTS: bool = false;

    fn score(&self, node: &Node) -> Self::Score;

    /// The least gain that could be accepted. A high floor lets the search skip more.
    fn floor(&self, _node: &Node) -> f64 {
        0.0
    }

    /// Whether a node's best cut, which gives these class weights, is kept.
    fn accepts(&self, _node: &Node, _gain: f64, _sides: [&[f64]; 2]) -> bool {
        true
    }

    /// Whether to make the next cut. The first refusal ends the search.
    fn goes_on(&self, _progress: &Progress, _gain: f64) -> bool {
        true
    }

    /// How far below a node's best gain another ties with it.
    fn tie_width(&self, _node: &Node, best: f64) -> f64 {
        tie_width(best)
    }
}

/// Splits a column by the criterion that `choose` makes from its class weights.
pub fn split<C: Criterion>(
    sample: &mut Sample,
    limits: &Limits,
    choose: impl FnOnce(&[f64]) -> C,
) -> Result<Bins> {
    let mut blocks =
        if C::MAKES_MANY_CUTS { sample.small_blocks()? } else { sample.blocks(usize::MAX)? };
    let (whole, root) = (blocks.whole(), node(&blocks, &blocks.whole(), None));
    let criterion = choose(&root.counts);
    let mut progress = Progress { n_bins: 1, score: criterion.score(&root).of(&root.counts) };
    let mut pending = Pending { cuts: BTreeMap::new(), min_weight: limits.min_weight(root.weight) };
    if limits.max_bins() > 1 {
        pending.offer(&mut blocks, &criterion, whole, root)?;
    }

    let mut positions = Vec::new();
    while let Some((gain, position, Accepted { span, weight })) = pending.take_best() {
        sample.context.check()?;
        if !criterion.goes_on(&progress, gain) {
            break;
        }
        memory::push(&mut positions, position);
        progress = Progress { n_bins: progress.n_bins + 1, score: progress.score + gain };
        if progress.n_bins == limits.max_bins() {
            break;
        }
        for side in [span.start..position, position..span.end] {
            let child = node(&blocks, &side, Some((gain, weight)));
            pending.offer(&mut blocks, &criterion, side, child)?;
        }
    }
    positions.sort_unstable();
    sample.cut_blocks(&mut blocks, &positions)
}

fn node(blocks: &Blocks, span: &Range<Position>, parent: Option<(f64, f64)>) -> Node {
    let counts = blocks.counts(span);
    Node { weight: counts.iter().sum(), counts, parent }
}

struct Accepted {
    span: Range<Position>,
    weight: f64,
}

/// The accepted cut of each interval that has one, by gain and then position.
struct Pending {
    cuts: BTreeMap<(u64, Position), Accepted>,
    min_weight: f64,
}

impl Pending {
    fn offer<C: Criterion>(
        &mut self,
        blocks: &mut Blocks,
        criterion: &C,
        span: Range<Position>,
        node: Node,
    ) -> Result<()> {
        if node.weight <= 1.0 + TIE || n_present(&node.counts) < 2 {
            return Ok(());
        }
        let query = Query {
            span: span.clone(),
            counts: &node.counts,
            score: &criterion.score(&node),
            // A gain per row that ties with zero is no gain.
            floor: criterion.floor(&node).max(TIE * node.weight),
            min_weight: self.min_weight,
            tie_width: |best| criterion.tie_width(&node, best),
        };
        if let Some(cut) = best_cut(blocks, query)? {
            let left = blocks.counts(&(span.start..cut.position));
            let right = blocks.counts(&(cut.position..span.end));
            if criterion.accepts(&node, cut.gain, [&left, &right]) {
                let accepted = Accepted { span, weight: node.weight };
                self.cuts.insert((ordered_key(cut.gain), cut.position), accepted);
            }
        }
        Ok(())
    }

    fn take_best(&mut self) -> Option<(f64, Position, Accepted)> {
        let best = from_ordered_key(self.cuts.last_key_value()?.0.0);
        let leftmost_from = |key: u64| self.cuts.range((key, Position::edge(0))..).next();
        // Visits each distinct gain that ties once, however many cuts share it.
        let ties = std::iter::successors(
            leftmost_from(ordered_key(best - tie_width(best))),
            |((key, _), _)| leftmost_from(key.checked_add(1)?),
        );
        let (key, position) = ties.map(|(entry, _)| *entry).min_by_key(|entry| entry.1)?;
        Some((from_ordered_key(key), position, self.cuts.remove(&(key, position))?))
    }
}
