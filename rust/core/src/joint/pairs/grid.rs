//! A pair's own bins: a grid that is fitted to the smooth model's predictions, axis by axis.

use super::side::Side;
use super::surface::{self, Surface};
use crate::joint::axis::{Axis, Layout};
use crate::joint::column::Given;
use crate::joint::course::Course;
use crate::joint::model::Effect;
use crate::joint::peaks::Line;
use crate::joint::quadratic::Quadratic;
use crate::joint::runs::scores;
use crate::joint::segments::Problem;
use crate::joint::sharp::{self, Sharp};
use crate::{Context, Result, memory};

/// This share of the rows is thought to lie evenly on the smooth surface, so that a cell without
/// rows takes its value from there.
const SPREAD: f64 = 1e-3;
/// The bins that the second axis is expected to get, while the first is chosen for the first time.
const FIRST_GUESS: f64 = 4.0;

/// One column of a grid.
struct Edge<'a> {
    side: &'a Side,
    is_ordered: bool,
    min_weight: f64,
    max_bins: usize,
    /// The ordinary coarse cells, in the order in which they may be joined.
    order: Vec<usize>,
    positions: Option<Vec<f64>>,
    course: Option<Course>,
    given: Option<Given>,
}

pub struct Grid<'a> {
    edges: [Edge<'a>; 2],
    smooth: Vec<Vec<f64>>,
    /// Whether the caller named the pair, which then stays however little it gains.
    is_asked: bool,
    pub layout: Layout,
    /// For each output and code. There are none before the first fit.
    pub values: Vec<Vec<f64>>,
}

impl<'a> Grid<'a> {
    pub fn new(
        surface: &Surface,
        sides: &'a [Side],
        effects: &[Effect],
        courses: &[Option<Course>],
        asked: Option<&[Option<Given>; 2]>,
    ) -> Self {
        let given = asked.map_or([None; 2], |axes| axes.each_ref().map(Option::as_ref));
        let (smooth, both) = (surface.values.clone(), surface.sides.map(|side| &sides[side]));
        let edges = [0, 1].map(|along| {
            let (side, effect) = (both[along], &effects[both[along].index]);
            let rules = &effect.column.rules;
            let at_middles =
                |all: &Vec<f64>| side.middles.iter().map(|&cell| all[effect.codes[cell]]).collect();
            let on_side = |course: Course| Course {
                turn: course.turn.map(|cell| side.of_cell[cell]),
                ..course
            };
            let mut order: Vec<usize> = (0..side.n_ordinary).collect();
            if !rules.ordered {
                let scores = level_scores(&smooth, both, along);
                order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
            }
            let (positions, course) =
                (rules.positions.as_ref().map(at_middles), courses[side.index].map(on_side));
            Edge {
                side,
                is_ordered: rules.ordered,
                min_weight: rules.limits.min_weight(side.weights[..side.n_ordinary].iter().sum()),
                max_bins: rules.limits.max_bins(),
                order,
                positions,
                course,
                given: given[along].cloned(),
            }
        });
        let axes = [0, 1].map(|along| {
            let (Edge { side, positions, .. }, effect) =
                (&edges[along], &effects[both[along].index]);
            let n_aside = side.len() - side.n_ordinary;
            match (given[along], positions) {
                (Some(Given::Peaks(peaks)), Some(positions)) => {
                    Axis::of_peaks(peaks.clone(), positions, n_aside)
                }
                (Some(Given::Bins(bins)), _) => {
                    let of_coarse: Vec<_> =
                        side.middles.iter().map(|&cell| bins[effect.codes[cell]]).collect();
                    Axis::of_bins(&of_coarse, n_aside)
                        .with_at_least(bins.iter().max().map_or(1, |last| last + 1))
                }
                _ => Axis::of_bins(&(0..side.n_ordinary).collect::<Vec<_>>(), n_aside),
            }
        });
        Self { edges, smooth, layout: Layout(axes), values: Vec::new(), is_asked: asked.is_some() }
    }

    /// Chooses the axes that were not given, where each cell has this cost. Returns the values of
    /// the live cells.
    pub fn fit(
        &mut self,
        effect: &Effect,
        live: &[Vec<Quadratic>],
        cost: f64,
        context: &Context,
    ) -> Result<Vec<Vec<f64>>> {
        let cells: Vec<_> = live
            .iter()
            .zip(&self.smooth)
            .map(|(live, smooth)| self.all_cells(effect, live, smooth))
            .collect();
        if self.values.is_empty() {
            let guess = FIRST_GUESS.min(self.layout.0[1].n_codes() as f64);
            self.choose(0, &cells, cost * guess, context)?;
        }
        for along in [1, 0] {
            self.choose(along, &cells, cost * self.layout.0[1 - along].n_codes() as f64, context)?;
        }
        let courses = self.edges.each_ref().map(|edge| edge.course);
        self.values = cells.iter().map(|cells| self.layout.best_values(cells, courses)).collect();
        if self.is_idle() {
            self.values.iter_mut().for_each(|values| values.fill(0.0));
        }
        let of_live = |values: &Vec<f64>| {
            let by_cell = self.layout.by_cell(values);
            memory::collect(effect.codes.iter().map(|&code| by_cell[code]))
        };
        Ok(self.values.iter().map(of_live).collect())
    }

