//! Local variables, and what happens when their scope ends.

use std::ptr;

use weakspot_ir::{Op, Operand};

use super::Lowerer;
use super::access::{Site, Term};
use super::function::Freshness;
use super::types::{Count, Shape, Ty};
use crate::syntax::{Declaration, Expr, ExprKind, LocalId, Path, Storage, TypeExpr};
use crate::token::Span;

/// How many of the innermost cleanups a jump runs, which keeps the cost linear.
const MAX_CLEANUPS: usize = 64;

#[derive(Clone, Copy)]
pub enum Cleanup<'a> {
    /// `__attribute__((cleanup(function)))`.
    Function(&'a Path, Term<'a>),
    /// Something unknown releases what the variable holds.
    Release(Term<'a>),
    Destructor(Term<'a>),
}

/// Whether it is `auto`, perhaps with `const`, `*` or `&`.
fn is_deduced(written: &TypeExpr) -> bool {
    match written {
        TypeExpr::Qualified { inner, .. } | TypeExpr::Pointer(inner) | TypeExpr::Reference(inner) => {
            is_deduced(inner)
        }
        other => matches!(other, TypeExpr::Auto),
    }
}

pub fn sole(initializer: &Expr) -> &Expr {
    match &initializer.kind {
        ExprKind::List(items) | ExprKind::Arguments(items) if items.len() == 1 => &items[0],
        _ => initializer,
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn local(&mut self, id: LocalId, span: Span) -> Term<'a> {
        match self.frame.locals.get(&id) {
            Some(&term) => Term { span, ..term },
            // It belongs to the function around this one.
            None => self.unknown(Ty::UNKNOWN, span).at(span),
        }
    }

    pub(super) fn declared_type(&mut self, declaration: &'a Declaration) -> Ty<'a> {
        let ty = self.resolve(&declaration.ty);
        match declaration.initializer.as_deref() {
            Some(initializer) if is_deduced(&declaration.ty) => {
                let source = self.muted(|this| this.term(sole(initializer)));
                self.deduce(ty, source)
            }
            Some(initializer) => self.completed(ty, initializer),
            None => ty,
        }
    }

    fn deduce(&mut self, written: Ty<'a>, source: Term<'a>) -> Ty<'a> {
        if let Some(referent) = written.referent() {
            return self.ty(Shape::Reference(source.ty.qualified_like(referent)));
        }
        let ty = self.muted(|this| this.read(source).ty);
        let ty = if self.file.cpp && ptr::eq(ty.shape, self.truth().shape) { Ty::BOOL } else { ty };
        if ty.is_unknown() && written.pointee().is_some() {
            written
        } else {
            ty.unqualified().qualified_like(written)
        }
    }

    pub(super) fn declare(&mut self, id: LocalId, declaration: &'a Declaration) {
        let (initializer, span) = (declaration.initializer.as_deref(), declaration.span);
        if declaration.storage == Storage::Static {
            let ty = self.declared_type(declaration);
            let constant = self
                .constant_variable(declaration, ty)
                .filter(|_| !self.file.parsed.locals[id.0 as usize].address_taken);
            let site = constant.map_or_else(
                || Site::Memory(Operand::Symbol(self.static_local(declaration, ty))),
                Site::Value,
            );
            let term = self.follow_reference(Term { site, ty, span });
            self.frame.locals.insert(id, term);
            return;
        }
        let ty = self.resolve(&declaration.ty);
        let term = match initializer {
            Some(initializer) if is_deduced(&declaration.ty) || ty.referent().is_some() => {
                let source = self.term(sole(initializer));
                self.declare_from(id, declaration, source)
            }
            _ => self.declare_in_place(id, declaration),
        };
        match (&declaration.attributes.cleanup, declaration.attributes.released) {
            (Some(function), _) => self.frame.cleanups.push(Cleanup::Function(function, term)),
            (None, true) => self.frame.cleanups.push(Cleanup::Release(term)),
            (None, false) if ty.referent().is_none() && self.needs_destruction(term.ty) => {
                self.frame.cleanups.push(Cleanup::Destructor(term))
            }
            (None, false) => {}
        }
    }

    /// Declares a variable whose initialiser has been evaluated.
    pub(super) fn declare_from(
        &mut self,
        id: LocalId,
        declaration: &'a Declaration,
        source: Term<'a>,
    ) -> Term<'a> {
        let (written, span) = (self.resolve(&declaration.ty), declaration.span);
        let ty = if is_deduced(&declaration.ty) { self.deduce(written, source) } else { written };
        let term = match (ty.referent(), source.site) {
            (Some(referent), Site::Variable(_)) if referent.is_same(source.ty) || !referent.constant => {
                source
            }
            (Some(ty), _) => {
                let (address, to) = (
                    self.bind_reference(source, ty),
                    self.code.variable(declaration.name, self.address_type()),
                );
                self.code.emit(Op::Copy { to, from: address }, span);
                if matches!(address, Operand::Slot(_)) && source.ty.record().is_some() {
                    self.frame.exact_classes.insert(to, source.ty);
                }
                Term { site: Site::Memory(Operand::Var(to)), ty, span }
            }
            (None, Site::Value(Operand::Const(_))) if ty.is_read_only() && ty.is_same(source.ty) => {
                Term { ty, ..source }
            }
            (None, _) => {
                let term = self.storage(id, declaration, ty);
                self.construct(term, &[source], span);
                term
            }
        };
        self.frame.locals.insert(id, term);
        term
    }

    fn declare_in_place(&mut self, id: LocalId, declaration: &'a Declaration) -> Term<'a> {
        let (ty, initializer, span) =
            (self.declared_type(declaration), declaration.initializer.as_deref(), declaration.span);
        let term = self.storage(id, declaration, ty);
        self.frame.locals.insert(id, term);
        match (term.site, initializer) {
            (Site::Variable(var), None) => {
                // It may be an array, or a class with a constructor.
                let op = if ty.is_unknown() {
                    Op::Unknown { to: var, ty: self.machine_type(ty) }
                } else {
                    Op::Declare { var }
                };
                self.code.emit(op, span);
                self.frame.set_freshness(var, Freshness::Unassigned);
            }
            (Site::Variable(var), Some(initializer)) => {
                let value = self.scalar_initializer(initializer, ty);
                if let ExprKind::New(new) = &sole(initializer).kind
                    && !self.file.parsed.locals[id.0 as usize].is_assigned
                {
                    let class = self.resolve(&new.ty);
                    self.frame.exact_classes.insert(var, class);
                }
                let is_constant = matches!(value.operand, Operand::Const(_));
                if is_constant && ty.is_read_only() {
                    self.frame.locals.insert(id, Term { ty, ..value.at(span) });
                } else {
                    self.write(term, value, span.join(initializer.span));
                }
                if value.operand == Operand::Const(0) && !self.frame.in_loop_head {
                    self.frame.set_freshness(var, Freshness::Placeholder);
                }
            }
            _ => self.initialize(term, initializer),
        }
        term
    }

    /// Makes the variable, or starts the life of the slot, that holds a local.
    pub(super) fn storage(&mut self, id: LocalId, declaration: &'a Declaration, mut ty: Ty<'a>) -> Term<'a> {
        let (local, span) = (self.file.parsed.locals[id.0 as usize], declaration.span);
        let initializer = declaration.initializer.as_ref().map(|it| &it.kind);
        let is_constructed = matches!(initializer, Some(ExprKind::Arguments(it)) if it.len() != 1);
        if let (Shape::Opaque(name), true) = (*ty.shape, local.has_members || is_constructed) {
            ty = self.ty(Shape::Incomplete(name)).qualified_like(ty);
        }
        let needs_address = local.address_taken
            || declaration.attributes.cleanup.is_some()
            || (local.has_members && ty.is_unknown());
        if !ty.is_aggregate() && !needs_address {
            return Term {
                site: Site::Variable(
                    self.code.variable(Some(declaration.name.unwrap_or_default()), self.machine_type(ty)),
                ),
                ty,
                span,
            };
        }
        let mut computed_size = None;
        if let Shape::Array(element, count @ Count::Computed(_)) = *ty.shape {
            let count = self.count_value(count, span);
            let count = self.hold_count(count, span);
            ty = self.ty(Shape::Array(element, count)).qualified_like(ty);
            computed_size = Some(self.size_value(ty, span).operand);
        }
        let size = self.size(ty);
        let slot = self.code.slot(declaration.name.unwrap_or_default(), size);
        // What an undeclared type's members are, arrays or not, is unknown, and so is whether one is read.
        if computed_size.is_some()
            || ty.is_array()
            || !(ty.is_unknown() || matches!(ty.shape, Shape::Incomplete(_)))
        {
            self.code.emit(Op::DeclareSlot { slot, size: computed_size }, span);
        }
        Term { site: Site::Memory(Operand::Slot(slot)), ty, span }
    }

    pub(super) fn in_scope<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.frame.cleanups.len();
        let result = step(self);
        self.clean_up(depth, Span { start: span.end.saturating_sub(1), ..span });
        self.frame.cleanups.truncate(depth);
        result
    }

    /// Runs the cleanups of the scopes that control leaves.
    pub(super) fn clean_up(&mut self, depth: usize, span: Span) {
        self.cleanups_past(depth).into_iter().for_each(|(_, cleanup)| self.run_cleanup(cleanup, span));
    }

    /// Each with its depth, the innermost first.
    pub(super) fn cleanups_past(&self, depth: usize) -> Vec<(usize, Cleanup<'a>)> {
        self.frame.cleanups.iter().copied().enumerate().skip(depth).rev().take(MAX_CLEANUPS).collect()
    }

    pub(super) fn run_cleanup(&mut self, cleanup: Cleanup<'a>, span: Span) {
        match cleanup {
            Cleanup::Function(path, term) => {
                let address = self.address_value(term);
                self.call_library(&path.name, &[address], span);
            }
            Cleanup::Release(term) => {
                let value = self.read(Term { span, ..term });
                self.escape(value, span);
            }
            Cleanup::Destructor(term) => self.destroy(Term { span, ..term }),
        }
    }
}
