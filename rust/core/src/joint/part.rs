//! What one pass learns of a part of the rows: gradients by cell, and curvatures by pair of cells.
//!
//! It is one flat table, so the tables of several parts add up entry by entry.

use super::column::Codes;
use super::family::Family;
use crate::error::ensure;
use crate::{Context, Result, memory};

/// The most entries of a table: 2 GiB.
const MAX_ENTRIES: usize = 1 << 28;
/// The curvatures that are held at once. Each block of the table is visited once for all of them.
const CHUNK: usize = 1 << 17;

/// First, for each code of each column, its `width` gradients and `depth` curvatures. Then for
/// each two columns a block, with `depth` curvatures for each pair of their codes.
pub struct Layout {
    /// The number of each column's codes, and of those in the columns before it.
    pub sizes: Vec<usize>,
    pub starts: Vec<usize>,
    pub n_codes: usize,
    pub width: usize,
    pub depth: usize,
    /// Where the blocks of each column with the later ones begin, and then where the last end.
    rows: Vec<usize>,
}

impl Layout {
    pub fn new(sizes: Vec<usize>, family: &dyn Family) -> Result<Self> {
        ensure!(family.works_in_parts(), "this family needs the rows themselves");
        let n_codes = sizes.iter().sum::<usize>();
        let (width, depth) = (family.n_outputs(), family.n_curvatures());
        let squares: f64 = sizes.iter().map(|&size| (size as f64).powi(2)).sum();
        let n_pairs = ((n_codes as f64).powi(2) - squares) / 2.0 + n_codes as f64;
        ensure!(
            n_pairs.max(1.0) * depth as f64 <= MAX_ENTRIES as f64,
            "the pairs of {n_codes} cells, with {depth} sums each, need too much memory"
        );
        let (mut starts, mut rows) = (Vec::new(), vec![n_codes * (width + depth)]);
        let mut start = 0;
        for (place, size) in sizes.iter().enumerate() {
            starts.push(start);
            start += size;
            rows.push(rows[place] + size * (n_codes - start) * depth);
        }
        Ok(Self { sizes, starts, n_codes, width, depth, rows })
    }

    pub fn n_entries(&self) -> usize {
        self.rows[self.sizes.len()]
    }

    /// The gradients and the curvatures of a code, counted over all columns.
    pub fn margin<'t>(&self, table: &'t [f64], code: usize) -> (&'t [f64], &'t [f64]) {
        let stride = self.width + self.depth;
        table[code * stride..][..stride].split_at(self.width)
    }

    /// The block of a column and a later one.
    pub fn block<'t>(&self, table: &'t [f64], first: usize, second: usize) -> &'t [f64] {
        let per_code = self.sizes[first] * self.depth;
        let before = self.starts[second] - self.starts[first + 1];
        &table[self.rows[first] + before * per_code..][..self.sizes[second] * per_code]
    }
}

/// Some of the rows.
pub struct Part<'a> {
    pub cells: &'a [Codes<'a>],
    pub weights: Option<&'a [f64]>,
}

