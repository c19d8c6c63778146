//! The rule `suspect-operation`, and the words of its findings.

use weakspot_flow::{Dependence, Link, Operation, Risk};
use weakspot_ir::{Confidence, Evidence, Finding, Location, Rule, Severity, Step};

/// From this probability a finding is of medium confidence. With no path to show, none is of high.
const LIKELY: f32 = 0.5;
/// A longer expression is not repeated in the message.
const LONGEST_VALUE: usize = 48;

pub static RULE: Rule = Rule {
    name: "suspect-operation",
    summary: "A model finds an untested value to be like those that CVE fixes had to test",
    description: "Reports an index, a size, a divisor or a cursor that no path proves safe or faulty, that comes from \
        something which the function never tests, and that a model scores highly. The model learnt from the fixes \
        of real CVEs which operations they changed. A finding gives the lines that the value depends on, and the \
        share of such operations that a fix changed in the model's validation code. It is a lead to read, not a \
        proof. `--model` takes a model of your own, trained on the rows of `weakspot dataset slice`.",
    limits: "It reads source, one function at a time, so it doesn't see a test that a caller, a callee or an \
        unknown macro makes. A value that has been tested is left alone, even if the test is wrong.",
    advice: "test the value where it comes in; if a caller does, say so in a `weakspot: ignore` comment",
    cwes: &[119, 120, 125, 130, 190, 191, 369, 787, 823],
    severity: Severity::Low,
};

pub(super) fn finding(operation: &Operation, location: Location, probability: f32) -> Finding {
    let Operation { value, callee, .. } = operation;
    let (cwe, fear, advice) = match operation.risk {
        Risk::IndexedRead => (125, "may index a read out of bounds".into(), "the buffer's length"),
        Risk::IndexedWrite => (787, "may index a write out of bounds".into(), "the buffer's length"),
        Risk::CursorRead => (125, "may be read past its end".into(), "the end of its buffer"),
        Risk::CursorWrite => (787, "may be written past its end".into(), "the end of its buffer"),
        Risk::Advance => (823, "may move a pointer out of its buffer".into(), "the room that is left"),
        Risk::BlockSize => (119, format!("may be too large for `{callee}`"), "the room in each buffer"),
        Risk::TextCopy => (120, format!("may be too long for `{callee}`"), "the room in the buffer"),
        Risk::PassedLength => {
            (130, format!("may be a wrong length for `{callee}`"), "the data's real length")
        }
        Risk::AllocationSize => {
            (190, format!("may wrap, or be huge, in `{callee}`"), "the most that makes sense")
        }
        Risk::Subtraction => (191, "may go below zero".into(), "zero, by comparing its two sides first"),
        Risk::Divisor => (369, "may be a divisor of zero".into(), "zero"),
    };
    let value = if value.len() <= LONGEST_VALUE { format!("`{value}`") } else { "this value".to_owned() };
    let step = |it: &Dependence| Step { location: Location { place: it.place, ..location }, note: note(it) };
    let elsewhere = operation.slice.iter().filter(|it| it.place.line() != location.place.line());
    let mut path: Vec<_> = elsewhere.map(step).collect();
    path.dedup_by_key(|step| step.location.place.line());
    Finding {
        rule: &RULE,
        cwe,
        severity: RULE.severity,
        confidence: if probability >= LIKELY { Confidence::Medium } else { Confidence::Low },
        evidence: Evidence::Learned { probability },
        message: format!("{value} {fear}"),
        location,
        label: format!(
            "learned: CVE fixes changed {:.0}% of operations that score like this",
            100.0 * probability
        ),
        path,
        advice: format!("test {value} against {advice}"),
    }
}

fn note(dependence: &Dependence) -> String {
    let subject = match dependence.name {
        "" => "a part of it".to_owned(),
        name => format!("`{name}`"),
    };
    match dependence.link {
        Link::Sets => format!("{subject} is set"),
        Link::Tests => format!("{subject} is tested"),
        Link::Governs => "this test leads to it".to_owned(),
    }
}
