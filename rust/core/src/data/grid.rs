//! A cheap, order-preserving map from values to buckets of roughly equal size.
//!
//! It is shaped by a sample of the column. The sample only affects speed: whatever the
//! buckets are, they are ordered, and every result drawn from them is exact.

use super::column::Column;
use super::curve::Curve;
use crate::precision::ordered_key;
use crate::simd;

/// Enough to give each power of two its own piece, even across all floats.
const MAX_PIECES: usize = 4096;
const MAX_SAMPLE: usize = 8192;
const ROWS_PER_SAMPLE: usize = 128;
/// A lighter pile costs less to sort than to set apart.
const PILE_ONE_IN: usize = 32;
/// With fewer sampled values, their extremes say little about a piece's extent.
const TRUSTED_SAMPLE: usize = 16;

/// A stretch of keys that is spread evenly over consecutive buckets.
#[derive(Clone, Copy)]
struct Piece {
    /// From the grid's lowest key.
    low: u64,
    /// Buckets per key, in units of 2⁻⁶⁴.
    slope: u64,
    first_bucket: u32,
    further_buckets: u32,
}

impl Piece {
    #[inline(always)]
    fn bucket(&self, offset: u64) -> u16 {
        let step = (u128::from(offset.saturating_sub(self.low)) * u128::from(self.slope)) >> 64;
        let (step, most) = (step as u64, u64::from(self.further_buckets));
        (self.first_bucket + std::hint::select_unpredictable(step < most, step, most) as u32) as u16
    }
}

pub struct Grid {
    /// It spreads the values other than the piles, and leaves two buckets for each of those.
    shape: Shape,
    /// Values that many rows share. Each has a bucket to itself.
    pub piles: Vec<f64>,
}

enum Shape {
    Curve(Curve, usize),
    Pieces(Pieces),
}

impl Grid {
    pub fn new(column: &Column, n_buckets: usize) -> Self {
        let size = if n_buckets > 1 { column.values.len() / ROWS_PER_SAMPLE } else { 1 };
        let mut sample = sample(column, size.max(n_buckets).min(MAX_SAMPLE));
        let piles = if n_buckets > 4 * PILE_ONE_IN { piles(&sample) } else { Vec::new() };
        sample.retain(|x| !piles.contains(x));
        let n_buckets = n_buckets - 2 * piles.len();
        let shape = match Curve::fitting(&mut sample) {
            Some(curve) => Shape::Curve(curve, n_buckets),
            None => Shape::Pieces(Pieces::new(&sample, n_buckets)),
        };
        Self { shape, piles }
    }

    /// Writes each value's bucket; NaN gets any.
    pub fn assign(&self, values: &[f64], buckets: &mut [u16]) {
        match &self.shape {
            Shape::Curve(curve, n_buckets) => curve.assign(values, *n_buckets, buckets),
            Shape::Pieces(pieces) => pieces.assign(values, buckets),
        }
        for &pile in &self.piles {
            simd::run(
                #[inline(always)]
                || {
                    for (bucket, &x) in buckets.iter_mut().zip(values) {
                        *bucket += u16::from(x >= pile) + u16::from(x > pile);
                    }
                },
            );
        }
    }
}

/// The values that fill more than one in [`PILE_ONE_IN`] places of a thinned sample.
fn piles(sample: &[f64]) -> Vec<f64> {
    const PLACES: usize = 256;
    let thinned = sample.iter().step_by(sample.len().div_ceil(PLACES).max(1));
    let mut thinned: Vec<f64> = thinned.map(|x| x + 0.0).collect();
    thinned.sort_unstable_by(f64::total_cmp);
    let least = (thinned.len() / PILE_ONE_IN).max(2);
    thinned.chunk_by(f64::eq).filter(|equal| equal.len() > least).map(|equal| equal[0]).collect()
}

/// Follows a column of any shape, at the cost of a look-up for each row.
pub struct Pieces {
    low: u64,
    span: u64,
    shift: u32,
    pieces: Vec<Piece>,
}

impl Pieces {
    fn new(sample: &[f64], n_buckets: usize) -> Self {
        let sample: Vec<u64> = sample.iter().copied().map(ordered_key).collect();
        let low = sample.iter().copied().min().unwrap_or(0);
        let span = sample.iter().map(|key| key - low).max().unwrap_or(0);
        let max_pieces = if n_buckets > 1 { MAX_PIECES } else { 2 };
        let shift = (u64::BITS - span.leading_zeros()).saturating_sub(max_pieces.ilog2());

        let mut seen = vec![(0, u64::MAX, 0); (span >> shift) as usize + 1];
        for &key in &sample {
            let (count, least, greatest) = &mut seen[((key - low) >> shift) as usize];
            (*count, *least, *greatest) = (*count + 1, key.min(*least), key.max(*greatest));
        }
        let bucket_at = |rank: usize| (rank * (n_buckets - 1) / sample.len().max(1)) as u32;
        let mut rank = 0;
        let pieces = seen.into_iter().zip(0u64..).map(|((count, least, greatest), index)| {
            let (first_bucket, last_bucket) = (bucket_at(rank), bucket_at(rank + count));
            rank += count;
            let (low, width) = if count >= TRUSTED_SAMPLE {
                (least - low, greatest - least + 1)
            } else {
                (index << shift, 1 << shift)
            };
            let further_buckets = last_bucket - first_bucket;
            let slope = (u64::MAX / width).saturating_mul(further_buckets.into());
            Piece { low, slope, first_bucket, further_buckets }
        });
        Self { low, span, shift, pieces: pieces.collect() }
    }

    fn assign(&self, values: &[f64], buckets: &mut [u16]) {
        const BATCH: usize = 64;
        let (low, span, shift, pieces) = (self.low, self.span, self.shift, &self.pieces[..]);
        simd::run(
            #[inline(always)]
            move || {
                let mut offsets = [0; BATCH];
                for (values, buckets) in values.chunks(BATCH).zip(buckets.chunks_mut(BATCH)) {
                    // Kept apart from the look-ups below, this loop vectorises.
                    for (offset, &x) in offsets.iter_mut().zip(values) {
                        *offset = (ordered_key(x).max(low) - low).min(span);
                    }
                    for (bucket, &offset) in buckets.iter_mut().zip(&offsets) {
                        *bucket = pieces[(offset >> shift) as usize].bucket(offset);
                    }
                }
            },
        );
    }
}

/// One value from each of `size` stretches of rows, at offsets that no period in the data follows.
fn sample(column: &Column, size: usize) -> Vec<f64> {
    const GOLDEN_RATIO: u32 = 0x9E37_79B9;
    let (n_rows, size) = (column.values.len() as u64, size.min(column.values.len()) as u64);
    let offset = |index: u64| u64::from((index as u32).wrapping_mul(GOLDEN_RATIO));
    (0..size)
        .map(|index| ((index * n_rows + ((offset(index) * n_rows) >> 32)) / size) as usize)
        .filter(|&row| column.takes_part(row))
        .map(|row| column.values[row])
        .collect()
}
