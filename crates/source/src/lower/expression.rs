//! Expressions: the dispatch, and literals, names and casts.

use weakspot_ir::{Data, Definition, Name, Operand, Terminator};

use super::Lowerer;
use super::access::{Access, Site, Term, Value};
use super::lookup::Sought;
use super::types::{Count, Shape, Ty, integer};
use crate::arithmetic::wrap;
use crate::index::{Entity, qualify};
use crate::literal::{Encoding, Integer};
use crate::naming::is_capitals;
use crate::syntax::{Expr, ExprKind, Operator, Path, Stmt, StmtKind, TypeExpr, TypeRef, UnaryOp};
use crate::token::Span;

impl<'a> Lowerer<'a> {
    pub(super) fn value(&mut self, expr: &'a Expr) -> Value<'a> {
        let term = self.term(expr);
        self.read(term)
    }

    pub(super) fn term(&mut self, expr: &'a Expr) -> Term<'a> {
        self.term_for(expr, Access::Read)
    }

    pub(super) fn term_for(&mut self, expr: &'a Expr, access: Access) -> Term<'a> {
        let term = self.descend(|this| this.evaluate(expr, access));
        term.unwrap_or_else(|| self.unknown(Ty::UNKNOWN, expr.span).at(expr.span))
    }

    /// Evaluates an expression whose value isn't used.
    pub(super) fn effect(&mut self, expr: &'a Expr) {
        self.descend(|this| this.discard(expr));
    }

    fn discard(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Step { op, operand, .. } => _ = self.step(*op, operand, false, expr.span),
            ExprKind::Call(callee, arguments) => _ = self.call(callee, arguments, true, expr.span),
            ExprKind::Comma(parts) => parts.iter().for_each(|part| self.effect(part)),
            ExprKind::Cast(ty, operand) if matches!(**ty, TypeExpr::Void) => self.effect(operand),
            _ => _ = self.term(expr),
        }
    }

    fn evaluate(&mut self, expr: &'a Expr, access: Access) -> Term<'a> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Local(id) => self.local(*id, span),
            ExprKind::Name(path) => self.name(path, access, span),
            ExprKind::String(elements, encoding) => self.string(elements.as_deref(), *encoding, span),
            ExprKind::Index(parts) => self.element(parts, access, span),
            ExprKind::Member { object, name, arrow } => {
                let object = self.object(object, *arrow, access);
                self.field(object, *name, span)
            }
            ExprKind::Unary(UnaryOp::Dereference, operand) => {
                let pointer = self.term(operand);
                self.overloaded("operator*", pointer, None, span).unwrap_or_else(|| {
                    let pointer = self.read(pointer);
                    self.dereference(pointer, span)
                })
            }
            ExprKind::Binary(Operator::Arithmetic(op), sides) => self.binary(*op, sides, span),
            ExprKind::Assign(op, sides) => self.assignment(*op, sides, span),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, false, span),
            ExprKind::Cast(ty, operand) => self.cast_expression(ty, operand, span),
            ExprKind::Comma(parts) if let Some((last, others)) = parts.split_last() => {
                others.iter().for_each(|part| self.effect(part));
                self.term(last)
            }
            ExprKind::Generic(subject, choices) => self.generic(subject, choices, span),
            ExprKind::TemplateValue(name) => self.undeclared(*name, true, span),
            _ => self.compute(expr).at(span),
        }
    }

