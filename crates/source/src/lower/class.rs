//! C++ classes: methods, constructors and destructors.

use weakspot_ir::{BinaryOp, Name, Op, Operand, Terminator};

use super::Lowerer;
use super::access::{Site, Term, Value};
use super::call::Callee;
use super::function::Identity;
use super::layout::Member;
use super::lookup::Sought;
use super::types::{Count, Shape, Ty};
use crate::syntax::{
    Declaration, Definition, Expr, Lambda, LocalId, New, Path, Record, Relation, Stmt, Storage,
};
use crate::token::Span;

fn last_part(name: Name) -> &'static str {
    name.as_str().rsplit("::").next().unwrap_or_default()
}

fn own_methods<'r>(record: &'r Record, name: &str) -> Vec<&'r Declaration> {
    let named = record.members.iter().filter(|it| it.name.is_some_and(|own| own == name));
    named.filter(|it| it.signature().is_some()).map(|it| &**it).collect()
}

fn constructors(record: &Record) -> Vec<&Declaration> {
    record.full_name.map_or_else(Vec::new, |name| own_methods(record, last_part(name)))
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
        let own = own_methods(record, name);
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
        let overloads = own_methods(record, &name);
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
        let this = self.frame.this.filter(|_| path.qualifier.is_none() && path.position != u32::MAX)?;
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
    fn invoke_method(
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
            .find(|it| it.signature().zip(callee.signature).is_some_and(|(a, b)| std::ptr::eq(a, b)));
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
        let methods = self.methods_of(object.ty, name);
        let this = self.address_value(object);
        if !methods.is_empty() {
            let is_dispatched = matches!(this.operand, Operand::Var(_));
            return Some(self.invoke_method(&methods, this, is_dispatched, &arguments, span));
        }
        let class = match *object.ty.shape {
            Shape::Record(record) => record.full_name,
            Shape::Incomplete(class) | Shape::Opaque(class) => Some(class),
            _ => None,
        };
        self.settle_outputs(&arguments);
        let callee = self.library_callee(&format!("{}::{name}", class.map_or("?", |it| it.as_str())));
        Some(self.invoke(Callee { this: Some(this), ..callee }, &arguments, span))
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
        let (methods, this) = (self.methods_of(left.ty, name.into()), self.address_value(left));
        if !methods.is_empty() {
            return Some(self.invoke_method(&methods, this, true, arguments, span));
        }
        (name != "operator=").then_some(())?;
        self.settle_outputs(arguments);
        let callee = self.library_callee(&format!("?::{name}"));
        Some(self.invoke(Callee { this: Some(this), ..callee }, arguments, span))
    }

    pub(super) fn has_constructor(&mut self, ty: Ty<'a>) -> bool {
        self.file.cpp && ty.record().is_some_and(|record| !constructors(record).is_empty())
    }

    /// Whether a declaration alone leaves it unset.
    fn is_plain(&mut self, ty: Ty<'a>) -> bool {
        match *ty.shape {
            _ if !self.file.cpp => true,
            Shape::Array(element, _) => self.is_plain(element),
            Shape::Record(record) => {
                constructors(record).is_empty()
                    && record
                        .members
                        .iter()
                        .all(|member| member.initializer.is_none() && !member.attributes.is_virtual)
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
        ty.record().zip(name).map_or_else(Vec::new, |(record, name)| own_methods(record, &name))
    }

    pub(super) fn needs_destruction(&mut self, ty: Ty<'a>) -> bool {
        self.file.cpp && ty.is_aggregate() && (!self.is_plain(ty) || !self.destructor(ty).is_empty())
    }

    pub(super) fn destroy(&mut self, object: Term<'a>) {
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
            if let (Some(name), false, None) =
                (member.name, is_listed || member.storage == Storage::Static, member.signature())
            {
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
                    let (field, source) =
                        (self.member_of(object, member, span), self.term(super::declaration::sole(value)));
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
        let whole = match count.map(|count| count.operand) {
            Some(Operand::Const(count)) => self.ty(Shape::Array(ty, Count::Known(count as u64))),
            Some(_) => self.ty(Shape::Array(ty, Count::Missing)),
            None if let Shape::Opaque(name) = *ty.shape => self.ty(Shape::Incomplete(name)),
            None => ty,
        };
        match &new.initializer {
            Some(_) if matches!(whole.shape, Shape::Array(_, Count::Missing)) => self.forget(object),
            initializer => self.initialize(Term { ty: whole, ..object }, initializer.as_ref()),
        }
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

    /// The first element of a range, and how many there are, where they can be had.
    fn elements(&mut self, range: Term<'a>) -> Option<(Value<'a>, Value<'a>)> {
        let Shape::Array(_, count) = *range.ty.shape else { return None };
        Some((self.read(range), self.count_value(count, range.span)))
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
