//! What is known of an operation, as counted words. Stored models name these words: add, but never respell.
//! None holds a name from the code: those teach a model its training projects, and gain nothing elsewhere.

use weakspot_ir::{Kind, Type};

/// Each is an aspect of the operation, such as "value from", and what holds of it, such as "a parameter".
#[derive(Clone, Debug)]
pub struct Facts(Vec<(&'static str, &'static str)>);

impl Facts {
    pub(super) fn new() -> Facts {
        Facts(Vec::with_capacity(32))
    }

    pub(super) fn add(&mut self, aspect: &'static str, what: &'static str) {
        self.0.push((aspect, what));
    }

    pub(super) fn add_if(&mut self, holds: bool, aspect: &'static str, what: &'static str) {
        self.0.extend(holds.then_some((aspect, what)));
    }

    pub(super) fn add_type(&mut self, aspect: &'static str, ty: Type) {
        let what = match (ty.kind, ty.bits) {
            (Kind::Signed, ..=16) => "short signed",
            (Kind::Signed, 17..=32) => "signed",
            (Kind::Signed, _) => "long signed",
            (Kind::Unsigned, 1..=8) => "byte",
            (Kind::Unsigned, 9..=16) => "short unsigned",
            (Kind::Unsigned, 17..=32) => "unsigned",
            (Kind::Unsigned, _) => "long unsigned",
            (Kind::Pointer, _) => "pointer",
            (Kind::Float, _) => "float",
            (Kind::Unknown, _) => "undeclared",
        };
        self.add(aspect, what);
    }

    /// Each word with a count of 1, as often as it holds.
    pub fn words(&self) -> Vec<(String, u32)> {
        self.0.iter().map(|&(aspect, what)| ([aspect, ": ", what].concat(), 1)).collect()
    }
}
