//! A slice as VulDeePecker's code gadget: a project's own names say nothing, so they are numbered.

use weakspot_source::lexer::{Token, TokenKind};
use weakspot_values::Library;

use crate::Description;

/// Names past this many share the last number.
const MOST_NAMES: usize = 24;

pub(crate) fn words(tokens: &[Token], description: &mut Description) {
    // The last line starts with the kind of risk.
    let risk = tokens.iter().position(|token| Some(token.line) == tokens.last().map(|last| last.line));
    let (mut variables, mut functions) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let is_called = tokens.get(index + 1).is_some_and(|next| next.text == "(");
        let is_kept = Some(index) == risk || is_called && Library::builtin().get(token.text).is_some();
        match token.kind {
            TokenKind::Identifier if !is_kept && is_called => {
                description.push(&format!("FUN{}", number(&mut functions, token.text)))
            }
            TokenKind::Identifier if !is_kept => {
                description.push(&format!("VAR{}", number(&mut variables, token.text)))
            }
            TokenKind::String => description.push("STRING"),
            TokenKind::Character => description.push("CHARACTER"),
            TokenKind::Number if token.text.len() > 1 => description.push("NUMBER"),
            _ => description.push(token.text),
        }
    }
}

fn number<'a>(seen: &mut Vec<&'a str>, name: &'a str) -> usize {
    if !seen.contains(&name) && seen.len() < MOST_NAMES {
        seen.push(name);
    }
    seen.iter().position(|&it| it == name).map_or(MOST_NAMES, |at| at + 1)
}
