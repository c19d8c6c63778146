use weakspot_ir::{BinaryOp, Call, Comparison, Confidence, Name, Op, Operand, Origin, Rule, Severity};
use weakspot_values::Linear;
use weakspot_values::library::{Family, Sender};

use super::Event;
use super::loop_shape::Loop;
use crate::machine::{Control, LibraryCall, Machine, Mark, Purpose, State, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "unbounded-resource",
    summary: "Untrusted data decides how much memory, stack or time is used",
    description: "An untrusted number of 32 bits or more, that nothing limits, is the size of an allocation, the \
        count of a loop with no other exit, or the length of a wait. Or a function calls itself as often as \
        untrusted data says, and keeps no count of the depth, or does so unconditionally.",
    limits: "Any upper limit counts as enough. Numbers from the command line, the environment or a device register \
        are the owner's choice. Recursion through other functions, or over a tree in memory, isn't seen.",
    advice: "reject a size, a count or a depth above what the device can afford",
    cwes: &[400, 606, 674, 789],
    severity: Severity::Medium,
};

/// An input buffer of at most this many bytes can't nest deeply enough to matter.
const SHALLOW: i128 = 1024;
const DEPTH_WORDS: [&str; 5] = ["depth", "level", "nest", "recurs", "limit"];

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Size { size, purpose: Purpose::Allocation, call, .. }
            if machine.wrapped_at(state, size).is_none() =>
        {
            check_allocation(machine, state, call, &size.sum)
        }
        Event::Array { size } if unlimited(machine, state, &size.sum).is_some() => {
            report(machine, state, 789, &size.sum, || {
                "untrusted data decides how large this stack array is".to_owned()
            });
        }
        Event::Library { call } if let Some(time) = call.behaviour.waits => {
            let time = call.term(time).sum;
            if unlimited(machine, state, &time).is_some() {
                report(machine, state, 400, &time, || {
                    format!("untrusted data decides how long `{}` waits", call.name)
                });
            }
        }
        Event::Test { test, left, right }
            if matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual) =>
        {
            let is_only_exit = |shape: Loop| {
                shape.only_exit().is_some_and(|(exit, _, stays)| stays && exit == machine.site)
                    && !shape.may_be_left_by_call(machine)
            };
            // The first lap's test is the one that no access in the loop has limited yet.
            if left.sum.as_constant() == Some(0)
                && unlimited(machine, state, &right.sum).is_some()
                && Loop::around(machine).is_some_and(|shape| !touches_memory(&shape) && is_only_exit(shape))
            {
                report(machine, state, 606, &right.sum, || {
                    "untrusted data decides how often this loop runs".to_owned()
                });
            }
        }
        Event::Call { call, callee } if callee == machine.site.routine => {
            check_recursion(machine, state, call)
        }
        _ => {}
    }
}

/// Who supplies the number, if it is untrusted, huge, and nothing has lowered its top.
fn unlimited(machine: &Machine, state: &State, number: &Linear) -> Option<Sender> {
    let sender = machine.sender(machine.input_origin(number)?).filter(|&it| it >= Sender::Stream)?;
    let is_whole = |&symbol| (state.facts.range_of(&machine.space, symbol).high + 1).count_ones() == 1;
    let is_huge =
        || machine.all_free(state, number) && machine.can_exceed(state, number, i128::from(i32::MAX) - 1);
    (number.symbols().iter().all(is_whole) && is_huge()).then_some(sender)
}

/// A loop that indexes memory is the business of the rules for bounds.
fn touches_memory(shape: &Loop) -> bool {
    shape.ops().any(|op| matches!(op, Op::Offset { .. }))
}

fn report(machine: &mut Machine, state: &State, cwe: u16, number: &Linear, message: impl Fn() -> String) {
    let claim =
        Claim::new(&RULE, Confidence::Medium).rooted_in(machine.input_origin(number).unwrap_or_default());
    machine.report(state, claim, |_| {
        Report::new(cwe, message(), "nothing on this path limits the number").about(*number)
    });
}

