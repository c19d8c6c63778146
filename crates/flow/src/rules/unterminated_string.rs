use weakspot_ir::{Confidence, Origin, Rule, Severity};
use weakspot_values::library::{Arg, Returns, Sender};
use weakspot_values::{Linear, Range, Sym};

use super::Event;
use crate::machine::{Amount, Fill, Given, LibraryCall, Machine, Mark, State, Target, Topic, Value};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "unterminated-string",
    summary: "Bytes with no terminator are used as a string",
    description: "A buffer that `recv`, `read`, `memcpy` or `strncpy` has filled goes to a function that reads up to \
        a zero, and the data needn't hold one. The read then runs on into unset memory, or past the buffer's end.",
    limits: "Only in source. Any byte that the program stores in the buffer, or finds to be zero, counts as the terminator. A \
        buffer that code out of sight has had is left alone, as is a loop that looks for the zero itself.",
    advice: "fill one byte less than the buffer holds, and store a zero after the last byte",
    cwes: &[170],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Library { call } = event else { return };
    // In machine code the terminator can be stored as if it were a variable of its own.
    if machine.routine().unit.origin != Origin::Source {
        return;
    }
    if let (Returns::Position, [_], [bytes, sought, ..]) =
        (call.behaviour.returns, &call.behaviour.reads[..], &call.arguments[..])
        && sought.sum.as_constant() == Some(0)
    {
        machine.remember(state, Topic::Searched, bytes.sum);
    }
    for string in strings(call) {
        let Some(cause) = lacks_terminator(machine, state, &string, call.unit()) else { continue };
        let claim = Claim::new(&RULE, Confidence::Medium).at(string.site).rooted_in(cause);
        machine.report(state, claim, |machine| {
            let name = if string.site == call.site {
                machine.quote_base(string.argument.value, "a buffer")
            } else {
                "a buffer".to_owned()
            };
            let message = format!("{name} may have no terminator, and `{}` reads it as a string", call.name);
            Report::new(170, message, "nothing on this path ends it with a zero").caused_by(cause)
        });
    }
}

/// The arguments that are read up to their terminators.
fn strings(call: &LibraryCall) -> impl Iterator<Item = Given> {
    let behaviour = call.behaviour;
    let whole = [
        behaviour.writes_text.filter(|it| it.count.is_none()).and_then(|it| it.from),
        behaviour.allocates.filter(|it| it.extent().is_none()).and_then(|it| it.text_of),
        behaviour.scans.and_then(|it| it.from),
    ];
    // A comparison stops at the end of the other string, and a number in a fixed-width field at its padding.
    let stops = |&text: &Arg| {
        behaviour.returns == Returns::Order
            || behaviour.returns == Returns::Number && call.term(text).window != 0
    };
    let texts = behaviour.texts.iter().copied().filter(move |text| !stops(text));
    let printed = call.fields().filter(|(it, _)| {
        it.conversion == b's' && it.precision == Amount::Absent && behaviour.scans.is_none()
    });
    texts
        .chain(whole.into_iter().flatten())
        .map(|it| call.given(it.index()))
        .chain(printed.flat_map(|field| field.1))
}

fn is_zero(machine: &Machine, state: &State, value: Value) -> bool {
    machine.range(state, &machine.sum(value)).single() == Some(0)
}

fn is_searched(machine: &Machine, state: &State, object: Sym) -> bool {
    machine.recall_object(state, Topic::Searched, &object.into()).is_some()
}

/// Whether the path has found or put a zero in any copy of the data from `origin`, which a copy may have taken along.
fn is_known_to_end(machine: &Machine, state: &State, origin: Mark) -> bool {
    state.memory.iter().filter(|entry| entry.1.input() == Some(origin)).any(|(object, contents)| {
        !contents.texts.is_empty()
            || contents.cells.iter().any(|cell| cell.size == 1 && is_zero(machine, state, cell.value))
            || is_searched(machine, state, *object)
    })
}

/// The event that the fault is traced to, if the last write to the buffer can have left no zero in it.
fn lacks_terminator(machine: &Machine, state: &State, string: &Given, unit: i128) -> Option<Mark> {
    let object = machine.base_of(&string.term.sum)?;
    let contents =
        state.contents(object).filter(|it| it.texts.is_empty() && !it.spans.is_empty() && !it.exposed)?;
    let target = machine.locate(state, &string.term).filter(|it| it.offset.symbols().is_empty())?;
    machine.buffers(state, &string.term, &target).next()?;
    let within = Range::new(target.offset.constant, target.extent.high - 1);
    let may_end_it = contents.cells.iter().any(|cell| {
        (cell.slope != 0 || within.contains(cell.offset.into()))
            && (!cell.loaded || is_zero(machine, state, cell.value))
    });
    let overlaps = |from: i64, to: &Linear| {
        i128::from(from) <= within.high && machine.range(state, to).high > within.low
    };
    let span = contents
        .spans
        .iter()
        .rfind(|span| span.lane == target.lane && overlaps(span.from, &machine.sum(span.to)))?;
    if may_end_it || i128::from(span.from) > within.low || is_searched(machine, state, object) {
        return None;
    }
    let end = machine.sum(span.to);
    let cause = match (contents.cut.filter(|cut| machine.sum(cut.0) == target.offset), span.fill) {
        (Some((_, length)), fill) => {
            let spare = machine.sum(length).plus(&target.offset)?.minus(&end)?;
            let is_cut = machine.range(state, &spare).low >= 0 || machine.can_exceed(state, &spare, -1);
            is_cut.then(|| fill.input().unwrap_or(machine.meaning(object).origin))?
        }
        // A caller that isn't in sight may count the terminator in its length.
        (None, Fill::Input(origin)) if machine.sender(origin) > Some(Sender::Operator) => {
            (!is_known_to_end(machine, state, origin)).then_some(origin)?
        }
        (None, Fill::Byte(1..)) if !contents.terminated => machine.meaning(object).origin,
        _ => return None,
    };
    let after = Target { offset: machine.range(state, &end).high.into(), ..target };
    let is_open = machine.can_exceed(state, &end, target.extent.high - unit)
        || matches!(machine.fill_at(state, &after, 1), Fill::Undefined(_));
    (is_open && !state.speculative && machine.guesses_since(state, cause) <= 1).then_some(cause)
}
