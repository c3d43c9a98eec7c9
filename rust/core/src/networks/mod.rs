//! Extreme learning machines: a random hidden layer, and output weights by least squares.
//!
//! The caller standardises the inputs and draws the [`Layer`], so a fit here has no randomness.
//!
//! ```
//! use cutwise_core::{Context, networks::{Layer, opelm}};
//! use ndarray::array;
//!
//! let inputs = array![[-1.0, 1.0], [0.0, -1.0], [1.0, 1.0], [2.0, -1.0]];
//! let targets = array![[-1.0], [1.0], [3.0], [5.0]];
//! let layer = Layer::linear(2);
//! let fit = opelm::fit(&layer, inputs.view(), targets.view(), &[0.0], &Context::default())?;
//! assert_eq!(fit.ranking[..fit.readout.weights.nrows()], [0]);
//! assert!((fit.readout.weights[[0, 0]] - 2.0).abs() < 1e-12);
//! # Ok::<(), cutwise_core::Error>(())
//! ```

mod activation;
mod dense;
mod design;
pub mod elm;
mod layer;
mod mrsr;
pub mod opelm;
mod press;

pub use layer::{Layer, Readout};

use crate::Result;
use crate::error::ensure;

/// A row whose leverage is this close to 1 is fitted exactly, whatever its target.
const MIN_SLACK: f64 = 1e-9;

/// Steps and errors this close, relatively, are tied: rounding must not choose between them.
const TIE: f64 = 1e-9;

/// The position of the first error that ties with the least.
fn first_least(errors: &[f64]) -> usize {
    let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
    errors.iter().position(|&error| error <= least * (1.0 + TIE)).unwrap_or(0)
}

fn check_penalties(alphas: &[f64]) -> Result<()> {
    ensure!(
        !alphas.is_empty() && alphas.iter().all(|alpha| (0.0..f64::INFINITY).contains(alpha)),
        "alpha must be finite and at least 0, got {alphas:?}"
    );
    Ok(())
}
