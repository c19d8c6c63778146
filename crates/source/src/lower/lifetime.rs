//! The start and end of an object's life: constructors, destructors, `new` and `delete`.

use weakspot_ir::{BinaryOp, Op};

use super::Lowerer;
use super::access::{Term, Value};
use super::class::last_part;
use super::declaration::sole;
use super::library::Class;
use super::types::{Count, Shape, Ty};
use crate::syntax::{Declaration, Definition, Expr, New, Record, Storage};
use crate::token::Span;

fn constructors(record: &Record) -> Vec<&Declaration> {
    record.full_name.map_or_else(Vec::new, |name| record.own_methods(last_part(name)))
}

impl<'a> Lowerer<'a> {
    pub(super) fn has_constructor(&mut self, ty: Ty<'a>) -> bool {
        matches!(ty.shape, Shape::Library(_))
            || (self.file.cpp && ty.record().is_some_and(|record| !constructors(record).is_empty()))
    }

    /// Whether a declaration alone leaves it unset.
    pub(super) fn is_plain(&mut self, ty: Ty<'a>) -> bool {
        match *ty.shape {
            _ if !self.file.cpp => true,
            Shape::Array(element, _) => self.is_plain(element),
            Shape::Record(record) => {
                constructors(record).is_empty()
                    && !record.has_virtual_methods()
                    && record
                        .members
                        .iter()
                        .all(|member| member.initializer.is_none() || member.storage == Storage::Static)
                    && self
                        .layout(record)
                        .members
                        .iter()
                        .all(|member| self.descend(|this| this.is_plain(member.ty)) == Some(true))
            }
            _ => !ty.is_object() && !ty.is_unknown(),
        }
    }

