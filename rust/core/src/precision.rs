//! Where exactly a cut lies, so that it prints short and still separates the same values.

/// The floating-point type that a column arrived in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Precision {
    #[default]
    Double,
    Single,
}

impl Precision {
    /// The nearest number of this type, or `x` itself if it is beyond the type's range.
    pub fn nearest(self, x: f64) -> f64 {
        let narrow = f64::from(x as f32);
        // Adding zero turns -0.0 into 0.0.
        0.0 + if self == Self::Single && narrow.is_finite() { narrow } else { x }
    }

    pub fn next_up(self, x: f64) -> f64 {
        match self {
            Self::Double => x.next_up(),
            Self::Single => f64::from((x as f32).next_up()),
        }
    }

    /// The least number of this type that is not below `x`.
    pub fn at_least(self, x: f64) -> f64 {
        let nearest = self.nearest(x);
        if nearest < x { self.next_up(nearest) } else { nearest }
    }

    /// `x` with as many significant digits as this type always preserves.
    pub fn round(self, x: f64) -> f64 {
        self.nearest(significant(x, if self == Self::Single { 6 } else { 15 }))
    }

    /// The most readable number near `x` with `lower < cut <= upper`.
    pub fn cut_near(self, x: f64, lower: f64, upper: f64) -> f64 {
        let between = |cut: &f64| lower < *cut && *cut <= upper;
        [self.round(x), self.nearest(x)].into_iter().find(between).unwrap_or(self.nearest(upper))
    }

    pub fn cut_between(self, lower: f64, upper: f64) -> f64 {
        self.cut_near(lower.midpoint(upper), lower, upper)
    }
}

/// The number nearest to `x` with this many significant decimal digits.
pub fn significant(x: f64, digits: usize) -> f64 {
    by_scaling(x, digits).unwrap_or_else(|| by_printing(x, digits))
}

fn by_printing(x: f64, digits: usize) -> f64 {
    format!("{x:.*e}", digits - 1).parse().unwrap_or(x)
}

/// The same at a tenth of the cost, where it is sure to be. Powers of ten up to 10²² and halves
/// below 10¹⁵ are floats, so the product is rounded across no half, and the quotient only once.
fn by_scaling(x: f64, digits: usize) -> Option<f64> {
    const POWERS: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
        1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
    ];
    let (least, limit) = (POWERS[..15].get(digits - 1)?, POWERS[digits]);
    // Counting is faster than a binary search, each of whose products waits for the last.
    let power = POWERS.get(POWERS.iter().filter(|&power| x.abs() * power <= *least).count())?;
    let scaled = x.abs() * power;
    let whole = (scaled + 0.5) as i64 as f64;
    (scaled < limit && (scaled - whole).abs() < 0.5).then(|| (whole / power).copysign(x))
}

const SIGN: u64 = 1 << 63;

/// An integer that orders as the float does, with one key for both zeros.
#[inline(always)]
pub fn ordered_key(x: f64) -> u64 {
    let bits = (x + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
}

#[inline(always)]
pub fn from_ordered_key(key: u64) -> f64 {
    f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | SIGN))
}

/// The float at which `holds` turns false. Midway, unless it holds at `low` and not at `high`.
pub(crate) fn turning_point(low: f64, high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    if !holds(low) || holds(high) {
        return low.midpoint(high);
    }
    let (mut below, mut above) = (ordered_key(low), ordered_key(high));
    while above - below > 1 {
        let middle = below.midpoint(above);
        if holds(from_ordered_key(middle)) { below = middle } else { above = middle }
    }
    from_ordered_key(above)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_read_short_and_stay_between_their_values() {
        assert_eq!(Precision::Double.cut_between(0.1, 0.2), 0.15);
        assert_eq!(Precision::Double.cut_between(1.0, 1f64.next_up()), 1f64.next_up());
        assert_eq!(Precision::Double.cut_between(-f64::MAX, f64::MAX), 0.0);
        assert_eq!(Precision::Single.cut_between(0.1f32.into(), 0.2f32.into()), f64::from(0.15f32));
    }

    #[test]
    fn scaling_gives_the_digits_of_printing() {
        let mut random = fastrand::Rng::with_seed(0);
        for digits in [4, 6, 10, 15] {
            assert!(by_scaling(0.123, digits).is_some());
            for _ in 0..10_000 {
                let end = 10u64.pow(digits as u32);
                let leading = [random.u64(..end), end / 10, end - 1][random.usize(..3)];
                let (last, exponent) = (random.u8(..10), random.i32(-26..3));
                let x: f64 = format!("-{leading}.{last}e{exponent}").parse().unwrap();
                for x in [x, x.next_up(), x.next_down(), -x] {
                    assert_eq!(significant(x, digits), by_printing(x, digits), "{x:e}");
                }
            }
        }
    }

    #[test]
    fn keys_keep_order_and_round_trip() {
        let values = [-f64::MAX, -1.0, -5e-324, 0.0, 5e-324, 1.0, f64::MAX];
        assert!(values.map(ordered_key).is_sorted_by(|a, b| a < b));
        assert_eq!(values.map(ordered_key).map(from_ordered_key), values);
        assert_eq!(ordered_key(-0.0), ordered_key(0.0));
    }
}
