//! Source text as words. Comments and white space are not read: in published data they leak the label.

use weakspot_source::lexer::{self, Token, TokenKind};

use crate::Description;

/// Longer numbers are magic values of one program.
const LONGEST_NUMBER: usize = 6;

pub(crate) fn words(code: &str, description: &mut Description) {
    let mut length = 0;
    for token in lexer::tokens(code) {
        description.push(word(&token));
        length += 1;
    }
    description.count("its length", length);
}

fn word<'a>(token: &Token<'a>) -> &'a str {
    match token.kind {
        TokenKind::String => "string literals",
        TokenKind::Character => "character literals",
        TokenKind::Number if token.text.len() > LONGEST_NUMBER => "large constants",
        _ => token.text,
    }
}

/// Each name followed by `(` in the body; a slice has no head to skip.
pub(crate) fn calls(code: &str, description: &mut Description) {
    let body =
        lexer::tokens(code).find(|token| matches!(token.text, "{" | ";")).filter(|token| token.text == "{");
    let mut name = None;
    for token in lexer::tokens(&code[body.map_or(0, |brace| brace.range.end)..]) {
        if let (Some(callee), "(") = (name, token.text) {
            description.push(callee);
        }
        name = (token.kind == TokenKind::Identifier).then_some(token.text);
    }
}
