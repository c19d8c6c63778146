//! Data flow inside one function: where each value came from, whether it was tested, and what it is used for.
//!
//! Values are followed by name, in the order of the text. That is crude, but a bare function in a data set has
//! no types, macros or callers to do better with, and it must read the same there as in its file.

use strum::{IntoStaticStr, VariantArray};

use super::{
    Outline,
    outline::{Leaf, Node},
};
use crate::Description;

/// Later ones win when an expression mixes them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
enum Origin {
    #[default]
    Other,
    #[strum(to_string = "parameters")]
    Parameter,
    #[strum(to_string = "call results")]
    Result,
    #[strum(to_string = "allocations")]
    Allocation,
    #[strum(to_string = "input")]
    Input,
    #[strum(to_string = "released pointers")]
    Released,
}

#[derive(Clone, Copy, IntoStaticStr, VariantArray)]
enum Use {
    #[strum(to_string = "as an index")]
    Index,
    #[strum(to_string = "indexed")]
    Indexed,
    #[strum(to_string = "dereferenced")]
    Dereferenced,
    #[strum(to_string = "in a copy")]
    Copy,
    #[strum(to_string = "in an allocation")]
    Allocation,
    #[strum(to_string = "in a read")]
    Read,
    #[strum(to_string = "released")]
    Release,
    #[strum(to_string = "in a loop's head")]
    Bound,
    #[strum(to_string = "as a divisor")]
    Divisor,
    #[strum(to_string = "in a shift")]
    Shift,
    #[strum(to_string = "in a product")]
    Product,
    #[strum(to_string = "in a difference")]
    Difference,
    #[strum(to_string = "in a sum")]
    Sum,
    #[strum(to_string = "as a stride")]
    Stride,
}

#[derive(Clone, Copy, Default)]
struct Value {
    origin: Origin,
    tested: bool,
}

/// An assignment whose right side is being read.
struct Pending {
    target: usize,
    depth: usize,
    origin: Origin,
}

pub(crate) fn uses(outline: &Outline, description: &mut Description) {
    let start = |is_parameter| Value {
        origin: if is_parameter { Origin::Parameter } else { Origin::Other },
        tested: false,
    };
    let mut values: Vec<_> = outline.symbols.iter().map(|symbol| start(symbol.is_parameter)).collect();
    let mut counts = [[[0; 2]; Origin::VARIANTS.len()]; Use::VARIANTS.len()];
    let mut pending: Option<Pending> = None;
    for [before, leaf, after] in outline.leaves.array_windows() {
        if let Some(done) = pending.take_if(|pending| leaf.depth <= pending.depth && leaf.text != "=") {
            values[done.target] = Value { origin: done.origin, tested: false };
        }
        let Some(place) =
            leaf.symbol.filter(|&place| !outline.symbols[place].is_constant || after.text == "(")
        else {
            continue;
        };
        if after.text == "=" {
            pending = Some(Pending { target: place, depth: leaf.depth, origin: Origin::Other });
            continue;
        }
        let is_base = matches!(after.text, "->" | "." | "[");
        if let Some(pending) = &mut pending {
            pending.origin = pending.origin.max(match (outline.symbols[place].call, after.text) {
                (Some(Node::Read), _) | (None, "[") => Origin::Input,
                (Some(Node::Allocation), _) => Origin::Allocation,
                (Some(_), _) => Origin::Result,
                (None, _) => values[place].origin.min(Origin::Input),
            });
        }
        if after.text == "(" || leaf.parent == Node::SizeOf {
            continue;
        }
        let value = &mut values[place];
        for used in [by_operator(before, after), by_node(leaf).filter(|_| !is_base)].into_iter().flatten() {
            counts[used as usize][value.origin as usize][usize::from(value.tested)] += 1;
        }
        match leaf.parent {
            Node::Condition | Node::LoopHead if !is_base => value.tested = true,
            Node::Release if !is_base => value.origin = Origin::Released,
            Node::Read if before.text == "&" => *value = Value { origin: Origin::Input, tested: false },
            _ => {}
        }
    }
    for (&used, counts) in Use::VARIANTS.iter().zip(counts) {
        for (&origin, counts) in Origin::VARIANTS.iter().zip(counts) {
            for (state, count) in ["untested ", "tested "].into_iter().zip(counts) {
                if count == 0 {
                    continue;
                }
                description.count_joined(&[state, "values ", used.into()], count);
                if origin != Origin::Other {
                    description.count_joined(&[state, origin.into(), " ", used.into()], count);
                    description.count_joined(&["use of ", state, origin.into()], count);
                }
            }
        }
    }
}

fn by_operator(before: &Leaf, after: &Leaf) -> Option<Use> {
    Some(match (before.text, after.text) {
        (_, "->") => Use::Dereferenced,
        (_, "[") => Use::Indexed,
        (_, ".") => return None,
        ("/" | "%" | "/=" | "%=", _) => Use::Divisor,
        ("<<" | ">>", _) | (_, "<<") => Use::Shift,
        ("+=" | "-=", _) => Use::Stride,
        ("-", _) | (_, "-") => Use::Difference,
        ("+", _) | (_, "+") => Use::Sum,
        (_, "*") if before.parent != Node::Body => Use::Product,
        _ => return None,
    })
}

fn by_node(leaf: &Leaf) -> Option<Use> {
    Some(match leaf.parent {
        Node::Index => Use::Index,
        Node::Copy => Use::Copy,
        Node::Allocation => Use::Allocation,
        Node::Read => Use::Read,
        Node::Release => Use::Release,
        Node::LoopHead => Use::Bound,
        _ => return None,
    })
}
