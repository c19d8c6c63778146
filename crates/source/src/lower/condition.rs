//! Tests, and the operators that branch.

use weakspot_ir::{BlockId, Comparison, Kind, Op, Operand, Terminator, Test};

use super::Lowerer;
use super::access::Value;
use super::types::{Shape, Ty};
use crate::arithmetic::compare;
use crate::syntax::{Expr, ExprKind, Operator, Relation, UnaryOp};
use crate::token::Span;

/// Where control goes when a condition holds, and when it doesn't.
#[derive(Clone, Copy)]
pub struct Exits {
    pub then: BlockId,
    pub otherwise: BlockId,
}

pub enum Outcome {
    Known(bool),
    Open(Test),
}

/// One side of a choice between values: where it ends, and its value.
pub type Arm<'a> = (Option<BlockId>, Value<'a>);

impl<'a> Lowerer<'a> {
    pub(super) fn exits(&mut self) -> Exits {
        Exits { then: self.code.block(), otherwise: self.code.block() }
    }

    pub(super) fn comparison(
        &mut self,
        relation: Relation,
        left: Value<'a>,
        right: Value<'a>,
        span: Span,
    ) -> Outcome {
        if let Some(order) = self.text_order(left.at(span), right.at(span), span) {
            return self.comparison(relation, order, self.int_constant(0), span);
        }
        let (left, right) = (self.tested(left, span), self.tested(right, span));
        if left.ty.is_object() || right.ty.is_object() {
            let result = self.unknown(self.int(), span);
            return self.nonzero(result, span);
        }
        let common = self.common_type(left.ty, right.ty);
        let (left, right) =
            (self.convert(left, common, span).operand, self.convert(right, common, span).operand);
        let ty = self.machine_type(common);
        if let (Operand::Const(left), Operand::Const(right), false) = (left, right, ty.kind == Kind::Float) {
            return Outcome::Known(compare(relation, ty, left, right));
        }
        let (comparison, left, right) = match relation {
            Relation::Equal => (Comparison::Equal, left, right),
            Relation::NotEqual => (Comparison::NotEqual, left, right),
            Relation::Less => (Comparison::Less, left, right),
            Relation::LessOrEqual => (Comparison::LessOrEqual, left, right),
            Relation::Greater => (Comparison::Less, right, left),
            Relation::GreaterOrEqual => (Comparison::LessOrEqual, right, left),
        };
        Outcome::Open(Test { comparison, ty, left, right })
    }

    pub(super) fn nonzero(&mut self, value: Value<'a>, span: Span) -> Outcome {
        let value = self.tested(value, span);
        let value = if value.ty.is_object() || matches!(value.ty.shape, Shape::Void) {
            self.unknown(self.int(), span)
        } else {
            value
        };
        match value.operand {
            Operand::Const(constant) => Outcome::Known(constant != 0),
            left => {
                let (comparison, right) = (Comparison::NotEqual, Operand::Const(0));
                Outcome::Open(Test { comparison, ty: self.machine_type(value.ty), left, right })
            }
        }
    }

