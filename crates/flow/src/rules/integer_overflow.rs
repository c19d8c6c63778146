use weakspot_ir::{BinaryOp, Comparison, Confidence, Kind, Op, Operand, Rule, Severity, Variable};
use weakspot_values::Linear;

use super::loop_shape::Loop;
use super::{Event, confidence_in};
use crate::machine::{Bounds, Derivation, LibraryCall, Machine, Mark, Purpose, Role, State, Term, What};
use crate::naming::{Words, names_a_remainder};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "integer-overflow",
    summary: "Arithmetic on untrusted data wraps, and the result is a size or an index",
    description: "Untrusted data can make an addition, a subtraction, a multiplication or a narrowing conversion \
        wrap around, and the result becomes the size of an allocation, the length of a copy or an index. A \
        negative length, which a library function reads as a huge one, is reported too, as is a parser's count of \
        what is left going below zero. Without `--target`, so is an allocation that overflows only on 32-bit CPUs.",
    limits: "Wrap-around that reaches no size and no index is left alone, as is arithmetic whose width is unknown \
        or that also depends on a value from code that wasn't scanned.",
    advice: "limit the operands first, for example reject `n > SIZE_MAX / size` before multiplying",
    cwes: &[190, 191, 195, 197],
    severity: Severity::High,
};

/// By how many bytes a length check may fall short, for the check to be what was meant to prevent the wrap.
const NEAR_MISS: i128 = 16;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Size { given, size, purpose, call } if machine.input_origin(&size.sum).is_some() => {
            let used_as = format!("the size given to `{}`", call.name);
            match machine.wrapped_at(state, size) {
                Some(wrap) => report_wrap(machine, state, wrap, purpose, &used_as),
                None if purpose == Purpose::Transfer => check_sign(machine, state, given, call),
                None => check_narrow_target(machine, state, size, call),
            }
        }
        Event::Access { access, bounds: Bounds::Undecided, .. } if access.pointer.note != Mark::NONE && !state.speculative => {
            if let Some(wrap) = machine.wrapped_at(state, &access.pointer) {
                report_wrap(machine, state, wrap, Purpose::Transfer, "an index");
            }
        }
        Event::Test { test, left, right } if matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual) => {
            check_limit(machine, state, left, (right, test.right));
            check_limit(machine, state, right, (left, test.left));
        }
        Event::Subtract { left, right } if machine.depth() == 0 && !state.blind => check_remainder(machine, state, left, right),
        _ => {}
    }
}

/// A length check that a wrapped sum passes. Where the buffer is in sight, the access itself is reported.
fn check_limit(machine: &mut Machine, state: &State, total: &Term, (limit, operand): (&Term, Operand)) {
    let event = *machine.event(total.note);
    let What::Wrap { exact, ty, truncation: false } = event.what else { return };
    let exact = machine.sum(exact);
    let is_sum = matches!(machine.op_at(event.site), Some(Op::Binary { op: BinaryOp::Add | BinaryOp::Mul, .. }));
    // `a + b < a` is the test for a wrap.
    let independent = !limit.sum.symbols().is_empty() && limit.sum.symbols().iter().all(|&it| exact.factor_of(it) == 0);
    let presumed = machine.input_origin(&exact).is_some_and(|origin| machine.is_presumed(origin));
    let adjoining = (event.site.routine, event.site.block) == (machine.site.routine, machine.site.block);
    let is_length = || Words::of(&machine.quote(operand, "")).iter().any(names_a_remainder);
    if is_sum && adjoining && independent && presumed && ty.bits <= 32 && machine.wrapped_at(state, total).is_some() && is_length() {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).at(event.site).rooted_in(total.note), |_| {
            let message = format!("a length check compares a result that can overflow {} bits", ty.bits);
            Report::new(190, message, "a huge value wraps around here, and passes")
                .about(exact)
                .advice("compare with the room that is left, as in `n > size - offset`".to_owned())
        });
    }
}

