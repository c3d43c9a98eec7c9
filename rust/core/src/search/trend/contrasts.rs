//! The best runs of cells in trend, where each bin must also stand apart from its neighbours.
//!
//! A test of two bins depends on both their sizes, so no frontier of levels can stand for what
//! came before. The program keeps the best value for every last bin. Bins that start near each
//! other are alike, so one bound rules out a batch of them, and few pairs are ever tested.

use std::ops::Range;

use crate::search::frontier::{SAME_LEVEL, UNREACHABLE};
use crate::search::readings::{Comparable, Reading};
use crate::search::sizes::Sizes;
use crate::search::ties::TIE;
use crate::{Context, Result, memory, simd};

const BATCH: usize = 16;
const FEW_BINS: usize = 5;
/// Marks a link to an earlier bin whose level is higher.
const FELL: u64 = 1 << 15;

/// How far apart neighbours must be.
#[derive(Clone, Copy)]
pub struct Contrast {
    pub min_gap: f64,
    /// The gap is between the rates where class 1 weighs this many times as much as it does here.
    pub odds_factor: f64,
    /// The least χ² over the whole's weight. For two bins, χ² is their weight times the share of
    /// their squared error that lies between them, which for two classes is Pearson's.
    pub min_chi2: f64,
}

impl Contrast {
    /// It stays true if `lower` gets a lower level, more weight or fewer squares.
    #[inline(always)]
    fn rises(self, lower: Reading, upper: Reading) -> bool {
        let (gap, both) = (upper.mean - lower.mean, lower.share + upper.share);
        let between = lower.share * upper.share * gap * gap;
        let within = both * (lower.squares + upper.squares);
        // A rate p then becomes p·factor / scale. A mirrored mean is −p.
        let scale = |mean: f64| 1.0 + mean.abs() * (self.odds_factor - 1.0);
        let least_gap = (self.min_gap - SAME_LEVEL) * scale(lower.mean) * scale(upper.mean);
        (lower.high < upper.low - SAME_LEVEL)
            & (gap * self.odds_factor >= least_gap)
            & (between * (both - self.min_chi2) >= self.min_chi2 * within)
    }
}

/// The value of the bins before some bin, and where the last of them starts.
#[derive(Clone, Copy)]
struct Earlier {
    value: f64,
    /// As wide as the value, so that the two share vector lanes. It is stored in 16 bits.
    link: u64,
}

impl Earlier {
    const NONE: Self = Self { value: UNREACHABLE, link: 0 };

    #[inline(always)]
    fn start(self) -> usize {
        (self.link & !FELL) as usize
    }

    /// The better of two. Of two that tie it is the one that starts lower, and then `other`.
    #[inline(always)]
    fn or(self, other: Self) -> Self {
        let margin = if other.start() <= self.start() { -TIE } else { TIE };
        let wins = other.value > self.value + margin;
        Self {
            value: if wins { other.value } else { self.value },
            link: if wins { other.link } else { self.link },
        }
    }
}

/// Bins with one start and consecutive ends, field by field so that their tests vectorise.
struct Next {
    lows: [f64; BATCH],
    means: [f64; BATCH],
    shares: [f64; BATCH],
    squares: [f64; BATCH],
}

impl Next {
    #[inline(always)]
    fn of(bins: &[Reading; BATCH], mirrored: bool) -> Self {
        let bins = bins.map(|bin| bin.mirrored(mirrored));
        Self {
            lows: bins.map(|bin| bin.low),
            means: bins.map(|bin| bin.mean),
            shares: bins.map(|bin| bin.share),
            squares: bins.map(|bin| bin.squares),
        }
    }

    #[inline(always)]
    fn rises_from(&self, last: Reading, lane: usize, contrast: Contrast) -> bool {
        let (low, mean) = (self.lows[lane], self.means[lane]);
        let (share, squares) = (self.shares[lane], self.squares[lane]);
        contrast.rises(last, Reading { low, high: mean, mean, share, squares })
    }
}

/// Partitions whose last bins end at one edge, and start near each other.
struct Batch {
    members: Range<usize>,
    /// A bin that is as easy to rise from as any of theirs, and their greatest value.
    bound: Reading,
    best: f64,
}

