//! Resolved types.

use std::ptr;

use weakspot_ir::{Kind, Name, Type, Var};

use super::Lowerer;
use super::library::Class;
use crate::syntax::{Expr, Record, Signature};

/// A type made of more pointers and arrays than this is unknown.
const MAX_TYPE_DEPTH: u8 = 32;

#[derive(Clone, Copy)]
pub struct Ty<'a> {
    pub shape: &'a Shape<'a>,
    pub constant: bool,
    pub volatile: bool,
    /// How many pointers and arrays it is made of.
    pub depth: u8,
}

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Void,
    Bool,
    Integer(Type, Flavor),
    /// With its size in bytes, where that is known.
    Float(Option<u8>),
    Pointer(Ty<'a>),
    Reference(Ty<'a>),
    Array(Ty<'a>, Count<'a>),
    Function(&'a Signature),
    Record(&'a Record),
    Library(Class<'a>),
    /// A struct, union or class whose members aren't known.
    Incomplete(Name),
    /// An undeclared type: it may be a number, a pointer, an array or a struct.
    Opaque(Name),
    /// The same, without even a name.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Plain,
    /// `char`, with no sign written.
    Text,
    /// The result of a test, so 0 or 1.
    Truth,
}

#[derive(Clone, Copy)]
pub enum Count<'a> {
    Known(u64),
    /// It names a variable or an undeclared constant.
    Computed(&'a Expr),
    /// What that came to when a local array was declared, as a `size_t`.
    Held(Var),
    Missing,
}

impl<'a> Ty<'a> {
    pub const VOID: Ty<'static> = Ty::of(&Shape::Void);
    pub const BOOL: Ty<'static> = Ty::of(&Shape::Bool);
    pub const UNKNOWN: Ty<'static> = Ty::of(&Shape::Unknown);

    pub const fn of(shape: &'a Shape<'a>) -> Ty<'a> {
        Ty { shape, constant: false, volatile: false, depth: 0 }
    }

    /// A part of an object has that object's qualifiers too.
    pub fn qualified_like(self, outer: Ty) -> Ty<'a> {
        Ty { constant: self.constant || outer.constant, volatile: self.volatile || outer.volatile, ..self }
    }

    pub fn unqualified(self) -> Ty<'a> {
        Ty { constant: false, volatile: false, ..self }
    }

    pub fn pointee(self) -> Option<Ty<'a>> {
        match *self.shape {
            Shape::Pointer(to) => Some(to),
            _ => None,
        }
    }

    pub fn referent(self) -> Option<Ty<'a>> {
        match *self.shape {
            Shape::Reference(to) => Some(to),
            _ => None,
        }
    }

    pub fn record(self) -> Option<&'a Record> {
        match *self.shape {
            Shape::Record(record) => Some(record),
            _ => None,
        }
    }

    pub fn is_unknown(self) -> bool {
        matches!(self.shape, Shape::Opaque(_) | Shape::Unknown)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.shape, Shape::Integer(..) | Shape::Bool)
    }

    pub fn is_array(self) -> bool {
        matches!(self.shape, Shape::Array(..))
    }

    /// Its value is its address.
    pub fn is_object(self) -> bool {
        matches!(self.shape, Shape::Record(_) | Shape::Incomplete(_) | Shape::Library(_))
    }

    pub fn is_aggregate(self) -> bool {
        self.is_object() || self.is_array()
    }

    /// Whether nothing in it can change.
    pub fn is_read_only(self) -> bool {
        match *self.shape {
            Shape::Array(element, _) => element.qualified_like(self).is_read_only(),
            _ => self.constant && !self.volatile,
        }
    }

    /// Qualifiers aside.
    pub fn is_same(self, other: Ty) -> bool {
        match (*self.shape, *other.shape) {
            (Shape::Void, Shape::Void) | (Shape::Bool, Shape::Bool) => true,
            (Shape::Integer(a, ours), Shape::Integer(b, theirs)) => {
                a == b && (ours == Flavor::Text) == (theirs == Flavor::Text)
            }
            (Shape::Float(a), Shape::Float(b)) => a == b,
            (Shape::Pointer(a), Shape::Pointer(b)) | (Shape::Reference(a), Shape::Reference(b)) => {
                a.is_same(b)
            }
            (Shape::Array(a, Count::Known(m)), Shape::Array(b, Count::Known(n))) => m == n && a.is_same(b),
            (Shape::Record(a), Shape::Record(b)) => ptr::eq(a, b),
            (Shape::Library(Class::Vector(a)), Shape::Library(Class::Vector(b))) => a.is_same(b),
            (Shape::Library(a), Shape::Library(b)) => a.name() == b.name(),
            (Shape::Incomplete(a) | Shape::Opaque(a), Shape::Incomplete(b) | Shape::Opaque(b)) => a == b,
            _ => ptr::addr_eq(self.shape, other.shape) && !self.is_unknown(),
        }
    }
}

