//! The searches that supervised methods share. A method adds only its measure and stop rule.

pub mod best_cut;
pub mod candidates;
mod chain;
mod class_counts;
mod corners;
pub mod explained;
mod frontier;
mod gains;
pub mod groupings;
pub mod merge;
pub mod readings;
pub mod scores;
pub mod segments;
pub mod sizes;
pub mod split;
pub mod spread;
pub mod standouts;
mod ties;
mod tournament;
pub mod trend;

pub use scores::n_present;
pub use ties::{TIE, tie_width};
