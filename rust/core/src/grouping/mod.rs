//! MODL value grouping: the groups of a category's levels that best predict the class.
//!
//! Boullé, "A Bayes optimal approach for partitioning the values of categorical attributes",
//! 2005. The cost is the paper's, and the search is our own.

mod cells;
mod merging;
mod model;
mod moves;
mod search;
mod table;

pub use search::group_levels;
