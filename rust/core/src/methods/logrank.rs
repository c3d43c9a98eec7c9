//! Recursive splitting of survival times by the maximally selected log-rank statistic.
//!
//! Lausen and Schumacher, "Maximally selected rank statistics", 1992, and for few cuts Lausen,
//! Sauerbrei and Schumacher, 1994.
//!
//! The classes stand for the sorted distinct times: class `2i` is censored at the i-th time, and
//! class `2i + 1` has its event then.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};
use std::ops::Range;

use serde::Deserialize;

use crate::bins::Bins;
use crate::data::{Sample, Summary};
use crate::error::ensure;
use crate::parameters::Limits;
use crate::search::{TIE, tie_width};
use crate::{Result, memory};

#[derive(Debug, Deserialize)]
pub struct LogRank {
    alpha: f64,
    #[serde(default)]
    limits: Limits,
}

/// A cut of the cells of `span`, before the cell `start`.
struct Cut {
    span: Range<usize>,
    start: usize,
    statistic: f64,
}

impl LogRank {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        ensure!(sample.n_classes().is_multiple_of(2), "the method 'logrank' needs survival times");
        let cells = sample.summary()?;
        let min_weight = self.limits.min_weight(cells.weights.iter().sum());
        let accepted = |span| self.accepted_cut(&cells, span, min_weight);
        // They stay in the order of the cells, so that the leftmost wins a tie.
        let mut waiting = Vec::from_iter(accepted(0..cells.len()));
        let mut starts = Vec::new();
        while starts.len() + 1 < self.limits.max_bins()
            && let Some(at) = first_best(waiting.iter().map(|cut| cut.statistic))
        {
            sample.context.check()?;
            let Cut { span, start, .. } = &waiting[at];
            memory::push(&mut starts, *start);
            let halves = [span.start..*start, *start..span.end].map(accepted);
            waiting.splice(at..=at, halves.into_iter().flatten());
        }
        starts.sort_unstable();
        sample.cut_cells(starts)
    }

    fn accepted_cut(&self, cells: &Summary, span: Range<usize>, min_weight: f64) -> Option<Cut> {
        let mut counts = memory::filled(0.0, cells.n_classes);
        cells.add_counts(span.clone(), &mut counts);
        let (total, scores) = (counts.iter().sum::<f64>(), scores(&counts));
        let squares: f64 = counts.iter().zip(&scores).map(|(n, score)| n * score * score).sum();
        if total <= 1.0 + TIE || squares <= TIE * TIE * total {
            return None;
        }
        let (mut first, mut shares, mut statistics) = (None, Vec::new(), Vec::new());
        let (mut below, mut excess) = (0.0, 0.0);
        for start in span.start + 1..span.end {
            for (class, weight) in cells.entries(start - 1..start) {
                below += weight;
                excess += weight * scores[class];
            }
            // A side whose weight is lost in the sums has no variance to divide by.
            if below.min(total - below) >= min_weight.max(TIE * total) {
                let share = below / total;
                let variance = share * (1.0 - share) * squares * (total / (total - 1.0));
                first.get_or_insert(start);
                memory::push(&mut shares, share);
                memory::push(&mut statistics, excess.abs() / variance.sqrt());
            }
        }
        let at = first_best(statistics.iter().copied())?;
        let cut = Cut { span, start: first? + at, statistic: statistics[at] };
        let differs = cut.statistic * cut.statistic > TIE * total;
        (differs && p_value(cut.statistic, &shares) <= self.alpha).then_some(cut)
    }
}

fn first_best(statistics: impl Iterator<Item = f64> + Clone) -> Option<usize> {
    let best = statistics.clone().reduce(f64::max)?;
    statistics.into_iter().position(|statistic| statistic >= best - tie_width(best))
}

/// For each class, its event less the Nelson–Aalen cumulative hazard. They sum to 0 over the rows.
fn scores(counts: &[f64]) -> Vec<f64> {
    let mut scores = memory::filled(0.0, counts.len());
    let mut at_risk = 0.0;
    for (pair, score) in counts.chunks(2).zip(scores.chunks_mut(2)).rev() {
        at_risk += pair[0] + pair[1];
        score[1] = if pair[1] > 0.0 { pair[1] / at_risk } else { 0.0 };
    }
    let mut hazard = 0.0;
    for score in scores.chunks_mut(2) {
        hazard += score[1];
        (score[0], score[1]) = (-hazard, 1.0 - hazard);
    }
    scores
}

/// The chance of so great a statistic at any of the cuts that have these shares below them.
///
/// Both approximations err on the high side: one for many cuts, and the other for few.
fn p_value(statistic: f64, shares: &[f64]) -> f64 {
    let (square, odds) = (statistic * statistic, |share: f64| share / (1.0 - share));
    let height = (-square / 2.0).exp();
    let step = |pair: &[f64]| {
        let gap = (1.0 - odds(pair[0]) / odds(pair[1])).max(0.0).sqrt();
        (gap - (square / 4.0 - 1.0) * gap.powi(3) / 6.0).max(0.0)
    };
    let steps: f64 = shares.windows(2).map(step).sum();
    let for_few = libm::erfc(statistic * FRAC_1_SQRT_2) + height / PI * steps;
    let width = (odds(shares[shares.len() - 1]) / odds(shares[0])).ln();
    let for_many = height / TAU.sqrt() * (4.0 / statistic + (statistic - 1.0 / statistic) * width);
    // The expansion for many cuts holds only in the tail.
    for_few.min(if statistic > 1.0 { for_many } else { 1.0 }).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_events_less_the_hazard_so_far() {
        // Of four rows, one has its event first. Then one is censored, and one has its event.
        let found = scores(&[0.0, 1.0, 1.0, 0.0, 1.0, 1.0]);
        assert_eq!(found, [-0.25, 0.75, -0.25, 0.75, -0.75, 0.25]);
    }

    #[test]
    fn one_possible_cut_needs_no_correction() {
        assert!((p_value(1.959964, &[0.5]) - 0.05).abs() < 1e-6);
        assert!(p_value(1.959964, &[0.25, 0.5, 0.75]) > 0.1);
    }
}
