//! The extension module `cutwise._core`: converts arrays, releases the interpreter, maps errors.

mod allocator;
mod amounts;
mod call;
mod clusters;
mod compat;
mod fit;
mod joint;
mod labels;
mod levels;
mod networks;
mod resampling;
mod together;
mod transform;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::amounts::{
        fit_amount_columns, fit_amount_summary, merge_amount_summaries, summarize_amounts,
    };
    #[pymodule_export]
    use crate::clusters::{cluster_closeness, fit_clusters};
    #[pymodule_export]
    use crate::compat::{bin_numbers, column_ends, lloyd_centers, order_statistics};
    #[pymodule_export]
    use crate::fit::{fit_columns, fit_summary, merge_summaries, summarize};
    #[pymodule_export]
    use crate::joint::{expand_joint, fit_joint, fit_joint_parts};
    #[pymodule_export]
    use crate::labels::{factorize_bytes, factorize_integers, factorize_objects, factorize_text};
    #[pymodule_export]
    use crate::levels::{group_levels, tally_amounts, tally_codes, weight_sums};
    #[pymodule_export]
    use crate::networks::{fit_elm, fit_opelm, network_outputs, rank_rules};
    #[pymodule_export]
    use crate::resampling::{bootstrap_cuts, permuted_evidence};
    #[pymodule_export]
    use crate::together::{join_by_consistency, join_by_information, pair_tables};
    #[pymodule_export]
    use crate::transform::{encode, encode_plain, memberships};

    #[pyfunction]
    fn ln_chi2_tail(chi2: f64, degrees: f64) -> f64 {
        cutwise_core::special_functions::ln_chi2_tail(chi2, degrees)
    }

    #[pyfunction]
    fn simd_level() -> String {
        format!("{:?}", cutwise_core::simd::level()).to_lowercase()
    }
}
