//! How much the residuals speak for a pair: a rough figure for all pairs, and a test for the best.

use faer::Mat;

use super::side::Side;
use crate::joint::banded::{Banded, dot};
use crate::joint::predictions::{Residual, Residuals};
use crate::joint::quadratic::Quadratic;
use crate::{matrices, memory};

/// The directions of each column that the screen reads, and those that the test may.
const SCREENED: usize = 4;
const TESTED: usize = 8;
/// The sums of this many pairs fit the first cache together.
pub const SCREENED_TOGETHER: usize = 3;
/// The test reads the products of directions whose ranks multiply to at most this.
const MAX_RANK: usize = 12;
/// The blocks along each column, in which the noise is compared with what is expected.
const BLOCKS: usize = 8;
/// The variances of a pair that are tried, each a quarter of the one before.
const N_VARIANCES: usize = 9;
const GREATEST_VARIANCE: f64 = 4.0;

/// The log Bayes factor at each variance.
#[derive(Clone, Copy, Default)]
pub struct Evidence([f64; N_VARIANCES]);

impl Evidence {
    fn at_each(mut factor: impl FnMut(f64) -> f64) -> Self {
        Self(std::array::from_fn(|step| factor(variance(step))))
    }

    /// The greatest factor, and its variance.
    pub fn best(&self) -> (f64, f64) {
        let steps = self.0.iter().enumerate().map(|(step, &factor)| (factor, variance(step)));
        steps.reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap_or_default()
    }
}

impl std::ops::AddAssign for Evidence {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, addend)| *sum += addend);
    }
}

fn variance(step: usize) -> f64 {
    GREATEST_VARIANCE / f64::from(1 << (2 * step))
}

/// Two columns, with each row's coarse cell in them.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub sides: [&'a Side; 2],
    pub codes: [&'a [u8]; 2],
}

/// For each pair, the rows' scores and variances, summed in each cell, row by row of the grid.
/// The pairs share their second column, and one pass.
fn sums<const N: usize>(
    pairs: [Candidate; N],
    residuals: &Residuals,
    variance: impl Fn(Residual) -> f32,
) -> [Vec<Quadratic>; N] {
    let (stride, across) = (pairs[0].sides[1].len(), pairs[0].codes[1]);
    let downs = pairs.map(|pair| &pair.codes[0][..across.len()]);
    let mut tables = pairs.map(|pair| memory::filled([0.0; 2], pair.sides[0].len() * stride));
    let mut sums = tables.each_mut().map(Vec::as_mut_slice);
    for (row, (&across, &residual)) in across.iter().zip(&residuals.rows).enumerate() {
        let addend = [residual.score, variance(residual)].map(f64::from);
        for (sums, down) in sums.iter_mut().zip(downs) {
            let sum = &mut sums[usize::from(down[row]) * stride + usize::from(across)];
            *sum = [sum[0] + addend[0], sum[1] + addend[1]];
        }
    }
    let in_unit = |[b, h]: [f64; 2]| Quadratic { h, b }.times(residuals.unit);
    tables.map(|sums| sums.into_iter().map(in_unit).collect())
}

impl Candidate<'_> {
    /// Noisy rows look like an interaction, so each counts with the variance that it shows. But a
    /// quiet block of the grid is made up to the variance that the model expects, or else the
    /// errors of the other terms, or a stretch without claims, would stand out there.
    fn cautious_sums(self, residuals: &Residuals) -> Vec<Quadratic> {
        let [mut cautious] = sums([self], residuals, |row| row.seen);
        if !residuals.is_uneven {
            return cautious;
        }
        let [expected] = sums([self], residuals, |row| row.expected);
        let [down, across] = self.sides.map(Side::len);
        let block =
            |cell: usize| cell / across * BLOCKS / down * BLOCKS + cell % across * BLOCKS / across;
        let mut blocks = [[0.0; 2]; BLOCKS * BLOCKS];
        for (cell, (seen, expected)) in cautious.iter().zip(&expected).enumerate() {
            blocks[block(cell)][0] += seen.h;
            blocks[block(cell)][1] += expected.h;
        }
        for (cell, (sum, expected)) in cautious.iter_mut().zip(&expected).enumerate() {
            let [seen, whole] = blocks[block(cell)];
            if seen < whole {
                sum.h += (1.0 - seen / whole) * expected.h;
            }
        }
        cautious
    }
}

/// The rough figures of pairs that share their second column.
pub fn screen(pairs: &[Candidate], residuals: &Residuals) -> Vec<Evidence> {
    let variance = |row: Residual| 0.5 * (row.seen + row.expected);
    let tables: Vec<_> = match <[Candidate; SCREENED_TOGETHER]>::try_from(pairs) {
        Ok(all) => sums(all, residuals, variance).into(),
        Err(_) => pairs.iter().flat_map(|&pair| sums([pair], residuals, variance)).collect(),
    };
    pairs.iter().zip(tables).map(|(pair, sums)| rough(pair.sides, &sums)).collect()
}

