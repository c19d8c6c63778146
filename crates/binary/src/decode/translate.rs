//! P-code to steps.

use sleigh::{LabelId, Opcode, PcodeSink, Varnode};

use super::machine::{Machine, Span, UserOperation};
use super::{Part, Step, Storage, Value};
use crate::operation::Sign::{Signed, Unsigned};
use crate::operation::{Operation, Sign, mask};

const END: u16 = u16::MAX;

pub(super) struct Translator<'a> {
    pub machine: &'a Machine,
    /// The address after the instruction and its delay slot.
    next: u64,
    /// The mode at the target of a direct branch.
    mode: u64,
    delayed: bool,
    pub steps: Vec<Step>,
    /// What each temporary stands for: bytes of the lifter's own space, or a scratch register.
    temporaries: Vec<(bool, Span)>,
    /// The step that each label stands at. Until the end, a skip holds its label's number.
    labels: Vec<(u16, u16)>,
    /// The wide values that are extensions of a word, for finding the upper half of their product.
    pub extensions: Vec<(Varnode, Sign)>,
}

impl<'a> Translator<'a> {
    pub fn new(machine: &'a Machine, next: u64, mode: u64, delayed: bool) -> Self {
        let (steps, temporaries) = (Vec::with_capacity(16), Vec::with_capacity(16));
        Translator {
            machine,
            next,
            mode,
            delayed,
            steps,
            temporaries,
            labels: Vec::new(),
            extensions: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Vec<Step> {
        let end = self.steps.len() as u16;
        for step in &mut self.steps {
            if let Step::Skip { to, .. } = step {
                *to = self.labels.iter().find(|label| label.0 == *to).map_or(end, |label| label.1);
            }
        }
        self.steps
    }

    pub fn fresh(&mut self, bits: u8) -> Part {
        self.temporaries.push((false, Span { start: u64::MAX, size: 0, scratch: true }));
        Part::temporary(self.temporaries.len() as u16 - 1, bits)
    }

    /// The storage of up to eight bytes. `None` when they straddle two.
    pub fn part(&mut self, node: Varnode) -> Option<Part> {
        let machine = self.machine;
        let register = node.space == machine.register_space;
        let mut span = Span { start: node.offset, size: node.size as u8, scratch: true };
        if register {
            let cell = *machine.cell_at.get(&node.offset)?;
            span = machine.cells[usize::from(cell)];
            if !span.scratch {
                return machine.part(Storage::Cell(cell), span, node.offset, node.size);
            }
        }
        let holds = |&(kind, it): &(bool, Span)| {
            kind == register && node.offset.wrapping_sub(it.start) < it.size.into()
        };
        let index = self.temporaries.iter().position(holds).unwrap_or_else(|| {
            self.temporaries.push((register, span));
            self.temporaries.len() - 1
        });
        machine.part(Storage::Temporary(index as u16), self.temporaries[index].1, node.offset, node.size)
    }

    pub fn value(&mut self, node: Varnode) -> Value {
        let bits = node.size.min(8) as u8 * 8;
        if node.is_constant() {
            return Value::Const { value: node.offset & mask(bits), bits };
        }
        self.part(node).unwrap_or_else(|| self.unknown(bits)).into()
    }

    pub fn unknown(&mut self, bits: u8) -> Part {
        let to = self.fresh(bits);
        self.steps.push(Step::Unknown { to });
        to
    }

    pub fn compute(&mut self, operation: Operation, left: Value, right: Value) -> Value {
        let to = self.fresh(operation.result_bits(left.bits()));
        self.steps.push(Step::Compute { to, operation, left, right });
        to.into()
    }

    fn negate(&mut self, condition: Value) -> Value {
        self.compute(Operation::Equal, condition, Value::Const { value: 0, bits: condition.bits() })
    }

    fn direct(&self, target: Varnode) -> Value {
        let bits = self.machine.cpu.bits;
        Value::Const { value: target.offset & mask(bits) | self.mode, bits }
    }

    fn transfer(&mut self, opcode: Opcode, inputs: &[Varnode]) {
        let to_next = inputs[0].offset & mask(self.machine.cpu.bits) == self.next;
        let step = match opcode {
            Opcode::Branch if to_next => Step::Skip { condition: Value::TRUE, to: END },
            Opcode::Branch => Step::Jump { target: self.direct(inputs[0]) },
            Opcode::CBranch if to_next => Step::Skip { condition: self.value(inputs[1]), to: END },
            Opcode::CBranch => {
                let condition = self.value(inputs[1]);
                let (condition, label) = (self.negate(condition), END - 1 - self.labels.len() as u16);
                self.steps.push(Step::Skip { condition, to: label });
                self.labels.push((label, self.steps.len() as u16 + 1));
                Step::Jump { target: self.direct(inputs[0]) }
            }
            // This is how MIPS code learns its own address.
            Opcode::Call if to_next && self.delayed => return,
            Opcode::Call | Opcode::CallInd => {
                // Only the return reads a pushed return address, and its target is never followed.
                self.steps.pop_if(|it| !self.delayed && matches!(it, Step::Store { .. }));
                let target =
                    if opcode == Opcode::Call { self.direct(inputs[0]) } else { self.value(inputs[0]) };
                Step::Call { target }
            }
            Opcode::BranchInd => Step::Jump { target: self.value(inputs[0]) },
            _ => Step::Return { target: self.value(inputs[0]) },
        };
        self.steps.push(step);
    }

    /// An operation whose operands and result are words or less.
    fn narrow(&mut self, opcode: Opcode, to: Part, inputs: &[Varnode]) -> Step {
        let Some(&last) = inputs.last() else { return Step::Unknown { to } };
        if opcode == Opcode::Load {
            return Step::Load { to, address: self.value(last) };
        }
        let (left, right) = (self.value(inputs[0]), self.value(last));
        let constant = |value: u64| Value::Const { value: value & mask(left.bits()), bits: left.bits() };
        let (operation, left, right) = match opcode {
            Opcode::Copy | Opcode::IntZext => return Step::copy(to, left),
            Opcode::IntSext => return Step::Convert { to, from: left, sign: Signed },
            Opcode::SubPiece if last.offset == 0 => return Step::copy(to, left),
            Opcode::SubPiece => {
                return Step::copy(
                    to,
                    self.compute(Operation::Shr(Unsigned), left, constant(last.offset * 8)),
                );
            }
            Opcode::Int2Comp => (Operation::Sub, constant(0), left),
            Opcode::IntNegate => (Operation::Xor, left, constant(u64::MAX)),
            Opcode::BoolNegate => (Operation::Equal, left, constant(0)),
            _ => match operation(opcode) {
                Some(operation) => (operation, left, right),
                None => return Step::Unknown { to },
            },
        };
        if operation.result_bits(left.bits()) == to.bits {
            return Step::Compute { to, operation, left, right };
        }
        Step::copy(to, self.compute(operation, left, right))
    }
}

pub(super) fn operation(opcode: Opcode) -> Option<Operation> {
    Some(match opcode {
        Opcode::IntAdd => Operation::Add,
        Opcode::IntSub => Operation::Sub,
        Opcode::IntMult => Operation::Mul,
        Opcode::IntDiv => Operation::Div(Unsigned),
        Opcode::IntSDiv => Operation::Div(Signed),
        Opcode::IntRem => Operation::Rem(Unsigned),
        Opcode::IntSRem => Operation::Rem(Signed),
        Opcode::IntAnd | Opcode::BoolAnd => Operation::And,
        Opcode::IntOr | Opcode::BoolOr => Operation::Or,
        Opcode::IntXor | Opcode::BoolXor => Operation::Xor,
        Opcode::IntLeft => Operation::Shl,
        Opcode::IntRight => Operation::Shr(Unsigned),
        Opcode::IntSRight => Operation::Shr(Signed),
        Opcode::IntEqual => Operation::Equal,
        Opcode::IntNotEqual => Operation::NotEqual,
        Opcode::IntLess => Operation::Less(Unsigned),
        Opcode::IntSLess => Operation::Less(Signed),
        Opcode::IntLessEqual => Operation::LessOrEqual(Unsigned),
        Opcode::IntSLessEqual => Operation::LessOrEqual(Signed),
        Opcode::IntCarry => Operation::Carry(Unsigned),
        Opcode::IntSCarry => Operation::Carry(Signed),
        Opcode::IntSBorrow => Operation::Borrow,
        Opcode::LzCount => Operation::LeadingZeros,
        _ => return None,
    })
}

impl PcodeSink for Translator<'_> {
    fn op(&mut self, opcode: Opcode, output: Option<Varnode>, inputs: &[Varnode]) {
        use Opcode::*;
        if opcode == CallOther {
            match self.machine.user_operations.get(inputs[0].offset as usize) {
                Some(UserOperation::Trap) => self.steps.push(Step::Trap),
                Some(UserOperation::SystemCall) => {
                    self.steps.push(Step::Unknown { to: self.machine.results[0] })
                }
                _ => output.into_iter().for_each(|output| self.forget(output)),
            }
        } else if matches!(opcode, Branch | CBranch | BranchInd | Call | CallInd | Return) {
            self.transfer(opcode, inputs);
        } else if matches!(opcode, Load | Store)
            && inputs[0].offset == usize::from(self.machine.register_space) as u64
        {
            let lane = |size| Varnode::new(self.machine.register_space, inputs[1].offset, size);
            match output {
                Some(output) if inputs[1].is_constant() => self.op(Copy, Some(output), &[lane(output.size)]),
                Some(output) => self.forget(output),
                None if inputs[1].is_constant() => self.op(Copy, Some(lane(inputs[2].size)), &inputs[2..]),
                None => {}
            }
        } else if opcode == Store {
            self.store(inputs[1], inputs[2]);
        } else if let Some(output) = output {
            if output.size > 8 || inputs.iter().any(|input| input.size > 8) {
                self.wide(opcode, output, inputs);
            } else if let Some(to) = self.part(output) {
                let step = self.narrow(opcode, to, inputs);
                self.steps.push(step);
            }
        }
    }

    fn label(&mut self, label: LabelId) {
        self.labels.push((label.index() as u16, self.steps.len() as u16));
    }

    fn branch_label(&mut self, _: Opcode, label: LabelId, condition: Option<Varnode>) {
        let condition = condition.map_or(Value::TRUE, |it| self.value(it));
        self.steps.push(Step::Skip { condition, to: label.index() as u16 });
    }
}
