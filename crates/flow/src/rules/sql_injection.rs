use weakspot_ir::{Rule, Severity};

use super::{Event, confidence_in};
use crate::machine::{Language, Machine, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "sql-injection",
    summary: "Untrusted text becomes part of an SQL statement",
    description: "Untrusted text is copied or formatted into a statement for SQLite, MySQL, PostgreSQL or ODBC, and \
        nothing has escaped it or checked its characters. A quote in it changes what the statement does.",
    limits: "Text counts as safe once the program has looked for quotes in it, or let code that wasn't scanned \
        judge or rewrite it.",
    advice: "prepare the statement with `?` in the value's place, and bind the text to it",
    cwes: &[89],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Interpreted { language: Language::Query, call, origin, .. } = event {
        machine.report(state, Claim::new(&RULE, confidence_in(machine, Some(origin))), |_| {
            let message = format!("untrusted text is part of the statement given to `{}`", call.name);
            Report::new(89, message, "nothing on this path escapes its quotes").caused_by(origin)
        });
    }
}
