//! A recursive-descent parser for C and C++ that never fails. It decides by looking ahead, and does not
//! backtrack. A rule returns `None` for what it doesn't understand, and the enclosing statement is skipped.

mod aside;
mod attributes;
mod declaration;
mod declarator;
mod definition;
mod expression;
mod item;
mod lookahead;
mod name;
mod primary;
mod record;
mod scope;
mod specifiers;
mod statement;
mod words;

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use weakspot_ir::Name;

use crate::headers::View;
use crate::index::{Index, Region};
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::preprocess::{Aside, Preprocessed, Purpose};
use crate::syntax::{Declaration, Definition, Expr, Local};
use crate::token::{Span, Token};

/// The greatest height of a syntax tree. It bounds the stack that every later pass needs.
pub const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub struct Parsed {
    pub index: Index,
    pub definitions: Vec<Definition>,
    /// The variables that the file defines outside functions, each with its [`Region::branch`].
    pub globals: Vec<(Arc<Declaration>, u32)>,
    pub locals: Vec<Local>,
    /// Every use of a struct's, an enum's or a typedef's name.
    pub type_names: Vec<Name>,
    /// Code outside functions that wasn't understood, and may have held one.
    pub unread: Vec<Span>,
}

pub fn parse(source: &str, input: Preprocessed, view: Option<&View>, purpose: Purpose, cpp: bool) -> Parsed {
    let mut parser = Parser::new(source, input, view, purpose, cpp);
    parser.items(parser.tokens.len() - 1);
    parser.pass_over_asides();
    parser.result.definitions.sort_by_key(|definition| definition.tokens.start);
    parser.result
}

/// The expression of an `#if`.
pub fn parse_condition(source: &str, tokens: Vec<Token>) -> Option<Expr> {
    Parser::new(source, tokens.into(), None, Purpose::Macros, false).expression()
}

struct Parser<'a> {
    source: &'a str,
    /// The last is `End`.
    tokens: Vec<Token>,
    /// For each opening bracket, the index of the token that ends its contents.
    closers: Vec<u32>,
    at: usize,
    /// Those still to come, the first on top.
    asides: Vec<Aside>,
    /// In an aside, its place among the file's tokens.
    pinned: Option<u32>,
    view: Option<&'a View<'a>>,
    purpose: Purpose,
    cpp: bool,
    result: Parsed,
    names: scope::Names,
    /// The namespace or class being read.
    within: Option<Name>,
    /// Where what is declared now can be used.
    region: Region,
    /// As [`Definition::contradicts_file`].
    contradicts_file: bool,
    in_class: bool,
    in_function: bool,
    /// The labels whose address the function being read has taken.
    label_addresses: Vec<Name>,
    /// Each `#pragma pack`, with the index of the token after it.
    packs: Vec<(usize, Option<u64>)>,
    depth: usize,
    /// The depth of the deepest node under the rule being read.
    deepest: usize,
}

fn find_closers(tokens: &[Token]) -> Vec<u32> {
    let mut closers = vec![tokens.len() as u32 - 1; tokens.len()];
    // Each open bracket with its strength: a closer also ends the weaker brackets left open inside it.
    let mut open: Vec<(usize, u8)> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let (strength, opens) = match token.kind {
            Kind::OpenParen | Kind::OpenBracket => (0, true),
            Kind::CloseParen | Kind::CloseBracket => (0, false),
            Kind::OpenBrace => (1, true),
            Kind::CloseBrace => (1, false),
            Kind::BranchStart => (2, true),
            Kind::BranchEnd => (2, false),
            _ => continue,
        };
        if opens {
            open.push((index, strength));
            continue;
        }
        while let Some((start, inner)) = open.pop_if(|(_, inner)| *inner <= strength) {
            closers[start] = index as u32;
            if inner == strength {
                break;
            }
        }
    }
    closers
}

impl<'a> Parser<'a> {
    fn new(
        source: &'a str,
        Preprocessed { mut tokens, mut asides, .. }: Preprocessed,
        view: Option<&'a View>,
        purpose: Purpose,
        cpp: bool,
    ) -> Self {
        let (mut result, mut packs, mut kept) = (Parsed::default(), Vec::new(), 0);
        let mut removed = Vec::new();
        tokens.retain_mut(|token| {
            if matches!(token.kind, Kind::Pack | Kind::Unclosed) {
                removed.push(kept + removed.len());
            }
            if token.kind == Kind::Pack {
                packs.push((kept, token.text.and_then(|text| text.parse().ok()).filter(|&bytes| bytes > 0)));
                return false;
            }
            if token.kind == Kind::Unclosed {
                result.unread.push(token.span);
                return false;
            }
            if !cpp && token.keyword.is_cpp_only() {
                token.keyword = Keyword::None;
            }
            kept += 1;
            true
        });
        asides.iter_mut().for_each(|aside| aside.at -= removed.partition_point(|&index| index < aside.at));
        asides.sort_by_key(|aside| aside.at);
        asides.reverse();
        tokens.push(Token::new(Kind::End, tokens.last().map_or_else(Span::default, |last| last.span)));
        Parser {
            source,
            closers: find_closers(&tokens),
            tokens,
            at: 0,
            asides,
            pinned: None,
            view,
            purpose,
            cpp,
            result,
            names: scope::Names::default(),
            within: None,
            region: Region::File,
            contradicts_file: false,
            in_class: false,
            in_function: false,
            label_addresses: Vec::new(),
            packs,
            depth: 0,
            deepest: 0,
        }
    }

