//! One path's variables, memory and facts.

use std::rc::Rc;

use smallvec::SmallVec;
use weakspot_values::{Facts, Sym};

use super::Value;
use super::trail::Mark;
use crate::program::GlobalId;

#[derive(Clone, Default)]
pub(crate) struct State {
    /// Those of every function on the stack, the outermost first.
    pub vars: Vec<Value>,
    /// Sorted by object. Paths share contents until one writes.
    pub memory: Vec<(Sym, Rc<Contents>)>,
    pub facts: Facts,
    pub trail: Mark,
    pub guesses: u32,
    /// It went round a loop only because opaque values allowed that, so its counts prove nothing.
    pub speculative: bool,
    /// The globals still hold their initial values.
    pub pristine: bool,
    /// It started in the middle of a function, only to see code that no other path reached.
    pub blind: bool,
    /// It is in an `#if` branch that wasn't chosen, or a lambda, and never comes back to the caller.
    pub aside: bool,
    pub returned: Value,
}

/// The lane of offsets that are plain numbers. Each member of unknown layout has a lane of its own.
pub(crate) const MAIN_LANE: Sym = Sym(0);

/// A value that was stored or loaded at one offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cell {
    pub lane: Sym,
    /// The symbolic part of the offset, as an index into the machine's slopes, or 0.
    pub slope: u32,
    pub offset: i64,
    /// In bytes, or 0 when unknown.
    pub size: u8,
    /// It only names what was there already.
    pub loaded: bool,
    pub value: Value,
}

impl Cell {
    pub fn end(&self) -> i64 {
        self.offset.saturating_add(self.size.max(1).into())
    }

    pub fn same_place(&self, other: &Cell) -> bool {
        (self.lane, self.slope, self.offset) == (other.lane, other.slope, other.offset)
    }
}

/// What memory holds where no cell says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fill {
    #[default]
    Unknown,
    Undefined(Mark),
    Byte(u8),
    Input(Mark),
    /// Pointers to untrusted strings.
    InputTexts(Mark),
    /// A global's initial bytes, starting `shift` bytes in.
    Initial {
        global: GlobalId,
        shift: i64,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub lane: Sym,
    pub from: i64,
    pub to: Value,
    pub fill: Fill,
}

/// A string: the first zero at or after offset `from` is at offset `end`.
#[derive(Clone, Copy)]
pub(crate) struct Text {
    pub lane: Sym,
    pub from: Value,
    pub end: Value,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Life {
    /// Not a resource of this path, or one that code out of sight may hold.
    #[default]
    Shared,
    /// This path made it and must release it.
    Owned,
    Released(Mark),
}

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub cells: SmallVec<[Cell; 4]>,
    /// A later span hides an earlier one, and all hide `fill`.
    pub spans: SmallVec<[Span; 2]>,
    pub fill: Fill,
    pub texts: SmallVec<[Text; 2]>,
    /// The offset and the length of the last string that was copied in and may have been cut short.
    pub cut: Option<(Value, Value)>,
    pub life: Life,
    /// Code out of sight has its address.
    pub exposed: bool,
    /// A terminator was put somewhere in it, though it may no longer be known where.
    pub terminated: bool,
    /// The size of a variable-length array.
    pub size: Option<Value>,
}

impl Contents {
    /// Where any untrusted data in it came from.
    pub fn input(&self) -> Option<Mark> {
        self.spans.iter().map(|span| span.fill).chain([self.fill]).find_map(Fill::input)
    }
}

impl Fill {
    pub fn input(self) -> Option<Mark> {
        match self {
            Fill::Input(origin) => Some(origin),
            _ => None,
        }
    }

    pub fn from_origin(origin: Option<Mark>) -> Fill {
        origin.map_or(Fill::Unknown, Fill::Input)
    }
}

impl State {
    pub fn find(&self, object: Sym) -> Result<usize, usize> {
        self.memory.binary_search_by_key(&object, |entry| entry.0)
    }

    pub fn contents(&self, object: Sym) -> Option<&Contents> {
        self.find(object).ok().map(|place| &*self.memory[place].1)
    }

    pub fn life(&self, object: Sym) -> Life {
        self.contents(object).map_or(Life::Shared, |contents| contents.life)
    }

    pub fn replace(&mut self, object: Sym, contents: Contents) {
        match self.find(object) {
            Ok(place) => self.memory[place].1 = Rc::new(contents),
            Err(place) => self.memory.insert(place, (object, Rc::new(contents))),
        }
    }
}
