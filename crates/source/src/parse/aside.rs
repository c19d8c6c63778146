//! The statements of `#if` branches that weren't chosen.

use std::mem;
use std::sync::Arc;

use weakspot_ir::Name;

use super::Parser;
use super::scope::Meaning;
use crate::index::Region;
use crate::lexer::Kind;
use crate::preprocess::{Aside, Preprocessed};
use crate::syntax::{Declaration, Stmt, StmtKind, TypeExpr};
use crate::token::Token;

impl Parser<'_> {
    /// Adds those whose `#if` has been reached.
    pub(super) fn take_asides(&mut self, statements: &mut Vec<Stmt>) {
        while let Some(aside) = self.asides.pop_if(|aside| aside.at <= self.at) {
            statements.push(self.aside(aside));
        }
    }

    /// Outside functions they are parts of tables and types, unless they hold a method.
    pub(super) fn pass_over_asides(&mut self) {
        while let Some(aside) = self.asides.pop_if(|aside| aside.at <= self.at) {
            self.result.unread.extend(aside.may_hold_function().then(|| aside.span()));
        }
    }

    fn aside(&mut self, aside: Aside) -> Stmt {
        let (span, contradicts_file) = (aside.span(), aside.tokens[0].text.is_some());
        let Aside { at, mut tokens, inner, unreliable } = aside;
        // One that began inside a statement is read after it, where the tests that guarded it no longer hold.
        let hidden = if at == self.at { unreliable } else { tokens.iter().filter_map(Token::word).collect() };
        // It may be only the head of a statement, such as `if (ready)`.
        tokens.insert(tokens.len() - 1, Token::new(Kind::Semicolon, span));
        let input = Preprocessed { asides: inner, ..tokens.into() };
        let mut other = Parser::new(self.source, input, self.view, self.purpose, self.cpp);
        other.pinned = self.pinned.or(Some(self.at as u32 - 1));
        self.exchange_input(&mut other);
        let (end, mut body) = (self.closer(0), Vec::new());
        self.scoped(|this| {
            this.at = 1;
            body.push(this.hide_locals(&hidden));
            this.in_region(Region::Block(this.range(0)), |this| this.statements_to(end, &mut body));
        });
        self.exchange_input(&mut other);
        Stmt { kind: StmtKind::Aside { body, contradicts_file }, span }
    }

    fn exchange_input(&mut self, other: &mut Self) {
        mem::swap(&mut self.tokens, &mut other.tokens);
        mem::swap(&mut self.closers, &mut other.closers);
        mem::swap(&mut self.at, &mut other.at);
        mem::swap(&mut self.asides, &mut other.asides);
        mem::swap(&mut self.pinned, &mut other.pinned);
    }

    /// Declares anew, with an unknown type and value, those of the names that are local variables.
    fn hide_locals(&mut self, names: &[Name]) -> Stmt {
        let (span, first_new, mut locals) = (self.token(0).span, self.result.locals.len(), Vec::new());
        for &name in names {
            if matches!(self.meaning(name), Some(Meaning::Local(id)) if (id.0 as usize) < first_new) {
                let declaration = Declaration::new(Some(name), Arc::new(TypeExpr::Auto), span);
                let initializer = Some(Arc::new(self.unknown(0)));
                locals.push((self.declare_local(Some(name)), Declaration { initializer, ..declaration }));
            }
        }
        Stmt { kind: StmtKind::Declarations(locals), span }
    }
}
