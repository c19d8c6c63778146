//! `sizeof`, with sizes that may be only partly known.

use weakspot_ir::{BinaryOp, Name, Op, Operand};

use super::Lowerer;
use super::access::{Term, Value};
use super::types::{Count, Shape, Ty};
use crate::syntax::{Expr, ExprKind, Operator};
use crate::token::Span;

impl<'a> Lowerer<'a> {
    pub(super) fn size_constant(&self, size: u64) -> Value<'a> {
        Value { operand: Operand::Const(size as i64), ty: self.size_type() }
    }

    pub(super) fn size_of_operand(&mut self, operand: &'a Expr, span: Span) -> Value<'a> {
        let ty = self.type_of(operand);
        let is_written = !operand.from_macro && self.code.is_in_place();
        // Two uses of the same words are taken to have the same type.
        let spelling =
            is_written.then(|| operand.span.of(self.file.text)).filter(|_| self.size(ty).is_none());
        self.size_named(ty, spelling.map(Name::from), span)
    }

    /// Passes an argument that is `sizeof pointer`, or a multiple of it, through a variable of that name, which is
    /// how the rules can tell it from any other number.
    pub(super) fn mark_pointer_size(&mut self, argument: &'a Expr, term: Term<'a>) -> Option<Term<'a>> {
        let factors = match &argument.kind {
            ExprKind::Binary(Operator::Arithmetic(BinaryOp::Mul), sides) => &sides[..],
            _ => std::slice::from_ref(argument),
        };
        let pointer = factors.iter().find_map(|factor| self.measured_pointer(factor))?;
        let (from, to) = (
            self.read(term).operand,
            self.code.variable(Some(format!("sizeof {pointer}").into()), self.machine_type(term.ty)),
        );
        self.code.emit(Op::Copy { to, from }, term.span);
        Some(Value { operand: Operand::Var(to), ty: term.ty }.at(term.span))
    }

    /// The name in `sizeof name`, if it is a pointer to something other than a pointer.
    fn measured_pointer(&mut self, expr: &'a Expr) -> Option<Name> {
        let ExprKind::Sizeof(operand) = &expr.kind else { return None };
        let name = match operand.kind {
            _ if !self.code.is_emitting() => return None,
            ExprKind::Local(id) => self.file.parsed.locals[id.0 as usize].name?,
            ExprKind::Member { name, .. } => name,
            _ => return None,
        };
        self.type_of(operand).pointee()?.pointee().is_none().then_some(name)
    }

    pub(super) fn size_value(&mut self, ty: Ty<'a>, span: Span) -> Value<'a> {
        self.size_named(ty, None, span)
    }

    fn size_named(&mut self, ty: Ty<'a>, spelling: Option<Name>, span: Span) -> Value<'a> {
        if let Some(size) = self.size(ty) {
            return self.size_constant(size);
        }
        let name = match *ty.shape {
            Shape::Array(element, count) if !matches!(count, Count::Missing) => {
                let count = self.count_value(count, span);
                let element = self.size_value(element, span);
                return self.arithmetic(BinaryOp::Mul, count, element, span);
            }
            Shape::Incomplete(name) | Shape::Opaque(name) => name,
            Shape::Library(class) => class.name().into(),
            Shape::Record(record) => record.full_name.unwrap_or_else(|| self.unnamed_record_name(ty)),
            _ => spelling.unwrap_or_else(|| self.fresh_name()),
        };
        let size_type = self.size_type();
        Value {
            operand: self.code.compute(self.machine_type(size_type), span, |to| Op::SizeOf { to, name }),
            ty: size_type,
        }
    }

    /// An unnamed struct goes by its members.
    fn unnamed_record_name(&mut self, ty: Ty<'a>) -> Name {
        let members = ty.record().map_or(&[][..], |record| &record.members);
        let names: Vec<_> = members.iter().filter_map(|member| Some(member.name?.as_str())).take(8).collect();
        format!("struct {{ {} }}", names.join(", ")).into()
    }

    /// Keeps an array's count as it is now, whatever becomes of the variables that gave it.
    pub(super) fn hold_count(&mut self, count: Value<'a>, span: Span) -> Count<'a> {
        let count = self.convert(count, self.size_type(), span);
        if let Operand::Const(count) = count.operand {
            return Count::Known(count as u64);
        }
        let to = self.code.variable(Some("count".into()), self.machine_type(count.ty));
        self.code.emit(Op::Copy { to, from: count.operand }, span);
        self.frame.held_counts.extend(self.code.is_emitting().then_some(to));
        Count::Held(to)
    }

    pub(super) fn count_value(&mut self, count: Count<'a>, span: Span) -> Value<'a> {
        match count {
            Count::Known(count) => self.size_constant(count),
            Count::Held(var) if self.frame.held_counts.contains(&var) => {
                Value { operand: Operand::Var(var), ty: self.size_type() }
            }
            Count::Computed(expr) => {
                let count = self.borrowed(span, |this| this.value(expr));
                self.convert(count, self.size_type(), span)
            }
            Count::Held(_) | Count::Missing => self.unknown(self.size_type(), span),
        }
    }

    /// The count that `sizeof array / sizeof array[0]` stands for.
    pub(super) fn element_count(&mut self, [left, right]: &'a [Expr; 2], span: Span) -> Option<Value<'a>> {
        let (ExprKind::Sizeof(array), ExprKind::Sizeof(element)) = (&left.kind, &right.kind) else {
            return None;
        };
        let Shape::Array(own, count) = *self.type_of(array).shape else { return None };
        let divisor = self.type_of(element);
        (own.is_same(divisor) || (own.is_unknown() && divisor.is_unknown()))
            .then(|| self.count_value(count, span))
    }
}