fn check_allocation(machine: &mut Machine, state: &State, call: &LibraryCall, size: &Linear) {
    let Some((sender, allocates)) = unlimited(machine, state, size).zip(call.behaviour.allocates) else {
        return;
    };
    // Local data that went through arithmetic, or is a count of elements, is sized by someone who thought about it.
    let is_bare = size.constant == 0
        && size.common_factor() == 1
        && allocates.extent().is_some_and(|it| it.count.is_none());
    if allocates.text_of.is_none()
        && (sender == Sender::Network || is_bare || allocates.family == Family::Stack)
    {
        report(machine, state, 789, size, || {
            format!("untrusted data decides how much `{}` allocates", call.name)
        });
    }
}

fn check_recursion(machine: &mut Machine, state: &State, call: &Call) {
    let routine = machine.routine();
    if routine.unit.origin != Origin::Source || call.arguments.len() != routine.function.parameters.len() {
        return;
    }
    // Overloads in C++ share a name, so only C shows that a function calls itself at once.
    if state.trail == Mark::NONE
        && machine.site.block == 0
        && routine.unit.path.ends_with(".c")
        && is_first_call(machine)
    {
        return machine.report(state, Claim::new(&RULE, Confidence::Medium), |_| {
            Report::new(
                674,
                format!("`{}` always calls itself", routine.function.name),
                "nothing ends the recursion",
            )
        });
    }
    let Some(origin) = deciding_input(machine, state).filter(|_| !counts_depth(machine, call)) else {
        return;
    };
    let passes_input = call.arguments.iter().any(|argument| {
        matches!(argument.value, Operand::Var(var) if machine.holds_input(state, &machine.sum(machine.variables(state)[var.0 as usize])))
    });
    let reads_more = machine.depth() == 0 && machine.sender(origin).is_some();
    let buffers = state.memory.iter().filter(|entry| entry.1.input() == Some(origin));
    let mut sizes = buffers.filter_map(|entry| machine.size_of(state, entry.0));
    if (passes_input || reads_more) && !sizes.any(|size| machine.range(state, &size).high <= SHALLOW) {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(origin), |_| {
            let message =
                format!("untrusted data decides how deeply `{}` calls itself", routine.function.name);
            Report::new(674, message, "nothing counts the depth").caused_by(origin)
        });
    }
}

fn is_first_call(machine: &Machine) -> bool {
    let earlier = &machine.routine().function.blocks[0].instructions[..machine.site.index as usize];
    !earlier.iter().any(|instruction| matches!(instruction.op, Op::Call(_)))
}

/// The untrusted byte that the running function tested on its way here.
fn deciding_input(machine: &Machine, state: &State) -> Option<Mark> {
    let own = machine.history(state.trail).map(|it| it.1);
    own.take_while(|event| !matches!(event.what, What::Enter(callee) if callee == machine.site.routine))
        .find_map(|event| {
            let What::Decision { subject, guess: false, .. } = event.what else { return None };
            let meaning = machine.meaning(subject);
            let is_byte = matches!(meaning.role, crate::machine::Role::Byte { .. })
                && meaning.control == Control::Input;
            (is_byte && machine.sender(meaning.origin).is_none_or(|it| it >= Sender::Stream))
                .then_some(meaning.origin)
        })
}

/// Whether the function names a depth, or passes on a parameter with 1 added to it.
fn counts_depth(machine: &Machine, call: &Call) -> bool {
    let routine = machine.routine();
    let is_depth = |name: Name| DEPTH_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word));
    let mut named = routine.function.variables.iter().any(|variable| variable.name.is_some_and(is_depth));
    for instruction in routine.function.blocks.iter().flat_map(|block| &block.instructions) {
        named |= matches!(instruction.op, Op::Field { name, .. } if is_depth(name));
        instruction.op.operands(|operand| {
            named |= matches!(operand, Operand::Symbol(id) if *id != routine.function.symbol && is_depth(routine.unit.symbols[id.0 as usize].name));
        });
    }
    named
        || call
            .arguments
            .iter()
            .filter_map(|it| machine.definition(machine.site, it.value))
            .any(|(_, op)| matches!(op, Op::Binary { op: BinaryOp::Add, right: Operand::Const(1), .. }))
}
