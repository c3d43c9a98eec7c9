//! A log-likelihood to second order.

/// The log-likelihood of a value v is b·v − h·v²/2.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Quadratic {
    pub h: f64,
    pub b: f64,
}

impl Quadratic {
    /// The best value.
    pub fn mean(self) -> f64 {
        self.b / self.h
    }

    /// The same, where values are measured from `origin`.
    pub fn measured_from(self, origin: f64) -> Self {
        Self { h: self.h, b: self.b - self.h * origin }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { h: factor * self.h, b: factor * self.b }
    }

    /// What the best value gains over 0.
    pub fn gain(self) -> f64 {
        0.5 * self.b * self.mean()
    }
}

impl std::ops::Add for Quadratic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { h: self.h + other.h, b: self.b + other.b }
    }
}

impl std::iter::Sum for Quadratic {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| sum + part)
    }
}

/// The same cells, with values measured from their common mean.
pub fn centred(cells: &[Quadratic]) -> Vec<Quadratic> {
    let mean = cells.iter().copied().sum::<Quadratic>().mean();
    cells.iter().map(|cell| cell.measured_from(mean)).collect()
}

pub fn sum_by(cells: &[Quadratic], groups: &[usize]) -> Vec<Quadratic> {
    let mut sums = vec![Quadratic::default(); groups.iter().max().map_or(0, |last| last + 1)];
    for (&cell, &group) in cells.iter().zip(groups) {
        sums[group] = sums[group] + cell;
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_pool_by_their_curvature() {
        let cells = [Quadratic { h: 1.0, b: 5.0 }, Quadratic { h: 3.0, b: 3.0 }];
        let pooled = cells[0] + cells[1];
        assert_eq!((pooled.mean(), pooled.gain()), (2.0, 8.0));
        assert_eq!(centred(&cells), [Quadratic { h: 1.0, b: 3.0 }, Quadratic { h: 3.0, b: -3.0 }]);
    }
}
