//! Calls.

use std::mem;

use weakspot_ir::{Argument, Call, Name, Op, Operand, Terminator, Var};

use super::Lowerer;
use super::access::{Access, Site, Term, Value};
use super::library::Class;
use super::lookup::{Sought, choose};
use super::types::{Shape, Ty};
use crate::builtin::BUILTIN;
use crate::index::qualify;
use crate::naming::mentions;
use crate::syntax::{Declaration, Expr, ExprKind, Path, Signature};
use crate::token::Span;

#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub operand: Operand,
    pub signature: Option<&'a Signature>,
    /// The object of a method.
    pub this: Option<Value<'a>>,
    pub never_returns: bool,
}

/// A project's own `assert` calls a handler with a message and a place, but seldom says that it won't return.
fn reports_failed_assertion(handler: &Path, arguments: &[Expr]) -> bool {
    let is_place = |argument: &Expr| match &argument.kind {
        ExprKind::Name(path) => path.name.starts_with("__"),
        ExprKind::Cast(_, operand) => matches!(operand.kind, ExprKind::Name(_) | ExprKind::String(..)),
        kind => matches!(kind, ExprKind::String(..)),
    };
    !arguments.is_empty() && arguments.iter().all(is_place) && mentions(&handler.name, &["assert"])
}

impl<'a> Lowerer<'a> {
    pub(super) fn terms(&mut self, arguments: &'a [Expr]) -> Vec<Term<'a>> {
        let mut evaluate = |argument| {
            let term = self.term(argument);
            self.mark_pointer_size(argument, term).unwrap_or(term)
        };
        arguments.iter().map(&mut evaluate).collect()
    }

    /// `is_statement` says that the result isn't used.
    pub(super) fn call(
        &mut self,
        callee: &'a Expr,
        arguments: &'a [Expr],
        is_statement: bool,
        span: Span,
    ) -> Term<'a> {
        let function = match &callee.kind {
            ExprKind::Name(path) => match self.call_by_name(path, arguments, is_statement, span) {
                Some(result) => {
                    if callee.from_macro && reports_failed_assertion(path, arguments) {
                        self.code.terminate(Terminator::Stop, span);
                    }
                    return result;
                }
                None => self.term(callee),
            },
            ExprKind::Type(written) => {
                let ty = self.resolve(written);
                return self.conversion(ty, arguments, span);
            }
            ExprKind::Member { object, name, arrow } => {
                let object = self.object(object, *arrow, Access::Read);
                if let Some(result) = self.method_call(object, *name, arguments, span) {
                    return result;
                }
                self.field(object, *name, callee.span)
            }
            _ => self.term(callee),
        };
        let arguments = self.terms(arguments);
        if let Some(result) = self.overloaded_on("operator()", function, &arguments, span) {
            return result;
        }
        let function = match function.site {
            // `(*f)(x)` is `f(x)`, whatever the type of `f`.
            Site::Memory(pointer)
                if function.ty.is_unknown() && matches!(callee.kind, ExprKind::Unary(..)) =>
            {
                Value { operand: pointer, ty: Ty::UNKNOWN }
            }
            _ => self.read(function),
        };
        let signature = match function.ty.pointee().map(|it| *it.shape) {
            Some(Shape::Function(signature)) => Some(signature),
            _ => None,
        };
        self.invoke(
            Callee { operand: function.operand, signature, this: None, never_returns: false },
            &arguments,
            span,
        )
    }

