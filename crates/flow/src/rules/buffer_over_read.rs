use weakspot_ir::{Comparison, Confidence, Kind, Op, Operand, Rule, Severity};
use weakspot_values::library::Returns;

use super::loop_shape::Loop;
use super::{Event, bounds, short_check, untested};
use crate::machine::{Bounds, LibraryCall, Machine, Provenance, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "buffer-over-read",
    summary: "A read goes outside its buffer",
    description: "A read by index, by pointer, in a loop or by a library call lands outside a buffer, which leaks \
        neighbouring memory or crashes. In a function with no caller in sight, a pointer to bytes followed by a \
        length counts as an untrusted buffer of that length. A read is also reported when it goes a little past what the function has \
        tested a struct's length or end for, as is a loop over `strchr(set, *p)` that doesn't stop at the terminator.",
    limits: "The buffer's size, or a test of it, must be in sight, unless an untrusted length or offset is wholly \
        untested. Reading stale bytes inside a buffer, past what was received, isn't reported.",
    advice: "check that the bytes are there before reading them",
    cwes: &[125, 127],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let Event::Access { access, bounds: Bounds::Broken(overrun), .. } = event
        && !access.write
    {
        bounds::report(machine, state, &RULE, if overrun.past_end { 125 } else { 127 }, access, overrun);
    } else if let Event::Access { access, bounds: Bounds::Undecided, .. } | Event::Span { access } = event
        && !access.write
    {
        untested::report_length(machine, state, &RULE, 125, access);
        untested::report_offset(machine, state, &RULE, 125, access);
        short_check::report(machine, state, &RULE, access);
    } else if let Event::Library { call } = event {
        check_skipping(machine, state, call);
    }
}

/// `while (strchr(blanks, *p)) p++;` doesn't stop at the terminator, because `strchr` finds that in any string.
fn check_skipping(machine: &mut Machine, state: &State, call: &LibraryCall) {
    if call.behaviour.returns == Returns::Position
        && let [_, sought] = &call.arguments[..]
        && call.call.arguments[1].ty.kind != Kind::Pointer
        && let Some(character) = sought.sum.as_symbol()
        && machine.provenance(character) == Provenance::Element
        && state.facts.is_zero(&machine.space, &sought.sum) != Some(false)
        && let Some(shape) = Loop::around(machine)
        && shape.ops().filter(|op| matches!(op, Op::Call(_) | Op::Store { .. })).count() == 1
        && !shape.ops().any(|op| matches!(op, Op::Offset { index: Operand::Const(..0), .. }))
        && let Some((exit, test, stays)) = shape.only_exit()
        && (exit.block, Some(test.left), test.right)
            == (machine.site.block, call.call.to.map(Operand::Var), Operand::Const(0))
        && stays == (test.comparison == Comparison::NotEqual)
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
            let message = format!(
                "the loop runs past the end of the text, because `{}` also finds a terminator",
                call.name
            );
            Report::new(125, message, "true for a zero too")
                .advice("test for the terminator first".to_owned())
        });
    }
}
