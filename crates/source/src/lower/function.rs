//! A function's entry and exit, and the state of lowering its body.

use std::mem;
use std::ops::Range;

use rustc_hash::FxHashMap;
use ustr::UstrMap;
use weakspot_ir::{
    self as ir, BlockId, Function, Linkage, Name, Op, Operand, Parameter, Pointee, SymbolId, Terminator, Var,
};

use super::Lowerer;
use super::access::{Site, Term, Value};
use super::declaration::Cleanup;
use super::jump::{Jump, Label};
use super::library::is_text;
use super::lookup::Sought;
use super::switch::Switch;
use super::types::{Flavor, Shape, Ty};
use crate::index::qualify;
use crate::syntax::{Declaration, Definition, Expr, LocalId, Path, Storage};
use crate::token::Span;
use crate::{FileKind, FunctionText};

/// What the text so far has put in a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Unassigned,
    /// Only the zero that it was declared with.
    Placeholder,
}

#[derive(Default)]
pub struct Frame<'a> {
    pub locals: FxHashMap<LocalId, Term<'a>>,
    fresh: FxHashMap<Var, Freshness>,
    pub held_counts: Vec<Var>,
    /// The class of the object that a pointer or a reference is bound to for its whole life.
    pub exact_classes: FxHashMap<Var, Ty<'a>>,
    pub this: Option<Value<'a>>,
    /// Where the function's own names stand.
    pub tokens: Range<u32>,
    /// `None` in a lambda or an aside, whose `return` leads nowhere.
    pub returns: Option<Ty<'a>>,
    pub cleanups: Vec<Cleanup<'a>>,
    pub breaks: Vec<Jump>,
    pub continues: Vec<Jump>,
    pub switches: Vec<Switch<'a>>,
    pub labels: UstrMap<Label<'a>>,
    /// Where each computed `goto` leads.
    pub dispatch: Option<BlockId>,
    pub contradicts_file: bool,
    pub asides: usize,
    pub in_loop_head: bool,
    pub is_converting: bool,
    pub skipped: Vec<Span>,
}