    /// `None` when the name is a variable's.
    fn call_by_name(
        &mut self,
        path: &'a Path,
        arguments: &'a [Expr],
        is_statement: bool,
        span: Span,
    ) -> Option<Term<'a>> {
        if self.own_field(path).is_some() {
            return None;
        }
        if let Some(result) = self.class_call(path, arguments, span) {
            return Some(result);
        }
        let mut candidates = self.candidates(path, Sought::Any);
        // C's `getline` has three arguments.
        candidates.retain(|_| {
            !(self.file.cpp && path.name == "getline" && (arguments.len() == 2 || path.qualifier.is_some()))
        });
        let Some(entry) = choose(&candidates) else {
            let intrinsic = self.intrinsic(path, arguments, span);
            return Some(
                intrinsic.unwrap_or_else(|| self.undeclared_call(path, arguments, is_statement, span)),
            );
        };
        if entry.is_type() {
            let ty = self.named_type(path);
            return Some(self.conversion(ty, arguments, span));
        }
        let functions =
            candidates.iter().filter_map(|it| it.declaration()).filter(|it| it.signature().is_some());
        let chosen = entry.declaration().filter(|it| it.signature().is_some())?;
        let (arguments, branch) = (self.terms(arguments), entry.region.branch());
        let callee = if self.file.cpp {
            let overloads: Vec<_> = functions.collect();
            // Only a method is defined under its class's name and declared nowhere else.
            let this = overloads.iter().all(|it| it.is_qualified).then(|| self.this_or_unknown(span));
            Callee { this, ..self.overload(&overloads, &arguments, branch) }
        } else {
            let never_returns = functions.into_iter().any(|it| it.attributes.never_returns);
            self.declared_callee(chosen, path.name, branch, never_returns)
        };
        Some(self.invoke(callee, &arguments, span))
    }

    pub(super) fn declared_callee(
        &mut self,
        function: &'a Declaration,
        name: Name,
        branch: u32,
        never_returns: bool,
    ) -> Callee<'a> {
        let name = qualify(function.scope, name);
        let operand = Operand::Symbol(self.function_symbol(name, branch, never_returns));
        Callee { operand, signature: function.signature(), this: None, never_returns }
    }

    /// A function by its name alone, with its built-in prototype if it has one.
    pub(super) fn library_callee(&mut self, name: &str) -> Callee<'a> {
        let name = Name::from(name);
        let declaration =
            BUILTIN.index.get(&name).and_then(|entries| entries.iter().find_map(|it| it.declaration()));
        let never_returns = declaration.is_some_and(|it| it.attributes.never_returns);
        let operand = Operand::Symbol(self.function_symbol(name, 0, never_returns));
        Callee { operand, signature: declaration.and_then(Declaration::signature), this: None, never_returns }
    }

    pub(super) fn call_library(&mut self, name: &str, arguments: &[Value<'a>], span: Span) -> Value<'a> {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.at(span)).collect();
        let callee = self.library_callee(name);
        let result = self.invoke(callee, &arguments, span);
        self.read(result)
    }

    pub(super) fn invoke(&mut self, callee: Callee<'a>, arguments: &[Term<'a>], span: Span) -> Term<'a> {
        let returns = callee.signature.map_or(Ty::UNKNOWN, |signature| self.resolve(&signature.returns));
        self.invoke_returning(callee, arguments, returns, span)
    }

    pub(super) fn invoke_returning(
        &mut self,
        callee: Callee<'a>,
        terms: &[Term<'a>],
        ty: Ty<'a>,
        span: Span,
    ) -> Term<'a> {
        let parameters = callee.signature.map_or(&[][..], |signature| &signature.parameters);
        let mut arguments = Vec::with_capacity(terms.len() + usize::from(callee.this.is_some()));
        arguments.extend(callee.this.map(|this| self.plain_argument(this, None)));
        // A variable passed by reference goes in a temporary, and comes back from it.
        let mut lent = Vec::new();
        for (index, &term) in terms.iter().enumerate() {
            let parameter = parameters.get(index).map(|parameter| self.parameter_type(parameter));
            arguments.push(self.argument(term, parameter, &mut lent));
        }
        for parameter in parameters.iter().skip(terms.len()) {
            let Some(default) = &parameter.initializer else { break };
            let (term, ty) = (self.borrowed(span, |this| this.term(default)), self.parameter_type(parameter));
            arguments.push(self.argument(Term { span, ..term }, Some(ty), &mut lent));
        }
        let returns = self.result_type(ty);
        let to = (!matches!(ty.shape, Shape::Void)).then(|| self.code.variable(None, returns));
        self.code.emit(Op::Call(Box::new(Call { to, returns, callee: callee.operand, arguments })), span);
        for (variable, copy) in lent {
            let value = self.read(copy);
            self.write(variable, value, span);
        }
        if callee.never_returns {
            self.code.terminate(Terminator::Stop, span);
        }
        self.follow_reference(Value { operand: to.map_or(Operand::Const(0), Operand::Var), ty }.at(span))
    }

    fn argument(
        &mut self,
        term: Term<'a>,
        parameter: Option<Ty<'a>>,
        lent: &mut Vec<(Term<'a>, Term<'a>)>,
    ) -> Argument {
        let span = term.span;
        let value = match parameter {
            Some(ty) if let Some(referent) = ty.referent() => {
                let address = match term.site {
                    Site::Variable(var) if !referent.constant => {
                        let copy = self.lend(term, var);
                        lent.push((term, copy));
                        self.address(copy)
                    }
                    _ => self.bind_reference(term, referent),
                };
                Value { operand: address, ty: self.pointer_to(referent) }
            }
            // A copy would lose its members, which have no offsets.
            Some(ty) if matches!(ty.shape, Shape::Library(Class::Map(_))) => self.address_value(term),
            Some(ty) if ty.is_object() => self.copy_of(term, ty),
            // In C++, the parameter may be a reference.
            _ if term.ty.is_object() && self.file.cpp => self.address_value(term),
            _ if term.ty.is_object() => self.copy_of(term, term.ty),
            _ => {
                let value = self.read(term);
                let ty = parameter.filter(|ty| !ty.is_unknown() && !matches!(ty.shape, Shape::Void));
                let converted = self.convert(value, ty.unwrap_or(self.promoted(value.ty)), span);
                return self.plain_argument(converted, Some(value.ty));
            }
        };
        self.plain_argument(value, None)
    }

    fn plain_argument(&self, value: Value<'a>, original: Option<Ty<'a>>) -> Argument {
        let read_only =
            original.into_iter().chain([value.ty]).any(|ty| ty.pointee().is_some_and(Ty::is_read_only));
        Argument { value: value.operand, ty: self.machine_type(value.ty), read_only }
    }

    /// A temporary that stands for the variable, and is as unset as it is.
    fn lend(&mut self, term: Term<'a>, var: Var) -> Term<'a> {
        if !self.frame.is_unassigned(var) {
            return Term { site: Site::Memory(self.address(term)), ..term };
        }
        self.temporary(term.ty, term.span)
    }

    /// The address that a reference to `ty` takes from the term.
    pub(super) fn bind_reference(&mut self, term: Term<'a>, ty: Ty<'a>) -> Operand {
        let needs_conversion = !ty.is_unknown()
            && !term.ty.is_unknown()
            && (ty.is_aggregate() != term.ty.is_aggregate()
                || ty.is_object() != term.ty.is_object()
                || self.machine_type(ty) != self.machine_type(term.ty));
        if needs_conversion { self.copy_of(term, ty).operand } else { self.address(term) }
    }

    fn copy_of(&mut self, term: Term<'a>, ty: Ty<'a>) -> Value<'a> {
        let copy = self.temporary(ty, term.span);
        // C++ applies one converting constructor at most.
        if !mem::replace(&mut self.frame.is_converting, true) {
            self.construct(copy, &[term], term.span);
            self.frame.is_converting = false;
        }
        Value { operand: self.address(copy), ty }
    }

    /// `Type(arguments)`.
    pub(super) fn conversion(&mut self, ty: Ty<'a>, arguments: &'a [Expr], span: Span) -> Term<'a> {
        let arguments = self.terms(arguments);
        match arguments[..] {
            [only] => self.cast_term(only, ty, span),
            [] if !ty.is_aggregate() && !ty.is_unknown() => {
                self.convert(self.int_constant(0), ty, span).at(span)
            }
            _ => {
                let object = self.temporary(ty, span);
                self.construct(object, &arguments, span);
                object
            }
        }
    }
}
