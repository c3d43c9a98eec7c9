//! Terms of two columns. Each is found and smoothed beside the main effects, and then gets a grid.

mod evidence;
mod grid;
mod pairing;
mod search;
mod side;
mod surface;

pub use grid::Grid;
pub use pairing::Pairing;
pub use search::Pairs;
pub use side::Side;
