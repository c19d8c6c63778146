//! Directives.

use std::sync::Arc;

use super::{Macro, Preprocessor, Purpose};
use crate::lexer::Kind;
use crate::token::{Span, Token, scan_span};

#[derive(Clone, Copy)]
pub struct Include<'a> {
    pub path: &'a str,
    pub angled: bool,
    pub offset: u32,
}

/// Every `#include`, whatever branch it is in. The path is empty when a macro gives it.
pub fn includes<'a>(source: &'a str, tokens: &[Token]) -> impl Iterator<Item = Include<'a>> {
    tokens.iter().filter(|token| token.kind == Kind::Directive).filter_map(move |token| {
        let (name, rest) = parts(source, token.span);
        let rest = (name == "include").then(|| rest.of(source).trim_start())?;
        let path = rest.strip_prefix(['"', '<']).and_then(|it| it.split(['"', '>']).next()).unwrap_or("");
        Some(Include { path, angled: rest.starts_with('<'), offset: token.span.start })
    })
}

/// The word that the text starts with, after any blanks and comments, and the rest.
pub fn split_word(mut text: &str) -> (&str, &str) {
    loop {
        text = text.trim_start_matches([' ', '\t', '\\', '\r', '\n']);
        match text.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
            Some((_, rest)) => text = rest,
            None => break,
        }
    }
    let length =
        text.bytes().take_while(|&it| it.is_ascii_alphanumeric() || it == b'_' || it == b'$').count();
    text.split_at(length)
}

/// A directive's name, and where the rest of it stands.
pub(super) fn parts(source: &str, span: Span) -> (&str, Span) {
    let (name, rest) = split_word(span.of(source).trim_start_matches(['#', '%', ':']));
    (name, Span { start: span.end - rest.len() as u32, end: span.end })
}

impl Preprocessor<'_> {
    pub(super) fn directive(&mut self, span: Span) {
        let (directive, rest) = parts(self.source, span);
        let (name, definition) = split_word(rest.of(self.source));
        match directive {
            "define" if !name.is_empty() => {
                let name = name.into();
                let is_default = self.note_definition(name);
                if !self.result.macros.contains_key(&name) {
                    self.defined.push(name);
                }
                self.set_macro(name, Some(Arc::new(Macro::new(definition, is_default))));
            }
            "undef" => self.set_macro(name.into(), None),
            "if" | "ifdef" | "ifndef" => self.open_group(directive, rest),
            "elif" | "elifdef" | "elifndef" | "else" => {
                self.leave_branch(span);
                self.enter_branch(&directive[2..], rest);
            }
            "endif" => self.close_group(span),
            "include" => {
                if self.open_asides == 0 {
                    self.result.included.extend(self.view.include(span.start));
                }
                // What it adds to a list or a struct is out of sight.
                if self.depth > 0 && self.purpose != Purpose::Macros {
                    self.mark(Kind::Directive, span);
                }
            }
            "pragma" if name == "pack" && self.open_asides == 0 => self.pack(rest),
            "pragma" if name == "asm" => self.skip_assembly(),
            "asm" => self.skip_assembly(),
            _ => {}
        }
    }

    fn pack(&mut self, rest: Span) {
        let tokens = scan_span(self.source, rest);
        let has = |word| tokens.iter().any(|token| token.spelling(self.source) == word);
        let value =
            tokens.iter().find(|it| it.kind == Kind::Number).map(|it| it.spelling(self.source).into());
        let current = self.packs.last().copied().flatten();
        if has("push") {
            self.packs.push(value.or(current));
        } else {
            self.packs.pop();
            if !has("pop") {
                self.packs.push(value);
            }
        }
        let text = self.packs.last().copied().flatten();
        self.result.tokens.push(Token { text, ..Token::new(Kind::Pack, rest) });
    }

    /// Keil's `#pragma asm` and `#asm` run to the next directive.
    fn skip_assembly(&mut self) {
        self.next += self.input[self.next..].iter().take_while(|token| token.kind != Kind::Directive).count();
    }
}