    fn token(&self, index: usize) -> &Token {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn kind(&self, index: usize) -> Kind {
        self.token(index).kind
    }

    fn kind_before(&self, index: usize) -> Kind {
        self.kind(index.wrapping_sub(1))
    }

    fn peek(&self) -> Kind {
        self.kind(self.at)
    }

    fn keyword(&self) -> Keyword {
        self.token(self.at).keyword
    }

    /// The word at the index, unless it is a keyword.
    fn identifier(&self, index: usize) -> Option<Name> {
        let token = self.token(index);
        token.word().filter(|_| token.keyword == Keyword::None)
    }

    fn is_word(&self, index: usize, words: &[&str]) -> bool {
        self.token(index).word().is_some_and(|word| words.contains(&word.as_str()))
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek() == kind;
        self.at += usize::from(found);
        found
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let found = self.keyword() == keyword;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, kind: Kind) -> Option<()> {
        self.eat(kind).then_some(())
    }

    fn take_identifier(&mut self) -> Option<Name> {
        self.identifier(self.at).inspect(|_| self.at += 1)
    }

    fn closer(&self, open: usize) -> usize {
        self.closers[open.min(self.closers.len() - 1)] as usize
    }

    /// The index after the brackets that open at `open`.
    fn after_group(&self, open: usize) -> usize {
        let closer = self.closer(open);
        let is_own = match self.kind(open) {
            Kind::OpenBrace => self.kind(closer) == Kind::CloseBrace,
            Kind::BranchStart => self.kind(closer) == Kind::BranchEnd,
            _ => matches!(self.kind(closer), Kind::CloseParen | Kind::CloseBracket),
        };
        closer + usize::from(is_own)
    }

    /// The index after any parentheses at `index`.
    fn after_parentheses(&self, index: usize) -> usize {
        if self.kind(index) == Kind::OpenParen { self.after_group(index) } else { index }
    }

    /// The index after the token, or after the brackets that it opens.
    fn step_over(&self, index: usize) -> usize {
        match self.kind(index) {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => self.after_group(index),
            _ => index + 1,
        }
    }

    /// From the token at `start` to the last one read.
    fn span_from(&self, start: usize) -> Span {
        self.token(start).span.join(self.token(self.at.saturating_sub(1).max(start)).span)
    }

    fn starts_line(&self, index: usize) -> bool {
        let (before, token) = (self.token(index.saturating_sub(1)).span, self.token(index).span);
        self.source.get(before.end as usize..token.start as usize).is_some_and(|gap| gap.contains('\n'))
    }

    fn range(&self, open: usize) -> Range<u32> {
        open as u32..self.closer(open) as u32
    }

    /// Runs a rule one level down.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let outer = mem::replace(&mut self.deepest, self.depth);
        let result = rule(self);
        self.depth -= 1;
        self.deepest = if result.is_some() { self.deepest.max(outer) } else { outer };
        result
    }

    /// Counts a node that is put on top of what has been read.
    fn wrap(&mut self) -> Option<()> {
        self.deepest += 1;
        (self.deepest <= MAX_DEPTH).then_some(())
    }

    /// Moves to the end of the statement or declaration that starts at `start`, but not past `end`.
    fn recover(&mut self, start: usize, end: usize) {
        let mut index = start;
        while index < end {
            let (kind, before) = (self.kind(index), self.kind_before(index));
            if kind == Kind::BranchStart && index > start {
                break;
            }
            index = self.step_over(index);
            let continues = before == Kind::Assign
                || self.token(index).keyword == Keyword::Else
                || matches!(self.kind(index), Kind::Semicolon | Kind::Comma);
            if (kind == Kind::Semicolon && self.token(index).keyword != Keyword::Else)
                || (kind == Kind::OpenBrace && !continues)
            {
                break;
            }
        }
        self.at = index.min(end).max(start + 1);
    }
}
