use weakspot_ir::{Call, Confidence, Kind, Operand, Origin, Rule, Severity};

use super::Event;
use crate::machine::{Directive, Given, LibraryCall, Machine, State};
use crate::program::RoutineId;
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "wrong-argument",
    summary: "A call's arguments aren't what its function needs",
    description: "A format has more directives than values, or a value of the wrong kind, such as a number for `%s` \
        or for `scanf`. Or `memcpy` is given areas that overlap, `memset` has its value and its size swapped, or a \
        function is called through a pointer with too few arguments, or with one of the wrong kind.",
    limits: "Only in source, where the values' types are declared. An integer of the wrong width or sign isn't \
        reported.",
    advice: "make the arguments match the format or the prototype; use `memmove` for areas that overlap",
    cwes: &[628, 475, 683, 685, 686],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let fault = match *event {
        Event::Library { .. } | Event::Call { .. } if machine.routine().unit.origin != Origin::Source => None,
        Event::Library { call } if call.format.is_some() => in_format(call),
        Event::Library { call } => in_block(machine, state, call),
        Event::Call { call, callee } if matches!(call.callee, Operand::Var(_)) && state.guesses == 0 => {
            in_indirect(machine, call, callee)
        }
        _ => None,
    };
    if let Some((cwe, message)) = fault {
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
            Report::new(cwe, message, "the result is undefined")
        });
    }
}

fn in_format(call: &LibraryCall) -> Option<(u16, String)> {
    if call.behaviour.va_list {
        return None;
    }
    // Past a directive that isn't standard, nothing is known.
    let fields = call.fields().take_while(|field| b"diuxXocsfFeEgGaApn[".contains(&field.0.conversion));
    for (directive, value) in fields {
        let conversion = char::from(directive.conversion);
        match value {
            // An undeclared macro may stand for several values.
            None if call.values().any(|it| it.argument.ty.bits == 0) => return None,
            None => return Some((685, format!("`{}` has no value for its `%{conversion}`", call.name))),
            Some(value) if value.argument.ty.bits == 0 => return None,
            Some(value) if let Some(kind) = misfit(call, &directive, &value) => {
                return Some((686, format!("`{}` is given {kind} for its `%{conversion}`", call.name)));
            }
            Some(_) => {}
        }
    }
    None
}

fn misfit(call: &LibraryCall, directive: &Directive, value: &Given) -> Option<&'static str> {
    let wants_pointer = call.behaviour.scans.is_some() || matches!(directive.conversion, b's' | b'n');
    let wants_float = b"fFeEgGaA".contains(&directive.conversion) && !wants_pointer;
    match value.argument.ty.kind {
        Kind::Signed | Kind::Unsigned if wants_pointer || wants_float => Some("an integer"),
        Kind::Float if !wants_float => Some("a floating-point number"),
        Kind::Pointer if wants_float => Some("a pointer"),
        _ => None,
    }
}

fn in_block(machine: &Machine, state: &State, call: &LibraryCall) -> Option<(u16, String)> {
    if let Some(writes) = call.behaviour.writes {
        let (value, size) = (call.operand(writes.value?), call.operand(writes.extent()?.size?));
        let is_swapped = size == Operand::Const(0) && !matches!(value, Operand::Const(-1..=0));
        return is_swapped
            .then(|| (683, format!("`{}` is given a size of 0, and a size as its value", call.name)));
    }
    let copies = call.behaviour.copies.filter(|_| call.behaviour.disjoint)?;
    let (to, from, extent) = (call.term(copies.to).sum, call.term(copies.from).sum, copies.extent()?);
    let distance = to.minus(&from)?.as_constant().filter(|&it| it != 0 && machine.has_address(&to))?.abs();
    let size = call.term(extent.size?).sum.scaled(extent.unit.into())?;
    (!state.speculative && machine.can_exceed(state, &size, distance))
        .then(|| (475, format!("`{}` copies between areas that overlap", call.name)))
}

/// A call through a pointer has no prototype but the pointer's, which a cast can get wrong.
fn in_indirect(machine: &Machine, call: &Call, callee: RoutineId) -> Option<(u16, String)> {
    let function = machine.program.routine(callee).function;
    let (given, needed) = (call.arguments.len(), function.parameters.len());
    if given < needed {
        return Some((
            685,
            format!("`{}` takes {needed} arguments, and is called with {given}", function.name),
        ));
    }
    let declared = function.parameters.iter().map(|it| function.variable_of(it).ty);
    let position = declared.zip(&call.arguments).position(|(wanted, argument)| {
        match (wanted.kind, argument.ty.kind) {
            (Kind::Unknown, _) | (_, Kind::Unknown) => false,
            (Kind::Pointer, Kind::Signed | Kind::Unsigned) => {
                argument.ty.bits < wanted.bits && argument.value != Operand::Const(0)
            }
            (wanted, given) => (wanted == Kind::Float) != (given == Kind::Float),
        }
    })?;
    Some((686, format!("argument {} is of the wrong kind for `{}`", position + 1, function.name)))
}