    /// Starts an object's life from these arguments.
    pub(super) fn construct(&mut self, target: Term<'a>, arguments: &[Term<'a>], span: Span) {
        if let Shape::Library(class) = *target.ty.shape {
            return self.construct_library(target, class, arguments, span);
        }
        let overloads = target.ty.record().filter(|_| self.file.cpp).map_or_else(Vec::new, constructors);
        let is_copy = matches!(arguments, [only] if only.ty.is_same(target.ty));
        match arguments {
            // A copy is often elided, and then neither constructed nor destroyed.
            [source] if is_copy || overloads.is_empty() => _ = self.assign(target, *source, span),
            [] if self.is_plain(target.ty) => {}
            _ if !overloads.is_empty() => {
                let this = self.address_value(target);
                self.invoke_method(&overloads, this, false, arguments, span);
            }
            _ => {
                for &argument in arguments {
                    let value = self.read(argument);
                    self.escape(value, span);
                }
                self.forget(Term { ty: target.ty.unqualified(), ..target });
            }
        }
    }

    fn destructor(&mut self, ty: Ty<'a>) -> Vec<&'a Declaration> {
        let name =
            ty.record().and_then(|record| record.full_name).map(|name| format!("~{}", last_part(name)));
        ty.record().zip(name).map_or_else(Vec::new, |(record, name)| record.own_methods(&name))
    }

    pub(super) fn needs_destruction(&mut self, ty: Ty<'a>) -> bool {
        match ty.shape {
            Shape::Library(class) => matches!(class, Class::Owner(_)),
            _ => {
                self.file.cpp && ty.is_aggregate() && (!self.is_plain(ty) || !self.destructor(ty).is_empty())
            }
        }
    }

    pub(super) fn destroy(&mut self, object: Term<'a>) {
        if let Shape::Library(Class::Owner(owner)) = *object.ty.shape {
            return self.release_owned(object, owner);
        }
        let (destructor, this) = (self.destructor(object.ty), self.address_value(object));
        if !destructor.is_empty() {
            self.invoke_method(&destructor, this, false, &[], object.span);
        }
        // The destructors of its bases and members run too.
        if destructor.is_empty() || object.ty.record().is_some_and(|record| !record.bases.is_empty()) {
            self.code.emit(Op::Clobber { address: this.operand }, object.span);
        }
    }

    /// A constructor's work before its body.
    pub(super) fn initialize_members(&mut self, definition: &'a Definition) {
        let (Some(this), span) = (self.frame.this, definition.declaration.span) else { return };
        let object = self.dereference(this, span);
        let record = object
            .ty
            .record()
            .filter(|it| it.full_name.map(last_part) == definition.declaration.name.map(|it| it.as_str()));
        for member in record.map_or(&[][..], |record| &record.members) {
            let is_listed = definition.initializers.iter().any(|(path, _)| Some(path.name) == member.name);
            if let Some(name) = member.name.filter(|_| !is_listed && member.storage != Storage::Static) {
                let ty = self.resolve(&member.ty);
                if member.initializer.is_some() || !self.is_plain(ty) {
                    let field = self.field(object, name, span);
                    self.borrowed(span, |this| this.initialize(field, member.initializer.as_deref()));
                }
            }
        }
        for (path, value) in &definition.initializers {
            let span = value.span;
            match self.own_field(path) {
                Some((object, member)) if let Some(referent) = member.ty.referent() => {
                    let (field, source) = (self.member_of(object, member, span), self.term(sole(value)));
                    let address = Value { operand: self.bind_reference(source, referent), ty: member.ty };
                    self.write(field, address, span);
                }
                None if self.names_type(path) => {
                    let base = Term { ty: self.named_type(path), span, ..object };
                    self.initialize(base, Some(value));
                }
                _ => {
                    let field = self.field(object, path.name, span);
                    self.initialize(field, Some(value));
                }
            }
        }
    }

    pub(super) fn allocate(&mut self, element: Ty<'a>, count: Option<Value<'a>>, span: Span) -> Value<'a> {
        let mut size = self.size_value(element, span);
        if let Some(count) = count {
            let count = self.convert(count, self.size_type(), span);
            size = self.arithmetic(BinaryOp::Mul, count, size, span);
        }
        let callee = self.library_callee(if count.is_some() { "operator new[]" } else { "operator new" });
        let pointer = self.invoke_returning(callee, &[size.at(span)], self.pointer_to(element), span);
        self.read(pointer)
    }

    pub(super) fn new_expression(&mut self, new: &'a New, span: Span) -> Value<'a> {
        let (ty, placement) = (self.resolve(&new.ty), self.terms(&new.placement));
        let count = new.count.as_ref().map(|count| self.value(count));
        let pointer = match placement.first().filter(|it| !it.ty.is_unknown()) {
            Some(&place) => Value { ty: self.pointer_to(ty), ..self.read(place) },
            None => self.allocate(ty, count, span),
        };
        let object = self.dereference(pointer, span);
        let whole = match count {
            Some(count) => {
                let count =
                    if new.initializer.is_some() { self.hold_count(count, span) } else { Count::Missing };
                self.ty(Shape::Array(ty, count))
            }
            None if let Shape::Opaque(name) = *ty.shape => self.ty(Shape::Incomplete(name)),
            None => ty,
        };
        self.initialize(Term { ty: whole, ..object }, new.initializer.as_ref());
        pointer
    }

    pub(super) fn delete(&mut self, array: bool, operand: &'a Expr, span: Span) -> Value<'a> {
        let pointer = self.value(operand);
        let object = self.dereference(pointer, span);
        let destructor = self.destructor(object.ty);
        if !array && !destructor.is_empty() {
            let (exits, outcome) = (self.exits(), self.nonzero(pointer, span));
            self.branch_on(outcome, exits, true, span);
            self.code.resume(Some(exits.then));
            self.invoke_method(&destructor, pointer, false, &[], span);
            self.code.enter(exits.otherwise, span);
        }
        self.release(pointer, array, span)
    }

    pub(super) fn release(&mut self, pointer: Value<'a>, array: bool, span: Span) -> Value<'a> {
        let callee = self.library_callee(if array { "operator delete[]" } else { "operator delete" });
        let pointer = Value { ty: self.pointer_to(Ty::VOID), ..pointer };
        self.invoke_returning(callee, &[pointer.at(span)], Ty::VOID, span);
        Value::VOID
    }
}
