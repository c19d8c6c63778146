//! What the program's authors believe, going by what they do elsewhere in it.

mod lengths;
mod members;
mod results;

use weakspot_ir::Origin;

pub(crate) use self::{lengths::ignored_lengths, members::Members, results::Results};
use crate::program::{Program, Routine};

/// With more functions than this that ignore a length, the file checks lengths before it calls them.
const FEW: usize = 8;

/// The habits of one source file. Names such as `length` mean different things in different files.
#[derive(Default)]
pub(crate) struct FileHabits {
    pub members: Members,
    pub checks_lengths_elsewhere: bool,
}

impl FileHabits {
    /// `routines` are those of one unit.
    pub fn of(program: &Program, routines: &[Routine]) -> FileHabits {
        if routines.first().is_none_or(|routine| routine.unit.origin == Origin::Binary) {
            return FileHabits::default();
        }
        let ignoring = routines.iter().filter(|routine| ignored_lengths(routine).next().is_some());
        FileHabits {
            members: Members::of(program, routines),
            checks_lengths_elsewhere: ignoring.count() > FEW,
        }
    }
}
