//! One declaration, and the recording of what it declares.

use std::ops::Range;
use std::sync::Arc;

use super::Parser;
use super::declarator::Naming;
use super::item::Sink;
use super::scope::Meaning;
use super::specifiers::Specifiers;
use crate::index::Entity;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::syntax::{Declaration, Expr, ExprKind, LocalId, Storage, TypeExpr};

impl Parser<'_> {
    /// `using name = type;`. Other uses of `using` change nothing, since lookup reaches into any namespace.
    fn using(&mut self) -> Option<()> {
        let start = self.at;
        let Some(name) = self.identifier(start + 1).filter(|_| self.kind(start + 2) == Kind::Assign) else {
            self.recover(start, self.tokens.len() - 1);
            return Some(());
        };
        self.at += 3;
        let ty = self.type_name()?;
        let alias = Declaration {
            scope: self.within,
            storage: Storage::Typedef,
            ..Declaration::new(Some(name), ty, self.span_from(start))
        };
        self.index_declaration(Arc::new(alias), start..self.at);
        self.expect(Kind::Semicolon)
    }

    /// Reads through the semicolon, or through a function's body.
    pub(super) fn declaration(&mut self, sink: &mut Sink) -> Option<()> {
        let start = self.at;
        match self.keyword() {
            Keyword::Using => return self.using(),
            Keyword::StaticAssert => {
                self.at = self.after_parentheses(start + 1);
                return Some(());
            }
            _ => {}
        }
        let specifiers = self.specifiers(true)?;
        if self.eat(Kind::Semicolon) {
            let is_unnamed = match &*specifiers.ty {
                TypeExpr::Record(record) => record.full_name.is_none(),
                other => matches!(other, TypeExpr::Named(_) | TypeExpr::Opaque(_)),
            };
            if let (Sink::Members(members), true) = (sink, is_unnamed && !specifiers.friend) {
                members.push(Arc::new(Declaration::new(None, specifiers.ty, self.span_from(start))));
            }
            return Some(());
        }
        if !specifiers.has_type && self.is_macro_use(sink) {
            return self.macro_use(start, &specifiers, sink);
        }
        self.declarators(start, &specifiers, sink)
    }

    fn declarators(&mut self, start: usize, specifiers: &Specifiers, sink: &mut Sink) -> Option<()> {
        // In `typedef struct { ... } a, b;`, both stand on the struct.
        let shared = self.fingerprint(start..self.at);
        loop {
            let (own_start, naming) =
                (self.at, if self.peek() == Kind::Colon { Naming::Optional } else { Naming::Named });
            let mut declaration = self.declarator(specifiers, naming)?;
            if declaration.signature().is_some() && declaration.storage != Storage::Typedef {
                if self.old_style_parameters(&mut declaration).is_some() || self.opens_body() {
                    return self.definition(start, declaration, sink);
                }
                // `= 0`, `= default` and `= delete`.
                self.at += if self.peek() == Kind::Assign { 2 } else { 0 };
            }
            match sink {
                Sink::Locals(locals) if declaration.is_object() && declaration.storage != Storage::Extern => {
                    self.local(declaration, locals)?
                }
                _ => {
                    self.finish_outer(&mut declaration, sink)?;
                    if !specifiers.friend {
                        let fingerprint = shared ^ self.fingerprint(own_start..self.at).rotate_left(1);
                        self.add_outer(Arc::new(declaration), fingerprint, sink);
                    }
                }
            }
            if !self.eat(Kind::Comma) {
                let is_macro_call =
                    self.kind_before(self.at) == Kind::CloseParen && self.starts_line(self.at);
                return (self.eat(Kind::Semicolon) || (is_macro_call && !self.in_function)).then_some(());
            }
        }
    }

    /// A local variable is declared even if its initialiser isn't understood.
    fn local(
        &mut self,
        mut declaration: Declaration,
        locals: &mut Vec<(LocalId, Declaration)>,
    ) -> Option<()> {
        let (start, id) = (self.at, self.declare_local(declaration.name));
        let initializer = self.declared_initializer();
        let understood = initializer.is_some();
        declaration.initializer = initializer.unwrap_or_else(|| Some(self.unknown(start))).map(Arc::new);
        locals.push((id, declaration));
        understood.then_some(())
    }

    /// Reads the width and the initialiser of something that isn't a local variable.
    fn finish_outer(&mut self, declaration: &mut Declaration, sink: &Sink) -> Option<()> {
        if matches!(sink, Sink::Members(_)) && self.eat(Kind::Colon) {
            declaration.bit_width = Some(Arc::new(self.nested(Self::conditional)?));
            self.trailing_attributes(&mut declaration.attributes);
        }
        let start = self.at;
        let initializer = self.in_scope(declaration.scope, self.in_class, Self::declared_initializer);
        let initializer = initializer.unwrap_or_else(|| {
            self.recover(start, self.tokens.len() - 1);
            // The semicolon is the caller's.
            self.at -= 1;
            Some(self.unknown(start))
        });
        declaration.initializer = initializer.map(Arc::new);
        Some(())
    }

    fn add_outer(&mut self, declaration: Arc<Declaration>, fingerprint: u64, sink: &mut Sink) {
        let (is_object, storage) = (declaration.is_object(), declaration.storage);
        let is_indexed = match sink {
            Sink::Members(members) if storage != Storage::Typedef => {
                members.push(declaration.clone());
                is_object && storage == Storage::Static
            }
            Sink::File if is_object && (storage != Storage::Extern || declaration.initializer.is_some()) => {
                self.result.globals.push((declaration.clone(), self.region.branch()));
                true
            }
            _ => true,
        };
        match declaration.name {
            Some(name) if is_indexed => {
                self.record_entry(name, declaration.scope, Entity::Declaration(declaration), fingerprint)
            }
            Some(name) if self.cpp && is_object => self.declare(name, Meaning::Value),
            _ => {}
        }
    }

    pub(super) fn index_declaration(&mut self, declaration: Arc<Declaration>, tokens: Range<usize>) {
        if let Some(name) = declaration.name {
            let fingerprint = self.fingerprint(tokens);
            self.record_entry(name, declaration.scope, Entity::Declaration(declaration), fingerprint);
        }
    }

    pub(super) fn declared_initializer(&mut self) -> Option<Option<Expr>> {
        let start = self.at;
        Some(match self.peek() {
            Kind::Assign => {
                self.at += 1;
                Some(self.initializer()?)
            }
            Kind::OpenBrace => Some(self.initializer()?),
            Kind::OpenParen => {
                let arguments = self.arguments()?;
                Some(self.node(ExprKind::Arguments(arguments), start, start))
            }
            _ => None,
        })
    }
}