fn easiest(a: Reading, b: Reading) -> Reading {
    Reading {
        low: a.low,
        high: simd::min(a.high, b.high),
        mean: simd::min(a.mean, b.mean),
        share: simd::max(a.share, b.share),
        squares: simd::min(a.squares, b.squares),
    }
}

/// All partitions that end at one edge, the best batch first.
struct Endings {
    members: Vec<(Reading, Earlier)>,
    batches: Vec<Batch>,
}

impl Endings {
    fn of(members: Vec<(Reading, Earlier)>) -> Self {
        let batch = |(index, members): (usize, &[(Reading, Earlier)])| Batch {
            members: index * BATCH..index * BATCH + members.len(),
            bound: members.iter().map(|member| member.0).fold(members[0].0, easiest),
            best: members.iter().map(|member| member.1.value).fold(UNREACHABLE, simd::max),
        };
        let mut batches: Vec<Batch> = members.chunks(BATCH).enumerate().map(batch).collect();
        batches.sort_unstable_by(|a, b| b.best.total_cmp(&a.best));
        Self { members, batches }
    }

    /// For each of these bins, the best partition that it may rise from.
    #[inline(always)]
    fn best_below(&self, next: &Next, contrast: Contrast) -> [Earlier; BATCH] {
        let (mut values, mut links) = ([UNREACHABLE; BATCH], [0; BATCH]);
        let mut floor = UNREACHABLE;
        for batch in &self.batches {
            if batch.best < floor - TIE {
                break;
            }
            let mut n_hopeful = 0u64;
            for (lane, value) in values.iter().enumerate() {
                let rises = next.rises_from(batch.bound, lane, contrast);
                n_hopeful += u64::from(rises & (batch.best >= value - TIE));
            }
            if n_hopeful == 0 {
                continue;
            }
            for &(last, earlier) in &self.members[batch.members.clone()] {
                if earlier.value < floor - TIE {
                    continue;
                }
                for lane in 0..BATCH {
                    let rises = next.rises_from(last, lane, contrast);
                    let value = if rises { earlier.value } else { UNREACHABLE };
                    let known = Earlier { value: values[lane], link: links[lane] };
                    let best = known.or(Earlier { value, ..earlier });
                    (values[lane], links[lane]) = (best.value, best.link);
                }
            }
            floor = values.into_iter().fold(f64::INFINITY, simd::min);
        }
        std::array::from_fn(|lane| Earlier { value: values[lane], link: links[lane] })
    }
}

/// An entry for each bin: first for partitions that only rise, then for those that may have fallen.
type Tables<T> = [Vec<T>; 2];

pub struct Program<'a, C> {
    pub cells: &'a C,
    pub contrast: Contrast,
    /// Whether the levels are turned upside down, so that the program need only make them rise.
    pub mirrored: bool,
    /// Whether the level may fall after it has risen.
    pub turns: bool,
    pub sizes: &'a Sizes,
}

