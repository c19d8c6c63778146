//! What an instruction does, as a short list of steps on values of up to 64 bits.

use crate::operation::{Operation, Sign};

/// A register, or a word of a wider one.
pub(crate) type Cell = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    Cell(Cell),
    /// Lasts for one instruction.
    Temporary(u16),
}

/// `bits` bits of a storage that has `whole`, from bit `shift` up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub storage: Storage,
    pub shift: u8,
    pub bits: u8,
    pub whole: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Const { value: u64, bits: u8 },
    Part(Part),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Copies, extends or truncates.
    Convert {
        to: Part,
        from: Value,
        sign: Sign,
    },
    Compute {
        to: Part,
        operation: Operation,
        left: Value,
        right: Value,
    },
    Unknown {
        to: Part,
    },
    Load {
        to: Part,
        address: Value,
    },
    Store {
        address: Value,
        value: Value,
    },
    Copy {
        target: Part,
        source: Part,
        size: Part,
    },
    /// Repeats `value` over `size` bytes.
    Fill {
        target: Part,
        value: Part,
        size: Part,
    },
    /// The length of a string.
    Length {
        to: Part,
        text: Part,
    },
    /// Goes on at step `to` of this instruction, if `condition` isn't zero.
    Skip {
        condition: Value,
        to: u16,
    },
    /// Targets have the mode in their lowest bit.
    Jump {
        target: Value,
    },
    Call {
        target: Value,
    },
    Return {
        target: Value,
    },
    Trap,
}

impl Part {
    pub fn temporary(index: u16, bits: u8) -> Part {
        Part { storage: Storage::Temporary(index), shift: 0, bits, whole: bits }
    }

    pub fn is_whole(self) -> bool {
        self.bits == self.whole
    }
}

impl Value {
    pub const TRUE: Value = Value::Const { value: 1, bits: 8 };

    pub fn bits(self) -> u8 {
        match self {
            Value::Const { bits, .. } | Value::Part(Part { bits, .. }) => bits,
        }
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Value::Const { value, .. } => Some(value),
            Value::Part(_) => None,
        }
    }
}

impl From<Part> for Value {
    fn from(part: Part) -> Value {
        Value::Part(part)
    }
}

impl Step {
    pub fn copy(to: Part, from: impl Into<Value>) -> Step {
        Step::Convert { to, from: from.into(), sign: Sign::Unsigned }
    }

    pub fn target(mut self) -> Option<Part> {
        self.target_mut().copied()
    }

    pub fn target_mut(&mut self) -> Option<&mut Part> {
        match self {
            Step::Convert { to, .. }
            | Step::Compute { to, .. }
            | Step::Unknown { to }
            | Step::Load { to, .. }
            | Step::Length { to, .. } => Some(to),
            _ => None,
        }
    }

    /// The values that a step of a specification reads. Those that only idioms make are never rewritten.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let inputs = match self {
            Step::Convert { from: only, .. }
            | Step::Load { address: only, .. }
            | Step::Skip { condition: only, .. }
            | Step::Jump { target: only }
            | Step::Return { target: only }
            | Step::Call { target: only } => [Some(only), None],
            Step::Compute { left, right, .. } | Step::Store { address: left, value: right } => {
                [Some(left), Some(right)]
            }
            _ => [None, None],
        };
        inputs.into_iter().flatten()
    }
}
