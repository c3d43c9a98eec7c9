//! What choosing a penalty or a number of neurons needs, in either network.

use crate::Result;
use crate::error::ensure;

/// A row whose leverage is this close to 1 is fitted exactly, whatever its target.
pub const MIN_SLACK: f64 = 1e-9;

/// Steps and errors this close, relatively, are tied: rounding must not choose between them.
pub const TIE: f64 = 1e-9;

/// The position of the first error that ties with the least.
pub fn first_least(errors: &[f64]) -> usize {
    let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
    errors.iter().position(|&error| error <= least * (1.0 + TIE)).unwrap_or(0)
}

pub fn check_penalties(alphas: &[f64]) -> Result<()> {
    ensure!(
        !alphas.is_empty() && alphas.iter().all(|alpha| (0.0..f64::INFINITY).contains(alpha)),
        "alpha must be finite and at least 0, got {alphas:?}"
    );
    Ok(())
}
