//! The start, iteration and grouping that μFCM and fuzzy c-means share.

use serde::Deserialize;

use super::frame::Frame;
use super::groups::{Groups, Points};
use crate::data::{Distribution, Sample};
use crate::parameters::BinCount;
use crate::sets::{LANES, Lanes, Shoulders, padded, zip};
use crate::{Result, simd};

/// A group may span this share of the distance over which memberships bend.
const GROUP_WIDTH: f64 = 0.1;
/// Sets are twins if they differ by no more than this share of their [`Clusterer::resolution`].
const TWIN_DISTANCE: f64 = 0.01;

#[derive(Debug, Deserialize)]
pub struct Settings {
    pub n_bins: BinCount<1000>,
    pub shoulders: Shoulders,
    pub tol: f64,
    pub max_iter: usize,
}

/// Lengths of the column, in the frame's unit.
#[derive(Clone, Copy)]
pub struct Lengths {
    /// The interquartile range of the distinct values.
    pub spread: f64,
    /// The least scale of a set.
    pub floor: f64,
}

#[derive(Clone)]
pub struct Clusters {
    pub centers: Vec<f64>,
    pub scales: Vec<f64>,
}

pub trait Clusterer {
    /// Whether the iteration updates the scales.
    const HAS_SCALES: bool;

    /// Each point's weight in each cluster's update.
    fn pull(&self, clusters: &Clusters, places: &Lanes, out: &mut [Lanes]);

    /// The length that `tol` is a share of, for a cluster of this scale.
    fn tolerance_unit(&self, scale: f64, lengths: Lengths) -> f64;

    /// The length that tells a set from its twin. Everything here is in the column's unit.
    fn resolution(&self, center: f64, scale: f64, values: &[f64]) -> f64;

    /// The places where memberships bend most, each with the length of the bend.
    fn bends(&self, clusters: &Clusters) -> Vec<(f64, f64)>;
}

pub struct Fitted {
    /// In the column's unit, ordered by centre.
    pub clusters: Clusters,
    pub iterations: usize,
    pub converged: bool,
}

pub fn cluster(sample: &Sample, settings: &Settings, clusterer: &impl Clusterer) -> Result<Fitted> {
    let data = sample.distribution()?;
    let settled = |centers, scales| Fitted {
        clusters: Clusters { centers, scales },
        iterations: 1,
        converged: true,
    };
    if data.values.len() < 2 {
        return Ok(settled(vec![data.values.first().copied().unwrap_or(0.0)], vec![1.0]));
    }
    let frame = Frame::of(data);
    let lengths = lengths(data, frame);
    if data.values.len() <= settings.n_bins.0 {
        return Ok(settled(
            data.values.clone(),
            vec![frame.length(lengths.floor); data.values.len()],
        ));
    }

    let start = start(data, frame, lengths, settings.n_bins.0);
    let mut groups = Groups::new(data, frame, sample.context.plain);
    groups.refine(|place| lengths.spread.hypot(place) * GROUP_WIDTH / 2.0);
    // If the result shows that some group was too wide, start again: only the same path
    // is sure to reach the same local optimum as the plain iteration.
    loop {
        let points = groups.points();
        let resume = |clusters, steps| {
            iterate(&points, clusters, steps, lengths, settings, clusterer, sample)
        };
        let mut fitted = resume(start.clone(), 0)?;
        let mut bends = clusterer.bends(&fitted.clusters);
        // Twins get the same pull from every point, so they never part. One goes on for both.
        while fitted.converged
            && let Some(fewer) = without_twins(&fitted.clusters, &data.values, frame, clusterer)
        {
            fitted = resume(fewer, fitted.iterations)?;
            bends.extend(clusterer.bends(&fitted.clusters));
        }
        let reach = |place: f64| bends.iter().map(move |&(at, length)| length.hypot(place - at));
        if !groups.refine(|place| GROUP_WIDTH * reach(place).fold(f64::INFINITY, f64::min)) {
            let Clusters { centers, scales } = &mut fitted.clusters;
            let mut sets: Vec<_> = centers.iter().copied().zip(scales.iter().copied()).collect();
            sets.sort_by(|a, b| a.0.total_cmp(&b.0));
            (*centers, *scales) =
                sets.iter().map(|&(v, s)| (frame.value(v), frame.length(s))).unzip();
            return Ok(fitted);
        }
    }
}

/// The clusters that are no twin of an earlier one, unless that is all of them.
fn without_twins(
    Clusters { centers, scales }: &Clusters,
    values: &[f64],
    frame: Frame,
    clusterer: &impl Clusterer,
) -> Option<Clusters> {
    let set = |k: usize| (frame.value(centers[k]), frame.length(scales[k]));
    let is_first = |&k: &usize| {
        let (center, scale) = set(k);
        let reach = TWIN_DISTANCE * clusterer.resolution(center, scale, values);
        !(0..k).map(set).any(|(v, s)| (v - center).abs().max((s - scale).abs()) <= reach)
    };
    let kept: Vec<usize> = (0..centers.len()).filter(is_first).collect();
    let of_kept = |all: &[f64]| kept.iter().map(|&k| all[k]).collect();
    (kept.len() < centers.len())
        .then(|| Clusters { centers: of_kept(centers), scales: of_kept(scales) })
}

