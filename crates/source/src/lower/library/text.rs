//! `String` and `std::string`.

use weakspot_ir::{BinaryOp, Op, Operand};

use super::{Class, TEXT};
use crate::lower::Lowerer;
use crate::lower::access::{Term, Value};
use crate::lower::types::{Count, Flavor, Shape, Ty};
use crate::syntax::Relation;
use crate::token::Span;

pub fn is_text(ty: Ty) -> bool {
    matches!(ty.shape, Shape::Library(Class::Text))
}

impl<'a> Lowerer<'a> {
    pub(super) fn characters(&mut self, text: Term<'a>) -> Value<'a> {
        Value { operand: self.address(text), ty: self.pointer_to(self.char()) }
    }

    /// The characters that an argument stands for when it is made a string.
    fn as_characters(&mut self, argument: Term<'a>) -> Value<'a> {
        let span = argument.span;
        if is_text(argument.ty) {
            return self.characters(argument);
        }
        let value = self.read(argument);
        match *value.ty.shape {
            Shape::Integer(_, Flavor::Text) => {
                let pair = self.temporary(self.ty(Shape::Array(self.char(), Count::Known(2))), span);
                let first = self.characters(pair);
                self.put_character(first, self.size_constant(0), value, span);
                self.put_character(first, self.size_constant(1), self.int_constant(0), span);
                first
            }
            _ if (value.ty.pointee().is_some() || value.ty.is_unknown())
                && !matches!(value.operand, Operand::Const(_)) =>
            {
                value
            }
            _ => self.unknown(self.pointer_to(self.char()), span),
        }
    }

    fn put_character(&mut self, characters: Value<'a>, index: Value<'a>, character: Value<'a>, span: Span) {
        let at = self.offset(characters, index, span);
        let at = self.dereference(at, span);
        self.write(at, character, span);
    }

    pub(super) fn set_text(&mut self, text: Term<'a>, arguments: &[Term<'a>], span: Span) {
        let target = self.characters(text);
        match *arguments {
            [] => self.put_character(target, self.size_constant(0), self.int_constant(0), span),
            [source] => {
                let source = self.as_characters(source);
                self.call_library("strcpy", &[target, source], span);
            }
            [source, length]
                if (source.ty.is_array() || source.ty.pointee().is_some()) && length.ty.is_integer() =>
            {
                let (source, length) = (self.read(source), self.read(length));
                self.call_library("memcpy", &[target, source, length], span);
                self.put_character(target, length, self.int_constant(0), span);
            }
            _ => self.code.emit(Op::Clobber { address: target.operand }, span),
        }
    }

    /// `left + right`, if either is a string.
    pub(in crate::lower) fn concatenation(
        &mut self,
        left: Term<'a>,
        right: Term<'a>,
        span: Span,
    ) -> Option<Term<'a>> {
        (is_text(left.ty) || is_text(right.ty)).then_some(())?;
        let sum = self.temporary(TEXT, span);
        self.set_text(sum, &[left], span);
        self.text_method(sum, "append", &[right], span)
    }

    /// What `strcmp` makes of the two, if either is a string.
    pub(in crate::lower) fn text_order(
        &mut self,
        left: Term<'a>,
        right: Term<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        (is_text(left.ty) || is_text(right.ty)).then_some(())?;
        let sides = [self.as_characters(left), self.as_characters(right)];
        Some(self.call_library("strcmp", &sides, span))
    }

    pub(super) fn text_method(
        &mut self,
        text: Term<'a>,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let own = self.characters(text);
        let value = match (name, arguments) {
            ("c_str" | "data" | "begin", []) => own,
            ("length" | "size", []) => self.call_library("strlen", &[own], span),
            ("empty" | "isEmpty", []) => {
                let length = self.call_library("strlen", &[own], span);
                self.comparison_value(Relation::Equal, length, self.size_constant(0), span)
            }
            ("operator=" | "assign" | "clear", _) => {
                self.set_text(text, arguments, span);
                return Some(text);
            }
            ("operator+=" | "append" | "concat" | "push_back", &[more]) => {
                let more = self.as_characters(more);
                self.call_library("strcat", &[own, more], span);
                return Some(text);
            }
            ("operator+", &[right]) => return self.concatenation(text, right, span),
            ("operator[]" | "charAt" | "at", &[index]) => {
                let index = self.read(index);
                let at = self.offset(own, index, span);
                return Some(self.dereference(at, span));
            }
            ("equals" | "equalsIgnoreCase", &[other]) => {
                let order = self.text_order(text, other, span)?;
                self.comparison_value(Relation::Equal, order, self.int_constant(0), span)
            }
            ("compare" | "compareTo", &[other]) => self.text_order(text, other, span)?,
            ("toInt", []) => self.call_library("atol", &[own], span),
            ("toCharArray" | "getBytes", &[buffer, size]) => {
                let arguments = [self.read(buffer), own, self.read(size)];
                self.call_library("strlcpy", &arguments, span)
            }
            ("copy", &[buffer, count]) => {
                let (buffer, count) = (self.read(buffer), self.read(count));
                let length = self.call_library("strnlen", &[own, count], span);
                self.call_library("memcpy", &[buffer, own, length], span);
                length
            }
            ("substring" | "substr", [_, ..]) => {
                return Some(self.substring(own, name == "substring", arguments, span));
            }
            // The length that these leave is at most what it was.
            ("trim" | "toLowerCase" | "toUpperCase" | "reserve" | "shrink_to_fit", _) => Value::VOID,
            _ if ["find", "rfind", "index", "lastIndex", "starts", "ends", "end", "to"]
                .iter()
                .any(|it| name.starts_with(it)) =>
            {
                let (text, name) =
                    (Term { ty: Ty { constant: true, ..TEXT }, ..text }, format!("String::{name}"));
                return Some(self.opaque_method(&name, text, arguments, Ty::UNKNOWN, span));
            }
            _ => return None,
        };
        Some(value.at(span))
    }

    /// `has_end` says that the second argument is an index, and not a count.
    fn substring(&mut self, own: Value<'a>, has_end: bool, arguments: &[Term<'a>], span: Span) -> Term<'a> {
        let (part, start) = (self.temporary(TEXT, span), self.read(arguments[0]));
        let (target, source) = (self.characters(part), self.offset(own, start, span));
        let Some(&limit) = arguments.get(1) else {
            self.call_library("strcpy", &[target, source], span);
            return part;
        };
        let limit = self.read(limit);
        let count = if has_end { self.arithmetic(BinaryOp::Sub, limit, start, span) } else { limit };
        // The library clamps the count, so it is no size that could wrap.
        let count = self.convert(count, Ty::UNKNOWN, span);
        let size = self.arithmetic(BinaryOp::Add, count, self.int_constant(1), span);
        let size = self.cast(size, self.size_type(), span);
        self.call_library("strlcpy", &[target, source, size], span);
        part
    }
}
