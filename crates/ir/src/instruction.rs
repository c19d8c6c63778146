//! Instructions, their operands and their types.

use crate::{Name, Place, SlotId, SymbolId, Var};

/// How a bit pattern is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Signed,
    Unsigned,
    Pointer,
    /// Floating point: its value is not followed.
    Float,
    /// A machine word, or an undeclared type: an integer of either sign, or a pointer.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// At most 64, or 0 when the width is unknown. Arithmetic of unknown width never wraps.
    pub bits: u8,
    pub kind: Kind,
}

impl Type {
    pub const UNKNOWN: Type = Type { bits: 0, kind: Kind::Unknown };

    pub const fn signed(bits: u8) -> Type {
        Type { bits, kind: Kind::Signed }
    }

    pub const fn unsigned(bits: u8) -> Type {
        Type { bits, kind: Kind::Unsigned }
    }

    pub const fn pointer(bits: u8) -> Type {
        Type { bits, kind: Kind::Pointer }
    }

    pub const fn word(bits: u8) -> Type {
        Type { bits, kind: Kind::Unknown }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Var(Var),
    /// Only the low bits that the instruction's type covers matter. The null pointer is 0.
    Const(i64),
    /// The address of a stack object.
    Slot(SlotId),
    /// The address of a global, a string literal or a function.
    Symbol(SymbolId),
}

/// `Div`, `Rem` and `Shr` are signed when the instruction's type is. `-x` is `0 - x`, and `~x` is `x ^ -1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

/// `a > b` is `b < a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

/// A comparison of two operands, both read as `ty`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub comparison: Comparison,
    pub ty: Type,
    pub left: Operand,
    pub right: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub value: Operand,
    /// After conversion to the parameter's type, where there is a prototype.
    pub ty: Type,
    /// It points to `const`, by its own type or by the prototype, so the callee only reads through it.
    pub read_only: bool,
}

/// A call. A method is named `Class::method` and takes the object's address first; `new` and `delete` are
/// calls to `operator new`, `operator new[]`, `operator delete` and `operator delete[]`. A struct passed by
/// value is the address of a copy, and one returned by value is the address of its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub to: Option<Var>,
    pub returns: Type,
    /// A symbol, or a variable for a call through a pointer.
    pub callee: Operand,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    Copy {
        to: Var,
        from: Operand,
    },
    /// Both operands are read as `ty`, and the result wraps to it.
    Binary {
        to: Var,
        op: BinaryOp,
        ty: Type,
        left: Operand,
        right: Operand,
    },
    /// 1 when the test holds, else 0.
    Compare {
        to: Var,
        test: Test,
    },
    /// Reads `from` as `source`, so a signed source extends its sign, and wraps it to `target`.
    /// `explicit` is a cast that the programmer wrote.
    Convert {
        to: Var,
        from: Operand,
        source: Type,
        target: Type,
        explicit: bool,
    },
    /// `base + index * stride`, with `index` read as `index_type`. The stride is 0 when it is unknown.
    Offset {
        to: Var,
        base: Operand,
        index: Operand,
        index_type: Type,
        stride: u32,
    },
    /// `(left - right) / stride`, for two pointers. The stride is 0 when it is unknown.
    Distance {
        to: Var,
        left: Operand,
        right: Operand,
        stride: u32,
    },
    /// The address of a member. `offset` is `None` when the layout is unknown. `extent` is the size in bytes
    /// of a member that is an array with bounds of its own, which a trailing `[]`, `[0]` or `[1]` is not.
    Field {
        to: Var,
        base: Operand,
        name: Name,
        offset: Option<u32>,
        extent: Option<u32>,
    },
    /// An access to element `index` of a declared array whose size in bytes is unknown.
    CheckIndex {
        index: Operand,
        index_type: Type,
        count: u32,
        array: Name,
        write: bool,
    },
    /// The size of an undeclared type: positive, and the same for the same name.
    SizeOf {
        to: Var,
        name: Name,
    },
    Load {
        to: Var,
        address: Operand,
        ty: Type,
        volatile: bool,
    },
    Store {
        address: Operand,
        value: Operand,
        ty: Type,
    },
    /// A struct assignment, an initialiser or a block move. `size` is in bytes.
    CopyBytes {
        target: Operand,
        source: Operand,
        size: Operand,
    },
    /// Sets `size` bytes to the low byte of `value`.
    FillBytes {
        target: Operand,
        value: Operand,
        size: Operand,
    },
    Call(Box<Call>),
    /// A declaration without an initialiser. A variable that is neither declared nor set is merely unknown.
    Declare {
        var: Var,
    },
    /// The slot's life starts, with no value. `size` is the byte size of a variable-length array.
    /// A slot that is never declared has unknown contents.
    DeclareSlot {
        slot: SlotId,
        size: Option<Operand>,
    },
    /// A value that the front end can't express.
    Unknown {
        to: Var,
        ty: Type,
    },
    /// Code that wasn't understood had this pointer: it may have written through it, freed it or kept it.
    Clobber {
        address: Operand,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    /// The whole expression, such as `a[i]` or the call with its arguments.
    pub place: Place,
}

