//! What is kept of a continuous target over some rows, and the unit that it is computed in.

use crate::memory;

/// All 0 for no rows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moments {
    pub weight: f64,
    pub mean: f64,
    /// The weighted sum of squares about the mean, which no far origin can cancel.
    pub squares: f64,
}

impl Moments {
    /// The moments of the rows of both, after Chan, Golub and LeVeque (1979).
    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        // Starting from the heavier mean keeps a light outlier from costing it digits.
        let (heavy, light) = if self.weight < other.weight { (other, self) } else { (self, other) };
        if light.weight == 0.0 {
            return heavy;
        }
        let (weight, gap) = (heavy.weight + light.weight, light.mean - heavy.mean);
        let shift = gap * (light.weight / weight);
        let squares = heavy.squares + light.squares + heavy.weight * shift * gap;
        Self { weight, mean: heavy.mean + shift, squares }
    }

    /// As [`Self::with`] in turn, without a division for each part.
    pub fn pooled(parts: &[Self]) -> Self {
        let heavier = |a: Self, b: Self| if a.weight < b.weight { b } else { a };
        let origin = parts.iter().copied().fold(Self::default(), heavier).mean;
        let (mut weight, mut offsets) = (0.0, 0.0);
        for part in parts {
            weight += part.weight;
            offsets += part.weight * (part.mean - origin);
        }
        if weight == 0.0 {
            return Self::default();
        }
        let shift = offsets / weight;
        let spread = |part: &Self| part.weight * (part.mean - origin - shift).powi(2);
        let squares = parts.iter().map(|part| part.squares + spread(part)).sum();
        Self { weight, mean: origin + shift, squares }
    }

    /// Three numbers for each, in the order of the fields.
    pub fn flatten(all: impl IntoIterator<Item = Self>) -> Vec<f64> {
        let fields = |Self { weight, mean, squares }| [weight, mean, squares];
        memory::collect(all.into_iter().map(fields)).into_flattened()
    }
}

/// A unit and origin in which squares neither overflow nor vanish. Converting rounds nothing.
#[derive(Debug, Clone, Copy)]
pub struct Unit {
    origin: f64,
    /// A power of two.
    scale: f64,
}

impl Unit {
    pub const GIVEN: Self = Self { origin: 0.0, scale: 1.0 };

    pub fn spanning(low: f64, high: f64) -> Self {
        /// Leaves room above for a square times the greatest weight, and far more room below.
        const TOP_EXPONENT: i32 = 256;
        if low > high {
            return Self::GIVEN;
        }
        // Numbers within a factor of two of each other subtract exactly.
        let is_far = high - low <= low.abs().min(high.abs());
        let origin = if is_far { low } else { 0.0 };
        let (_, exponent) = libm::frexp((low - origin).abs().max((high - origin).abs()));
        Self { origin, scale: libm::ldexp(1.0, (TOP_EXPONENT - exponent).min(1000)) }
    }

    #[inline(always)]
    pub fn measure(self, amount: f64) -> f64 {
        (amount - self.origin) * self.scale
    }

    pub fn apply(self, moments: Moments) -> Moments {
        let squares = moments.squares * self.scale * self.scale;
        Moments { mean: self.measure(moments.mean), squares, ..moments }
    }

    pub fn undo(self, moments: Moments) -> Moments {
        if moments.weight == 0.0 {
            return Moments::default();
        }
        let squares = moments.squares / self.scale / self.scale;
        Moments { mean: moments.mean / self.scale + self.origin, squares, ..moments }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_far_from_zero_keeps_the_spread() {
        let row = |weight, offset: f64| Moments { weight, mean: 1e15 + offset, squares: 0.0 };
        let parts = [row(1.0, 1.0), Moments::default(), row(3.0, 5.0)];
        let expected = Moments { weight: 4.0, mean: 1e15 + 4.0, squares: 12.0 };
        assert_eq!(Moments::pooled(&parts), expected);
        assert_eq!(parts.into_iter().reduce(Moments::with), Some(expected));
    }
}
