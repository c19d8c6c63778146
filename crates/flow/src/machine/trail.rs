//! The events along each path, kept as a tree that the paths share.

use weakspot_ir::{Location, Name, Op, Type};
use weakspot_values::Sym;

use super::{Machine, State, Value};
use crate::program::RoutineId;

/// An event. A later one has a higher number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Mark(u32);

impl Mark {
    /// The start of every path.
    pub const NONE: Mark = Mark(0);
}

/// An instruction, or a block's terminator when `index` is past its instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub routine: RoutineId,
    pub block: u32,
    pub index: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum What {
    Start,
    /// The path went to block `to` though it could have gone elsewhere. It is a `guess` when opaque values
    /// decide. `subject` is the newest symbol that was tested.
    Decision {
        to: u32,
        guess: bool,
        subject: Sym,
    },
    /// A lap of a loop starts, from the state with this index.
    Lap(usize),
    /// A loop goes round many more times.
    Repeat,
    Enter(RoutineId),
    Leave,
    /// Untrusted data arrives from this function.
    Input(Name),
    /// A parameter is taken to be untrusted, as no caller is in sight.
    Parameter(Name),
    /// A value is taken to be untrusted, as this function, or a plain load, takes it out of raw bytes.
    Presumed(Name),
    /// The same of a member, as the file keeps a decoded number in it.
    Kept(Name),
    /// The same of a length, as this variable is set to the end of a buffer by it.
    Extent(Name),
    Allocated(Name),
    Released(Name),
    /// A null pointer is written, or returned by this library function.
    Null(Option<Name>),
    /// The arithmetic's true result is `exact`, which may not fit `ty`.
    Wrap {
        exact: Value,
        ty: Type,
        truncation: bool,
    },
    Declared(Name),
    /// A pointer comes from a function whose other callers test for null.
    Fallible(Name),
    /// A loop has counted something in its data, in a way that another loop over that data will agree with.
    Counted,
    /// A rule remembers something.
    Remark(super::Topic),
    /// The faulty value does its harm.
    Used,
    /// Nothing leads to a resource any more, as the function returns or a loop comes round.
    Lost {
        at_exit: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub parent: Mark,
    pub site: Site,
    /// The path's guesses up to here.
    pub guesses: u32,
    /// The first symbol made after it.
    pub next_symbol: Sym,
    pub what: What,
}

impl Machine<'_> {
    pub fn event(&self, mark: Mark) -> &Event {
        &self.trail[mark.0 as usize]
    }

    /// An event beside the path, for a value to refer to.
    pub fn note(&mut self, state: &State, what: What) -> Mark {
        self.note_at(state, self.site, what)
    }

    pub fn note_at(&mut self, state: &State, site: Site, what: What) -> Mark {
        let next_symbol = self.space.next_symbol();
        self.trail.push(Event { parent: state.trail, site, guesses: state.guesses, next_symbol, what });
        Mark(self.trail.len() as u32 - 1)
    }

    pub fn record(&mut self, state: &mut State, what: What) {
        state.trail = self.note(state, what);
    }

    /// The events that lead to `last`, newest first.
    pub fn history(&self, last: Mark) -> impl Iterator<Item = (Mark, &Event)> {
        let marks = std::iter::successors(Some(last), |&mark| Some(self.event(mark).parent));
        marks.take_while(|&mark| mark != Mark::NONE).map(|mark| (mark, self.event(mark)))
    }

    /// The first event that only one of two paths has.
    pub fn parting(&self, mut one: Mark, mut other: Mark) -> Option<&Event> {
        let mut first = None;
        while one != other {
            let later = if one > other { &mut one } else { &mut other };
            *later = first.insert(self.event(*later)).parent;
        }
        first
    }

    /// How many branches on opaque values the path has taken since `mark`. Each may make it impossible.
    pub fn guesses_since(&self, state: &State, mark: Mark) -> u32 {
        state.guesses.saturating_sub(self.event(mark).guesses)
    }

    /// The instruction at a site, unless that is a terminator.
    pub fn op_at(&self, site: Site) -> Option<&Op> {
        let block = &self.program.routine(site.routine).function.blocks[site.block as usize];
        block.instructions.get(site.index as usize).map(|instruction| &instruction.op)
    }

    pub fn location(&self, site: Site) -> Location {
        let routine = self.program.routine(site.routine);
        let block = &routine.function.blocks[site.block as usize];
        let place = block.instructions.get(site.index as usize).map_or(block.place, |it| it.place);
        Location { path: routine.unit.path, place, function: routine.function.name }
    }
}