    pub(super) fn comparison_value(
        &mut self,
        relation: Relation,
        left: Value<'a>,
        right: Value<'a>,
        span: Span,
    ) -> Value<'a> {
        let ty = self.truth();
        let operand = match self.comparison(relation, left, right, span) {
            Outcome::Known(holds) => Operand::Const(holds.into()),
            Outcome::Open(test) => {
                self.code.compute(self.machine_type(ty), span, |to| Op::Compare { to, test })
            }
        };
        Value { operand, ty }
    }

    /// Ends the block. Returns the outcome if it is known.
    pub(super) fn branch_on(
        &mut self,
        outcome: Outcome,
        exits: Exits,
        from_macro: bool,
        span: Span,
    ) -> Option<bool> {
        let Exits { then, otherwise } = exits;
        match outcome {
            Outcome::Known(holds) => {
                self.code.jump(if holds { then } else { otherwise }, span);
                Some(holds)
            }
            Outcome::Open(test) => {
                self.code.terminate(Terminator::Branch { test, then, otherwise, from_macro }, span);
                None
            }
        }
    }

    pub(super) fn branch_either_way(&mut self, exits: Exits, span: Span) {
        let choice = self.unknown(self.int(), span);
        let outcome = self.nonzero(choice, span);
        self.branch_on(outcome, exits, true, span);
    }

    /// Ends the block with the condition. Returns its outcome if that is known.
    pub(super) fn branch(&mut self, condition: &'a Expr, exits: Exits) -> Option<bool> {
        self.branch_within(condition, exits, condition.from_macro)
    }

    /// `in_macro` says whether a macro is what tests a plain value.
    fn branch_within(&mut self, condition: &'a Expr, exits: Exits, in_macro: bool) -> Option<bool> {
        self.descend(|this| this.test(condition, exits, in_macro)).unwrap_or_else(|| {
            self.branch_either_way(exits, condition.span);
            None
        })
    }

    fn test(&mut self, condition: &'a Expr, exits: Exits, in_macro: bool) -> Option<bool> {
        let (span, from_macro) = (condition.span, condition.from_macro);
        let reversed = Exits { then: exits.otherwise, otherwise: exits.then };
        let outcome = match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                return self.branch_within(operand, reversed, from_macro).map(|it| !it);
            }
            ExprKind::Binary(operator @ (Operator::And | Operator::Or), sides) => {
                let (rest, decisive) = (self.code.block(), *operator == Operator::Or);
                let first =
                    if decisive { Exits { otherwise: rest, ..exits } } else { Exits { then: rest, ..exits } };
                let left = self.branch_within(&sides[0], first, from_macro);
                if left == Some(decisive) {
                    return left;
                }
                self.code.resume(Some(rest));
                let right = self.branch_within(&sides[1], exits, from_macro);
                return right.filter(|&right| left.is_some() || right == decisive);
            }
            ExprKind::Binary(Operator::Compare(relation), sides) => {
                let (left, right) = (self.value(&sides[0]), self.value(&sides[1]));
                let outcome = self.comparison(*relation, left, right, span);
                return self.branch_on(outcome, exits, from_macro, span);
            }
            ExprKind::Comma(parts) if let Some((last, others)) = parts.split_last() => {
                others.iter().for_each(|part| self.effect(part));
                return self.branch_within(last, exits, in_macro);
            }
            ExprKind::Declaring(statements, last) => {
                statements.iter().for_each(|statement| self.statement(statement));
                return self.branch(last, exits);
            }
            ExprKind::Call(callee, arguments) if is_hint(callee) && !arguments.is_empty() => {
                return self.branch(without_double_negation(&arguments[0]), exits);
            }
            _ => {
                let value = self.value(condition);
                self.nonzero(value, span)
            }
        };
        self.branch_on(outcome, exits, in_macro, span)
    }

    /// The 0 or 1 of `!`, `&&` or `||`.
    pub(super) fn truth_value(&mut self, condition: &'a Expr) -> Value<'a> {
        let (exits, ty) = (self.exits(), self.truth());
        let known = self.branch(condition, exits);
        let arm = |block, holds: bool| (Some(block), Value { operand: Operand::Const(holds.into()), ty });
        if let Some(holds) = known {
            self.code.resume(Some(if holds { exits.then } else { exits.otherwise }));
            return arm(exits.then, holds).1;
        }
        self.merge([arm(exits.then, true), arm(exits.otherwise, false)], ty, condition.span)
    }

    pub(super) fn conditional(
        &mut self,
        [condition, then, otherwise]: &'a [Expr; 3],
        from_macro: bool,
        span: Span,
    ) -> Value<'a> {
        let exits = self.exits();
        let known = self.branch_within(condition, exits, from_macro || condition.from_macro);
        let mut arm = |block, expr| {
            self.code.resume(Some(block));
            let value = self.value(expr);
            (self.code.suspend(), value)
        };
        let arms = [arm(exits.then, then), arm(exits.otherwise, otherwise)];
        let ty = self.type_of_choice(arms);
        match known.map(|holds| arms[usize::from(!holds)]) {
            Some((block, value)) => {
                self.code.resume(block);
                if ty.is_unknown() { value } else { self.convert(value, ty, span) }
            }
            None => self.merge(arms, ty, span),
        }
    }

    pub(super) fn or_else(&mut self, [first, second]: &'a [Expr; 2], span: Span) -> Value<'a> {
        let (value, exits) = (self.value(first), self.exits());
        let outcome = self.nonzero(value, span);
        self.branch_on(outcome, exits, first.from_macro, span);
        self.code.resume(Some(exits.otherwise));
        let other = self.value(second);
        let arms = [(Some(exits.then), value), (self.code.suspend(), other)];
        self.merge(arms, self.type_of_choice(arms), span)
    }

    fn type_of_choice(&self, [(_, left), (_, right)]: [Arm<'a>; 2]) -> Ty<'a> {
        match (left.ty.shape, right.ty.shape) {
            (Shape::Void, _) => right.ty,
            (_, Shape::Void) => left.ty,
            _ => self.common_type(left.ty, right.ty),
        }
    }

    pub(super) fn merge(&mut self, arms: [Arm<'a>; 2], ty: Ty<'a>, span: Span) -> Value<'a> {
        let (result, end) = (self.code.variable(None, self.machine_type(ty)), self.code.block());
        for (block, value) in arms {
            self.code.resume(block);
            if !matches!(ty.shape, Shape::Void) {
                let from = self.convert(value, ty, span).operand;
                self.code.emit(Op::Copy { to: result, from }, span);
            }
            self.code.jump(end, span);
        }
        self.code.resume(Some(end));
        Value { operand: Operand::Var(result), ty }
    }
}

fn is_hint(callee: &Expr) -> bool {
    matches!(&callee.kind, ExprKind::Name(path) if path.name == "__builtin_expect")
}

fn without_double_negation(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Not, once) if let ExprKind::Unary(UnaryOp::Not, twice) = &once.kind => twice,
        _ => expr,
    }
}
