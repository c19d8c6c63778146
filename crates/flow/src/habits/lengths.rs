//! Lengths that a function is given and never reads.

use weakspot_ir::{Name, Parameter};

use crate::naming::names_a_count;
use crate::program::Routine;

/// The names of the buffers that those lengths are of.
pub(crate) fn ignored_lengths(routine: &Routine) -> impl Iterator<Item = Name> {
    let name = |parameter: &Parameter| routine.function.variable_of(parameter).name;
    routine.function.parameters.array_windows().filter_map(move |[buffer, length]| {
        let ignored = buffer.pointee.is_buffer()
            && !routine.function.blocks.is_empty()
            && !routine.liveness.is_live(0, length.var.0 as usize);
        name(buffer).filter(|_| ignored && name(length).is_some_and(|it| names_a_count(&it)))
    })
}
