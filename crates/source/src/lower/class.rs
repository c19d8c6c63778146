//! C++ classes: members, methods and operators.

use std::ptr;

use weakspot_ir::{Name, Operand};

use super::Lowerer;
use super::access::{Term, Value};
use super::call::Callee;
use super::function::Identity;
use super::layout::Member;
use super::lookup::Sought;
use super::types::{Shape, Ty};
use crate::syntax::{Declaration, Expr, Path, Record, Storage};
use crate::token::Span;

pub fn last_part(name: Name) -> &'static str {
    name.as_str().rsplit("::").next().unwrap_or_default()
}

impl<'a> Lowerer<'a> {
    fn class_named(&mut self, name: Name, within: Option<Name>) -> Option<Ty<'a>> {
        let (qualifier, name) =
            name.rsplit_once("::").map_or((None, name), |(scope, name)| (Some(scope.into()), name.into()));
        let path = Path { qualifier, name, template_arguments: None, within, position: u32::MAX };
        let ty = self.type_of_entry(self.lookup(&path, Sought::Type)?);
        ty.record().map(|_| ty)
    }

    /// The overloads of a method, from the class or from the nearest base that has it.
    fn methods(&mut self, record: &'a Record, name: &str) -> Vec<&'a Declaration> {
        let own = record.own_methods(name);
        let mut bases = record.bases.iter().filter(|_| own.is_empty());
        let inherited = bases.find_map(|base| {
            let base = self.named_type(base).record()?;
            self.descend(|this| this.methods(base, name)).filter(|found| !found.is_empty())
        });
        inherited.unwrap_or(own)
    }

    pub(super) fn identify_method(&mut self, declaration: &'a Declaration) -> Option<Identity<'a>> {
        let class = self.class_named(declaration.scope?, None)?;
        let (record, name) = (class.record()?, declaration.name?);
        let overloads = record.own_methods(&name);
        let is_static = |it: &&Declaration| {
            it.storage == Storage::Static
                && it.signature().map(|it| it.parameters.len())
                    == declaration.signature().map(|it| it.parameters.len())
        };
        let class = (!overloads.iter().any(is_static)).then_some(class);
        Some(Identity {
            scope: record.full_name,
            name: self.overload_name(declaration, &overloads),
            class,
            is_static: false,
        })
    }

    /// The member of `*this` that a bare name means.
    pub(super) fn own_field(&mut self, path: &Path) -> Option<(Term<'a>, Member<'a>)> {
        let this = self
            .frame
            .this
            .filter(|_| path.qualifier.is_none() && self.frame.tokens.contains(&path.position))?;
        let object = self.dereference(this, Span::default());
        Some((object, self.member(object.ty.record()?, path.name)?))
    }

    pub(super) fn this_or_unknown(&mut self, span: Span) -> Value<'a> {
        self.frame.this.unwrap_or_else(|| self.unknown(self.pointer_to(Ty::UNKNOWN), span))
    }

    /// `method(...)` inside a class, or `Class::method(...)`.
    pub(super) fn class_call(
        &mut self,
        path: &'a Path,
        arguments: &'a [Expr],
        span: Span,
    ) -> Option<Term<'a>> {
        let class = self.class_named(path.qualifier.or(path.within)?, path.within)?.record()?;
        let methods = self.methods(class, &path.name);
        if methods.first().is_none_or(|it| it.scope.map(last_part) == Some(&path.name)) {
            return None;
        }
        let (arguments, this) = (self.terms(arguments), self.this_or_unknown(span));
        Some(self.invoke_method(&methods, this, path.qualifier.is_none(), &arguments, span))
    }

    /// `is_dispatched` says that the object may be of a derived class.
    pub(super) fn invoke_method(
        &mut self,
        overloads: &[&'a Declaration],
        this: Value<'a>,
        is_dispatched: bool,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Term<'a> {
        let mut callee = self.overload(overloads, arguments, 0);
        let chosen = overloads
            .iter()
            .find(|it| it.signature().zip(callee.signature).is_some_and(|(a, b)| ptr::eq(a, b)));
        match chosen {
            Some(method) if method.attributes.is_virtual && is_dispatched => {
                callee = self.unbound_callee(method, callee.signature)
            }
            Some(_) => {}
            None => self.settle_outputs(arguments),
        }
        let this = chosen.is_none_or(|method| method.storage != Storage::Static).then_some(this);
        self.invoke(Callee { this, ..callee }, arguments, span)
    }

    /// `None` when the member is a pointer to a function.
    pub(super) fn method_call(
        &mut self,
        object: Term<'a>,
        name: Name,
        arguments: &'a [Expr],
        span: Span,
    ) -> Option<Term<'a>> {
        if !self.file.cpp || object.ty.record().is_some_and(|record| self.member(record, name).is_some()) {
            return None;
        }
        let arguments = self.terms(arguments);
        if let Some(result) = self.library_method(object, &name, &arguments, span) {
            return Some(result);
        }
        let methods = self.methods_of(object.ty, name);
        let this = self.address_value(object);
        if !methods.is_empty() {
            let (mut methods, mut is_dispatched) = (methods, matches!(this.operand, Operand::Var(_)));
            if let Operand::Var(var) = this.operand
                && let Some(&class) = self.frame.exact_classes.get(&var)
                && methods.iter().all(|it| it.attributes.is_virtual)
            {
                let overrides = self.methods_of(class, name);
                if !overrides.is_empty() {
                    (methods, is_dispatched) = (overrides, false);
                }
            }
            return Some(self.invoke_method(&methods, this, is_dispatched, &arguments, span));
        }
        let class = match *object.ty.shape {
            Shape::Record(record) => record.full_name,
            Shape::Incomplete(class) | Shape::Opaque(class) => Some(class),
            _ => None,
        };
        self.settle_outputs(&arguments);
        let name = format!("{}::{name}", class.map_or("?", |it| it.as_str()));
        let object = self.dereference(this, span);
        Some(self.opaque_method(&name, object, &arguments, Ty::UNKNOWN, span))
    }

    fn methods_of(&mut self, class: Ty<'a>, name: Name) -> Vec<&'a Declaration> {
        match *class.shape {
            Shape::Record(record) => self.methods(record, &name),
            // Its declaration is missing, but this file may define its methods.
            Shape::Incomplete(class) | Shape::Opaque(class) => {
                let path = Path {
                    qualifier: Some(class),
                    name,
                    template_arguments: None,
                    within: None,
                    position: u32::MAX,
                };
                let found = self.candidates(&path, Sought::Any).into_iter().filter_map(|it| it.declaration());
                found.filter(|it| it.is_qualified && it.signature().is_some()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The result of an operator whose left operand is of a class. `None` when it is of a plain type.
    pub(super) fn overloaded(
        &mut self,
        name: &str,
        left: Term<'a>,
        right: Option<&'a Expr>,
        span: Span,
    ) -> Option<Term<'a>> {
        (self.file.cpp && left.ty.is_object()).then_some(())?;
        let right = right.map(|right| self.term(right));
        self.overloaded_on(name, left, right.as_slice(), span)
    }

    pub(super) fn overloaded_on(
        &mut self,
        name: &str,
        left: Term<'a>,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        (self.file.cpp && left.ty.is_object()).then_some(())?;
        if let Some(result) = self.library_method(left, name, arguments, span) {
            return Some(result);
        }
        let (methods, this) = (self.methods_of(left.ty, name.into()), self.address_value(left));
        if !methods.is_empty() {
            return Some(self.invoke_method(&methods, this, true, arguments, span));
        }
        (name != "operator=").then_some(())?;
        self.settle_outputs(arguments);
        Some(self.opaque_method(&format!("?::{name}"), left, arguments, Ty::UNKNOWN, span))
    }
}
