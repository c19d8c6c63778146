//! What a function owns, going by what it releases.
//!
//! A project's own allocators are mostly out of sight, but a function that frees something on most of its ways out
//! shows that it should on all. This is read from the function's text; the rules report it where a path confirms it.

mod dangling;
mod failure;
mod lapses;
mod sketch;

use weakspot_ir::{Op, Origin};

use self::sketch::{Callee, Sketch};
pub(crate) use self::{dangling::Dangling, lapses::Lapse};
use crate::program::{Program, Routine};
use crate::summary::Summary;

#[derive(Default)]
pub(crate) struct Ownership {
    pub lapses: Vec<Lapse>,
    pub dangling: Vec<Dangling>,
}

impl Ownership {
    pub fn of(program: &Program, summaries: &[Summary], routine: &Routine) -> Ownership {
        let releases = |op: &Op| matches!(op, Op::Call(call) if matches!(sketch::callee(program, summaries, routine, call).1, Callee::Releases));
        let mut instructions = routine.function.blocks.iter().flat_map(|block| &block.instructions);
        if routine.unit.origin == Origin::Binary || !instructions.any(|instruction| releases(&instruction.op))
        {
            return Ownership::default();
        }
        let sketch = Sketch::of(program, summaries, routine);
        Ownership {
            lapses: lapses::lapses(&sketch),
            dangling: dangling::dangling(&sketch, &program.habits[routine.unit_index as usize].members),
        }
    }
}