/// It treats the products of the first directions as independent.
fn rough([first, second]: [&Side; 2], sums: &[Quadratic]) -> Evidence {
    let leading = |side: &Side, cell: usize| -> [f64; SCREENED] {
        std::array::from_fn(|at| {
            side.variances.get(at).map_or(0.0, |_| side.directions[(cell, at + 1)])
        })
    };
    let across: Vec<_> = (0..second.len()).map(|cell| leading(second, cell)).collect();
    let along = |sum: &mut Quadratic, cell: Quadratic, by: f64| {
        *sum = *sum + Quadratic { h: cell.h * (by * by), b: cell.b * by };
    };
    let mut products = [[Quadratic::default(); SCREENED]; SCREENED];
    for (cell, row) in sums.chunks(second.len()).enumerate() {
        let mut of_row = [Quadratic::default(); SCREENED];
        for (&cell, directions) in row.iter().zip(&across) {
            of_row.iter_mut().zip(directions).for_each(|(sum, &by)| along(sum, cell, by));
        }
        for (products, by) in products.iter_mut().zip(leading(first, cell)) {
            products.iter_mut().zip(of_row).for_each(|(sum, cell)| along(sum, cell, by));
        }
    }
    Evidence::at_each(|variance| {
        let (mut fit, mut shrinkage) = (0.0, 1.0);
        for (products, down) in products.iter().zip(&first.variances) {
            for (product, across) in products.iter().zip(&second.variances) {
                let prior = variance * down * across;
                fit += prior * product.b * product.b / (1.0 + prior * product.h);
                shrinkage *= 1.0 + prior * product.h;
            }
        }
        0.5 * (fit - libm::log(shrinkage))
    })
}

/// The exact factor for the leading directions, beyond all that the two main effects could do.
pub fn test(pairs: &[Candidate], residuals: &Residuals) -> Vec<Evidence> {
    pairs.iter().map(|&pair| exact(pair, residuals)).collect()
}

fn exact(pair: Candidate, residuals: &Residuals) -> Evidence {
    let (sums, sides @ [first, second]) = (pair.cautious_sums(residuals), pair.sides);
    let [down, across] = sides.map(|side| side.variances.len().min(TESTED) + 1);
    let all = || (0..down).flat_map(|k| (0..across).map(move |l| [k, l]));
    let mains: Vec<_> = all().filter(|&[k, l]| k * l == 0).collect();
    let products: Vec<_> = all().filter(|&[k, l]| (1..=MAX_RANK).contains(&(k * l))).collect();

    let by_cell = |part: fn(&Quadratic) -> f64| {
        matrices::from_fn(first.len(), second.len(), |i, j| part(&sums[i * second.len() + j]))
    };
    let between = |left: &Mat<f64>, middle: Mat<f64>, right: &Mat<f64>| {
        matrices::product(
            matrices::product(left.transpose(), middle.as_ref()).as_ref(),
            right.as_ref(),
        )
    };
    let scores = between(&first.directions, by_cell(|sum| sum.b), &second.directions);
    let squares = between(&crossed(first, down), by_cell(|sum| sum.h), &crossed(second, across));
    let information =
        |[k, l]: [usize; 2], [m, n]: [usize; 2]| squares[(triangle(k, m), triangle(l, n))];

    // Cholesky's factor of the main effects takes them out of the rest.
    let mut of_mains = Banded::zeros(mains.len(), mains.len());
    for (row, &main) in mains.iter().enumerate() {
        (0..=row).for_each(|column| of_mains.add(row, column, information(main, mains[column])));
        of_mains.add(row, row, 1.0);
    }
    let of_mains = of_mains.factor();
    let explained = |of: &dyn Fn([usize; 2]) -> f64| {
        let mut vector: Vec<f64> = mains.iter().map(|&main| of(main)).collect();
        of_mains.divide(&mut vector);
        vector
    };
    let main_scores = explained(&|[k, l]| scores[(k, l)]);
    let shared: Vec<_> =
        products.iter().map(|&at| explained(&|main| information(at, main))).collect();
    let (mut left, mut left_scores) = (Banded::zeros(products.len(), products.len()), Vec::new());
    for (row, &[k, l]) in products.iter().enumerate() {
        for column in 0..=row {
            let entry = information([k, l], products[column]);
            left.add(row, column, entry - dot(&shared[row], &shared[column]));
        }
        left_scores.push(scores[(k, l)] - dot(&shared[row], &main_scores));
    }

    Evidence::at_each(|variance| {
        let prior =
            |&[k, l]: &[usize; 2]| variance * first.variances[k - 1] * second.variances[l - 1];
        let (mut precision, mut scores) = (left.clone(), left_scores.clone());
        products.iter().enumerate().for_each(|(row, at)| precision.add(row, row, 1.0 / prior(at)));
        let factor = precision.factor();
        factor.divide(&mut scores);
        let shrinkages =
            products.iter().enumerate().map(|(row, at)| factor.get(row, row).powi(2) * prior(at));
        0.5 * (dot(&scores, &scores) - shrinkages.map(libm::log).sum::<f64>())
    })
}

/// The place of two directions among the columns of [`crossed`].
fn triangle(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) + 1) / 2 + a.min(b)
}

/// The products of every two of the first directions, cell by cell.
fn crossed(side: &Side, count: usize) -> Mat<f64> {
    let twos: Vec<_> = (0..count).flat_map(|a| (0..=a).map(move |b| (a, b))).collect();
    matrices::from_fn(side.len(), twos.len(), |cell, at| {
        side.directions[(cell, twos[at].0)] * side.directions[(cell, twos[at].1)]
    })
}
