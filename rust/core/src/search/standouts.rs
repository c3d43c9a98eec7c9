//! Finds the light stretches of a column whose rows differ so clearly that they may be bins.
//!
//! docs/methods/monotonic.md has the definition, under "Small bins".

use std::ops::Range;

use crate::parameters::with_slack;

/// Fewer rows say too little of their own variance.
const MIN_ROWS: f64 = 10.0;
/// Half a stretch's χ² must exceed the logarithm of the number of candidates by this.
const MARGIN: f64 = 6.0;
/// It must also bring this share of what the column explains. Otherwise, with enough rows,
/// every stretch of a smooth slope would stand out.
const MIN_SHARE: f64 = 0.02;
const MIN_VARIANCE: f64 = 1e-10;

/// The mean of some rows, whose own variance is `variance / precision`.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    pub mean: f64,
    pub precision: f64,
    pub variance: f64,
}

impl Estimate {
    /// The sum of squares between the two.
    fn gain(self, other: Self) -> f64 {
        let both = self.precision * other.precision / (self.precision + other.precision);
        both * (self.mean - other.mean).powi(2)
    }
}

/// What a difference must reach.
struct Bar {
    chi2: f64,
    gain: f64,
}

impl Bar {
    /// `parts` divide the column.
    fn new(n_candidates: usize, parts: &[Estimate]) -> Self {
        let precision: f64 = parts.iter().map(|part| part.precision).sum();
        let mean = parts.iter().map(|part| part.precision * part.mean).sum::<f64>() / precision;
        let explained: f64 = parts.iter().map(|p| p.precision * (p.mean - mean).powi(2)).sum();
        Self { chi2: 2.0 * (MARGIN + libm::log(n_candidates as f64)), gain: MIN_SHARE * explained }
    }

    /// The χ² of a difference that clears the bar. With the greater of the two variances, an
    /// outlier cannot pass for one. In single precision, rounding breaks no tie.
    fn strength(&self, a: Estimate, b: Estimate) -> Option<f32> {
        let gain = a.gain(b);
        let chi2 = gain / a.variance.max(b.variance).max(MIN_VARIANCE);
        (chi2 > self.chi2 && gain >= self.gain).then_some(chi2 as f32)
    }
}

/// A column's cells. `estimate` reads a run of them.
pub struct Cells<'a, Read> {
    /// The weight below each cell edge.
    pub weights_below: &'a [f64],
    /// A stretch of this weight needs no exception.
    pub min_weight: f64,
    pub estimate: Read,
}

