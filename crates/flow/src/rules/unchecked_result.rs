use weakspot_ir::{Comparison, Confidence, Kind, Op, Operand, Origin, Rule, Severity, Terminator, Test};
use weakspot_values::library::{Family, Returns, Testing, Written};

use super::Event;
use crate::machine::{LibraryCall, Machine, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "unchecked-result",
    summary: "A failure is ignored, or tested in a way that misses it",
    description: "The result is dropped of a call whose failure is unsafe, such as `setuid`, `RAND_bytes` or a \
        signature check, or of a read into memory that nothing else has set. Or the test can't see the failure: an \
        unsigned count compared with zero, a descriptor tested like a pointer, or a three-way verdict read as true \
        or false.",
    limits: "Only library functions count, and only in source. The results of output functions may be ignored. A \
        result that is stored or passed on counts as checked.",
    advice: "test the result as the function's manual says, and stop if it failed",
    cwes: &[252, 253],
    severity: Severity::Medium,
};

/// What becomes of a result in its own block.
enum Fate {
    Dropped,
    /// It is compared with a constant. `again` says that later code can still look at it.
    Tested {
        test: Test,
        again: bool,
    },
    Used,
}

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Library { call } = event else { return };
    let behaviour = call.behaviour;
    let can_fail = behaviour.testing.is_some()
        || makes_descriptor(call)
        || matches!(behaviour.returns, Returns::Count | Returns::Items | Returns::BufferOrNull);
    if !can_fail || machine.routine().unit.origin != Origin::Source || !machine.is_first_look(RULE.name) {
        return;
    }
    let (cwe, label) = match fate(machine, call) {
        Fate::Dropped if behaviour.testing.is_some() => (252, "the program goes on if this fails"),
        Fate::Dropped if reads_into_unset(machine, state, call) && is_read_next(machine, call) => {
            (252, "if this fails, the buffer is left unset")
        }
        Fate::Tested { test, again } if let Some(label) = blind_spot(call, &test, again) => (253, label),
        _ => return,
    };
    machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
        let fault = if cwe == 252 { "is ignored" } else { "is wrongly tested" };
        Report::new(cwe, format!("the result of `{}` {fault}", call.name), label)
    });
}

fn makes_descriptor(call: &LibraryCall) -> bool {
    call.behaviour.allocates.is_some_and(|it| it.family == Family::Descriptor)
}

fn reads_into_unset(machine: &Machine, state: &State, call: &LibraryCall) -> bool {
    // A C++ stream keeps its own record of a failure.
    let reads = call
        .behaviour
        .writes
        .filter(|it| matches!(it.data, Written::Input | Written::InputText) && !call.name.contains("::"));
    reads.is_some_and(|reads| machine.unset_since(state, &call.term(reads.to).sum).is_some())
}

/// Whether the function goes on to use the buffer, as opposed to skipping some input.
fn is_read_next(machine: &Machine, call: &LibraryCall) -> bool {
    let (routine, buffer) = (machine.routine(), call.behaviour.writes.map(|it| call.operand(it.to)));
    let blocks = routine.function.blocks[call.site.block as usize..].iter();
    let mut later = blocks.flat_map(|block| &block.instructions).skip(call.site.index as usize + 1);
    let next = later.find(|instruction| {
        let mut mentions = false;
        instruction.op.operands(|&operand| mentions |= Some(operand) == buffer);
        mentions
    });
    next.is_some_and(|next| !matches!(&next.op, Op::Call(again) if again.callee == call.call.callee))
}

/// Why the test misses the call's failure.
fn blind_spot(call: &LibraryCall, test: &Test, again: bool) -> Option<&'static str> {
    let has_sign = !matches!(test.ty.kind, Kind::Unsigned | Kind::Pointer);
    match (test.comparison, test.left, test.right) {
        (Comparison::Less, _, Operand::Const(0)) | (Comparison::LessOrEqual, Operand::Const(0), _)
            if !has_sign =>
        {
            Some("it is compared as a value that is never negative")
        }
        (Comparison::Equal | Comparison::NotEqual, _, Operand::Const(-1))
            if call.behaviour.returns == Returns::Items =>
        {
            Some("a failure is a short count, never -1").filter(|_| !again)
        }
        (Comparison::Equal | Comparison::NotEqual, _, Operand::Const(0))
            if makes_descriptor(call) && again =>
        {
            Some("a failure is -1, and 0 is a descriptor")
        }
        (Comparison::Equal | Comparison::NotEqual, _, Operand::Const(0)) if !again => {
            Some("an error is negative, and passes for success")
                .filter(|_| call.behaviour.testing == Some(Testing::ThreeWay))
        }
        _ => None,
    }
}

fn fate(machine: &Machine, call: &LibraryCall) -> Fate {
    let routine = machine.routine();
    let block = &routine.function.blocks[call.site.block as usize];
    let mut holders: Vec<_> = call.call.to.map(Operand::Var).into_iter().collect();
    for instruction in &block.instructions[call.site.index as usize + 1..] {
        let mut reads = false;
        instruction.op.operands(|operand| reads |= holders.contains(operand));
        if reads && !matches!(instruction.op, Op::Copy { .. } | Op::Convert { .. }) {
            return Fate::Used;
        }
        let target = instruction.op.target().map(Operand::Var);
        holders.retain(|&holder| Some(holder) != target);
        holders.extend(target.filter(|_| reads));
    }
    let is_live = |holder: &Operand| matches!(holder, Operand::Var(var) if block.terminator.successors().any(|next| routine.liveness.is_live(next.0, var.0 as usize)));
    let again = holders.iter().any(is_live);
    let is_read = block.terminator.operands().any(|operand| holders.contains(&operand));
    match block.terminator {
        Terminator::Branch { test, from_macro: false, .. } if is_read => Fate::Tested { test, again },
        _ if is_read || again => Fate::Used,
        _ => Fate::Dropped,
    }
}