impl<C: Comparable> Program<'_, C> {
    /// The best value, and the first cell of each bin after the first.
    pub fn solve(&self, max_bins: usize, context: &Context) -> Result<(f64, Vec<usize>)> {
        let n_cells = self.n_cells();
        assert!(n_cells < FELL as usize, "a link has room for every start");
        // The first and the last pass of a limited search are short, so a few bins need no trial.
        if max_bins > FEW_BINS {
            let mut before = self.single_bins();
            let links = self.extend(&mut before, 1..n_cells, 0, context)?;
            let best = self.trace(&before, std::iter::repeat(&links));
            if best.1.len() < max_bins {
                return Ok(best);
            }
        }
        // From the top down, a pass reads only what the last one wrote, and so adds one bin.
        let (mut before, mut layers) = (self.single_bins(), Vec::new());
        for n_bins in 2..=max_bins {
            let least_end = if n_bins == max_bins { n_cells } else { 0 };
            layers.push(self.extend(&mut before, (1..n_cells).rev(), least_end, context)?);
        }
        Ok(self.trace(&before, layers.iter().rev()))
    }

    fn n_cells(&self) -> usize {
        self.cells.edges().len() - 1
    }

    /// Where the tables hold a bin.
    #[inline(always)]
    fn place(&self, start: usize, end: usize) -> usize {
        start * (2 * self.n_cells() - start - 1) / 2 + end - 1
    }

    fn tables<T: Clone>(&self, entry: T) -> Tables<T> {
        let n_bins = self.n_cells() * (self.n_cells() + 1) / 2;
        [n_bins, if self.turns { n_bins } else { 0 }].map(|n| memory::filled(entry.clone(), n))
    }

    /// The value before each bin, where only first bins can be reached.
    fn single_bins(&self) -> Tables<f64> {
        let mut before = self.tables(UNREACHABLE);
        for table in &mut before {
            table.iter_mut().take(self.n_cells()).for_each(|value| *value = 0.0);
        }
        before
    }

    /// The partitions with this end, by the start of their last bin, with its reading.
    #[inline(always)]
    fn ending_at(&self, before: &[f64], end: usize, mirrored: bool) -> Vec<(Reading, Earlier)> {
        let n_starts = self.sizes.n_starts(end);
        // Read apart from their use, the far-flung entries are fetched side by side.
        let earlier: Vec<f64> = (0..n_starts).map(|start| before[self.place(start, end)]).collect();
        let mut found = Vec::with_capacity(n_starts);
        for (start, &earlier) in
            earlier.iter().enumerate().filter(|&(_, &value)| value > UNREACHABLE)
        {
            let value = earlier + self.cells.value(start, end);
            if value > UNREACHABLE {
                let last = self.cells.reading(start, end).mirrored(mirrored);
                found.push((last, Earlier { value, link: start as u64 }));
            }
        }
        found
    }

    /// For each of these edges in turn, finds what best precedes the bins that start there and
    /// reach `least_end`.
    fn extend(
        &self,
        before: &mut Tables<f64>,
        edges: impl Iterator<Item = usize>,
        least_end: usize,
        context: &Context,
    ) -> Result<Tables<u16>> {
        let (mut links, last_end) = (self.tables(0), self.n_cells());
        for edge in edges {
            if edge % 16 == 1 {
                context.check()?;
            }
            let first_end = self.sizes.first_end(edge);
            simd::run(
                #[inline(always)]
                || {
                    let rising = Endings::of(self.ending_at(&before[0], edge, self.mirrored));
                    let any = self
                        .turns
                        .then(|| Endings::of(self.ending_at(&before[1], edge, !self.mirrored)));
                    for first in (first_end.max(least_end)..=last_end).step_by(BATCH) {
                        // A short batch repeats its last bin.
                        let bins = std::array::from_fn(
                            #[inline(always)]
                            |lane| self.cells.reading(edge, last_end.min(first + lane)),
                        );
                        let places = self.place(edge, first)..=self.place(edge, last_end);
                        let mut store = |table: usize, found: [Earlier; BATCH]| {
                            for (at, earlier) in places.clone().zip(found) {
                                (before[table][at], links[table][at]) =
                                    (earlier.value, earlier.link as u16);
                            }
                        };
                        let risen =
                            rising.best_below(&Next::of(&bins, self.mirrored), self.contrast);
                        store(0, risen);
                        if let Some(any) = &any {
                            let mut best =
                                any.best_below(&Next::of(&bins, !self.mirrored), self.contrast);
                            for (fallen, risen) in best.iter_mut().zip(risen) {
                                *fallen = risen.or(Earlier { link: fallen.link | FELL, ..*fallen });
                            }
                            store(1, best);
                        }
                    }
                },
            );
        }
        Ok(links)
    }

    /// Walks back from the best last bin, through one layer of links for each bin.
    fn trace<'l>(
        &self,
        before: &Tables<f64>,
        layers: impl Iterator<Item = &'l Tables<u16>>,
    ) -> (f64, Vec<usize>) {
        let (mut end, mut table) = (self.n_cells(), usize::from(self.turns));
        let lasts = self.ending_at(&before[table], end, false);
        let best = lasts.iter().map(|last| last.1).fold(Earlier::NONE, Earlier::or);
        let (mut start, mut starts) = (best.start(), Vec::new());
        for links in layers {
            if start == 0 {
                break;
            }
            starts.push(start);
            let link = u64::from(links[table][self.place(start, end)]);
            (end, start, table) = (start, (link & !FELL) as usize, usize::from(link >= FELL));
        }
        starts.reverse();
        (best.value, starts)
    }
}
