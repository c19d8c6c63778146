//! What is known of an operation, as counted words. Stored models name these words: add, but never respell.

use weakspot_ir::{Kind, Name, Type};

/// Each is an aspect of the operation, such as "value from", and what holds of it, such as "a parameter".
#[derive(Clone, Debug)]
pub struct Facts(Vec<(&'static str, &'static str)>);

impl Facts {
    pub(super) fn new() -> Facts {
        Facts(Vec::with_capacity(48))
    }

    pub(super) fn add(&mut self, aspect: &'static str, what: &'static str) {
        self.0.push((aspect, what));
    }

    pub(super) fn add_if(&mut self, holds: bool, aspect: &'static str, what: &'static str) {
        self.0.extend(holds.then_some((aspect, what)));
    }

    /// Whole names belong to one project, but their parts carry over.
    pub(super) fn add_name(&mut self, aspect: &'static str, name: Name) {
        self.0.extend(parts(name.as_str()).map(|part| (aspect, part)));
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
        let word = |&(aspect, what): &(&str, &str)| {
            let mut word = [aspect, ": ", what].concat();
            word.make_ascii_lowercase();
            (word, 1)
        };
        self.0.iter().map(word).collect()
    }
}

/// The runs of letters in a name, also cut at the humps of camel case.
fn parts(name: &str) -> impl Iterator<Item = &str> {
    let is_joined = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let runs = name.as_bytes().chunk_by(is_joined).filter(|run| run[0].is_ascii_alphabetic());
    runs.filter_map(|run| str::from_utf8(run).ok())
}

/// Whether a name is of a length, or of where a buffer ends.
pub(super) fn measures(name: Name) -> bool {
    const ENDINGS: [&str; 14] = [
        "len",
        "length",
        "size",
        "sz",
        "count",
        "cnt",
        "bytes",
        "left",
        "remain",
        "remaining",
        "avail",
        "available",
        "end",
        "limit",
    ];
    let ends_in = |part: &[u8], ending: &str| {
        part.len()
            .checked_sub(ending.len())
            .is_some_and(|at| part[at..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    matches!(name.as_str(), "n" | "l")
        || parts(&name).any(|part| ENDINGS.iter().any(|ending| ends_in(part.as_bytes(), ending)))
}

/// Whether a name is written as those of macros are.
pub(super) fn shouts(name: Name) -> bool {
    name.len() > 1 && !name.bytes().any(|letter| letter.is_ascii_lowercase())
}
