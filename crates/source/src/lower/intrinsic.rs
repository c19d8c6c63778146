//! Undeclared functions and macros whose meaning is known.

use weakspot_ir::{BinaryOp, Op, Operand};

use super::Lowerer;
use super::access::{Access, Site, Term, Value};
use super::types::{Shape, Ty};
use crate::builtin::BUILTIN;
use crate::naming::is_assertion;
use crate::syntax::{Expr, ExprKind, Path, Relation};
use crate::token::Span;

impl<'a> Lowerer<'a> {
    pub(super) fn intrinsic(
        &mut self,
        path: &'a Path,
        arguments: &'a [Expr],
        span: Span,
    ) -> Option<Term<'a>> {
        let is_builtin = path.name.starts_with("__builtin_");
        let name = path.name.trim_start_matches("__builtin_");
        let value = match (name, arguments) {
            ("expect", [value, ..]) | ("assume_aligned", [value, ..]) if is_builtin => {
                return Some(self.term(value));
            }
            ("constant_p", [value]) if is_builtin => {
                let is_constant = self.constant(value).is_some();
                self.int_constant(is_constant.into())
            }
            ("choose_expr", [condition, then, otherwise]) => {
                let chosen = if self.constant(condition) == Some(0) { otherwise } else { then };
                return Some(self.term(chosen));
            }
            ("types_compatible_p", [left, right]) => {
                let (left, right) = (self.type_of(left), self.type_of(right));
                self.int_constant(left.is_same(right).into())
            }
            ("offsetof", [ty, member]) => {
                let ty = self.type_of(ty);
                match self.offset_of(ty, member) {
                    Some((offset, _)) => self.size_constant(offset),
                    None => self.unknown(self.size_type(), span),
                }
            }
            ("container_of", [pointer]) if is_builtin => {
                self.pass_on(pointer);
                self.unknown(self.pointer_to(Ty::VOID), span)
            }
            ("va_arg", [_, ty]) => {
                let ty = self.type_of(ty);
                self.unknown(ty, span)
            }
            ("va_start" | "va_copy" | "va_end", [list, ..]) => {
                let list = self.term_for(list, Access::Write);
                self.forget(list);
                Value::VOID
            }
            ("min" | "max", [left, right]) => {
                let (left, right) = (self.value(left), self.value(right));
                self.extreme(name == "min", left, right, span)
            }
            ("min_t" | "max_t", [ty, left, right]) => {
                let (ty, left, right) = (self.type_of(ty), self.value(left), self.value(right));
                let (left, right) = (self.cast(left, ty, span), self.cast(right, ty, span));
                self.extreme(name == "min_t", left, right, span)
            }
            ("constrain" | "clamp", [value, low, high]) => {
                let (value, low, high) = (self.value(value), self.value(low), self.value(high));
                let raised = self.extreme(false, value, low, span);
                self.extreme(true, raised, high, span)
            }
            ("F" | "_" | "_T" | "TEXT", [text @ Expr { kind: ExprKind::String(..), .. }]) => {
                return Some(self.term(text));
            }
            ("add_overflow" | "sub_overflow" | "mul_overflow", [left, right, result]) => {
                self.checked_arithmetic(name, [left, right, result], span)
            }
            (_, [condition, ..]) if is_assertion(name) => self.assertion(condition, span),
            _ if is_builtin => {
                let is_declared = BUILTIN.index.contains_key(&path.name);
                let (arguments, callee) =
                    (self.terms(arguments), self.library_callee(if is_declared { &path.name } else { name }));
                return Some(self.invoke(callee, &arguments, span));
            }
            _ => return None,
        };
        Some(value.at(span))
    }

    /// The offset and the type of `a.b[2]` in a record.
    fn offset_of(&mut self, ty: Ty<'a>, designator: &'a Expr) -> Option<(u64, Ty<'a>)> {
        let ((start, outer), name) = match &designator.kind {
            ExprKind::Name(path) => ((0, ty), path.name),
            ExprKind::Local(id) => ((0, ty), self.file.parsed.locals[id.0 as usize].name?),
            ExprKind::Member { object, name, arrow: false } => (self.offset_of(ty, object)?, *name),
            ExprKind::Index(parts) => {
                let (start, array) = self.offset_of(ty, &parts[0])?;
                let Shape::Array(element, _) = *array.shape else { return None };
                let step = self.size(element)?.checked_mul(self.constant(&parts[1])?.try_into().ok()?)?;
                return Some((start.checked_add(step)?, element));
            }
            _ => return None,
        };
        let member = self.member(outer.record()?, name)?;
        Some((start.checked_add(member.offset?)?, member.ty))
    }

    fn extreme(&mut self, least: bool, left: Value<'a>, right: Value<'a>, span: Span) -> Value<'a> {
        let ty = self.common_type(left.ty, right.ty);
        let (left, right, exits) =
            (self.convert(left, ty, span), self.convert(right, ty, span), self.exits());
        let outcome =
            self.comparison(if least { Relation::Less } else { Relation::Greater }, left, right, span);
        let arms = [(Some(exits.then), left), (Some(exits.otherwise), right)];
        let Some(holds) = self.branch_on(outcome, exits, true, span) else {
            return self.merge(arms, ty, span);
        };
        let (block, value) = arms[usize::from(!holds)];
        self.code.resume(block);
        value
    }

    /// Either it fails, or the result is the true one.
    fn checked_arithmetic(
        &mut self,
        name: &str,
        [left, right, result]: [&'a Expr; 3],
        span: Span,
    ) -> Value<'a> {
        let op = match name {
            "add_overflow" => BinaryOp::Add,
            "sub_overflow" => BinaryOp::Sub,
            _ => BinaryOp::Mul,
        };
        let (left, right, pointer) = (self.value(left), self.value(right), self.value(result));
        let (target, left) = (self.dereference(pointer, result.span), self.convert(left, Ty::UNKNOWN, span));
        let exact = self.arithmetic(op, left, right, span);
        let stored = self.cast(exact, target.ty, span);
        if let Site::Memory(address) = target.site {
            self.code
                .emit(Op::Store { address, value: stored.operand, ty: self.machine_type(target.ty) }, span);
        }
        let stored = self.convert(stored, Ty::UNKNOWN, span);
        self.comparison_value(Relation::NotEqual, stored, exact, span)
    }

    fn assertion(&mut self, condition: &'a Expr, span: Span) -> Value<'a> {
        let exits = self.exits();
        self.branch(condition, exits);
        self.code.resume(Some(exits.otherwise));
        self.call_library("__assert_fail", &[], span);
        self.code.resume(Some(exits.then));
        Value { operand: Operand::Const(0), ty: Ty::VOID }
    }
}
