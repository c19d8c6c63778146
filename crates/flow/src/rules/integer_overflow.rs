use weakspot_ir::{
    BinaryOp, Comparison, Confidence, Kind, Name, Op, Operand, Origin, Rule, Severity, Variable,
};
use weakspot_values::{Marks, Range, Sym};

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
        what is left going below zero, and a length that is tested for less than is then taken from it. \
        Without `--target`, so is an allocation that overflows only on 32-bit CPUs.",
    limits: "Wrap-around that reaches no size and no index is left alone, as is arithmetic whose width is unknown \
        or that also depends on a value from code that wasn't scanned.",
    advice: "limit the operands first, for example reject `n > SIZE_MAX / size` before multiplying",
    cwes: &[190, 191, 195, 197],
    severity: Severity::High,
};

/// Between a wrap and its use, for the finding to be sure.
const MOST_GUESSES: u32 = 1;
/// By how many bytes a length check may fall short, for the check to be what was meant to prevent the wrap.
const NEAR_MISS: i128 = 16;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    match *event {
        Event::Size { given, size, purpose, call } if machine.input_origin(&size.sum).is_some() => {
            let used_as = format!("the size given to `{}`", call.name);
            match machine.wrapped_at(state, size) {
                Some(wrap) if is_limited_since_cut(machine, state, wrap, size) => {}
                Some(wrap) => report_wrap(machine, state, wrap, purpose, &used_as),
                None if purpose == Purpose::Transfer => check_sign(machine, state, given, call.name),
                None => check_narrow_target(machine, state, size, call),
            }
        }
        Event::Access { access, bounds: Bounds::Undecided, .. }
            if access.pointer.note != Mark::NONE && !state.speculative =>
        {
            if let Some(wrap) = machine.wrapped_at(state, &access.pointer) {
                report_wrap(machine, state, wrap, Purpose::Transfer, "an index");
            }
        }
        Event::Test { test, left, right }
            if matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual) =>
        {
            check_limit(machine, state, left, (right, test.right));
            check_limit(machine, state, right, (left, test.left));
        }
        Event::Length { given, callee }
            if given.sum.constant < 0 && given.sum.terms().all(|it| it.1 > 0 && machine.is_field(it.0)) =>
        {
            check_sign(machine, state, given, callee)
        }
        Event::Subtract { left, right } if machine.depth() == 0 && !state.blind => {
            match right.sum.as_constant() {
                Some(taken) => check_least(machine, state, left, taken),
                None => check_remainder(machine, state, left, right),
            }
        }
        _ => {}
    }
}

/// A length check that a wrapped sum passes. Where the buffer is in sight, the access itself is reported.
fn check_limit(machine: &mut Machine, state: &State, total: &Term, (limit, operand): (&Term, Operand)) {
    let event = *machine.event(total.note);
    let What::Wrap { exact, ty, truncation: false } = event.what else { return };
    let exact = machine.sum(exact);
    let is_sum =
        matches!(machine.op_at(event.site), Some(Op::Binary { op: BinaryOp::Add | BinaryOp::Mul, .. }));
    // `a + b < a` is the test for a wrap.
    let independent =
        !limit.sum.symbols().is_empty() && limit.sum.symbols().iter().all(|&it| exact.factor_of(it) == 0);
    let presumed = machine.input_origin(&exact).is_some_and(|origin| machine.is_presumed(origin));
    let adjoining = (event.site.routine, event.site.block) == (machine.site.routine, machine.site.block);
    let is_length = || Words::of(&machine.quote(operand, "")).iter().any(names_a_remainder);
    if is_sum
        && adjoining
        && independent
        && presumed
        && ty.bits <= 32
        && machine.wrapped_at(state, total).is_some()
        && is_length()
    {
        machine.report(
            state,
            Claim::new(&RULE, Confidence::Medium).at(event.site).rooted_in(total.note),
            |_| {
                let message = format!("a length check compares a result that can overflow {} bits", ty.bits);
                Report::new(190, message, "a huge value wraps around here, and passes")
                    .about(exact)
                    .advice("compare with the room that is left, as in `n > size - offset`".to_owned())
            },
        );
    }
}

/// Whether a number was cut and then held to a limit, so that the program goes by what was left of it.
fn is_limited_since_cut(machine: &Machine, state: &State, wrap: Mark, size: &Term) -> bool {
    let What::Wrap { ty, truncation: true, .. } = machine.event(wrap).what else { return false };
    let is_limited =
        |&symbol: &Sym| machine.range(state, &symbol.into()).high < Range::signed(ty.bits).high / 2;
    ty.bits >= 32 && size.sum.symbols().iter().all(is_limited)
}

fn report_wrap(machine: &mut Machine, state: &State, wrap: Mark, purpose: Purpose, used_as: &str) {
    let event = *machine.event(wrap);
    let What::Wrap { exact, ty, truncation } = event.what else { return };
    if truncation && purpose != Purpose::Allocation {
        return;
    }
    let exact = machine.sum(exact);
    let results = machine.tight_range(state, &exact);
    let below = results.high < 0 || ty.kind == Kind::Unsigned && results.within(Range::signed(ty.bits));
    let is_roundabout =
        machine.guesses_since(state, wrap) > MOST_GUESSES && machine.routine().unit.origin == Origin::Source;
    let confidence =
        if is_roundabout { Confidence::Medium } else { confidence_in(machine, machine.input_origin(&exact)) };
    let claim = Claim::new(&RULE, confidence).rooted_in(wrap);
    // Signed overflow is a fault in itself. Unsigned wrap-around is one only where the result does harm.
    let at_arithmetic = purpose == Purpose::Allocation || ty.kind == Kind::Signed;
    let sink = machine.note(state, What::Used);
    machine.report(state, if at_arithmetic { claim.at(event.site) } else { claim }, |_| {
        let (cwe, what) = match () {
            () if truncation => (197, format!("a value that is cut to {} bits", ty.bits)),
            () if below => (191, "a difference that can go below zero".to_owned()),
            () => (190, format!("a result that can overflow {} bits", ty.bits)),
        };
        let label = if at_arithmetic {
            "untrusted data can make this wrap around"
        } else {
            "the wrapped value is used here"
        };
        let report = Report::new(cwe, format!("{what} becomes {used_as}"), label)
            .about(exact)
            .caused_by(wrap)
            .caused_by(sink);
        if below {
            report.advice("reject a value smaller than what is subtracted from it".to_owned())
        } else {
            report
        }
    });
}

