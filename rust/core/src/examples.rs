//! Small columns for the tests that are worked by hand.

use serde::de::DeserializeOwned;

use crate::Context;
use crate::data::{Column, Rows, Sample};

fn sample(values: Vec<f64>, rows: Rows<'static>) -> Sample<'static> {
    let context: &Context = Box::leak(Box::default());
    Sample::of_column(Column::new(values.leak(), rows).unwrap(), context)
}

/// A column without classes.
pub fn values(values: &[f64]) -> Sample<'static> {
    sample(values.to_vec(), Rows::default())
}

/// A column of the values 1, 2, 3, …, each with this many rows of each class.
pub fn counted<const CLASSES: usize>(counts: &[[usize; CLASSES]]) -> Sample<'static> {
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for (value, counts) in (1..).zip(counts) {
        for (class, &count) in (0..).zip(counts) {
            labels.resize(labels.len() + count, class);
        }
        values.resize(labels.len(), f64::from(value));
    }
    sample(values, Rows::new(Some(labels.leak()), CLASSES, None).unwrap())
}

/// A method's parameters, as Python sends them.
pub fn method<M: DeserializeOwned>(json: &str) -> M {
    serde_json::from_str(json).unwrap()
}
