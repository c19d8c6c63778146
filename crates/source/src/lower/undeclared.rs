//! Code whose effect is unknown: undeclared functions and macros, and statements that weren't understood.

use weakspot_ir::{Op, Operand};

use super::Lowerer;
use super::access::{Site, Term};
use super::call::Callee;
use crate::index::qualify;
use crate::naming::{is_accessor, is_capitals, is_logger, never_returns};
use crate::syntax::{Expr, ExprKind, LocalId, Operator, Path, UnaryOp};
use crate::token::Span;

impl<'a> Lowerer<'a> {
    /// Makes a variable's value unknown.
    pub(super) fn forget(&mut self, term: Term<'a>) {
        match term.site {
            _ if term.ty.is_read_only() => {}
            Site::Variable(to) => {
                self.frame.note_assignment(to);
                self.code.emit(Op::Unknown { to, ty: self.machine_type(term.ty) }, term.span);
            }
            Site::Memory(address) => self.code.emit(Op::Clobber { address }, term.span),
            Site::Value(_) | Site::BitField(..) => {}
        }
    }

    /// Anything may have been done to these variables, and to what they point to.
    pub(super) fn forget_all(&mut self, locals: &[LocalId], span: Span) {
        for &id in locals {
            let term = self.local(id, span);
            if matches!(term.site, Site::Variable(var) if !self.frame.is_unassigned(var)) {
                let value = self.read(term);
                self.escape(value, span);
            }
            self.forget(term);
        }
    }

    /// A variable that nothing has set is there to be set, by a macro or through a C++ reference.
    pub(super) fn settle_outputs(&mut self, arguments: &[Term<'a>]) {
        for &argument in arguments {
            let is_output = match argument.site {
                Site::Variable(var) => {
                    self.frame.is_unassigned(var) || (self.file.cpp && self.frame.is_placeholder(var))
                }
                _ => false,
            };
            if is_output {
                self.forget(argument);
            }
        }
    }

    pub(super) fn undeclared_call(
        &mut self,
        path: &'a Path,
        arguments: &'a [Expr],
        is_statement: bool,
        span: Span,
    ) -> Term<'a> {
        if self.file.cpp && self.names_type(path) && !is_accessor(&path.name) {
            let ty = self.named_type(path);
            return self.conversion(ty, arguments, span);
        }
        let terms = self.terms(arguments);
        if let Some(result) = self.library_function(path, &terms, span) {
            return result;
        }
        self.settle_outputs(&terms);
        let name = qualify(path.qualifier.filter(|it| !it.is_empty() && *it != "std"), path.name);
        let never_returns = is_statement && never_returns(&path.name);
        let operand = Operand::Symbol(self.function_symbol(name, 0, false));
        let result =
            self.invoke(Callee { operand, signature: None, this: None, never_returns }, &terms, span);
        if is_statement && is_capitals(&name) && !is_logger(&name) {
            let has_message = arguments.iter().any(|it| matches!(it.kind, ExprKind::String(..)));
            let is_plain = |it: &&Expr| matches!(it.kind, ExprKind::Local(_));
            arguments
                .iter()
                .filter(|it| !(has_message && is_plain(it)))
                .for_each(|it| self.forget_subjects(it));
        }
        result
    }

    /// A macro may assign a variable that it is given, or leave the function unless a test holds.
    fn forget_subjects(&mut self, argument: &'a Expr) {
        match &argument.kind {
            ExprKind::Local(id) => {
                let term = self.local(*id, argument.span);
                if !term.ty.is_array() {
                    self.forget(term);
                }
            }
            ExprKind::Unary(UnaryOp::Not, operand) => self.forget_tested(operand),
            ExprKind::Binary(Operator::And | Operator::Or | Operator::Compare(_), _) => {
                self.forget_tested(argument)
            }
            _ => {}
        }
    }

    fn forget_tested(&mut self, test: &'a Expr) {
        match &test.kind {
            ExprKind::Binary(_, sides) => sides.iter().for_each(|side| self.forget_tested(side)),
            ExprKind::Cast(_, operand) => self.forget_tested(operand),
            _ => self.forget_subjects(test),
        }
    }

    /// The variables that a loop macro such as `FOR_EACH(item, list)` sets on each turn.
    pub(super) fn set_loop_variables(&mut self, usage: &'a Expr) {
        let ExprKind::Call(_, arguments) = &usage.kind else { return };
        for argument in arguments.iter().filter(|it| matches!(it.kind, ExprKind::Local(_))) {
            let term = self.term(argument);
            if !term.ty.is_array() {
                self.forget(term);
            }
        }
    }
}
