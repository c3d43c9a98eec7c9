//! An additive model with a value for every cell, improved one column at a time.

use super::column::Column;
use super::predictions::Predictor;
use super::quadratic::Quadratic;
use super::target::{Link, Margins, Target};
use crate::{Result, memory};

/// Where an outcome is rare, a full Newton step can overshoot by hundreds of log-odds.
const MAX_STEP: f64 = 2.0;
/// The least curvature for a unit of weight, so that a cell that is certain still has a mean.
const MIN_CURVATURE: f64 = 1e-7;
/// Classes move at once, each as if the others stood still, which can double a step.
const SOFTMAX_CAUTION: f64 = 1.5;
/// A perfect fit would otherwise have infinite curvature.
const MIN_DISPERSION: f64 = 1e-8;
/// Columns count their freedom as if they were alone, so together they can claim all there is.
const MAX_SPENT_FREEDOM: f64 = 0.9999;

/// A column's part of the model. A cell is *live* if it has weight, and only those are kept.
pub struct Effect<'a> {
    pub column: &'a Column<'a>,
    /// Its place among the caller's columns.
    pub place: usize,
    /// The code of each live cell. The first `n_ordinary` are not set aside.
    pub codes: Vec<usize>,
    pub n_ordinary: usize,
    pub weights: Vec<f64>,
    pub squares: Vec<f64>,
    /// For each output and cell, the sum that the predictions should have.
    goals: Vec<Vec<f64>>,
    /// For each output and cell.
    pub values: Vec<Vec<f64>>,
}

impl<'a> Effect<'a> {
    pub fn new(place: usize, column: &'a Column<'a>, margins: &Margins, width: usize) -> Self {
        let Margins { weights, sums, squares } = margins;
        let codes: Vec<usize> = (0..weights.len()).filter(|&code| weights[code] > 0.0).collect();
        let goals = |output| memory::collect(codes.iter().map(|code| sums[code * width + output]));
        Self {
            column,
            place,
            n_ordinary: codes.partition_point(|&code| code < column.rules.n_cells),
            weights: codes.iter().map(|&code| weights[code]).collect(),
            squares: codes.iter().map(|&code| squares[code]).collect(),
            goals: (0..width).map(goals).collect(),
            values: (0..width).map(|_| memory::filled(0.0, codes.len())).collect(),
            codes,
        }
    }

    /// Whether all cells are ordinary and have one value. Any other column can move that for it.
    pub fn is_flat(&self) -> bool {
        let is_level = |values: &Vec<f64>| values.iter().all(|&value| value == values[0]);
        self.n_ordinary == self.codes.len() && self.values.iter().all(is_level)
    }

    /// For each output and cell: its goal less its share of all goals, its weight and its value.
    fn excesses(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        self.goals.iter().zip(&self.values).flat_map(|(goals, values)| {
            let mean = goals.iter().sum::<f64>() / self.weights.iter().sum::<f64>();
            let cells = goals.iter().zip(&self.weights).zip(values);
            cells.map(move |((goal, &weight), &value)| (goal - weight * mean, weight, value))
        })
    }

    /// The target's sum of squares between the cells.
    pub fn strength(&self) -> f64 {
        self.excesses().map(|(excess, weight, _)| excess * excess / weight).sum()
    }
}

pub struct Model<'a> {
    pub effects: Vec<Effect<'a>>,
    /// What divides the log-likelihood: the residual variance of amounts, or else 1.
    pub dispersion: f64,
    pub link: Link,
    total_weight: f64,
    pub predictions: Box<dyn Predictor<'a> + 'a>,
}

impl<'a> Model<'a> {
    pub fn new(
        effects: Vec<Effect<'a>>,
        target: &Target,
        predictions: impl Predictor<'a> + 'a,
    ) -> Self {
        Self {
            effects,
            dispersion: 1.0,
            link: target.link(),
            total_weight: target.total_weight,
            predictions: Box::new(predictions),
        }
    }

    /// `freedom` is the effective number of the model's parameters.
    pub fn estimate_dispersion(&mut self, freedom: f64) {
        if self.link == Link::Identity {
            let spent = (freedom / self.total_weight).min(MAX_SPENT_FREEDOM);
            let variance = self.predictions.squared_error() / (1.0 - spent);
            self.dispersion = variance.clamp(MIN_DISPERSION, 1.0);
        }
    }

    /// About the log-likelihood that the columns gain: half the sum of products of the target
    /// and the centred terms.
    pub fn gain(&self) -> f64 {
        let cells = self.effects.iter().flat_map(Effect::excesses);
        0.5 * cells.map(|(excess, _, value)| excess * value).sum::<f64>() / self.dispersion
    }

    /// From now on, this column is fitted to the present predictions in place of the target.
    pub fn aim_at_predictions(&mut self, index: usize) -> Result<()> {
        let effect = &mut self.effects[index];
        let (moments, width) =
            (self.predictions.moments(effect.place, effect.column)?, effect.goals.len());
        for (output, goals) in effect.goals.iter_mut().enumerate() {
            *goals = effect.codes.iter().map(|code| moments[code * width + output][0]).collect();
        }
        Ok(())
    }

    /// The log-likelihood of a column's values, given the other columns, by output and cell.
    pub fn quadratics(&mut self, index: usize) -> Result<Vec<Vec<Quadratic>>> {
        let effect = &self.effects[index];
        let (moments, width) =
            (self.predictions.moments(effect.place, effect.column)?, effect.goals.len());
        let caution = if self.link == Link::Softmax { SOFTMAX_CAUTION } else { 1.0 };
        let quadratic = |output: usize, cell: usize| {
            let [predicted, slope] = moments[effect.codes[cell] * width + output];
            let (gradient, weight) = (effect.goals[output][cell] - predicted, effect.weights[cell]);
            let h = match self.link {
                Link::Identity => weight,
                _ => (caution * slope).max(gradient.abs() / MAX_STEP).max(MIN_CURVATURE * weight),
            };
            let b = gradient + h * effect.values[output][cell];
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
        self.predictions.shift(effect.place, effect.column, &changes);
        size
    }
}

#[cfg(test)]
mod tests {
    use super::super::column::{Codes, Rules};
    use super::super::predictions::Predictions;
    use super::super::target::Outcomes;
    use super::*;
    use crate::Context;

    #[test]
    fn the_first_quadratics_are_the_scores_of_the_cells() {
        let target = Target::new(Outcomes::Classes(&[0, 0, 1, 1], 2), None).unwrap();
        let rules = Rules { n_cells: 3, ..Rules::default() };
        let column = Column { codes: Codes::Narrow(&[0, 0, 2, 2]), rules };
        let (context, effect) =
            (Context::default(), Effect::new(0, &column, &target.margins(&column), 1));
        let mut model = Model::new(vec![effect], &target, Predictions::new(&target, &context));
        let expected = [-1.0, 1.0].map(|b| Quadratic { h: 0.5, b });
        assert_eq!(model.quadratics(0).unwrap(), [expected]);
    }
}
