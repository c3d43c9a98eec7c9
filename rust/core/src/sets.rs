//! Membership functions.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::gaussians::Gaussians;
pub(crate) use crate::lanes::{LANES, Lanes, padded, zip};
use crate::precision::turning_point;
use crate::{Result, memory, simd};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Sets {
    /// μFCM's `μ = (1 + ((x − v)/s)²)^(−3/2) / s`.
    Cauchy { centers: Vec<f64>, scales: Vec<f64>, shoulders: Shoulders },
    /// Fuzzy c-means' `|x − v|^(−2/(m − 1))`.
    InverseDistance { centers: Vec<f64>, m: f64, shoulders: Shoulders },
    /// Trapezoids that cross at the thresholds.
    Ramps { thresholds: Vec<f64>, half_widths: Vec<f64> },
    /// The posteriors of a mixture of normal densities.
    Gaussian { centers: Vec<f64>, scales: Vec<f64>, weights: Vec<f64>, shoulders: Shoulders },
    /// Each is 1 at its centre and 0 at its neighbours'. The outer two stay 1 beyond theirs.
    Triangles { centers: Vec<f64> },
}

/// Whether a value beyond an outer centre counts as that centre.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shoulders {
    /// It does for memberships, while μ keeps the paper's form.
    Auto,
    #[serde(untagged)]
    Given(bool),
}

