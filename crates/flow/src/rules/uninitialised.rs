use weakspot_ir::{Op, Rule, Severity};

use super::Event;
use crate::machine::{Machine, State, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "uninitialised",
    summary: "A value is used before it is set",
    description: "A path tests, computes with or passes on a local variable, a member, an array element or a part \
        of a fresh heap block that nothing has written.",
    limits: "Memory whose address went to code that wasn't scanned counts as set. A path that depends on tests of \
        values from such code is not reported. Copying an unset value isn't a use.",
    advice: "give it a value where it is declared, such as `= 0` or `= {0}`",
    cwes: &[457, 908],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Undefined { symbol } = event else { return };
    let origin = machine.meaning(symbol).origin;
    let guesses = machine.guesses_since(state, origin);
    // Memory may have been written by a callee, on a path that was dropped.
    let is_variable = matches!(machine.op_at(machine.event(origin).site), Some(Op::Declare { .. })) && machine.depth() == 0;
    if !state.speculative && (guesses == 0 || is_variable) {
        machine.report(state, Claim::after(&RULE, guesses, 0).rooted_in(origin), |machine| {
            let (cwe, thing) = match machine.event(origin).what {
                What::Declared(name) if !name.is_empty() => (457, format!("`{name}`")),
                What::Allocated(by) => (908, format!("memory from `{by}`")),
                _ => (457, "a value".to_owned()),
            };
            Report::new(cwe, format!("{thing} is used before it is set"), "nothing on this path has written it").caused_by(origin)
        });
    }
}
