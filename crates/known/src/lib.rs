//! Recognises copies of functions with known CVEs that still lack the fix, and finds functions that are
//! [`similar`] to a given one. It does no I/O.
//!
//! A function is read as statements, each a shape with its words taken out (`body`). A flawed function and its
//! fix become one list of statements that the fix kept, removed or added (`derive`, `signature`). A scanned
//! function finds candidates by its rarest statements (`database`), learns how the words were renamed
//! (`renaming`), and is reported if it is a copy on the flawed side of the fix (`compare`).

mod align;
mod body;
mod builder;
mod compare;
mod database;
mod derive;
mod files;
mod likeness;
mod renaming;
mod rule;
mod signature;
pub mod similar;
mod word;

pub use builder::{Builder, Built, Fix};
pub use database::{Database, Error};
pub use derive::LeftOut;
pub use files::{changed_functions, function_name};
pub use rule::{Flaw, RULE, check, flaws_in};
