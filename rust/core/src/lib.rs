//! Turns numeric columns into intervals or fuzzy sets.
//!
//! A [`data::Column`] or a [`data::Summary`] goes through one of the [`methods`] and
//! comes out as a [`fit::Partition`]. [`table`] does that for many columns at once.
//!
//! ```
//! use cutwise_core::data::{Column, Rows, Sample};
//! use cutwise_core::{Context, fit::Partition, methods::Method};
//!
//! let values = [7.0, 8.0, 24.0, 25.0, 27.0, 32.0];
//! let column = Column::new(&values, Rows::default())?;
//! let method = Method::parse(r#"{"method": "kmeans", "n_bins": 3}"#)?;
//! let context = Context::default();
//! let partition = Partition::fit(&method, Sample::of_column(column, &context))?;
//! assert_eq!(partition.bins.counts, Some(vec![2.0, 3.0, 1.0]));
//! # Ok::<(), cutwise_core::Error>(())
//! ```

mod activation;
pub mod bins;
mod clustering;
pub mod compat;
mod context;
mod crew;
pub mod cushion;
pub mod data;
pub mod encode;
mod error;
#[cfg(test)]
mod examples;
pub mod fit;
pub mod fit_amounts;
// As a program of its own, this test would have the whole crate compiled a second time.
#[cfg(test)]
#[path = "../tests/fuzz/mod.rs"]
mod fuzz;
mod gaussians;
pub mod grouping;
pub mod joint;
mod lanes;
mod matrices;
pub mod memory;
pub mod methods;
pub mod mufcm_clusters;
pub mod networks;
mod parameters;
pub mod precision;
pub mod resampling;
mod search;
pub mod sets;
pub mod simd;
pub mod special_functions;
pub mod table;

// The fuzz targets name the crate as any other program does.
#[cfg(test)]
extern crate self as cutwise_core;

pub use context::Context;
pub use error::{Error, Result};
