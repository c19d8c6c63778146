//! What the rules for reads and for writes out of bounds share.

use weakspot_ir::{Confidence, Name, Origin, Rule};
use weakspot_values::{Linear, Marks, Range};

use super::confidence_in;
use super::short_check::may_be_terminator;
use crate::habits::ignored_lengths;
use crate::machine::{Access, Basis, Machine, Overrun, State, Storage};
use crate::report::{Claim, Proviso, Report, amount};

/// Past this many guesses, a callee has probably been told something that the path has lost.
const MOST_GUESSES: u32 = 2;
/// In bytes.
const NEAR_MISS: i128 = 4;

pub(super) fn report(
    machine: &mut Machine,
    state: &State,
    rule: &'static Rule,
    cwe: u16,
    access: &Access,
    overrun: &Overrun,
) {
    let Some(claim) = claim(machine, state, rule, access, overrun) else { return };
    let is_heap = matches!(overrun.buffer.storage, Some(Storage::Resource(_)));
    machine.report(state, claim, |machine| {
        let report = describe(machine, state, cwe, access, overrun).about(overrun.excess);
        let wraps =
            [&access.size, &access.pointer].into_iter().filter_map(|term| machine.wrapped_at(state, term));
        let made = machine.base_of(&access.pointer.sum).filter(|_| is_heap);
        wraps.chain(made.map(|object| machine.meaning(object).origin)).fold(report, Report::caused_by)
    });
}

/// How far the overrun is to be believed.
fn claim(
    machine: &Machine,
    state: &State,
    rule: &'static Rule,
    access: &Access,
    overrun: &Overrun,
) -> Option<Claim> {
    let Overrun { buffer, excess, basis, .. } = overrun;
    let origin = machine.input_origin(excess);
    let guessed = state.guesses > 0 || state.speculative;
    let (in_callee, in_loop) = (machine.depth() > 0, machine.has_counter(excess));
    let sized_at_run_time = match buffer.start.as_constant() {
        // A constant that is out of sight leaves room for any fixed index.
        Some(_) => !buffer.capacity.symbols().is_empty(),
        None => !machine.is_constant(&buffer.capacity),
    };
    let is_heap = matches!(buffer.storage, Some(Storage::Resource(_)));

    if buffer.storage == Some(Storage::Borrowed) && !buffer.is_member {
        // The length says how much data there is, not how much room. And a function may rely on its callers
        // for a fixed header or trailer, until it checks the length itself.
        let fixed = excess.symbols().iter().all(|symbol| buffer.capacity.symbols().contains(symbol));
        let relies = fixed
            && !is_checked(machine, state, &buffer.capacity)
            && (in_callee || excess.constant <= 1 || !ignores_length(machine, buffer.name));
        // Text is mostly followed by its terminator, and a bare pointer may be into the middle of something.
        let excused = if overrun.past_end {
            overrun.worst == 1 && !fixed && may_be_terminator(machine)
        } else {
            buffer.name.is_empty()
        };
        let murky = in_callee && state.guesses > MOST_GUESSES;
        let claim = Claim::new(rule, Confidence::Medium);
        return (!access.write && !relies && !excused && !murky)
            .then(|| origin.map_or(claim, |origin| claim.rooted_in(origin)));
    }
    let presumed = origin.is_some_and(|origin| machine.is_presumed(origin));
    let doubtful = match basis {
        // An index made from two unrelated addresses is no number that the program meant.
        _ if guessed && machine.has_address(excess) => true,
        // That a presumed length covers its own header is usually checked where it is found.
        _ if presumed && machine.range(state, &access.size.sum).low > i32::MAX.into() => true,
        // A string in a block that was sized for it ends inside, though guesses may lose sight of where.
        _ if guessed
            && is_heap
            && sized_at_run_time
            && overrun.past_end
            && excess.terms().any(|it| it.1 > 0 && machine.is_position(it.0)) =>
        {
            true
        }
        Basis::OffByOne => in_callee || sized_at_run_time && !in_loop,
        // With no input involved, running from one member into the next is often meant.
        _ if origin.is_none() && buffer.is_member => guessed && (in_callee || in_loop),
        _ if origin.is_none() && is_heap => guessed && (in_callee || state.speculative),
        // A block that grows, or is sized by one loop and filled by another, is hard to follow through guesses.
        _ => guessed && is_heap && (in_callee || in_loop) && overrun.worst <= NEAR_MISS,
    };
    // In machine code the objects' edges are inferred, and one global is often reached from its neighbour.
    let is_global = matches!(buffer.storage, Some(Storage::Global { .. }));
    let inferred = machine.routine().unit.origin == Origin::Binary
        && origin.is_none()
        && (guessed
            || !in_loop && (is_global || !access.write) && !is_heap
            || is_global && !overrun.past_end);
    if doubtful || inferred {
        return None;
    }
    let plain =
        !guessed || !in_callee && !in_loop && !is_heap && (origin.is_some() || *basis == Basis::Certain);
    let unsure =
        // In an `#if` branch that wasn't chosen, sizes may be another configuration's.
        *basis == Basis::OffByOne || (buffer.is_member || state.aside) && origin.is_none() || in_loop && machine.presumes();
    let claim =
        Claim::new(rule, if plain && !unsure { confidence_in(machine, origin) } else { Confidence::Medium });
    Some(if guessed && *basis == Basis::Certain { claim.provided(Proviso::OnEveryPath) } else { claim })
}

