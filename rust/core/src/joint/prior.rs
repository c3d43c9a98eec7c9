//! A column's prior, whose variances are learned from the column and from all the others.

use super::model::Effect;
use super::posterior::{Usage, beside, ridge, walk};
use super::quadratic::Quadratic;
use super::selection::{Evidence, SCALES};
use super::sharp::Sharp;
use super::standouts::Standout;
use crate::{Context, Result, memory};

/// The variances of a walk, of a slope, of levels, and of cells set aside.
pub type Variances = [f64; 4];
/// In log-odds or in standard deviations of the target, an effect is expected to be about 1.
const EXPECTED: f64 = 1.0;
/// More columns than this start with less each, or together they would fit any noise at once.
const MANY_COLUMNS: f64 = 20.0;
/// The most variance that a cell set aside has if it, or the rest of its column, is one row.
/// It grows with the square of the rows, so that one stays near neutral and ten have their say.
const ONE_ROW_ASIDE: f64 = 0.05;
/// Slight effects of many levels look just like noise, and would be believed on trust. So beyond
/// this many, the odds for a column fall in step with its levels.
const FEW_LEVELS: f64 = 5.0;

pub struct Prior {
    n_ordinary: usize,
    /// The distances between ordered cells, which sum to 1.
    gaps: Option<Vec<f64>>,
    variances: Variances,
    usage: [Usage; 4],
    /// Whether the ordinary cells may differ.
    pub useful: bool,
    pub standouts: Vec<Standout>,
    /// What has replaced the walk, if anything.
    pub sharp: Option<Sharp>,
    sharp_freedom: f64,
}

impl Prior {
    pub fn new(effect: &Effect, variances: Variances) -> Self {
        let n_ordinary = effect.n_ordinary;
        let gaps = effect.column.rules.ordered.then(|| gaps(&effect.weights[..n_ordinary]));
        let usage = Default::default();
        Self {
            n_ordinary,
            gaps,
            variances,
            usage,
            useful: n_ordinary > 1,
            standouts: Vec::new(),
            sharp: None,
            sharp_freedom: 0.0,
        }
    }

    /// Whether any of the ordinary cells differ.
    pub fn has_shape(&self) -> bool {
        self.useful || !self.standouts.is_empty()
    }

    /// The smooth values for each output. The variances then take a Fellner–Schall step, in
    /// which the shared ones count as one degree of freedom.
    pub fn smooth(
        &mut self,
        effect: &Effect,
        cells: &[Vec<Quadratic>],
        shared: Variances,
    ) -> Vec<Vec<f64>> {
        (self.usage, self.sharp_freedom) = Default::default();
        let smooth = |output| self.smooth_output(output, &cells[output], &effect.weights);
        let values = (0..cells.len()).map(smooth).map(|values| memory::copy(&values)).collect();
        self.variances = std::array::from_fn(|kind| {
            (self.usage[kind].squares + shared[kind]) / (self.usage[kind].freedom + 1.0)
        });
        values
    }

    fn smooth_output(&mut self, output: usize, cells: &[Quadratic], weights: &[f64]) -> Vec<f64> {
        let (ordinary, aside) = cells.split_at(self.n_ordinary);
        let mut ordinary = ordinary.to_vec();
        for standout in self.standouts.iter().filter(|standout| standout.output == output) {
            for cell in &mut ordinary[standout.cells.clone()] {
                *cell = cell.measured_from(standout.offset);
            }
        }
        let pooled: Quadratic = ordinary.iter().copied().sum();
        let [of_walk, of_slope, of_levels, of_aside] = self.variances;
        let mut values = if !self.useful {
            vec![pooled.mean(); ordinary.len()]
        } else if let Some(sharp) = &self.sharp {
            let posterior = sharp.posterior(&ordinary);
            self.sharp_freedom += posterior.usage[0].freedom;
            posterior.values
        } else if let Some(gaps) = &self.gaps {
            let posterior = walk(&ordinary, gaps, [of_walk, of_slope]);
            self.usage[0] += posterior.usage[0];
            self.usage[1] += posterior.usage[1];
            posterior.values
        } else {
            let posterior = ridge(&ordinary, of_levels);
            self.usage[2] += posterior.usage[0];
            posterior.values
        };
        for standout in self.standouts.iter_mut().filter(|standout| standout.output == output) {
            standout.add_to(&mut values, cells);
        }
        if !aside.is_empty() {
            // Cells set aside shrink toward the mean over the ordinary rows, which is neutral.
            let total: f64 = weights.iter().sum();
            let (weights, aside_weights) = weights.split_at(self.n_ordinary);
            let moment: f64 = values.iter().zip(weights).map(|(value, w)| value * w).sum();
            let neutral =
                if values.is_empty() { 0.0 } else { moment / weights.iter().sum::<f64>() };
            let level = Quadratic { h: pooled.h, b: pooled.h * neutral };
            let cap = |weight: &f64| ONE_ROW_ASIDE * weight.min(total - weight).powi(2);
            let caps: Vec<f64> = aside_weights.iter().map(cap).collect();
            let (moved, aside_values, usage) = beside(level, aside, &caps, of_aside);
            self.usage[3] += usage;
            values.iter_mut().for_each(|value| *value += moved - neutral);
            values.extend(aside_values);
        }
        values
    }

