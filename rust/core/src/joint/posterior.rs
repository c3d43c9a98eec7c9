//! The values of cells under a Gaussian prior, in time linear in the cells.
//!
//! No prior says anything of the values' common level, so each column carries the intercept.

use super::quadratic::{Quadratic, centred};

/// What the data made of one variance. Its Fellner–Schall update is `squares / freedom`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    /// The sum of the squares of what has this variance.
    pub squares: f64,
    /// The effective number of those that the data determine.
    pub freedom: f64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.squares += other.squares;
        self.freedom += other.freedom;
    }
}

pub struct Posterior<const N: usize> {
    pub values: Vec<f64>,
    pub usage: [Usage; N],
    /// The logarithm of the Bayes factor against one value for all cells.
    pub evidence: f64,
}

impl<const N: usize> Posterior<N> {
    /// `shape` holds the values up to their level. `shrinkage` is the logarithm of the
    /// determinant of the prior's covariance over the posterior's.
    fn new(cells: &[Quadratic], mut shape: Vec<f64>, usage: [Usage; N], shrinkage: f64) -> Self {
        let whole: Quadratic = cells.iter().copied().sum();
        let moment: f64 = cells.iter().zip(&shape).map(|(cell, value)| cell.h * value).sum();
        let fit: f64 = centred(cells).iter().zip(&shape).map(|(cell, value)| cell.b * value).sum();
        shape.iter_mut().for_each(|value| *value += (whole.b - moment) / whole.h);
        Self { values: shape, usage, evidence: 0.5 * (fit - shrinkage) }
    }
}

/// Each cell lies at an independent distance from the level.
pub fn ridge(cells: &[Quadratic], variance: f64) -> Posterior<1> {
    let damping = |cell: &Quadratic| 1.0 / (1.0 + cell.h * variance);
    let on_level = |cell| Quadratic { h: damping(cell) * cell.h, b: damping(cell) * cell.b };
    let level: Quadratic = cells.iter().map(on_level).sum();
    let mut shrinkage = libm::log(level.h / cells.iter().map(|cell| cell.h).sum::<f64>());
    let (mut offsets, mut usage) = (Vec::with_capacity(cells.len()), Usage::default());
    for cell in cells {
        let Quadratic { h, b } = on_level(cell);
        let offset = variance * (b - h * level.mean());
        usage += Usage { squares: offset * offset, freedom: variance * h * (1.0 - h / level.h) };
        shrinkage += libm::log1p(cell.h * variance);
        offsets.push(offset);
    }
    Posterior::new(cells, offsets, [usage], shrinkage)
}

/// Cells set aside lie at independent distances from the ordinary ones, which `pooled` sums up.
/// A distance has twice the variance, as that between two levels does, but less than its cap.
///
/// Returns the value of the ordinary cells, those of the others, and the variance's usage.
pub fn beside(
    pooled: Quadratic,
    aside: &[Quadratic],
    caps: &[f64],
    variance: f64,
) -> (f64, Vec<f64>, Usage) {
    let variances: Vec<f64> = caps.iter().map(|cap| 1.0 / (0.5 / variance + 1.0 / cap)).collect();
    let on_level = |(cell, variance): (&Quadratic, &f64)| {
        let damping = 1.0 / (1.0 + cell.h * variance);
        Quadratic { h: damping * cell.h, b: damping * cell.b }
    };
    let damped: Vec<Quadratic> = aside.iter().zip(&variances).map(on_level).collect();
    let level = pooled + damped.iter().copied().sum();
    let (mut values, mut usage) = (Vec::with_capacity(aside.len()), Usage::default());
    for (Quadratic { h, b }, capped) in damped.into_iter().zip(variances) {
        let offset = capped * (b - h * level.mean());
        let freedom = capped * h * (1.0 - h / level.h) * capped / (2.0 * variance);
        usage += Usage { squares: 0.5 * offset * offset, freedom };
        values.push(level.mean() + offset);
    }
    (level.mean(), values, usage)
}

