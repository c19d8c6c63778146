//! Arithmetic and assignment.

use weakspot_ir::{BinaryOp, Kind, Op, Operand};

use super::Lowerer;
use super::access::{Access, Site, Term, Value};
use super::types::{Ty, integer};
use crate::arithmetic::fold;
use crate::syntax::{Expr, ExprKind, UnaryOp};
use crate::token::Span;

/// The name of the C++ function that overloads it, or its assigning form.
fn operator_name(op: BinaryOp, assigns: bool) -> &'static str {
    let both = match op {
        BinaryOp::Add => "operator+=",
        BinaryOp::Sub => "operator-=",
        BinaryOp::Mul => "operator*=",
        BinaryOp::Div => "operator/=",
        BinaryOp::Rem => "operator%=",
        BinaryOp::And => "operator&=",
        BinaryOp::Or => "operator|=",
        BinaryOp::Xor => "operator^=",
        BinaryOp::Shl => "operator<<=",
        BinaryOp::Shr => "operator>>=",
    };
    &both[..both.len() - usize::from(!assigns)]
}

impl<'a> Lowerer<'a> {
    pub(super) fn int_constant(&self, value: i64) -> Value<'a> {
        Value { operand: Operand::Const(value), ty: self.int() }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, sides: &'a [Expr; 2], span: Span) -> Term<'a> {
        if op == BinaryOp::Div
            && let Some(count) = self.element_count(sides, span)
        {
            return count.at(span);
        }
        let left = self.term(&sides[0]);
        if let Some(result) = self.overloaded(operator_name(op, false), left, Some(&sides[1]), span) {
            return result;
        }
        let (left, right) = (self.read(left), self.term(&sides[1]));
        if op == BinaryOp::Add
            && let Some(sum) = self.concatenation(left.at(span), right, span)
        {
            return sum;
        }
        // An undeclared object may be a stream that sets the variable.
        if op == BinaryOp::Shr && self.file.cpp && left.ty.is_unknown() {
            self.settle_outputs(&[right]);
        }
        let right = self.read(right);
        self.arithmetic(op, left, right, span).at(span)
    }

