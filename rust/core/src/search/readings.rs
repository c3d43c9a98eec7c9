//! Runs of cells, as a comparison of two of them reads them.

/// What a comparison needs to know of a bin.
#[derive(Clone, Copy)]
pub struct Reading {
    /// The extremes of its level, between which the mean lies.
    pub low: f64,
    pub high: f64,
    pub mean: f64,
    /// Its weight and its sum of squares about the mean, each over the whole's weight.
    pub share: f64,
    pub squares: f64,
}

impl Reading {
    #[inline(always)]
    pub(super) fn mirrored(self, mirrored: bool) -> Self {
        let Self { low, high, mean, .. } = self;
        if mirrored { Self { low: -high, high: -low, mean: -mean, ..self } } else { self }
    }
}

/// Cells whose runs can be read one at a time.
pub trait Comparable {
    /// The weight below each cell edge.
    fn edges(&self) -> &[f64];
    fn reading(&self, start: usize, end: usize) -> Reading;
    /// [`UNREACHABLE`](super::frontier::UNREACHABLE) for a bin that is not allowed.
    fn value(&self, start: usize, end: usize) -> f64;
}
