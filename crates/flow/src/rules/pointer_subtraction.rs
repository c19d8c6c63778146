use weakspot_ir::{Rule, Severity};
use weakspot_values::Sym;

use super::{Event, confidence_after};
use crate::machine::{Life, Machine, State, Storage};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "pointer-subtraction",
    summary: "Pointers into different objects are subtracted",
    description: "The two pointers lead into different variables or heap blocks, so their difference is no length \
        and no index. It changes with where the compiler and the allocator put them.",
    limits: "Only in source, and both objects must be in sight. Symbols that a linker script defines, and a block \
        that `realloc` has moved, are left alone.",
    advice: "subtract the start of the same buffer that the other pointer was found in",
    cwes: &[469],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let Event::Distance { left, right } = event
        && let (Some(one), Some(other)) = (machine.base_of(&left.sum), machine.base_of(&right.sum))
        && one != other
        && is_whole(machine, state, one)
        && is_whole(machine, state, other)
        && let newer = machine.meaning(one).origin.max(machine.meaning(other).origin)
        && let Some(confidence) = confidence_after(machine.guesses_since(state, newer), 1)
    {
        machine.report(state, Claim::new(&RULE, confidence), |_| {
            let message = "the subtracted pointers lead into different objects".to_owned();
            Report::new(469, message, "the difference means nothing").caused_by(newer)
        });
    }
}

/// Whether it is surely an object of its own.
fn is_whole(machine: &Machine, state: &State, object: Sym) -> bool {
    match machine.storage(object) {
        Some(Storage::Stack) => true,
        Some(Storage::Global { id, .. }) => {
            machine.program.data(id).is_some_and(|data| data.initial.is_some())
        }
        Some(Storage::Resource(_)) => {
            let has_moved = machine.object(object).is_some_and(|block| block.name.contains("realloc"));
            !has_moved && !matches!(state.life(object), Life::Released(_))
        }
        _ => false,
    }
}
