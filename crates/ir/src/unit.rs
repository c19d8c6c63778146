//! One file's functions and globals.

use crate::{Function, Name};

/// An index into [`Unit::symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Source,
    /// Machine code: types are widths only, and its symbols bind to no other unit.
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only this unit can name it: `static`, a literal, or not exported.
    Private,
    /// Other units can name it. So is a `static inline` function in a header.
    Public,
}

/// What a global holds when the program starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Initial {
    /// In the target's byte order. The bytes past these are zero.
    pub bytes: Vec<u8>,
    /// The pointers among them, in order: the offset of each, its target, and the offset inside the target.
    pub pointers: Vec<(u64, SymbolId, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// In bytes. In machine code, the most that its neighbours leave for it.
    pub size: Option<u64>,
    /// `None` when it isn't known: the global is `extern`, or its initialiser wasn't understood.
    pub initial: Option<Initial>,
    /// `const`, a literal, or in a read-only segment.
    pub constant: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    /// An index into [`Unit::functions`].
    Function(u32),
    Data(Data),
    /// A function that is defined elsewhere, or a name that is never declared. It is bound by its name.
    External {
        never_returns: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Empty for a literal.
    pub name: Name,
    pub linkage: Linkage,
    pub definition: Definition,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    /// The path that reports show.
    pub path: Name,
    pub origin: Origin,
    pub pointer_bits: u8,
    /// Nobody said what CPU the source is for, so it may also be built with narrower pointers.
    pub width_is_assumed: bool,
    pub big_endian: bool,
    pub symbols: Vec<Symbol>,
    pub functions: Vec<Function>,
}
