//! Another form of inline `memcpy` or `memset`: the whole words, then a tail for each low bit of the size.
//!
//! Every part becomes the whole move, at one place. That is exact, since making the move twice changes nothing.

use super::{Effect, Ending, Graph, Id, Node};
use crate::operation::Operation::{Add, And, Shl, Shr, Sub};

/// How many blocks after the move of whole words its tails may be.
const FARTHEST: usize = 24;

impl Graph {
    /// What a value is a conversion of, or with `rounded` a rounding too.
    fn stripped(&self, mut id: Id, rounded: bool) -> Id {
        for _ in 0..6 {
            id = match self.node(id) {
                Node::Convert(_, from) => from,
                Node::Binary(Shl | Shr(_) | And, from, by) if rounded && self.constant(by).is_some() => from,
                _ => break,
            };
        }
        id
    }

    /// The operands of the tests in the blocks from `block` on.
    fn tested(&self, block: usize) -> impl Iterator<Item = Id> {
        let operands = self.blocks[block..].iter().take(FARTHEST).filter_map(|it| match it.ending {
            Ending::Branch(test) if let Node::Binary(_, left, right) = self.node(test) => Some([left, right]),
            _ => None,
        });
        operands.flatten()
    }

    /// The move that a loop makes, of which this store of a word is the body.
    fn looped_move(&mut self, block: usize, address: Id, value: Id) -> Option<Effect> {
        let (Node::Load { address: source, .. }, 64) = (self.node(value), self.bits(value)) else {
            return None;
        };
        let Node::Binary(Add, left, right) = self.node(address) else { return None };
        let is_offset = |&id: &Id| {
            let phi = self.phi_of(self.stripped(id, false));
            phi.is_some_and(|it| it.block as usize == block && self.constant(it.inputs[0]) == Some(0))
        };
        let offset = [left, right].into_iter().find(is_offset)?;
        let size = self
            .tested(block)
            .take(2)
            .find(|&it| self.constant(it).is_none() && self.possible(it) & 7 == 0)?;
        let (target, source) = (self.binary(Sub, address, offset), self.binary(Sub, source, offset));
        (!matches!(self.node(source), Node::Binary(Sub, ..))).then_some(Effect::Copy { target, source, size })
    }

    /// Whether an address is counted from a pointer that is `target` when there are no whole words.
    fn is_tail(&self, address: Id, target: Id) -> bool {
        let is_cursor = |id| self.phi_of(id).is_some_and(|it| it.inputs.contains(&target));
        match self.node(address) {
            Node::Binary(Add, left, right) => is_cursor(left) || is_cursor(right),
            _ => is_cursor(address),
        }
    }

    fn join_tail(&mut self, block: usize, at: usize) -> Option<()> {
        let (place, mut effect) = self.effects[at];
        if let Effect::Store { address, value } = effect {
            effect = self.looped_move(block, address, value)?;
        }
        let (Effect::Copy { target, size, .. } | Effect::Fill { target, size, .. }) = &mut effect else {
            return None;
        };
        let (target, count) = (*target, self.stripped(*size, true));
        let is_low_bit = |id| match self.constant_operand(id, And) {
            Some((from, 2 | 4)) => self.stripped(from, false) == count,
            _ => false,
        };
        (self.possible(*size) & 3 == 0 && self.tested(block).any(is_low_bit)).then_some(())?;
        *size = self.resize(count, self.bits(target));
        self.effects[at].1 = effect;
        let end = self.blocks[(block + FARTHEST).min(self.blocks.len() - 1)].effects.end as usize;
        for later in at + 1..end {
            if let Effect::Store { address, value } = self.effects[later].1
                && self.bits(value) < 64
                && self.is_tail(address, target)
            {
                self.effects[later] = (place, effect);
            }
        }
        Some(())
    }

    pub(super) fn join_tails(&mut self) {
        for block in 0..self.blocks.len() {
            for at in self.blocks[block].effects.clone() {
                self.join_tail(block, at as usize);
            }
        }
    }
}
