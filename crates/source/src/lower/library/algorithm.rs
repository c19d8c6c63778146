//! Functions of the C++ library.

use weakspot_ir::BinaryOp;

use super::TEXT;
use super::text::is_text;
use crate::lower::Lowerer;
use crate::lower::access::{Term, Value};
use crate::lower::types::{Shape, Ty};
use crate::syntax::Path;
use crate::token::Span;

impl<'a> Lowerer<'a> {
    pub(in crate::lower) fn library_function(
        &mut self,
        path: &'a Path,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        (self.file.cpp && path.qualifier.is_none_or(|it| it == "std")).then_some(())?;
        let owned = path.template_arguments.as_ref().and_then(|it| it.first());
        let is_pointer = |term: Term| term.ty.is_array() || term.ty.pointee().is_some();
        Some(match (path.name.as_str(), arguments) {
            ("move" | "forward" | "ref" | "as_const", &[only]) => only,
            ("make_unique" | "make_shared", _) => {
                self.make_owner(owned?, path.name == "make_unique", arguments, span)?
            }
            (name @ ("begin" | "end" | "size" | "data"), &[sequence]) => {
                self.sequence_method(sequence, name, &[], span)?
            }
            ("getline", &[stream, text, ..]) if is_text(text.ty) => match stream.ty.shape {
                Shape::Library(_) => self.extract(stream, text, span),
                _ => self.opaque_method("std::getline", stream, &[text], Ty::UNKNOWN, span),
            },
            ("stoi" | "stol" | "stoul", &[text, ..]) if is_text(text.ty) => {
                let characters = self.characters(text);
                self.call_library(if path.name == "stoi" { "atoi" } else { "atol" }, &[characters], span)
                    .at(span)
            }
            ("to_string", [_]) => self.temporary(TEXT, span),
            ("swap", &[left, right]) => {
                for side in [left, right] {
                    let value = self.read(side);
                    self.escape(value, span);
                    self.forget(side);
                }
                Value::VOID.at(span)
            }
            ("copy", &[first, last, target]) if [first, last, target].into_iter().all(is_pointer) => {
                let (first, last, target) = (self.read(first), self.read(last), self.read(target));
                let count = self.arithmetic(BinaryOp::Sub, last, first, span);
                self.copy_elements(first, count, target, span)
            }
            ("copy_n", &[first, count, target]) if is_pointer(first) && is_pointer(target) => {
                let (first, count, target) = (self.read(first), self.read(count), self.read(target));
                self.copy_elements(first, count, target, span)
            }
            _ => return None,
        })
    }

    fn copy_elements(
        &mut self,
        first: Value<'a>,
        count: Value<'a>,
        target: Value<'a>,
        span: Span,
    ) -> Term<'a> {
        let stride = self.stride(target.ty);
        if stride > 0 && stride == self.stride(first.ty) {
            let count = self.cast(count, self.size_type(), span);
            let size = self.arithmetic(BinaryOp::Mul, count, self.size_constant(stride.into()), span);
            self.call_library("memmove", &[target, first, size], span);
        } else {
            self.escape(target, span);
        }
        self.offset(target, count, span).at(span)
    }
}
