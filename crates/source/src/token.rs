//! The tokens that the preprocessor and the parser work on.

use std::cell::RefCell;
use std::hash::BuildHasher;

use logos::Logos;
use rustc_hash::FxBuildHasher;
use weakspot_ir::Name;

use crate::keyword::Keyword;
use crate::lexer::{Kind, directive_length};

/// Bytes of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The least span that covers both. Macros put tokens in any order.
    pub fn join(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn of(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub keyword: Keyword,
    pub after_space: bool,
    /// It was written in a macro's body, and its span is the macro's use.
    pub from_macro: bool,
    /// It names a macro inside that macro's own expansion, and so is never expanded.
    pub inert: bool,
    /// Words have it, and so do tokens whose span doesn't spell them.
    pub text: Option<Name>,
    pub span: Span,
}

impl Token {
    pub fn new(kind: Kind, span: Span) -> Token {
        let keyword = Keyword::None;
        Token { kind, keyword, after_space: false, from_macro: false, inert: false, text: None, span }
    }

    pub fn spelled(kind: Kind, text: &str, span: Span) -> Token {
        Token { text: Some(text.into()), from_macro: true, ..Token::new(kind, span) }
    }

    pub fn word(&self) -> Option<Name> {
        self.text.filter(|_| self.kind == Kind::Word)
    }

    pub fn spelling<'a>(&self, source: &'a str) -> &'a str {
        self.text.map_or_else(|| self.span.of(source), |text| text.as_str())
    }
}

const RECENT_WORDS: usize = 4096;

thread_local! {
    /// Spares most words the interner's lock and the search for a keyword.
    static RECENT: RefCell<Vec<Option<(Name, Keyword)>>> = RefCell::new(vec![None; RECENT_WORDS]);
}

/// A file's tokens, with each directive as one.
pub fn scan_file(text: &str) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(text.len() / 6);
    scan(text, 0, true, &mut tokens);
    tokens
}

/// The tokens of a part of one directive.
pub fn scan_span(source: &str, span: Span) -> Vec<Token> {
    let mut tokens = Vec::new();
    scan(span.of(source), span.start, false, &mut tokens);
    tokens
}

/// Tokens that outlive their text.
pub fn scan_detached(text: &str) -> Vec<Token> {
    let mut tokens = scan_span(text, Span { start: 0, end: text.len() as u32 });
    for token in &mut tokens {
        token.text = token.text.or_else(|| Some(token.span.of(text).into()));
        token.from_macro = true;
    }
    tokens
}

fn scan(text: &str, offset: u32, has_directives: bool, tokens: &mut Vec<Token>) {
    RECENT.with_borrow_mut(|recent| {
        let mut lexer = Kind::lexer(text);
        let (mut starts_line, mut previous_end) = (true, offset);
        // Where the text goes on after a backslash that ends a line in the middle of a token.
        let mut resumes_at = None;
        while let Some(kind) = lexer.next() {
            let mut token = Token::new(kind.unwrap_or(Kind::Other), Span::default());
            match token.kind {
                Kind::Newline => {
                    starts_line = true;
                    continue;
                }
                Kind::Splice if offset + lexer.span().start as u32 == previous_end => {
                    resumes_at = Some(lexer.span().end);
                    continue;
                }
                Kind::Comment
                    if lexer.remainder().is_empty()
                        && lexer.slice().starts_with("/*")
                        && !lexer.slice().ends_with("*/") =>
                {
                    token.kind = Kind::Unclosed
                }
                Kind::Comment | Kind::Splice => continue,
                Kind::Hash if starts_line && has_directives => {
                    lexer.bump(directive_length(lexer.remainder().as_bytes()));
                    token.kind = Kind::Directive;
                }
                Kind::Word => {
                    let word = lexer.slice();
                    let slot = &mut recent[FxBuildHasher.hash_one(word) as usize % RECENT_WORDS];
                    let (name, keyword) = match *slot {
                        Some(known) if known.0 == word => known,
                        _ => *slot.insert((word.into(), Keyword::of(word))),
                    };
                    (token.text, token.keyword) = (Some(name), keyword);
                }
                _ => {}
            }
            let range = lexer.span();
            token.span = Span { start: offset + range.start as u32, end: offset + range.end as u32 };
            token.after_space = token.span.start != previous_end;
            (starts_line, previous_end) = (false, token.span.end);
            if resumes_at != Some(range.start) || join_to_last(tokens, token, text, offset).is_none() {
                tokens.push(token);
            }
        }
    });
}

/// Joins the two halves of a token that is split over two lines.
#[cold]
fn join_to_last(tokens: &mut [Token], second: Token, text: &str, offset: u32) -> Option<()> {
    /// Joining copies the whole token each time.
    const MAX_LENGTH: usize = 1024;
    let first = tokens.last_mut()?;
    let spelling = |token: &Token| {
        let written = || Span { start: token.span.start - offset, end: token.span.end - offset }.of(text);
        token.text.map_or_else(written, |text| text.as_str())
    };
    let joined = [spelling(first), spelling(&second)].concat();
    let mut lexer = Kind::lexer(&joined);
    let kind = lexer.next()?.ok().filter(|&kind| kind != Kind::Comment)?;
    (lexer.remainder().is_empty() && joined.len() <= MAX_LENGTH).then_some(())?;
    let (keyword, span) = (Keyword::of(&joined), first.span.join(second.span));
    *first = Token { kind, keyword, text: Some(joined.into()), span, ..*first };
    Some(())
}
