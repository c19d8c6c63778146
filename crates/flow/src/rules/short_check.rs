//! Reads that go a little past what the function has tested to be there.
//!
//! Parsers keep their buffers in structs, where no size is in sight. But a test against the buffer's length, or its
//! end, shows how much the author meant to read.

use weakspot_ir::{Comparison, Confidence, Name, Op, Operand, Origin, Rule, Terminator, Type};
use weakspot_values::{Linear, Marks, Sym};

use crate::machine::{Access, Machine, Provenance, State, Target};
use crate::naming::{names_an_end, names_its_length};
use crate::report::{Claim, Report};

/// Further out than this, the test was more likely about something else.
const FURTHEST: i128 = 32;

pub(super) fn report(machine: &mut Machine, state: &State, rule: &'static Rule, access: &Access) {
    if machine.depth() > 0 || state.speculative || machine.routine().unit.origin == Origin::Binary {
        return;
    }
    let Some(size) = access.size.sum.as_constant().filter(|_| access.pointer.window == 0) else { return };
    let Some(target) = machine.target(&access.pointer.sum) else { return };
    if target.offset.symbols().is_empty() && target.offset.constant + size < 2
        || !reads_bytes(machine, access)
    {
        return;
    }
    let limit = by_end(machine, state, &target).or_else(|| by_length(machine, state, &target, size));
    let Some((limit, name, start)) = limit else { return };
    let Some(excess) = start.offset(size).minus(&limit.into()) else { return };
    let worst = machine.tight_range(state, &excess).high;
    if (1..=FURTHEST).contains(&worst) && !(worst == 1 && may_be_terminator(machine)) {
        let claim = Claim::new(rule, Confidence::Medium).rooted_at(machine.meaning(limit).made_at);
        machine.report(state, claim, |machine| {
            let buffer = machine.quote_base(access.operand, "a buffer");
            let message = format!("{buffer} is read further than the test against `{name}` allows");
            let label = format!("goes {worst} byte{} too far", if worst == 1 { "" } else { "s" });
            Report::new(125, message, label).about(excess)
        });
    }
}

fn reads_bytes(machine: &Machine, access: &Access) -> bool {
    access.via.is_some()
        || matches!(machine.op_at(machine.site), Some(&Op::Load { ty, address, .. })
            if ty.bits == 8 && machine.member_at(machine.site, address).is_none())
}

/// The end that the pointer was tested against, its name, and the address that is read.
fn by_end(machine: &Machine, state: &State, target: &Target) -> Option<(Sym, Name, Linear)> {
    state.facts.is_related(&target.object.into()).then_some(())?;
    let tests = state.facts.relations(&machine.space).filter(|it| it.factor_of(target.object) == 1);
    tests.flat_map(Linear::terms).filter(|term| term.1 == -1).find_map(|(end, _)| {
        let name = machine.name_of(end).filter(|name| names_an_end(name))?;
        Some((end, name, target.offset.plus(&target.object.into())?))
    })
}

/// The tested member that holds the length of the one that is read, its name, and the offset that is read.
fn by_length(machine: &Machine, state: &State, target: &Target, size: i128) -> Option<(Sym, Name, Linear)> {
    let is_bound = |length: Sym| match target.offset.as_constant() {
        Some(offset) => (2..offset + size).contains(&state.facts.range_of(&machine.space, length).low),
        None => state.facts.is_related(&length.into()),
    };
    let mut lengths = state.facts.marked(Marks::COMPARED).filter(|&it| is_bound(it)).peekable();
    lengths.peek()?;
    let Provenance::Member(buffer) = machine.provenance(target.object) else { return None };
    lengths.find_map(|length| {
        let Provenance::Member(name) = machine.provenance(length) else { return None };
        (names_its_length(&name, &buffer) && machine.are_siblings(length, target.object)).then_some((
            length,
            name,
            target.offset,
        ))
    })
}

/// Whether the running load may take the zero that follows a text. Not if the code tests its place only afterwards.
pub(super) fn may_be_terminator(machine: &Machine) -> bool {
    let Some(&Op::Load { ty, address, .. }) = machine.op_at(machine.site) else { return false };
    let place = match machine.definition(machine.site, address) {
        Some((_, &Op::Offset { index, .. })) => index,
        _ => address,
    };
    let blocks = &machine.routine().function.blocks;
    let tests_place = |next: weakspot_ir::BlockId| {
        matches!(blocks[next.0 as usize].terminator, Terminator::Branch { test, .. }
            if test.comparison == Comparison::Less && test.left == place && matches!(place, Operand::Var(_)))
            && machine.routine().loop_ends[next.0 as usize] == 0
            && blocks[next.0 as usize].instructions.iter().all(|it| {
                it.op.target().is_some_and(|to| Operand::Var(to) != place) && !matches!(it.op, Op::Call(_))
            })
    };
    let is_tested_late = matches!(blocks[machine.site.block as usize].terminator, Terminator::Branch { test, then, .. }
        if test.right != Operand::Const(0) && tests_place(then));
    ty == Type::signed(8) && !is_tested_late
}
