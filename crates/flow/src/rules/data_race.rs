use weakspot_ir::{Confidence, Name, Op, Operand, Rule, Severity};
use weakspot_values::Linear;

use super::Event;
use crate::machine::{Machine, Site, State, Storage, Topic};
use crate::program::{Binding, GlobalId, RoutineId};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "data-race",
    summary: "Two threads update one variable without a lock",
    description: "A function starts a thread or a task, and that and another, or the function itself, both read a global number and write it back, as in \
        `count++`, before they take any lock. One of the updates can be lost.",
    limits: "Any earlier call whose name speaks of locks, semaphores, critical sections or interrupts counts as \
        protection. Members, heap data, interrupt handlers, and threads started by different functions aren't seen.",
    advice: "hold a mutex around the update, or make the variable atomic",
    cwes: &[362, 366],
    severity: Severity::Medium,
};

const GUARDS: [&str; 11] =
    ["join", "wait", "lock", "mutex", "sem", "critical", "irq", "interrupt", "atomic", "suspend", "acquire"];
const DEEPEST: usize = 2;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Library { call } = event else { return };
    let Some(entry) = call.behaviour.spawns else {
        if call.behaviour.yields && call.name.ends_with("join") {
            machine.remember(state, Topic::Awaited, 0);
        }
        return;
    };
    // A wrapper starts its own routine, and hands it the real one.
    let held = call.arguments.iter().filter_map(|it| state.contents(machine.base_of(&it.sum)?));
    let held = held
        .flat_map(|contents| &contents.cells)
        .filter(|cell| !cell.loaded)
        .map(|cell| machine.sum(cell.value));
    let entries: Vec<_> =
        held.chain([call.term(entry).sum]).filter(|it| routine_at(machine, it).is_some()).collect();
    entries.iter().for_each(|entry| check_entry(machine, state, entry));
    entries.into_iter().for_each(|entry| machine.remember(state, Topic::Spawned, entry));
}

fn check_entry(machine: &mut Machine, state: &State, entry: &Linear) {
    let awaited = machine.recall(state, Topic::Awaited, |_| true);
    let mut own = Vec::new();
    collect_updates(machine, Site { index: machine.site.index + 1, ..machine.site }, 0, &mut own);
    for (global, site) in updates_from(machine, entry) {
        let competes = |other: &Linear| updates_from(machine, other).iter().any(|update| update.0 == global);
        let rival = machine.recall(state, Topic::Spawned, competes).filter(|&it| Some(it) > awaited);
        if rival.is_none() && !own.iter().any(|update| update.0 == global) {
            continue;
        }
        let start = machine.note(state, crate::machine::What::Remark(Topic::Spawned));
        machine.report(
            state,
            Claim::new(&RULE, Confidence::Medium).at(site).rooted_in(rival.unwrap_or(start)),
            |machine| {
                let message =
                    format!("two threads update `{}` without a lock", machine.program.symbol(global).name);
                let report = Report::new(366, message, "the other can write between this read and write");
                rival.into_iter().chain([start]).fold(report, Report::caused_by)
            },
        );
    }
}

fn routine_at(machine: &Machine, pointer: &Linear) -> Option<RoutineId> {
    match machine.storage(pointer.as_symbol()?)? {
        Storage::Code(id) if let Binding::Routine(routine) = machine.program.binding(id) => Some(routine),
        _ => None,
    }
}

fn updates_from(machine: &Machine, entry: &Linear) -> Vec<(GlobalId, Site)> {
    let mut updates = Vec::new();
    if let Some(routine) = routine_at(machine, entry) {
        collect_updates(machine, Site { routine, block: 0, index: 0 }, 0, &mut updates);
    }
    updates
}

fn is_guard(name: Name) -> bool {
    let name = name.to_ascii_lowercase();
    GUARDS.iter().any(|word| name.contains(word))
}

/// Adds the globals that are read and written back from `start` on, until a guard may be taken. `None` then.
fn collect_updates(
    machine: &Machine,
    start: Site,
    depth: usize,
    updates: &mut Vec<(GlobalId, Site)>,
) -> Option<()> {
    let routine = machine.program.routine(start.routine);
    let global = |symbol| GlobalId { unit: routine.unit_index, symbol };
    for (number, block) in (0..).zip(&routine.function.blocks) {
        for (index, instruction) in (0..).zip(&block.instructions) {
            let site = Site { block: number, index, ..start };
            match instruction.op {
                _ if site < start => {}
                Op::Store { address: address @ Operand::Symbol(symbol), value, ty } if ty.bits > 0 => {
                    if let Binding::Data { id, .. } = machine.program.binding(global(symbol))
                        && is_made_from(machine, site, value, address)
                    {
                        updates.push((id, site));
                    }
                }
                Op::Call(ref call) => {
                    let Operand::Symbol(symbol) = call.callee else { return None };
                    match machine.program.binding(global(symbol)) {
                        _ if is_guard(machine.program.symbol(global(symbol)).name) => return None,
                        Binding::Routine(_) if depth == DEEPEST => return None,
                        Binding::Routine(callee) => collect_updates(
                            machine,
                            Site { routine: callee, block: 0, index: 0 },
                            depth + 1,
                            updates,
                        )?,
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }
    Some(())
}

/// Whether the value is computed from what the address held.
fn is_made_from(machine: &Machine, site: Site, value: Operand, address: Operand) -> bool {
    match machine.definition(site, value) {
        Some((_, &Op::Load { address: loaded, .. })) => loaded == address,
        Some((at, &(Op::Binary { left: from, .. } | Op::Convert { from, .. }))) => {
            is_made_from(machine, at, from, address)
        }
        _ => false,
    }
}
