//! The global allocator: mimalloc, which falls back on the core's cushion when it is refused.
//!
//! The system allocator hands large buffers back at once, so every column would pay for
//! fresh pages, which costs about as much as sorting it.

use std::alloc::{GlobalAlloc, Layout};

use cutwise_core::cushion;
use mimalloc::MiMalloc;

struct Cushioned;

#[global_allocator]
static ALLOCATOR: Cushioned = Cushioned;

#[inline(always)]
fn persist(size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let block = attempt();
    if block.is_null() { cushion::rescue(size, attempt) } else { block }
}

// SAFETY: every block is mimalloc's, and a refused call changes nothing, so it may be repeated.
// A prepaid block is large, and mimalloc finds the size of those from their address, so it does
// not matter that one is freed under a smaller layout. Nothing here unwinds.
unsafe impl GlobalAlloc for Cushioned {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that mimalloc needs.
        let block = persist(layout.size(), || unsafe { MiMalloc.alloc(layout) });
        if !block.is_null() {
            return block;
        }
        cushion::take_prepaid(layout).map_or(block, |prepaid| prepaid.as_ptr())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        persist(layout.size(), || unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        persist(size, || unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
