use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::Linear;
use weakspot_values::library::Sender;

use super::Event;
use crate::machine::{Fill, Language, LibraryCall, Machine, State, Topic};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "path-traversal",
    summary: "Untrusted text picks the file to open",
    description: "Untrusted text is put after a folder's name, or text from the network is the whole path, and the \
        file is opened, changed or removed. Nothing has looked for `..` or `/`, so any file can be named.",
    limits: "The command line, and a whole path from a file or the environment, count as the user's own choice. \
        Any search of the text for `..` or `/` counts as enough.",
    advice: "reject names that hold `..` or `/`, or resolve the path with `realpath` and check its folder",
    cwes: &[22, 23, 36],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Done { call, buffer, .. }
            if !buffer.sum.symbols().is_empty() && joins(machine, state, call, &buffer.sum) =>
        {
            machine.remember(state, Topic::Joined, buffer.sum);
        }
        Event::Interpreted { language: Language::Path, call, operand, origin } => {
            let named = call.behaviour.paths.iter().find(|&&path| call.operand(path) == operand);
            let Some(path) = named.map(|&path| call.term(path).sum) else { return };
            let joined = machine.recall_object(state, Topic::Joined, &path);
            let start = machine.target(&path).map(|start| machine.fill_at(state, &start, 1));
            let (cwe, label) = match machine.sender(origin) {
                None | Some(Sender::Kernel | Sender::Operator) => return,
                _ if joined.is_some() || matches!(start, Some(Fill::Initial { .. })) => {
                    (23, "`../` in it leads out of the folder")
                }
                Some(Sender::Network) => (36, "it can name any file"),
                _ => return,
            };
            let confidence = if machine.sender(origin) == Some(Sender::Network) {
                Confidence::High
            } else {
                Confidence::Medium
            };
            machine.report(state, Claim::new(&RULE, confidence).rooted_in(origin), |_| {
                let message = format!("untrusted text is part of the path given to `{}`", call.name);
                joined.into_iter().fold(Report::new(cwe, message, label).caused_by(origin), Report::caused_by)
            });
        }
        _ => {}
    }
}

/// Whether the call appends a slash to a trusted path, or formats untrusted text after one.
fn joins(machine: &Machine, state: &State, call: &LibraryCall, buffer: &Linear) -> bool {
    if let Some(appended) = call.behaviour.writes_text.filter(|it| it.append).and_then(|it| it.from) {
        let is_slash =
            machine.literal_at(state, &call.term(appended).sum).is_some_and(|it| it.ends_with(b"/"));
        return is_slash && !machine.holds_input(state, buffer);
    }
    // The names of the kernel's files come from the kernel.
    call.format.as_ref().is_some_and(|it| !it.starts_with(b"/proc/") && !it.starts_with(b"/sys/"))
        && machine.holds_input(state, buffer)
        && call.fields().skip_while(|field| !field.0.literal.contains(&b'/')).any(|(directive, value)| {
            directive.conversion == b's' && value.is_some_and(|it| machine.holds_input(state, &it.term.sum))
        })
}
