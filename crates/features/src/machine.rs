//! Machine code as words: Instruction2vec's slots, the sequence of library calls, and counts of operations.

mod listing;
mod operations;

pub use listing::{SLOTS, calls_listing, listing};
pub(crate) use listing::{calls, instructions};
pub use operations::{operations, verdicts};
