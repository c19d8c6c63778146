use weakspot_ir::{Confidence, Op, Origin, Rule, Severity};

use super::Event;
use crate::machine::{Basis, Bounds, Machine, State, Storage};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "type-confusion",
    summary: "A variable is accessed as a type that it doesn't have",
    description: "A pointer to a small variable is cast, often by way of `void *`, and then read or written as a \
        wider type, or as a struct that the variable is too small to be.",
    limits: "Only in source, and only where the sizes give it away. Two types of one size, the wrong member of a \
        union, and a wrong cast between classes aren't seen.",
    advice: "access the variable by its own type, and convert the value instead of the pointer",
    cwes: &[843, 588],
    severity: Severity::High,
};

/// Anything larger is a buffer, and its overrun an overflow.
const LARGEST_SCALAR: i128 = 8;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Access { access, bounds: Bounds::Broken(overrun), .. } = event
        && let buffer = overrun.buffer
        && overrun.basis == Basis::Certain
        && overrun.past_end
        && access.via.is_none()
        && !buffer.is_member
        && matches!(buffer.storage, Some(Storage::Stack | Storage::Global { .. }))
        && machine.routine().unit.origin == Origin::Source
        && let Some(capacity @ ..=LARGEST_SCALAR) = buffer.capacity.as_constant()
        && let Some(size @ ..=LARGEST_SCALAR) = access.size.sum.as_constant()
    {
        let (cwe, kind) = match machine.definition(machine.site, access.operand) {
            Some((_, Op::Field { name, offset: Some(offset), .. }))
                if buffer.start == i128::from(*offset).into() =>
            {
                (588, format!("a struct with the member `{name}`"))
            }
            _ if buffer.start == 0.into() => (843, format!("a type of {size} bytes")),
            _ => return,
        };
        machine.report(state, Claim::new(&RULE, Confidence::High), |_| {
            let message = format!("{capacity}-byte `{}` is accessed as {kind}", buffer.name);
            Report::new(cwe, message, "this goes past the variable's end")
        });
    }
}
