//! Functions and their control flow.

use crate::{Instruction, Name, Operand, Place, SymbolId, Test, Type};

/// An index into [`Function::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub u32);

/// An index into [`Function::slots`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(pub u32);

/// An index into [`Function::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// `None` for temporaries and registers.
    pub name: Option<Name>,
    pub ty: Type,
}

/// A stack object: an array, a struct, or a scalar whose address is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub name: Name,
    /// In bytes. In machine code, the most that the frame leaves for it.
    pub size: Option<u64>,
}

/// What a parameter's declaration says that it points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    /// Plain `char`.
    Text,
    /// `unsigned char`, `uint8_t` and the like, or `void`.
    Bytes,
    /// A C++ string, which knows its own length.
    String,
    /// Anything else, or no pointer at all.
    Other,
}

impl Pointee {
    /// Whether a length that follows it may be its own.
    pub fn is_buffer(self) -> bool {
        matches!(self, Pointee::Text | Pointee::Bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub var: Var,
    pub pointee: Pointee,
    /// It points to `const`.
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    Jump(BlockId),
    /// `from_macro` marks a test written in a macro's body, which says nothing of what its user expects.
    Branch {
        test: Test,
        then: BlockId,
        otherwise: BlockId,
        from_macro: bool,
    },
    /// Each case is an inclusive range of `value`, read as `ty`.
    Switch {
        value: Operand,
        ty: Type,
        cases: Vec<(i64, i64, BlockId)>,
        default: BlockId,
    },
    /// Control goes on at `main`. `side` is code of another configuration: it starts in the same state, never
    /// rejoins, and is no part of what the function does for its callers.
    Fork {
        main: BlockId,
        side: BlockId,
    },
    Return(Option<Operand>),
    /// Control ends here, or goes somewhere unknown: a trap, a `throw`, a jump that wasn't resolved.
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    /// The terminator's place: the condition, or the `return`.
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: Name,
    /// The symbol whose definition this is.
    pub symbol: SymbolId,
    /// The first and last line, or the first address and the one past the last.
    pub start: Place,
    pub end: Place,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub returns: Type,
    pub variables: Vec<Variable>,
    pub slots: Vec<Slot>,
    /// Control enters at the first.
    pub blocks: Vec<Block>,
    /// Statements or machine instructions that weren't understood.
    pub skipped: u32,
}

impl Function {
    pub fn variable_of(&self, parameter: &Parameter) -> Variable {
        self.variables[parameter.var.0 as usize]
    }

    /// Of those that have one.
    pub fn parameter_names(&self) -> impl Iterator<Item = Name> {
        self.parameters.iter().filter_map(|parameter| self.variable_of(parameter).name)
    }
}

impl Terminator {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + '_ {
        let (cases, last): (&[_], _) = match self {
            Terminator::Jump(to) => (&[], [Some(*to), None]),
            Terminator::Branch { then, otherwise, .. } => (&[], [Some(*then), Some(*otherwise)]),
            Terminator::Fork { main, side } => (&[], [Some(*main), Some(*side)]),
            Terminator::Switch { cases, default, .. } => (cases, [Some(*default), None]),
            Terminator::Return(_) | Terminator::Stop => (&[], [None, None]),
        };
        cases.iter().map(|&(_, _, to)| to).chain(last.into_iter().flatten())
    }

    /// The successors in this configuration: without a fork's side.
    pub fn continuations(&self) -> impl Iterator<Item = BlockId> + '_ {
        self.successors().take(if let Terminator::Fork { .. } = self { 1 } else { usize::MAX })
    }

    pub fn successors_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Terminator::Jump(to) => visit(to),
            Terminator::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(visit),
            Terminator::Fork { main, side } => [main, side].into_iter().for_each(visit),
            Terminator::Switch { cases, default, .. } => {
                cases.iter_mut().map(|case| &mut case.2).chain([default]).for_each(visit)
            }
            Terminator::Return(_) | Terminator::Stop => {}
        }
    }

    /// The operands that this reads.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        let operands = match *self {
            Terminator::Branch { test, .. } => [Some(test.left), Some(test.right)],
            Terminator::Switch { value, .. } | Terminator::Return(Some(value)) => [Some(value), None],
            Terminator::Jump(_) | Terminator::Fork { .. } | Terminator::Return(None) | Terminator::Stop => {
                [None, None]
            }
        };
        operands.into_iter().flatten()
    }

    pub fn operands_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Terminator::Branch { test, .. } => [&mut test.left, &mut test.right].into_iter().for_each(visit),
            Terminator::Switch { value, .. } | Terminator::Return(Some(value)) => visit(value),
            Terminator::Jump(_) | Terminator::Fork { .. } | Terminator::Return(None) | Terminator::Stop => {}
        }
    }
}
