//! Fuzzy sets from a crisp method's cuts: each cut becomes a ramp.
//!
//! Inspired by Zeinalkhani and Eftekhari, "Fuzzy partitioning of continuous attributes
//! through discretization methods to construct fuzzy decision tree classifiers", 2014.

use std::ops::Range;

use serde::Deserialize;

use super::Method;
use crate::Result;
use crate::data::{Sample, Summary};
use crate::fuzzy::sets::{Sets, ramp};
use crate::partition::Bins;
use crate::search::scores::{Entropy, Score};
use crate::search::{TIE, with_slack};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Overlap {
    Width,
    Deviation,
    Coverage,
    Entropy,
}

#[derive(Debug, Deserialize)]
pub struct FuzzyCut {
    crisp: Box<Method>,
    overlap: Overlap,
}

impl FuzzyCut {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let summary = (self.overlap != Overlap::Width).then(|| sample.summary()).transpose()?;
        let bins = self.crisp.fit(sample)?;
        let thresholds = bins.thresholds();
        // Without data the outer bins have no width.
        let (low, high) = sample.range().unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
        let edges: Vec<f64> = [&[low], &bins.cuts[..], &[high]].concat();

        let mut half_widths = Vec::new();
        for (index, edge) in edges.windows(3).enumerate() {
            sample.context.check()?;
            let half = |side: usize| edge[side + 1] / 2.0 - edge[side] / 2.0;
            let cap = half(0).min(half(1)).max(0.0);
            let Some(summary) = summary.as_deref().filter(|_| cap > 0.0) else {
                half_widths.push(cap / 2.0);
                continue;
            };
            let start = |bin: usize| match bin.checked_sub(1).map(|cut| thresholds.get(cut)) {
                None => 0,
                Some(None) => summary.len(),
                Some(Some(&threshold)) => summary.cells_below(threshold),
            };
            let sides = [start(index)..start(index + 1), start(index + 1)..start(index + 2)];
            let cut = Cut { summary, at: edge[1], cap, sides };
            half_widths.push(cap.min(match self.overlap {
                Overlap::Width => cap / 2.0,
                Overlap::Deviation => cut.deviation(0).min(cut.deviation(1)),
                Overlap::Coverage => cut.coverage(0).min(cut.coverage(1)),
                Overlap::Entropy => cut.widest_informative(),
            }));
        }
        Ok(Bins { sets: Some(Sets::Ramps { thresholds, half_widths }), ..bins })
    }
}

/// One cut and the cells of its two bins.
struct Cut<'a> {
    summary: &'a Summary,
    at: f64,
    cap: f64,
    sides: [Range<usize>; 2],
}

impl Cut<'_> {
    fn weight(&self, side: usize) -> f64 {
        self.summary.entries(self.sides[side].clone()).map(|(_, weight)| weight).sum()
    }

    fn deviation(&self, side: usize) -> f64 {
        let (summary, cells, total) = (self.summary, self.sides[side].clone(), self.weight(side));
        if cells.len() < 2 {
            return 0.0;
        }
        // In units of the bin's half range, squares neither overflow nor vanish.
        let half_offset = |cell| summary.value(cell) / 2.0 - summary.value(cells.start) / 2.0;
        let unit = half_offset(cells.end - 1).max(f64::MIN_POSITIVE);
        let expect = |of: &dyn Fn(f64) -> f64| {
            let term = |cell| summary.weight(cell) * of(half_offset(cell) / unit);
            cells.clone().map(term).sum::<f64>() / total
        };
        let mean = expect(&|x| x);
        2.0 * expect(&|x| (x - mean).powi(2)).sqrt() * unit
    }

    /// The distance from the cut within which a tenth of a bin lies.
    fn coverage(&self, side: usize) -> f64 {
        let (cells, mut missing) = (&self.sides[side], with_slack(self.weight(side) / 10.0));
        let outward = |step| if side == 0 { cells.end - 1 - step } else { cells.start + step };
        let reached = (0..cells.len()).map(outward).find(|&cell| {
            missing -= self.summary.weight(cell);
            missing <= 0.0
        });
        reached.map_or(0.0, |cell| (self.summary.value(cell) - self.at).abs())
    }

    /// The widest of 0, 1/20, …, 20/20 of the cap that keeps 90% of the information gain.
    fn widest_informative(&self) -> f64 {
        let summary = self.summary;
        let crisp = self.sides.clone().map(|cells| summary.counts(cells));
        let unsplit = Entropy.of(&summary.counts(self.sides[0].start..self.sides[1].end));
        let gain = |[left, right]: &[Vec<f64>; 2]| Entropy.of(left) + Entropy.of(right) - unsplit;
        let needed = 0.9 * gain(&crisp) - TIE * (self.weight(0) + self.weight(1));
        let keeps_gain = |&half_width: &f64| {
            let start = summary.cells_below(self.at - half_width).max(self.sides[0].start);
            let end = summary.cells_below((self.at + half_width).next_up()).min(self.sides[1].end);
            let mut counts = crisp.clone();
            for cell in start..end {
                let upper = ramp(summary.value(cell), self.at, half_width);
                let moved_up = upper - f64::from(cell >= self.sides[1].start);
                for (class, weight) in summary.entries(cell..cell + 1) {
                    counts[0][class] -= moved_up * weight;
                    counts[1][class] += moved_up * weight;
                }
            }
            gain(&counts) >= needed
        };
        let mut widths = (1..=20).rev().map(|step| self.cap * (f64::from(step) / 20.0));
        widths.find(keeps_gain).unwrap_or(0.0)
    }
}
