use weakspot_ir::{Confidence, Kind, Rule, Severity};
use weakspot_values::library::Audience;

use super::{Event, secrets};
use crate::machine::{Amount, LibraryCall, Machine, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "secret-exposure",
    summary: "A password or a key is logged, or sent without encryption",
    description: "A secret, or a buffer that it was copied or formatted into, goes to a log, the console or a plain \
        socket. A secret is what is named as one, what a getter gave when asked for one, or what the program uses \
        as a key or a password.",
    limits: "A secret with another name isn't known until it is used as one. Writes to files, and to descriptors \
        with `write`, aren't reported. Whether the log is a debug build's only isn't examined.",
    advice: "leave the secret out of the message, and send it only over TLS",
    cwes: &[200, 319, 532],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    secrets::track(machine, state, event);
    let &Event::Library { call } = event else { return };
    let (cwe, verb, label) = match call.behaviour.shows {
        Some(Audience::Network) => (319, "sent in clear", "anyone on the way can read it"),
        Some(Audience::Stream) if !is_given_stderr(machine, call) => return,
        Some(_) => (532, "logged", "anyone who reads the log gets it"),
        None => return,
    };
    // A function with no format shows whatever else it is given.
    let rest =
        call.values().filter(|it| call.behaviour.format.is_none() && it.argument.ty.kind == Kind::Pointer);
    let hexadecimal =
        call.fields().filter(|field| field.0.radix() == Some(16) && field.0.width == Amount::Fixed(2));
    let dumped = hexadecimal.flat_map(|field| field.1);
    let is_secret = |given: &_| secrets::is_secret(machine, state, given);
    // What a constant says is no more secret in a log than in the program.
    let mut shown = secrets::inputs(call).chain(rest).chain(dumped).filter(is_secret);
    let Some(secret) = shown.find(|it| machine.literal_at(state, &it.term.sum).is_none()) else { return };
    machine.report(state, Claim::new(&RULE, Confidence::Medium).at(secret.site), |machine| {
        let name = secrets::name_of(machine, secret.site, secret.argument.value).filter(|it| !it.is_empty());
        let subject = name.map_or("a secret".to_owned(), |name| format!("the secret in `{name}`"));
        let copied = secrets::arrival(machine, state, &secret.term.sum);
        copied.into_iter().fold(
            Report::new(cwe, format!("{subject} is {verb} by `{}`", call.name), label),
            Report::caused_by,
        )
    });
}

fn is_given_stderr(machine: &Machine, call: &LibraryCall) -> bool {
    let mut streams = call.call.arguments.iter().take(call.behaviour.arity);
    streams.any(|it| secrets::name_of(machine, call.site, it.value).is_some_and(|name| name == "stderr"))
}
