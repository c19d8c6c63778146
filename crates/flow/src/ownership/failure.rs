//! Whether a way out of a function is the one that it takes when it fails.

use weakspot_ir::{Comparison, Kind, Name, Operand, Terminator};

use super::sketch::{Act, Expr, Id, Sketch};
use crate::naming::names_a_failure;

impl Sketch<'_> {
    /// Whether the blocks of `route`, entered from the branch at `fork`, end the function with a failure.
    pub(super) fn fails(&self, fork: u32, route: &[u32]) -> bool {
        let acts = || route.iter().flat_map(|&block| self.acts_from(block, 0)).map(|it| it.1);
        let complains = self
            .acts_from(route[0], 0)
            .any(|(_, act)| matches!(act, Act::Call { name, .. } if names_a_failure(name)));
        let Some(&returned) = route.last().and_then(|&last| self.blocks[last as usize].ending.first()) else {
            return complains;
        };
        let latest = |held: Id| {
            acts()
                .filter_map(|act| {
                    if let Act::Assign { to, from } = *act { (to == held).then_some(from) } else { None }
                })
                .last()
        };
        let returned = latest(returned).unwrap_or(returned);
        match self.get(returned) {
            Expr::Negated | Expr::Operand(Operand::Const(..0)) => true,
            Expr::Operand(Operand::Const(0)) => complains || self.zero_is_failure(),
            Expr::Operand(Operand::Var(_)) => complains || self.was_found_bad(fork, route[0], returned),
            _ => complains || self.name_of(returned).is_some_and(|name| names_a_failure(&name)),
        }
    }

    /// The named constant that an expression is, or the function that gave it.
    fn name_of(&self, id: Id) -> Option<Name> {
        match self.get(id) {
            Expr::Load(address) => self.name_of(address),
            Expr::Operand(Operand::Symbol(symbol)) => Some(self.routine.unit.symbols[symbol.0 as usize].name),
            _ => self.call(id).map(|call| call.0),
        }
    }

    /// The function gives a pointer, or a truth value.
    fn zero_is_failure(&self) -> bool {
        let mut constants = (0..self.blocks.len() as u32).filter_map(|block| match self.terminator(block) {
            Terminator::Return(Some(Operand::Const(value))) => Some(*value),
            _ => None,
        });
        self.routine.function.returns.kind == Kind::Pointer || constants.next_back() == Some(1)
    }

    /// Whether the branch goes to `side` because `status` is negative, or isn't zero.
    fn was_found_bad(&self, fork: u32, side: u32, status: Id) -> bool {
        let Terminator::Branch { test, then, .. } = self.terminator(fork) else { return false };
        let holds = then.0 == side;
        self.blocks[fork as usize].ending[0] == status
            && self.routine.function.returns.kind != Kind::Pointer
            && match test.comparison {
                Comparison::NotEqual | Comparison::Less | Comparison::LessOrEqual => holds,
                Comparison::Equal => holds == matches!(test.right, Operand::Const(..0)),
            }
    }
}
