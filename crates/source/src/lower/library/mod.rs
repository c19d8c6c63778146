//! The classes of the C++ library and of Arduino's core, in terms of plain memory and C functions.

mod algorithm;
mod owner;
mod sequence;
mod stream;
mod text;

use weakspot_ir::Name;

pub(super) use self::text::is_text;
use super::Lowerer;
use super::access::{Term, Value};
use super::call::Callee;
use super::layout::{Extent, Member};
use super::types::{Count, Shape, Ty};
use crate::syntax::{Expr, Path};
use crate::token::Span;

#[derive(Clone, Copy)]
pub enum Class<'a> {
    /// `String` or `std::string`: an object of unknown size that holds its text.
    Text,
    /// The address of its elements, then their count. Lists and deques are taken for vectors.
    Vector(Ty<'a>),
    /// Each value under a constant key is a member. The others are unknown.
    Map(Ty<'a>),
    /// A smart pointer: one address.
    Owner(owner::Owner<'a>),
    Stream(stream::Stream),
}

pub const TEXT: Ty<'static> = Ty::of(&Shape::Library(Class::Text));

impl Class<'_> {
    pub fn name(self) -> &'static str {
        match self {
            Class::Text => "String",
            Class::Vector(_) => "std::vector",
            Class::Map(_) => "std::map",
            Class::Owner(_) => "std::unique_ptr",
            Class::Stream(_) => "Stream",
        }
    }
}

impl<'a> Lowerer<'a> {
    /// The type that an undeclared name has in the libraries.
    pub(super) fn library_type(&mut self, path: &'a Path) -> Option<Ty<'a>> {
        (self.file.cpp && path.qualifier.is_none_or(|it| it == "std" || it == "arduino")).then_some(())?;
        let arguments = path.template_arguments.as_deref().map_or(&[][..], Vec::as_slice);
        let shape = match (path.name.as_str(), arguments) {
            ("String" | "string" | "string_view", []) => return Some(TEXT),
            ("array", [element, count]) => Shape::Array(self.type_of(element), self.count(count)),
            ("vector" | "list" | "deque", [element, ..]) => {
                Shape::Library(Class::Vector(self.type_of(element)))
            }
            ("map" | "unordered_map", [_, value, ..]) => Shape::Library(Class::Map(self.type_of(value))),
            ("unique_ptr", [owned]) => return Some(self.owner_type(owned, true)),
            ("unique_ptr" | "shared_ptr", [owned, ..]) => return Some(self.owner_type(owned, false)),
            (name, []) => Shape::Library(Class::Stream(stream::of_class(name)?)),
            _ => return None,
        };
        Some(self.ty(shape))
    }

    /// The type of an undeclared global such as `Serial` or `std::cin`.
    pub(super) fn library_object(&mut self, name: &str) -> Option<Ty<'a>> {
        let stream = stream::of_object(name.trim_start_matches("std::")).filter(|_| self.file.cpp)?;
        Some(self.ty(Shape::Library(Class::Stream(stream))))
    }

    /// A method or an operator. `None` when the object isn't of a library class, or the default will do.
    pub(super) fn library_method(
        &mut self,
        object: Term<'a>,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let known = match *object.ty.shape {
            Shape::Array(..) => return self.sequence_method(object, name, arguments, span),
            Shape::Incomplete(_) | Shape::Opaque(_) | Shape::Unknown if stream::is_own_method(name) => {
                self.stream_method(object, stream::Stream::Arduino, name, arguments, span)
            }
            Shape::Library(Class::Text) => self.text_method(object, name, arguments, span),
            Shape::Library(Class::Vector(element)) => {
                self.vector_method(object, element, name, arguments, span)
            }
            Shape::Library(Class::Map(value)) => self.map_method(object, value, name, arguments, span),
            Shape::Library(Class::Owner(owner)) => self.owner_method(object, owner, name, arguments, span),
            Shape::Library(Class::Stream(stream)) => {
                self.stream_method(object, stream, name, arguments, span)
            }
            _ => return None,
        };
        known.or_else(|| {
            let Shape::Library(class) = *object.ty.shape else { return None };
            let name = (name != "operator=").then(|| format!("{}::{name}", class.name()))?;
            Some(self.opaque_method(&name, object, arguments, Ty::UNKNOWN, span))
        })
    }

    /// A call that the analysis knows by its name, if at all.
    pub(super) fn opaque_method(
        &mut self,
        name: &str,
        object: Term<'a>,
        arguments: &[Term<'a>],
        returns: Ty<'a>,
        span: Span,
    ) -> Term<'a> {
        let (this, callee) = (Some(self.address_value(object)), self.library_callee(name));
        self.invoke_returning(Callee { this, ..callee }, arguments, returns, span)
    }

    pub(super) fn construct_library(
        &mut self,
        object: Term<'a>,
        class: Class<'a>,
        arguments: &[Term<'a>],
        span: Span,
    ) {
        match class {
            Class::Text => self.set_text(object, arguments, span),
            Class::Vector(element) => self.construct_vector(object, element, arguments, span),
            Class::Owner(owner) => self.take_ownership(object, owner, arguments.first().copied(), span),
            Class::Map(_) => match *arguments {
                [other] if other.ty.is_same(object.ty) => _ = self.assign(object, other, span),
                _ => self.forget(object),
            },
            Class::Stream(_) => _ = self.opaque_method("Stream::Stream", object, arguments, Ty::VOID, span),
        }
    }

    /// A vector's items in braces, which aren't its constructor's arguments.
    pub(super) fn list_library(&mut self, object: Term<'a>, items: &'a [Expr], span: Span) -> Option<()> {
        let Shape::Library(Class::Vector(element)) = *object.ty.shape else { return None };
        items.iter().for_each(|item| self.pass_on(item));
        // One item may be another vector.
        let is_copy = items.len() == 1 && !self.type_of(&items[0]).is_integer();
        let count = if is_copy {
            self.unknown(self.size_type(), span)
        } else {
            self.size_constant(items.len() as u64)
        };
        self.resize_vector(object, element, count, span);
        Some(())
    }

    /// What an object stands for in a test: a smart pointer's address, or else itself.
    pub(super) fn tested(&mut self, value: Value<'a>, span: Span) -> Value<'a> {
        match *value.ty.shape {
            Shape::Library(Class::Owner(owner)) => self.owned(value.at(span), owner),
            _ => value,
        }
    }

    pub(super) fn library_extent(&mut self, class: Class<'a>) -> Option<Extent> {
        let words = match class {
            Class::Vector(_) => 3,
            Class::Owner(owner) if owner.is_unique => 1,
            _ => return None,
        };
        self.extent(self.ty(Shape::Array(self.size_type(), Count::Known(words))))
    }

    /// The word of an object that is at this index.
    fn word(&mut self, object: Term<'a>, index: u64, name: &str, ty: Ty<'a>) -> Term<'a> {
        let offset = Some(index * u64::from(self.file.target.pointer_bits / 8));
        let member = Member { name: Some(Name::from(name)), ty, offset, bits: None, is_flexible: false };
        self.member_of(object, member, object.span)
    }
}
