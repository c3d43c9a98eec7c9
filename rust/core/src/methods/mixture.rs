//! A Gaussian mixture on one column, whose posteriors are the fuzzy sets.
//!
//! The μFCM paper proposes it as future work. The start, floor and grouping are μFCM's.

mod em;

use serde::Deserialize;

use self::em::{Component, Run, Stop};
use crate::bins::Bins;
use crate::clustering::{Frame, Groups, Lengths, Points, Settings, cuts, lengths, start};
use crate::data::{Distribution, Sample};
use crate::search::TIE;
use crate::sets::Sets;
use crate::{Context, Result};

/// A group may span this share of the scale of a set nearby.
const GROUP_WIDTH: f64 = 0.1;
/// This many scales from its centre, a set has too little density to need narrow groups.
const REACH: f64 = 8.0;

#[derive(Debug, Deserialize)]
pub struct Mixture {
    #[serde(flatten)]
    settings: Settings,
    /// Whether BIC chooses the number of sets, up to `n_bins`.
    #[serde(default)]
    by_bic: bool,
}

/// A column with two or more distinct values.
struct Column<'a> {
    data: &'a Distribution,
    frame: Frame,
    lengths: Lengths,
    context: &'a Context,
}

impl Mixture {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        let data = sample.distribution()?;
        let (mut components, iterations, converged) = if data.values.len() < 2 {
            let center = data.values.first().copied().unwrap_or(0.0);
            (vec![Component { center, scale: 1.0, weight: 1.0 }], 1, true)
        } else {
            let frame = Frame::of(data);
            let (lengths, context) = (lengths(data, frame), sample.context);
            let Run { components, iterations, converged, .. } =
                self.best_run(&Column { data, frame, lengths, context })?;
            (components, iterations, converged)
        };
        components.sort_by(|a, b| a.center.total_cmp(&b.center));
        let (centers, scales, weights) = em::fields(&components);
        let shoulders = self.settings.shoulders;
        let sets = Sets::Gaussian { centers: centers.clone(), scales, weights, shoulders };
        let cuts = cuts(&centers, sample.precision, |left| sets.crossing(left));
        Ok(Bins { sets: Some(sets), iterations, converged, ..Bins::crisp(cuts) })
    }

    fn best_run(&self, column: &Column) -> Result<Run> {
        let most = self.settings.n_bins.0.min(column.data.values.len());
        let rows = column.data.total_weight();
        // Half of BIC per row, but for a constant. A set has a centre, a scale and a weight.
        let cost = |run: &Run| {
            1.5 * run.components.len() as f64 * rows.max(1.0).ln() / rows - run.likelihood
        };
        let fewest = if self.by_bic { 1 } else { most };
        let mut best = self.run(column, fewest)?;
        for n_sets in fewest + 1..=most {
            let other = self.run(column, n_sets)?;
            if cost(&other) < cost(&best) - TIE {
                best = other;
            }
        }
        Ok(best)
    }

    /// The components are in the column's unit, and the likelihood is in the frame's.
    fn run(&self, column: &Column, n_sets: usize) -> Result<Run> {
        let &Column { data, frame, lengths, context } = column;
        let mut groups = Groups::new(data, frame, context.plain);
        if data.values.len() == n_sets {
            return Ok(set_per_value(column, &Groups::new(data, frame, true).points()));
        }
        let start = start(data, frame, lengths, n_sets);
        let start: Vec<_> = (start.centers.into_iter().zip(start.scales))
            .map(|(center, scale)| Component { center, scale, weight: 1.0 / n_sets as f64 })
            .collect();
        let stop = Stop { tol: self.settings.tol, max_iter: self.settings.max_iter };
        groups.refine(|place| lengths.spread.hypot(place) * GROUP_WIDTH / 4.0);
        // If some group proves too wide, start again: only the same path is sure to reach the
        // same local optimum as the plain iteration.
        loop {
            let mut run = em::run(&groups.points(), start.clone(), lengths.floor, stop, context)?;
            let allowed_width = |place: f64| {
                let length =
                    |set: &Component| set.scale.max((place - set.center).abs() - REACH * set.scale);
                GROUP_WIDTH * run.components.iter().map(length).fold(f64::INFINITY, f64::min)
            };
            if !groups.refine(allowed_width) {
                for set in &mut run.components {
                    (set.center, set.scale) = (frame.value(set.center), frame.length(set.scale));
                }
                return Ok(run);
            }
        }
    }
}

fn set_per_value(&Column { data, frame, lengths, .. }: &Column, points: &Points) -> Run {
    let sets_at = |centers: &[f64], scale| -> Vec<_> {
        let weights = points.weights.iter().map(|weight| weight.max(f64::MIN_POSITIVE));
        centers
            .iter()
            .zip(weights)
            .map(|(&center, weight)| Component { center, scale, weight })
            .collect()
    };
    Run {
        components: sets_at(&data.values, frame.length(lengths.floor)),
        likelihood: em::likelihood(points, &sets_at(&points.places, lengths.floor)),
        iterations: 1,
        converged: true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{method, values};

    fn fit(n_bins: usize, by_bic: bool, column: &[f64]) -> (Vec<f64>, Sets) {
        let mut mixture: Mixture =
            method(r#"{"n_bins": 1, "shoulders": false, "tol": 1e-9, "max_iter": 1000}"#);
        (mixture.settings.n_bins.0, mixture.by_bic) = (n_bins, by_bic);
        let bins = mixture.fit(&mut values(column)).unwrap();
        (bins.cuts, bins.sets.unwrap())
    }

    #[test]
    fn sets_far_apart_take_the_mean_deviation_and_share_of_their_values() {
        let column = [0.0, 0.0, 2.0, 2.0, 100.0, 102.0];
        for (n_bins, by_bic) in [(2, false), (3, true)] {
            let (cuts, Sets::Gaussian { centers, scales, weights, .. }) =
                fit(n_bins, by_bic, &column)
            else {
                panic!("a mixture has Gaussian sets")
            };
            // The lower set weighs twice as much, which moves the cut by ln 2 / 100.
            let expected = [1.0, 101.0, 1.0, 1.0, 2.0 / 3.0, 1.0 / 3.0, 51.0 + 2f64.ln() / 100.0];
            let found = [centers, scales, weights, cuts].concat();
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
        }
    }
}
