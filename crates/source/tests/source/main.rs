mod cpp;
mod dialects;
mod headers;
mod lexer;
mod lowering;
mod preprocessor;
mod robustness;
mod sizes;

use weakspot_ir::{Operand, Terminator};
use weakspot_source::{Headers, Lowered, Options, lower};

fn lowered(path: &str, text: &str) -> Lowered {
    lower(path, text, &Headers::default(), &Options::default()).unwrap()
}

/// Asserts that everything was understood, and that the printed form has these pieces in this order.
#[track_caller]
fn assert_has(lowered: &Lowered, pieces: &[&str]) {
    let printed = lowered.unit.to_string();
    assert!(lowered.unread_lines.is_empty(), "unread: {:?}", lowered.unread_lines);
    assert!(lowered.functions.iter().all(|it| it.skipped_lines.is_empty()), "{:?}", lowered.functions);
    pieces.iter().fold(printed.as_str(), |rest, piece| match rest.split_once(piece) {
        Some((_, rest)) => rest,
        None => panic!("`{piece}` is missing or out of order in:\n{printed}"),
    });
}

#[track_caller]
fn c(text: &str, pieces: &[&str]) {
    assert_has(&lowered("test.c", text), pieces);
}

/// What the last function returns, if that is a constant.
fn returned(lowered: &Lowered) -> Option<i64> {
    match lowered.unit.functions.last().unwrap().blocks[0].terminator {
        Terminator::Return(Some(Operand::Const(value))) => Some(value),
        _ => None,
    }
}

fn constant(declarations: &str, expression: &str) -> Option<i64> {
    returned(&lowered("test.c", &format!("{declarations}\nlong long f(void) {{ return {expression}; }}")))
}

fn names(lowered: &Lowered) -> Vec<&str> {
    lowered.functions.iter().map(|function| function.name.as_str()).collect()
}
