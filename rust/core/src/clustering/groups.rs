//! Stands two weighted points in for each run of close values.
//!
//! The points match the run's first three moments (Gauss quadrature), so the error in any
//! smooth sum falls with the fourth power of the run's width.

use std::ops::Range;

use super::frame::Frame;
use crate::data::Distribution;
use crate::{memory, simd};

/// Up to here, iterating on every value is about as fast.
const MAX_UNGROUPED: usize = 4096;
const EQUAL_GROUPS: usize = 512;

#[derive(Default)]
pub struct Points {
    pub places: Vec<f64>,
    pub weights: Vec<f64>,
}

pub struct Groups<'a> {
    data: &'a Distribution,
    frame: Frame,
    runs: Vec<Range<usize>>,
}

impl<'a> Groups<'a> {
    pub fn new(data: &'a Distribution, frame: Frame, plain: bool) -> Self {
        let m = data.values.len();
        let n_runs = if plain || m <= MAX_UNGROUPED { m } else { EQUAL_GROUPS };
        let runs = memory::collect((0..n_runs).map(|run| run * m / n_runs..(run + 1) * m / n_runs));
        Self { data, frame, runs }
    }

    /// Splits each run that is wider than allowed at its first value, into runs of half
    /// the allowed width. Tells whether any was split.
    pub fn refine(&mut self, allowed_width: impl Fn(f64) -> f64) -> bool {
        let (values, frame) = (&self.data.values, self.frame);
        let before = self.runs.len();
        for mut rest in std::mem::take(&mut self.runs) {
            let first = frame.place(values[rest.start]);
            if rest.len() <= 2 || frame.place(values[rest.end - 1]) - first <= allowed_width(first)
            {
                memory::push(&mut self.runs, rest);
                continue;
            }
            while !rest.is_empty() {
                let first = frame.place(values[rest.start]);
                let limit = first + allowed_width(first) / 2.0;
                let close = values[rest.clone()].partition_point(|&x| frame.place(x) <= limit);
                memory::push(&mut self.runs, rest.start..rest.start + close.max(1));
                rest.start += close.max(1);
            }
        }
        self.runs.len() > before
    }

    /// The points in the frame's unit, with weights that sum to 1.
    pub fn points(&self) -> Points {
        let mut points = Points::default();
        for run in &self.runs {
            let values = &self.data.values[run.clone()];
            let ends = [values[0], values[values.len() - 1]].map(|x| self.frame.place(x));
            match (values.len() > 2).then(|| quadrature(self.data, run.clone())).flatten() {
                Some((shares, weights)) => {
                    memory::extend(
                        &mut points.places,
                        shares.map(|share| ends[0] + share * (ends[1] - ends[0])),
                    );
                    memory::extend(&mut points.weights, weights);
                }
                None => {
                    memory::extend(&mut points.places, values.iter().map(|&x| self.frame.place(x)));
                    memory::extend(&mut points.weights, run.clone().map(|at| self.data.weight(at)));
                }
            }
        }
        let total = simd::sum(&points.weights);
        points.weights.iter_mut().for_each(|weight| *weight /= total);
        points
    }
}

/// Two places, as shares of the run's width, and their weights. `None` if they overflow.
fn quadrature(data: &Distribution, run: Range<usize>) -> Option<([f64; 2], [f64; 2])> {
    let (first, last) = (data.values[run.start], data.values[run.end - 1]);
    let per_width = 1.0 / (last - first);
    let (total, mean, second, third) = simd::run(
        #[inline(always)]
        || {
            let total = data.weight_of(run.clone());
            let mean = data.sum(run.clone(), |x, w| w * ((x - first) * per_width)) / total;
            let offset = |x: f64| (x - first) * per_width - mean;
            let second = data.sum(run.clone(), |x, w| w * offset(x) * offset(x));
            (total, mean, second, data.sum(run.clone(), |x, w| w * offset(x).powi(3)))
        },
    );
    let lean = third / second / 2.0;
    let reach = (lean * lean + second / total).sqrt();
    let upper_weight = total * (reach - lean) / (2.0 * reach);
    let places = [mean + lean - reach, mean + lean + reach];
    upper_weight.is_finite().then_some((places, [total - upper_weight, upper_weight]))
}
