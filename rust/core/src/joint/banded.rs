//! Symmetric positive definite systems whose entries lie near the diagonal.

use crate::memory;

/// The lower band of a matrix, row by row.
#[derive(Clone)]
pub struct Banded {
    /// How far from the diagonal an entry may lie.
    reach: usize,
    entries: Vec<f64>,
}

impl Banded {
    pub fn zeros(size: usize, reach: usize) -> Self {
        Self { reach, entries: memory::filled(0.0, size * (reach + 1)) }
    }

    fn size(&self) -> usize {
        self.entries.len() / (self.reach + 1)
    }

    #[inline(always)]
    fn place(&self, row: usize, column: usize) -> usize {
        (row + 1) * self.reach + column
    }

    /// `column` is at most `row`.
    #[inline(always)]
    pub fn add(&mut self, row: usize, column: usize, addend: f64) {
        let place = self.place(row, column);
        self.entries[place] += addend;
    }

    /// Cholesky's. A pivot that rounding has eaten counts as a tiny share of its diagonal entry.
    pub fn factor(mut self) -> Factor {
        for row in 0..self.size() {
            let first = row.saturating_sub(self.reach);
            for column in first..=row {
                let before = |of| &self.entries[self.place(of, first)..self.place(of, column)];
                let (place, known) = (self.place(row, column), dot(before(row), before(column)));
                let entry = self.entries[place];
                self.entries[place] = if column < row {
                    (entry - known) / self.entries[self.place(column, column)]
                } else {
                    (entry - known).max(1e-13 * entry).max(f64::MIN_POSITIVE).sqrt()
                };
            }
        }
        Factor(self)
    }
}

/// The lower triangular L, where the matrix is L·Lᵀ.
pub struct Factor(Banded);

impl Factor {
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.0.entries[self.0.place(row, column)]
    }

    /// Replaces the vector by L⁻¹ times it.
    pub fn divide(&self, vector: &mut [f64]) {
        let Self(band) = self;
        for row in 0..vector.len() {
            let first = row.saturating_sub(band.reach);
            let before = &band.entries[band.place(row, first)..band.place(row, row)];
            vector[row] = (vector[row] - dot(before, &vector[first..row])) / self.get(row, row);
        }
    }

    pub fn solve(&self, mut vector: Vec<f64>) -> Vec<f64> {
        self.divide(&mut vector);
        for row in (0..vector.len()).rev() {
            vector[row] /= self.get(row, row);
            for column in row.saturating_sub(self.0.reach)..row {
                vector[column] -= self.get(row, column) * vector[row];
            }
        }
        vector
    }
}

#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_of_three_diagonals_is_solved() {
        let mut matrix = Banded::zeros(3, 1);
        (0..3).for_each(|row| matrix.add(row, row, 2.0));
        (1..3).for_each(|row| matrix.add(row, row - 1, -1.0));
        let found = matrix.factor().solve(vec![0.0, 0.0, 4.0]);
        assert!(found.iter().zip([1.0, 2.0, 3.0]).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}
