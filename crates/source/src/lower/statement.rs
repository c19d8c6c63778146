//! Statements.

use weakspot_ir::{BlockId, Terminator};

use super::Lowerer;
use super::jump::Jump;
use crate::naming::is_loop_macro;
use crate::syntax::{Expr, ExprKind, LocalId, Loop, Stmt, StmtKind};
use crate::token::Span;

impl<'a> Lowerer<'a> {
    pub(super) fn statement(&mut self, statement: &'a Stmt) {
        if self.descend(|this| this.execute(statement)).is_none() {
            self.frame.skipped.push(statement.span);
        }
    }

    fn execute(&mut self, statement: &'a Stmt) {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Expression(expr) => self.effect(expr),
            StmtKind::Declarations(locals) => {
                locals.iter().for_each(|(id, declaration)| self.declare(*id, declaration))
            }
            StmtKind::Block(statements) => self.block(statements, span),
            // Inside `sizeof` or `typeof`, only declarations matter.
            _ if !self.code.is_emitting() => {}
            StmtKind::If(arms, otherwise) => {
                self.in_scope(span, |this| this.if_chain(arms, otherwise.as_deref(), span))
            }
            StmtKind::Loop(parts) => self.in_scope(span, |this| this.while_loop(parts, span)),
            StmtKind::Do(body, condition) => {
                let (exits, test) = (self.exits(), self.code.block());
                self.code.enter(exits.then, span);
                self.loop_body(body, exits.otherwise, test);
                self.branch(condition, exits);
                self.code.resume(Some(exits.otherwise));
            }
            StmtKind::ForEach(parts) => self.for_each(parts.0, &parts.1, &parts.2, &parts.3),
            StmtKind::MacroLoop(usage, body) => self.macro_loop(usage, body),
            StmtKind::Switch(value, body) => self.in_scope(span, |this| this.switch(value, body)),
            StmtKind::Case(first, last) => self.case(Some((first, last.as_deref())), span),
            StmtKind::Default => self.case(None, span),
            StmtKind::Label(name) => self.label(*name, span),
            StmtKind::Goto(name) => self.goto(*name, span),
            StmtKind::ComputedGoto(target) => {
                self.value(target);
                let to = *self.frame.dispatch.get_or_insert_with(|| self.code.block());
                self.code.jump(to, span);
            }
            StmtKind::Break => self.leave(self.frame.breaks.last().copied(), span),
            StmtKind::Continue => self.leave(self.frame.continues.last().copied(), span),
            StmtKind::Return(value) => self.return_from(value.as_ref(), span),
            StmtKind::Try { body, named, handlers } => self.try_block(body, named, handlers, span),
            StmtKind::Aside { body, contradicts_file } => self.aside(body, *contradicts_file, span),
            StmtKind::Assembly(locals) => self.forget_all(locals, span),
            StmtKind::Skipped(locals) => {
                self.frame.skipped.push(span);
                self.forget_all(locals, span);
            }
        }
    }

    pub(super) fn block(&mut self, statements: &'a [Stmt], span: Span) {
        let is_for = matches!(
            statements,
            [Stmt { kind: StmtKind::Declarations(_), .. }, Stmt { kind: StmtKind::Loop(_), .. }]
        );
        self.in_scope(span, |this| {
            for (index, statement) in statements.iter().enumerate() {
                this.frame.in_loop_head = is_for && index == 0;
                this.statement(statement);
            }
        });
    }

    fn if_chain(&mut self, arms: &'a [(Expr, Stmt)], otherwise: Option<&'a Stmt>, span: Span) {
        let end = self.code.block();
        for (condition, body) in arms {
            let exits = self.exits();
            self.branch(condition, exits);
            self.code.resume(Some(exits.then));
            self.in_scope(body.span, |this| this.statement(body));
            self.code.jump(end, span);
            self.code.resume(Some(exits.otherwise));
        }
        otherwise.iter().for_each(|body| self.statement(body));
        self.code.enter(end, span);
    }

    /// Lowers a loop's body, and goes on at `next`.
    pub(super) fn loop_body(&mut self, body: &'a Stmt, end: BlockId, next: BlockId) {
        let cleanups = self.frame.cleanups.len();
        self.frame.breaks.push(Jump { to: end, cleanups });
        self.frame.continues.push(Jump { to: next, cleanups });
        self.in_scope(body.span, |this| this.statement(body));
        self.frame.breaks.pop();
        self.frame.continues.pop();
        self.code.enter(next, body.span);
    }

    fn while_loop(&mut self, parts: &'a Loop, span: Span) {
        let (head, exits, next) = (self.code.block(), self.exits(), self.code.block());
        self.code.enter(head, span);
        if let Some(condition) = &parts.condition {
            self.branch(condition, exits);
        }
        self.code.enter(exits.then, span);
        self.loop_body(&parts.body, exits.otherwise, next);
        parts.step.iter().for_each(|step| self.effect(step));
        self.code.jump(head, span);
        self.code.resume(Some(exits.otherwise));
    }

    /// The body runs any number of times, or at most once unless the macro's name suggests a loop.
    fn macro_loop(&mut self, usage: &'a Expr, body: &'a Stmt) {
        let (span, head, exits, next) = (usage.span, self.code.block(), self.exits(), self.code.block());
        let (name, arguments) = match &usage.kind {
            ExprKind::Call(callee, arguments) => (&callee.kind, &arguments[..]),
            other => (other, &[][..]),
        };
        let repeats = matches!(name, ExprKind::Name(path) if is_loop_macro(&path.name));
        self.code.enter(head, span);
        self.set_loop_variables(usage);
        arguments
            .iter()
            .filter(|it| matches!(it.kind, ExprKind::Unary(..) | ExprKind::Assign(..)))
            .for_each(|it| self.pass_on(it));
        if repeats || !arguments.is_empty() {
            self.branch_either_way(exits, span);
        }
        self.code.enter(exits.then, span);
        if repeats || !arguments.is_empty() {
            self.loop_body(body, exits.otherwise, next);
        } else {
            self.statement(body);
        }
        self.code.jump(if repeats { head } else { exits.otherwise }, span);
        self.code.resume(Some(exits.otherwise));
    }

    /// A handler starts where the body does, with all that the body may have changed unknown.
    fn try_block(&mut self, body: &'a [Stmt], named: &[LocalId], handlers: &'a [Stmt], span: Span) {
        let (exits, end) = (self.exits(), self.code.block());
        self.branch_either_way(exits, span);
        self.code.resume(Some(exits.then));
        self.block(body, span);
        self.code.jump(end, span);
        self.code.resume(Some(exits.otherwise));
        self.forget_all(named, span);
        for handler in handlers {
            let exits = self.exits();
            self.branch_either_way(exits, handler.span);
            self.code.resume(Some(exits.then));
            self.statement(handler);
            self.code.jump(end, span);
            self.code.resume(Some(exits.otherwise));
        }
        self.code.terminate(Terminator::Stop, span);
        self.code.resume(Some(end));
    }
}
