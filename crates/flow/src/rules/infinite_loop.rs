use weakspot_ir::{Comparison, Confidence, Kind, Op, Operand, Origin, Rule, Severity, Test, Type, Var};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Range};

use super::Event;
use super::loop_shape::Loop;
use crate::machine::{Machine, Site, State, Term, Value, What};
use crate::program::Binding;
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "infinite-loop",
    summary: "A loop can never reach its exit",
    description: "Untrusted data can make a loop's step zero, so that it reads the same bytes for ever. Or its only \
        exit can't be taken: nothing in the loop changes what is tested, an unsigned counter is tested for being \
        negative, or the counter is too narrow for its limit. Or it has no exit, and no effect either.",
    limits: "A loop that is written to be endless and does some work, as a firmware's main loop is, isn't reported. \
        Nor is one whose progress is kept in memory or made by a call.",
    advice: "make every lap move toward the exit: reject a zero length, and give the counter its limit's type",
    cwes: &[835],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Round { before } => {
            check_progress(machine, before, state);
            if machine.routine().unit.origin == Origin::Source
                && machine.is_first_look(RULE.name)
                && let Some((site, label)) = Loop::around(machine).and_then(|it| dead_end(machine, &it))
            {
                machine.report(state, Claim::new(&RULE, Confidence::Medium).at(site), |_| {
                    Report::new(835, "this loop never ends".to_owned(), label)
                });
            }
        }
        Event::Test { test, right, .. }
            if matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual) =>
        {
            check_width(machine, state, test, right);
        }
        _ => {}
    }
}

/// Why the loop's text alone shows that it never ends.
fn dead_end(machine: &Machine, shape: &Loop) -> Option<(Site, &'static str)> {
    let is_idle =
        || shape.ops().all(|op| matches!(op, Op::Copy { .. } | Op::Convert { .. } | Op::Binary { .. }));
    let Some((exit, test, stays)) = shape.only_exit() else {
        let is_pointless = shape.exits().next().is_none() && shape.ops().next().is_some() && is_idle();
        return is_pointless.then_some((machine.site, "it has no exit, and nothing sees what it computes"));
    };
    let is_fixed = |operand| match operand {
        Operand::Var(var) => machine.routine().liveness.lasts(var) && !shape.assigns(var),
        _ => true,
    };
    let is_ordering = matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual);
    let is_sign_test = match stays {
        true => (test.comparison, test.left) == (Comparison::LessOrEqual, Operand::Const(0)),
        false => (test.comparison, test.right) == (Comparison::Less, Operand::Const(0)),
    };
    if is_sign_test && test.ty.kind == Kind::Unsigned {
        return Some((exit, "an unsigned value is never negative"));
    }
    let awaits_minus_one = test.right == Operand::Const(-1)
        && test.comparison == if stays { Comparison::NotEqual } else { Comparison::Equal };
    if awaits_minus_one && narrow_source(machine, exit, test).is_some() {
        return Some((exit, "an unsigned character never equals -1, or `EOF`"));
    }
    // `do { ... } while (again)` with a fixed flag is how a loop is made optional.
    let is_stuck = is_fixed(test.left)
        && is_fixed(test.right)
        && (is_ordering || test.ty.kind == Kind::Pointer || is_idle() && shape.ops().next().is_some());
    (is_stuck && !shape.may_be_left_by_call(machine))
        .then_some((exit, "nothing in the loop changes what this tests"))
}

/// The unsigned variable, narrower than `int`, that the test's left side is widened from.
fn narrow_source(machine: &Machine, site: Site, test: &Test) -> Option<(Var, Type)> {
    let (_, &Op::Convert { from: Operand::Var(var), source, .. }) = machine.definition(site, test.left)?
    else {
        return None;
    };
    (source.kind == Kind::Unsigned && (1..test.ty.bits.min(32)).contains(&source.bits))
        .then_some((var, source))
}

