//! `std::array` and `std::vector`.

use weakspot_ir::{BinaryOp, Op};

use super::Class;
use crate::lower::Lowerer;
use crate::lower::access::{Term, Value};
use crate::lower::types::{Shape, Ty};
use crate::syntax::Relation;
use crate::token::Span;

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
            _ => self.sequence_method(vector, name, arguments, span),
        }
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

    pub(super) fn resize_vector(&mut self, vector: Term<'a>, element: Ty<'a>, count: Value<'a>, span: Span) {
        let count = self.convert(count, self.size_type(), span);
        let elements = self.allocate(element, Some(count), span);
        // The vector sets and frees them.
        self.code.emit(Op::Clobber { address: elements.operand }, span);
        let (data, size) = (self.vector_data(vector, element), self.vector_size(vector));
        self.write(data, elements, span);
        self.write(size, count, span);
    }
}
