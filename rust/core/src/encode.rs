//! Values to bin codes.

use crate::simd;

const LANES: usize = 32;
/// Up to here, comparing with every threshold beats a binary search.
const MAX_COMPARED: usize = 48;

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
                let (value_chunks, value_rest) = values.as_chunks::<LANES>();
                let (code_chunks, code_rest) = codes.as_chunks_mut::<LANES>();
                for (values, codes) in value_chunks.iter().zip(code_chunks) {
                    let wide = self.encode_lanes(values);
                    for lane in 0..LANES {
                        codes[lane] = C::truncate(wide[lane]);
                    }
                }
                for (&x, code) in value_rest.iter().zip(code_rest) {
                    *code = C::truncate(self.encode_lanes(&[x])[0]);
                }
            },
        );
    }

    /// Codes are as wide as the values, so that both stay in the same vector lanes.
    #[inline(always)]
    fn encode_lanes<const N: usize>(&self, values: &[f64; N]) -> [u64; N] {
        let mut codes = [0u64; N];
        if self.thresholds.len() <= MAX_COMPARED {
            for &threshold in &self.thresholds {
                for lane in 0..N {
                    codes[lane] += u64::from(values[lane] >= threshold);
                }
            }
        } else {
            codes = self.search_lanes(values);
        }
        for lane in 0..N {
            codes[lane] = if values[lane].is_nan() { self.missing.into() } else { codes[lane] };
        }
        for &(exact, code) in self.exact.iter().rev() {
            for lane in 0..N {
                codes[lane] = if values[lane] == exact { code.into() } else { codes[lane] };
            }
        }
        codes
    }

    /// Binary searches in step, without branches, so that their loads overlap.
    #[inline(never)]
    fn search_lanes<const N: usize>(&self, values: &[f64; N]) -> [u64; N] {
        let mut passed = [0u64; N];
        let mut open = self.thresholds.len();
        while open > 0 {
            let step = open.div_ceil(2);
            for lane in 0..N {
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
