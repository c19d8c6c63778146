//! Positions inside one file.

/// Where something stands in the file that the user sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// `line` and `column` count from 1. `column` and `width` are bytes of the line as UTF-8, and saturate.
    /// Code from a macro stands where the macro is used.
    Text { line: u32, column: u16, width: u16 },
    /// The virtual address of a machine instruction.
    Address(u64),
}

impl Place {
    pub fn line(self) -> Option<u32> {
        match self {
            Place::Text { line, .. } => Some(line),
            Place::Address(_) => None,
        }
    }
}
