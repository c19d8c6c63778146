//! Copies and loops that fill an array of fixed size, with nothing in the function to limit them.

use weakspot_ir::{Confidence, Origin, Rule};
use weakspot_values::{Linear, Marks, Sym};

use super::untested::HUGE;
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
    // A struct's array and its count are mostly kept in step by the code that sets them.
    let is_own_count = machine.meaning(driver).control != Control::Input
        && (access.via.is_none() || matches!(machine.provenance(driver), Provenance::Member(_)));
    if is_own_count && !is_local(machine, buffer) {
        return;
    }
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
    if machine.range(state, &end).high <= room.unwrap_or(LARGE - 1) {
        return None;
    } else if let Some(far) = open_distance(machine, state, access, room) {
        return Some(far);
    } else if end.terms().any(|term| term.1 < 0) {
        return None;
    }
    let is_tested = |symbol: &Sym| state.facts.marks(*symbol).has(Marks::COMPARED);
    let limit = |symbol| upper_limit(machine, state, symbol);
    let open = |bound| (is_open(machine, state, bound, room) && limit(bound) == Some(None)).then_some(bound);
    if let &[counter] = end.symbols()
        && matches!(machine.role(counter), Role::Counter)
    {
        return match lap_limit(machine, state, counter, &buffer.capacity)? {
            Some(bound) => open(bound).filter(|_| !is_measured(machine, bound)),
            None => (!is_tested(&counter)).then_some(counter),
        };
    } else if access.via.is_none() || buffer.start.symbols().iter().any(is_tested) {
        return None;
    }
    access.size.sum.symbols().iter().find_map(|&symbol| match machine.provenance(symbol) {
        // A field with no width is as long as the text that it is taken from.
        Provenance::Result(by) if by == "sscanf" => {
            open(limit(symbol)??).filter(|_| room.is_some() || machine.range(state, &end).high >= HUGE)
        }
        // The length of a string, or what a function says it has, is mostly known to fit.
        Provenance::Result(_) if machine.meaning(symbol).control != Control::Input => None,
        _ => open(symbol),
    })
}

/// The far end of the distance between two places in some data, if a call copies that much and only the data limits it.
fn open_distance(machine: &Machine, state: &State, access: &Access, room: Option<i128>) -> Option<Sym> {
    // Clearing up to an end is no copy of data.
    let size = access.via.filter(|it| !it.contains("set")).and(Some(&access.size.sum))?;
    let far = match *size.symbols() {
        [only] if size.factor_of(only) == 1 && (machine.is_position(only) || machine.has_counter(size)) => {
            only
        }
        [one, other] if size.factor_of(one) * size.factor_of(other) == -1 && machine.has_address(size) => {
            if size.factor_of(one) == 1 {
                one
            } else {
                other
            }
        }
        _ => return None,
    };
    let is_limit = |&symbol: &Sym| {
        !machine.has_address(&symbol.into())
            && size.factor_of(symbol) == 0
            && matches!(
                machine.provenance(symbol),
                Provenance::Global | Provenance::Member(_) | Provenance::Parameter(_)
            )
    };
    let mut limits =
        state.facts.relations(&machine.space).filter(|it| it.factor_of(far) > 0).flat_map(Linear::symbols);
    let is_open = !limits.any(is_limit) && !state.facts.marks(far).has(Marks::GUARDED);
    (is_open && machine.tight_range(state, size).high > room.unwrap_or(0).max(HUGE)).then_some(far)
}

/// Whether a library function took it from data that isn't known to be untrusted.
fn is_measured(machine: &Machine, symbol: Sym) -> bool {
    machine.meaning(symbol).control != Control::Input
        && matches!(machine.provenance(symbol), Provenance::Result(by) if machine.program.library.get(&by).is_some())
}

fn is_local(machine: &Machine, buffer: &Buffer) -> bool {
    // Bounds in elements have no storage.
    let is_slot = || machine.routine().function.slots.iter().any(|slot| slot.name == buffer.name);
    buffer.storage.map_or_else(
        || buffer.in_elements && is_slot(),
        |storage| storage == Storage::Stack && !buffer.is_member,
    )
}

/// An array whose size is a constant, even one whose definition isn't in sight.
fn is_fixed(machine: &Machine, buffer: &Buffer) -> bool {
    let is_array = buffer.is_member
        || buffer.in_elements
        || matches!(buffer.storage, Some(Storage::Stack | Storage::Global { .. }));
    is_array && machine.is_constant(&buffer.capacity)
}

/// The one other number that holds the symbol down, if any does. `None` when it is held in some other way.
pub(super) fn upper_limit(machine: &Machine, state: &State, symbol: Sym) -> Option<Option<Sym>> {
    limit_besides(machine, state, symbol, &[])
}

/// The same for a loop's counter. Each lap goes on as if its write had fitted `capacity`, which is no test by the program.
pub(super) fn lap_limit(
    machine: &Machine,
    state: &State,
    counter: Sym,
    capacity: &Linear,
) -> Option<Option<Sym>> {
    let is_assumed = state.facts.marks(counter).has(Marks::CONFINED);
    limit_besides(machine, state, counter, if is_assumed { capacity.symbols() } else { &[] })
}

fn limit_besides(machine: &Machine, state: &State, symbol: Sym, ignored: &[Sym]) -> Option<Option<Sym>> {
    let mut limits = state.facts.relations(&machine.space).filter(|relation| {
        relation.factor_of(symbol) > 0 && ignored.iter().all(|&it| relation.factor_of(it) == 0)
    });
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

/// Whether the number can be large, and neither a constant nor, for a member, the file has limited it.
fn is_open(machine: &Machine, state: &State, symbol: Sym, room: Option<i128>) -> bool {
    let range = state.facts.range_of(&machine.space, symbol);
    let varies = match machine.provenance(symbol) {
        _ if machine.meaning(symbol).control == Control::Input => true,
        Provenance::Member(name) => {
            !machine.file_habits().members.is_limited(name) || room.is_some_and(|room| range.low >= room)
        }
        Provenance::Global | Provenance::Other => false,
        _ => true,
    };
    varies
        && matches!(machine.role(symbol), Role::Number | Role::Named | Role::Byte { .. })
        && range.high >= room.unwrap_or(0).max(LARGE)
        && range.high == machine.space.initial_range(symbol).high
}
