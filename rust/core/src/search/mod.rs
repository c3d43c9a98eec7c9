//! The searches that supervised methods share. A method adds only its measure and stop rule.

pub mod best_cut;
mod class_counts;
mod corners;
mod gains;
pub mod merge;
pub mod scores;
pub mod split;
mod ties;
mod tournament;

pub use scores::n_present;
pub use ties::{TIE, tie_width};
