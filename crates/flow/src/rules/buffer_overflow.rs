use weakspot_ir::{Rule, Severity};

use super::{Event, bounds, unlimited, untested};
use crate::machine::{Bounds, Machine, State, Storage};

pub static RULE: Rule = Rule {
    name: "buffer-overflow",
    summary: "A write goes outside its buffer",
    description: "A write by index, by pointer, in a loop or by a library call lands outside a stack, heap or \
        global buffer, or outside an array inside a struct. It is reported when it always does so on some path, \
        when untrusted data or a loop's count can make it, or when the program's own test is off by one. So is a \
        copy or a loop that fills an array of fixed size by a length that nothing in the function tests.",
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
    }
}
