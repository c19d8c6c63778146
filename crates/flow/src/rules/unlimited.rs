//! Copies and loops that fill an array of fixed size, with nothing in the function to limit them.

use weakspot_ir::{Confidence, Origin, Rule};
use weakspot_values::{Linear, Marks, Sym};

use crate::machine::{Access, Buffer, Control, Machine, Provenance, Role, State, Storage};
use crate::report::{Claim, Report};

/// The least that a length must allow, and the room that an array is given when its size is out of sight.
const LARGE: i128 = 255;

pub(super) fn report(
    machine: &mut Machine,
    state: &State,
    rule: &'static Rule,
    access: &Access,
    buffer: &Buffer,
) {
    let Some(driver) = driver(machine, state, access, buffer) else { return };
    if let Provenance::Parameter(position) = machine.provenance(driver) {
        machine.presume_of_parameter(position);
    }
    let cwe = if buffer.storage == Some(Storage::Stack) { 121 } else { 787 };
    machine.report(state, Claim::new(rule, Confidence::Medium), |_| {
        let writer = access.via.map_or("a loop".to_owned(), |function| format!("`{function}`"));
        let message = format!("{writer} writes to `{}`, with no test against its size", buffer.name);
        Report::new(cwe, message, "nothing in this function limits how far this goes").about(driver)
    });
}

/// The number that decides how far the write goes, if nothing limits it.
fn driver(machine: &Machine, state: &State, access: &Access, buffer: &Buffer) -> Option<Sym> {
    if machine.depth() > 0
        || state.blind
        || machine.routine().unit.origin == Origin::Binary
        || !is_fixed(machine, buffer)
    {
        return None;
    }
    let (end, room) = (buffer.start.plus(&access.size.sum)?, buffer.capacity.as_constant());
    let (&[symbol], least) = (end.symbols(), room.unwrap_or(0).max(LARGE)) else { return None };
    if end.factor_of(symbol) < 0 || machine.range(state, &end).high <= room.unwrap_or(LARGE - 1) {
        return None;
    }
    let bound = match (machine.role(symbol), machine.provenance(symbol)) {
        (Role::Counter, _) => match upper_limit(machine, state, symbol)? {
            Some(bound) if is_measured(machine, bound) => return None,
            Some(bound) => bound,
            None => return (!state.facts.marks(symbol).has(Marks::COMPARED)).then_some(symbol),
        },
        _ if access.via.is_none() || !buffer.start.symbols().is_empty() => return None,
        // A field with no width is as long as the text that it is taken from.
        (_, Provenance::Result(by)) if by == "sscanf" && room.is_some() => {
            upper_limit(machine, state, symbol)??
        }
        // The length of a string, or what a function says it has, is mostly known to fit.
        (_, Provenance::Result(by))
            if machine.meaning(symbol).control != Control::Input || measures_text(machine, &by) =>
        {
            return None;
        }
        _ => symbol,
    };
    is_open(machine, state, bound, least).then_some(bound)
}

/// Whether a library function took it from data that isn't known to be untrusted.
fn is_measured(machine: &Machine, symbol: Sym) -> bool {
    machine.meaning(symbol).control != Control::Input
        && matches!(machine.provenance(symbol), Provenance::Result(by) if machine.program.library.get(&by).is_some())
}

fn measures_text(machine: &Machine, function: &str) -> bool {
    machine.program.library.get(function).is_some_and(|it| it.writes_text.is_some() || it.scans.is_some())
}

/// An array whose size is a constant, even one whose definition isn't in sight.
fn is_fixed(machine: &Machine, buffer: &Buffer) -> bool {
    let is_array = buffer.is_member
        || buffer.in_elements
        || matches!(buffer.storage, Some(Storage::Stack | Storage::Global { .. }));
    is_array
        && buffer.capacity.symbols().iter().all(|&symbol| machine.provenance(symbol) == Provenance::Global)
}

/// The one other number that holds the symbol down, if any does. `None` when it is held in some other way.
pub(super) fn upper_limit(machine: &Machine, state: &State, symbol: Sym) -> Option<Option<Sym>> {
    let mut limits = state.facts.relations(&machine.space).filter(|relation| relation.factor_of(symbol) > 0);
    let other = |limit: &Linear| match *limit.without(symbol).symbols() {
        [bound] if limit.factor_of(bound) < 0 => Some(bound),
        _ => None,
    };
    match (limits.next(), limits.next()) {
        _ if state.facts.marks(symbol).has(Marks::GUARDED) => None,
        (None, _) => Some(None),
        (Some(limit), None) => other(limit).map(Some),
        _ => None,
    }
}

/// Whether the number can be `least` or more, and neither this path nor, for a member, the file has limited it.
fn is_open(machine: &Machine, state: &State, symbol: Sym, least: i128) -> bool {
    let high = state.facts.range_of(&machine.space, symbol).high;
    let varies = match machine.provenance(symbol) {
        _ if machine.meaning(symbol).control == Control::Input => true,
        Provenance::Member(name) => !machine.file_habits().members.is_limited(name),
        Provenance::Global | Provenance::Other => false,
        _ => true,
    };
    varies
        && matches!(machine.role(symbol), Role::Number | Role::Named | Role::Byte { .. })
        && high >= least
        && high == machine.space.initial_range(symbol).high
        && upper_limit(machine, state, symbol) == Some(None)
}
