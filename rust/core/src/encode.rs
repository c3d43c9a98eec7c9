//! Values to bin codes.

use crate::simd;

const LANES: usize = 32;
const BATCH: usize = 256;

/// An unsigned type that codes are written in.
pub trait Code: Copy + Send {
    fn truncate(code: u64) -> Self;
}

macro_rules! codes {
    ($($unsigned:ty),*) => {$(
        impl Code for $unsigned {
            #[inline(always)]
            fn truncate(code: u64) -> Self {
                code as Self
            }
        }
    )*};
}
codes!(u8, u16, u32);

pub struct Coder {
    /// Increasing. A value's code is the number of thresholds at or below it.
    pub thresholds: Vec<f64>,
    /// The code of NaN.
    pub missing: u32,
    /// Values with a code of their own. The first match wins.
    pub exact: Vec<(f64, u32)>,
}

impl Coder {
    pub fn encode<C: Code>(&self, values: &[f64], codes: &mut [C]) {
        simd::run(
            #[inline(always)]
            || {
                // With few thresholds, comparing with every one beats a binary search.
                match self.thresholds.len() {
                    ..=2 => self.compare::<2, C>(values, codes),
                    3..=5 => self.compare::<5, C>(values, codes),
                    6..=10 => self.compare::<10, C>(values, codes),
                    11..=20 => self.compare::<20, C>(values, codes),
                    21..=40 => self.compare::<40, C>(values, codes),
                    _ => self.search(values, codes),
                }
                for &(exact, code) in self.exact.iter().rev() {
                    simd::replace_where(values, codes, |x| x == exact, C::truncate(code.into()));
                }
            },
        );
    }

    #[inline(always)]
    fn compare<const N: usize, C: Code>(&self, values: &[f64], codes: &mut [C]) {
        // No value reaches NaN.
        let mut thresholds = [f64::NAN; N];
        thresholds[..self.thresholds.len()].copy_from_slice(&self.thresholds);
        let missing = u64::from(self.missing);
        // Narrowing in a loop of its own keeps the compiler from narrowing every comparison.
        let mut wide = [0; BATCH];
        for (values, codes) in values.chunks(BATCH).zip(codes.chunks_mut(BATCH)) {
            for (reached, &x) in wide.iter_mut().zip(values) {
                *reached = if x.is_nan() { missing } else { 0 };
                for threshold in thresholds {
                    *reached += u64::from(x >= threshold);
                }
            }
            codes.iter_mut().zip(&wide).for_each(|(code, &reached)| *code = C::truncate(reached));
        }
    }

    #[inline(never)]
    fn search<C: Code>(&self, values: &[f64], codes: &mut [C]) {
        for (values, codes) in values.chunks(LANES).zip(codes.chunks_mut(LANES)) {
            let mut lanes = [0.0; LANES];
            lanes[..values.len()].copy_from_slice(values);
            for ((code, x), passed) in codes.iter_mut().zip(values).zip(self.search_lanes(&lanes)) {
                *code = C::truncate(if x.is_nan() { self.missing.into() } else { passed });
            }
        }
    }

    /// Binary searches in step, without branches, so that their loads overlap.
    fn search_lanes(&self, values: &[f64; LANES]) -> [u64; LANES] {
        let mut passed = [0u64; LANES];
        let mut open = self.thresholds.len();
        while open > 0 {
            let step = open.div_ceil(2);
            for lane in 0..LANES {
                let reached = values[lane] >= self.thresholds[passed[lane] as usize + step - 1];
                passed[lane] += std::hint::select_unpredictable(reached, step as u64, 0);
            }
            open -= step;
        }
        passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_on_a_threshold_goes_up_with_few_or_many_thresholds() {
        for n in [0, 1, 48, 49, 64, 100u32] {
            let thresholds = (1..=n).map(f64::from).collect();
            let coder = Coder { thresholds, missing: 200, exact: vec![(-9.0, 201)] };
            let mut values: Vec<f64> = (0..=2 * n).map(|half| f64::from(half) / 2.0).collect();
            values.extend([f64::NAN, -9.0, f64::INFINITY]);
            let mut codes = vec![0u32; values.len()];
            coder.encode(&values, &mut codes);
            assert!(codes.into_iter().eq((0..=2 * n).map(|half| half / 2).chain([200, 201, n])));
        }
    }
}
