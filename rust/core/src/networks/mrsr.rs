//! Multiresponse sparse regression (Similä and Tikka 2005), which ranks the neurons.
//!
//! Let C be the neurons' correlations with the residual, and D their correlations with the
//! residual of the least-squares fit on the neurons that have entered. A fraction γ of the way
//! to that fit they are (1 − γ)·C + γ·D. Dividing by 1 − γ gives C + step·D, and as D is 0 for
//! the entered neurons, their L1 norm stays put. It is held at 1 throughout, so nothing shrinks
//! toward rounding error, and the next neuron is the first whose norm reaches 1.

use faer::Mat;

use super::selection::TIE;
use crate::{Context, Result, matrices, memory, simd};

/// A neuron that varies less than this, beside standardised inputs, is constant.
const MIN_VARIANCE: f64 = 1e-18;

/// A neuron is dependent if, with those before it, it forms a combination of unit coefficient
/// norm and of less than this squared length. That bounds the condition of the ranked neurons.
const MIN_SQUARED_LENGTH: f64 = 1e-10;

/// A neuron with less correlation than this has nothing to add to the fit.
const MIN_CORRELATION: f64 = 1e-10;

/// The neurons in their order of entry, without those that are dependent or have nothing to add.
///
/// `gram` is [H T]ᵀ[H T] for the centred hidden outputs H, in the first `neurons` columns.
pub fn rank(gram: &Mat<f64>, neurons: usize, rows: usize, context: &Context) -> Result<Vec<usize>> {
    let mut path = Path::new(gram, neurons, rows);
    while path.entered.len() < path.max_entered
        && let Some((neuron, step)) = path.next_to_enter()
    {
        context.check()?;
        path.outside.retain(|&other| other != neuron);
        simd::run(
            #[inline(always)]
            || {
                if let Some(column) = path.inverse_column(neuron) {
                    path.enter(neuron, step, column);
                }
            },
        );
    }
    Ok(path.entered)
}

struct Path<'a> {
    gram: &'a Mat<f64>,
    /// Brings each column of [H T] to unit length, and a constant one to 0.
    scales: Vec<f64>,
    entered: Vec<usize>,
    outside: Vec<usize>,
    /// C and D, each targets by neurons, with a neuron's values adjacent.
    current: Vec<f64>,
    remaining: Vec<f64>,
    targets: usize,
    travelled: f64,
    max_entered: usize,
    /// The growing Cholesky factor R, with a column for every neuron, entered or not.
    factor: Mat<f64>,
    /// The columns of R⁻¹, down to the diagonal.
    inverse: Vec<Vec<f64>>,
    /// Each neuron's squared distance from the span of the entered ones.
    unexplained: Vec<f64>,
}

impl<'a> Path<'a> {
    fn new(gram: &'a Mat<f64>, neurons: usize, rows: usize) -> Self {
        let targets = gram.ncols() - neurons;
        let scales: Vec<f64> = (0..gram.ncols())
            .map(|j| gram[(j, j)])
            .map(
                |square| {
                    if square > MIN_VARIANCE * rows as f64 { square.sqrt().recip() } else { 0.0 }
                },
            )
            .collect();
        let remaining = (0..neurons)
            .flat_map(|j| (neurons..neurons + targets).map(move |target| (target, j)))
            .map(|(target, j)| gram[(target, j)] * scales[target] * scales[j]);
        let remaining = memory::collect(remaining);
        let max_entered = neurons.min(rows - 1);
        Self {
            gram,
            entered: Vec::new(),
            outside: (0..neurons).filter(|&j| scales[j] > 0.0).collect(),
            scales,
            current: memory::filled(0.0, neurons * targets),
            remaining,
            targets,
            travelled: 0.0,
            max_entered,
            factor: matrices::zeros(max_entered, neurons),
            inverse: Vec::new(),
            unexplained: vec![1.0; neurons],
        }
    }

    /// The neuron that reaches the level first, the lowest-numbered on a tie, and its step.
    fn next_to_enter(&self) -> Option<(usize, f64)> {
        let mut best = None;
        let mut bound = f64::INFINITY;
        let mut breakpoints = Vec::new();
        for &neuron in &self.outside {
            let current = &self.current[neuron * self.targets..][..self.targets];
            let remaining = &self.remaining[neuron * self.targets..][..self.targets];
            let norm_at_bound = current.iter().zip(remaining).map(|(c, d)| (c + bound * d).abs());
            // The norm is convex, so a neuron under the level at the bound reaches it later.
            if norm_at_bound.sum::<f64>() < 1.0
                || remaining.iter().map(|d| d.abs()).sum::<f64>() <= MIN_CORRELATION
            {
                continue;
            }
            let step = step_to_level(current, remaining, &mut breakpoints);
            if step < bound {
                best = Some((neuron, step));
                bound = step - TIE * (self.travelled + step);
            }
        }
        best
    }

