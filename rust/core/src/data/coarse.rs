//! The summary of a long column in a limited number of cells, without sorting its rows.
//!
//! A cell is a prefix of a value's ordered bits, so it can be addressed. Once the length of that
//! prefix is guessed, one pass adds each row to its cell, and the cells show whether the guess
//! was long enough.

use super::column::{Column, ROWS_PER_CHECK};
use super::summary::Summary;
use crate::precision::ordered_key;
use crate::{Context, Result, memory, simd};

const MANTISSA_BITS: u32 = 52;
const N_BINADES: usize = 1 << (u64::BITS - MANTISSA_BITS);
/// A slot has a weight for every class, while a sort's cost does not grow with them.
const MAX_CLASSES: usize = 16;
const MIN_ROWS_PER_CELL: usize = 2;
/// The table may take this many numbers for each row, which is about the memory of a sort.
const MAX_TABLE_PER_ROW: usize = 4;
const PROBED_ROWS: usize = 1024;
/// One row in this many is counted for the guess. A prime does not fall in step with most data.
const COUNTED_STEP: usize = 31;
/// The table is larger than the fast caches, so a block's slots are found first, and fetched ahead.
const ROWS_PER_BLOCK: usize = 1024;
const FETCHED_AHEAD: usize = 24;
const CACHE_LINE: usize = 64;

impl Summary {
    /// What [`Self::merge`] makes of [`Self::of`] alone: the cells, and the dropped bits.
    pub fn coarse(column: Column, max_cells: usize, context: &Context) -> Result<(Self, u32)> {
        match by_address(column, max_cells, context)? {
            Some((summary, bits)) if summary.len() <= max_cells => Ok((summary, bits)),
            Some((summary, bits)) => Self::merge(&[summary], bits, max_cells),
            None => Self::merge(&[Self::of(column, context)?], 0, max_cells),
        }
    }
}

/// A summary that drops no more bits than `max_cells` demands, if a small table can hold one.
fn by_address(
    column: Column,
    max_cells: usize,
    context: &Context,
) -> Result<Option<(Summary, u32)>> {
    let (n_rows, n_classes) = (column.values.len(), column.rows.n_classes);
    let is_long = max_cells >= 2 && n_rows / MIN_ROWS_PER_CELL >= max_cells;
    if !is_long || n_classes > MAX_CLASSES || mostly_repeats(column.values) {
        return Ok(None);
    }
    let binades = binades(column, context)?;
    let max_slots = n_rows * MAX_TABLE_PER_ROW / (Table::BOUNDS + n_classes);
    let overflows = |bits: u32| {
        binades.iter().map(|binade| binade.expected_cells(bits)).sum::<f64>() > max_cells as f64
    };
    let mut bits = (1..=MANTISSA_BITS).rev().find(|&bits| overflows(bits - 1)).unwrap_or(0);
    while bits > 0
        && binades.iter().map(|binade| binade.n_slots(bits)).sum::<u64>() <= max_slots as u64
    {
        let summary = Table::new(&binades, bits).summarize(column, context)?;
        let differing = |cell| ordered_key(summary.lows[cell]) ^ ordered_key(summary.high(cell));
        let count = |low_bits: u32| {
            (0..summary.len()).filter(|&cell| differing(cell) >> low_bits != 0).count()
        };
        // With one more bit, exactly those cells would part whose ends differ in it.
        if summary.len() + count(bits - 1) > max_cells {
            return Ok(Some((summary, bits)));
        }
        // Cells of one value do not part however many bits are kept.
        if 2 * count(0) < summary.len() {
            break;
        }
        bits = bits.saturating_sub((max_cells / summary.len().max(1)).max(2).ilog2());
    }
    Ok(None)
}

fn mostly_repeats(values: &[f64]) -> bool {
    let probes = values.iter().step_by(values.len().div_ceil(PROBED_ROWS));
    let mut keys: Vec<u64> = probes.filter(|x| x.is_finite()).map(|&x| ordered_key(x)).collect();
    keys.sort_unstable();
    let n_probes = keys.len();
    keys.dedup();
    4 * keys.len() <= n_probes
}

