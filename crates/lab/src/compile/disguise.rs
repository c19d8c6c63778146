//! Removes from a function's source whatever gives its label away.

use weakspot_source::lexer::{self, TokenKind};

use super::labels::Function;

/// Whether SARD's authors would have chosen this name for the label's sake.
pub fn is_telling(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["good", "bad", "cwe"].iter().any(|word| lower.contains(word))
}

/// The functions' code without comments, with telling names numbered, and with the letters of strings blanked.
pub fn source(functions: &[Function]) -> String {
    let (mut out, mut names) = (String::new(), Vec::new());
    for function in functions {
        let mut tokens = lexer::tokens(&function.text).peekable();
        // In SARD, the good functions are static and the bad ones are not.
        tokens.next_if(|token| token.text == "static");
        let mut last = None;
        for token in tokens {
            if let Some(end) = last.replace(token.range.end).filter(|&end| end < token.range.start) {
                let gap = &function.text[end..token.range.start];
                out.push(if gap.contains('\n') && !gap.contains('\\') { '\n' } else { ' ' });
            }
            match token.kind {
                TokenKind::Identifier if is_telling(token.text) => {
                    let number = names.iter().position(|&name| name == token.text).unwrap_or_else(|| {
                        names.push(token.text);
                        names.len() - 1
                    });
                    out += &format!("name{number}");
                }
                TokenKind::String => blank(token.text, &mut out),
                _ => out += token.text,
            }
        }
        out.push('\n');
    }
    out
}

/// Keeps a literal's length, prefix, escapes and format directives, on which flaws depend.
fn blank(literal: &str, out: &mut String) {
    let (prefix, body) = literal.split_at(literal.find('"').unwrap_or(0));
    out.push_str(prefix);
    let mut in_directive = false;
    for character in body.chars() {
        let is_letter = character.is_alphabetic();
        out.push(if is_letter && !in_directive { 'x' } else { character });
        in_directive = match character {
            '%' | '\\' => !in_directive,
            'l' | 'h' | 'z' | '.' | '*' | '-' | '0'..='9' => in_directive,
            _ => false,
        };
    }
}
