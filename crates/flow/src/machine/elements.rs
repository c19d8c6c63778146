//! Arrays of a type whose size is out of sight. Their bounds are counted in elements.

use weakspot_ir::{BinaryOp, Op, Operand};
use weakspot_values::{Linear, Sym};

use super::{Buffer, Derivation, Machine, Role, State, Step, Term};

/// What is done first with an element, or with one of its members.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
}

impl Machine<'_> {
    /// Whether the symbol is the size of such a type.
    pub fn is_size_of(&self, symbol: Sym) -> bool {
        matches!(self.op_at(self.meaning(symbol).made_at), Some(Op::SizeOf { .. }))
    }

    /// The `count` in `count * sizeof(T)`.
    pub fn elements_in(&self, size: &Linear) -> Option<Linear> {
        let (&[symbol], 0) = (size.symbols(), size.constant) else { return None };
        let count = match *self.role(symbol) {
            _ if self.is_size_of(symbol) => Linear::from(1),
            Role::Derived { how: Derivation::Binary(BinaryOp::Mul), left, right } => {
                let is_element = |sum: Linear| sum.as_symbol().is_some_and(|it| self.is_size_of(it));
                match [left, right].map(|it| self.sum(it)) {
                    [each, count] | [count, each] if is_element(each) => count,
                    _ => return None,
                }
            }
            _ => return None,
        };
        count.scaled(size.factor_of(symbol).into())
    }

    /// The use that the rest of the block makes of the element whose address is being computed.
    pub fn use_of(&self, mut element: Operand) -> Option<Use> {
        let block = &self.routine().function.blocks[self.site.block as usize];
        for instruction in &block.instructions[self.site.index as usize + 1..] {
            match instruction.op {
                Op::Field { to, base, .. } if base == element => element = Operand::Var(to),
                Op::Store { address, .. } if address == element => return Some(Use::Write),
                Op::Load { address, .. } if address == element => return Some(Use::Read),
                ref op if op.target().map(Operand::Var) == Some(element) => return None,
                _ => {}
            }
        }
        None
    }

    pub(super) fn check_element(
        &mut self,
        state: &mut State,
        element: Operand,
        base: &Term,
        index: &Term,
    ) -> Step {
        let Some(array) = base.sum.as_symbol().filter(|_| index.sum.as_constant().is_none()) else {
            return Ok(());
        };
        let count = self.size_of(state, array).and_then(|size| self.elements_in(&size));
        // What follows a lone struct is its payload.
        if let Some(capacity) = count.filter(|count| count.as_constant() != Some(1))
            && let Some(&object) = self.object(array)
            && let Some(done) = self.use_of(element)
        {
            let (name, storage) = (object.name, Some(object.storage));
            let buffer =
                Buffer { name, storage, is_member: false, capacity, start: index.sum, in_elements: true };
            self.check_index(state, buffer, done == Use::Write)?;
        }
        Ok(())
    }
}
