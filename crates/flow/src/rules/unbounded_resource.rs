use weakspot_ir::{Comparison, Confidence, Op, Rule, Severity};
use weakspot_values::Linear;
use weakspot_values::library::{Family, Sender};

use super::loop_shape::Loop;
use super::{Event, recursion};
use crate::machine::{LibraryCall, Machine, Purpose, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "unbounded-resource",
    summary: "Untrusted data decides how much memory, stack or time is used",
    description: "An untrusted number of 32 bits or more, that nothing limits, is the size of an allocation, the \
        count of a loop with no other exit, or the length of a wait. Or a function calls itself as often as \
        untrusted data says, and keeps no count of the depth, or does so unconditionally. A function that is named as \
        a parser is taken to recurse as its input says.",
    limits: "Any upper limit counts as enough. Numbers from the command line, the environment or a device register \
        are the owner's choice. Recursion through more than one other function, or over a tree in memory, isn't seen.",
    advice: "reject a size, a count or a depth above what the device can afford",
    cwes: &[400, 606, 674, 789],
    severity: Severity::Medium,
};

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
        Event::Call { call, callee } => recursion::check(machine, state, &RULE, call, callee),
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
