//! The `#if` branches that weren't chosen and aren't whole declarations. Their tokens are set aside, so that
//! statements among them are scanned without disturbing the chosen code.

use std::mem;

use weakspot_ir::Name;

use super::Preprocessor;
use crate::lexer::Kind;
use crate::naming::is_about_widths;
use crate::token::{Span, Token};

pub struct Aside {
    /// The index of the token before which its `#if` stands.
    pub at: usize,
    /// From `BranchStart` to `BranchEnd`.
    pub tokens: Vec<Token>,
    pub inner: Vec<Aside>,
    /// The names in it that an earlier `#if` of the function used, and so may have left in another state.
    pub unreliable: Vec<Name>,
}

/// What was being read when an aside began.
pub struct Interrupted {
    tokens: Vec<Token>,
    asides: Vec<Aside>,
    depth: usize,
}

fn may_operate(token: &Token) -> bool {
    use Kind::*;
    matches!(token.kind, OpenParen | OpenBracket | Arrow | Star | Slash | Percent | Assign | Other)
        || matches!(token.kind, SlashAssign | PercentAssign)
}

impl Preprocessor<'_> {
    pub(super) fn begin_aside(&mut self) -> Interrupted {
        self.open_asides += 1;
        let (tokens, asides) = (mem::take(&mut self.result.tokens), mem::take(&mut self.result.asides));
        Interrupted { tokens, asides, depth: self.depth }
    }

    /// Returns the names that it used.
    pub(super) fn end_aside(&mut self, at: usize, option: Name, outer: Interrupted) -> Vec<Name> {
        self.open_asides -= 1;
        self.depth = outer.depth;
        let tokens = mem::replace(&mut self.result.tokens, outer.tokens);
        let inner = mem::replace(&mut self.result.asides, outer.asides);
        let mut names: Vec<_> = tokens.iter().filter_map(Token::word).collect();
        names.sort_unstable_by_key(Name::precomputed_hash);
        names.dedup();
        if tokens.iter().any(may_operate) || !inner.is_empty() {
            // The types of all variables are those of another target.
            let is_for_other_widths = is_about_widths(&option);
            let is_unreliable = |name: &Name| is_for_other_widths || self.conditional_names.contains(name);
            let unreliable = names.iter().copied().filter(is_unreliable).collect();
            self.result.asides.push(Aside { at, tokens, inner, unreliable });
        }
        names
    }

    /// Stands a token that is never understood for a branch that can't be read apart, so that it is counted.
    pub(super) fn count_as_skipped(&mut self, at: usize, branch: &[Token]) {
        if let Some(first) = branch.iter().find(|token| may_operate(token)) {
            let tokens = [Kind::BranchStart, Kind::Other, Kind::BranchEnd];
            let tokens = tokens.map(|kind| Token::new(kind, first.span)).into();
            self.result.asides.push(Aside { at, tokens, inner: Vec::new(), unreliable: Vec::new() });
        }
    }
}

impl Aside {
    pub fn span(&self) -> Span {
        self.tokens[0].span
    }

    pub fn may_hold_function(&self) -> bool {
        let opens_body =
            |[first, second]: &[Token; 2]| (first.kind, second.kind) == (Kind::CloseParen, Kind::OpenBrace);
        let body = self.tokens.array_windows().position(opens_body);
        body.is_some_and(|start| self.tokens[start..].iter().any(|token| token.kind == Kind::Semicolon))
            || self.inner.iter().any(Aside::may_hold_function)
    }
}
