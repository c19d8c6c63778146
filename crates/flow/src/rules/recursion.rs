//! Functions that call themselves with nothing to count the depth.

use weakspot_ir::{BinaryOp, Call, Confidence, Name, Op, Operand, Origin, Rule};
use weakspot_values::library::Sender;

use crate::machine::{Control, Machine, Mark, Role, Site, State, What};
use crate::naming::names_a_parser;
use crate::program::{Routine, RoutineId};
use crate::report::{Claim, Report};

/// An input buffer of at most this many bytes can't nest deeply enough to matter.
const SHALLOW: i128 = 1024;
const DEPTH_WORDS: [&str; 5] = ["depth", "level", "nest", "recurs", "limit"];

pub(super) fn check(
    machine: &mut Machine,
    state: &State,
    rule: &'static Rule,
    call: &Call,
    callee: RoutineId,
) {
    let (routine, own) = (machine.routine(), machine.site.routine);
    let is_direct = callee == own && call.arguments.len() == routine.function.parameters.len();
    // Of two functions that call each other, the earlier is reported.
    let is_mutual = callee > own && machine.program.calls(callee, own);
    if routine.unit.origin != Origin::Source || !is_direct && !is_mutual {
        return;
    }
    let name = routine.function.name;
    let claim = Claim::new(rule, Confidence::Medium);
    // Overloads in C++ share a name, so only C shows that a function calls itself at once.
    if is_direct
        && state.trail == Mark::NONE
        && machine.site.block == 0
        && routine.unit.path.ends_with(".c")
        && is_first_call(machine)
    {
        return machine.report(state, claim, |_| {
            Report::new(674, format!("`{name}` always calls itself"), "nothing ends the recursion")
        });
    }
    let counts_depth = |machine: &Machine| {
        steps_an_argument(machine, call)
            || [own, callee].iter().any(|&it| names_a_depth(machine.program.routine(it)))
    };
    // One finding says all there is to say of the function that is entered again.
    let claim = claim.rooted_at(Site { block: 0, index: 0, routine: callee });
    match nesting_input(machine, state, call).filter(|_| is_direct) {
        Some(origin) if !counts_depth(machine) => machine.report(state, claim, |_| {
            let message = format!("untrusted data decides how deeply `{name}` calls itself");
            Report::new(674, message, "nothing counts the depth").caused_by(origin)
        }),
        None if machine.is_first_look(rule.name) && names_a_parser(&name) && !counts_depth(machine) => {
            machine.report(state, claim, |_| {
                let message =
                    format!("`{name}` is named as a parser, and recurses as deeply as its input nests");
                Report::new(674, message, "nothing counts the depth")
            })
        }
        _ => {}
    }
}

fn is_first_call(machine: &Machine) -> bool {
    let earlier = &machine.routine().function.blocks[0].instructions[..machine.site.index as usize];
    !earlier.iter().any(|instruction| matches!(instruction.op, Op::Call(_)))
}

/// The untrusted data that led to the call, if there can be much more of it.
fn nesting_input(machine: &Machine, state: &State, call: &Call) -> Option<Mark> {
    let origin = deciding_input(machine, state)?;
    let passes_input = call.arguments.iter().any(|argument| {
        matches!(argument.value, Operand::Var(var) if machine.holds_input(state, &machine.sum(machine.variables(state)[var.0 as usize])))
    });
    let reads_more = machine.depth() == 0 && machine.sender(origin).is_some();
    let buffers = state.memory.iter().filter(|entry| entry.1.input() == Some(origin));
    let mut sizes = buffers.filter_map(|entry| machine.size_of(state, entry.0));
    ((passes_input || reads_more) && !sizes.any(|size| machine.range(state, &size).high <= SHALLOW))
        .then_some(origin)
}

/// The untrusted byte that the running function tested on its way here.
fn deciding_input(machine: &Machine, state: &State) -> Option<Mark> {
    let own = machine.history(state.trail).map(|it| it.1);
    own.take_while(|event| !matches!(event.what, What::Enter(callee) if callee == machine.site.routine))
        .find_map(|event| {
            let What::Decision { subject, guess: false, .. } = event.what else { return None };
            let meaning = machine.meaning(subject);
            let is_byte = matches!(meaning.role, Role::Byte { .. }) && meaning.control == Control::Input;
            (is_byte && machine.sender(meaning.origin).is_none_or(|it| it >= Sender::Stream))
                .then_some(meaning.origin)
        })
}

fn names_a_depth(routine: &Routine) -> bool {
    let is_depth = |name: Name| DEPTH_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word));
    let mut named = routine.function.variables.iter().any(|variable| variable.name.is_some_and(is_depth));
    for instruction in routine.function.blocks.iter().flat_map(|block| &block.instructions) {
        named |= matches!(instruction.op, Op::Field { name, .. } if is_depth(name));
        instruction.op.operands(|operand| {
            named |= matches!(operand, Operand::Symbol(id) if *id != routine.function.symbol && is_depth(routine.unit.symbols[id.0 as usize].name));
        });
    }
    named
}

/// Whether the call passes on a number with 1 added to it.
fn steps_an_argument(machine: &Machine, call: &Call) -> bool {
    let mut definitions = call.arguments.iter().filter_map(|it| machine.definition(machine.site, it.value));
    definitions.any(|(_, op)| matches!(op, Op::Binary { op: BinaryOp::Add, right: Operand::Const(1), .. }))
}
