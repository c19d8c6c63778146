//! Symbolic integers, what a path knows about them, and what library functions do.
//!
//! A value is a [`Linear`] sum of symbols over the mathematical integers. [`Facts`] holds the bounds and
//! linear relations that one path has established.

mod elimination;
mod facts;
pub mod library;
mod linear;
mod range;

pub use facts::{Facts, Infeasible, Marks, Space};
pub use library::Library;
pub use linear::{Linear, Sym};
pub use range::Range;
