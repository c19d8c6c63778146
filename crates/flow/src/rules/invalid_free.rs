use weakspot_ir::{Rule, Severity};
use weakspot_values::library::Family;

use super::{Event, confidence_after};
use crate::machine::{Machine, State, Storage};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "invalid-free",
    summary: "What is freed isn't the start of a heap block",
    description: "A path frees or reallocates a local variable, a global, a string literal, or a pointer that has \
        moved from the start of its block. The allocator then takes other data for its own records.",
    limits: "The pointer's origin must be in sight. A release that a callee makes only after tests of its own, as \
        with a reference count or an ownership flag, isn't reported.",
    advice: "keep the pointer that the allocator returned, and free only that",
    cwes: &[763, 590, 761],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Release { call, operand, target, family } = event else { return };
    let Some(object) = machine.object(target.object).copied() else { return };
    let has_moved = || !machine.tight_range(state, &target.offset).contains(0);
    let (cwe, place) = match object.storage {
        _ if matches!(family, Family::Stream | Family::Descriptor) => return,
        Storage::Stack | Storage::Expired => (590, "to the stack"),
        Storage::Global { .. } if object.name.is_empty() => (590, "to a constant"),
        // A name that nothing declares may be a constant of any kind.
        Storage::Global { .. } if object.size.is_some() => (590, "to a global"),
        Storage::Resource(_) if has_moved() => (761, "inside its block"),
        _ => return,
    };
    let origin = machine.meaning(target.object).origin;
    let guesses = machine.guesses_since(state, origin);
    if let Some(confidence) = confidence_after(guesses, if machine.depth() == 0 { 2 } else { 0 }) {
        machine.report(state, Claim::new(&RULE, confidence), |machine| {
            let message = format!(
                "{} points {place}, and is given to `{}`",
                machine.quote(operand, "a pointer"),
                call.name
            );
            Report::new(cwe, message, "no allocator returned this address").caused_by(origin)
        });
    }
}
