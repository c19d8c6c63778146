use weakspot_ir::{Kind, Origin, Rule, Severity};
use weakspot_values::Sym;

use super::{Event, confidence_after};
use crate::machine::{Machine, State, Storage};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "returned-stack-address",
    summary: "A local variable's address outlives its function",
    description: "A function returns a pointer into one of its own local variables, or leaves such a pointer \
        behind and its caller then uses it. The next call overwrites that memory.",
    limits: "Only in source. A variable counts as alive until its function returns, even after its block has ended.",
    advice: "let the caller pass the buffer in, or allocate it",
    cwes: &[562],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Return if machine.depth() == 0 && machine.routine().function.returns.kind == Kind::Pointer => {
            let local = machine.base_of(&machine.sum(state.returned));
            if let Some(local) = local.filter(|&it| machine.storage(it) == Some(Storage::Stack)) {
                report(machine, state, local, |name| {
                    format!("the address of the local `{name}` is returned")
                });
            }
        }
        // A returned address is reported where it is returned.
        Event::Access { target: Some(target), .. }
            if machine.storage(target.object) == Some(Storage::Expired)
                && state.contents(target.object).is_none() =>
        {
            report(machine, state, target.object, |name| {
                format!("`{name}` is used after its function has returned")
            });
        }
        _ => {}
    }
}

fn report(machine: &mut Machine, state: &State, local: Sym, message: impl Fn(&str) -> String) {
    let origin = machine.meaning(local).origin;
    // A struct that is returned by value travels in a temporary.
    let name = machine.object(local).map(|object| object.name).filter(|name| name != "temporary");
    let confidence = confidence_after(machine.guesses_since(state, origin), 2);
    if let Some((name, confidence)) =
        name.zip(confidence).filter(|_| machine.routine().unit.origin == Origin::Source)
    {
        machine.report(state, Claim::new(&RULE, confidence), |_| {
            Report::new(562, message(&name), "that memory is no longer the variable's").caused_by(origin)
        });
    }
}