impl<'a> Frame<'a> {
    /// Closes every way out of the code that comes next. Returns what `leave_aside` puts back.
    pub fn enter_aside(&mut self, contradicts_file: bool) -> Frame<'a> {
        let outer = Frame {
            fresh: self.fresh.clone(),
            returns: self.returns.take(),
            breaks: mem::take(&mut self.breaks),
            continues: mem::take(&mut self.continues),
            labels: mem::take(&mut self.labels),
            dispatch: self.dispatch.take(),
            contradicts_file: self.contradicts_file,
            ..Frame::default()
        };
        self.contradicts_file |= contradicts_file;
        self.switches.push(Switch::default());
        outer
    }

    /// Returns the aside's cases.
    pub fn leave_aside(&mut self, outer: Frame<'a>) -> Switch<'a> {
        let Frame { fresh, returns, breaks, continues, labels, dispatch, contradicts_file, .. } = outer;
        *self = Frame {
            fresh,
            returns,
            breaks,
            continues,
            labels,
            dispatch,
            contradicts_file,
            ..mem::take(self)
        };
        self.switches.pop().unwrap_or_default()
    }

    pub fn set_freshness(&mut self, var: Var, freshness: Freshness) {
        self.fresh.insert(var, freshness);
    }

    pub fn note_assignment(&mut self, var: Var) {
        self.fresh.remove(&var);
    }

    pub fn is_unassigned(&self, var: Var) -> bool {
        self.fresh.get(&var) == Some(&Freshness::Unassigned)
    }

    pub fn is_placeholder(&self, var: Var) -> bool {
        self.fresh.get(&var) == Some(&Freshness::Placeholder)
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn function(&mut self, definition: &'a Definition, index: u32) -> (Function, FunctionText) {
        let (declaration, span, end) = (&*definition.declaration, definition.span, definition.closing_brace);
        let signature = declaration.signature().expect("the parser defines only functions");
        let identity = self.identify(definition);
        let symbol = self.define_function(
            definition,
            qualify(identity.scope, identity.name),
            identity.is_static,
            index,
        );
        let entry = self.code.block();
        self.code.resume(Some(entry));
        let returns = self.resolve(&signature.returns);
        self.frame.returns = Some(returns);
        self.frame.contradicts_file = definition.contradicts_file;
        self.frame.tokens = definition.tokens.clone();
        let mut parameters = Vec::with_capacity(signature.parameters.len() + 1);
        if let Some(class) = identity.class {
            let var = self.code.variable(Some("this".into()), self.address_type());
            self.frame.this = Some(Value { operand: Operand::Var(var), ty: self.pointer_to(class) });
            parameters.push(Parameter { var, pointee: Pointee::Other, read_only: false });
        }
        for (parameter, id) in signature.parameters.iter().zip(definition.first_parameter.0..) {
            parameters.push(self.parameter(LocalId(id), parameter));
        }
        self.initialize_members(definition);
        self.in_scope(end, |this| definition.body.iter().for_each(|statement| this.statement(statement)));
        self.code.terminate(Terminator::Return(None), end);
        self.close_jumps(&definition.label_addresses, end);
        let frame = mem::take(&mut self.frame);
        let name = qualify(identity.scope, declaration.name.unwrap_or_default());
        let text = FunctionText {
            name,
            start_line: self.lines.line(span.start),
            end_line: self.lines.line(span.end.saturating_sub(1)),
            range: span.start as usize..span.end as usize,
            skipped_lines: frame.skipped.iter().map(|span| self.lines.line(span.start)).collect(),
        };
        let function = Function {
            name,
            symbol,
            start: self.lines.place(Span { end: declaration.span.end.max(span.start), ..span }),
            end: self.lines.place(end),
            parameters,
            variadic: signature.variadic,
            returns: self.result_type(returns),
            variables: mem::take(&mut self.code.variables),
            slots: mem::take(&mut self.code.slots),
            blocks: self.code.take_blocks(),
            skipped: frame.skipped.len() as u32,
        };
        (function, text)
    }

    fn define_function(
        &mut self,
        definition: &Definition,
        name: Name,
        is_static: bool,
        index: u32,
    ) -> SymbolId {
        let is_header = FileKind::of(self.file.path) == Some(FileKind::Header);
        let is_private = definition.branch != 0 || (is_static && !is_header);
        let id = self.function_symbol(name, definition.branch, false);
        let symbol = self.symbols.get(id);
        if !matches!(symbol.definition, ir::Definition::External { .. }) {
            return self.symbols.add(name, Linkage::Private, ir::Definition::Function(index));
        }
        symbol.definition = ir::Definition::Function(index);
        symbol.linkage = if is_private { Linkage::Private } else { Linkage::Public };
        id
    }

    fn parameter(&mut self, id: LocalId, declaration: &'a Declaration) -> Parameter {
        let (mut ty, span) = (self.parameter_type(declaration), declaration.span);
        let local = self.file.parsed.locals[id.0 as usize];
        if let (Shape::Opaque(name), true) = (*ty.shape, local.has_members) {
            ty = self.ty(Shape::Incomplete(name));
        }
        let var = self.code.variable(Some(declaration.name.unwrap_or_default()), self.machine_type(ty));
        let term = match ty.referent() {
            Some(ty) => Term { site: Site::Memory(Operand::Var(var)), ty, span },
            None if ty.is_object() => Term { site: Site::Memory(Operand::Var(var)), ty, span },
            None if local.address_taken => {
                let term = self.storage(id, declaration, ty);
                let address = self.address(term);
                self.code
                    .emit(Op::Store { address, value: Operand::Var(var), ty: self.machine_type(ty) }, span);
                term
            }
            None => Term { site: Site::Variable(var), ty, span },
        };
        self.frame.locals.insert(id, term);
        let pointee = match ty.pointee().map(|it| *it.shape) {
            Some(Shape::Integer(_, Flavor::Text)) => Pointee::Text,
            Some(Shape::Integer(ir::Type { bits: 8, .. }, _) | Shape::Void) => Pointee::Bytes,
            _ if is_text(term.ty) => Pointee::String,
            _ => Pointee::Other,
        };
        Parameter { var, pointee, read_only: ty.pointee().or(ty.referent()).is_some_and(Ty::is_read_only) }
    }

    pub(super) fn return_from(&mut self, value: Option<&'a Expr>, span: Span) {
        let Some(ty) = self.frame.returns else {
            value.iter().for_each(|value| self.pass_on(value));
            return self.code.terminate(Terminator::Stop, span);
        };
        let mut result = value.and_then(|value| self.result(value, ty));
        if let (Some(from @ Operand::Var(_)), false) = (result, self.frame.cleanups.is_empty()) {
            result = Some(self.code.compute(self.result_type(ty), span, |to| Op::Copy { to, from }));
        }
        self.clean_up(0, span);
        self.code.terminate(Terminator::Return(result), span);
    }

    fn result(&mut self, value: &'a Expr, ty: Ty<'a>) -> Option<Operand> {
        if let Some(referent) = ty.referent() {
            let term = self.term(value);
            return Some(self.bind_reference(term, referent));
        }
        if ty.is_aggregate() {
            let object = self.temporary(ty, value.span);
            self.initialize(object, Some(value));
            return Some(self.address(object));
        }
        let value = self.scalar_initializer(value, ty);
        (!matches!(ty.shape, Shape::Void)).then_some(value.operand)
    }
}

/// What a definition is to those that call it.
pub struct Identity<'a> {
    pub scope: Option<Name>,
    /// With its parameters if it is overloaded.
    pub name: Name,
    /// The type of `*this`.
    pub class: Option<Ty<'a>>,
    pub is_static: bool,
}

impl<'a> Lowerer<'a> {
    fn identify(&mut self, definition: &'a Definition) -> Identity<'a> {
        let declaration = &*definition.declaration;
        let (scope, name) = (declaration.scope, declaration.name.unwrap_or_default());
        if let Some(identity) = self.identify_method(declaration) {
            return identity;
        }
        let path = Path {
            qualifier: None,
            name,
            template_arguments: None,
            within: scope,
            position: definition.tokens.start,
        };
        let candidates = self.candidates(&path, Sought::Any);
        let functions = candidates.iter().filter_map(|it| it.declaration());
        let functions: Vec<_> =
            functions.filter(|it| it.signature().is_some() && it.scope == scope).collect();
        let is_static = functions.iter().any(|it| it.storage == Storage::Static);
        let class = scope.filter(|_| declaration.is_qualified && functions.iter().all(|it| it.is_qualified));
        let name = if self.file.cpp { self.overload_name(declaration, &functions) } else { name };
        Identity { scope, name, class: class.map(|class| self.ty(Shape::Incomplete(class))), is_static }
    }
}
