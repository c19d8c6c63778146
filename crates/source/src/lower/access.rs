//! Things that can be read and written: variables, members, elements and what pointers point to.

use weakspot_ir::{BinaryOp, Kind, Name, Op, Operand, Type, Var};

use super::Lowerer;
use super::layout::Member;
use super::types::{Count, Shape, Ty};
use crate::syntax::{Expr, ExprKind};
use crate::token::Span;

/// Where an expression's value is.
#[derive(Clone, Copy)]
pub enum Site {
    /// It has been computed. That of a struct is its address.
    Value(Operand),
    Variable(Var),
    Memory(Operand),
    /// With its width, or 0.
    BitField(Operand, u8),
}

/// An expression that has been evaluated but not yet read.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub site: Site,
    pub ty: Ty<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub operand: Operand,
    pub ty: Ty<'a>,
}

/// What will be done with a term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Address,
}

impl<'a> Value<'a> {
    pub const VOID: Value<'static> = Value { operand: Operand::Const(0), ty: Ty::VOID };

    pub fn at(self, span: Span) -> Term<'a> {
        Term { site: Site::Value(self.operand), ty: self.ty, span }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn unknown(&mut self, ty: Ty<'a>, span: Span) -> Value<'a> {
        let machine = self.machine_type(ty);
        Value { operand: self.code.compute(machine, span, |to| Op::Unknown { to, ty: machine }), ty }
    }

    pub(super) fn read(&mut self, term: Term<'a>) -> Value<'a> {
        let (ty, span) = (term.ty, term.span);
        let operand = match (term.site, *ty.shape) {
            (Site::Memory(address) | Site::Value(address), Shape::Array(element, _)) => {
                return Value { operand: address, ty: self.pointer_to(element.qualified_like(ty)) };
            }
            (Site::Memory(address), Shape::Function(_)) => {
                return Value { operand: address, ty: self.pointer_to(ty) };
            }
            (Site::Memory(address), _) if ty.is_object() => address,
            (Site::Memory(_), Shape::Void) => return Value::VOID,
            (Site::Memory(address), _) => self.load(address, ty, span),
            (Site::BitField(address, bits), _) => {
                let value = Value { operand: self.load(address, ty, span), ty };
                return self.narrow(value, bits, span);
            }
            (Site::Variable(var), _) => Operand::Var(var),
            (Site::Value(operand), _) => operand,
        };
        Value { operand, ty }
    }

    fn load(&mut self, address: Operand, ty: Ty<'a>, span: Span) -> Operand {
        let (machine, volatile) = (self.machine_type(ty), ty.volatile);
        self.code.compute(machine, span, |to| Op::Load { to, address, ty: machine, volatile })
    }

    /// An unsigned bit-field's value, which is an `int` if it fits one.
    fn narrow(&mut self, value: Value<'a>, bits: u8, span: Span) -> Value<'a> {
        let machine = self.machine_type(value.ty);
        if machine.kind != Kind::Unsigned || !(1..machine.bits).contains(&bits) {
            return value;
        }
        let mask = Value { operand: Operand::Const((u64::MAX >> (64 - bits)) as i64), ty: value.ty };
        let masked = self.arithmetic(BinaryOp::And, value, mask, span);
        if bits < self.file.target.int_bits { self.convert(masked, self.int(), span) } else { masked }
    }

    /// Converts the value and stores it. The value is spent: use the one returned.
    pub(super) fn write(&mut self, target: Term<'a>, value: Value<'a>, span: Span) -> Value<'a> {
        let value = self.convert(value, target.ty, span);
        match target.site {
            Site::Variable(var) => {
                self.frame.note_assignment(var);
                self.code.assign(var, value.operand, span);
                return Value { operand: Operand::Var(var), ..value };
            }
            Site::Memory(address) | Site::BitField(address, _) => {
                let ty = self.machine_type(target.ty);
                self.code.emit(Op::Store { address, value: value.operand, ty }, target.span);
            }
            // An unknown macro or operator stands for the target, so the value is kept somewhere.
            Site::Value(_) => self.escape(value, span),
        }
        value
    }

    pub(super) fn escape(&mut self, value: Value<'a>, span: Span) {
        let may_point = !value.ty.is_integer() && !matches!(value.ty.shape, Shape::Float(_) | Shape::Void);
        if may_point && !matches!(value.operand, Operand::Const(_)) {
            self.code.emit(Op::Clobber { address: value.operand }, span);
        }
    }

    /// A stack object with no name in the source.
    pub(super) fn temporary(&mut self, ty: Ty<'a>, span: Span) -> Term<'a> {
        let size = self.size(ty);
        Term { site: Site::Memory(Operand::Slot(self.code.slot("temporary".into(), size))), ty, span }
    }

    /// What has no address is copied to a temporary.
    pub(super) fn address(&mut self, term: Term<'a>) -> Operand {
        match term.site {
            Site::Memory(address) | Site::BitField(address, _) => address,
            Site::Value(address) if term.ty.is_aggregate() => address,
            // An unknown macro may stand for an object.
            Site::Value(_) if term.ty.is_unknown() => self.unknown(Ty::UNKNOWN, term.span).operand,
            Site::Value(_) | Site::Variable(_) => {
                let (copy, value) = (self.temporary(term.ty, term.span), self.read(term));
                let address = self.address(copy);
                let ty = self.machine_type(term.ty);
                self.code.emit(Op::Store { address, value: value.operand, ty }, term.span);
                address
            }
        }
    }

    pub(super) fn address_value(&mut self, term: Term<'a>) -> Value<'a> {
        Value { operand: self.address(term), ty: self.pointer_to(term.ty) }
    }

    pub(super) fn dereference(&mut self, pointer: Value<'a>, span: Span) -> Term<'a> {
        Term { site: Site::Memory(pointer.operand), ty: pointer.ty.pointee().unwrap_or(Ty::UNKNOWN), span }
    }

    /// What a reference refers to, or else the term itself.
    pub(super) fn follow_reference(&mut self, term: Term<'a>) -> Term<'a> {
        match term.ty.referent() {
            Some(ty) => Term { site: Site::Memory(self.read(term).operand), ty, span: term.span },
            None => term,
        }
    }

    /// The size of what a pointer steps over, or 0.
    pub(super) fn stride(&mut self, pointer: Ty<'a>) -> u32 {
        pointer.pointee().and_then(|element| self.size(element)?.try_into().ok()).unwrap_or(0)
    }

    pub(super) fn offset(&mut self, base: Value<'a>, index: Value<'a>, span: Span) -> Value<'a> {
        let (stride, index_type) = (self.stride(base.ty), self.machine_type(index.ty));
        let operand = match (base.operand, index.operand) {
            (base, Operand::Const(0)) => base,
            (Operand::Const(base), Operand::Const(index)) if stride > 0 => {
                Operand::Const(base.wrapping_add(index.wrapping_mul(stride.into())))
            }
            (base, index) => self.code.compute(self.address_type(), span, |to| Op::Offset {
                to,
                base,
                index,
                index_type,
                stride,
            }),
        };
        Value { operand, ty: base.ty.unqualified() }
    }

    pub(super) fn element(&mut self, [array, index]: &'a [Expr; 2], access: Access, span: Span) -> Term<'a> {
        let whole = self.term_for(array, if access == Access::Address { Access::Read } else { access });
        if let Some(result) = self.overloaded("operator[]", whole, Some(index), span) {
            return result;
        }
        let (base, index) = (self.read(whole), self.value(index));
        let (base, index) = if index.ty.pointee().is_some() { (index, base) } else { (base, index) };
        // The size of the whole object bounds every other index.
        if let Shape::Array(element, Count::Known(count @ 2..)) = *whole.ty.shape
            && (matches!(array.kind, ExprKind::Index(_)) || self.size(element).is_none())
            && let Ok(count) = u32::try_from(count)
            && access != Access::Address
            && self.code.is_in_place()
            && !matches!(index.operand, Operand::Const(it) if (0..count.into()).contains(&it))
        {
            let (index_type, array) = (self.machine_type(index.ty), self.describe(array));
            let write = access == Access::Write;
            self.code.emit(Op::CheckIndex { index: index.operand, index_type, count, array, write }, span);
        }
        let pointer = self.offset(base, index, span);
        self.dereference(pointer, span)
    }

    /// For messages.
    fn describe(&self, expr: &Expr) -> Name {
        match &expr.kind {
            ExprKind::Name(path) => path.name,
            ExprKind::Member { name, .. } => *name,
            ExprKind::Index(parts) => format!("{}[]", self.describe(&parts[0])).into(),
            _ => expr.span.of(self.file.text).split(char::is_whitespace).next().unwrap_or_default().into(),
        }
    }

    /// The object before `.` or `->`.
    pub(super) fn object(&mut self, object: &'a Expr, arrow: bool, access: Access) -> Term<'a> {
        if !arrow {
            return self.term_for(object, if access == Access::Address { Access::Read } else { access });
        }
        let pointer = self.term(object);
        let pointer = self.overloaded("operator->", pointer, None, object.span).unwrap_or(pointer);
        let pointer = self.read(pointer);
        self.dereference(pointer, object.span)
    }

    pub(super) fn field(&mut self, object: Term<'a>, name: Name, span: Span) -> Term<'a> {
        let member = object.ty.record().and_then(|record| self.member(record, name));
        let unknown =
            Member { name: Some(name), ty: Ty::UNKNOWN, offset: None, bits: None, is_flexible: false };
        let field = self.member_of(object, member.unwrap_or(unknown), span);
        self.follow_reference(field)
    }

    pub(super) fn member_of(&mut self, object: Term<'a>, member: Member<'a>, span: Span) -> Term<'a> {
        let base = self.address(object);
        let mut ty = member.ty.qualified_like(object.ty);
        let offset = member.offset.and_then(|offset| u32::try_from(offset).ok());
        let mut extent = None;
        match *ty.shape {
            Shape::Array(_, Count::Known(0)) => {}
            Shape::Array(..) if !member.is_flexible => {
                extent = self.size(ty).and_then(|size| size.try_into().ok())
            }
            Shape::Reference(_) => ty = member.ty,
            _ => {}
        }
        let address = match (base, offset, member.name) {
            // A device register, or `offsetof` as it was once written.
            (Operand::Const(base), Some(offset), _) if extent.is_none() || base == 0 => {
                Operand::Const(base.wrapping_add(offset.into()))
            }
            (_, Some(0), None) => base,
            (_, _, name) => {
                let (name, pointer): (_, Type) = (name.unwrap_or_default(), self.address_type());
                self.code.compute(pointer, span, |to| Op::Field { to, base, name, offset, extent })
            }
        };
        Term {
            site: member.bits.map_or(Site::Memory(address), |bits| Site::BitField(address, bits)),
            ty,
            span,
        }
    }
}
