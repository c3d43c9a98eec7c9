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