    /// The column that `neuron` would add to R⁻¹, unless it depends on the entered neurons.
    #[inline(always)]
    fn inverse_column(&self, neuron: usize) -> Option<Vec<f64>> {
        let mut column = vec![0.0; self.entered.len() + 1];
        column[self.entered.len()] = 1.0;
        for (earlier, &overlap) in self.inverse.iter().zip(self.factor.col_as_slice(neuron)) {
            column.iter_mut().zip(earlier).for_each(|(entry, value)| *entry -= overlap * value);
        }
        let squared_norm = simd::sum_pairs(&column, &column, |a, b| a * b);
        let pivot = self.unexplained[neuron].sqrt();
        (self.unexplained[neuron] > MIN_SQUARED_LENGTH * squared_norm)
            .then(|| column.iter().map(|entry| entry / pivot).collect())
    }

    #[inline(always)]
    fn enter(&mut self, neuron: usize, step: f64, inverse_column: Vec<f64>) {
        let position = self.entered.len();
        let pivot = self.unexplained[neuron].sqrt();
        let entering = self.factor.col_as_slice(neuron)[..position].to_vec();
        let gains: Vec<f64> = self.remaining[neuron * self.targets..][..self.targets]
            .iter()
            .map(|correlation| correlation / pivot)
            .collect();
        for &other in &self.outside {
            let correlation = self.gram[(other, neuron)] * self.scales[other] * self.scales[neuron];
            let overlaps = self.factor.col_as_slice_mut(other);
            let overlap =
                (correlation - simd::sum_pairs(overlaps, &entering, |a, b| a * b)) / pivot;
            overlaps[position] = overlap;
            self.unexplained[other] -= overlap * overlap;
            for (index, gain) in (other * self.targets..).zip(&gains) {
                self.current[index] += step * self.remaining[index];
                self.remaining[index] -= overlap * gain;
            }
        }
        self.outside.retain(|&other| self.unexplained[other] > MIN_SQUARED_LENGTH);
        self.travelled += step;
        self.entered.push(neuron);
        self.inverse.push(inverse_column);
    }
}

/// The last step at which |current + step·remaining|₁ is at most 1.
///
/// The norm is the greatest of its linear pieces, so this is the least of the rising pieces'
/// crossings. Sorting the breakpoints lists the pieces without trying every vector of signs.
fn step_to_level(current: &[f64], remaining: &[f64], breakpoints: &mut Vec<(f64, usize)>) -> f64 {
    let (mut height, mut slope) = (0.0, 0.0);
    breakpoints.clear();
    for (target, (&c, &d)) in current.iter().zip(remaining).enumerate() {
        if c * d < 0.0 {
            breakpoints.push((-c / d, target));
        }
        height += c.abs();
        slope += if c * d < 0.0 { -d.abs() } else { d.abs() };
    }
    breakpoints.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let crossing = |height, slope| if slope > 0.0 { (1.0 - height) / slope } else { f64::INFINITY };
    let mut step = crossing(height, slope);
    for &(_, target) in breakpoints.iter() {
        height -= 2.0 * current[target].abs();
        slope += 2.0 * remaining[target].abs();
        step = step.min(crossing(height, slope));
    }
    step.max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_is_the_least_over_all_vectors_of_signs() {
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..1000 {
            let current = [(); 5].map(|()| 0.4 * (random.f64() - 0.5));
            let remaining = [(); 5].map(|()| random.f64() - 0.5);
            let crossings = (0..32).filter_map(|signs| {
                let signed = |values: [f64; 5]| -> f64 {
                    (0..5).map(|i| if signs >> i & 1 == 1 { values[i] } else { -values[i] }).sum()
                };
                (signed(remaining) > 0.0).then(|| (1.0 - signed(current)) / signed(remaining))
            });
            let expected = crossings.fold(f64::INFINITY, f64::min);
            let step = step_to_level(&current, &remaining, &mut Vec::new());
            assert!((step / expected - 1.0).abs() < 1e-12);
        }
    }
}
