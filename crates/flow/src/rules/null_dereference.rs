use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::Marks;
use weakspot_values::library::Family;

use super::{Event, zero_test};
use crate::machine::{Access, Control, Machine, State, Storage, Target, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "null-dereference",
    summary: "A pointer that can be null is used",
    description: "A path reads or writes through a pointer that the program set to null, that it has just tested \
        and found null, or that comes unchecked from a function that can fail, such as `malloc`, `fopen`, `getenv` \
        or `strchr` on untrusted text.",
    limits: "A pointer from code that wasn't scanned is taken to be valid. A path that depends on tests of \
        such values is not reported.",
    advice: "test the pointer, and leave before using it if it is null",
    cwes: &[476, 690],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Access { access, target, .. } = event else { return };
    match target {
        Some(target) if state.facts.range_of(&machine.space, target.object).low > 0 => {}
        _ if machine.range(state, &access.size.sum).low <= 0
            && !machine.can_exceed(state, &access.size.sum, 0) => {}
        Some(target) => check_object(machine, state, access, target),
        None if machine.is_null(state, &access.pointer) => {
            let origin = access.pointer.note;
            let (since, event) = (machine.guesses_since(state, origin), machine.event(origin));
            let claim = match event.what {
                // Chance decides whether a library function fails, so unrelated tests can't rule that out.
                What::Null(Some(_)) => Claim::after(&RULE, since + u32::from(machine.presumes()), 2),
                _ if state.speculative => return,
                _ if state.guesses == 0 => Claim::after(&RULE, 0, 0),
                _ if machine.depth() > 0 => return,
                // Many functions return null only when they are misused, and their callers know it.
                _ if event.site.routine != machine.root
                    && !machine.should_check(machine.location(event.site).function) =>
                {
                    return;
                }
                _ => Claim::after(&RULE, since + state.guesses.min(2), 1),
            };
            machine.report(state, claim.rooted_in(origin), |machine| {
                describe(machine, access, 476, "is null").caused_by(origin)
            });
        }
        None => {}
    }
}

fn check_object(machine: &mut Machine, state: &State, access: &Access, target: &Target) {
    let (object, range) = (target.object, state.facts.range_of(&machine.space, target.object));
    let meaning = *machine.meaning(object);
    let can_fail = meaning.control == Control::Outcome;
    if range.single() == Some(0) {
        let Some(test) = zero_test(machine, state, object) else {
            // A wrapper has seen the failure and passed it on, to a caller that is the odd one out.
            let wrapper = machine.location(machine.event(meaning.origin).site).function;
            if can_fail && machine.depth() == 0 && machine.should_check(wrapper) {
                machine.report(
                    state,
                    Claim::new(&RULE, Confidence::Medium).rooted_in(meaning.origin),
                    |machine| {
                        describe(machine, access, 690, "is null when the call fails")
                            .caused_by(meaning.origin)
                            .severity(Severity::Low)
                    },
                );
            }
            return;
        };
        // The test itself is a guess, but one that the program's author thought possible.
        let guesses = machine.guesses_since(state, test).saturating_sub(u32::from(!can_fail));
        if guesses == 0 && (can_fail || machine.event(test).site.routine == machine.root) {
            let claim = Claim::new(&RULE, if can_fail { Confidence::High } else { Confidence::Medium })
                .rooted_in(test);
            machine.report(state, claim, |machine| {
                describe(machine, access, 476, "was found to be null").caused_by(test)
            });
        }
    } else if can_fail
        && range.contains(0)
        && !state.facts.marks(object).has(Marks::GUARDED)
        && (!state.speculative || machine.depth() == 0 && machine.guesses_since(state, meaning.origin) == 0)
    {
        let is_memory =
            matches!(machine.storage(object), Some(Storage::Resource(family)) if family != Family::Stream);
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(meaning.origin), |machine| {
            let habit = matches!(machine.event(meaning.origin).what, What::Fallible(_));
            let fact =
                if habit { "may be null, as other callers expect" } else { "is null when the call fails" };
            let report = describe(machine, access, 690, fact).caused_by(meaning.origin);
            if is_memory { report.severity(Severity::Low) } else { report }
        });
    }
}

fn describe(machine: &Machine, access: &Access, cwe: u16, fact: &str) -> Report {
    let pointer = machine.quote_base(access.operand, "a pointer");
    let message = match access.via {
        Some(function) => format!("{pointer} {fact}, and is passed to `{function}`"),
        None => format!("{pointer} {fact}, and is {} through", if access.write { "written" } else { "read" }),
    };
    Report::new(cwe, message, "null on this path")
}
