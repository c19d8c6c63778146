use weakspot_ir::{Rule, Severity};

use super::{Event, confidence_in};
use crate::machine::{Language, Machine, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "command-injection",
    summary: "Untrusted text reaches a shell",
    description: "Untrusted text becomes part of a command for `system`, `popen` or a vendor's wrapper, and nothing \
        has checked its characters. A `;` or a `$(...)` in it runs another command.",
    limits: "Text counts as safe once the program has tested its characters, compared it whole with a constant, or \
        let code that wasn't scanned judge or rewrite it. Whether that check is enough isn't examined.",
    advice: "run the program with `execv` and separate arguments, or allow only letters, digits and the few signs needed",
    cwes: &[78],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Interpreted { language: Language::Shell, call, origin, .. } = event {
        machine.report(state, Claim::new(&RULE, confidence_in(machine, Some(origin))), |_| {
            let message = format!("untrusted text is part of the command that `{}` runs", call.name);
            Report::new(78, message, "nothing on this path checks its characters").caused_by(origin)
        });
    }
}
