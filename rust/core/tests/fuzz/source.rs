//! Turns a fuzzer's bytes into arguments, with a bias toward the values that break code.

use ndarray::Array2;

const EDGE_VALUES: [f64; 12] = [
    0.0,
    f64::NAN,
    f64::INFINITY,
    f64::MAX,
    f64::MIN_POSITIVE,
    5e-324,
    f32::MAX as f64,
    1e-300,
    1e300,
    1e154,
    0.1,
    9007199254740992.0,
];
/// Long enough for the core to deal rows into buckets.
const LONG_COLUMN: usize = 8200;

/// Gives zeros once the bytes run out.
pub struct Source<'a>(pub &'a [u8]);

impl Source<'_> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// `end` is at most 256.
    pub fn below(&mut self, end: usize) -> usize {
        usize::from(self.byte()) % end
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == n - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn many<T>(&mut self, count: usize, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..count).map(|_| draw(self)).collect()
    }

    pub fn some<T>(&mut self, most: usize, draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let count = self.below(most + 1);
        self.many(count, draw)
    }

    pub fn small(&mut self) -> f64 {
        f64::from(self.byte() as i8) / 8.0
    }

    pub fn float(&mut self) -> f64 {
        match self.below(8) {
            0..4 => self.small(),
            4 | 5 => self.pick(&EDGE_VALUES) * self.pick(&[1.0, -1.0, 0.5]),
            6 => 1.0 + self.below(4) as f64 * f64::EPSILON,
            _ => f64::from_le_bytes(std::array::from_fn(|_| self.byte())),
        }
    }

    pub fn finite(&mut self) -> f64 {
        Some(self.float()).filter(|x| x.is_finite()).unwrap_or(0.0)
    }

    pub fn increasing(&mut self, most: usize) -> Vec<f64> {
        let mut values = self.some(most, Self::finite);
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    /// A few drawn values or, now and then, many rows that are scattered around them.
    pub fn column(&mut self) -> Vec<f64> {
        let (is_long, spread) = (self.one_in(24), self.pick(&[0.0, 1e-15, 1e-3, 1.0]));
        let values = self.some(40, Self::float);
        if !is_long || values.is_empty() {
            return values;
        }
        let mut random = fastrand::Rng::with_seed(0);
        values.iter().cycle().take(LONG_COLUMN).map(|x| x * (1.0 - spread * random.f64())).collect()
    }

    /// One entry per row. A long column repeats them, in step with its values or not.
    pub fn per_row<T: Copy>(&mut self, n_rows: usize, draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let period = if n_rows == LONG_COLUMN { 1 + self.below(41) } else { n_rows };
        self.many(period, draw).into_iter().cycle().take(n_rows).collect()
    }

    pub fn matrix(&mut self, rows: usize, columns: usize) -> Array2<f64> {
        let draw = if self.one_in(4) { Self::float } else { Self::small };
        Array2::from_shape_simple_fn((rows, columns), || draw(self))
    }

    /// `wanted`, except that now and then it is wrong.
    pub fn size(&mut self, wanted: usize) -> usize {
        if self.one_in(32) { self.below(wanted.min(100) + 2) } else { wanted }
    }
}
