//! Which values are secrets: those named so, those used as keys or passwords, and their copies.

use weakspot_ir::{Name, Op, Operand};
use weakspot_values::Linear;
use weakspot_values::library::Returns;

use super::Event;
use crate::machine::{Given, LibraryCall, Machine, Mark, Site, State, Topic};

const PASSWORDS: [&str; 7] = ["password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw"];
const KEYS: [&str; 5] = ["secret", "psk", "apikey", "privkey", "appkey"];
/// Keys and tokens are of many sorts, and these are the secret ones.
const SECRET_SORTS: [&str; 10] =
    ["api", "private", "secret", "aes", "session", "master", "enc", "encryption", "auth", "access"];
/// Words that follow what a variable holds without changing it.
const HOLDERS: [&str; 6] = ["buf", "buffer", "str", "string", "text", "value"];
/// Words that say that it is no longer the secret itself.
const DISGUISES: [&str; 6] = ["hash", "crypt", "mask", "digest", "pw_", "sp_"];

/// What stands before `word`, if the name ends in it, in any of the usual styles.
fn before_word<'n>(name: &'n str, word: &str) -> Option<&'n str> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(word.len())?)?;
    let runs_on = || start.ends_with(|it: char| it.is_ascii_alphabetic()) && word.len() <= 4;
    let is_capitalised =
        || end.starts_with(|it: char| it.is_ascii_uppercase()) && !start.ends_with(char::is_uppercase);
    (end.eq_ignore_ascii_case(word) && (!runs_on() || is_capitalised())).then_some(start)
}

/// Whether the name says that it holds one of these things.
pub fn is_named_for(name: &str, things: &[&str]) -> bool {
    let trimmed = |name| str::trim_end_matches(name, |it: char| it == '_' || it.is_ascii_digit());
    let name = trimmed(name);
    let name = HOLDERS.iter().find_map(|word| before_word(name, word)).map_or(name, trimmed);
    things.iter().any(|word| before_word(name, word).is_some())
}

pub fn names_a_secret(name: &str) -> bool {
    // By itself, `pwd` is a folder or an account.
    let sort = ["key", "token"].iter().find_map(|word| before_word(name, word));
    let is_named = is_named_for(name, &PASSWORDS)
        || is_named_for(name, &KEYS)
        || sort.is_some_and(|sort| is_named_for(sort, &SECRET_SORTS));
    is_named && !name.eq_ignore_ascii_case("pwd") && {
        let name = name.to_ascii_lowercase();
        !DISGUISES.iter().any(|word| name.contains(word))
    }
}

/// The variable, the array or the member that an operand is, or points into.
pub fn name_of(machine: &Machine, mut site: Site, mut operand: Operand) -> Option<Name> {
    let routine = machine.program.routine(site.routine);
    loop {
        match operand {
            Operand::Const(_) => return None,
            Operand::Slot(slot) => return Some(routine.function.slots[slot.0 as usize].name),
            Operand::Symbol(symbol) => return Some(routine.unit.symbols[symbol.0 as usize].name),
            Operand::Var(var) if let Some(name) = routine.function.variables[var.0 as usize].name => {
                return Some(name);
            }
            Operand::Var(_) => {}
        }
        (site, operand) = match machine.definition(site, operand)? {
            (_, &Op::Field { name, .. }) => return Some(name),
            (at, &(Op::Copy { from, .. } | Op::Convert { from, .. })) => (at, from),
            (at, &(Op::Offset { base: from, .. } | Op::Load { address: from, .. })) => (at, from),
            _ => return None,
        };
    }
}

/// Where a secret was put at the pointer, if it is still there.
pub fn arrival(machine: &Machine, state: &State, pointer: &Linear) -> Option<Mark> {
    let latest = |topic| machine.recall(state, topic, |subject| subject == pointer);
    latest(Topic::Secret).filter(|&put| latest(Topic::Replaced) < Some(put))
}

/// Whether the argument points to a secret.
pub fn is_secret(machine: &Machine, state: &State, given: &Given) -> bool {
    let pointer = &given.term.sum;
    let declared = || machine.object(machine.base_of(pointer)?).map(|object| object.name);
    name_of(machine, given.site, given.argument.value).is_some_and(|name| names_a_secret(&name))
        || arrival(machine, state, pointer).is_some()
        || given.site.routine != machine.root && declared().is_some_and(|name| names_a_secret(&name))
}

/// The strings and the bytes that a call takes in.
pub fn inputs(call: &LibraryCall) -> impl Iterator<Item = Given> {
    let behaviour = call.behaviour;
    let sources = [
        behaviour.copies.map(|it| it.from),
        behaviour.writes_text.and_then(|it| it.from),
        behaviour.allocates.and_then(|it| it.text_of),
    ];
    let read = behaviour.texts.iter().copied().chain(behaviour.reads.iter().map(|it| it.from));
    let printed = call.fields().filter(|field| field.0.conversion == b's' && behaviour.scans.is_none());
    read.chain(sources.into_iter().flatten())
        .map(|it| call.given(it.index()))
        .chain(printed.flat_map(|field| field.1))
}

/// Remembers the secrets that no name shows.
#[inline]
pub fn track(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Done { call, result, buffer } = event else { return };
    let behaviour = call.behaviour;
    let secrets = behaviour.keys.iter().chain(&behaviour.passwords).map(|&argument| call.term(argument).sum);
    for secret in secrets.filter(|secret| !secret.symbols().is_empty()) {
        machine.remember(state, Topic::Secret, secret);
    }
    let asks_for_secret = || {
        let mut names =
            call.arguments.iter().filter_map(|it| str::from_utf8(machine.literal_at(state, &it.sum)?).ok());
        names.next().is_some_and(names_a_secret)
    };
    let is_getter = matches!(behaviour.returns, Returns::InputText | Returns::InputTextOrNull);
    if behaviour.returns == Returns::Password || is_getter && asks_for_secret() {
        machine.remember(state, Topic::Secret, result.sum);
    } else if behaviour.writes.is_none()
        && !buffer.sum.symbols().is_empty()
        && inputs(call).any(|given| is_secret(machine, state, &given))
    {
        machine.remember(state, Topic::Secret, buffer.sum);
    } else if behaviour.writes_text.is_none_or(|it| !it.append)
        && arrival(machine, state, &buffer.sum).is_some()
    {
        machine.remember(state, Topic::Replaced, buffer.sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_secrets_from_their_neighbours() {
        for name in [
            "password",
            "WIFI_PASS",
            "adminPwd",
            "psk_buf",
            "newpassword2",
            "clientSecret_",
            "aes_key",
            "authToken",
        ] {
            assert!(names_a_secret(name), "{name}");
        }
        for name in [
            "bypass",
            "public_key",
            "token",
            "COMPASS",
            "pwd",
            "password_file",
            "passwordLength",
            "hashed_password",
            "é",
        ] {
            assert!(!names_a_secret(name), "{name}");
        }
    }
}
