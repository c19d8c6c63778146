//! Lambdas and range-based `for`: bodies whose variables are set from outside.

use weakspot_ir::{BinaryOp, Terminator};

use super::Lowerer;
use super::access::{Site, Term, Value};
use super::types::Ty;
use crate::syntax::{Declaration, Expr, Lambda, LocalId, Relation, Stmt};
use crate::token::Span;

impl<'a> Lowerer<'a> {
    /// When a lambda runs is unknown. Its body is put on a path of its own, from here to nowhere.
    pub(super) fn lambda(&mut self, lambda: &'a Lambda, span: Span) -> Value<'a> {
        if lambda.by_reference {
            self.forget_all(&lambda.captured, span);
        }
        let exits = self.exits();
        self.branch_either_way(exits, span);
        self.code.resume(Some(exits.then));
        let returns = self.frame.returns.take();
        for (id, parameter) in &lambda.parameters {
            let ty = self.parameter_type(parameter);
            let pointer = self.unknown(self.pointer_to(ty.referent().unwrap_or(ty)), parameter.span);
            let source = self.dereference(pointer, parameter.span);
            self.declare_from(*id, parameter, source);
        }
        self.block(&lambda.body, span);
        self.frame.returns = returns;
        self.code.terminate(Terminator::Stop, span);
        self.code.resume(Some(exits.otherwise));
        for &id in lambda.captured.iter().filter(|_| !lambda.by_reference) {
            if let term @ Term { site: Site::Variable(_), .. } = self.local(id, span) {
                let value = self.read(term);
                self.escape(value, span);
            }
        }
        self.unknown(Ty::UNKNOWN, span)
    }

    pub(super) fn for_each(
        &mut self,
        id: LocalId,
        declaration: &'a Declaration,
        range: &'a Expr,
        body: &'a Stmt,
    ) {
        let (span, range) = (range.span, self.term(range));
        let elements = self.elements(range);
        let index = self.code.variable(Some("index".into()), self.machine_type(self.size_type()));
        let index = Term { site: Site::Variable(index), ty: self.size_type(), span };
        let at = self.write(index, self.size_constant(0), span);
        let (head, exits, next) = (self.code.block(), self.exits(), self.code.block());
        self.code.enter(head, span);
        let pointer = if let Some((first, count)) = elements {
            let outcome = self.comparison(Relation::Less, at, count, span);
            self.branch_on(outcome, exits, true, span);
            self.code.resume(Some(exits.then));
            self.offset(first, at, span)
        } else {
            self.branch_either_way(exits, span);
            self.code.resume(Some(exits.then));
            self.unknown(self.pointer_to(Ty::UNKNOWN), span)
        };
        let element = self.dereference(pointer, span);
        self.declare_from(id, declaration, element);
        self.loop_body(body, exits.otherwise, next);
        let following = self.arithmetic(BinaryOp::Add, at, self.size_constant(1), span);
        self.write(index, following, span);
        self.code.jump(head, span);
        self.code.resume(Some(exits.otherwise));
    }
}
