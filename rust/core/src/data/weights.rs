//! What a fit must know of each class's weights to tell how many rows they are worth.

use super::column::Rows;
use crate::{Context, Result};

const ROWS_PER_CHECK: usize = 1 << 20;

/// The weights above 0 of one class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeightSums {
    pub n_rows: f64,
    pub total: f64,
    pub squares: f64,
    pub least: f64,
    pub greatest: f64,
}

impl WeightSums {
    const NONE: Self =
        Self { n_rows: 0.0, total: 0.0, squares: 0.0, least: f64::INFINITY, greatest: 0.0 };

    pub fn flatten(self) -> [f64; 5] {
        [self.n_rows, self.total, self.squares, self.least, self.greatest]
    }

    fn add(&mut self, weight: f64) {
        self.n_rows += 1.0;
        self.total += weight;
        self.squares += weight * weight;
        // Both are seldom true, which makes a branch cheaper than `min` and `max`.
        if weight < self.least {
            self.least = weight;
        }
        if weight > self.greatest {
            self.greatest = weight;
        }
    }
}

/// The sums of each class, and whether all weights are whole numbers.
pub fn weight_sums(
    labels: Option<&[u16]>,
    n_classes: usize,
    weights: &[f64],
    context: &Context,
) -> Result<(Vec<WeightSums>, bool)> {
    Rows::new(labels, n_classes, Some(weights))?.ensure_len(weights.len())?;
    let mut sums = vec![WeightSums::NONE; n_classes];
    for (row, &weight) in weights.iter().enumerate() {
        if row % ROWS_PER_CHECK == 0 {
            context.check()?;
        }
        if weight > 0.0 {
            sums[labels.map_or(0, |labels| usize::from(labels[row]))].add(weight);
        }
    }
    Ok((sums, weights.iter().all(|weight| weight.fract() == 0.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_of_zero_is_no_row() {
        let (labels, weights) = ([0, 0, 1, 0], [1.0, 3.0, 0.0, 0.5]);
        let (sums, are_whole) =
            weight_sums(Some(&labels), 2, &weights, &Context::default()).unwrap();
        assert_eq!(sums[0].flatten(), [3.0, 4.5, 10.25, 0.5, 3.0]);
        assert_eq!(sums[1], WeightSums::NONE);
        assert!(!are_whole);
    }
}
