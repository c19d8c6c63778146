use weakspot_ir::{Confidence, Name, Op, Operand, Rule, Severity, Terminator};
use weakspot_values::Linear;
use weakspot_values::library::Returns;

use super::{Event, secrets};
use crate::machine::{LibraryCall, Machine, Mark, Site, State, Topic};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "weak-randomness",
    summary: "A key, a token or a nonce is made from predictable numbers",
    description: "A number from `rand`, `random` or a like generator reaches a key, a password, a salt or an \
        initialisation vector, or is stored in something that is named as a secret, a token or a nonce. A few \
        outputs, or the time that it was seeded, give away the rest.",
    limits: "The name counts only where the number is stored in the statements right after the call. A program's \
        own generators aren't known.",
    advice: "take the bytes from `getrandom`, the chip's generator, or the TLS library's seeded one",
    cwes: &[338],
    severity: Severity::Medium,
};

const UNGUESSABLES: [&str; 8] =
    ["token", "nonce", "salt", "iv", "session_id", "sessionid", "otp", "challenge"];

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Done { call, result, .. } if call.behaviour.returns == Returns::Random => {
            machine.remember(state, Topic::Random, result.sum);
            if machine.is_first_look(RULE.name)
                && let Some(name) = destination(machine, call)
            {
                machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
                    Report::new(
                        338,
                        format!("`{name}` is made from the numbers of `{}`", call.name),
                        "these can be predicted",
                    )
                });
            }
        }
        Event::Library { call } => {
            let lists = [&call.behaviour.keys, &call.behaviour.passwords, &call.behaviour.nonces];
            let mut secrets = lists.into_iter().flatten();
            if let Some(drawn) = secrets.find_map(|&it| drawn_into(machine, state, &call.term(it).sum)) {
                let claim = Claim::new(&RULE, Confidence::High).at(machine.event(drawn).site);
                let used = machine.note(state, crate::machine::What::Used);
                machine.report(state, claim, |_| {
                    let message = format!("a secret for `{}` is made from predictable numbers", call.name);
                    Report::new(338, message, "these can be predicted").caused_by(used)
                });
            }
        }
        _ => {}
    }
}

/// Where a number was drawn that the object holds.
fn drawn_into(machine: &Machine, state: &State, pointer: &Linear) -> Option<Mark> {
    let cells = &state.contents(machine.base_of(pointer)?)?.cells;
    let mut symbols = cells.iter().flat_map(|cell| machine.ancestry(&machine.sum(cell.value)));
    symbols.find_map(|symbol| machine.recall(state, Topic::Random, |drawn| drawn.as_symbol() == Some(symbol)))
}

fn is_unguessable(name: &Name) -> bool {
    secrets::names_a_secret(name) || secrets::is_named_for(name, &UNGUESSABLES)
}

/// What the rest of the block makes from the call's result, if its name says that it must not be guessed.
fn destination(machine: &Machine, call: &LibraryCall) -> Option<Name> {
    let function = machine.routine().function;
    let block = &function.blocks[call.site.block as usize];
    let mut derived = vec![Operand::Var(call.call.to?)];
    for (index, instruction) in (0..).zip(&block.instructions).skip(call.site.index as usize + 1) {
        let mut flows = false;
        instruction.op.operands(|operand| flows |= derived.contains(operand));
        let target = instruction.op.target().map(Operand::Var);
        derived.retain(|&operand| Some(operand) != target);
        derived.extend(target.filter(|_| flows));
        let name_of = |operand| secrets::name_of(machine, Site { index, ..call.site }, operand);
        let named = match &instruction.op {
            &Op::Store { address, value, ty } if derived.contains(&value) => name_of(address)
                .filter(|name| is_unguessable(name) || ty.bits == 8 && secrets::is_named_for(name, &["key"])),
            Op::Call(print) if flows && name_of(print.callee).is_some_and(|it| it.contains("printf")) => {
                print.arguments.first().and_then(|buffer| name_of(buffer.value)).filter(is_unguessable)
            }
            op if flows => {
                op.target().and_then(|var| function.variables[var.0 as usize].name).filter(is_unguessable)
            }
            _ => None,
        };
        if named.is_some() {
            return named;
        }
    }
    let is_returned = matches!(block.terminator, Terminator::Return(Some(value)) if derived.contains(&value));
    Some(function.name).filter(|name| is_returned && is_unguessable(name))
}
