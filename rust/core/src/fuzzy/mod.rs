//! Fuzzy sets: their membership functions, and the iteration that the clusterers share.

pub(crate) mod clustering;
mod groups;
pub(crate) mod sets;

pub use sets::{Output, Sets};