pub fn expand<F: Family>(
    family: &F,
    part: &Part,
    terms: &[&[f64]],
    context: &Context,
) -> Result<Vec<f64>> {
    let Part { cells, weights } = *part;
    let (width, depth) = (family.n_outputs(), family.n_curvatures());
    let layout = Layout::new(terms.iter().map(|terms| terms.len() / width).collect(), family)?;
    ensure!(cells.len() == terms.len() && !cells.is_empty(), "every column needs its terms");
    let n_rows = weights.map_or(cells[0].n_rows(), <[f64]>::len);
    for (codes, &size) in cells.iter().zip(&layout.sizes) {
        codes.check(n_rows, size)?;
    }
    let mut table = memory::filled(0.0, layout.n_entries());
    let chunk = (CHUNK / depth).max(4096);
    for start in (0..n_rows).step_by(chunk) {
        let rows = start..n_rows.min(start + chunk);
        let widened =
            |codes: &Codes| memory::collect(rows.clone().map(|row| codes.get(row) as u16));
        let codes: Vec<Vec<u16>> = cells.iter().map(widened).collect();
        let mut gradients = memory::filled(0.0, rows.len() * width);
        for (codes, terms) in codes.iter().zip(terms) {
            for (scores, &code) in gradients.chunks_exact_mut(width).zip(codes) {
                add(scores, &terms[usize::from(code) * width..][..width]);
            }
        }
        let mut curvatures = memory::filled(0.0, rows.len() * depth);
        let by_row = gradients.chunks_exact_mut(width).zip(curvatures.chunks_exact_mut(depth));
        for (row, (scores, curvatures)) in rows.zip(by_row) {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            family.differentiate(scores, curvatures);
            if weights.is_some() {
                scores.iter_mut().chain(curvatures).for_each(|value| *value *= weight);
            }
        }
        tabulate(&mut table, &layout, &codes, (&gradients, &curvatures), context)?;
    }
    Ok(table)
}

/// A task has one column's margins, and its blocks with the later columns.
fn tabulate(
    table: &mut [f64],
    layout: &Layout,
    codes: &[Vec<u16>],
    (gradients, curvatures): (&[f64], &[f64]),
    context: &Context,
) -> Result<()> {
    let (width, depth) = (layout.width, layout.depth);
    let (mut margins, mut blocks) = table.split_at_mut(layout.rows[0]);
    let mut tasks = Vec::new();
    for (first, size) in layout.sizes.iter().enumerate() {
        let (column_margins, column_blocks);
        (column_margins, margins) = margins.split_at_mut(size * (width + depth));
        (column_blocks, blocks) = blocks.split_at_mut(layout.rows[first + 1] - layout.rows[first]);
        tasks.push((first, column_margins, column_blocks));
    }
    context.map(tasks, |(first, margins, mut blocks): (usize, &mut [f64], &mut [f64])| {
        let rows = gradients.chunks_exact(width).zip(curvatures.chunks_exact(depth));
        for (&code, (gradients, curvatures)) in codes[first].iter().zip(rows) {
            let margin = &mut margins[usize::from(code) * (width + depth)..];
            add(margin, gradients);
            add(&mut margin[width..], curvatures);
        }
        for (others, &size) in codes.iter().zip(&layout.sizes).skip(first + 1) {
            let block;
            (block, blocks) = blocks.split_at_mut(layout.sizes[first] * size * depth);
            let both = codes[first].iter().zip(others);
            let pairs = both.map(|(&a, &b)| usize::from(a) * size + usize::from(b));
            if depth == 1 {
                pairs.zip(curvatures).for_each(|(pair, curvature)| block[pair] += curvature);
            } else {
                let rows = pairs.zip(curvatures.chunks_exact(depth));
                rows.for_each(|(pair, curvatures)| add(&mut block[pair * depth..], curvatures));
            }
        }
        Ok(())
    })?;
    Ok(())
}

#[inline(always)]
pub fn add(sums: &mut [f64], values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[cfg(test)]
mod tests {
    use super::super::families::Normal;
    use super::*;

    #[test]
    fn for_amounts_a_block_is_a_cross_table_of_weights() {
        let cells = [Codes::Narrow(&[0, 1, 1]), Codes::Wide(&[1, 0, 0])];
        let terms: [&[f64]; 2] = [&[1.0, 2.0], &[10.0, 20.0]];
        let part = Part { cells: &cells, weights: Some(&[1.0, 2.0, 3.0]) };
        let table = expand(&Normal {}, &part, &terms, &Context::default()).unwrap();
        let layout = Layout::new(vec![2, 2], &Normal {}).unwrap();
        assert_eq!(layout.margin(&table, 1), (&[60.0][..], &[5.0][..]));
        assert_eq!(layout.block(&table, 0, 1), [0.0, 1.0, 5.0, 0.0]);
    }
}
