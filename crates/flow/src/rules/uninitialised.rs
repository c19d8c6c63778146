use weakspot_ir::{Confidence, Op, Origin, Rule, Severity};

use super::Event;
use crate::machine::{Machine, State, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "uninitialised",
    summary: "A value is used before it is set",
    description: "A path tests, computes with or passes on a local variable, a member, an array element or a part \
        of a fresh heap block that nothing has written.",
    limits: "Memory whose address went to code that wasn't scanned counts as set. A path that depends on tests of \
        values from such code is not reported, unless it ends in freeing the variable. Copying an unset value isn't a use.",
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
    let is_variable =
        matches!(machine.op_at(machine.event(origin).site), Some(Op::Declare { .. })) && machine.depth() == 0;
    if !state.speculative && (guesses == 0 || is_variable) {
        // A failure jumps to the clean-up from wherever it happens, so any path there is taken to be possible.
        let is_freed = matches!(machine.op_at(machine.site), Some(Op::Call(call)) if machine.program.releases(machine.routine(), call))
            && machine.routine().unit.origin == Origin::Source
            && !is_conditional(machine);
        // A callee that was to set it has failed, or has taken a way that its caller may know it never takes.
        let has_called = || {
            machine
                .history(state.trail)
                .take_while(|it| it.0 > origin)
                .any(|it| matches!(it.1.what, What::Leave))
        };
        let is_output =
            !is_variable && guesses == 0 && machine.routine().unit.origin == Origin::Source && has_called();
        let claim = if is_freed && guesses > 0 || is_output {
            Claim::new(&RULE, Confidence::Medium)
        } else {
            Claim::after(&RULE, guesses, 0)
        };
        machine.report(state, claim.rooted_in(origin), |machine| {
            let (cwe, thing) = match machine.event(origin).what {
                What::Declared(name) if !name.is_empty() => (457, format!("`{name}`")),
                What::Allocated(by) => (908, format!("memory from `{by}`")),
                _ => (457, "a value".to_owned()),
            };
            Report::new(
                cwe,
                format!("{thing} is used before it is set"),
                "nothing on this path has written it",
            )
            .caused_by(origin)
        });
    }
}

/// Whether only one edge leads to the running block, so that a test may be what keeps other paths from it.
fn is_conditional(machine: &Machine) -> bool {
    !machine.routine().joins[machine.site.block as usize]
}
