//! Small blocks come from mimalloc, and large ones from the system.
//!
//! A scan makes millions of small blocks, for which mimalloc is several times faster. But it keeps the room that
//! a growing list leaves behind, which would double the memory that training needs.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const LARGEST_SMALL: usize = 4096;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

fn is_small(size: usize) -> bool {
    size <= LARGEST_SMALL
}

// SAFETY: the caller gives a block's size with it, so each goes back to the allocator that it came from.
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { if is_small(layout.size()) { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            if is_small(layout.size()) { MiMalloc.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            if is_small(layout.size()) {
                MiMalloc.dealloc(block, layout)
            } else {
                System.dealloc(block, layout)
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a layout. Only what both blocks hold is copied.
        unsafe {
            match (is_small(layout.size()), is_small(size)) {
                (true, true) => MiMalloc.realloc(block, layout, size),
                (false, false) => System.realloc(block, layout, size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[test]
fn a_list_keeps_its_items_as_it_grows_and_shrinks_across_the_boundary() {
    let mut list = Vec::new();
    (0..LARGEST_SMALL as u32).for_each(|item| list.push(item));
    assert!(list.iter().copied().eq(0..LARGEST_SMALL as u32));
    list.truncate(3);
    list.shrink_to_fit();
    assert_eq!(list, [0, 1, 2]);
}
