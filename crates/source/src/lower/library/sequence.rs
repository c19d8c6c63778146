//! `std::array`, `std::vector` and `std::map`.

use weakspot_ir::{BinaryOp, Op, Operand};

use super::Class;
use crate::lower::Lowerer;
use crate::lower::access::{Site, Term, Value};
use crate::lower::layout::Member;
use crate::lower::types::{Shape, Ty};
use crate::syntax::Relation;
use crate::token::Span;

/// Whether a vector keeps the elements that are added to it one by one.
fn is_followed(element: Ty) -> bool {
    element.is_integer() || element.pointee().is_some()
}

impl<'a> Lowerer<'a> {
    fn vector_data(&mut self, vector: Term<'a>, element: Ty<'a>) -> Term<'a> {
        self.word(vector, 0, "data()", self.pointer_to(element.qualified_like(vector.ty)))
    }

    fn vector_size(&mut self, vector: Term<'a>) -> Term<'a> {
        self.word(vector, 1, "size()", self.size_type())
    }

    /// The first element of a range, and how many there are.
    pub(in crate::lower) fn elements(&mut self, range: Term<'a>) -> Option<(Value<'a>, Value<'a>)> {
        Some(match *range.ty.shape {
            Shape::Array(_, count) => (self.read(range), self.count_value(count, range.span)),
            Shape::Library(Class::Vector(element)) => {
                let (data, size) = (self.vector_data(range, element), self.vector_size(range));
                (self.read(data), self.read(size))
            }
            Shape::Library(Class::Text) => {
                let first = self.characters(range);
                (first, self.call_library("strlen", &[first], range.span))
            }
            _ => return None,
        })
    }

    pub(super) fn sequence_method(
        &mut self,
        sequence: Term<'a>,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let is_known =
            matches!(name, "data" | "size" | "empty" | "front" | "back" | "at" | "fill" | "operator[]")
                || matches!(name, "begin" | "cbegin" | "end" | "cend");
        let (first, count) = is_known.then(|| self.elements(sequence))??;
        let pointer = match (name, arguments) {
            ("data" | "begin" | "cbegin", []) => return Some(first.at(span)),
            ("end" | "cend", []) => return Some(self.offset(first, count, span).at(span)),
            ("size", []) => return Some(count.at(span)),
            ("empty", []) => {
                return Some(
                    self.comparison_value(Relation::Equal, count, self.size_constant(0), span).at(span),
                );
            }
            ("front", []) => first,
            ("back", []) => {
                let end = self.offset(first, count, span);
                self.offset(end, self.int_constant(-1), span)
            }
            ("operator[]" | "at", &[index]) => {
                let index = self.read(index);
                let index = if name == "at" { self.checked_index(index, count, span) } else { index };
                self.offset(first, index, span)
            }
            _ => {
                self.escape(first, span);
                return Some(Value::VOID.at(span));
            }
        };
        Some(self.dereference(pointer, span))
    }

    /// `at` throws unless the index is below the count.
    fn checked_index(&mut self, index: Value<'a>, count: Value<'a>, span: Span) -> Value<'a> {
        let (index, exits) = (self.cast(index, self.size_type(), span), self.exits());
        let outcome = self.comparison(Relation::Less, index, count, span);
        self.branch_on(outcome, exits, true, span);
        self.code.stop_at(exits.otherwise, span);
        self.code.resume(Some(exits.then));
        index
    }

    pub(super) fn vector_method(
        &mut self,
        vector: Term<'a>,
        element: Ty<'a>,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        match (name, arguments) {
            ("resize" | "assign", [count, ..]) if count.ty.is_integer() => {
                let count = self.read(*count);
                self.resize_vector(vector, element, count, span);
                Some(Value::VOID.at(span))
            }
            ("push_back" | "emplace_back", &[item]) if is_followed(element) => {
                self.append(vector, element, item, span);
                Some(Value::VOID.at(span))
            }
            (
                "insert",
                &[position, item] | &[position, Term { site: Site::Value(Operand::Const(1)), .. }, item],
            ) if is_followed(element) && position.ty.pointee().is_some() => {
                Some(self.insert(vector, element, position, item, span))
            }
            _ => self.sequence_method(vector, name, arguments, span),
        }
    }

    fn append(&mut self, vector: Term<'a>, element: Ty<'a>, item: Term<'a>, span: Span) {
        let item = self.read(item);
        let Some((old, count)) = self.elements(vector) else { return };
        // A vector's size never wraps.
        let (count, stride) = (self.convert(count, Ty::UNKNOWN, span), self.size_value(element, span));
        let larger = self.arithmetic(BinaryOp::Add, count, self.int_constant(1), span);
        let new = self.resize_vector(vector, element, larger, span);
        let size = self.arithmetic(BinaryOp::Mul, count, stride, span).operand;
        self.code.emit(Op::CopyBytes { target: new.operand, source: old.operand, size }, span);
        let last = self.offset(new, count, span);
        let last = self.dereference(last, span);
        self.write(last, item, span);
    }

    /// It is followed only at the end.
    fn insert(
        &mut self,
        vector: Term<'a>,
        element: Ty<'a>,
        position: Term<'a>,
        item: Term<'a>,
        span: Span,
    ) -> Term<'a> {
        let (exits, done, position) = (self.exits(), self.code.block(), self.read(position));
        let end = self.sequence_method(vector, "end", &[], span).map_or(position, |end| self.read(end));
        let outcome = self.comparison(Relation::Equal, position, end, span);
        self.branch_on(outcome, exits, true, span);
        self.code.resume(Some(exits.then));
        self.append(vector, element, item, span);
        self.code.jump(done, span);
        self.code.resume(Some(exits.otherwise));
        self.opaque_method("std::vector::insert", vector, &[item], Ty::VOID, span);
        self.code.enter(done, span);
        self.unknown(self.pointer_to(element), span).at(span)
    }

    pub(super) fn map_method(
        &mut self,
        map: Term<'a>,
        ty: Ty<'a>,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let ("operator[]" | "at", &[key]) = (name, arguments) else { return None };
        if let Site::Value(Operand::Const(key)) = key.site {
            let name = Some(format!("[{key}]").into());
            return Some(self.member_of(
                map,
                Member { name, ty, offset: None, bits: None, is_flexible: false },
                span,
            ));
        }
        let value = self.opaque_method("std::map::at", map, arguments, self.pointer_to(ty), span);
        let value = self.read(value);
        Some(self.dereference(value, span))
    }

    pub(super) fn construct_vector(
        &mut self,
        vector: Term<'a>,
        element: Ty<'a>,
        arguments: &[Term<'a>],
        span: Span,
    ) {
        let count = match *arguments {
            [] => self.size_constant(0),
            [count, ..] if count.ty.is_integer() => self.read(count),
            [other] if other.ty.is_same(vector.ty) => {
                self.assign(vector, other, span);
                return;
            }
            [first, last] if last.ty.pointee().is_some() => {
                let (first, last) = (self.read(first), self.read(last));
                self.arithmetic(BinaryOp::Sub, last, first, span)
            }
            _ => return self.forget(Term { ty: vector.ty.unqualified(), ..vector }),
        };
        self.resize_vector(vector, element, count, span);
    }

    pub(super) fn resize_vector(
        &mut self,
        vector: Term<'a>,
        element: Ty<'a>,
        count: Value<'a>,
        span: Span,
    ) -> Value<'a> {
        let count = self.convert(count, self.size_type(), span);
        let elements = self.allocate(element, Some(count), span);
        // The vector sets and frees them.
        self.code.emit(Op::Clobber { address: elements.operand }, span);
        let (data, size) = (self.vector_data(vector, element), self.vector_size(vector));
        self.write(data, elements, span);
        self.write(size, count, span);
        elements
    }
}
