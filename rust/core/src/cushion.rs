//! Memory that is set aside, untouched, for allocations that cannot report a refusal.
//!
//! The global allocator calls [`rescue`] and [`take_prepaid`] when it is refused. Nothing here
//! takes a lock, which a forked child could find held.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::Cell;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::AcqRel, Ordering::Relaxed};
use std::time::Duration;

/// The largest allocation that the cushion answers for.
pub const MAX_SMALL: usize = 4 << 20;

/// Pieces are easier to find room for again than one block.
static PIECES: [AtomicPtr<u8>; 4] = [const { AtomicPtr::new(null_mut()) }; 4];
const PIECE: Layout = Layout::new::<[u8; 2 * MAX_SMALL]>();
const PAGE: usize = 4096;

thread_local! {
    static PREPAID: Cell<Option<(NonNull<u8>, Layout)>> = const { Cell::new(None) };
}

fn free_piece(piece: *mut u8) {
    if !piece.is_null() {
        // SAFETY: it was allocated in `restore`, and whoever swaps it out is its only owner.
        unsafe { dealloc(piece, PIECE) };
    }
}

/// Makes the cushion whole, and tells whether that worked.
#[inline]
pub(crate) fn restore() -> bool {
    #[cold]
    fn refill(slot: &AtomicPtr<u8>) -> bool {
        // SAFETY: the size is not zero.
        let piece = unsafe { alloc(PIECE) };
        free_piece(slot.swap(piece, AcqRel));
        !piece.is_null()
    }
    PIECES.iter().all(|slot| !slot.load(Relaxed).is_null() || refill(slot))
}

/// A block that waits, while this lives, for the thread's next large refused allocation.
pub(crate) struct Prepaid(std::marker::PhantomData<*mut u8>);

impl Prepaid {
    pub fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), PAGE).ok()?;
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { alloc(layout) })?;
        PREPAID.set(Some((block, layout)));
        Some(Self(std::marker::PhantomData))
    }
}

impl Drop for Prepaid {
    fn drop(&mut self) {
        if let Some((block, layout)) = PREPAID.take() {
            // SAFETY: it was allocated in `new`, and `take_prepaid` has not handed it on.
            unsafe { dealloc(block.as_ptr(), layout) };
        }
    }
}

/// Tries a refused allocation again, with more of the cushion given up each time.
#[cold]
pub fn rescue(size: usize, retry: impl Fn() -> *mut u8) -> *mut u8 {
    const ATTEMPTS: usize = 32;
    if size > MAX_SMALL {
        return null_mut();
    }
    for _ in 0..ATTEMPTS {
        match PIECES.iter().map(|slot| slot.swap(null_mut(), AcqRel)).find(|at| !at.is_null()) {
            Some(piece) => free_piece(piece),
            // Other threads took the pieces, so they are about to fail and free their memory.
            None => std::thread::sleep(Duration::from_millis(1)),
        }
        let block = retry();
        if !block.is_null() {
            return block;
        }
    }
    null_mut()
}

/// This thread's prepaid block, if it suits a large allocation. It may be larger than asked for.
#[cold]
pub fn take_prepaid(wanted: Layout) -> Option<NonNull<u8>> {
    let (block, layout) = PREPAID.get()?;
    let suits = (MAX_SMALL + 1..=layout.size()).contains(&wanted.size()) && wanted.align() <= PAGE;
    suits.then(|| PREPAID.set(None)).map(|()| block)
}