    /// A few blocks that are fitted to the target itself, if they beat the surface's evidence.
    pub fn sharp(
        surface: &Surface,
        sides: &'a [Side],
        effects: &[Effect],
        live: &[Vec<Quadratic>],
        rival: f64,
        context: &Context,
    ) -> Result<Option<Sharp>> {
        let mut grid = Self::new(surface, sides, effects, &vec![None; effects.len()], None);
        for edge in &mut grid.edges {
            edge.positions = None;
            edge.min_weight = sharp::min_weight(&edge.side.weights[..edge.side.n_ordinary]);
            edge.max_bins = usize::MAX;
        }
        let effect = &effects[surface.index];
        grid.fit(effect, live, 2.0 * sharp::BLOCK_COST * live.len() as f64, context)?;
        let Layout([rows, columns]) = &grid.layout;
        if grid.is_idle() || rows.n_bins.max(columns.n_bins) > sharp::MAX_BLOCKS {
            return Ok(None);
        }
        let choice = |(edge, axis): (&Edge, &Axis)| {
            sharp::choice(axis.n_ordinary, axis.n_bins, edge.is_ordered)
        };
        let choice = grid.edges.iter().zip([rows, columns]).map(choice).sum();
        let of_row = |&(row, _): &(usize, f64)| {
            columns.places.iter().map(move |&(column, _)| row * columns.n_codes() + column)
        };
        let cells: Vec<_> =
            live.iter().map(|live| surface::on_grid(grid.smooth[0].len(), effect, live)).collect();
        Ok(Sharp::if_better(rows.places.iter().flat_map(of_row).collect(), &cells, choice, rival))
    }

    pub fn given(&self) -> [Option<Given>; 2] {
        self.edges.each_ref().map(|edge| edge.given.clone())
    }

    pub fn sides(&self) -> [&'a Side; 2] {
        self.edges.each_ref().map(|edge| edge.side)
    }

    /// With one code on an axis, it could only repeat a main effect.
    pub fn is_idle(&self) -> bool {
        self.layout.0.iter().any(|axis| axis.n_codes() < 2)
    }

    fn all_cells(&self, effect: &Effect, live: &[Quadratic], smooth: &[f64]) -> Vec<Quadratic> {
        let [down, across] = self.edges.each_ref().map(|edge| &edge.side.weights);
        let total: f64 = down.iter().sum();
        let scale = SPREAD * live.iter().map(|cell| cell.h).sum::<f64>();
        let spread =
            down.iter().flat_map(|a| across.iter().map(move |b| scale * (a / total) * (b / total)));
        let mut cells =
            memory::collect(spread.zip(smooth).map(|(h, value)| Quadratic { h, b: h * value }));
        effect.codes.iter().zip(live).for_each(|(&code, &cell)| cells[code] = cells[code] + cell);
        cells
    }

    /// Each code of the other axis is like one more output.
    fn choose(
        &mut self,
        along: usize,
        cells: &[Vec<Quadratic>],
        penalty: f64,
        context: &Context,
    ) -> Result<()> {
        let (edge, other) = (&self.edges[along], &self.layout.0[1 - along]);
        if edge.given.is_some() || edge.order.len() < 2 {
            return Ok(());
        }
        let width = self.edges[1].side.len();
        let [step, stride] = if along == 0 { [width, 1] } else { [1, width] };
        let mut outputs = Vec::new();
        for cells in cells {
            let line = |&at: &usize| {
                other.sums((0..other.places.len()).map(|by| cells[at * step + by * stride]))
            };
            let lines: Vec<_> = edge.order.iter().map(line).collect();
            let of_code = |code: usize| lines.iter().map(|line| line[code]).collect::<Vec<_>>();
            outputs.extend((0..other.n_codes()).map(of_code).filter(|cells| cells[0].h > 0.0));
        }
        let weights: Vec<f64> = edge.order.iter().map(|&cell| edge.side.weights[cell]).collect();
        let n_aside = edge.side.len() - edge.side.n_ordinary;
        let (cells, weights) = (&outputs[..], &weights[..]);
        let Edge { min_weight, max_bins, .. } = *edge;
        let best = |penalty: f64, max_bins: usize| -> Result<Axis> {
            Ok(if let Some(positions) = &edge.positions {
                let turn = edge.course.and_then(|course| course.turn);
                let line = Line {
                    cells,
                    positions,
                    weights,
                    penalty,
                    min_weight,
                    max_sets: max_bins,
                    turn,
                };
                Axis::of_peaks(line.peaks(positions.clone()), positions, n_aside)
            } else {
                let problem = Problem {
                    cells,
                    weights,
                    penalty,
                    min_weight,
                    standouts: &[],
                    max_bins,
                    trend: None,
                };
                let (starts, mut bins) = (problem.solve(context)?, vec![0; weights.len()]);
                for (place, &cell) in edge.order.iter().enumerate() {
                    bins[cell] = starts.partition_point(|&start| start <= place) - 1;
                }
                Axis::of_bins(&bins, n_aside)
            })
        };
        let mut axis = best(penalty, max_bins)?;
        if self.is_asked && axis.n_codes() < 2 {
            axis = best(0.0, max_bins.min(2))?;
        }
        self.layout.0[along] = axis;
        Ok(())
    }
}

/// The first principal component of each level's line of the smooth surface.
fn level_scores(smooth: &[Vec<f64>], sides: [&Side; 2], along: usize) -> Vec<f64> {
    let (side, other, width) = (sides[along], sides[1 - along], sides[1].len());
    let [step, stride] = if along == 0 { [width, 1] } else { [1, width] };
    let total: f64 = other.weights.iter().sum();
    let mut lines = Vec::new();
    for values in smooth {
        for (by, weight) in other.weights.iter().enumerate() {
            let scaled = |at: usize| (weight / total).sqrt() * values[at * step + by * stride];
            lines.push((0..side.n_ordinary).map(scaled).collect());
        }
    }
    scores(&lines, &side.weights[..side.n_ordinary])
}