    /// The expressions that have no place of their own.
    fn compute(&mut self, expr: &'a Expr) -> Value<'a> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Integer(literal) => self.integer_literal(*literal),
            &ExprKind::Character(code, encoding) => {
                let is_char = encoding == Encoding::Bytes && code < 256;
                let value =
                    if is_char { wrap(code.into(), self.machine_type(self.char())) } else { code.into() };
                Value {
                    operand: Operand::Const(value),
                    ty: if is_char && self.file.cpp { self.char() } else { self.int() },
                }
            }
            ExprKind::Float => {
                self.unknown(self.ty(Shape::Float(Some(self.file.target.double_bits / 8))), span)
            }
            ExprKind::This if let Some(this) = self.frame.this => this,
            ExprKind::Unary(UnaryOp::Address, operand) => {
                let term = self.term_for(operand, Access::Address);
                self.address_value(term)
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(Operator::And | Operator::Or, _) => {
                self.truth_value(expr)
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Step { op, prefix, operand } => self.step(*op, operand, !prefix, span),
            ExprKind::Binary(Operator::Compare(relation), sides) => {
                let (left, right) = (self.value(&sides[0]), self.value(&sides[1]));
                self.comparison_value(*relation, left, right, span)
            }
            ExprKind::Conditional(parts) => self.conditional(parts, expr.from_macro, span),
            ExprKind::OrElse(parts) => self.or_else(parts, span),
            ExprKind::Sizeof(operand) => self.size_of_operand(operand, span),
            ExprKind::Alignof(operand) => {
                let ty = self.type_of(operand);
                let known = self.extent(ty).map(|extent| self.size_constant(extent.alignment));
                known.unwrap_or_else(|| self.unknown(self.size_type(), span))
            }
            ExprKind::Block(statements) => self.in_scope(span, |this| this.last_value(statements, span)),
            ExprKind::Declaring(statements, last) => {
                statements.iter().for_each(|statement| self.statement(statement));
                self.value(last)
            }
            ExprKind::New(new) => self.new_expression(new, span),
            ExprKind::Delete { array, operand } => self.delete(*array, operand, span),
            ExprKind::Lambda(lambda) => self.lambda(lambda, span),
            ExprKind::Throw(operand) => {
                operand.iter().for_each(|operand| self.pass_on(operand));
                self.code.terminate(Terminator::Stop, span);
                Value::VOID
            }
            ExprKind::List(items) | ExprKind::Arguments(items) => {
                items.iter().for_each(|item| self.pass_on(item));
                self.unknown(Ty::UNKNOWN, span)
            }
            ExprKind::Designated(_, value) => self.value(value),
            _ => self.unknown(Ty::UNKNOWN, span),
        }
    }

    /// Evaluates something whose value goes where it can't be followed.
    pub(super) fn pass_on(&mut self, expr: &'a Expr) {
        let value = self.value(expr);
        if !value.ty.pointee().is_some_and(|to| to.constant && matches!(value.operand, Operand::Symbol(_))) {
            self.escape(value, expr.span);
        }
    }

    fn last_value(&mut self, statements: &'a [Stmt], span: Span) -> Value<'a> {
        let (last, others) = match statements.split_last() {
            Some((Stmt { kind: StmtKind::Expression(last), .. }, others)) => (Some(last), others),
            _ => (None, statements),
        };
        others.iter().for_each(|statement| self.statement(statement));
        match last {
            Some(last) => self.value(last),
            None => self.unknown(Ty::UNKNOWN, span),
        }
    }

    fn integer_literal(&self, literal: Integer) -> Value<'a> {
        let target = self.file.target;
        let widths = [target.int_bits, target.long_bits, 64].into_iter().skip(literal.longs.into());
        let mut types = widths.flat_map(|bits| [(bits, true), (bits, false)]);
        let fits = |&(bits, signed): &(u8, bool)| {
            let allowed = if signed { !literal.unsigned } else { literal.unsigned || !literal.decimal };
            allowed && literal.value <= u64::MAX >> (64 - bits + u8::from(signed))
        };
        let (bits, signed) = types.find(fits).unwrap_or((64, false));
        Value { operand: Operand::Const(literal.value as i64), ty: integer(bits, signed) }
    }

    pub(super) fn name(&mut self, path: &'a Path, access: Access, span: Span) -> Term<'a> {
        if let Some((object, member)) = self.own_field(path) {
            let field = self.member_of(Term { span, ..object }, member, span);
            return self.follow_reference(field);
        }
        let full_name = || qualify(path.qualifier.filter(|it| !it.is_empty()), path.name);
        let Some(entry) = self.lookup(path, Sought::Any).filter(|entry| !entry.is_type()) else {
            return match self.file.integer_macro(path.name) {
                Some(value) => self.least_integer(value).at(span),
                None => self.undeclared(full_name(), is_capitals(&path.name), span),
            };
        };
        let declaration = match &entry.entity {
            Entity::Declaration(declaration) => declaration,
            Entity::Enumerator(definition, index)
                if let Some(value) = self.enumerator(definition, *index) =>
            {
                return self.least_integer(value).at(span);
            }
            _ => return self.undeclared(full_name(), true, span),
        };
        let (global, branch) = (self.global(declaration), entry.region.branch());
        if self.frame.contradicts_file
            && branch == 0
            && let Shape::Array(element, _) = *global.ty.shape
        {
            // Its size is that of another configuration.
            let ty = self.ty(Shape::Array(element, Count::Missing));
            return Term {
                ty,
                ..self.undeclared(format!("{} in another configuration", path.name).into(), false, span)
            };
        }
        let site = match global.value {
            Some(value) if access != Access::Address => Site::Value(value),
            _ if matches!(global.ty.shape, Shape::Function(_)) => {
                let name = qualify(declaration.scope, path.name);
                Site::Memory(Operand::Symbol(self.function_symbol(
                    name,
                    branch,
                    declaration.attributes.never_returns,
                )))
            }
            _ => Site::Memory(Operand::Symbol(self.global_symbol(declaration, global.ty, branch))),
        };
        self.follow_reference(Term { site, ty: global.ty, span })
    }

    fn least_integer(&self, value: i64) -> Value<'a> {
        let fits_int = wrap(value, self.machine_type(self.int())) == value;
        Value { operand: Operand::Const(value), ty: if fits_int { self.int() } else { integer(64, true) } }
    }

    fn undeclared(&mut self, name: Name, constant: bool, span: Span) -> Term<'a> {
        let id =
            self.symbols.named(name, 0, || Definition::Data(Data { size: None, initial: None, constant }));
        Term {
            site: Site::Memory(Operand::Symbol(id)),
            ty: self.library_object(&name).unwrap_or(Ty::UNKNOWN),
            span,
        }
    }