/// What some cells say of the value at their edge: of the data, and of a line of slope 1.
#[derive(Clone, Copy)]
struct Message {
    h: f64,
    data: f64,
    line: f64,
}

impl Message {
    /// Crosses a step of this variance, and takes in the cell there.
    fn onward(self, variance: f64, cell: Self) -> Self {
        let damping = 1.0 / (1.0 + self.h * variance);
        Self {
            h: cell.h + damping * self.h,
            data: cell.data + damping * self.data,
            line: cell.line + damping * self.line,
        }
    }
}

/// The cells lie on a random walk plus a line. `gaps` are the distances between neighbours,
/// and the variances are the walk's over a distance of 1 and the slope's.
///
/// Messages from both ends meet at each step. Unlike a tridiagonal solve, they subtract no
/// large numbers when a variance is tiny.
pub fn walk(cells: &[Quadratic], gaps: &[f64], [of_walk, of_slope]: [f64; 2]) -> Posterior<2> {
    let mut of_cell = Vec::with_capacity(cells.len());
    let mut place = 0.0;
    for (Quadratic { h, b }, gap) in centred(cells).into_iter().zip(gaps.iter().chain([&0.0])) {
        of_cell.push(Message { h, data: b, line: h * place });
        place += gap;
    }
    let mut from_right = of_cell.clone();
    for step in (0..gaps.len()).rev() {
        from_right[step] = from_right[step + 1].onward(of_walk * gaps[step], of_cell[step]);
    }

    // For each step: its freedom, and how far the walk alone would move to follow either.
    let mut steps = Vec::with_capacity(gaps.len());
    let (mut left, mut slope, mut shrinkage) = (of_cell[0], Quadratic::default(), 0.0);
    for (step, gap) in gaps.iter().enumerate() {
        let (right, variance) = (from_right[step + 1], of_walk * gap);
        let scale = variance / (left.h + right.h + variance * left.h * right.h);
        let data = scale * (left.h * right.data - right.h * left.data);
        let line = scale * (left.h * right.line - right.h * left.line);
        steps.push((scale * left.h * right.h, data, line));
        slope = slope + Quadratic { h: line / of_walk, b: data / of_walk };
        shrinkage += libm::log1p(left.h * variance);
        left = left.onward(variance, of_cell[step + 1]);
    }
    let curvature: f64 = cells.iter().map(|cell| cell.h).sum();
    shrinkage += libm::log(left.h / curvature * (1.0 + slope.h * of_slope));

    let uncertainty = 1.0 / (slope.h + 1.0 / of_slope);
    let rise = slope.b * uncertainty;
    let (mut shape, mut usage) = (vec![0.0], Usage::default());
    for (step, (gap, (freedom, data, line))) in gaps.iter().zip(steps).enumerate() {
        let stride = data - rise * line;
        shape.push(shape[step] + stride + rise * gap);
        let freedom = freedom - uncertainty * line * line / (of_walk * gap);
        usage += Usage { squares: stride * stride / gap, freedom };
    }
    let of_line = Usage { squares: rise * rise, freedom: slope.h * uncertainty };
    Posterior::new(cells, shape, [usage, of_line], shrinkage)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two cells say that they differ by 4, with variance 2. A prior of variance 2 halves that.
    #[test]
    fn a_prior_as_sure_as_the_data_halves_a_difference() {
        let cells = [Quadratic { h: 1.0, b: 1.0 }, Quadratic { h: 1.0, b: 5.0 }];
        let (ridge, walk) = (ridge(&cells, 1.0), walk(&cells, &[1.0], [1.0, 1.0]));
        let evidence = 2.0 - 0.5 * libm::log(2.0);
        let close = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-12);
        assert!(close(&ridge.values, &[2.0, 4.0]) && close(&walk.values, &[2.0, 4.0]));
        assert!(close(&[ridge.evidence, walk.evidence], &[evidence; 2]));
        assert!(close(&ridge.usage.map(|usage| usage.freedom), &[0.5]));
        assert!(close(&walk.usage.map(|usage| usage.freedom), &[0.25, 0.25]));
    }
}
