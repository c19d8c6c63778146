//! Reads C, C++ and Arduino text, without a build, into [`weakspot_ir`]. It does no I/O.

#![allow(dead_code)]
mod file;
mod keyword;
pub mod lexer;
mod options;

use std::ops::Range;

pub use file::{FileKind, decode};
pub use options::{Options, Target};
use weakspot_ir::{Name, Origin, Unit};

/// The most text that is read from one file.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The macros and declarations of a tree's headers. The default is an empty tree.
#[derive(Default)]
pub struct Headers {}

impl Headers {
    /// Indexes `(path, text)` pairs on rayon's threads. Paths use `/`, and are written as for [`lower`].
    pub fn new(_files: &[(&str, &str)], _options: &Options) -> Headers {
        Headers {}
    }
}

/// One file, ready for analysis.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub unit: Unit,
    /// One for each of the unit's functions, in the same order.
    pub functions: Vec<FunctionText>,
    /// The first lines of code outside functions that wasn't understood, and may have held a function.
    pub unread_lines: Vec<u32>,
}

/// Where a function stands in its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionText {
    pub name: Name,
    pub start_line: u32,
    pub end_line: u32,
    /// Bytes, from the first token of its declaration to the closing brace.
    pub range: Range<usize>,
}

/// A file is past one of the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    TooLarge,
    TooMuchExpansion { line: u32 },
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for Error {}

/// Reads one file, or one bare function. The path's extension and the content decide between C and C++.
pub fn lower(path: &str, _text: &str, _headers: &Headers, options: &Options) -> Result<Lowered, Error> {
    let Target { pointer_bits, big_endian, .. } = options.target;
    let (symbols, functions) = Default::default();
    let unit = Unit { path: path.into(), origin: Origin::Source, pointer_bits, big_endian, symbols, functions };
    Ok(Lowered { unit, functions: Vec::new(), unread_lines: Vec::new() })
}
