//! A column beside a continuous target, and the reduced forms of the two that methods read.

mod blocks;
mod moments;
mod sample;
mod summary;
mod target;

pub(crate) use blocks::AmountBlocks;
pub use moments::Moments;
pub use sample::AmountSample;
pub use summary::AmountSummary;
pub use target::Target;
