//! When two scores count as equal.

/// Scores this close, relative to the larger of 1 and the best, tie; the leftmost wins.
pub const TIE: f64 = 1e-10;

pub fn tie_width(best: f64) -> f64 {
    TIE * best.abs().max(1.0)
}