    pub(super) fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: Value<'a>,
        right: Value<'a>,
        span: Span,
    ) -> Value<'a> {
        if left.ty.is_object() || right.ty.is_object() {
            return self.unknown(Ty::UNKNOWN, span);
        }
        match (op, left.ty.pointee().is_some(), right.ty.pointee().is_some()) {
            (BinaryOp::Add, true, _) => return self.offset(left, right, span),
            (BinaryOp::Add, _, true) => return self.offset(right, left, span),
            (BinaryOp::Sub, _, true) => return self.distance(left, right, span),
            (BinaryOp::Sub, true, false) => return self.step_back(left, right, span),
            _ => {}
        }
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        let ty = if is_shift { self.promoted(left.ty) } else { self.common_type(left.ty, right.ty) };
        let (left, right) = (self.convert(left, ty, span).operand, self.convert(right, ty, span).operand);
        let machine = self.machine_type(ty);
        let folded = match (left, op, right) {
            _ if machine.kind == Kind::Float => None,
            (Operand::Const(left), _, Operand::Const(right)) => {
                fold(op, machine, left, right).map(Operand::Const)
            }
            (_, BinaryOp::Mul, Operand::Const(1)) | (_, BinaryOp::Add | BinaryOp::Sub, Operand::Const(0)) => {
                Some(left)
            }
            _ => None,
        };
        let compute =
            || self.code.compute(machine, span, |to| Op::Binary { to, op, ty: machine, left, right });
        Value { operand: folded.unwrap_or_else(compute), ty }
    }

    fn distance(&mut self, left: Value<'a>, right: Value<'a>, span: Span) -> Value<'a> {
        let (stride, ty) = (self.stride(right.ty), integer(self.file.target.pointer_bits, true));
        let operand = match (left.operand, right.operand) {
            (Operand::Const(left), Operand::Const(right)) if stride > 0 => {
                Operand::Const(left.wrapping_sub(right) / i64::from(stride))
            }
            (left, right) => {
                self.code.compute(self.machine_type(ty), span, |to| Op::Distance { to, left, right, stride })
            }
        };
        Value { operand, ty }
    }

    fn step_back(&mut self, pointer: Value<'a>, count: Value<'a>, span: Span) -> Value<'a> {
        let as_word = |value: Value<'a>| Value { ty: Ty::UNKNOWN, ..value };
        if count.ty.is_unknown() && !matches!(count.operand, Operand::Const(_)) {
            // It may be a count or another pointer. Between bytes, both are a plain subtraction.
            return match self.stride(pointer.ty) {
                1 => self.arithmetic(BinaryOp::Sub, as_word(pointer), count, span),
                _ => self.unknown(Ty::UNKNOWN, span),
            };
        }
        // Without a width, the negation can't wrap.
        let back = self.arithmetic(BinaryOp::Sub, as_word(self.int_constant(0)), count, span);
        self.offset(pointer, back, span)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a Expr, span: Span) -> Value<'a> {
        let value = self.value(operand);
        match op {
            UnaryOp::Negate => self.arithmetic(BinaryOp::Sub, self.int_constant(0), value, span),
            UnaryOp::Complement => self.arithmetic(BinaryOp::Xor, value, self.int_constant(-1), span),
            _ => self.promote(value, span),
        }
    }

    /// `++` or `--`. Returns the old value if `keeps_old`, else the new.
    pub(super) fn step(&mut self, op: BinaryOp, operand: &'a Expr, keeps_old: bool, span: Span) -> Value<'a> {
        let target = self.term_for(operand, Access::Write);
        let name = if op == BinaryOp::Add { "operator++" } else { "operator--" };
        if let Some(result) = self.overloaded(name, target, None, span) {
            return self.read(result);
        }
        let current = self.read(target);
        let mut old = current;
        if keeps_old && matches!(target.site, Site::Variable(_)) {
            let from = current.operand;
            old.operand = self.code.compute(self.machine_type(old.ty), span, |to| Op::Copy { to, from });
        }
        let new = self.arithmetic(op, current, self.int_constant(1), span);
        let new = self.write(target, new, span);
        if keeps_old { old } else { new }
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        [left, right]: &'a [Expr; 2],
        span: Span,
    ) -> Term<'a> {
        if matches!(right.kind, ExprKind::List(_)) {
            let target = self.term_for(left, Access::Write);
            self.initialize(target, Some(right));
            return target;
        }
        // The value comes first, since a call in it may move the target.
        let source = self.term(right);
        let target = self.term_for(left, Access::Write);
        let name = op.map_or("operator=", |op| operator_name(op, true));
        if let Some(result) = self.overloaded_on(name, target, &[source], span) {
            return result;
        }
        let Some(op) = op else { return self.assign(target, source, span) };
        let (value, old) = (self.read(source), self.read(target));
        let new = self.arithmetic(op, old, value, span);
        self.write(target, new, span).at(span)
    }

    pub(super) fn assign(&mut self, target: Term<'a>, source: Term<'a>, span: Span) -> Term<'a> {
        let is_copy = target.ty.is_aggregate() || (source.ty.is_object() && target.ty.is_unknown());
        let (true, Site::Memory(to)) = (is_copy, target.site) else {
            let value = self.read(source);
            return self.write(target, value, span).at(span);
        };
        if source.ty.is_aggregate() || (source.ty.is_unknown() && matches!(source.site, Site::Memory(_))) {
            let from = self.address(source);
            let size =
                self.size_value(if target.ty.is_unknown() { source.ty } else { target.ty }, span).operand;
            self.code.emit(Op::CopyBytes { target: to, source: from, size }, span);
        } else {
            let value = self.read(source);
            self.escape(value, span);
            self.code.emit(Op::Clobber { address: to }, span);
        }
        target
    }
}
