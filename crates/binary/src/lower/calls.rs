//! Calls, and the other steps that touch memory.

use weakspot_ir::{Argument, Call, Op, Operand, Type};

use super::Lowering;
use super::values::binary_op;
use crate::catalog::Target;
use crate::graph::{CallSite, Effect, Id, Node};
use crate::infer::{self, Root};
use crate::library::Routine;
use crate::operation::Operation;

impl Lowering<'_> {
    pub(super) fn effect(&mut self, effect: Effect) {
        let op = match effect {
            Effect::Read(id) => return self.read(id),
            Effect::Call(call) => return self.call(&self.graph.calls[call as usize]),
            Effect::Nothing => return,
            Effect::Store { address, value } => Op::Store {
                address: self.operand(address),
                value: self.operand(value),
                ty: Type::word(self.graph.bits(value)),
            },
            Effect::Copy { target, source, size } => Op::CopyBytes {
                target: self.operand(target),
                source: self.operand(source),
                size: self.operand(size),
            },
            Effect::Fill { target, value, size } => {
                let (bits, constant) = (self.graph.bits(value), self.graph.constant(value));
                let repeats =
                    |it: u64| it.to_le_bytes()[..usize::from(bits / 8)].iter().all(|&byte| byte == it as u8);
                let value = if constant.is_none_or(repeats) { self.operand(value) } else { self.unknown(8) };
                Op::FillBytes { target: self.operand(target), value, size: self.operand(size) }
            }
        };
        self.emit(op);
    }

    fn read(&mut self, id: Id) {
        let done = self.computed[id.index()].is_some_and(|it| it.1 == self.block);
        if done || self.demand.of(id) == 0 {
            return;
        }
        let ty = Type::word(self.graph.bits(id));
        let op = match self.graph.node(id) {
            Node::Load { address, .. } => {
                let is_device = |it: u64| {
                    it >= 0x4000_0000 && self.image.imports.is_empty() && !self.image.is_address(it)
                };
                let volatile = self.graph.constant(address).is_some_and(is_device);
                Op::Load { address: self.operand(address), to: self.define(id), ty, volatile }
            }
            Node::Length { text, .. } => {
                let callee = Operand::Symbol(self.program.symbols.external("strlen".into()));
                let arguments = vec![Argument { value: self.operand(text), ty, read_only: true }];
                Op::Call(Box::new(Call { to: Some(self.define(id)), returns: ty, callee, arguments }))
            }
            _ => return,
        };
        self.emit(op);
    }

    fn call(&mut self, call: &CallSite) {
        let signatures = self.program.signatures;
        let (target, passed) = (signatures.target(self.graph, call), signatures.arguments(self.graph, call));
        let arguments: Vec<_> =
            (0..passed.len()).map(|index| self.argument(&passed, index, target)).collect();
        if let Some(Target::Routine(Routine::Arithmetic(operations))) = target {
            return self.helper(call, operations, &arguments);
        }
        let [first, second] = call.results;
        let (callee, returns) = (self.operand(call.target), Type::word(self.width(first)));
        let to = (self.demand.of(first) > 0).then(|| self.define(first));
        self.emit(Op::Call(Box::new(Call { to, returns, callee, arguments })));
        self.forget(second);
    }

    fn forget(&mut self, result: Id) {
        if self.demand.of(result) > 0 {
            let op = Op::Unknown { to: self.define(result), ty: Type::word(self.width(result)) };
            self.emit(op);
        }
    }

    fn helper(&mut self, call: &CallSite, operations: &[Operation], arguments: &[Argument]) {
        for (index, result) in call.results.into_iter().enumerate() {
            match operations
                .get(index)
                .and_then(|&it| binary_op(it, 32))
                .filter(|_| self.demand.of(result) > 0)
            {
                Some((op, ty)) => {
                    let to = self.define(result);
                    self.emit(Op::Binary { to, op, ty, left: arguments[0].value, right: arguments[1].value });
                }
                None => self.forget(result),
            }
        }
    }

    fn argument(&mut self, all: &[infer::Argument], index: usize, target: Option<Target>) -> Argument {
        let infer::Argument { value, bits } = all[index];
        let ty = Type::word(if bits == 0 { self.image.cpu.bits } else { bits.max(32) });
        let value = match value {
            _ if bits == 0 => Operand::Const(0),
            Some(value) => self.operand_near(value, self.end_of_previous(value, index, target), false),
            None => self.unknown(bits),
        };
        Argument { value, ty, read_only: false }
    }

    /// An address that the callee does nothing through is the end of the object before, if one ends there.
    fn end_of_previous(&self, value: Id, index: usize, target: Option<Target>) -> Option<i64> {
        let (Target::Function(callee), (root, at)) = (target?, Root::of(self.graph, self.image, value)?)
        else {
            return None;
        };
        let position = self.program.signatures.positions(callee, 0).nth(index).filter(|_| index > 0)?;
        let is_end = root == Root::Frame || !self.image.is_constant(at as u64);
        (is_end && self.program.objects.footprints.of(callee, position).is_nothing())
            .then_some(at.wrapping_sub(1))
    }
}
