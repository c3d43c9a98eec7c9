//! The families, by name. Each is one file that implements [`Family`].

mod binomial;
mod cox;
mod fraction;
mod multinomial;
mod normal;
mod tweedie;

use serde::Deserialize;

use super::family::Family;
use super::part::{self, Part};
use super::predictions::{Predictions, Predictor};
use super::target::Target;
use crate::{Context, Error, Result};

macro_rules! families {
    ($($name:literal => $module:ident::$family:ident;)*) => {
        #[derive(Deserialize)]
        #[serde(tag = "family")]
        enum Named {
            $(#[serde(rename = $name)] $family($module::$family),)*
        }

        /// Reads a JSON object that holds the family's name under `"family"`, and its parameters.
        pub fn parse_family(json: &str) -> Result<Box<dyn AnyFamily>> {
            match serde_json::from_str(json) {
                $(Ok(Named::$family(family)) => Ok(Box::new(family)),)*
                Err(error) => Err(Error::Invalid(format!("bad family: {error}"))),
            }
        }
    };
}

families! {
    "binomial" => binomial::Binomial;
    "cox" => cox::Cox;
    "fraction" => fraction::Fraction;
    "multinomial" => multinomial::Multinomial;
    "normal" => normal::Normal;
    "tweedie" => tweedie::Tweedie;
}

/// A family with its loops over rows. Only these are compiled anew for each family.
pub trait AnyFamily: Family {
    fn predictions<'a>(
        &'a self,
        target: &'a Target<'a>,
        context: &'a Context,
    ) -> Box<dyn Predictor<'a> + 'a>;

    /// The table of one pass over these rows. `terms` has each column's outputs for each code.
    fn expand(&self, part: &Part, terms: &[&[f64]], context: &Context) -> Result<Vec<f64>>;
}

impl<F: Family> AnyFamily for F {
    fn predictions<'a>(
        &'a self,
        target: &'a Target<'a>,
        context: &'a Context,
    ) -> Box<dyn Predictor<'a> + 'a> {
        Box::new(Predictions::new(self, target, context))
    }

    fn expand(&self, part: &Part, terms: &[&[f64]], context: &Context) -> Result<Vec<f64>> {
        part::expand(self, part, terms, context)
    }
}

#[cfg(test)]
pub use {binomial::Binomial, normal::Normal};

#[cfg(test)]
mod tests {
    use super::*;

    /// The gradients and curvatures that a pass over rows in memory finds at these scores.
    fn held(family: &impl Family, scores: &[f64]) -> Vec<[f64; 2]> {
        let (mut state, mut idle) = (vec![0.0; family.state_len()], vec![0.0; family.state_len()]);
        family.operands(scores, &mut state);
        family.observe(&mut state, 1.0);
        family.operands(&vec![0.0; scores.len()], &mut idle);
        family.advance(&mut state, &idle).collect()
    }

    fn assert_consistent(family: &impl Family) {
        let scores = &[0.3, -1.0, 0.8][..family.n_outputs()];
        let (mut gradients, mut curvatures) = (scores.to_vec(), vec![0.0; family.n_curvatures()]);
        family.differentiate(&mut gradients, &mut curvatures);
        for (output, [gradient, curvature]) in held(family, scores).into_iter().enumerate() {
            let mut moved = scores.to_vec();
            moved[output] += 1e-6;
            let slope = (held(family, &moved)[output][0] - gradient) / 1e-6;
            assert!((gradient - gradients[output]).abs() < 1e-12);
            assert!((curvature - slope).abs() < 1e-5);
        }
    }

    #[test]
    fn a_curvature_is_the_slope_of_a_gradient_that_both_passes_agree_on() {
        assert_consistent(&Normal {});
        assert_consistent(&Binomial {});
        assert_consistent(&multinomial::Multinomial::new(3));
    }
}