/// The values that share a sign and an exponent.
#[derive(Clone, Copy)]
struct Binade {
    least_key: u64,
    greatest_key: u64,
    /// An estimate.
    n_rows: usize,
}

impl Binade {
    fn n_slots(&self, bits: u32) -> u64 {
        (self.greatest_key >> bits) - (self.least_key >> bits) + 1
    }

    /// The slots that its rows would fill if they fell evenly.
    fn expected_cells(&self, bits: u32) -> f64 {
        let n_slots = self.n_slots(bits) as f64;
        -n_slots * (-(self.n_rows.max(1) as f64) / n_slots).exp_m1()
    }
}

/// Those that hold a row of the fit, in order.
fn binades(column: Column, context: &Context) -> Result<Vec<Binade>> {
    let empty = Binade { least_key: u64::MAX, greatest_key: 0, n_rows: 0 };
    let mut binades = memory::filled(empty, N_BINADES);
    for (index, chunk) in column.values.chunks(ROWS_PER_CHECK).enumerate() {
        context.check()?;
        for (row, &x) in (index * ROWS_PER_CHECK..).zip(chunk) {
            let key = ordered_key(x);
            let binade = &mut binades[(key >> MANTISSA_BITS) as usize];
            // Few rows widen a range, and a store for every row would make the next one wait.
            if (key < binade.least_key || key > binade.greatest_key) && column.takes_part(row) {
                binade.least_key = binade.least_key.min(key);
                binade.greatest_key = binade.greatest_key.max(key);
            }
        }
    }
    for row in (0..column.values.len()).step_by(COUNTED_STEP).filter(|&row| column.takes_part(row))
    {
        binades[(ordered_key(column.values[row]) >> MANTISSA_BITS) as usize].n_rows += COUNTED_STEP;
    }
    binades.retain(|binade| binade.least_key <= binade.greatest_key);
    Ok(binades)
}

/// A slot for every prefix between each binade's ends, in order of value.
///
/// Then come a slot for the rows without weight, and one for each kind that is set aside.
struct Table {
    bits: u32,
    /// For each binade, what turns a prefix into its slot by a wrapping addition.
    offsets: Vec<u64>,
    n_cell_slots: usize,
}

impl Table {
    /// A slot holds its least and greatest value, and then a weight per class.
    const BOUNDS: usize = 2;

    fn new(binades: &[Binade], bits: u32) -> Self {
        let (mut offsets, mut n_slots) = (memory::filled(0, N_BINADES), 0_u64);
        for binade in binades {
            let at = (binade.least_key >> MANTISSA_BITS) as usize;
            offsets[at] = n_slots.wrapping_sub(binade.least_key >> bits);
            n_slots += binade.n_slots(bits);
        }
        Self { bits, offsets, n_cell_slots: n_slots as usize }
    }

    #[inline(always)]
    fn slot(&self, column: Column, row: usize, x: f64) -> usize {
        if let Some(kind) = column.aside(x) {
            return self.n_cell_slots + 1 + kind;
        }
        let key = ordered_key(x);
        let slot = self.offsets[(key >> MANTISSA_BITS) as usize].wrapping_add(key >> self.bits);
        if column.rows.weight(row) > 0.0 { slot as usize } else { self.n_cell_slots }
    }

