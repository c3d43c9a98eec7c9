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

use crate::bins::Bins;
use crate::data::Sample;
use crate::{Error, Result};

macro_rules! methods {
    ($($name:literal => $module:ident::$method:ident,)*) => {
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
