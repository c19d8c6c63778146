//! Values wider than 64 bits, a word at a time: enough for vector moves and for double-width arithmetic.

use sleigh::{Opcode, Varnode};

use super::translate::{Translator, operation};
use super::{Step, Value};
use crate::operation::{Operation, Sign};

const ZERO: Value = word(0);

const fn word(value: u64) -> Value {
    Value::Const { value, bits: 64 }
}

impl Translator<'_> {
    /// The words of a value, least significant first.
    fn pieces(&self, node: Varnode) -> impl Iterator<Item = Varnode> + use<> {
        let big_endian = self.machine.cpu.big_endian;
        (0..node.size).step_by(8).map(move |done| {
            let size = (node.size - done).min(8);
            let offset = match done {
                0 if node.is_constant() => node.offset,
                _ if node.is_constant() => 0,
                _ => node.offset + if big_endian { node.size - done - size } else { done } as u64,
            };
            Varnode::new(node.space, offset, size)
        })
    }

    fn words(&mut self, node: Varnode) -> Vec<Value> {
        self.pieces(node).map(|piece| self.value(piece)).collect()
    }

    /// Where each word of a value lies, when it is in memory at `address`.
    fn addresses(&mut self, address: Varnode, value: Varnode) -> Vec<Value> {
        let address = self.value(address);
        let in_memory = Varnode::new(self.machine.register_space, 0, value.size);
        let offset = |piece: Varnode| Value::Const { value: piece.offset, bits: address.bits() };
        self.pieces(in_memory).map(|piece| self.compute(Operation::Add, address, offset(piece))).collect()
    }

    pub(super) fn store(&mut self, address: Varnode, value: Varnode) {
        for (address, value) in self.addresses(address, value).into_iter().zip(self.words(value)) {
            self.steps.push(Step::Store { address, value });
        }
    }

    pub(super) fn forget(&mut self, output: Varnode) {
        for piece in self.pieces(output) {
            if let Some(to) = self.part(piece) {
                self.steps.push(Step::Unknown { to });
            }
        }
    }

    pub(super) fn wide(&mut self, opcode: Opcode, output: Varnode, inputs: &[Varnode]) {
        let Some(words) = self.evaluate(opcode, output, inputs) else { return self.forget(output) };
        for (piece, from) in self.pieces(output).zip(words.into_iter().chain(std::iter::repeat(ZERO))) {
            if let Some(to) = self.part(piece) {
                self.steps.push(Step::copy(to, from));
            }
        }
    }

    /// The result's words. Those left off the top are zero.
    fn evaluate(&mut self, opcode: Opcode, output: Varnode, inputs: &[Varnode]) -> Option<Vec<Value>> {
        let (&first, &last) = (inputs.first()?, inputs.last()?);
        let count = last.is_constant().then_some(last.offset);
        if [output, first].iter().any(|it| it.size > 8 && it.size % 8 != 0) && opcode != Opcode::Load {
            return None;
        }
        Some(match opcode {
            Opcode::Load => {
                let pieces = self.addresses(last, output).into_iter().zip(self.pieces(output));
                let mut load = |(address, piece): (Value, Varnode)| {
                    let to = self.fresh(piece.size as u8 * 8);
                    self.steps.push(Step::Load { to, address });
                    to.into()
                };
                pieces.map(&mut load).collect()
            }
            Opcode::Copy => self.words(first),
            Opcode::IntZext => {
                self.extensions.extend((first.size <= 8).then_some((output, Sign::Unsigned)));
                self.words(first)
            }
            Opcode::IntSext if first.size <= 8 && output.size == 16 => {
                self.extensions.push((output, Sign::Signed));
                let (to, from) = (self.fresh(64), self.value(first));
                self.steps.push(Step::Convert { to, from, sign: Sign::Signed });
                vec![to.into(), self.compute(Operation::Shr(Sign::Signed), to.into(), word(63))]
            }
            Opcode::SubPiece => self.shift(first, count?.checked_mul(8)?.try_into().ok()?),
            Opcode::IntRight => self.shift(first, count?.try_into().ok()?),
            Opcode::IntLeft => self.shift(first, -i32::try_from(count?).ok()?),
            Opcode::IntAnd | Opcode::IntOr | Opcode::IntXor => {
                let (operation, pairs) =
                    (operation(opcode)?, self.words(first).into_iter().zip(self.words(last)));
                pairs.map(|(left, right)| self.compute(operation, left, right)).collect()
            }
            Opcode::IntMult if output.size == 16 => {
                let (left, right) = (self.words(first)[0], self.words(last)[0]);
                let sign = |node| self.extensions.iter().rfind(|it| it.0 == node).map(|it| it.1);
                let high = match sign(first).filter(|&it| sign(last) == Some(it)) {
                    Some(sign) => self.compute(Operation::MulHigh(sign), left, right),
                    None => self.unknown(64).into(),
                };
                vec![self.compute(Operation::Mul, left, right), high]
            }
            // Compilers divide only a word that they have just extended.
            Opcode::IntDiv | Opcode::IntSDiv | Opcode::IntRem | Opcode::IntSRem => {
                let (left, right) = (self.words(first)[0], self.words(last)[0]);
                vec![self.compute(operation(opcode)?, left, right)]
            }
            _ => return None,
        })
    }

    /// Shifts right, or left by a negative count.
    fn shift(&mut self, value: Varnode, count: i32) -> Vec<Value> {
        let words = self.words(value);
        let at =
            |index: i32| usize::try_from(index).ok().and_then(|it| words.get(it)).copied().unwrap_or(ZERO);
        let (skipped, rest) = (count.div_euclid(64), count.rem_euclid(64) as u64);
        let shifted = (skipped..skipped + words.len() as i32).map(|index| {
            let low = self.compute(Operation::Shr(Sign::Unsigned), at(index), word(rest));
            let high = self.compute(Operation::Shl, at(index + 1), word(64 - rest));
            self.compute(Operation::Or, low, high)
        });
        shifted.collect()
    }
}
