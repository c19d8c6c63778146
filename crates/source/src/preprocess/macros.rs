//! Macro definitions.

use std::sync::OnceLock;

use weakspot_ir::Name;

use crate::lexer::Kind;
use crate::literal::Integer;
use crate::token::{Token, scan_detached};

/// Twice what C promises.
const MAX_PARAMETERS: usize = 256;

/// Most macros are never used, so each stays text until it is.
#[derive(Debug)]
pub struct Macro {
    /// What follows its name.
    text: Box<str>,
    /// It stands under `#ifndef` of its own name, so any other definition wins.
    pub is_default: bool,
    body: OnceLock<Box<Body>>,
}

#[derive(Debug)]
pub struct Body {
    /// `None` when it isn't function-like.
    pub parameters: Option<Vec<Name>>,
    /// The last parameter takes the remaining arguments.
    pub variadic: bool,
    pub tokens: Vec<Token>,
}

impl Macro {
    pub fn new(text: &str, is_default: bool) -> Macro {
        // Headers of registers pad millions of macros into columns. One blank tells an object from a function.
        let blanks = text.len() - text.trim_start_matches([' ', '\t']).len();
        Macro { text: text[blanks.saturating_sub(1)..].into(), is_default, body: OnceLock::new() }
    }

    pub fn body(&self) -> &Body {
        self.body.get_or_init(|| Box::new(Body::parse(&self.text)))
    }

    pub fn means_the_same(&self, other: &Macro) -> bool {
        let (ours, theirs) = (self.body(), other.body());
        ours.parameters == theirs.parameters
            && ours.tokens.iter().map(|it| it.text).eq(theirs.tokens.iter().map(|it| it.text))
    }
}

impl Body {
    fn parse(text: &str) -> Body {
        let mut tokens = scan_detached(text);
        let close = tokens.iter().position(|token| token.kind == Kind::CloseParen);
        let Some(close) = close.filter(|_| text.starts_with('(')) else {
            return Body { parameters: None, variadic: false, tokens };
        };
        let head: Vec<_> = tokens.drain(..=close).collect();
        let mut parameters: Vec<_> = head.iter().filter_map(Token::word).collect();
        parameters.truncate(MAX_PARAMETERS);
        let variadic = head[close - 1].kind == Kind::Ellipsis;
        if variadic && head[close - 2].kind != Kind::Word {
            parameters.push("__VA_ARGS__".into());
        }
        Body { parameters: Some(parameters), variadic, tokens }
    }

    /// Whether it only drops or reorders the arguments of its own name, and so suits the function's definition too.
    pub fn reshapes(&self, name: Name) -> bool {
        let [first, _, inside @ .., _] = &self.tokens[..] else { return false };
        first.word() == Some(name)
            && inside.iter().all(|token| token.kind == Kind::Comma || self.parameter(token).is_some())
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.tokens[..], [only] if only.spelling("") == "NULL")
    }

    /// Whether it is arithmetic on integers.
    pub fn is_number(&self) -> bool {
        let is_part = |token: &Token| match token.kind {
            Kind::Number => Integer::parse(token.spelling("")).is_some(),
            kind => matches!(kind, Kind::OpenParen | Kind::CloseParen | Kind::Star | Kind::Plus | Kind::Shl),
        };
        self.parameters.is_none()
            && self.tokens.iter().all(is_part)
            && self.tokens.iter().any(|it| it.kind == Kind::Number)
    }

    pub fn parameter(&self, token: &Token) -> Option<usize> {
        let word = token.word()?;
        self.parameters.as_ref()?.iter().position(|&parameter| parameter == word)
    }
}
