//! `std::unique_ptr` and `std::shared_ptr`.

use super::Class;
use crate::lower::Lowerer;
use crate::lower::access::{Term, Value};
use crate::lower::types::{Shape, Ty};
use crate::syntax::Expr;
use crate::token::Span;

#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub to: Ty<'a>,
    pub is_array: bool,
    /// It alone owns the object, and releases it with `delete`.
    pub is_unique: bool,
}

impl<'a> Lowerer<'a> {
    pub(super) fn owner_type(&mut self, owned: &'a Expr, is_unique: bool) -> Ty<'a> {
        let owned = self.type_of(owned);
        let to = if let Shape::Array(element, _) = *owned.shape { element } else { owned };
        self.ty(Shape::Library(Class::Owner(Owner { to, is_array: owned.is_array(), is_unique })))
    }

    fn owner_word(&mut self, object: Term<'a>, owner: Owner<'a>) -> Term<'a> {
        self.word(object, 0, "get()", self.pointer_to(owner.to))
    }

    pub(super) fn owned(&mut self, object: Term<'a>, owner: Owner<'a>) -> Value<'a> {
        let word = self.owner_word(object, owner);
        self.read(word)
    }

    fn give_up(&mut self, object: Term<'a>, owner: Owner<'a>) -> Value<'a> {
        let word = self.owner_word(object, owner);
        let pointer = self.read(word);
        self.write(word, self.int_constant(0), object.span);
        pointer
    }

    fn incoming(&mut self, source: Option<Term<'a>>, owner: Owner<'a>, span: Span) -> Value<'a> {
        let Some(source) = source else { return self.int_constant(0) };
        let pointer = match *source.ty.shape {
            Shape::Library(Class::Owner(other)) if other.is_unique => return self.give_up(source, other),
            Shape::Library(Class::Owner(other)) => return self.owned(source, other),
            Shape::Pointer(_) | Shape::Integer(..) => self.read(source),
            _ => return self.unknown(self.pointer_to(owner.to), span),
        };
        // Wherever the owner is moved to, it releases the object in the end.
        self.escape(pointer, span);
        pointer
    }

    pub(super) fn take_ownership(
        &mut self,
        object: Term<'a>,
        owner: Owner<'a>,
        source: Option<Term<'a>>,
        span: Span,
    ) {
        let (pointer, word) = (self.incoming(source, owner, span), self.owner_word(object, owner));
        self.write(word, pointer, span);
    }

    pub(in crate::lower) fn release_owned(&mut self, object: Term<'a>, owner: Owner<'a>) {
        if owner.is_unique {
            let pointer = self.owned(object, owner);
            self.release(pointer, owner.is_array, object.span);
        }
    }

    pub(super) fn owner_method(
        &mut self,
        object: Term<'a>,
        owner: Owner<'a>,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let object = Term { span, ..object };
        Some(match (name, arguments) {
            ("get" | "operator->", []) => self.owned(object, owner).at(span),
            ("release", []) => self.give_up(object, owner).at(span),
            ("operator*" | "operator[]", _) => {
                let index = arguments.first().map_or(self.int_constant(0), |&index| self.read(index));
                let first = self.owned(object, owner);
                let pointer = self.offset(first, index, span);
                self.dereference(pointer, span)
            }
            ("reset" | "operator=", _) => {
                let pointer = self.incoming(arguments.first().copied(), owner, span);
                self.release_owned(object, owner);
                let word = self.owner_word(object, owner);
                self.write(word, pointer, span);
                object
            }
            _ => return None,
        })
    }

    /// `std::make_unique` or `std::make_shared`.
    pub(super) fn make_owner(
        &mut self,
        owned: &'a Expr,
        is_unique: bool,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let ty = self.owner_type(owned, is_unique);
        let Shape::Library(Class::Owner(owner)) = *ty.shape else { return None };
        let count = arguments.first().filter(|_| owner.is_array).map(|&count| self.read(count));
        let (pointer, result) = (self.allocate(owner.to, count, span), self.temporary(ty, span));
        self.take_ownership(result, owner, Some(pointer.at(span)), span);
        if !owner.is_array {
            let object = self.dereference(pointer, span);
            self.construct(object, arguments, span);
        }
        Some(result)
    }
}