    fn cast_expression(&mut self, written: &'a TypeRef, operand: &'a Expr, span: Span) -> Term<'a> {
        let ty = self.resolve(written);
        if matches!(operand.kind, ExprKind::List(_)) {
            let ty = self.completed(ty, operand);
            let object = self.temporary(ty, span);
            self.initialize(object, Some(operand));
            return object;
        }
        let term = self.term(operand);
        self.cast_term(term, ty, span)
    }

    pub(super) fn cast_term(&mut self, term: Term<'a>, ty: Ty<'a>, span: Span) -> Term<'a> {
        if let Some(ty) = ty.referent() {
            return Term { site: Site::Memory(self.address(term)), ty, span };
        }
        if ty.is_object() {
            let object = self.temporary(ty, span);
            self.construct(object, &[term], span);
            return object;
        }
        let value = self.read(term);
        self.cast(value, ty, span).at(span)
    }

    fn generic(&mut self, subject: &'a Expr, choices: &'a [(Option<TypeRef>, Expr)], span: Span) -> Term<'a> {
        let ty = self.muted(|this| this.value(subject).ty);
        let exact = choices
            .iter()
            .find(|(written, _)| written.as_ref().is_some_and(|it| self.resolve(it).is_same(ty)));
        match exact.or_else(|| choices.iter().find(|(written, _)| written.is_none() && !ty.is_unknown())) {
            Some((_, choice)) => self.term(choice),
            None => self.unknown(Ty::UNKNOWN, span).at(span),
        }
    }
}
