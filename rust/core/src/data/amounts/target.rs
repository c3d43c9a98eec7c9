//! The amount and weight of each row, which all columns of a table share.

use std::ops::Range;

use super::moments::{Moments, Unit};
use crate::data::column::Rows;
use crate::data::sort::Keyed;
use crate::error::ensure;
use crate::{Context, Result, memory, simd};

const ROWS_PER_TILE: usize = 2048;
const ROWS_AHEAD: usize = 16;
const TILES_PER_CHECK: usize = 256;
/// Squares that shrink by more than this on moving to the mean have lost too many digits.
const MAX_CANCELLATION: f64 = 1e4;

#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    amounts: &'a [f64],
    /// The weights, without classes.
    pub(crate) rows: Rows<'a>,
    pub(super) unit: Unit,
}

impl<'a> Target<'a> {
    pub fn new(amounts: &'a [f64], weights: Option<&'a [f64]>) -> Result<Self> {
        let rows = Rows::new(None, 1, weights)?;
        let nothing = (f64::INFINITY, f64::NEG_INFINITY);
        let (mut finite, (mut low, mut high)) = (true, nothing);
        simd::run(
            #[inline(always)]
            || {
                for tile in amounts.chunks(ROWS_PER_TILE) {
                    finite &= tile.iter().fold(true, |all, amount| all & amount.is_finite());
                    (low, high) = simd::extend_range(tile, low, high);
                }
            },
        );
        ensure!(finite, "a continuous target must be finite");
        if let Some(weights) = weights {
            ensure!(weights.len() == amounts.len(), "the target needs one weight for each row");
            if weights.contains(&0.0) {
                let weighed = amounts.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0);
                (low, high) = weighed.fold(nothing, |(low, high), (&amount, _)| {
                    (simd::min(low, amount), simd::max(high, amount))
                });
            }
        }
        Ok(Self { amounts, rows, unit: Unit::spanning(low, high) })
    }

    pub(crate) fn ensure_rows(&self, n: usize) -> Result<()> {
        ensure!(self.amounts.len() == n, "the target must have one entry for each of the {n} rows");
        Ok(())
    }

    /// The moments of each code's rows, in the unit that the target came in.
    pub(crate) fn by_code(
        &self,
        codes: &[u32],
        n_codes: usize,
        context: &Context,
    ) -> Result<Vec<Moments>> {
        self.ensure_rows(codes.len())?;
        let moments =
            self.tally(n_codes, context, |rows, out| out.copy_from_slice(&codes[rows]))?;
        Ok(memory::collect(moments.into_iter().map(|moments| self.unit.undo(moments))))
    }

    /// Appends the moments of each distinct value among rows that are in order of value.
    pub(super) fn push_sorted(&self, items: &[Keyed], cells: &mut Vec<Moments>) {
        let of_row = |item: &Keyed| Moments {
            weight: self.rows.weight(item.row as usize),
            mean: self.unit.measure(self.amounts[item.row as usize]),
            squares: 0.0,
        };
        if items.is_sorted_by(|a, b| a.key < b.key) {
            return memory::extend(cells, items.iter().map(of_row));
        }
        let equal_values = items.chunk_by(|a, b| a.key == b.key);
        let pooled = |rows: &[Keyed]| rows.iter().map(of_row).reduce(Moments::with);
        memory::extend(cells, equal_values.filter_map(pooled));
    }

    /// The moments of each code's rows. `code(rows, out)` writes the codes of a few rows.
    pub(super) fn tally<G: Copy + Default + Into<u32>>(
        &self,
        n_codes: usize,
        context: &Context,
        mut code: impl FnMut(Range<usize>, &mut [G]),
    ) -> Result<Vec<Moments>> {
        let mut sums = memory::filled(Sums::about(f64::NAN), n_codes);
        self.add_rows(&mut sums, context, &mut code)?;
        // Only a code whose first row is a far outlier needs a second pass, about its mean.
        if sums.iter().any(|sums| sums.second > MAX_CANCELLATION * sums.moments().squares) {
            sums.iter_mut().for_each(|sums| *sums = Sums::about(sums.moments().mean));
            self.add_rows(&mut sums, context, &mut code)?;
        }
        Ok(memory::collect(sums.iter().map(Sums::moments)))
    }

    fn add_rows<G: Copy + Default + Into<u32>>(
        &self,
        sums: &mut [Sums],
        context: &Context,
        code: &mut impl FnMut(Range<usize>, &mut [G]),
    ) -> Result<()> {
        let (mut tile, unit) = ([G::default(); ROWS_PER_TILE + ROWS_AHEAD], self.unit);
        for (index, amounts) in self.amounts.chunks(ROWS_PER_TILE).enumerate() {
            if index % TILES_PER_CHECK == 0 {
                context.check()?;
            }
            let (first_row, codes) = (index * ROWS_PER_TILE, &mut tile[..amounts.len()]);
            code(first_row..first_row + amounts.len(), codes);
            let weights = self.rows.weights().map(|weights| &weights[first_row..]);
            let code_of = |row: usize| tile[row].into() as usize;
            for (row, &amount) in amounts.iter().enumerate() {
                // A large table is in no near cache, and its rows come in no order.
                simd::prefetch(sums.as_ptr().wrapping_add(code_of(row + ROWS_AHEAD)));
                match weights {
                    None => sums[code_of(row)].add(unit.measure(amount), 1.0),
                    Some(weights) if weights[row] > 0.0 => {
                        sums[code_of(row)].add(unit.measure(amount), weights[row])
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(())
    }
}

/// Weighted sums of the offsets from an origin, and of their squares.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Sums {
    /// NaN until the first row sets it.
    origin: f64,
    weight: f64,
    first: f64,
    second: f64,
}

impl Sums {
    fn about(origin: f64) -> Self {
        Self { origin, weight: 0.0, first: 0.0, second: 0.0 }
    }

    #[inline(always)]
    fn add(&mut self, amount: f64, weight: f64) {
        if self.origin.is_nan() {
            self.origin = amount;
        }
        let offset = amount - self.origin;
        self.weight += weight;
        self.first += weight * offset;
        self.second += weight * offset * offset;
    }

    fn moments(&self) -> Moments {
        if self.weight == 0.0 {
            return Moments::default();
        }
        let shift = self.first / self.weight;
        let squares = (self.second - shift * self.first).max(0.0);
        Moments { weight: self.weight, mean: self.origin + shift, squares }
    }
}