fn describe(machine: &Machine, state: &State, cwe: u16, access: &Access, overrun: &Overrun) -> Report {
    let buffer = &overrun.buffer;
    let unit = if buffer.in_elements { "element" } else { "byte" };
    let capacity = machine.tight_range(state, &buffer.capacity).single();
    let size = capacity.map(|capacity| format!("{capacity}-{unit} ")).unwrap_or_default();
    let name = match buffer.storage {
        Some(Storage::Resource(_)) if !buffer.is_member => format!("the {size}block from `{}`", buffer.name),
        _ if buffer.name.is_empty() => format!("a {size}buffer"),
        _ => format!("{size}`{}`", buffer.name),
    };
    let (verb, does, preposition) =
        if access.write { ("written", "writes", "to") } else { ("read", "reads", "from") };
    let can = if overrun.basis == Basis::Certain { "is" } else { "can be" };
    let start = machine.tight_range(state, &buffer.start);
    let moved = machine.tight_range(state, &access.size.sum);
    let message = match (access.via, capacity) {
        _ if !overrun.past_end => format!("memory before the start of {name} {can} {verb}"),
        (Some(function), Some(capacity)) if start.single() == Some(0) => {
            let most = Range::new(moved.low, moved.high.min(capacity + overrun.worst));
            let bytes = amount(most).unwrap_or_else(|| "any number of".to_owned());
            format!("`{function}` {does} {bytes} bytes {preposition} {name}")
        }
        (Some(function), _) => format!("`{function}` {does} past the end of {name}"),
        (None, _) => format!("memory past the end of {name} {can} {verb}"),
    };
    let beyond =
        amount(Range::new(machine.tight_range(state, &overrun.excess).low.min(overrun.worst), overrun.worst));
    let label = match (overrun.basis, beyond) {
        (Basis::OffByOne, _) => "the limit that is tested lets this go one too far".to_owned(),
        (_, Some(_)) if overrun.worst == 1 => format!("goes 1 {unit} too far"),
        (_, Some(beyond)) => format!("goes {beyond} {unit}s too far"),
        (_, None) => "nothing on this path limits how far this goes".to_owned(),
    };
    let report = Report::new(cwe, message, label);
    match access.via {
        _ if !overrun.past_end => report.advice("reject a negative index or offset before it is used".to_owned()),
        None => report.advice(format!("keep the index below the number of elements in {name}")),
        Some(function) => report.advice(format!("before calling `{function}`, check that the length, with any terminator, fits what is left of {name}")),
    }
}

/// Whether the running function never looks at the length that it is given with `buffer`, as few in its file do.
fn ignores_length(machine: &Machine, buffer: Name) -> bool {
    !machine.file_habits().checks_lengths_elsewhere
        && ignored_lengths(machine.routine()).any(|name| name == buffer)
}

/// Whether the program has insisted on some least length.
fn is_checked(machine: &Machine, state: &State, length: &Linear) -> bool {
    let marks = length.as_symbol().map(|symbol| state.facts.marks(symbol)).unwrap_or_default();
    machine.range(state, length).low > 1 && marks.has(Marks::COMPARED) && !marks.has(Marks::CONFINED)
}
