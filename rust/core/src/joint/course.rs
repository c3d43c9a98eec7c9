//! A trend with its direction and its turn settled. A sum of terms that all keep one course along
//! a column keeps it too, so the column's trend then holds for the whole model.

use super::segments::Trend;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Course {
    pub rises_first: bool,
    /// The cell after which the direction changes.
    pub turn: Option<usize>,
}

impl Course {
    /// That of the best steps, given by their first cells and their values. They turn at the
    /// middle cell of their extreme bin.
    pub fn of_steps(trend: Trend, starts: &[usize], values: &[f64]) -> Self {
        let rises = |bin: usize| values[bin + 1] > values[bin];
        if starts.len() < 2 {
            return Self { rises_first: trend != Trend::Descending, turn: None };
        }
        let extreme = (1..starts.len() - 1).find(|&bin| rises(bin) != rises(0));
        Self {
            rises_first: rises(0),
            turn: extreme.map(|bin| (starts[bin] + starts[bin + 1] - 1) / 2),
        }
    }
}

/// Pools the two values that break their order most, with all that they were pooled with before,
/// until none does. In each of `orders`, the first value may not be the greater.
pub fn pool_violators(values: &mut [f64], weights: &[f64], orders: &[[usize; 2]]) {
    let (mut pools, mut weights): (Vec<usize>, _) = ((0..values.len()).collect(), weights.to_vec());
    let excess = |values: &[f64], &[low, high]: &[usize; 2]| values[low] - values[high];
    while let Some(worst) = (orders.iter().filter(|order| excess(values, order) > 0.0))
        .max_by(|a, b| excess(values, a).total_cmp(&excess(values, b)))
    {
        let [kept, joining] = worst.map(|at| pools[at]);
        weights[kept] += weights[joining];
        let mean =
            values[kept] + weights[joining] / weights[kept] * (values[joining] - values[kept]);
        for (pool, value) in pools.iter_mut().zip(values.iter_mut()) {
            if *pool == kept || *pool == joining {
                (*pool, *value) = (kept, mean);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_valley_turns_in_its_lowest_bin() {
        let course = Course::of_steps(Trend::Unimodal, &[0, 2, 7], &[3.0, 1.0, 2.0]);
        assert_eq!(course, Course { rises_first: false, turn: Some(4) });
    }

    #[test]
    fn a_pool_takes_in_the_next_violator() {
        let mut values = [2.0, 3.0, -2.0, 9.0];
        pool_violators(&mut values, &[1.0; 4], &[[0, 1], [1, 2], [2, 3]]);
        assert_eq!(values, [1.0, 1.0, 1.0, 9.0]);
    }
}
