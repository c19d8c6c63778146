use weakspot_ir::{Rule, Severity};

use super::{Event, bounds, untested};
use crate::machine::{Bounds, Machine, State};

pub static RULE: Rule = Rule {
    name: "buffer-over-read",
    summary: "A read goes outside its buffer",
    description: "A read by index, by pointer, in a loop or by a library call lands outside a buffer, which leaks \
        neighbouring memory or crashes. In a function with no caller in sight, a pointer to bytes followed by a \
        length counts as an untrusted buffer of that length.",
    limits: "The buffer's size must be in sight, unless an untrusted length or offset is wholly untested. Reading stale bytes inside a buffer, past what was received, \
        isn't reported.",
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
    }
}