    fn fill(&self, column: Column, slots: &mut [f64], context: &Context) -> Result<()> {
        let width = Self::BOUNDS + column.rows.n_classes;
        for slot in slots.chunks_exact_mut(width) {
            (slot[0], slot[1]) = (f64::INFINITY, f64::NEG_INFINITY);
        }
        let mut starts = [0; ROWS_PER_BLOCK + FETCHED_AHEAD];
        for (index, block) in column.values.chunks(ROWS_PER_BLOCK).enumerate() {
            let first = index * ROWS_PER_BLOCK;
            if first.is_multiple_of(ROWS_PER_CHECK) {
                context.check()?;
            }
            for ((row, &x), start) in (first..).zip(block).zip(&mut starts) {
                *start = self.slot(column, row, x) * width;
            }
            let pairs = starts.iter().zip(&starts[FETCHED_AHEAD..]);
            for ((row, &x), (&start, &ahead)) in (first..).zip(block).zip(pairs) {
                simd::prefetch(slots.as_ptr().wrapping_add(ahead));
                let slot = &mut slots[start..start + width];
                slot[0] = simd::min(slot[0], x);
                slot[1] = simd::max(slot[1], x);
                slot[Self::BOUNDS + usize::from(column.rows.class(row))] += column.rows.weight(row);
            }
        }
        Ok(())
    }

    fn summarize(&self, column: Column, context: &Context) -> Result<Summary> {
        let n_classes = column.rows.n_classes;
        let width = Self::BOUNDS + n_classes;
        let length = (self.n_cell_slots + 1 + column.n_aside()) * width;
        // Aligned, no slot of two classes lies across two cache lines.
        let mut room = memory::filled(0.0, length + CACHE_LINE / size_of::<f64>());
        let skipped = room.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>();
        let slots = &mut room[skipped..skipped + length];
        self.fill(column, slots, context)?;

        let (cells, others) = slots.split_at(self.n_cell_slots * width);
        let aside = others.chunks_exact(width).skip(1).flat_map(|slot| &slot[Self::BOUNDS..]);
        let aside = memory::collect(aside.copied());
        let filled = || cells.chunks_exact(width).filter(|slot| slot[0] <= slot[1]);
        let n_cells = filled().count();
        let mut summary = Summary::with_capacity(n_classes, aside, n_cells);
        let mut highs = memory::with_capacity(n_cells);
        memory::reserve(&mut summary.classes, n_cells * n_classes.min(2));
        memory::reserve(&mut summary.weights, n_cells * n_classes.min(2));
        for slot in filled() {
            for (class, &weight) in
                (0..).zip(&slot[Self::BOUNDS..]).filter(|&(_, &weight)| weight > 0.0)
            {
                memory::push(&mut summary.classes, class);
                memory::push(&mut summary.weights, weight);
            }
            // Adding zero turns -0.0 into 0.0.
            summary.lows.push(slot[0] + 0.0);
            highs.push(slot[1] + 0.0);
            summary.starts.push(summary.classes.len() as u32);
        }
        summary.highs = (highs != summary.lows).then_some(highs);
        Ok(summary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Rows;

    #[test]
    fn addressing_equals_sorting_and_merging() {
        let (mut random, context) = (fastrand::Rng::with_seed(0), Context::default());
        let shapes: [fn(f64) -> f64; 4] = [
            |u| u - 0.3,
            |u| 1.7e9 + 3e7 * u,
            |u| if u < 0.001 { 1.9 } else { 1.0 + u / 10.0 },
            |u| [f64::NAN, -0.0, 7.0, f64::INFINITY].get((u * 40.0) as usize).copied().unwrap_or(u),
        ];
        for shape in shapes {
            let values: Vec<f64> = (0..20_000).map(|_| shape(random.f64())).collect();
            let labels: Vec<u16> = values.iter().map(|_| random.u16(..3)).collect();
            let weights: Vec<f64> = values.iter().map(|_| random.u8(..3).into()).collect();
            let rows = Rows::new(Some(&labels), 3, Some(&weights)).unwrap();
            let column = Column::new(&values, rows).unwrap().with_special(&[7.0]).unwrap();
            for max_cells in [2, 50, 500] {
                let sorted = Summary::of(column, &context).unwrap();
                let expected = Summary::merge(&[sorted], 0, max_cells).unwrap();
                assert_eq!(Summary::coarse(column, max_cells, &context).unwrap(), expected);
            }
            assert!(by_address(column, 500, &context).unwrap().is_some());
        }
    }
}
