//! From a table of levels by classes to each level's group.

use std::iter::successors;

use super::cells::{cell_of_row, profile_of_level};
use super::merging::Merges;
use super::model::Model;
use super::moves::improve;
use super::table::{Table, numbered, through};
use crate::error::ensure;
use crate::parameters::Limits;
use crate::search::segments::Segments;
use crate::search::sizes::Sizes;
use crate::{Context, Error, Result, memory};

/// How many numbers of groups in a row may fail to do better before the search turns back.
const PATIENCE: usize = 3;
/// Among many groups one more changes little, so the search takes longer steps.
const STEPS_PER_DOUBLING: usize = 8;
/// Keeps every cost finite.
const MAX_COUNT: f64 = 1e120;

/// Each level's group, numbered by first appearance. `counts` has the class weights of each
/// level in turn, and `limits` is a JSON object, as in a method's parameters.
pub fn group_levels(
    counts: &[f64],
    n_classes: usize,
    limits: &str,
    context: &Context,
) -> Result<Vec<u32>> {
    let limits: Limits = serde_json::from_str(limits)
        .map_err(|error| Error::Invalid(format!("bad limits: {error}")))?;
    let Some(levels) = present_classes(counts, n_classes)? else { return Ok(Vec::new()) };
    // Levels with the same class shares stay together: only their names could part them.
    let profile_of_level = profile_of_level(&levels);
    let profiles = levels.pooled(&profile_of_level);
    let cell_of_profile = cell_of_row(&profiles, context)?;
    let cells = profiles.pooled(&cell_of_profile);
    let model = Model::new(&levels, cells.len(), limits);

    let improved = |group_of_cell: Vec<usize>| {
        let mut groups = through(&cell_of_profile, &group_of_cell);
        improve(&profiles, &mut groups, &model, context)?;
        Ok(Grouping { cost: model.total_cost(&profiles.pooled(&groups)), groups })
    };
    let best = if levels.n_classes == 2 {
        improved(best_runs(&cells, &model, context)?)?
    } else {
        best_merged(&Merges::of(&cells, &model, context)?, model.tie, improved)?
    };
    let groups = numbered(through(&profile_of_level, &best.groups));
    Ok(memory::collect(groups.into_iter().map(|group| group as u32)))
}

struct Grouping {
    cost: f64,
    groups: Vec<usize>,
}

/// The checked table without the classes that no level has, unless it has no levels.
fn present_classes(counts: &[f64], n_classes: usize) -> Result<Option<Table>> {
    ensure!(
        n_classes > 0 && counts.len().is_multiple_of(n_classes),
        "each level needs a count for each class"
    );
    ensure!(
        counts.iter().all(|count| (0.0..=MAX_COUNT).contains(count)),
        "the counts of levels must be from 0 to {MAX_COUNT:e}"
    );
    let rows = counts.chunks_exact(n_classes);
    ensure!(rows.clone().all(|row| row.iter().any(|&count| count > 0.0)), "a level has no rows");
    let is_present = |&class: &usize| rows.clone().any(|row| row[class] > 0.0);
    let present: Vec<usize> = (0..n_classes).filter(is_present).collect();
    let counts = memory::collect(rows.flat_map(|row| present.iter().map(|&class| row[class])));
    Ok((!present.is_empty()).then_some(Table { n_classes: present.len(), counts }))
}

/// Each cell's group, among the cheapest runs of two-class cells in order of their rates.
fn best_runs(cells: &Table, model: &Model, context: &Context) -> Result<Vec<usize>> {
    let rate = |cell: usize| cells.row(cell)[1] / cells.weight(cell);
    let mut order: Vec<usize> = (0..cells.len()).collect();
    order.sort_by(|&a, &b| rate(a).total_cmp(&rate(b)));
    // The direction decides ties, so it follows the levels and not which class came first.
    if order.first() > order.last() {
        order.reverse();
    }
    let mut below = vec![[0.0; 2]];
    for (index, &cell) in order.iter().enumerate() {
        below.push([0, 1].map(|class| below[index][class] + cells.row(cell)[class]));
    }
    let gains = |end: usize, gains: &mut [f64]| {
        for (gain, start) in gains.iter_mut().zip(&below) {
            *gain = -model.cost([0, 1].map(|class| below[end][class] - start[class]));
        }
    };
    let weights_below = &below.iter().map(|counts| counts[0] + counts[1]).collect::<Vec<_>>();
    let segments =
        Segments { sizes: &Sizes::at_least(weights_below, model.min_weight), gains, context };
    let cost = |n_groups, gain| model.prior(n_groups) - gain;
    let starts = segments.cheapest(model.max_groups, cost, model.tie)?;
    let mut groups = vec![0; cells.len()];
    for (place, &cell) in order.iter().enumerate() {
        groups[cell] = starts.partition_point(|&start| start <= place);
    }
    Ok(numbered(groups))
}

/// Improves the cheapest grouping that merging passed, and then its neighbours on either side,
/// since moves can gain more than a group costs.
fn best_merged(
    merges: &Merges,
    tie: f64,
    improved: impl Fn(Vec<usize>) -> Result<Grouping>,
) -> Result<Grouping> {
    let least = merges.costs.iter().copied().fold(f64::INFINITY, f64::min);
    let first = 1 + merges.costs.iter().position(|&cost| cost <= least + tie).unwrap_or(0);
    let mut best = improved(merges.groups(first))?;
    for direction in [-1, 1] {
        let next = |&n_groups: &usize| {
            let step = (n_groups / STEPS_PER_DOUBLING).max(1) as isize;
            n_groups
                .checked_add_signed(direction * step)
                .filter(|n| (1..=merges.costs.len()).contains(n))
        };
        let mut failures = 0;
        for n_groups in successors(next(&first), next) {
            let other = improved(merges.groups(n_groups))?;
            failures += 1;
            if other.cost < best.cost - tie {
                (best, failures) = (other, 0);
            } else if failures == PATIENCE {
                break;
            }
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_with_like_shares_share_a_group() {
        let context = Context::default();
        let two = [40.0, 10.0, 9.0, 41.0, 38.0, 12.0, 11.0, 39.0];
        assert_eq!(group_levels(&two, 2, "{}", &context).unwrap(), [0, 1, 0, 1]);
        let three = [30.0, 1.0, 2.0, 0.0, 2.0, 30.0, 28.0, 3.0, 1.0, 1.0, 30.0, 0.0];
        assert_eq!(group_levels(&three, 3, "{}", &context).unwrap(), [0, 1, 0, 2]);
        assert_eq!(group_levels(&three, 3, r#"{"min_share": 0.6}"#, &context).unwrap(), [0; 4]);
    }
}