// Each list is written once, for shared and for mutable access.
macro_rules! target {
    ($op:ident, $as_ref:ident) => {
        match $op {
            Op::Copy { to, .. }
            | Op::Binary { to, .. }
            | Op::Compare { to, .. }
            | Op::Convert { to, .. }
            | Op::Offset { to, .. }
            | Op::Distance { to, .. }
            | Op::Field { to, .. }
            | Op::SizeOf { to, .. }
            | Op::Load { to, .. }
            | Op::Declare { var: to }
            | Op::Unknown { to, .. } => Some(to),
            Op::Call(call) => call.to.$as_ref(),
            Op::CheckIndex { .. }
            | Op::Store { .. }
            | Op::CopyBytes { .. }
            | Op::FillBytes { .. }
            | Op::DeclareSlot { .. }
            | Op::Clobber { .. } => None,
        }
    };
}

macro_rules! operands {
    ($op:ident, $visit:ident $(, $mutable:tt)?) => {
        match $op {
            Op::Copy { from: only, .. }
            | Op::Convert { from: only, .. }
            | Op::Field { base: only, .. }
            | Op::CheckIndex { index: only, .. }
            | Op::Load { address: only, .. }
            | Op::DeclareSlot { size: Some(only), .. }
            | Op::Clobber { address: only } => $visit(only),
            Op::Binary { left, right, .. }
            | Op::Compare { test: Test { left, right, .. }, .. }
            | Op::Offset { base: left, index: right, .. }
            | Op::Distance { left, right, .. }
            | Op::Store { address: left, value: right, .. } => [left, right].into_iter().for_each($visit),
            Op::CopyBytes { target, source: value, size } | Op::FillBytes { target, value, size } => {
                [target, value, size].into_iter().for_each($visit)
            }
            Op::Call(call) => {
                $visit(&$($mutable)? call.callee);
                for argument in &$($mutable)? call.arguments {
                    $visit(&$($mutable)? argument.value);
                }
            }
            Op::SizeOf { .. } | Op::Declare { .. } | Op::DeclareSlot { size: None, .. } | Op::Unknown { .. } => {}
        }
    };
}

impl Op {
    /// The variable that this writes.
    pub fn target(&self) -> Option<Var> {
        target!(self, as_ref).copied()
    }

    pub fn target_mut(&mut self) -> Option<&mut Var> {
        target!(self, as_mut)
    }

    /// Visits every operand that this reads.
    pub fn operands(&self, mut visit: impl FnMut(&Operand)) {
        operands!(self, visit)
    }

    pub fn operands_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        operands!(self, visit, mut)
    }
}
