//! The bins that a dynamic program chooses among, judged many at a time so that it vectorises.

/// The allowed bins that end at one cell edge, by their start.
#[derive(Default)]
pub struct Candidates {
    /// A bin's level, such as its mean. If it has several readings, these are the extremes.
    pub lows: Vec<f64>,
    pub highs: Vec<f64>,
    pub values: Vec<f64>,
}

/// Judges bins of consecutive cells. Levels and values are of the order of 1.
pub trait Measure {
    /// The weight below each cell edge.
    fn weights_below(&self) -> &[f64];

    /// Fills `bins` with those that start at 0, 1, … and have this end.
    fn judge(&self, end: usize, bins: &mut Candidates);

    fn n_cells(&self) -> usize {
        self.weights_below().len() - 1
    }

    fn total_weight(&self) -> f64 {
        self.weights_below()[self.n_cells()]
    }
}

/// How many of the first starts give a bin with this end enough weight.
///
/// The whole is always allowed. A bin whose weight is lost in the running sums never is.
pub fn n_starts(weights_below: &[f64], end: usize, min_weight: f64) -> usize {
    let least = min_weight.max(f64::MIN_POSITIVE);
    let n_heavy = weights_below[..end].partition_point(|below| weights_below[end] - below >= least);
    n_heavy.max(usize::from(end + 1 == weights_below.len()))
}
