//! An additive model with a value for every cell, improved one column at a time.

use super::column::Column;
use super::family::Family;
use super::predictions::{Predictor, Residuals};
use super::quadratic::Quadratic;
use super::target::{Margins, Target};
use crate::{Result, memory};

/// Where an outcome is rare, a full Newton step can overshoot by hundreds of log-odds.
const MAX_STEP: f64 = 2.0;
/// The least curvature for a unit of weight, so that a cell that is certain still has a mean.
const MIN_CURVATURE: f64 = 1e-7;
/// Columns count their freedom as if they were alone, so together they can claim all there is.
const MAX_SPENT_FREEDOM: f64 = 0.9999;

/// A column's part of the model. A cell is *live* if it has weight, and only those are kept.
pub struct Effect<'a> {
    pub column: Column<'a>,
    /// Its place among the caller's columns, unless it is a pair.
    pub place: usize,
    /// The code of each live cell. The first `n_ordinary` are not set aside.
    pub codes: Vec<usize>,
    pub n_ordinary: usize,
    pub weights: Vec<f64>,
    pub squares: Vec<f64>,
    /// These are by output and cell. The first has the sums of the centred target.
    excesses: Vec<Vec<f64>>,
    /// What the gradients of a pass should be.
    goals: Vec<Vec<f64>>,
    pub values: Vec<Vec<f64>>,
}

impl<'a> Effect<'a> {
    pub fn new(place: usize, column: Column<'a>, margins: &Margins, family: &dyn Family) -> Self {
        let width = family.n_outputs();
        let codes: Vec<usize> =
            (0..margins.weights.len()).filter(|&code| margins.weights[code] > 0.0).collect();
        let weights: Vec<f64> = codes.iter().map(|&code| margins.weights[code]).collect();
        let zeros = || (0..width).map(|_| memory::filled(0.0, codes.len())).collect();
        let of_output =
            |output| memory::collect(codes.iter().map(|code| margins.sums[code * width + output]));
        let sums: Vec<Vec<f64>> = (0..width).map(of_output).collect();
        let less_their_share = |sums: &Vec<f64>| {
            let mean = sums.iter().sum::<f64>() / weights.iter().sum::<f64>();
            memory::collect(sums.iter().zip(&weights).map(|(sum, weight)| sum - weight * mean))
        };
        Self {
            place,
            n_ordinary: codes.partition_point(|&code| code < column.rules.n_cells),
            column,
            squares: codes.iter().map(|&code| margins.squares[code]).collect(),
            excesses: sums.iter().map(less_their_share).collect(),
            goals: if family.is_canonical() { sums } else { zeros() },
            values: zeros(),
            weights,
            codes,
        }
    }

    /// Whether all cells are ordinary and have one value. Any other column can move that for it.
    pub fn is_flat(&self) -> bool {
        let is_level = |values: &Vec<f64>| values.iter().all(|&value| value == values[0]);
        self.n_ordinary == self.codes.len() && self.values.iter().all(is_level)
    }

    /// Each cell's mean of the centred target, by output.
    pub fn alone(&self) -> Vec<Vec<f64>> {
        let means = |excesses: &Vec<f64>| {
            excesses.iter().zip(&self.weights).map(|(sum, weight)| sum / weight).collect()
        };
        self.excesses.iter().map(means).collect()
    }

    /// The target's sum of squares between the cells.
    pub fn strength(&self) -> f64 {
        let cells = self.excesses.iter().flat_map(|excesses| excesses.iter().zip(&self.weights));
        cells.map(|(excess, weight)| excess * excess / weight).sum()
    }
}

pub struct Model<'a> {
    pub effects: Vec<Effect<'a>>,
    /// What divides the log-likelihood.
    pub dispersion: f64,
    /// That of the model without columns.
    first_dispersion: f64,
    pub family: &'a dyn Family,
    pub target: &'a Target<'a>,
    pub predictions: Box<dyn Predictor<'a> + 'a>,
}

impl<'a> Model<'a> {
    pub fn new(
        effects: Vec<Effect<'a>>,
        target: &'a Target<'a>,
        predictions: Box<dyn Predictor<'a> + 'a>,
    ) -> Self {
        let mut model = Self {
            effects,
            dispersion: 1.0,
            first_dispersion: 1.0,
            family: target.family,
            target,
            predictions,
        };
        // The scaled amounts of a quadratic family have a variance of 1 already.
        if !model.family.is_quadratic() {
            model.estimate_dispersion(0.0);
            model.first_dispersion = model.dispersion;
        }
        model
    }

    /// Adds an effect whose values are all 0, and returns its index.
    pub fn add(&mut self, column: Column<'a>) -> usize {
        let margins = self.target.margins(&column);
        self.effects.push(Effect::new(usize::MAX, column, &margins, self.family));
        self.effects.len() - 1
    }

