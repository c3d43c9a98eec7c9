//! The coordinates that the iteration works in.

use crate::data::Distribution;

/// An origin amid the values and a unit near their spread, so that results have no unit.
#[derive(Clone, Copy)]
pub struct Frame {
    origin: f64,
    pub unit: f64,
}

impl Frame {
    pub fn of(data: &Distribution) -> Self {
        let values = &data.values;
        let rough = Self { origin: values[values.len() / 2], unit: 4.0 };
        let range = rough.place(values[values.len() - 1]) - rough.place(values[0]);
        // If the range dwarfs the spread, the unit gives way so that the range stays finite.
        let unit = rough.spread(data).max(range * 1e-300).max(f64::MIN_POSITIVE);
        Self { unit, ..rough }
    }

    #[inline(always)]
    pub fn place(self, x: f64) -> f64 {
        let offset = x - self.origin;
        if offset.is_finite() {
            offset / self.unit
        } else {
            x / self.unit - self.origin / self.unit
        }
    }

    /// A scale in the column's unit.
    pub fn length(self, scale: f64) -> f64 {
        (scale * self.unit).clamp(f64::MIN_POSITIVE, f64::MAX)
    }

    pub fn value(self, place: f64) -> f64 {
        let direct = self.origin + place * self.unit;
        let halved = || 2.0 * (self.origin / 2.0 + place * (self.unit / 2.0));
        (if direct.is_finite() { direct } else { halved() }).clamp(f64::MIN, f64::MAX)
    }

    /// The interquartile range of the distinct values.
    pub fn spread(self, data: &Distribution) -> f64 {
        let quartile = |share| data.distinct_quantile(share).place(|x| self.place(x));
        quartile(0.75) - quartile(0.25)
    }
}