fn report_wrap(machine: &mut Machine, state: &State, wrap: Mark, purpose: Purpose, used_as: &str) {
    let event = *machine.event(wrap);
    let What::Wrap { exact, ty, truncation } = event.what else { return };
    if truncation && purpose != Purpose::Allocation {
        return;
    }
    let exact = machine.sum(exact);
    let below = machine.tight_range(state, &exact).high < 0;
    let claim = Claim::new(&RULE, confidence_in(machine, machine.input_origin(&exact))).rooted_in(wrap);
    // Signed overflow is a fault in itself. Unsigned wrap-around is one only where the result does harm.
    let at_arithmetic = purpose == Purpose::Allocation || ty.kind == Kind::Signed;
    let sink = machine.note(state, What::Used);
    machine.report(state, if at_arithmetic { claim.at(event.site) } else { claim }, |_| {
        let (cwe, what) = match () {
            () if truncation => (197, format!("a value that is cut to {} bits", ty.bits)),
            () if below => (191, "a difference that can go below zero".to_owned()),
            () => (190, format!("a result that can overflow {} bits", ty.bits)),
        };
        let label = if at_arithmetic { "untrusted data can make this wrap around" } else { "the wrapped value is used here" };
        let report = Report::new(cwe, format!("{what} becomes {used_as}"), label).about(exact).caused_by(wrap).caused_by(sink);
        if below { report.advice("reject a value smaller than what is subtracted from it".to_owned()) } else { report }
    });
}

/// A size that fits 64 bits, in code that may be built for a CPU with 32.
fn check_narrow_target(machine: &mut Machine, state: &State, size: &Term, call: &LibraryCall) {
    let is_size_of = |sum: &Linear| {
        sum.as_symbol().is_some_and(|it| matches!(machine.op_at(machine.meaning(it).made_at), Some(Op::SizeOf { .. })))
    };
    let total = match size.sum.as_symbol().map(|symbol| *machine.role(symbol)) {
        // An element whose size is out of sight has at least two bytes, or nobody would multiply by it.
        Some(Role::Derived { how: Derivation::Binary(BinaryOp::Mul), left, right }) => match [left, right].map(|it| machine.sum(it)) {
            [each, count] | [count, each] if is_size_of(&each) => count.scaled(2),
            _ => Some(size.sum),
        },
        Some(_) => None,
        // A negative number that was widened is no sum.
        None => Some(size.sum).filter(|sum| sum.constant <= i32::MAX.into()),
    };
    if machine.routine().unit.width_is_assumed
        && let Some(origin) = machine.input_origin(&size.sum)
        && total.is_some_and(|total| machine.can_exceed(state, &total, u32::MAX.into()))
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(origin), |_| {
            let message = format!("the size given to `{}` can overflow where `size_t` has 32 bits", call.name);
            Report::new(190, message, "untrusted data can make this wrap around").about(size.sum)
        });
    }
}

/// `left -= taken` in a parser's loop, where `left` is unsigned and came from elsewhere.
fn check_remainder(machine: &mut Machine, state: &State, left: &Term, taken: &Term) {
    let Some(&Op::Binary { to, .. }) = machine.op_at(machine.site) else { return };
    let Variable { name: Some(name), ty } = machine.routine().function.variables[to.0 as usize] else { return };
    let Some(excess) = taken.sum.minus(&left.sum).filter(|_| ty.kind == Kind::Unsigned) else { return };
    if left.sum.symbols().is_empty() || machine.has_free(state, &left.sum) || Loop::around(machine).is_none() {
        return;
    }
    let untested = machine.all_free(state, &taken.sum)
        && !state.facts.is_related(&taken.sum)
        && machine.range(state, &taken.sum).high >= u8::MAX.into();
    if (untested || (1..=NEAR_MISS).contains(&machine.tight_range(state, &excess).high)) && names_a_remainder(&name) {
        let claim = Claim::new(&RULE, Confidence::Medium).rooted_in(machine.input_origin(&taken.sum).unwrap_or_default());
        machine.report(state, claim, |_| {
            Report::new(191, format!("untrusted data can take more from `{name}` than is left"), "this can go below zero")
                .about(taken.sum)
                .advice("reject an item that is longer than what is left, with its header and padding".to_owned())
        });
    }
}

fn check_sign(machine: &mut Machine, state: &State, given: &Term, call: &LibraryCall) {
    if machine.can_exceed(state, &given.sum.negated(), 0) {
        let claim = Claim::new(&RULE, confidence_in(machine, machine.input_origin(&given.sum)));
        machine.report(state, claim, |_| {
            let message = format!("a negative length reaches `{}`, which reads it as a huge one", call.name);
            let cwe = if given.sum.as_symbol().is_some() { 195 } else { 191 };
            Report::new(cwe, message, "nothing on this path keeps the length from going below zero")
                .about(given.sum)
                .advice("reject a negative length, and check before subtracting".to_owned())
        });
    }
}