impl<Read: Fn(Range<usize>) -> Estimate> Cells<'_, Read> {
    /// The stretches that differ from the rows beside them. They do not overlap.
    pub fn stretches(&self) -> Vec<Range<usize>> {
        let (n_cells, candidates) = (self.len(), self.candidates());
        if candidates.is_empty() {
            return Vec::new();
        }
        let sides = |edge| [self.window_below(edge), self.window_above(edge)];
        let read = |side: Range<usize>| (!side.is_empty()).then(|| (self.estimate)(side));
        let beside: Vec<_> = (0..=n_cells).map(|edge| sides(edge).map(read)).collect();
        let bar = Bar::new(candidates.len(), &self.heavy_parts());
        let strength = |cells: &Range<usize>| {
            let inside = (self.estimate)(cells.clone());
            match (beside[cells.start][0], beside[cells.end][1]) {
                (Some(below), Some(above)) => {
                    // Several cells that lie between their sides are only a step or a slope.
                    let turns = (inside.mean > below.mean) == (inside.mean > above.mean);
                    let weaker = bar.strength(inside, below)?.min(bar.strength(inside, above)?);
                    (turns || cells.len() == 1).then_some(weaker)
                }
                (below, above) => bar.strength(inside, below.or(above)?),
            }
        };
        let mut strong: Vec<_> =
            candidates.into_iter().filter_map(|cells| Some((strength(&cells)?, cells))).collect();
        strong.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut found: Vec<Range<usize>> = Vec::new();
        for (_, cells) in strong {
            if found.iter().all(|taken| taken.end <= cells.start || cells.end <= taken.start) {
                self.divide(cells, &bar, &mut found);
            }
        }
        found
    }

    /// Of cells without an order, those that differ from all the others together.
    pub fn levels(&self) -> Vec<Range<usize>> {
        let cells = || (0..self.len()).map(|cell| cell..cell + 1);
        let candidates: Vec<_> = cells().filter(|cell| self.is_candidate(cell)).collect();
        let parts: Vec<_> = cells().map(&self.estimate).collect();
        let (bar, all) = (Bar::new(candidates.len(), &parts), (self.estimate)(0..self.len()));
        let stands_out = |cell: &Range<usize>| {
            let level = parts[cell.start];
            let precision = all.precision - level.precision;
            let mean = (all.precision * all.mean - level.precision * level.mean) / precision;
            bar.strength(level, Estimate { mean, precision, ..all }).is_some()
        };
        candidates.into_iter().filter(stands_out).collect()
    }

    fn len(&self) -> usize {
        self.weights_below.len() - 1
    }

    fn weight(&self, cells: &Range<usize>) -> f64 {
        self.weights_below[cells.end] - self.weights_below[cells.start]
    }

    fn is_candidate(&self, cells: &Range<usize>) -> bool {
        (with_slack(MIN_ROWS)..self.min_weight).contains(&self.weight(cells))
    }

    /// The tails of any length, and the inner runs of 1, 2, 4, … cells, by start and then end.
    fn candidates(&self) -> Vec<Range<usize>> {
        let (n_cells, mut found) = (self.len(), Vec::new());
        for start in 0..n_cells {
            let mut end = start + 1;
            while end < n_cells && self.weight(&(start..end)) < self.min_weight {
                found.extend(Some(start..end).filter(|cells| self.is_candidate(cells)));
                end += if start == 0 { 1 } else { end - start };
            }
            found.extend(Some(start..n_cells).filter(|cells| self.is_candidate(cells)));
        }
        found
    }

    /// The fewest cells below an edge that are heavy enough for a bin, or all of them.
    fn window_below(&self, edge: usize) -> Range<usize> {
        let (below, at_edge) = (&self.weights_below[..edge], self.weights_below[edge]);
        below.partition_point(|below| at_edge - below >= self.min_weight).saturating_sub(1)..edge
    }

    fn window_above(&self, edge: usize) -> Range<usize> {
        let at_edge = self.weights_below[edge];
        let end = self.weights_below.partition_point(|below| below - at_edge < self.min_weight);
        edge..end.min(self.len())
    }

    fn heavy_parts(&self) -> Vec<Estimate> {
        let windows = std::iter::successors(Some(self.window_above(0)), |last| {
            (last.end < self.len()).then(|| self.window_above(last.end))
        });
        windows.filter(|cells| self.weight(cells) > 0.0).map(&self.estimate).collect()
    }

    /// Adds a stretch or, if two parts of it differ as clearly, each of those in the same way.
    fn divide(&self, cells: Range<usize>, bar: &Bar, found: &mut Vec<Range<usize>>) {
        let strength = |cut: usize| {
            let parts = [cells.start..cut, cut..cells.end];
            let is_allowed = parts.iter().all(|part| self.is_candidate(part));
            let [below, above] = is_allowed.then(|| parts.map(&self.estimate))?;
            Some((bar.strength(below, above)?, cut))
        };
        let cuts = (cells.start + 1..cells.end).filter_map(strength);
        if let Some((_, cut)) = cuts.min_by(|a, b| b.0.total_cmp(&a.0)) {
            self.divide(cells.start..cut, bar, found);
            self.divide(cut..cells.end, bar, found);
        } else {
            found.push(cells);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Cells of 20 rows, of variance 1, where a bin needs 100 rows.
    fn stretches(means: &[f64]) -> Vec<(usize, usize)> {
        let weights_below: Vec<f64> = (0..=means.len()).map(|edge| 20.0 * edge as f64).collect();
        let estimate = |cells: Range<usize>| {
            let n_cells = cells.len() as f64;
            let mean = means[cells].iter().sum::<f64>() / n_cells;
            Estimate { mean, precision: 20.0 * n_cells, variance: 1.0 }
        };
        let cells = Cells { weights_below: &weights_below, min_weight: 100.0, estimate };
        cells.stretches().into_iter().map(|cells| (cells.start, cells.end)).collect()
    }

    #[test]
    fn a_tail_and_a_spike_stand_out_and_a_slope_does_not() {
        let mut means = [0.0; 100];
        (means[40], means[98], means[99]) = (-2.0, 3.0, 3.0);
        assert_eq!(stretches(&means), [(98, 100), (40, 41)]);
        assert!(stretches(&std::array::from_fn::<_, 100, _>(|cell| cell as f64)).is_empty());
    }
}
