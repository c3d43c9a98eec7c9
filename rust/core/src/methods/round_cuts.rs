//! Moves cuts to round numbers, for the cells of a model that people will read.
//!
//! A cut may pass over at most a quarter of the weight of the bin on either side, and over
//! nothing if one of those bins is a single value. That leaves it a *window* `(low, high]`.
//!
//! Where a summary's cell holds several values, the window reaches through the cell in which it
//! ends. A cut that then splits no such cell is the one that the rows themselves would give.

use std::ops::Range;

use crate::bins::Bins;
use crate::data::{Blocks, Position, Sample};
use crate::precision::Precision;
use crate::{Result, memory};

/// A quarter, which rounding in the sums of fractional weights must not undercut.
const MOVABLE_SHARE: f64 = 0.25 * (1.0 + 1e-9);

/// Bins that are cut near these increasing positions, whose neighbouring blocks are open.
pub(super) fn cut_near(sample: &Sample, blocks: &mut Blocks, gaps: &[Position]) -> Result<Bins> {
    let (windows, precision) = (windows(blocks, gaps)?, sample.precision);
    let mut barred = memory::filled(Vec::new(), gaps.len());
    loop {
        let mut cuts: Vec<f64> = memory::with_capacity(gaps.len());
        for ((&gap, &(low, high)), barred) in gaps.iter().zip(&windows).zip(&barred) {
            let (lower, upper) = blocks.gap(gap)?;
            // Two windows overlap only if they end in the same cell of several values.
            let low = cuts.last().map_or(low, |previous| previous.max(low));
            let suits = |cut: &f64| low < *cut && *cut <= high && !barred.contains(cut);
            cuts.push(roundest(precision.cut_between(lower, upper), precision, suits));
        }
        let positions = blocks.positions_of(&cuts)?;
        let mut is_settled = true;
        for ((&cut, &position), barred) in cuts.iter().zip(&positions).zip(&mut barred) {
            if is_fragile(blocks, cut, position) && !barred.contains(&cut) {
                barred.push(cut);
                is_settled = false;
            }
        }
        if is_settled {
            return sample.bins_of_blocks(blocks, &positions, cuts);
        }
    }
}

/// Whether rows lie on the cut that would fall below it if they came as float32, as 0.7 does.
fn is_fragile(blocks: &Blocks, cut: f64, position: Position) -> bool {
    Precision::Single.nearest(cut) < cut
        && position.block < blocks.len()
        && blocks.opened(position.block).is_some()
        && blocks.ends(position).0 == cut
}

/// Treats a closed block as one value, and opens those in which a window ends.
fn windows(blocks: &mut Blocks, gaps: &[Position]) -> Result<Vec<(f64, f64)>> {
    loop {
        let (positions, weights) = blocks.visible_cells();
        let mut edges = vec![0];
        memory::extend(&mut edges, gaps.iter().map(|gap| positions.partition_point(|at| at < gap)));
        memory::push(&mut edges, weights.len());
        let ends = memory::collect(edges.windows(3).map(|edges| {
            window_ends(&weights, edges[0]..edges[1], edges[1]..edges[2]).map(|at| positions[at])
        }));
        let mut needed = memory::collect(ends.iter().flatten().map(|end| end.block));
        needed.retain(|&block| blocks.opened(block).is_none());
        if needed.is_empty() {
            let bounds = ends.iter().map(|&[low, high]| (blocks.ends(low).0, blocks.ends(high).1));
            return Ok(memory::collect(bounds));
        }
        blocks.open_together(&needed)?;
    }
}

/// The nearest cells that must stay below and above the cut between two bins.
fn window_ends(weights: &[f64], below: Range<usize>, above: Range<usize>) -> [usize; 2] {
    let beside = [below.end - 1, above.start];
    if below.len() == 1 || above.len() == 1 {
        return beside;
    }
    let low = first_to_stay(weights, below.rev()).unwrap_or(beside[0]);
    [low, first_to_stay(weights, above).unwrap_or(beside[1])]
}

fn first_to_stay(weights: &[f64], mut bin: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let movable = MOVABLE_SHARE * bin.clone().map(|cell| weights[cell]).sum::<f64>();
    let mut passed = 0.0;
    bin.find(|&cell| {
        passed += weights[cell];
        passed > movable
    })
}

/// The roundest number that suits, or else `x`.
///
/// That is 0, or else a multiple of the greatest step among …, 100, 50, 10, 5, 1, 0.5, …, from
/// the first power of ten beyond `x`. Of two it is the nearer to `x`, and then the farther from 0.
fn roundest(x: f64, precision: Precision, suits: impl Fn(&f64) -> bool) -> f64 {
    // So many digits tell any two floats apart.
    const DIGITS: u32 = 17;
    if suits(&0.0) {
        return 0.0;
    }
    let text = format!("{:.*e}", DIGITS as usize - 1, x.abs()).replace('.', "");
    let Some((Ok(digits), Ok(exponent))) =
        text.split_once('e').map(|(digits, power)| (digits.parse::<u64>(), power.parse::<i32>()))
    else {
        return x;
    };
    let last_place = exponent + 1 - DIGITS as i32;
    let steps = (1..=DIGITS).rev().flat_map(|place| [10u64.pow(place), 10u64.pow(place) / 2]);
    let multiples = steps.flat_map(|step| {
        let (down, up) = (digits / step * step, digits.div_ceil(step) * step);
        if digits - down < up - digits { [down, up] } else { [up, down] }
    });
    // Only parsing finds the float that prints as a decimal, whatever its size.
    multiples
        .filter_map(|multiple| format!("{multiple}e{last_place}").parse::<f64>().ok())
        .map(|size| precision.nearest(size.copysign(x)))
        .find(suits)
        .unwrap_or(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greatest_step_wins_and_then_the_nearest_multiple() {
        let round = |x, low: f64, high: f64| {
            roundest(x, Precision::Double, |&cut| low < cut && cut <= high)
        };
        assert_eq!(round(753.5, 753.0, 754.0), 754.0);
        assert_eq!(round(753.5, 741.0, 762.0), 750.0);
        assert_eq!(round(753.5, 751.0, 790.0), 760.0);
        assert_eq!(round(-1.508, -1.53, -1.49), -1.5);
        assert_eq!(round(0.5, 0.0, 1.0), 1.0);
        assert_eq!(round(3.0, -1.0, 20.0), 0.0);
    }

    #[test]
    fn a_cut_passes_a_quarter_of_each_bin_but_never_leaves_a_single_value() {
        let weights = [1.0; 12];
        assert_eq!(window_ends(&weights, 0..8, 8..12), [5, 9]);
        assert_eq!(window_ends(&weights, 0..1, 1..12), [0, 1]);
    }
}
