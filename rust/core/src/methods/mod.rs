//! One file per method. Each is a set of parameters with a `fit` from a sample to bins.

mod caim;
mod chimerge;
mod chisplit;
mod correlation;
mod fcm;
mod fixed;
mod frequency;
mod fuzzy_cut;
mod gini;
mod khiops;
mod kmeans;
mod mdlp;
mod modl;
mod monotonic;
mod mufcm;
mod width;

use serde::Deserialize;

use crate::data::Sample;
use crate::error::ensure;
use crate::partition::Bins;
use crate::{Error, Result};

macro_rules! methods {
    ($($name:literal => $module:ident::$method:ident,)*) => {
        #[derive(Debug, Deserialize)]
        #[serde(tag = "method")]
        pub enum Method {
            $(#[serde(rename = $name)] $method($module::$method),)*
        }

        impl Method {
            pub(crate) fn fit(&self, sample: &mut Sample) -> Result<Bins> {
                match self {
                    $(Self::$method(method) => method.fit(sample),)*
                }
            }
        }
    };
}

methods! {
    "caim" => caim::Caim,
    "chimerge" => chimerge::ChiMerge,
    "chisplit" => chisplit::ChiSplit,
    "correlation" => correlation::Correlation,
    "fcm" => fcm::Fcm,
    "fixed" => fixed::Fixed,
    "frequency" => frequency::EqualFrequency,
    "fuzzy-cut" => fuzzy_cut::FuzzyCut,
    "gini" => gini::Gini,
    "khiops" => khiops::Khiops,
    "kmeans" => kmeans::KMeans,
    "mdlp" => mdlp::Mdlp,
    "modl" => modl::Modl,
    "monotonic" => monotonic::Monotonic,
    "mufcm" => mufcm::MuFcm,
    "width" => width::EqualWidth,
}

impl Method {
    /// Reads a JSON object that holds the method's name under `"method"`, and its parameters.
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| Error::Invalid(format!("bad method: {error}")))
    }
}

/// A number of bins from 1 to `MAX`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "usize")]
pub(crate) struct BinCount<const MAX: usize>(pub usize);

impl<const MAX: usize> TryFrom<usize> for BinCount<MAX> {
    type Error = Error;

    fn try_from(n_bins: usize) -> Result<Self> {
        ensure!((1..=MAX).contains(&n_bins), "n_bins must be from 1 to {MAX}, got {n_bins}");
        Ok(Self(n_bins))
    }
}
