//! Running out of memory as an error, where Rust would end the process.
//!
//! **Large allocations** use the functions here. If one is refused they unwind to the nearest
//! [`catch`], which gives [`Error::OutOfMemory`]. That spares every vector a `Result`, and is
//! sound because a call shares no state with the next: unwinding drops all that it built.
//!
//! **Small allocations**, of a few megabytes at most, stay ordinary. If one is refused, the
//! global allocator gives up a piece of a [`cushion`] and tries again, and the next
//! [`crate::Context::check`] fails unless the cushion can be made whole. An allocator must not
//! unwind, so it cannot report the shortage itself.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use memmap2::MmapMut;
use ndarray::{Array, ArrayView, Dimension, IntoDimension};

use crate::cushion;
use crate::error::{Error, Result};

struct Refused;

/// Runs `work`, and turns a refused allocation into an error. Every thread needs one.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        if cause.is::<Refused>() { Err(Error::OutOfMemory) } else { resume_unwind(cause) }
    })
}

/// The value of a library's own fallible allocation.
pub fn granted<T, E>(outcome: std::result::Result<T, E>) -> T {
    match outcome {
        Ok(value) if cushion::restore() => value,
        // Unlike `panic!`, this prints nothing.
        _ => resume_unwind(Box::new(Refused)),
    }
}

#[inline(always)]
pub fn reserve<T>(vector: &mut Vec<T>, additional: usize) {
    #[inline(never)]
    fn grow<T>(vector: &mut Vec<T>, additional: usize) {
        granted(vector.try_reserve(additional));
    }
    if vector.capacity() - vector.len() < additional {
        grow(vector, additional);
    }
}

pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut vector = Vec::new();
    reserve(&mut vector, capacity);
    vector
}

/// `vec![value; length]`.
pub fn filled<T: Clone>(value: T, length: usize) -> Vec<T> {
    let mut vector = with_capacity(length);
    vector.resize(length, value);
    vector
}

pub fn copy<T: Clone>(items: &[T]) -> Vec<T> {
    let mut vector = with_capacity(items.len());
    vector.extend_from_slice(items);
    vector
}

#[inline(always)]
pub fn resize<T: Clone>(vector: &mut Vec<T>, length: usize, value: T) {
    reserve(vector, length.saturating_sub(vector.len()));
    vector.resize(length, value);
}

#[inline(always)]
pub fn push<T>(vector: &mut Vec<T>, item: T) {
    reserve(vector, 1);
    vector.push(item);
}

#[inline(always)]
pub fn extend<T>(vector: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let items = items.into_iter();
    let (least, most) = items.size_hint();
    reserve(vector, least);
    if most == Some(least) {
        vector.extend(items);
    } else {
        items.for_each(|item| push(vector, item));
    }
}

#[inline(always)]
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut vector = Vec::new();
    extend(&mut vector, items);
    vector
}

/// A row-major array of these items, which must fill it.
pub fn array<T, S: IntoDimension>(shape: S, items: impl Iterator<Item = T>) -> Array<T, S::Dim> {
    let shape = shape.into_dimension();
    let mut vector = with_capacity(granted(shape.size_checked().ok_or(())));
    vector.extend(items.take(shape.size()));
    Array::from_shape_vec(shape, vector).expect("the items fill the shape")
}

pub fn copy_array<T: Copy, D: Dimension>(view: ArrayView<T, D>) -> Array<T, D> {
    array(view.raw_dim(), view.iter().copied())
}

/// Runs library code that takes one block of at most `bytes`, and cannot report a refusal.
pub fn prepaid<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let _block =
        (bytes > cushion::MAX_SMALL).then(|| granted(cushion::Prepaid::new(bytes).ok_or(())));
    work()
}

/// Whether the system has room to start threads. One that gets its stack but not its
/// thread-local storage ends the process.
pub fn has_room_for_threads(n_threads: usize) -> bool {
    const PER_THREAD: usize = 4 << 20;
    // An allocator could answer from memory that it keeps, which a new thread cannot use.
    MmapMut::map_anon(n_threads.saturating_mul(PER_THREAD)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_becomes_an_error() {
        assert_eq!(catch(|| Ok(filled(0u8, isize::MAX as usize))), Err(Error::OutOfMemory));
        assert_eq!(catch(|| Ok(collect(0..u64::MAX))), Err(Error::OutOfMemory));
        assert_eq!(catch(|| Ok(prepaid(usize::MAX, || 1))), Err(Error::OutOfMemory));
        assert_eq!(catch(|| Ok(collect((0..9).filter(|n| n % 4 == 0)))), Ok(vec![0, 4, 8]));
    }

    #[test]
    fn another_panic_passes() {
        assert!(catch_unwind(|| catch::<()>(|| resume_unwind(Box::new("a bug")))).is_err());
    }
}