/// A narrow counter wraps before it reaches a limit that is larger than it can hold.
fn check_width(machine: &mut Machine, state: &State, test: &Test, limit: &Term) {
    let narrow = narrow_source(machine, machine.site, test);
    let Some((counter, source)) = narrow.filter(|it| machine.routine().liveness.lasts(it.0)) else { return };
    let most = Range::unsigned(source.bits).high - i128::from(test.comparison == Comparison::LessOrEqual);
    let is_only_exit = |shape: Loop| {
        let limit_moves = matches!(test.right, Operand::Var(var) if machine.routine().liveness.lasts(var) && shape.assigns(var));
        shape.only_exit().is_some_and(|(exit, _, stays)| stays && exit == machine.site)
            && shape.assigns(counter)
            && !limit_moves
    };
    if machine.can_exceed(state, &limit.sum, most) && Loop::around(machine).is_some_and(is_only_exit) {
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |machine| {
            let counter = machine.quote(Operand::Var(counter), "the counter");
            let message =
                format!("{counter} has {} bits, and wraps before it reaches its limit", source.bits);
            Report::new(835, message, format!("the limit can be above {most}")).about(limit.sum)
        });
    }
}

/// Input can make the lap leave everything that the loop tests as it was.
fn check_progress(machine: &mut Machine, before: &State, after: &State) {
    let pairs = machine.variables(before).iter().zip(machine.variables(after));
    let step = |(&old, &new): (&Value, &Value)| {
        machine.sum(new).minus(&machine.sum(old)).filter(|_| old != Value::UNSET)
    };
    let is_chosen = |step: &Linear| {
        machine.input_origin(step).is_some()
            && machine.all_free(after, step)
            && machine.range(after, step).contains(0)
    };
    let Some(chosen) =
        pairs.clone().filter(|it| it.0 != it.1 && *it.1 != Value::UNSET).filter_map(step).find(is_chosen)
    else {
        return;
    };
    let Some(shape) = Loop::around(machine).filter(|_| is_repeatable(machine, before, after)) else { return };
    let (tested, ops) = shape.slice();
    let moved = (0..).map(Var).zip(pairs).filter(|(var, pair)| pair.0 != pair.1 && tested.contains(var));
    let Some(steps) = moved.map(|(_, pair)| step(pair)).collect::<Option<Vec<_>>>() else { return };
    let stands_alone = !shape.ops().any(|op| changes_what_is_read(machine, op, &ops));
    let (mut stuck, Some(exit)) = (after.clone(), shape.exits().next()) else { return };
    if stands_alone
        && steps.contains(&chosen)
        && !machine.has_counter(&chosen)
        && machine.refresh(&mut stuck, &chosen).is_ok()
        && steps.iter().all(|step| stuck.facts.assume_zero(&mut machine.space, step).is_ok())
        && machine.all_free(&stuck, &chosen)
        && [chosen, chosen.negated()].iter().all(|step| machine.can_exceed(after, step, -1))
    {
        machine.report(after, Claim::new(&RULE, Confidence::Medium).at(exit), |_| {
            let message = "untrusted data can make this loop's step zero".to_owned();
            Report::new(835, message, "the loop then reads the same bytes for ever").about(chosen)
        });
    }
}

/// Whether the lap took in nothing new, so that it goes the same way again from the same state.
fn is_repeatable(machine: &Machine, before: &State, after: &State) -> bool {
    let Some((start, lap)) = machine
        .history(after.trail)
        .find(|it| matches!(it.1.what, What::Lap(_)) && it.1.site == machine.site)
    else {
        return false;
    };
    let is_new = |what: &What| matches!(*what, What::Decision { guess: true, subject, .. } if subject >= lap.next_symbol);
    !before.speculative
        && !machine.has_received_since(start)
        && !machine.history(after.trail).take_while(|it| it.0 > start).any(|it| is_new(&it.1.what))
}

/// Whether `op` may be progress that the variables don't show, for a loop that tests the results of `tested`.
fn changes_what_is_read(machine: &Machine, op: &Op, tested: &[&Op]) -> bool {
    let is_tested = tested.iter().any(|&other| std::ptr::eq(other, op));
    match op {
        Op::Call(call) if machine.program.is_plain_decoder(machine.routine(), call) => false,
        Op::Call(call) if is_tested => match machine.program.callee(machine.routine(), call.callee) {
            Some(Binding::Routine(callee)) => !machine.summary_of(callee).is_pure(),
            Some(Binding::Library(behaviour)) => {
                !matches!(behaviour.returns, Returns::Permuted | Returns::Length | Returns::Order)
            }
            _ => true,
        },
        Op::Load { volatile, .. } => is_tested && *volatile,
        Op::Unknown { .. } => is_tested,
        Op::Store { ty, .. } => {
            ty.bits != 8 && tested.iter().any(|it| matches!(it, Op::Load { ty: read, .. } if read == ty))
        }
        _ => false,
    }
}
