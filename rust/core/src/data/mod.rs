//! A column, and the reduced forms of it that methods read.

pub mod amounts;
mod blocks;
mod buckets;
mod chains;
pub mod codes;
mod column;
mod distribution;
mod grid;
pub mod labels;
mod regions;
mod sample;
mod sort;
mod summary;

pub(crate) use blocks::{Blocks, Position};
pub use column::{Aside, Column, Rows};
pub(crate) use distribution::{Distribution, interpolate};
pub use sample::Sample;
pub use summary::Summary;
