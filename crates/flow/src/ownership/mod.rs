//! What a function owns, going by what it releases.
//!
//! A project's own allocators are mostly out of sight, but a function that frees something on most of its ways out
//! shows that it should on all. This is read from the function's text; `leak` reports it where a path confirms it.

mod failure;
mod lapses;
mod sketch;

use weakspot_ir::{Op, Origin};

pub(crate) use self::lapses::Lapse;
use self::sketch::{Callee, Sketch};
use crate::program::{Program, Routine};
use crate::summary::Summary;

pub(crate) fn lapses(program: &Program, summaries: &[Summary], routine: &Routine) -> Vec<Lapse> {
    let releases = |op: &Op| matches!(op, Op::Call(call) if matches!(sketch::callee(program, summaries, routine, call).1, Callee::Releases));
    let mut instructions = routine.function.blocks.iter().flat_map(|block| &block.instructions);
    if routine.unit.origin == Origin::Binary || !instructions.any(|instruction| releases(&instruction.op)) {
        return Vec::new();
    }
    lapses::lapses(&Sketch::of(program, summaries, routine))
}
