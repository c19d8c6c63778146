//! Reads C, C++ and Arduino text, without a build, into [`weakspot_ir`]. It does no I/O.
//!
//! Text becomes tokens (`token`), which are preprocessed (`preprocess`) and parsed (`parse`) into a syntax tree
//! and an index of declarations. Headers go that far once, into [`Headers`]. A file's functions are then lowered
//! (`lower`), and only the declarations that they use are ever resolved.

mod arithmetic;
mod builtin;
mod file;
mod headers;
mod includes;
mod index;
mod keyword;
mod language;
pub mod lexer;
mod lines;
mod literal;
mod lower;
mod naming;
mod options;
mod parse;
mod preprocess;
mod syntax;
mod token;

use std::ops::Range;

pub use file::{FileKind, decode};
pub use headers::Headers;
use lines::Lines;
pub use options::{Options, Target};
use preprocess::{Preprocessor, Purpose};
use weakspot_ir::{Name, Unit};

/// The most text that is read from one file.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The stack that a thread needs for the most deeply nested code that is read.
pub const STACK_BYTES: usize = 8 << 20;

/// One file, ready for analysis.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub unit: Unit,
    /// One for each of the unit's functions, in the same order.
    pub functions: Vec<FunctionText>,
    /// The first line of each piece that may have held a function and wasn't read: it wasn't understood, or
    /// something that is never closed hides it.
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
    /// The first line of each statement that wasn't understood.
    pub skipped_lines: Vec<u32>,
}

/// A file is past one of the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error(
        "at line {line}, macros expand to more than {} tokens or nest more than {} deep",
        preprocess::MAX_EXPANSION,
        preprocess::MAX_NESTING
    )]
    TooMuchExpansion { line: u32 },
    #[error("at line {line}, types and initialisers depend on each other too intricately to resolve")]
    TooIntricate { line: u32 },
}

/// Reads one file, or one bare function. The path's extension and the content decide between C and C++.
pub fn lower(path: &str, text: &str, headers: &Headers, options: &Options) -> Result<Lowered, Error> {
    read(path, text, headers, options)?.lower()
}

/// The structs, enums and typedefs that a function's text names, with repeats. It is empty past a limit.
pub fn type_names(text: &str) -> Vec<Name> {
    let (headers, options) = Default::default();
    read("", text, &headers, &options).map(|file| file.parsed.type_names).unwrap_or_default()
}

fn read<'a>(
    path: &'a str,
    text: &'a str,
    headers: &'a Headers,
    options: &'a Options,
) -> Result<lower::File<'a>, Error> {
    if text.len() > MAX_FILE_BYTES {
        return Err(Error::TooLarge);
    }
    let written = token::scan_file(text);
    let cpp = language::is_cpp(path, text, &written);
    let view = headers.view_of_file(path, text, &written);
    let mut input = Preprocessor::new(text, &written, &view, options, Purpose::Scan, cpp).run()?;
    drop(written);
    let (token_count, macros) = (input.tokens.len(), std::mem::take(&mut input.macros));
    let parsed = parse::parse(text, input, Some(&view), Purpose::Scan, cpp);
    Ok(lower::File {
        path,
        text,
        parsed,
        view,
        options,
        macros: macros.into(),
        target: options.target,
        cpp,
        token_count,
    })
}