const fn integers(kind: Kind, flavor: Flavor) -> [Shape<'static>; 4] {
    let mut shapes = [Shape::Void; 4];
    let mut index = 0;
    while index < 4 {
        shapes[index] = Shape::Integer(Type { bits: 8 << index, kind }, flavor);
        index += 1;
    }
    shapes
}

static SIGNED: [Shape; 4] = integers(Kind::Signed, Flavor::Plain);
static UNSIGNED: [Shape; 4] = integers(Kind::Unsigned, Flavor::Plain);
static TRUTHS: [Shape; 4] = integers(Kind::Signed, Flavor::Truth);

fn of_width(shapes: &'static [Shape; 4], bits: u8) -> Ty<'static> {
    shapes.get((bits / 8).trailing_zeros() as usize).map_or(Ty::UNKNOWN, Ty::of)
}

pub fn integer(bits: u8, signed: bool) -> Ty<'static> {
    of_width(if signed { &SIGNED } else { &UNSIGNED }, bits)
}

impl<'a> Lowerer<'a> {
    pub(super) fn ty(&self, shape: Shape<'a>) -> Ty<'a> {
        let depth = match shape {
            Shape::Pointer(inner)
            | Shape::Reference(inner)
            | Shape::Array(inner, _)
            | Shape::Library(Class::Vector(inner) | Class::Map(inner)) => inner.depth + 1,
            _ => 0,
        };
        if depth > MAX_TYPE_DEPTH { Ty::UNKNOWN } else { Ty { depth, ..Ty::of(self.arena.alloc(shape)) } }
    }

    pub(super) fn pointer_to(&self, ty: Ty<'a>) -> Ty<'a> {
        self.ty(Shape::Pointer(ty))
    }

    pub(super) fn int(&self) -> Ty<'a> {
        integer(self.file.target.int_bits, true)
    }

    pub(super) fn truth(&self) -> Ty<'a> {
        of_width(&TRUTHS, self.file.target.int_bits)
    }

    pub(super) fn size_type(&self) -> Ty<'a> {
        integer(self.file.target.pointer_bits, false)
    }

    pub(super) fn char(&self) -> Ty<'a> {
        Ty::of(match self.file.target.char_is_signed {
            true => const { &Shape::Integer(Type::signed(8), Flavor::Text) },
            false => const { &Shape::Integer(Type::unsigned(8), Flavor::Text) },
        })
    }

    pub(super) fn address_type(&self) -> Type {
        Type::pointer(self.file.target.pointer_bits)
    }

    /// How instructions read a value of this type.
    pub(super) fn machine_type(&self, ty: Ty) -> Type {
        match *ty.shape {
            Shape::Integer(machine, _) => machine,
            Shape::Bool => Type::unsigned(8),
            Shape::Float(bytes) => Type { bits: bytes.map_or(0, |bytes| bytes * 8), kind: Kind::Float },
            Shape::Void | Shape::Opaque(_) | Shape::Unknown => Type::UNKNOWN,
            _ => self.address_type(),
        }
    }

    /// The same for a function's result. A struct is returned as an address, but is no pointer.
    pub(super) fn result_type(&self, ty: Ty) -> Type {
        if ty.is_aggregate() { Type::UNKNOWN } else { self.machine_type(ty) }
    }

    pub(super) fn promoted(&self, ty: Ty<'a>) -> Ty<'a> {
        match *ty.shape {
            Shape::Integer(machine, Flavor::Plain) if machine.bits >= self.file.target.int_bits => {
                ty.unqualified()
            }
            Shape::Integer(..) | Shape::Bool => self.int(),
            _ => ty.unqualified(),
        }
    }

    /// The type in which two operands meet.
    pub(super) fn common_type(&self, left: Ty<'a>, right: Ty<'a>) -> Ty<'a> {
        let (left, right) = (self.promoted(left), self.promoted(right));
        match (*left.shape, *right.shape) {
            (Shape::Integer(a, _), Shape::Integer(b, _)) => {
                if (a.bits, a.kind == Kind::Unsigned) >= (b.bits, b.kind == Kind::Unsigned) {
                    left
                } else {
                    right
                }
            }
            (Shape::Pointer(to), Shape::Pointer(_)) if matches!(to.shape, Shape::Void) => right,
            (Shape::Float(_) | Shape::Pointer(_), _) => left,
            (_, Shape::Float(_) | Shape::Pointer(_)) => right,
            _ if left.is_same(right) => left,
            _ => Ty::UNKNOWN,
        }
    }
}
