//! From a function to what a model reads. Training and scanning both come through here.
//!
//! A stored model names its words, so a change to what an [`Input`] emits changes that model's scores. Add
//! words, or a new input, instead.

mod description;
mod gadget;
pub mod machine;
mod source;
mod vocabulary;

use std::cell::LazyCell;

pub use description::{Description, Word};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
pub use vocabulary::Vocabulary;
use weakspot_source::lexer;

/// What a row or a model is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    /// A function's source text, with no macro expanded.
    #[default]
    Source,
    /// A function's machine code, as a listing.
    Binary,
    /// The source lines that a risky operation depends on.
    Slice,
}

/// One way of reading a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Input {
    /// The words of its source, in order.
    Tokens,
    /// The parts of its identifiers.
    Names,
    /// Short paths in its syntax tree.
    Paths,
    /// Where its values come from, whether they are tested, and what they are used for.
    Uses,
    /// Its machine instructions, in order.
    Instructions,
    /// The functions that it calls, in order.
    Calls,
    /// The counts that came with it.
    Facts,
    /// The words of a slice, in order, with its own names replaced by numbered ones.
    Gadget,
}

impl Input {
    /// The words in each step of its sequence; `None` when it has no order.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Tokens | Self::Calls | Self::Gadget => Some(1),
            Self::Instructions => Some(machine::SLOTS),
            Self::Names | Self::Paths | Self::Uses | Self::Facts => None,
        }
    }

    pub fn reads(self, subject: Subject) -> bool {
        match self {
            Self::Tokens | Self::Names | Self::Paths | Self::Uses => subject != Subject::Binary,
            Self::Instructions => subject == Subject::Binary,
            Self::Gadget => subject == Subject::Slice,
            Self::Calls | Self::Facts => true,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// Source text, or a listing.
    pub code: &'a str,
    /// Named counts, such as what flow analysis found in it.
    pub facts: &'a [(String, u32)],
}

/// Replaces `description` with what `inputs` read in a function.
pub fn describe(function: &Function, subject: Subject, inputs: &[Input], description: &mut Description) {
    description.clear();
    let tokens = LazyCell::new(|| {
        let mut tokens = Vec::with_capacity(function.code.len() / 4);
        tokens.extend(lexer::tokens(function.code));
        tokens
    });
    let outline = LazyCell::new(|| source::Outline::new(&tokens));
    for input in inputs {
        match (input, subject) {
            (Input::Tokens, _) => source::tokens::words(&tokens, description),
            (Input::Names, _) => source::names::parts(&outline, description),
            (Input::Paths, _) => source::paths::paths(&outline, description),
            (Input::Uses, _) => source::uses::uses(&outline, description),
            (Input::Instructions, _) => machine::instructions(function.code, description),
            (Input::Calls, Subject::Binary) => machine::calls(function.code, description),
            (Input::Calls, _) => source::tokens::calls(&tokens, description),
            (Input::Gadget, _) => gadget::words(&tokens, description),
            (Input::Facts, _) => {
                function.facts.iter().for_each(|(name, count)| description.count(name, *count))
            }
        }
    }
}
