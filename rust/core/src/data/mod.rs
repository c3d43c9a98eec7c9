//! A column, and the reduced forms of it that methods read.

pub mod amounts;
mod blocks;
mod buckets;
mod chains;
mod coarse;
pub mod codes;
mod column;
mod curve;
mod distinct;
mod distribution;
mod drift;
mod grid;
pub mod labels;
mod numbering;
mod regions;
mod sample;
mod sort;
mod sorted_values;
mod summary;
pub mod weights;

pub(crate) use blocks::{Blocks, Position};
pub use column::{Aside, Column, Rows};
pub(crate) use distribution::{Distribution, interpolate};
pub(crate) use drift::MIN_DRIFT_BLOCKS;
pub use sample::Sample;
pub use summary::Summary;
