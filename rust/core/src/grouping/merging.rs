//! Merges the two groups that cost least to merge, down to one group.

use super::model::Model;
use super::table::{Table, add, numbered};
use crate::{Context, Result, memory};

pub struct Merges {
    /// Each group that was kept, and the later one that joined it, by their first cells.
    pairs: Vec<(usize, usize)>,
    /// The cost with 1, 2, … groups, for as many as keep within the limits.
    pub costs: Vec<f64>,
}

impl Merges {
    pub fn of(cells: &Table, model: &Model, context: &Context) -> Result<Self> {
        let mut groups = Table { counts: memory::copy(&cells.counts), ..*cells };
        let mut group_costs = model.costs(cells);
        let loss = |groups: &Table, group_costs: &[f64], a: usize, b: usize| {
            model.joint_cost(groups.row(a), groups.row(b)) - group_costs[a] - group_costs[b]
        };
        // Each pair's loss, under its later and then its earlier group.
        let mut losses: Vec<Vec<f64>> = Vec::new();
        for b in 0..cells.len() {
            context.check()?;
            losses.push((0..b).map(|a| loss(&groups, &group_costs, a, b)).collect());
        }
        let mut alive: Vec<usize> = (0..cells.len()).collect();
        let mut light: Vec<bool> =
            alive.iter().map(|&at| cells.weight(at) < model.min_weight).collect();
        let (mut pairs, mut costs) = (Vec::new(), Vec::new());
        loop {
            context.check()?;
            let any_light = alive.len() > 1 && alive.iter().any(|&group| light[group]);
            if !any_light && alive.len() <= model.max_groups {
                costs.push(
                    model.prior(alive.len()) + alive.iter().map(|&at| group_costs[at]).sum::<f64>(),
                );
            }
            let (mut best, mut least) = (None, f64::INFINITY);
            for (place, &b) in alive.iter().enumerate() {
                for &a in &alive[..place] {
                    if losses[b][a] < least - model.tie && (!any_light || light[a] || light[b]) {
                        (best, least) = (Some((a, b)), losses[b][a]);
                    }
                }
            }
            let Some((a, b)) = best else { break };
            pairs.push((a, b));
            alive.retain(|&group| group != b);
            let joining = groups.row(b).to_vec();
            group_costs[a] = model.joint_cost(groups.row(a), &joining);
            add(groups.row_mut(a), &joining);
            light[a] = groups.weight(a) < model.min_weight;
            for &other in alive.iter().filter(|&&other| other != a) {
                losses[a.max(other)][a.min(other)] = loss(&groups, &group_costs, a, other);
            }
        }
        costs.reverse();
        Ok(Self { pairs, costs })
    }

    /// Each cell's group, when this many were left.
    pub fn groups(&self, n_groups: usize) -> Vec<usize> {
        let mut groups: Vec<usize> = (0..=self.pairs.len()).collect();
        for &(kept, joined) in self.pairs[..groups.len() - n_groups].iter().rev() {
            groups[joined] = groups[kept];
        }
        numbered(groups)
    }
}
