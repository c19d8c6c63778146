use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::Linear;
use weakspot_values::library::Sender;

use super::Event;
use crate::machine::{Control, Machine, Mark, NULL_PAGE, Role, State, Target};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "untrusted-pointer",
    summary: "Untrusted data is used as an address",
    description: "A pointer that was read in with untrusted bytes, or an untrusted number that nothing limits, is \
        read, written or called through. Whoever supplies it picks the memory.",
    limits: "Any test that narrows the number counts as enough. Addresses from the command line or a device \
        register are the owner's choice. A pointer passed between a program's own threads by a pipe looks the same.",
    advice: "send an index or a handle, and check it against a table",
    cwes: &[822, 123],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Access { access, target, .. } = event else { return };
    let origin = match target {
        Some(target) => loaded_from_input(machine, target),
        None => chosen_by_input(machine, state, &access.pointer.sum),
    };
    if let Some(origin) = origin
        && machine.sender(origin) >= Some(Sender::Stream)
        && machine.guesses_since(state, origin) <= 1
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(origin), |machine| {
            let (cwe, verb) = if access.write { (123, "written") } else { (822, "read") };
            let pointer = machine.quote_base(access.operand, "a pointer");
            let message = format!("{pointer} comes from untrusted data, and is {verb} through");
            Report::new(cwe, message, "it can point anywhere").caused_by(origin)
        });
    }
}

fn loaded_from_input(machine: &Machine, target: &Target) -> Option<Mark> {
    let meaning = machine.meaning(target.object);
    (matches!(meaning.role, Role::Pointer)
        && meaning.control == Control::Opaque
        && meaning.origin != Mark::NONE)
        .then_some(meaning.origin)
}

fn chosen_by_input(machine: &Machine, state: &State, address: &Linear) -> Option<Mark> {
    let origin = machine.input_origin(address)?;
    let range = machine.range(state, address);
    let is_anywhere = range.low < NULL_PAGE && range.high >= i32::MAX.into() && address.common_factor() == 1;
    (is_anywhere && address.constant.abs() < NULL_PAGE && machine.all_free(state, address)).then_some(origin)
}
