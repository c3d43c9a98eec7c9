use super::*;

const TRENDS: [Option<Trend>; 7] = [
    None,
    Some(Trend::Auto),
    Some(Trend::Ascending),
    Some(Trend::Descending),
    Some(Trend::Peak),
    Some(Trend::Valley),
    Some(Trend::Unimodal),
];

/// What these bins are worth by the definition, unless they break a constraint.
fn worth(problem: &Problem, starts: &[usize]) -> Option<f64> {
    let ends = starts[1..].iter().copied().chain([problem.weights.len()]);
    let bins: Vec<_> = starts.iter().copied().zip(ends).map(|(start, end)| start..end).collect();
    let sums = |cells: &[Quadratic]| -> Vec<Quadratic> {
        bins.iter().map(|bin| cells[bin.clone()].iter().copied().sum()).collect()
    };
    let mut moves: Vec<i32> = (sums(&problem.cells[0]).windows(2))
        .map(|pair| pair[1].mean() - pair[0].mean())
        .map(|step| i32::from(step > 1e-9) - i32::from(step < -1e-9))
        .collect();
    moves.dedup();
    let follows = matches!(
        (problem.trend, &moves[..]),
        (None, _)
            | (_, [])
            | (Some(Trend::Ascending), [1])
            | (Some(Trend::Descending), [-1])
            | (Some(Trend::Auto | Trend::Peak | Trend::Valley | Trend::Unimodal), [1 | -1])
            | (Some(Trend::Peak | Trend::Unimodal), [1, -1])
            | (Some(Trend::Valley | Trend::Unimodal), [-1, 1])
    );
    let mut weights = bins.iter().map(|bin| problem.weights[bin.clone()].iter().sum::<f64>());
    let heavy = bins.len() == 1 || weights.all(|weight| weight >= problem.min_weight);
    let gain: f64 = problem.cells.iter().flat_map(|cells| sums(cells)).map(Quadratic::gain).sum();
    let charged = bins.len() + usize::from(problem.trend.is_some() && moves.len() == 2);
    (follows && heavy && bins.len() <= problem.max_bins)
        .then_some(gain - problem.penalty * charged as f64)
}

#[test]
fn a_turn_costs_one_more_penalty() {
    // Against one bin, three gain 3 and two gain 0.75.
    let cells = [[0.0, 3.0, 0.0].map(|b| Quadratic { h: 1.0, b }).to_vec()];
    let solve = |trend| {
        let (weights, min_weight, max_bins) = (&[1.0; 3], 0.0, 3);
        let problem = Problem {
            cells: &cells,
            weights,
            penalty: 1.2,
            min_weight,
            standouts: &[],
            max_bins,
            trend,
        };
        problem.solve(&Context::default()).unwrap()
    };
    assert_eq!(solve(None), [0, 1, 2]);
    assert_eq!(solve(Some(Trend::Peak)), [0]);
}

#[test]
fn no_partition_is_better() {
    let mut random = fastrand::Rng::with_seed(0);
    for case in 0..3500 {
        let (n_cells, trend) = (random.usize(1..=9), TRENDS[case % TRENDS.len()]);
        let width = if trend.is_none() { random.usize(1..=3) } else { 1 };
        // Small whole numbers make many ties.
        let mut cell = |_| Quadratic { h: random.u8(1..4).into(), b: random.i8(-4..5).into() };
        let cells: Vec<Vec<_>> =
            (0..width).map(|_| (0..n_cells).map(&mut cell).collect()).collect();
        let weights: Vec<f64> = (0..n_cells).map(|_| random.u8(1..4).into()).collect();
        let problem = Problem {
            cells: &cells,
            weights: &weights,
            penalty: [0.0, 0.1, 1.0][random.usize(..3)],
            min_weight: [0.0, 0.0, 3.0, 6.0][random.usize(..4)],
            standouts: &[],
            max_bins: [1, 2, 3, 4, usize::MAX, usize::MAX][random.usize(..6)],
            trend,
        };
        let starts = |cuts: usize| -> Vec<_> {
            (0..n_cells).filter(|cell| (2 * cuts + 1) >> cell & 1 == 1).collect()
        };
        let all = (0..1 << (n_cells - 1)).filter_map(|cuts| worth(&problem, &starts(cuts)));
        let best = all.fold(f64::MIN, f64::max);
        let found = worth(&problem, &problem.solve(&Context::default()).unwrap());
        assert!(found.is_some_and(|found| found > best - 1e-5), "case {case}: {found:?} < {best}");
    }
}
