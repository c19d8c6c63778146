use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::library::Sender;

use super::Event;
use crate::machine::{Control, Machine, Role, State, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "reachable-assertion",
    summary: "Untrusted data can fail an assertion",
    description: "An assertion tests untrusted data that nothing has checked before. Whoever supplies it can stop \
        the program, and a build with `NDEBUG` has no check at all.",
    limits: "An assertion on a function's own arguments, with no caller in sight, counts as its contract. So does \
        one that also depends on a value from code that wasn't scanned.",
    advice: "test the data with `if`, and return an error",
    cwes: &[617],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let Event::Library { call } = event
        && call.behaviour.assertion
        && !state.speculative
        && let test = *machine.event(state.trail)
        && let What::Decision { to, guess: false, subject } = test.what
        && (test.site.routine, to) == (machine.site.routine, machine.site.block)
        && let meaning = *machine.meaning(subject)
        && meaning.control == Control::Input
        && machine
            .sender(meaning.origin)
            .map_or(matches!(meaning.role, Role::Byte { .. }), |it| it >= Sender::Stream)
        && machine.guesses_since(state, meaning.origin) <= u32::from(machine.depth() == 0)
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(meaning.origin), |_| {
            Report::new(617, "untrusted data can fail this assertion".to_owned(), "the program stops here")
                .about(subject)
        });
    }
}
