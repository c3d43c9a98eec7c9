//! A cheap, order-preserving map from values to buckets of roughly equal size.
//!
//! It is shaped by a sample of the column. The sample only affects speed: whatever the
//! buckets are, they are ordered, and every result drawn from them is exact.

use super::Column;
use crate::precision::ordered_key;

/// Enough to give each power of two its own piece, even across all floats.
const MAX_PIECES: usize = 4096;
/// With fewer sampled values, their extremes say little about a piece's extent.
const TRUSTED_SAMPLE: usize = 16;

/// A stretch of keys that is spread evenly over consecutive buckets.
#[derive(Clone, Copy)]
struct Piece {
    low: u64,
    /// Buckets per key, in units of 2⁻⁶⁴.
    slope: u64,
    first_bucket: u32,
    last_bucket: u32,
}

pub struct Grid {
    low: u64,
    shift: u32,
    pieces: Vec<Piece>,
}

impl Grid {
    pub fn new(column: &Column, n_buckets: usize) -> Self {
        let sample = sample_keys(column, n_buckets);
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
                (least, greatest - least + 1)
            } else {
                (low + (index << shift), 1 << shift)
            };
            let slope = (u64::MAX / width).saturating_mul((last_bucket - first_bucket).into());
            Piece { low, slope, first_bucket, last_bucket }
        });
        Self { low, shift, pieces: pieces.collect() }
    }

    #[inline(always)]
    pub fn bucket(&self, x: f64) -> u16 {
        let key = ordered_key(x);
        let index = (key.saturating_sub(self.low) >> self.shift).min(self.pieces.len() as u64 - 1);
        let piece = &self.pieces[index as usize];
        let step = (u128::from(key.saturating_sub(piece.low)) * u128::from(piece.slope)) >> 64;
        let room = u64::from(piece.last_bucket - piece.first_bucket);
        (piece.first_bucket + (step as u64).min(room) as u32) as u16
    }
}

/// One key from each of `size` stretches of rows, at offsets that no period in the data follows.
fn sample_keys(column: &Column, size: usize) -> Vec<u64> {
    const GOLDEN_RATIO: u32 = 0x9E37_79B9;
    let stride = (column.values.len() / size).max(1);
    let offset = |index: usize| u64::from((index as u32).wrapping_mul(GOLDEN_RATIO));
    (0..size.min(column.values.len()))
        .map(|index| index * stride + ((offset(index) * stride as u64) >> 32) as usize)
        .filter(|&row| column.takes_part(row))
        .map(|row| ordered_key(column.values[row]))
        .collect()
}
