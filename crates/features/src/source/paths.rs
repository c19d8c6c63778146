//! Paths in the syntax tree, after Bilgin et al.: what each leaf is, under which two nodes.

use rustc_hash::FxHashMap;
use weakspot_source::lexer::TokenKind;

use super::{
    Outline,
    outline::{Leaf, Node},
};
use crate::Description;

pub(crate) fn paths(outline: &Outline, description: &mut Description) {
    // In order of first appearance, so that the same function always gives the same description.
    let (mut paths, mut places) = (Vec::<(&str, Node, Node, u32)>::new(), FxHashMap::default());
    places.reserve(outline.leaves.len().min(512) / 4);
    for (index, leaf) in outline.leaves.iter().enumerate() {
        let Some(what) = what(outline, index, leaf) else { continue };
        // The kinds are literals, so their addresses tell them apart, for less than their text would.
        let key = (std::ptr::from_ref(what), leaf.parent as u8, leaf.grandparent as u8);
        let place = *places.entry(key).or_insert_with(|| {
            paths.push((what, leaf.parent, leaf.grandparent, 0));
            paths.len() - 1
        });
        paths[place].3 += 1;
    }
    for (what, parent, grandparent, count) in paths {
        if parent == Node::Body {
            description.count_joined(&[what, " at the top level"], count);
        } else {
            description.count_joined(&[what, " in ", parent.into()], count);
        }
        if grandparent != Node::Body {
            description.count_joined(&[what, " in ", parent.into(), " in ", grandparent.into()], count);
        }
    }
    description.count("its nesting", outline.leaves.iter().map(|leaf| leaf.depth as u32).max().unwrap_or(0));
    description.count("its number of names", outline.symbols.len() as u32);
    description
        .count("its parameters", outline.symbols.iter().filter(|symbol| symbol.is_parameter).count() as u32);
}

/// A leaf's kind, whatever its spelling; `None` for those that only give the tree its shape.
fn what(outline: &Outline, index: usize, leaf: &Leaf) -> Option<&'static str> {
    if let Some(symbol) = leaf.symbol.map(|symbol| &outline.symbols[symbol]) {
        return Some(match symbol.call {
            Some(node) => node.into(),
            None if symbol.is_constant => "a named constant",
            None if symbol.is_parameter => "a parameter",
            // So common that their counts only repeat the length.
            None => return None,
        });
    }
    let follows_value = || {
        let before = index.checked_sub(1).map(|before| &outline.leaves[before]);
        before.is_some_and(|before| before.kind != TokenKind::Punctuation || matches!(before.text, ")" | "]"))
    };
    Some(match (leaf.kind, leaf.text) {
        (TokenKind::String, _) => "a string",
        (TokenKind::Character, _) => "a character",
        (TokenKind::Number, "0") => "zero",
        (TokenKind::Number, "1") => "one",
        (TokenKind::Number, _) => "a number",
        (_, "*") if follows_value() => "a product",
        (_, "*") => "a dereference",
        (_, "&") if !follows_value() => "an address",
        (_, "&" | "|" | "^" | "~" | "|=" | "&=") => "bit logic",
        (_, "+") => "a sum",
        (_, "-") => "a difference",
        (_, "/" | "%" | "/=" | "%=") => "a division",
        (_, "<<" | ">>" | "<<=" | ">>=") => "a shift",
        (_, "++" | "--") => "a step",
        (_, "+=") => "an advance",
        (_, "-=") => "a reduction",
        (_, "=") => "an assignment",
        (_, "<" | "<=") => "a less-than",
        (_, ">" | ">=") => "a greater-than",
        (_, "==" | "!=") => "an equality",
        (_, "!") => "a negation",
        (_, "&&" | "||" | "?") => "logic",
        (_, "[") => "an index",
        (_, "if") => "a condition",
        (_, "for" | "while") => "a loop",
        (_, "case") => "a case",
        (_, "return") => "a return",
        (_, "goto") => "a goto",
        (_, "break" | "continue") => "a break",
        (_, "sizeof") => "a sizeof",
        (_, "char") => "`char`",
        (_, "int" | "short" | "long") => "a signed type",
        (_, "unsigned") => "`unsigned`",
        _ => return None,
    })
}
