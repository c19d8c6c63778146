//! From a type as it is written to what it means.

use std::ptr;

use weakspot_ir::Operand;

use super::Lowerer;
use super::lookup::Sought;
use super::types::{Count, Shape, Ty, integer};
use crate::index::{Entity, Entry, qualify};
use crate::naming::{integer_type, looks_like_type};
use crate::syntax::{Declaration, Enum, Expr, ExprKind, FloatSize, IntegerSize, Path, TypeExpr};

impl<'a> Lowerer<'a> {
    pub(super) fn resolve(&mut self, written: &'a TypeExpr) -> Ty<'a> {
        match *written {
            TypeExpr::Void => return Ty::VOID,
            TypeExpr::Bool => return Ty::BOOL,
            TypeExpr::Auto => return Ty::UNKNOWN,
            TypeExpr::Integer { size, signed } => return self.integer_of(size, signed),
            _ => {}
        }
        // Until it is resolved it is unknown, which is what a type that is defined by itself stays.
        if let Some(known) = self.types.insert(written, Ty::UNKNOWN) {
            self.types.insert(written, known);
            return known;
        }
        let ty = self.descend(|this| this.resolve_anew(written)).unwrap_or(Ty::UNKNOWN);
        self.types.insert(written, ty);
        ty
    }

    fn integer_of(&self, size: IntegerSize, signed: Option<bool>) -> Ty<'a> {
        let target = self.file.target;
        let bits = match size {
            IntegerSize::Char if signed.is_none() => return self.char(),
            IntegerSize::Char => 8,
            IntegerSize::Short => 16,
            IntegerSize::Int => target.int_bits,
            IntegerSize::Long => target.long_bits,
            IntegerSize::LongLong => 64,
            IntegerSize::Pointer => target.pointer_bits,
            IntegerSize::Bits(bits) => bits,
        };
        integer(bits, signed != Some(false))
    }

    fn resolve_anew(&mut self, written: &'a TypeExpr) -> Ty<'a> {
        let shape = match written {
            TypeExpr::Float(FloatSize::Float) => Shape::Float(Some(4)),
            TypeExpr::Float(FloatSize::Double) => Shape::Float(Some(self.file.target.double_bits / 8)),
            TypeExpr::Float(FloatSize::LongDouble) => Shape::Float(None),
            TypeExpr::Named(path) => return self.named_type(path),
            TypeExpr::RecordTag(path) | TypeExpr::EnumTag(path) => match self.lookup(path, Sought::Tag) {
                Some(entry) => return self.type_of_entry(entry),
                None if matches!(written, TypeExpr::EnumTag(_)) => return self.int(),
                None => Shape::Incomplete(path.name),
            },
            TypeExpr::Record(record) => Shape::Record(record),
            TypeExpr::Enum(definition) => return self.enum_type(definition),
            TypeExpr::Typeof(operand) => return self.type_of(operand),
            TypeExpr::Opaque(name) => Shape::Opaque(*name),
            &TypeExpr::Qualified { constant, volatile, ref inner } => {
                return self.resolve(inner).qualified_like(Ty { constant, volatile, ..Ty::VOID });
            }
            TypeExpr::Pointer(to) => Shape::Pointer(self.resolve(to)),
            TypeExpr::Reference(to) => Shape::Reference(self.resolve(to)),
            TypeExpr::Array(element, count) => Shape::Array(
                self.resolve(element),
                count.as_ref().map_or(Count::Missing, |it| self.count(it)),
            ),
            TypeExpr::Function(signature) => Shape::Function(signature),
            TypeExpr::Void | TypeExpr::Bool | TypeExpr::Auto | TypeExpr::Integer { .. } => {
                return self.resolve(written);
            }
        };
        self.ty(shape)
    }

    pub(super) fn count(&mut self, count: &'a Expr) -> Count<'a> {
        match self.constant(count) {
            Some(count) => u64::try_from(count).map_or(Count::Missing, Count::Known),
            None => Count::Computed(count),
        }
    }

    pub(super) fn named_type(&mut self, path: &'a Path) -> Ty<'a> {
        let by_width = integer_type(&path.name).map(|(bits, signed)| integer(bits, signed));
        let declared = self.lookup(path, Sought::Type).map(|entry| self.type_of_entry(entry));
        let declared = declared.or_else(|| self.library_type(path));
        match (declared, by_width) {
            // A tree's own `uint32_t` is written for its target, which may not be the one assumed here.
            (Some(ty), Some(named)) if ty.is_integer() => named.qualified_like(ty),
            (Some(ty), _) if !ty.is_unknown() => ty,
            (_, Some(ty)) | (Some(ty @ Ty { shape: Shape::Opaque(_), .. }), _) => ty,
            _ => self.ty(Shape::Opaque(qualify(path.qualifier, path.name))),
        }
    }

    pub(super) fn type_of_entry(&mut self, entry: &'a Entry) -> Ty<'a> {
        match &entry.entity {
            // An attribute such as `mode` may have changed its size.
            Entity::Declaration(alias)
                if alias.attributes.uncertain && matches!(*alias.ty, TypeExpr::Integer { .. }) =>
            {
                self.ty(Shape::Opaque(alias.name.unwrap_or_default()))
            }
            Entity::Declaration(declaration) => self.resolve(&declaration.ty),
            Entity::Record(record) => self.ty(Shape::Record(record)),
            Entity::Enum(definition) | Entity::Enumerator(definition, _) => self.enum_type(definition),
        }
    }

    fn enum_type(&mut self, definition: &'a Enum) -> Ty<'a> {
        match &definition.underlying {
            Some(underlying) => self.resolve(underlying),
            None if definition.packed => Ty::UNKNOWN,
            None => self.int(),
        }
    }

    /// Arrays and functions are passed as pointers.
    pub(super) fn parameter_type(&mut self, parameter: &'a Declaration) -> Ty<'a> {
        let ty = self.resolve(&parameter.ty);
        match *ty.shape {
            Shape::Array(element, _) => self.pointer_to(element.qualified_like(ty)),
            Shape::Function(_) => self.pointer_to(ty),
            _ => ty,
        }
    }

    pub(super) fn type_of(&mut self, expr: &'a Expr) -> Ty<'a> {
        match &expr.kind {
            ExprKind::Type(written) => self.resolve(written),
            ExprKind::Name(path) if self.names_type(path) => self.named_type(path),
            _ => self.muted(|this| this.term(expr).ty),
        }
    }

    /// Whether a name in an expression is a type's.
    pub(super) fn names_type(&mut self, path: &'a Path) -> bool {
        match self.lookup(path, Sought::Any) {
            Some(entry) => entry.is_type() && self.own_field(path).is_none(),
            None => {
                (looks_like_type(&path.name) || self.library_type(path).is_some())
                    && self.own_field(path).is_none()
            }
        }
    }

    pub(super) fn constant(&mut self, expr: &'a Expr) -> Option<i64> {
        match self.muted(|this| this.value(expr)).operand {
            Operand::Const(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn enumerator(&mut self, definition: &'a Enum, index: usize) -> Option<i64> {
        let key = ptr::from_ref(definition);
        if let std::collections::hash_map::Entry::Vacant(vacant) = self.enumerators.entry(key) {
            vacant.insert(Vec::new());
            let mut next = Some(0);
            for (_, written) in &definition.enumerators {
                let value = written.as_ref().map_or(next, |it| self.constant(it));
                self.enumerators.entry(key).or_default().push(value);
                next = value.map(|value| value.wrapping_add(1));
            }
        }
        *self.enumerators[&key].get(index)?
    }
}
