//! Untrusted numbers that nothing has tested, used on buffers whose size is out of sight.
//!
//! No size is known to hold them against. But a buffer is seldom as large as a length field allows.

use weakspot_ir::{Confidence, Op, Operand, Origin, Rule};
use weakspot_values::{Linear, Marks, Sym};

use super::unlimited::{lap_limit, upper_limit};
use crate::machine::{Access, Control, Machine, Mark, Provenance, Role, State, Term, Use, What};
use crate::report::{Claim, Report};

/// No buffer is taken to have this many bytes.
pub(super) const HUGE: i128 = 60_000;
const BYTE: i128 = 255;

/// A call moves as many bytes as the data itself says.
pub(super) fn report_length(
    machine: &mut Machine,
    state: &State,
    rule: &'static Rule,
    cwe: u16,
    access: &Access,
) {
    let (Some(function), size) = (access.via, &access.size.sum) else { return };
    let Some(origin) = machine.input_origin(size) else { return };
    let Some(pointer) = machine.base_of(&access.pointer.sum) else { return };
    let untested = |&symbol: &Sym| {
        matches!(machine.role(symbol), Role::Byte { .. } | Role::Named)
            && state.facts.range_of(&machine.space, symbol).high == machine.space.initial_range(symbol).high
            && !state.facts.marks(symbol).has(Marks::COMPARED)
    };
    // A block that is made to be written to often has room for any byte's worth. An array often hasn't.
    let may_be_array =
        matches!(machine.op_at(machine.meaning(pointer).made_at), Some(Op::Load { ty, .. }) if ty.bits == 0);
    let is_source = machine.routine().unit.origin == Origin::Source;
    let least = if is_source && (may_be_array || !access.write) { BYTE } else { HUGE };
    if access.pointer.window == 0
        && (matches!(machine.role(pointer), Role::Pointer) || may_be_array)
        && machine.range(state, size).high >= least
        && size.symbols().iter().all(untested)
        && machine.can_exceed(state, size, machine.range(state, size).high - 1)
    {
        machine.report(state, Claim::new(rule, Confidence::Medium).rooted_in(origin), |machine| {
            let (does, buffer) = (
                if access.write { "writes to" } else { "reads from" },
                machine.quote_base(access.operand, "a buffer"),
            );
            let message = format!("`{function}` {does} {buffer} as many bytes as the data itself says");
            Report::new(cwe, message, "nothing on this path tests the length").about(*size)
        });
    }
}

/// A loop sets as many elements of a member as the data itself says.
pub(super) fn report_count(
    machine: &mut Machine,
    state: &State,
    rule: &'static Rule,
    base: &Term,
    counter: Sym,
) {
    if matches!(machine.role(counter), Role::Counter)
        && machine.depth() == 0
        && let Some(pointer) = machine.base_of(&base.sum).filter(|_| base.window == 0)
        && let size = opaque_size(machine, state, pointer)
        && let Some(Some(count)) = lap_limit(machine, state, counter, &size.unwrap_or_default())
        && let Some(origin) = decoded_at(machine, count)
        && is_whole(machine, state, count, BYTE)
        && (size.is_some()
            || matches!(machine.provenance(pointer), Provenance::Member(_))
                && machine.size_of(state, pointer).is_none())
        && let Some(&Op::Offset { to, base: array, .. }) = machine.op_at(machine.site)
        && machine.use_of(Operand::Var(to)) == Some(Use::Write)
    {
        machine.report(state, Claim::new(rule, Confidence::Medium).rooted_in(origin), |machine| {
            let message = format!(
                "a loop sets as many elements of {} as the data itself says",
                machine.quote(array, "an array")
            );
            Report::new(787, message, "nothing on this path tests the count").about(count)
        });
    }
}

/// A pointer is moved by as many bytes as the data itself says, and used.
pub(super) fn report_offset(
    machine: &mut Machine,
    state: &State,
    rule: &'static Rule,
    cwe: u16,
    access: &Access,
) {
    let is_offset = |&(symbol, factor): &(Sym, i64)| {
        factor == 1
            && !matches!(machine.role(symbol), Role::Counter)
            && decoded_at(machine, symbol).is_some()
            && is_whole(machine, state, symbol, HUGE)
            && !state.facts.marks(symbol).has(Marks::COMPARED)
    };
    if let Some((offset, _)) = access.pointer.sum.terms().find(is_offset)
        && let Some(pointer) = machine.base_of(&access.pointer.sum).filter(|_| access.pointer.window == 0)
        && matches!(machine.role(pointer), Role::Pointer)
        && machine.size_of(state, pointer).is_none()
        && machine.routine().unit.origin == Origin::Source
    {
        let claim = Claim::new(rule, Confidence::Medium).rooted_in(machine.meaning(offset).origin);
        machine.report(state, claim, |machine| {
            let (buffer, done) = (
                machine.quote_base(access.operand, "a buffer"),
                if access.write { "written" } else { "read" },
            );
            let message = format!("{buffer} is {done} at whatever offset the data itself says");
            Report::new(cwe, message, "nothing on this path tests the offset").about(offset)
        });
    }
}

/// The size of a block, if only values from code that is out of sight decide it.
fn opaque_size(machine: &Machine, state: &State, block: Sym) -> Option<Linear> {
    let size = machine.size_of(state, block).filter(|size| !machine.is_constant(size))?;
    machine.ancestry(&size).iter().all(|&it| machine.meaning(it).control == Control::Opaque).then_some(size)
}

/// Whether the number can be `least` or more, and has all the values that some number of bits has.
fn is_whole(machine: &Machine, state: &State, number: Sym, least: i128) -> bool {
    let high = state.facts.range_of(&machine.space, number).high;
    high >= least && (high + 1).count_ones() == 1 && upper_limit(machine, state, number) == Some(None)
}

/// Where the number was taken out of untrusted data. The length of that data is no such number.
pub(super) fn decoded_at(machine: &Machine, number: Sym) -> Option<Mark> {
    let origin = machine.input_origin(&number.into())?;
    (!matches!(machine.event(origin).what, What::Parameter(_) | What::Extent(_))).then_some(origin)
}