    /// For the ordinary cells to differ.
    ///
    /// The learned variances will not do: those of noise shrink until nothing speaks against it.
    pub fn evidence(&self, cells: &[Vec<Quadratic>]) -> Evidence {
        let n_levels = if self.gaps.is_some() { 0.0 } else { self.n_ordinary as f64 };
        let price = libm::log((n_levels / FEW_LEVELS).max(1.0));
        SCALES.map(|variance| {
            let of_output = |cells: &Vec<Quadratic>| match &self.gaps {
                Some(gaps) => walk(&cells[..self.n_ordinary], gaps, [variance; 2]).evidence,
                None => ridge(&cells[..self.n_ordinary], variance).evidence,
            };
            cells.iter().map(of_output).sum::<f64>() - price
        })
    }

    /// Whether it could be replaced by blocks.
    pub fn is_walk(&self) -> bool {
        self.useful && self.gaps.is_some() && self.standouts.is_empty()
    }

    /// Blocks that have more evidence than the walk.
    pub fn rival(
        &self,
        cells: &[Vec<Quadratic>],
        weights: &[f64],
        context: &Context,
    ) -> Result<Option<Sharp>> {
        let Some(gaps) = &self.gaps else { return Ok(None) };
        let cells: Vec<_> = cells.iter().map(|cells| cells[..self.n_ordinary].to_vec()).collect();
        let [of_walk, of_slope, ..] = self.variances;
        let smooth =
            cells.iter().map(|cells| walk(cells, gaps, [of_walk, of_slope]).evidence).sum();
        Sharp::of_runs(&cells, &weights[..self.n_ordinary], smooth, context)
    }

    pub fn freedom(&self) -> f64 {
        self.usage.iter().map(|usage| usage.freedom).sum::<f64>() + self.sharp_freedom
    }
}

pub fn start(n_columns: usize) -> Variances {
    [EXPECTED * (MANY_COLUMNS / n_columns as f64).min(1.0); 4]
}

/// Each kind's mean variance. A column counts for at most 1, and so does [`EXPECTED`].
pub fn shared(priors: &[Prior]) -> Variances {
    std::array::from_fn(|kind| {
        let mut sum = Usage { squares: EXPECTED, freedom: 1.0 };
        for Usage { squares, freedom } in priors.iter().map(|prior| prior.usage[kind]) {
            sum += Usage { squares: squares / (freedom + 1.0), freedom: freedom / (freedom + 1.0) };
        }
        sum.squares / sum.freedom
    })
}

/// Half of the length is spread evenly and half by weight, so that a heavy cell, such as the
/// zeros of a count, can differ more from its neighbours.
pub fn gaps(weights: &[f64]) -> Vec<f64> {
    let pairs: Vec<f64> = weights.windows(2).map(|pair| pair[0] + pair[1]).collect();
    let total: f64 = pairs.iter().sum();
    pairs.iter().map(|pair| 0.5 * (pair / total + 1.0 / pairs.len() as f64)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_cell_is_further_from_its_neighbour() {
        assert_eq!(gaps(&[5.0, 1.0, 1.0]), [0.625, 0.375]);
    }

    #[test]
    fn without_columns_the_shared_variances_are_the_start() {
        assert_eq!(shared(&[]), start(1));
    }
}
