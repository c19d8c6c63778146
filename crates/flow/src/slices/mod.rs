//! Lists the risky operations that the paths left undecided, each with its facts and the lines it depends on.
//! One counts only if something that it depends on has had no test at all.
//!
//! The machine drops paths, so what it saw shifts with every edit. Slices therefore come from the function's
//! own text, in one pass that follows no path, and the machine adds only its verdicts.

mod checks;
mod expression;
mod facts;
mod guards;
mod names;
mod order;
mod origins;
mod outline;
mod sightings;
mod sinks;
mod surroundings;
mod trace;

use weakspot_ir::{Name, Place};

pub use self::facts::Facts;
pub(crate) use self::sightings::{Sightings, observe};
use self::{order::Order, outline::Outline, trace::Slicer};
use crate::program::{Program, RoutineId};

/// The bytes of one line that a gadget keeps. Generated code may be all on one.
const LONGEST_LINE: usize = 240;

/// What can go wrong with an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Risk {
    IndexedRead,
    IndexedWrite,
    /// At a pointer into a buffer, or a constant distance from it.
    CursorRead,
    CursorWrite,
    /// A pointer is moved by a varying amount.
    Advance,
    /// The size of a copy, a fill or a comparison.
    BlockSize,
    /// A string is copied with no limit.
    TextCopy,
    /// A length is given, beside a pointer, to a function that isn't described.
    PassedLength,
    AllocationSize,
    /// A length is made smaller.
    Subtraction,
    Divisor,
}

impl Risk {
    fn is_cursor(self) -> bool {
        matches!(self, Risk::CursorRead | Risk::CursorWrite)
    }

    pub fn name(self) -> &'static str {
        match self {
            Risk::IndexedRead => "indexed_read",
            Risk::IndexedWrite => "indexed_write",
            Risk::CursorRead => "cursor_read",
            Risk::CursorWrite => "cursor_write",
            Risk::Advance => "advance",
            Risk::BlockSize => "block_size",
            Risk::TextCopy => "text_copy",
            Risk::PassedLength => "passed_length",
            Risk::AllocationSize => "allocation_size",
            Risk::Subtraction => "subtraction",
            Risk::Divisor => "divisor",
        }
    }
}

/// Why a place is in a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// A value that the operation uses is set there.
    Sets,
    /// Such a value, or the room that is left in a buffer, is tested there.
    Tests,
    /// Some other test decides whether the operation runs.
    Governs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub place: Place,
    pub link: Link,
    /// The variable or member that is set or tested. It may be empty.
    pub name: &'static str,
    /// Of what is computed there, by its names and operators: the same in another version of the function.
    pub digest: u64,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub risk: Risk,
    pub place: Place,
    /// The index, size, divisor or cursor, as C.
    pub value: String,
    /// The function that does it, or nothing.
    pub callee: &'static str,
    /// Of the risk, the value and the buffer, as a [`Dependence`]'s is.
    pub digest: u64,
    /// Shared by the operations of a function whose values come from the same place.
    pub cause: u64,
    pub facts: Facts,
    /// In the order of the text.
    pub slice: Vec<Dependence>,
}

impl Operation {
    /// The slice as text, from the `lines` of its file. The last line names the risk and its value.
    pub fn gadget(&self, lines: &[&str]) -> String {
        let places = self.slice.iter().map(|it| it.place).chain([self.place]);
        let mut numbers: Vec<_> = places.filter_map(Place::line).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let texts = numbers.into_iter().filter_map(|number| lines.get((number as usize).checked_sub(1)?));
        let cut = texts.map(|text| text.trim()).map(|text| &text[..text.floor_char_boundary(LONGEST_LINE)]);
        let mut gadget: String = cut.flat_map(|text| [text, "\n"]).collect();
        gadget.extend([self.risk.name(), "(", &self.value, ");"]);
        gadget
    }
}

/// Gets a function's operations, with the index of its unit and its name. It is called from several threads, in
/// no fixed order.
pub type Judge<'a> = &'a (dyn Fn(usize, Name, Vec<Operation>) + Sync);

pub(crate) fn show(program: &Program, routine: RoutineId, sightings: &Sightings, judge: Judge) {
    let routine = program.routine(routine);
    let Some(order) = Order::of(routine) else { return };
    let outline = Outline::of(program, routine, &order, sightings);
    let operations: Vec<_> =
        outline.sinks.iter().filter_map(|sink| Slicer::new(&outline, sink).operation()).collect();
    if !operations.is_empty() {
        judge(routine.unit_index as usize, routine.function.name, operations);
    }
}
