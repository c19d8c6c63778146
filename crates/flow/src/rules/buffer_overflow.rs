use weakspot_ir::{Confidence, Origin, Rule, Severity};
use weakspot_values::library::WritesText;

use super::{Event, bounds, unlimited, untested};
use crate::machine::{Bounds, LibraryCall, Machine, State, Storage};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "buffer-overflow",
    summary: "A write goes outside its buffer",
    description: "A write by index, by pointer, in a loop or by a library call lands outside a stack, heap or \
        global buffer, or outside an array inside a struct. It is reported when it always does so on some path, \
        when untrusted data or a loop's count can make it, or when the program's own test is off by one. So is a \
        copy or a loop that fills an array of fixed size by a length that nothing in the function tests, and \
        `strncat` when its count is the buffer's whole size.",
    limits: "The buffer's size must be in sight, unless an untrusted length or offset is wholly untested. An index or a \
        string from code that wasn't scanned is taken to be harmless, as is a length that is tested in any way. In \
        machine code, an overflow that stays inside one struct or one stack object isn't seen.",
    advice: "check the index or the length against the buffer's size before the write",
    cwes: &[787, 121, 122, 124],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let Event::Access { access, bounds: Bounds::Broken(overrun), .. } = event
        && access.write
    {
        let cwe = match overrun.buffer.storage {
            _ if !overrun.past_end => 124,
            Some(Storage::Stack | Storage::Expired) => 121,
            Some(Storage::Resource(_)) => 122,
            _ => 787,
        };
        bounds::report(machine, state, &RULE, cwe, access, overrun);
    } else if let Event::Access { access, bounds: Bounds::Undecided, buffer, .. } = event
        && access.write
    {
        buffer.iter().for_each(|buffer| unlimited::report(machine, state, &RULE, access, buffer));
        untested::report_length(machine, state, &RULE, 787, access);
        untested::report_offset(machine, state, &RULE, 787, access);
    } else if let Event::Index { base, symbol, .. } = *event {
        untested::report_count(machine, state, &RULE, base, symbol);
    } else if let Event::Library { call } = event {
        check_appending(machine, state, call);
    }
}

/// `strncat`'s count is of the characters that it adds, so the buffer's whole size is never a limit.
fn check_appending(machine: &mut Machine, state: &State, call: &LibraryCall) {
    if let Some(WritesText { to, from: Some(from), count: Some(count), append: true, .. }) =
        call.behaviour.writes_text
        && let Some(target) = machine.locate(state, &call.term(to))
        && let Some(buffer) = machine.buffers(state, &call.term(to), &target).next()
        && call.term(count).sum == buffer.capacity
        && machine
            .locate(state, &call.term(from))
            .is_some_and(|text| machine.size_of(state, text.object).is_none())
        && machine.routine().unit.origin == Origin::Source
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
            let message =
                format!("`{}` may add all of the size of `{}` to what that holds", call.name, buffer.name);
            Report::new(
                787,
                message,
                "the count leaves no room for the text that is there, or for the terminator",
            )
            .advice("give it the size, less the present length, less one".to_owned())
        });
    }
}
