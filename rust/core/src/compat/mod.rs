//! The kernels of `cutwise.compat.KBinsDiscretizer`, which follows scikit-learn's conventions.

mod lloyd;
mod order_statistics;
mod row_major;

pub use lloyd::{Ties, lloyd_centers};
pub use order_statistics::order_statistics;
pub use row_major::{bin_numbers, column_ends};
