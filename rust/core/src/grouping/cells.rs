//! Gathers levels whose class shares are equal or, since the searches are quadratic, alike.

use super::table::{Table, add, numbered};
use crate::{Context, Result, memory};

const MAX_CELLS: usize = 512;

/// Each level's profile, which it shares with the levels that have the very same class shares.
pub fn profile_of_level(levels: &Table) -> Vec<usize> {
    let mut shares = memory::with_capacity(levels.counts.len());
    for counts in levels.rows() {
        let weight: f64 = counts.iter().sum();
        shares.extend(counts.iter().map(|count| (count / weight + 0.0).to_bits()));
    }
    let mut order = memory::collect(shares.chunks_exact(levels.n_classes).zip(0..));
    order.sort_unstable();
    let mut profiles = memory::filled(0, levels.len());
    for (profile, equal) in order.chunk_by(|a, b| a.0 == b.0).enumerate() {
        equal.iter().for_each(|&(_, level): &(_, usize)| profiles[level] = profile);
    }
    numbered(profiles)
}

/// Some rows, and their division at the mean share of the class that varies most among them.
struct Cell {
    sides: [Vec<usize>; 2],
    /// That class's term of χ² among the rows.
    spread: f64,
}

impl Cell {
    fn new(table: &Table, totals: &[f64], rows: Vec<usize>) -> Self {
        let (mut means, mut spreads) = (vec![0.0; totals.len()], vec![0.0; totals.len()]);
        rows.iter().for_each(|&row| add(&mut means, table.row(row)));
        let whole: f64 = means.iter().sum();
        means.iter_mut().for_each(|mean| *mean /= whole);
        for &row in &rows {
            let weight = table.weight(row);
            for (class, count) in table.row(row).iter().enumerate() {
                spreads[class] += weight * (count / weight - means[class]).powi(2) / totals[class];
            }
        }
        let class = first_greatest(spreads.iter().copied());
        let is_low = |&row: &usize| table.row(row)[class] / table.weight(row) <= means[class];
        let sides = [true, false]
            .map(|low| memory::collect(rows.iter().copied().filter(|row| is_low(row) == low)));
        Self { spread: if sides.iter().any(Vec::is_empty) { 0.0 } else { spreads[class] }, sides }
    }
}

fn first_greatest(scores: impl Iterator<Item = f64>) -> usize {
    let greater =
        |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    scores.enumerate().reduce(greater).map_or(0, |(index, _)| index)
}

/// Each row's cell. The cell whose rows differ most is halved, until there are enough.
pub fn cell_of_row(table: &Table, context: &Context) -> Result<Vec<usize>> {
    let mut cell_of_row = memory::collect(0..table.len());
    if table.len() <= MAX_CELLS {
        return Ok(cell_of_row);
    }
    let totals = table.totals();
    let mut cells = vec![Cell::new(table, &totals, memory::copy(&cell_of_row))];
    while cells.len() < MAX_CELLS {
        context.check()?;
        let widest = first_greatest(cells.iter().map(|cell| cell.spread));
        if cells[widest].spread == 0.0 {
            break;
        }
        let halves = cells.remove(widest).sides.map(|rows| Cell::new(table, &totals, rows));
        cells.extend(halves);
    }
    for (index, cell) in cells.iter().enumerate() {
        cell.sides.iter().flatten().for_each(|&row| cell_of_row[row] = index);
    }
    Ok(numbered(cell_of_row))
}
