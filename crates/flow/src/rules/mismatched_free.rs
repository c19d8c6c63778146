use weakspot_ir::{Rule, Severity};
use weakspot_values::library::Family;

use super::{Event, confidence_after};
use crate::machine::{Machine, State, Storage};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "mismatched-free",
    summary: "A resource is released by the wrong function",
    description: "A block from `malloc`, `new`, `new[]` or an operating system's heap is released by another's \
        function, or a stream or a descriptor is closed as the other kind, or freed.",
    limits: "The heaps of operating systems and libraries aren't told from each other, nor is `fclose` from \
        `pclose` or `closedir`.",
    advice: "pair `malloc` with `free`, `new` with `delete`, `new[]` with `delete[]`, and `fopen` with `fclose`",
    cwes: &[762, 404],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Release { call, target, family, .. } = event
        && let Some(object) = machine.object(target.object).copied()
        && let Storage::Resource(made) = object.storage
        && made != family
        && let origin = machine.meaning(target.object).origin
        && let Some(confidence) = confidence_after(machine.guesses_since(state, origin), 1)
    {
        let is_handle = [made, family].iter().any(|it| matches!(it, Family::Stream | Family::Descriptor));
        machine.report(state, Claim::new(&RULE, confidence), |_| {
            let message = format!("what `{}` made is released by `{}`", object.name, call.name);
            Report::new(if is_handle { 404 } else { 762 }, message, "these two aren't a pair")
                .caused_by(origin)
        });
    }
}