    /// See [`Predictor::residuals`].
    pub fn residuals(&mut self, output: usize) -> Result<Residuals> {
        self.predictions.residuals(output, self.dispersion)
    }

    /// `freedom` is the effective number of the model's parameters.
    pub fn estimate_dispersion(&mut self, freedom: f64) {
        if let Some(allowed) = self.family.dispersions() {
            let spent = (freedom / self.target.overall.weight).min(MAX_SPENT_FREEDOM);
            let variance = self.predictions.noise() / (1.0 - spent);
            self.dispersion = variance.clamp(*allowed.start(), *allowed.end());
        }
    }

    /// About the log-likelihood that the columns gain: half the sum of products of the target
    /// and the centred terms.
    ///
    /// That is far too much where a link sends terms towards infinity, so amounts with a link go
    /// by how far their dispersion has fallen. For least squares the two are alike.
    pub fn gain(&self) -> f64 {
        if self.family.dispersions().is_some() && !self.family.is_quadratic() {
            let fall = (self.first_dispersion / self.dispersion - 1.0).max(0.0);
            return 0.5 * self.target.overall.weight * fall;
        }
        let outputs =
            self.effects.iter().flat_map(|effect| effect.excesses.iter().zip(&effect.values));
        let cells = outputs.flat_map(|(excesses, values)| excesses.iter().zip(values));
        0.5 * cells.map(|(excess, value)| excess * value).sum::<f64>() / self.dispersion
    }

    /// From now on, this column is fitted to the present predictions in place of the target.
    ///
    /// The present gradients are taken out of all later ones, which makes the present model the
    /// best for any link. For a canonical link, that is just what a new target would do.
    pub fn aim_at_predictions(&mut self, index: usize) -> Result<()> {
        let (effect, width) = (&mut self.effects[index], self.family.n_outputs());
        let sums = self.predictions.derivatives(effect.place, &effect.column)?;
        for (output, goals) in effect.goals.iter_mut().enumerate() {
            *goals = effect.codes.iter().map(|code| sums[code * width + output][0]).collect();
        }
        Ok(())
    }

    /// The log-likelihood of a column's values, given the other columns, by output and cell.
    pub fn quadratics(&mut self, index: usize) -> Result<Vec<Vec<Quadratic>>> {
        let (effect, width) = (&self.effects[index], self.family.n_outputs());
        let sums = self.predictions.derivatives(effect.place, &effect.column)?;
        let (caution, is_quadratic) = (self.family.caution(), self.family.is_quadratic());
        let quadratic = |output: usize, cell: usize| {
            let [gradient, curvature] = sums[effect.codes[cell] * width + output];
            let gradient = gradient - effect.goals[output][cell];
            let weight = effect.weights[cell];
            let least = (gradient.abs() / MAX_STEP).max(MIN_CURVATURE * weight);
            let h = if is_quadratic { weight } else { (caution * curvature).max(least) };
            let b = h * effect.values[output][cell] - gradient;
            Quadratic { h: h / self.dispersion, b: b / self.dispersion }
        };
        let cells =
            |output| memory::collect((0..effect.codes.len()).map(|cell| quadratic(output, cell)));
        Ok((0..width).map(cells).collect())
    }

    /// Gives a column new values, after [`Self::quadratics`]. Returns the size of the move,
    /// in units of log-likelihood.
    pub fn set(&mut self, index: usize, values: Vec<Vec<f64>>, at: &[Vec<Quadratic>]) -> f64 {
        let (effect, width) = (&mut self.effects[index], values.len());
        let mut changes = memory::filled(0.0, effect.column.n_codes() * width);
        let mut size = 0.0;
        for output in 0..width {
            for (cell, code) in effect.codes.iter().enumerate() {
                let change = values[output][cell] - effect.values[output][cell];
                changes[code * width + output] = change;
                size += 0.5 * at[output][cell].h * change * change;
            }
        }
        effect.values = values;
        self.predictions.shift(effect.place, &effect.column, &changes);
        size
    }
}

#[cfg(test)]
mod tests {
    use super::super::column::{Codes, Rules};
    use super::super::families::{AnyFamily, Binomial};
    use super::super::target::Outcomes;
    use super::*;
    use crate::Context;

    #[test]
    fn the_first_quadratics_are_the_scores_of_the_cells() {
        let target = Target::new(&Binomial {}, Outcomes::Classes(&[0, 0, 1, 1]), None).unwrap();
        let rules = Rules { n_cells: 3, ..Rules::default() };
        let column = Column { codes: Codes::Narrow(&[0, 0, 2, 2]), rules };
        let effect = Effect::new(0, column.clone(), &target.margins(&column), target.family);
        let context = Context::default();
        let mut model =
            Model::new(vec![effect], &target, Binomial {}.predictions(&target, &context));
        let expected = [-1.0, 1.0].map(|b| Quadratic { h: 0.5, b });
        assert_eq!(model.quadratics(0).unwrap(), [expected]);
    }
}
