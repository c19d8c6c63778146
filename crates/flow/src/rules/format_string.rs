use weakspot_ir::{Rule, Severity};

use super::{Event, confidence_in};
use crate::machine::{Language, Machine, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "format-string",
    summary: "Untrusted text is used as a format",
    description: "Untrusted text reaches the format argument of `printf` or one of its kin, directly or through \
        the program's own logging functions. With `%s` and `%n` in it, it reads and writes memory.",
    limits: "Text that the program has searched for `%`, or checked character by character, counts as safe.",
    advice: "pass the text as an argument to a fixed format, such as `\"%s\"`",
    cwes: &[134],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Interpreted { language: Language::Format, call, operand, origin } = event else { return };
    // A variadic function that passes its format on is as `printf` is: the fault is its caller's.
    let calls: Vec<_> = machine.calls().collect();
    let forwards = |routine| call.behaviour.va_list && machine.program.routine(routine).function.variadic;
    let wrapper = calls.into_iter().rfind(|call| forwards(call.1));
    let claim = Claim::new(&RULE, confidence_in(machine, Some(origin)));
    machine.report(state, wrapper.map_or(claim, |(site, _)| claim.at(site)), |machine| {
        let (text, function) = match wrapper {
            Some((_, wrapper)) => ("text".to_owned(), machine.program.routine(wrapper).function.name),
            None => (machine.quote(operand, "text"), call.name),
        };
        Report::new(134, format!("untrusted {text} is the format of `{function}`"), "any `%` in it is obeyed")
            .caused_by(origin)
    });
}
