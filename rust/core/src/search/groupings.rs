//! How many ways there are to put levels in groups.

use crate::special_functions::ln_factorial;

/// `ln B(V, I)` at index `I − 1`, for `I` up to `max_groups`: the ways to put `V` levels in at
/// most `I` groups, which is the sum of the Stirling numbers `S(V, 1)` to `S(V, I)`.
///
/// Summing their explicit formula gives `B = Σₖ kⱽ/k! · e(I − k)`, where `e(n) = Σ (−1)ʲ/j!` up
/// to `j = n`. No term is negative, so nothing cancels, and the cost does not grow with `V`.
pub fn ln_groupings(n_levels: usize, max_groups: usize) -> Vec<f64> {
    let (mut term, mut partial_sums) = (1.0, vec![1.0]);
    for j in 1..max_groups {
        term /= -(j as f64);
        partial_sums.push(partial_sums[j - 1] + term);
    }
    let ln_power = |k: usize| n_levels as f64 * (k as f64).ln() - ln_factorial(k as f64);
    let ln_powers: Vec<f64> = (1..=max_groups).map(ln_power).collect();
    let ln_ways = |n_groups: usize| {
        let ln_powers = &ln_powers[..n_groups];
        let top = ln_powers.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let terms = ln_powers.iter().rev().zip(&partial_sums);
        top + terms.map(|(ln_power, sum)| (ln_power - top).exp() * sum).sum::<f64>().ln()
    };
    (1..=max_groups).map(ln_ways).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ways_are_sums_of_stirling_numbers() {
        // S(7, 1…7) is 1, 63, 301, 350, 140, 21, 1, and the Bell number is 877.
        let ways: Vec<f64> = ln_groupings(7, 7).iter().map(|ln| ln.exp().round()).collect();
        assert_eq!(ways, [1.0, 64.0, 365.0, 715.0, 855.0, 876.0, 877.0]);
        assert!((ln_groupings(10_000, 2)[1] - 9999.0 * 2f64.ln()).abs() < 1e-9);
    }
}
