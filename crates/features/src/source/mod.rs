//! The ways of reading source text. Each sees one function as it is written, with no macro or type from outside.

pub(crate) mod names;
mod outline;
pub(crate) mod paths;
pub(crate) mod tokens;
pub(crate) mod uses;

pub(crate) use outline::Outline;
