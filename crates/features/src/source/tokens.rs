//! Source text as words. Comments and white space are not read: in published data they leak the label.

use weakspot_source::lexer::{Token, TokenKind};

use crate::Description;

/// Longer numbers are magic values of one program.
const LONGEST_NUMBER: usize = 6;

pub(crate) fn words(tokens: &[Token], description: &mut Description) {
    for token in tokens {
        description.push(match token.kind {
            TokenKind::String => "string literals",
            TokenKind::Character => "character literals",
            TokenKind::Number if token.text.len() > LONGEST_NUMBER => "large constants",
            _ => token.text,
        });
    }
    description.count("its length", tokens.len() as u32);
}

/// Each name that is followed by `(` in the body.
pub(crate) fn calls(tokens: &[Token], description: &mut Description) {
    for [token, next] in tokens[head_length(tokens)..].array_windows() {
        if token.kind == TokenKind::Identifier && next.text == "(" {
            description.push(token.text);
        }
    }
}

/// The tokens before the body's brace. A slice is statements alone, and has no head.
pub(super) fn head_length(tokens: &[Token]) -> usize {
    let is_body = tokens.last().is_some_and(|last| last.text == "}");
    tokens.iter().position(|token| token.text == "{").filter(|_| is_body).unwrap_or(0)
}
