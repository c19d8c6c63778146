//! Conversions between types.

use weakspot_ir::{Kind, Op, Operand};

use super::Lowerer;
use super::access::Value;
use super::types::{Flavor, Shape, Ty};
use crate::arithmetic::wrap;
use crate::syntax::Relation;
use crate::token::Span;

impl<'a> Lowerer<'a> {
    pub(super) fn convert(&mut self, value: Value<'a>, ty: Ty<'a>, span: Span) -> Value<'a> {
        self.change_type(value, ty, false, span)
    }

    pub(super) fn cast(&mut self, value: Value<'a>, ty: Ty<'a>, span: Span) -> Value<'a> {
        self.change_type(value, ty, true, span)
    }

    pub(super) fn promote(&mut self, value: Value<'a>, span: Span) -> Value<'a> {
        self.convert(value, self.promoted(value.ty), span)
    }

    fn change_type(&mut self, value: Value<'a>, ty: Ty<'a>, explicit: bool, span: Span) -> Value<'a> {
        let (source, target) = (self.machine_type(value.ty), self.machine_type(ty));
        let is_truth = matches!(value.ty.shape, Shape::Bool | Shape::Integer(_, Flavor::Truth));
        let operand = match (value.operand, *ty.shape) {
            (_, Shape::Void) => return Value::VOID,
            // A class's conversion operator, or a call whose prototype is wrong.
            _ if (value.ty.is_object() && !ty.is_object() && !ty.is_unknown())
                || matches!(value.ty.shape, Shape::Void) =>
            {
                return self.unknown(ty, span);
            }
            (_, Shape::Bool) if !is_truth => {
                let zero = Value { operand: Operand::Const(0), ty: value.ty };
                let truth = self.comparison_value(Relation::NotEqual, value, zero, span);
                return self.convert(truth, ty, span);
            }
            (operand, _) if source == target => operand,
            (Operand::Const(constant), _) if target.kind != Kind::Float => {
                Operand::Const(wrap(constant, target))
            }
            (operand @ (Operand::Symbol(_) | Operand::Slot(_)), _) if target.bits >= source.bits => operand,
            (operand, _)
                if matches!(
                    (source.kind, target.kind),
                    (Kind::Pointer, Kind::Unknown) | (Kind::Unknown, Kind::Pointer)
                ) =>
            {
                operand
            }
            (from, _) => {
                self.code.compute(target, span, |to| Op::Convert { to, from, source, target, explicit })
            }
        };
        Value { operand, ty: ty.unqualified() }
    }
}
