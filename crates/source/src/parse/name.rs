//! Names, with C++'s qualifiers, template arguments and operators.

use std::sync::Arc;

use weakspot_ir::Name;

use super::Parser;
use super::scope::Meaning;
use crate::index::qualify;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::syntax::{Expr, Path};

/// How many tokens are searched for the end of a template's arguments, or of a qualified name.
const MAX_TEMPLATE_TOKENS: usize = 200;

/// After `<`, what must follow the `>` for the two to enclose template arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameUse {
    Type,
    Value,
}

impl Parser<'_> {
    pub(super) fn starts_name(&self, index: usize) -> bool {
        self.identifier(index).is_some()
            || (self.cpp
                && (self.kind(index) == Kind::Scope || self.token(index).keyword == Keyword::Operator))
    }

    /// The index after the `>` that matches the `<` at `open`.
    pub(super) fn after_template(&self, open: usize) -> Option<usize> {
        use Kind::*;
        let (mut index, mut depth) = (open, 0);
        (self.cpp && self.kind(open) == Less).then_some(())?;
        for _ in 0..MAX_TEMPLATE_TOKENS {
            match self.kind(index) {
                Less => depth += 1,
                Greater if depth == 1 => return Some(index + 1),
                Greater => depth -= 1,
                AndAnd if !matches!(self.kind(index + 1), Greater | Comma) => return None,
                Semicolon | OpenBrace | CloseBrace | CloseParen | CloseBracket | OrOr | Question | End => {
                    return None;
                }
                _ => {}
            }
            index = self.step_over(index);
        }
        None
    }

    /// The index after the template arguments of the word at `word`, if it has any.
    pub(super) fn after_arguments(&self, word: usize, usage: NameUse) -> Option<usize> {
        let end = self.after_template(word + 1)?;
        let is_local = matches!(self.meaning(self.identifier(word)?), Some(Meaning::Local(_)));
        let fits = match self.kind(end) {
            Kind::OpenParen | Kind::Scope | Kind::OpenBrace => true,
            Kind::CloseParen | Kind::Comma | Kind::Semicolon => true,
            _ => usage == NameUse::Type,
        };
        (fits && !is_local).then_some(end)
    }

    fn continues_name(&self, index: usize) -> bool {
        self.cpp
            && self.kind(index) == Kind::Scope
            && matches!(self.kind(index + 1), Kind::Word | Kind::Tilde)
    }

    /// The last word of the name that starts at `index`, and the index after the name.
    pub(super) fn scan_name(&self, start: usize) -> (Option<Name>, usize) {
        let mut index = start + usize::from(self.kind(start) == Kind::Scope);
        loop {
            index += usize::from(self.token(index).keyword == Keyword::Template);
            if self.token(index).keyword == Keyword::Operator {
                return (None, self.after_operator(index));
            }
            index += usize::from(self.kind(index) == Kind::Tilde);
            let end = self.after_arguments(index, NameUse::Type).unwrap_or(index + 1);
            if !self.continues_name(end) || end > start + MAX_TEMPLATE_TOKENS {
                return (self.identifier(index), end);
            }
            index = end + 1;
        }
    }

    /// The index of the parenthesis after `operator ...`.
    fn after_operator(&self, keyword: usize) -> usize {
        let first = keyword + 2;
        (first..first + 12).find(|&index| self.kind(index) == Kind::OpenParen).unwrap_or(first)
    }

    /// One part of a name: a word, `~word` or `operator+`.
    pub(super) fn name_part(&mut self) -> Option<Name> {
        self.eat_keyword(Keyword::Template);
        if self.keyword() == Keyword::Operator {
            let (start, end) = (self.at, self.after_operator(self.at));
            let mut text = String::new();
            for token in (start..end).map(|index| self.token(index)) {
                text.extend((token.kind == Kind::Word && !text.is_empty()).then_some(' '));
                text += if token.kind == Kind::Greater { ">" } else { token.spelling(self.source) };
            }
            self.at = end.min(self.tokens.len() - 1);
            return Some(text.into());
        }
        if self.cpp && self.eat(Kind::Tilde) {
            return Some(format!("~{}", self.take_identifier()?).into());
        }
        self.take_identifier()
    }

    pub(super) fn name(&mut self, usage: NameUse) -> Option<Path> {
        let (start, is_global) = (self.at, self.cpp && self.eat(Kind::Scope));
        let mut qualifier = None;
        loop {
            let name = self.name_part()?;
            let template_arguments =
                self.after_arguments(self.at - 1, usage).map(|end| Arc::new(self.template_arguments(end)));
            if !self.continues_name(self.at) {
                let qualifier = qualifier.or_else(|| is_global.then(Name::default));
                return Some(Path { qualifier, template_arguments, ..self.path(name) });
            }
            self.at += 1;
            (self.at < start + MAX_TEMPLATE_TOKENS).then_some(())?;
            qualifier = Some(qualify(qualifier, name));
        }
    }

    /// Reads from `<` to just before `end`, keeping the arguments up to the first that isn't understood.
    pub(super) fn template_arguments(&mut self, end: usize) -> Vec<Expr> {
        let mut arguments = Vec::new();
        self.at += 1;
        while self.at + 1 < end {
            let Some(argument) = self.nested(Self::template_argument) else { break };
            arguments.push(argument);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.at = end;
        arguments
    }

    fn template_argument(&mut self) -> Option<Expr> {
        let is_type = self.starts_type(self.at) || {
            let (word, end) = self.scan_name(self.at);
            let is_pointer = self.kind(end) == Kind::Star && self.kind(end + 1) == Kind::Greater;
            self.starts_name(self.at)
                && word.is_some_and(|word| self.is_type(word) != Some(false))
                && (is_pointer || matches!(self.kind(end), Kind::Comma | Kind::Greater | Kind::OpenBracket))
        };
        if is_type { self.type_operand() } else { self.shift_expression() }
    }
}