pub fn lengths(data: &Distribution, frame: Frame) -> Lengths {
    let (values, spread) = (&data.values, frame.spread(data));
    let gap = |lower: f64, upper: f64| (upper - lower).min(f64::MAX);
    // Half of all gaps lie within the spread, so among this many the least is below the floor.
    let least_gap = match values.len() {
        ..1000 => simd::fold_pairs(values, &values[1..], f64::INFINITY, gap, simd::min),
        _ => 0.0,
    };
    let floor = (least_gap / frame.unit / 12f64.sqrt()).max(spread / 1000.0);
    Lengths { spread, floor: floor.max(f64::MIN_POSITIVE) }
}

pub fn start(data: &Distribution, frame: Frame, lengths: Lengths, c: usize) -> Clusters {
    let shares = (0..c).map(|k| (k as f64 + 0.5) / c as f64);
    let place = |x| frame.place(x);
    let mut centers: Vec<f64> =
        data.quantiles(shares.clone()).iter().map(|q| q.place(place)).collect();
    if !centers.is_sorted_by(|a, b| a < b) {
        centers = shares.map(|share| data.distinct_quantile(share).place(place)).collect();
    }
    Clusters { centers, scales: vec![lengths.floor.max(lengths.spread / c as f64); c] }
}

fn iterate<C: Clusterer>(
    points: &Points,
    mut clusters: Clusters,
    steps_taken: usize,
    lengths: Lengths,
    settings: &Settings,
    clusterer: &C,
    sample: &Sample,
) -> Result<Fitted> {
    for iterations in steps_taken + 1..=settings.max_iter {
        sample.context.check()?;
        let mut next = update(points, &clusters, clusterer);
        next.scales.iter_mut().for_each(|scale| *scale = scale.max(lengths.floor));
        let converged = (0..next.centers.len()).all(|k| {
            let allowed = settings.tol * clusterer.tolerance_unit(next.scales[k], lengths);
            // A centre on a far outlier cannot settle more finely than floats are spaced.
            let still = |old: f64, new: f64| (new - old).abs() <= allowed + 1e-15 * new.abs();
            still(clusters.centers[k], next.centers[k]) && still(clusters.scales[k], next.scales[k])
        });
        clusters = next;
        if converged {
            return Ok(Fitted { clusters, iterations, converged });
        }
    }
    Ok(Fitted { clusters, iterations: settings.max_iter, converged: false })
}

/// Calls `visit(places, each cluster's pull times the points' weights)` on all points.
#[inline(always)]
fn for_each_pull(
    points: &Points,
    clusters: &Clusters,
    clusterer: &impl Clusterer,
    mut visit: impl FnMut(&Lanes, &[Lanes]),
) {
    let mut pulls = vec![[0.0; LANES]; clusters.centers.len()];
    for (places, weights) in points.places.chunks(LANES).zip(points.weights.chunks(LANES)) {
        let (places, weights) = (padded(places, places[0]), padded(weights, 0.0));
        clusterer.pull(clusters, &places, &mut pulls);
        for pull in &mut pulls {
            *pull = zip(pull, &weights, |pull, weight| pull * weight);
        }
        visit(&places, &pulls);
    }
}

/// Each cluster's weighted mean and standard deviation, from moments about its old centre.
fn update<C: Clusterer>(points: &Points, old: &Clusters, clusterer: &C) -> Clusters {
    let mut moments = vec![[[0.0; LANES]; 3]; old.centers.len()];
    simd::run(
        #[inline(always)]
        || {
            for_each_pull(
                points,
                old,
                clusterer,
                #[inline(always)]
                |places, pulls| {
                    for ((sums, pull), center) in moments.iter_mut().zip(pulls).zip(&old.centers) {
                        for lane in 0..LANES {
                            let offset = places[lane] - center;
                            sums[0][lane] += pull[lane];
                            sums[1][lane] += pull[lane] * offset;
                            sums[2][lane] += pull[lane] * offset * offset;
                        }
                    }
                },
            );
        },
    );
    let (mut new, mut masses, mut accurate) = (old.clone(), Vec::new(), true);
    for (k, sums) in moments.iter().enumerate() {
        let [mass, first, second] = sums.map(|lanes| lanes.iter().sum::<f64>());
        masses.push(mass);
        // A cluster that no point pulls stays where it is.
        if mass > 0.0 {
            let (shift, square) = (first / mass, second / mass);
            new.centers[k] += shift;
            if C::HAS_SCALES {
                new.scales[k] = (square - shift * shift).sqrt();
                accurate &= square - shift * shift > 1e-6 * square && square.is_finite();
            }
        }
    }
    if !accurate {
        new.scales = careful_scales(points, old, clusterer, &new.centers, &masses);
    }
    new
}

/// Standard deviations about the new centres, for when the moments overflow or cancel.
#[cold]
fn careful_scales(
    points: &Points,
    old: &Clusters,
    clusterer: &impl Clusterer,
    centers: &[f64],
    masses: &[f64],
) -> Vec<f64> {
    let mut scales = vec![0f64; centers.len()];
    for_each_pull(points, old, clusterer, |places, pulls| {
        for k in (0..centers.len()).filter(|&k| masses[k] > 0.0) {
            for (place, pull) in places.iter().zip(pulls[k]) {
                scales[k] = scales[k].hypot((pull / masses[k]).sqrt() * (place - centers[k]));
            }
        }
    });
    scales
}
