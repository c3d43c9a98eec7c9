//! The one cut at which sensitivity plus specificity is greatest.
//!
//! Youden, "Index for rating diagnostic tests", 1950.

use serde::Deserialize;

use crate::bins::Bins;
use crate::data::{Sample, Summary};
use crate::error::ensure;
use crate::parameters::Limits;
use crate::search::TIE;
use crate::{Result, memory};

#[derive(Debug, Deserialize)]
pub struct Youden {
    trend: Trend,
    /// The class of the event.
    event: usize,
    #[serde(default)]
    limits: Limits,
}

/// Whether events are expected above the cut or below it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Trend {
    Auto,
    Ascending,
    Descending,
}

impl Youden {
    pub fn fit(&self, sample: &mut Sample) -> Result<Bins> {
        ensure!(sample.n_classes() <= 2 && self.event < 2, "the method 'youden' needs two classes");
        let cells = sample.summary()?;
        sample.cut_cells(self.best_start(&cells))
    }

    fn best_start(&self, cells: &Summary) -> Option<usize> {
        let mut totals = [0.0; 2];
        cells.add_counts(0..cells.len(), &mut totals);
        if self.limits.max_bins() < 2 || totals.contains(&0.0) {
            return None;
        }
        let total = totals[0] + totals[1];
        let (min_weight, mut below) = (self.limits.min_weight(total), [0.0; 2]);
        let indices = memory::collect((1..cells.len()).map(|start| {
            cells.add_counts(start - 1..start, &mut below);
            let share = |class: usize| below[class] / totals[class];
            let (index, weight) = (share(1 - self.event) - share(self.event), below[0] + below[1]);
            match self.trend {
                _ if weight < min_weight || total - weight < min_weight => 0.0,
                Trend::Auto => index.abs(),
                Trend::Ascending => index,
                Trend::Descending => -index,
            }
        }));
        let best = indices.iter().copied().fold(0.0, f64::max);
        indices.iter().position(|&index| index > TIE && index >= best - TIE).map(|at| at + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{counted, method};

    fn cuts(trend: &str) -> Vec<f64> {
        let parameters = format!(r#"{{"trend": "{trend}", "event": 1}}"#);
        let mut sample = counted(&[[1, 2], [7, 1], [2, 7]]);
        method::<Youden>(&parameters).fit(&mut sample).unwrap().cuts
    }

    #[test]
    fn the_trend_says_on_which_side_the_events_lie() {
        // With events above the cut, the index is 0.1 − 0.2 at 1.5, and 0.8 − 0.3 at 2.5.
        assert_eq!([cuts("auto"), cuts("ascending"), cuts("descending")], [[2.5], [2.5], [1.5]]);
    }
}
