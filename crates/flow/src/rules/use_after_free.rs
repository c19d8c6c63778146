use weakspot_ir::{Operand, Origin, Rule, Severity};
use weakspot_values::Sym;
use weakspot_values::library::Family;

use super::{Event, confidence_after};
use crate::machine::{Life, Machine, Mark, State, What};
use crate::naming::is_capitals;
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "use-after-free",
    summary: "Memory is used after it was freed",
    description: "A path reads, writes or passes on a block after freeing it, or after `realloc` may have moved \
        it, or uses a stream after closing it.",
    limits: "The release must be by a known function, or by one of the program's own that is small enough to \
        follow. Reference counts aren't modelled, nor are other threads.",
    advice: "take what is needed from the block before freeing it, and set every pointer to it to NULL",
    cwes: &[416],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Access { access, target: Some(target), .. } => {
            let done = if access.write { "written" } else { "read" };
            check_object(machine, state, target.object, access.operand, || match access.via {
                Some(function) => format!("{done} by `{function}`"),
                None => done.to_owned(),
            });
        }
        // In machine code a number may be only what was left in a register.
        Event::Passed { pointer, operand, callee }
            if machine.has_address(&pointer.sum)
                || machine.routine().unit.origin == Origin::Source && !is_capitals(&callee) =>
        {
            if let Some(object) = machine.base_of(&pointer.sum) {
                let callee = move || {
                    if callee.is_empty() { "passed on".to_owned() } else { format!("passed to `{callee}`") }
                };
                check_object(machine, state, object, operand, callee);
            }
        }
        _ => {}
    }
}

fn check_object(
    machine: &mut Machine,
    state: &State,
    object: Sym,
    operand: Operand,
    done: impl FnOnce() -> String,
) {
    if let Life::Released(release) = state.life(object)
        && !is_closing(machine, release)
        && machine.exists(state, object)
        && let Some(confidence) = confidence_after(super::double_free::doubts(machine, state, release), 2)
    {
        machine.report(state, Claim::new(&RULE, confidence).rooted_in(release), |machine| {
            let message =
                format!("{} is {} after it was freed", machine.quote_base(operand, "a block"), done());
            Report::new(416, message, "the block is no longer allocated").caused_by(release)
        });
    }
}

/// A descriptor's number may still be used, as to take it out of a set.
fn is_closing(machine: &Machine, release: Mark) -> bool {
    let What::Released(by) = machine.event(release).what else { return false };
    machine
        .program
        .library
        .get(&by)
        .and_then(|it| it.releases)
        .is_some_and(|it| it.family == Family::Descriptor)
}
