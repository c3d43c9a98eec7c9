//! The cost of a grouping, `ln B(V, I) + Σ c(group)`, and the limits on it.

use super::table::Table;
use crate::parameters::Limits;
use crate::search::groupings::ln_groupings;
use crate::special_functions::ln_factorial;

pub struct Model {
    pub max_groups: usize,
    pub min_weight: f64,
    /// Costs this close are equal. It is above their rounding error, so moves cannot cycle.
    pub tie: f64,
    other_classes: f64,
    ln_gamma_classes: f64,
    priors: Vec<f64>,
}

impl Model {
    /// The groups are to be made of `n_cells` sets of the levels.
    pub fn new(levels: &Table, n_cells: usize, limits: Limits) -> Self {
        let (total, other_classes) = (levels.counts.iter().sum(), (levels.n_classes - 1) as f64);
        let max_groups = limits.max_bins().min(n_cells);
        Self {
            max_groups,
            min_weight: limits.min_weight(total),
            tie: (1e-13 * ln_factorial(total + other_classes)).max(1e-9),
            other_classes,
            ln_gamma_classes: ln_factorial(other_classes),
            priors: ln_groupings(levels.len(), max_groups),
        }
    }

    pub fn prior(&self, n_groups: usize) -> f64 {
        self.priors[n_groups - 1]
    }

    /// The cost of one group with these class weights.
    #[inline(always)]
    pub fn cost(&self, counts: impl IntoIterator<Item = f64>) -> f64 {
        let add = |(weight, terms), count| (weight + count, terms + ln_factorial(count));
        let (weight, terms) = counts.into_iter().fold((0.0, 0.0), add);
        ln_factorial(weight + self.other_classes) - self.ln_gamma_classes - terms
    }

    #[inline(always)]
    pub fn joint_cost(&self, a: &[f64], b: &[f64]) -> f64 {
        self.cost(a.iter().zip(b).map(|(a, b)| a + b))
    }

    pub fn costs(&self, groups: &Table) -> Vec<f64> {
        groups.rows().map(|counts| self.cost(counts.iter().copied())).collect()
    }

    pub fn total_cost(&self, groups: &Table) -> f64 {
        self.prior(groups.len()) + self.costs(groups).iter().sum::<f64>()
    }
}
