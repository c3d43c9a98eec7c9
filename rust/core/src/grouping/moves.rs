//! Moves single levels to the group where they cost least, while that lowers the cost.

use std::ops::RangeInclusive;

use super::model::Model;
use super::table::{Table, add};
use crate::{Context, Result};

/// Late sweeps gain little, so large problems get only as many as this work pays for.
const SWEEPS: RangeInclusive<usize> = 2..=30;
const WORK: usize = 100_000_000;
const ROWS_PER_CHECK: usize = 64;

struct Group {
    counts: Vec<f64>,
    n_members: usize,
    cost: f64,
    /// For each class, the coefficients of a count and its square in [`Self::least_rise`].
    slopes: Vec<[f64; 2]>,
}

impl Group {
    fn refresh(&mut self, model: &Model) {
        self.cost = model.cost(self.counts.iter().copied());
        let whole = self.counts.iter().sum::<f64>() + self.counts.len() as f64;
        let slopes =
            |count: &f64| [(whole / (count + 1.0)).ln() - 1.0 / whole, 0.5 / (count + 1.0)];
        self.slopes.clear();
        self.slopes.extend(self.counts.iter().map(slopes));
    }

    /// A bound on the cost of taking in these counts, which needs no logarithm. It follows from
    /// `ln x − 1/x < ψ(x) < ln x`, where ψ is the slope of `ln Γ`.
    #[inline(always)]
    fn least_rise(&self, counts: &[f64]) -> f64 {
        counts
            .iter()
            .zip(&self.slopes)
            .map(|(count, slope)| count * (slope[0] - count * slope[1]))
            .sum()
    }
}

/// No group is emptied or left too light.
pub fn improve(
    table: &Table,
    group_of_row: &mut [usize],
    model: &Model,
    context: &Context,
) -> Result<()> {
    let start = |counts: &[f64]| Group {
        counts: counts.to_vec(),
        n_members: 0,
        cost: 0.0,
        slopes: Vec::new(),
    };
    let mut groups: Vec<Group> = table.pooled(group_of_row).rows().map(start).collect();
    group_of_row.iter().for_each(|&group| groups[group].n_members += 1);
    groups.iter_mut().for_each(|group| group.refresh(model));
    let sweeps = (WORK / table.counts.len() / groups.len()).clamp(*SWEEPS.start(), *SWEEPS.end());
    let mut rest = vec![0.0; table.n_classes];
    for _ in 0..sweeps {
        let mut moved = false;
        for (row, (counts, home)) in table.rows().zip(group_of_row.iter_mut()).enumerate() {
            if row % ROWS_PER_CHECK == 0 {
                context.check()?;
            }
            let from = *home;
            for (rest, (all, count)) in rest.iter_mut().zip(groups[from].counts.iter().zip(counts))
            {
                *rest = (all - count).max(0.0);
            }
            if groups[from].n_members == 1 || rest.iter().sum::<f64>() < model.min_weight {
                continue;
            }
            let mut least = groups[from].cost - model.cost(rest.iter().copied());
            for (to, group) in groups.iter().enumerate() {
                if to != from && group.least_rise(counts) < least {
                    let rise = model.joint_cost(&group.counts, counts) - group.cost;
                    if rise < least - model.tie {
                        (*home, least) = (to, rise);
                    }
                }
            }
            if *home != from {
                groups[from].counts.copy_from_slice(&rest);
                groups[from].n_members -= 1;
                add(&mut groups[*home].counts, counts);
                groups[*home].n_members += 1;
                [from, *home].into_iter().for_each(|group| groups[group].refresh(model));
                moved = true;
            }
        }
        if !moved {
            break;
        }
    }
    Ok(())
}
