//! Sums over rows that no order of the rows can change.
//!
//! Every addend is rounded to a multiple of one power of two, chosen so that each partial sum
//! is a float. No addition then rounds, so additions commute.

/// Sums may reach this many times the total weight.
const HEADROOM: f64 = 8.0;
/// Values are rounded no more coarsely than for this total, however heavy their weights.
const HEAVY: f64 = (1 << 24) as f64;

/// Rounds the addends of a weighted sum whose values are, on average, at most about 1.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    value: f64,
    product: f64,
}

impl Grid {
    pub fn new(total_weight: f64) -> Self {
        let pivot = |total: f64| {
            let power_below = f64::from_bits(total.to_bits() & (0x7ff << 52));
            1.5 * HEADROOM * power_below
        };
        Self { value: pivot(total_weight.clamp(1.0, HEAVY)), product: pivot(total_weight) }
    }

    /// A power of two near the total weight. Dividing by it rounds nothing.
    pub fn unit(self) -> f64 {
        self.product / 1.5
    }

    /// About the least sum above 0.
    pub fn least(self) -> f64 {
        self.product * f64::EPSILON
    }

    /// The addend of a row of weight 1.
    #[inline(always)]
    pub fn round(self, value: f64) -> f64 {
        (value + self.product) - self.product
    }

    /// The value is rounded first, so that a whole weight adds just what its repeats would.
    #[inline(always)]
    pub fn weigh(self, weight: f64, value: f64) -> f64 {
        self.round(weight * ((value + self.value) - self.value))
    }
}

/// The sum of weights that are finite and not negative.
pub fn total(weights: &[f64]) -> f64 {
    let heaviest = weights.iter().copied().fold(0.0, f64::max);
    let on = |grid: Grid| weights.iter().map(|&weight| grid.round(weight)).sum();
    on(Grid::new(on(Grid::new(heaviest * weights.len() as f64))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_changes_no_sum() {
        assert_ne!(0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1);
        assert_eq!(total(&[0.1, 0.2, 0.3]), total(&[0.3, 0.2, 0.1]));
        assert!((total(&[0.1, 0.2, 0.3]) - 0.6).abs() < 1e-14);
    }

    #[test]
    fn a_whole_weight_equals_repeats() {
        let grid = Grid::new(1000.0);
        assert_eq!(grid.weigh(7.0, 0.1), [grid.round(0.1); 7].iter().sum::<f64>());
    }
}
