//! Turns class labels into small codes.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::FixedState;

use crate::{memory, simd};

/// Each row's class, and one row that has each class.
#[derive(Debug, PartialEq)]
pub struct Factors {
    pub codes: Vec<u16>,
    pub examples: Vec<usize>,
}

/// Numbers the distinct labels, in no stated order. `None` if there are over `max_classes`.
pub fn factorize<T: Hash + Eq>(
    labels: impl ExactSizeIterator<Item = T>,
    max_classes: u16,
) -> Option<Factors> {
    // The standard hasher resists crafted keys at several times the cost. The table here is
    // small and bounded, so it need not.
    let mut seen = HashMap::<T, u16, FixedState>::default();
    let (mut codes, mut examples) = (memory::with_capacity(labels.len()), Vec::new());
    for (row, label) in labels.enumerate() {
        if let Some(&code) = seen.get(&label) {
            codes.push(code);
        } else if examples.len() < max_classes.into() {
            seen.insert(label, examples.len() as u16);
            codes.push(examples.len() as u16);
            examples.push(row);
        } else {
            return None;
        }
    }
    Some(Factors { codes, examples })
}

/// As [`factorize`], but in a single vectorised pass when the labels are 0, 1, 2, …
pub fn factorize_integers(labels: &[i64], max_classes: u16) -> Option<Factors> {
    let mut codes = memory::filled(0, labels.len());
    let greatest = simd::run(
        #[inline(always)]
        || {
            codes.iter_mut().zip(labels).fold(0, |greatest, (code, &label)| {
                *code = label as u16;
                (label as u64).max(greatest)
            })
        },
    );
    // The search for an example of each code must stay cheap even if one is absent.
    if greatest < u64::from(max_classes.min(32)) {
        let example = |class| codes.iter().position(|&code| code == class);
        if let Some(examples) = (0..=greatest as u16).map(example).collect() {
            return Some(Factors { codes, examples });
        }
    }
    factorize(labels.iter().copied(), max_classes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_the_label_of_its_example() {
        for labels in [[2, 0, 1, 0], [2, 0, 2, 0], [-1, 65_535, i64::MIN, -1]] {
            let Factors { codes, examples } = factorize_integers(&labels, 3).unwrap();
            assert!(codes.iter().map(|&code| labels[examples[usize::from(code)]]).eq(labels));
        }
        assert_eq!(factorize_integers(&[0, 1, 2, 3], 3), None);
    }
}
