use weakspot_ir::{Confidence, Op, Operand, Rule, Severity};
use weakspot_values::Linear;
use weakspot_values::library::Returns;

use super::{Event, secrets};
use crate::machine::{Fill, LibraryCall, Machine, State, Storage};
use crate::program::GlobalId;
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "hard-coded-secret",
    summary: "A password or a key is a constant of the program",
    description: "A constant reaches a library function as a key or a password, is compared with a password, or is \
        copied into something that is named as a secret. Every device then shares it, and anyone with the firmware can read it.",
    limits: "A key must go to a known function. In a comparison, one side must be named as a secret or come from a \
        getter that was asked for one. Constants that are decoded or combined first aren't seen.",
    advice: "give each device its own secret when it is made, and keep only a salted hash of a password",
    cwes: &[798, 259, 321],
    severity: Severity::High,
};

const LABEL: &str = "the same in every copy of the program";
/// A shorter constant is a marker, such as `x` or `*` in an account's entry.
const SHORTEST: usize = 4;
const PLACEHOLDERS: [&[u8]; 8] =
    [b"disable", b"disabled", b"none", b"null", b"(null)", b"auto", b"true", b"false"];

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let copy = match *event {
        Event::Library { call } => {
            check_use(machine, state, call);
            let copied = call
                .behaviour
                .writes_text
                .and_then(|it| Some((it.to, it.from?)))
                .or(call.behaviour.copies.map(|it| (it.to, it.from)));
            copied.map(|(to, from)| (call.operand(to), call.operand(from)))
        }
        Event::Access { access, .. } if access.write && access.via.is_none() => {
            match machine.op_at(machine.site) {
                Some(
                    &(Op::Store { address: to, value: from, .. }
                    | Op::CopyBytes { target: to, source: from, .. }),
                ) => Some((to, from)),
                _ => None,
            }
        }
        _ => None,
    };
    if let Some((to, Operand::Symbol(symbol))) = copy {
        check_setting(machine, state, to, GlobalId { unit: machine.routine().unit_index, symbol });
    }
}

/// A string literal is put in something that is named as a secret.
fn check_setting(machine: &mut Machine, state: &State, to: Operand, from: GlobalId) {
    let initial = machine.program.data(from).and_then(|data| data.initial.as_ref());
    if let Some(text) = initial.and_then(|it| it.bytes.strip_suffix(b"\0"))
        && machine.program.symbol(from).name.is_empty()
        && could_be_secret(text)
        && !text.contains(&b' ')
        && str::from_utf8(text).is_ok_and(|text| !secrets::names_a_secret(text))
        && let Some(name) =
            secrets::name_of(machine, machine.site, to).filter(|name| secrets::names_a_secret(name))
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
            Report::new(798, format!("`{name}` is set to a constant"), LABEL)
        });
    }
}

fn could_be_secret(text: &[u8]) -> bool {
    // A prefix such as `file:` says where the password is.
    text.len() >= SHORTEST
        && text.iter().any(u8::is_ascii_alphanumeric)
        && !matches!(text.last(), Some(b':' | b'=' | b'$' | b' '))
        && !PLACEHOLDERS.iter().any(|it| it.eq_ignore_ascii_case(text))
}

fn check_use(machine: &mut Machine, state: &State, call: &LibraryCall) {
    for (arguments, cwe, thing) in
        [(&call.behaviour.keys, 321, "key"), (&call.behaviour.passwords, 259, "password")]
    {
        if arguments.iter().any(|&argument| is_constant(machine, state, &call.term(argument).sum)) {
            machine.report(state, Claim::new(&RULE, Confidence::High), |_| {
                let message = format!("the {thing} given to `{}` is a constant", call.name);
                Report::new(cwe, message, LABEL)
            });
        }
    }
    if call.behaviour.returns == Returns::Order && compares_password(machine, state, call) {
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
            let message = format!("`{}` compares a password with a constant", call.name);
            Report::new(259, message, LABEL)
        });
    }
}

fn is_constant(machine: &Machine, state: &State, pointer: &Linear) -> bool {
    let Some(target) = machine.target(pointer) else { return false };
    let Some(start) = target.offset.as_constant() else { return false };
    let cells = state.contents(target.object).into_iter().flat_map(|contents| &contents.cells);
    let stored: Vec<_> =
        cells.filter(|cell| !cell.loaded && (cell.slope != 0 || i128::from(cell.offset) >= start)).collect();
    match machine.fill_at(state, &target, SHORTEST as i128) {
        // A global that is all zeros is filled in later.
        Fill::Initial { global, .. } if stored.is_empty() => {
            let initial = machine.program.data(global).and_then(|data| data.initial.as_ref());
            initial.is_some_and(|it| it.bytes.iter().filter(|&&byte| byte != 0).count() >= SHORTEST)
        }
        // A small array is set element by element.
        _ => {
            let numbers: Option<Vec<_>> =
                stored.iter().map(|cell| machine.sum(cell.value).as_constant()).collect();
            let bytes: usize = stored.iter().map(|cell| usize::from(cell.size)).sum();
            machine.storage(target.object) == Some(Storage::Stack)
                && stored.iter().any(|cell| i128::from(cell.offset) == start)
                && bytes >= 2 * SHORTEST
                && numbers.is_some_and(|numbers| numbers.iter().any(|&number| number != 0))
        }
    }
}

fn compares_password(machine: &Machine, state: &State, call: &LibraryCall) -> bool {
    let literal = |side: usize| machine.literal_at(state, &call.arguments.get(side)?.sum);
    let ((Some(text), None) | (None, Some(text))) = (literal(0), literal(1)) else { return false };

    // `KEY_PASSWORD = "password"` names a setting.
    let is_label = |side| literal(side).is_some() && str::from_utf8(text).is_ok_and(secrets::names_a_secret);
    could_be_secret(text)
        && (0..call.arguments.len().min(2))
            .any(|side| !is_label(side) && secrets::is_secret(machine, state, &call.given(side)))
}