impl Shoulders {
    fn apply_to(self, output: Output) -> bool {
        match self {
            Self::Auto => output == Output::Membership,
            Self::Given(flag) => flag,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// Sums to 1 over the sets.
    Membership,
    /// μFCM's μ, before it is normalised.
    Mu,
}

impl Sets {
    pub(crate) fn checked_len(&self) -> Result<usize> {
        let (len, consistent) = match self {
            Self::Cauchy { centers, scales, .. } => (centers.len(), centers.len() == scales.len()),
            Self::InverseDistance { centers, m, .. } => (centers.len(), *m > 1.0),
            Self::Ramps { thresholds, half_widths } => {
                (thresholds.len() + 1, thresholds.len() == half_widths.len())
            }
            Self::Gaussian { centers, scales, weights, .. } => {
                (centers.len(), centers.len() == scales.len() && centers.len() == weights.len())
            }
            Self::Triangles { centers } => (centers.len(), true),
        };
        ensure!(len > 0 && consistent, "the fuzzy sets' parameters do not fit together");
        Ok(len)
    }

    /// Ramps have none.
    pub(crate) fn centers(&self) -> &[f64] {
        match self {
            Self::Cauchy { centers, .. }
            | Self::InverseDistance { centers, .. }
            | Self::Gaussian { centers, .. }
            | Self::Triangles { centers } => centers,
            Self::Ramps { .. } => &[],
        }
    }

    /// Where two neighbours' degrees are equal between their centres, or else midway.
    pub(crate) fn crossing(&self, left: usize) -> f64 {
        let (low, high) = (self.centers()[left], self.centers()[left + 1]);
        let (two, centers) = (|all: &[f64]| all[left..left + 2].to_vec(), vec![low, high]);
        let differ = |all: &[f64]| all[left] != all[left + 1];
        let pair = match self {
            Self::Cauchy { scales, .. } if differ(scales) => {
                Self::Cauchy { centers, scales: two(scales), shoulders: Shoulders::Given(false) }
            }
            Self::Gaussian { scales, weights, .. } if differ(scales) || differ(weights) => {
                let (scales, weights) = (two(scales), two(weights));
                Self::Gaussian { centers, scales, weights, shoulders: Shoulders::Given(false) }
            }
            _ => return low.midpoint(high),
        };
        let left_leads = |x| {
            let (mut left, mut right) = ([0.0], [0.0]);
            pair.evaluate(&[x], Output::Membership, &mut [&mut left, &mut right]);
            left[0] > right[0]
        };
        turning_point(low, high, left_leads)
    }

    /// Fills one column per set. NaN gives NaN.
    pub(crate) fn evaluate(&self, values: &[f64], output: Output, columns: &mut [&mut [f64]]) {
        let (low, high) = match self {
            Self::Cauchy { centers, shoulders, .. }
            | Self::InverseDistance { centers, shoulders, .. }
            | Self::Gaussian { centers, shoulders, .. }
                if shoulders.apply_to(output) =>
            {
                (centers[0], centers[centers.len() - 1])
            }
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        };
        let gaussians = match self {
            Self::Gaussian { centers, scales, weights, .. } => {
                Gaussians::new(centers, scales, weights)
            }
            _ => Gaussians::new(&[], &[], &[]),
        };
        let mut degrees = memory::filled([0.0; LANES], columns.len());
        simd::run(
            #[inline(always)]
            || {
                for (chunk, start) in values.chunks(LANES).zip((0..).step_by(LANES)) {
                    let x = padded(chunk, chunk[0]).map(|x| simd::min(high, simd::max(low, x)));
                    self.evaluate_lanes(&x, output, &gaussians, &mut degrees);
                    for (column, degrees) in columns.iter_mut().zip(&degrees) {
                        for ((out, x), degree) in column[start..].iter_mut().zip(chunk).zip(degrees)
                        {
                            *out = if x.is_nan() { f64::NAN } else { *degree };
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn evaluate_lanes(&self, x: &Lanes, output: Output, mixture: &Gaussians, out: &mut [Lanes]) {
        match self {
            Self::Cauchy { centers, scales, .. } => cauchy(centers, scales, x, output, out),
            Self::InverseDistance { centers, m, .. } => inverse_distance(centers, *m, x, out),
            Self::Gaussian { .. } => _ = mixture.posteriors(x, out),
            Self::Ramps { thresholds, half_widths } => {
                hand_over(x, out, |x, set| ramp(x, thresholds[set], half_widths[set]));
            }
            Self::Triangles { centers } => {
                hand_over(x, out, |x, set| rise(x, centers[set], centers[set + 1]));
            }
        }
    }
}

/// Sets of which each hands over to the next: `above(x, set)` is the degree in all later sets.
#[inline(always)]
fn hand_over(x: &Lanes, degrees: &mut [Lanes], above: impl Fn(f64, usize) -> f64) {
    degrees[0] = [1.0; LANES];
    for set in 0..degrees.len() - 1 {
        degrees[set + 1] = zip(x, x, |x, _| above(x, set));
        degrees[set] = zip(&degrees[set], &degrees[set + 1], |a, b| simd::max(0.0, a - b));
    }
}

/// Rises from 0 at `low` to 1 at `high`.
#[inline(always)]
fn rise(x: f64, low: f64, high: f64) -> f64 {
    let half_gap = high * 0.5 - low * 0.5;
    let sloped = simd::min(1.0, simd::max(0.0, (x * 0.5 - low * 0.5) / half_gap));
    if half_gap > 0.0 { sloped } else { f64::from(x >= high) }
}

#[inline(always)]
fn normalize(degrees: &mut [Lanes]) {
    let mut total = [0.0; LANES];
    for set in degrees.iter() {
        total = zip(&total, set, |total, degree| total + degree);
    }
    for set in degrees {
        *set = zip(set, &total, |degree, total| degree / total);
    }
}

/// Rises from 0 to 1 between `cut − half_width` and `cut + half_width`.
#[inline(always)]
pub(crate) fn ramp(x: f64, cut: f64, half_width: f64) -> f64 {
    let sloped = simd::min(1.0, simd::max(0.0, 0.5 + 0.5 * ((x - cut) / half_width)));
    if half_width > 0.0 { sloped } else { f64::from(x >= cut) }
}

/// `ln μ`, finite for any finite arguments.
pub(crate) fn ln_mu(x: f64, center: f64, scale: f64) -> f64 {
    let quarter_reach = (scale / 4.0).hypot(x / 4.0 - center / 4.0);
    2.0 * scale.ln() - 3.0 * (quarter_reach.ln() + 4f64.ln())
}

#[inline(always)]
pub(crate) fn cauchy(
    centers: &[f64],
    scales: &[f64],
    x: &Lanes,
    output: Output,
    out: &mut [Lanes],
) {
    let mut safe = true;
    for ((mu, &center), &scale) in out.iter_mut().zip(centers).zip(scales) {
        let steepness = 1.0 / scale;
        for lane in 0..LANES {
            let distance = (x[lane] - center) * steepness;
            let base = 1.0 + distance * distance;
            mu[lane] = steepness / (base * base.sqrt());
            safe &= (mu[lane] > 1e-300) & (mu[lane] < 1e300);
        }
    }
    if !safe {
        (0..LANES).for_each(|lane| cauchy_far(centers, scales, x[lane], lane, output, out));
    }
    if output == Output::Membership {
        normalize(out);
    }
}

/// Redoes a lane in logarithms if its plain arithmetic left the range of floats.
#[cold]
fn cauchy_far(
    centers: &[f64],
    scales: &[f64],
    x: f64,
    lane: usize,
    output: Output,
    out: &mut [Lanes],
) {
    if out.iter().all(|mu| mu[lane] > 1e-300 && mu[lane] < 1e300) {
        return;
    }
    let logarithms = centers.iter().zip(scales).map(|(&center, &scale)| match output {
        // Far away the distances cancel, which leaves memberships in proportion to s².
        Output::Membership if x.is_infinite() => 2.0 * scale.ln(),
        _ => ln_mu(x, center, scale),
    });
    let greatest = logarithms.clone().fold(f64::MIN, f64::max);
    let shift = if output == Output::Membership { greatest } else { 0.0 };
    out.iter_mut().zip(logarithms).for_each(|(mu, ln_mu)| mu[lane] = (ln_mu - shift).exp());
}

/// Works from the ratio to the nearest distance, which no exponent can overflow.
#[inline(always)]
pub(crate) fn inverse_distance(centers: &[f64], m: f64, x: &Lanes, out: &mut [Lanes]) {
    let mut nearest = [f64::INFINITY; LANES];
    for (distance, &center) in out.iter_mut().zip(centers) {
        *distance = zip(x, x, |x, _| (x * 0.5 - center * 0.5).abs());
        nearest = zip(&nearest, distance, simd::min);
    }
    for set in out.iter_mut() {
        let ratio = zip(
            &nearest,
            set,
            |nearest, distance| if distance > nearest { nearest / distance } else { 1.0 },
        );
        *set = power(&ratio, 2.0 / (m - 1.0));
    }
    normalize(out);
}

#[inline(always)]
pub(crate) fn power(bases: &Lanes, exponent: f64) -> Lanes {
    if exponent == 2.0 { zip(bases, bases, |a, b| a * b) } else { bases.map(|x| x.powf(exponent)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_values_take_the_limit() {
        let sets = Sets::Cauchy {
            centers: vec![0.0, 1.0],
            scales: vec![1.0, 2.0],
            shoulders: Shoulders::Given(false),
        };
        let (mut narrow, mut wide) = ([0.0; 3], [0.0; 3]);
        let values = [f64::NEG_INFINITY, 1e200, f64::MAX];
        sets.evaluate(&values, Output::Membership, &mut [&mut narrow, &mut wide]);
        assert!(narrow.iter().zip(wide).all(|(a, b)| (a - 0.2).abs() + (b - 0.8).abs() < 1e-12));
    }
}
