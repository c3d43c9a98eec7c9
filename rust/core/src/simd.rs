//! Run-time choice of vector instructions.
//!
//! Kernels are safe Rust over fixed-size lanes, compiled once per instruction set. They
//! use no fused multiply-add and fix their order of summation, so every instruction set
//! gives the same bits.

use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Portable,
    Avx2,
    Avx512,
}

/// The widest level of this processor, capped by the environment variable `CUTWISE_SIMD`.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let cap = match std::env::var("CUTWISE_SIMD").as_deref() {
            Ok("portable") => Level::Portable,
            Ok("avx2") => Level::Avx2,
            _ => Level::Avx512,
        };
        detect().min(cap)
    });
    *LEVEL
}

fn detect() -> Level {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi2") && has!("lzcnt") {
            let wide = has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw");
            return if wide { Level::Avx512 } else { Level::Avx2 };
        }
    }
    Level::Portable
}

/// Runs `kernel` compiled for [`level`]. Mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn run<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi2,lzcnt")]
        fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[target_feature(enable = "avx2,bmi2,lzcnt,avx512f,avx512vl,avx512dq,avx512bw")]
        fn avx512<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        match level() {
            // SAFETY: `detect` found every feature that the function enables.
            Level::Avx512 => return unsafe { avx512(kernel) },
            // SAFETY: as above.
            Level::Avx2 => return unsafe { avx2(kernel) },
            Level::Portable => {}
        }
    }
    kernel()
}

/// Marks the upper parts of the vector registers as unused.
///
/// faer's products leave them in use. Until they are released, each instruction of portable code
/// waits for the last one that wrote its register, and a loop over rows takes seven times as long.
#[inline]
pub fn release_wide_registers() {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx") {
        // SAFETY: the processor has AVX.
        unsafe { std::arch::x86_64::_mm256_zeroupper() };
    }
}

/// Asks the processor to load the memory at an address, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes no memory, and every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// Folds `map(a[i], b[i])` with `combine`, in independent lanes so that it vectorises.
#[inline(always)]
pub fn fold_pairs(
    a: &[f64],
    b: &[f64],
    identity: f64,
    map: impl Fn(f64, f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    const LANES: usize = 16;
    let length = a.len().min(b.len());
    let (a_chunks, a_rest) = a[..length].as_chunks::<LANES>();
    let (b_chunks, b_rest) = b[..length].as_chunks::<LANES>();
    let mut lanes = [identity; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], map(a[lane], b[lane]));
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| map(a, b));
    lanes.into_iter().chain(rest).fold(identity, combine)
}

#[inline(always)]
pub fn sum_pairs(a: &[f64], b: &[f64], map: impl Fn(f64, f64) -> f64) -> f64 {
    fold_pairs(a, b, 0.0, map, |sum, term| sum + term)
}

#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value)
}

/// Widens `low..=high` to hold every value but NaN.
#[inline(always)]
pub fn extend_range(values: &[f64], low: f64, high: f64) -> (f64, f64) {
    // Integers order as these floats do, and unlike floats the compiler may reorder their minima.
    let key = |x: f64| (x.to_bits() ^ ((x.to_bits() as i64 >> 63) as u64 >> 1)) as i64;
    let (mut least, mut greatest) = (key(low), key(high));
    for &x in values {
        least = least.min(if x.is_nan() { i64::MAX } else { key(x) });
        greatest = greatest.max(if x.is_nan() { i64::MIN } else { key(x) });
    }
    let value = |rank: i64| f64::from_bits(key(f64::from_bits(rank as u64)) as u64);
    (value(least), value(greatest))
}

#[inline(always)]
pub fn replace_where<T: Copy>(values: &[f64], out: &mut [T], test: impl Fn(f64) -> bool, new: T) {
    for (old, &x) in out.iter_mut().zip(values) {
        *old = if test(x) { new } else { *old };
    }
}

/// One instruction, where `f64::min` spends three on NaN. A NaN `b` is passed over.
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

/// See [`min`].
#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
