//! The form in which source and machine code meet: units of functions, made of three-address instructions.
//!
//! Variables are mutable and never have an address; what has one is a [`Slot`] or a [`Symbol`]. A value is a
//! bit pattern, and each instruction says how it reads it. Pointers are integers.

mod finding;
mod function;
mod instruction;
mod place;
mod print;
mod unit;

pub use finding::{Confidence, Evidence, Finding, Location, Rule, Severity, Step};
pub use function::{Block, BlockId, Function, Parameter, Pointee, Slot, SlotId, Terminator, Var, Variable};
pub use instruction::{Argument, BinaryOp, Call, Comparison, Instruction, Kind, Op, Operand, Test, Type};
pub use place::Place;
pub use unit::{Data, Definition, Initial, Linkage, Origin, Symbol, SymbolId, Unit};

/// An interned string: copied, compared and hashed in constant time.
pub type Name = ustr::Ustr;