/// A size that fits 64 bits, in code that may be built for a CPU with 32.
fn check_narrow_target(machine: &mut Machine, state: &State, size: &Term, call: &LibraryCall) {
    let total = match size.sum.as_symbol().map(|symbol| machine.role(symbol)) {
        // An element whose size is out of sight has at least two bytes, or nobody would multiply by it.
        Some(Role::Derived { how: Derivation::Binary(BinaryOp::Mul), .. }) => {
            machine.elements_in(&size.sum).map_or(Some(size.sum), |count| count.scaled(2))
        }
        Some(_) => None,
        // A negative number that was widened is no sum.
        None => Some(size.sum).filter(|sum| sum.constant <= i32::MAX.into()),
    };
    if machine.routine().unit.width_is_assumed
        && let Some(origin) = machine.input_origin(&size.sum)
        && total.is_some_and(|total| machine.can_exceed(state, &total, u32::MAX.into()))
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(origin), |_| {
            let message =
                format!("the size given to `{}` can overflow where `size_t` has 32 bits", call.name);
            Report::new(190, message, "untrusted data can make this wrap around").about(size.sum)
        });
    }
}

/// `left -= taken` in a parser's loop, where `left` is unsigned and came from elsewhere.
fn check_remainder(machine: &mut Machine, state: &State, left: &Term, taken: &Term) {
    let Some(&Op::Binary { to, .. }) = machine.op_at(machine.site) else { return };
    let Variable { name: Some(name), ty } = machine.routine().function.variables[to.0 as usize] else {
        return;
    };
    let Some(excess) = taken.sum.minus(&left.sum).filter(|_| ty.kind == Kind::Unsigned) else { return };
    if left.sum.symbols().is_empty() || machine.has_free(state, &left.sum) || Loop::around(machine).is_none()
    {
        return;
    }
    let untested = machine.all_free(state, &taken.sum)
        && !state.facts.is_related(&taken.sum)
        && machine.range(state, &taken.sum).high >= u8::MAX.into();
    if (untested || (1..=NEAR_MISS).contains(&machine.tight_range(state, &excess).high))
        && names_a_remainder(&name)
    {
        let claim = Claim::new(&RULE, Confidence::Medium)
            .rooted_in(machine.input_origin(&taken.sum).unwrap_or_default());
        machine.report(state, claim, |_| {
            Report::new(
                191,
                format!("untrusted data can take more from `{name}` than is left"),
                "this can go below zero",
            )
            .about(taken.sum)
            .advice("reject an item that is longer than what is left, with its header and padding".to_owned())
        });
    }
}

fn check_sign(machine: &mut Machine, state: &State, given: &Term, callee: Name) {
    // Read as unsigned, it passed a test only on the guess that the limit is huge too.
    let is_excluded = state.guesses > 0
        && given.sum.as_symbol().is_some()
        && machine.range(state, &given.sum).high < 0
        && state.facts.is_related(&given.sum);
    if !is_excluded && machine.can_exceed(state, &given.sum.negated(), 0) {
        let claim = Claim::new(&RULE, confidence_in(machine, machine.input_origin(&given.sum)));
        let field = given.sum.symbols().first().filter(|&&it| machine.is_field(it));
        let claim = field.map_or(claim, |&field| claim.rooted_at(machine.meaning(field).made_at));
        machine.report(state, claim, |_| {
            let message = format!("a negative length reaches `{callee}`, which reads it as a huge one");
            let cwe = if given.sum.as_symbol().is_some() { 195 } else { 191 };
            Report::new(cwe, message, "nothing on this path keeps the length from going below zero")
                .about(given.sum)
                .advice("reject a negative length, and check before subtracting".to_owned())
        });
    }
}

/// `if (length < 4) return; ... length - 6`.
fn check_least(machine: &mut Machine, state: &State, length: &Term, taken: i128) {
    let Some(symbol) = length.sum.as_symbol() else { return };
    let (range, marks) = (state.facts.range_of(&machine.space, symbol), state.facts.marks(symbol));
    if range.low > 1
        && (1..=NEAR_MISS).contains(&(taken - range.low))
        && range.high >= taken
        && marks.has(Marks::COMPARED)
        && !marks.has(Marks::GUARDED)
        && let Some(&Op::Binary { left, .. }) = machine.op_at(machine.site)
        && machine.routine().unit.origin == Origin::Source
        && Words::of(&machine.quote(left, "")).iter().any(names_a_remainder)
    {
        let claim = Claim::new(&RULE, Confidence::Medium).rooted_at(machine.meaning(symbol).made_at);
        machine.report(state, claim, |machine| {
            let message = format!(
                "{} is tested to be at least {}, and {taken} is taken from it",
                machine.quote(left, ""),
                range.low
            );
            Report::new(191, message, "this can go below zero")
                .about(symbol)
                .advice(format!("reject a value below {taken}"))
        });
    }
}
