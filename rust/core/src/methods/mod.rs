//! One file per method. Each is a set of parameters with a `fit` from a sample to bins.
//!
//! A method that reads several columns has a public `join_cells` for the cells of all of them.

mod ameva;
mod cacc;
mod caim;
pub mod chi2;
mod chimerge;
mod chisplit;
mod correlation;
mod fcm;
mod fixed;
mod fixed_sets;
mod frequency;
mod fuzzy_cut;
mod gini;
pub mod hartemink;
mod khiops;
mod kmeans;
mod logrank;
mod mdlp;
mod mixture;
mod modl;
mod monotonic;
mod mufcm;
mod one_r;
mod refinement;
mod round_cuts;
mod variance;
mod whole_table;
mod width;
mod youden;

use serde::Deserialize;

use crate::bins::Bins;
use crate::data::Sample;
use crate::data::amounts::AmountSample;
use crate::{Error, Result};

/// What a method does with a continuous target, by the kind of target that it reads.
macro_rules! fit_amounts {
    (no_target, $name:literal, $method:ident, $sample:ident) => {
        $method.fit(&mut $sample.values)
    };
    (classes, $name:literal, $method:ident, $sample:ident) => {{
        let _ = $method;
        Err(Error::Invalid(format!(
            "the method '{}' needs classes, not a continuous target",
            $name
        )))
    }};
    (amounts, $name:literal, $method:ident, $sample:ident) => {
        $method.fit_amounts($sample)
    };
}

macro_rules! methods {
    ($($name:literal => $module:ident::$method:ident, $target:ident;)*) => {
        #[derive(Debug, Deserialize)]
        #[serde(tag = "method")]
        pub enum Method {
            $(#[serde(rename = $name)] $method($module::$method),)*
            /// The one method that is built on another.
            #[serde(rename = "fuzzy-cut")]
            FuzzyCut {
                crisp: Box<Method>,
                #[serde(flatten)]
                ramps: fuzzy_cut::FuzzyCut,
            },
        }

        impl Method {
            pub(crate) fn fit(&self, sample: &mut Sample) -> Result<Bins> {
                match self {
                    $(Self::$method(method) => method.fit(sample),)*
                    Self::FuzzyCut { crisp, ramps } => {
                        ramps.summary(sample)?;
                        let bins = crisp.fit(sample)?;
                        ramps.fit(sample, bins)
                    }
                }
            }

            pub(crate) fn fit_amounts(&self, sample: &mut AmountSample) -> Result<Bins> {
                match self {
                    $(Self::$method(method) => fit_amounts!($target, $name, method, sample),)*
                    Self::FuzzyCut { crisp, ramps } => {
                        ramps.stats(sample)?;
                        let bins = crisp.fit_amounts(sample)?;
                        ramps.fit_amounts(sample, bins)
                    }
                }
            }
        }
    };
}

methods! {
    "1r" => one_r::OneR, classes;
    "ameva" => ameva::Ameva, classes;
    "cacc" => cacc::Cacc, classes;
    "caim" => caim::Caim, classes;
    "chi2" => chi2::Chi2, classes;
    "chimerge" => chimerge::ChiMerge, classes;
    "chisplit" => chisplit::ChiSplit, classes;
    "correlation" => correlation::Correlation, classes;
    "fcm" => fcm::Fcm, no_target;
    "fixed" => fixed::Fixed, no_target;
    "fixed-sets" => fixed_sets::FixedSets, no_target;
    "frequency" => frequency::EqualFrequency, no_target;
    "gini" => gini::Gini, classes;
    "khiops" => khiops::Khiops, classes;
    "kmeans" => kmeans::KMeans, no_target;
    "logrank" => logrank::LogRank, classes;
    "mdlp" => mdlp::Mdlp, classes;
    "mixture" => mixture::Mixture, no_target;
    "modl" => modl::Modl, classes;
    "monotonic" => monotonic::Monotonic, amounts;
    "mufcm" => mufcm::MuFcm, no_target;
    "variance" => variance::Variance, amounts;
    "width" => width::EqualWidth, no_target;
    "youden" => youden::Youden, classes;
}

impl Method {
    /// Reads a JSON object that holds the method's name under `"method"`, and its parameters.
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| Error::Invalid(format!("bad method: {error}")))
    }
}
