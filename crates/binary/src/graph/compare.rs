//! Turns flags back into the comparisons that set them.

use super::{Graph, Id, Node};
use crate::operation::Operation::{self, *};
use crate::operation::Sign::{self, Signed, Unsigned};
use crate::operation::{FLAG, mask};

impl Graph {
    fn is_flag(&self, id: Id) -> bool {
        self.bits(id) == FLAG && self.possible(id) <= 1
    }

    /// Two operands at the narrower width that both are extended from, in this way.
    pub(super) fn narrow_pair(&mut self, sign: Sign, left: Id, right: Id) -> Option<(Id, Id)> {
        let extended = [left, right].into_iter().filter_map(|it| self.extension(it));
        let width = extended.map(|(_, from)| self.bits(from)).max()?;
        let fits = |id| match (self.constant(id), self.extension(id)) {
            (Some(value), _) => sign.convert(value, width, self.bits(id)) == value,
            (_, Some((how, _))) => how == sign || how == Unsigned && self.possible(id) < 1 << (width - 1),
            _ => false,
        };
        (fits(left) && fits(right)).then(|| (self.resize(left, width), self.resize(right, width)))
    }

    fn negate(&mut self, flag: Id) -> Option<Id> {
        let Node::Binary(operation, left, right) = self.node(flag) else { return None };
        Some(match operation {
            Equal if self.is_flag(left) && self.constant(right) == Some(0) => left,
            Equal => self.plain(NotEqual, left, right),
            And | Or if self.is_flag(left) && self.is_flag(right) => {
                let opposite = |graph: &mut Graph| {
                    let (left, right) =
                        (graph.with_constant(Equal, left, 0), graph.with_constant(Equal, right, 0));
                    Some(graph.binary(if operation == And { Or } else { And }, left, right))
                };
                return self.simplify(8, opposite);
            }
            NotEqual => self.plain(Equal, left, right),
            Less(sign) => self.plain(LessOrEqual(sign), right, left),
            LessOrEqual(sign) => self.plain(Less(sign), right, left),
            _ => return None,
        })
    }

    pub(super) fn equality(&mut self, equal: bool, left: Id, right: Id) -> Option<Id> {
        let operation = if equal { Equal } else { NotEqual };
        let constant = self.constant(right);
        if left == right || constant.is_some_and(|it| it & !self.possible(left) != 0) {
            return Some(self.number(u64::from(equal == (left == right)), FLAG));
        }
        if let Some(value) = constant.filter(|_| self.is_flag(left)) {
            return if equal == (value == 1) {
                Some(left)
            } else {
                self.negate(left).or_else(|| self.through_phis(operation, left, right))
            };
        }
        if let Some((a, b)) =
            self.narrow_pair(Unsigned, left, right).or_else(|| self.narrow_pair(Signed, left, right))
        {
            return Some(self.binary(operation, a, b));
        }
        if self.is_flag(left) && self.is_flag(right) {
            return self
                .sign_against_overflow(equal, left, right)
                .or_else(|| self.through_phis(operation, left, right));
        }
        constant?;
        match self.node(left) {
            Node::Binary(Add, value, term) if self.constant(term).is_some() => {
                let rest = self.binary(Sub, right, term);
                Some(self.binary(operation, value, rest))
            }
            Node::Binary(Sub, minuend, subtrahend) => {
                let moved = self.binary(Add, subtrahend, right);
                Some(self.binary(operation, minuend, moved))
            }
            Node::Binary(Xor, a, b) if constant == Some(0) => Some(self.binary(operation, a, b)),
            _ => None,
        }
    }

    /// After a subtraction, the sign differs from the overflow when the first operand was the less.
    fn sign_against_overflow(&mut self, equal: bool, left: Id, right: Id) -> Option<Id> {
        [(left, right), (right, left)].into_iter().find_map(|(sign, overflow)| {
            let Node::Binary(Borrow, a, b) = self.node(overflow) else { return None };
            let difference = self.binary(Sub, a, b);
            (sign == self.with_constant(Less(Signed), difference, 0)).then(|| {
                if equal { self.binary(LessOrEqual(Signed), b, a) } else { self.binary(Less(Signed), a, b) }
            })
        })
    }

    pub(super) fn order(&mut self, operation: Operation, left: Id, right: Id) -> Option<Id> {
        let (Less(sign) | LessOrEqual(sign)) = operation else { return None };
        let strict = operation == Less(sign);
        let with = |sign| if strict { Less(sign) } else { LessOrEqual(sign) };
        if left == right {
            return Some(self.number(u64::from(!strict), FLAG));
        }
        if let Some((a, b)) = self.narrow_pair(Unsigned, left, right) {
            return Some(self.binary(with(Unsigned), a, b));
        }
        if let Some((a, b)) = self.narrow_pair(Signed, left, right) {
            return Some(self.binary(operation, a, b));
        }
        // A CPU without flags tests for equality by asking whether a difference is below one.
        let differs = |id| self.possible(id) == 1 || matches!(self.node(id), Node::Binary(Xor | Sub, ..));
        match (sign, strict, self.constant(left), self.constant(right)) {
            (Unsigned, true, _, Some(0)) => Some(self.number(0, FLAG)),
            (Unsigned, false, Some(0), _) => Some(self.number(1, FLAG)),
            (Unsigned, true, _, Some(1)) | (Unsigned, false, _, Some(0)) if differs(left) => {
                Some(self.with_constant(Equal, left, 0))
            }
            (Unsigned, true, Some(0), _) | (Unsigned, false, Some(1), _) if differs(right) => {
                Some(self.with_constant(NotEqual, right, 0))
            }
            (Signed, true, _, Some(0)) if self.is_non_negative(left) => Some(self.number(0, FLAG)),
            _ => None,
        }
    }

    pub(super) fn overflow(&mut self, operation: Operation, left: Id, right: Id) -> Option<Id> {
        let bits = self.bits(left);
        Some(match (operation, self.constant(right)) {
            (_, Some(0)) => self.number(0, FLAG),
            (Borrow, _) if left == right => self.number(0, FLAG),
            (Carry(sign), Some(value)) if value != 1 << (bits - 1) => {
                let opposite = self.number(value.wrapping_neg(), bits);
                if sign == Signed {
                    self.binary(Borrow, left, opposite)
                } else {
                    self.binary(LessOrEqual(sign), opposite, left)
                }
            }
            (Carry(Unsigned), _) => {
                let room = self.with_constant(Xor, left, mask(bits));
                self.binary(Less(Unsigned), room, right)
            }
            _ => return None,
        })
    }

    /// `a < b || a == b` and `a <= b && a != b`, and truth values that were widened before being combined.
    pub(super) fn logic(&mut self, operation: Operation, left: Id, right: Id) -> Option<Id> {
        if self.possible(left) | self.possible(right) > 1 {
            return None;
        }
        if self.bits(left) != FLAG {
            let (a, b) = (self.resize(left, FLAG), self.resize(right, FLAG));
            let combined = self.binary(operation, a, b);
            return Some(self.resize(combined, self.bits(left)));
        }
        let merged = [(left, right), (right, left)].into_iter().find_map(|(order, equality)| {
            let (wanted, merged, a, b) = match (operation, self.node(order)) {
                (Or, Node::Binary(Less(sign), a, b)) => (Equal, LessOrEqual(sign), a, b),
                (And, Node::Binary(LessOrEqual(sign), a, b)) => (NotEqual, Less(sign), a, b),
                _ => return None,
            };
            let mut tests_difference = |a, b| {
                let difference = self.binary(Sub, a, b);
                equality == self.with_constant(wanted, difference, 0)
            };
            (tests_difference(a, b) || tests_difference(b, a) || equality == self.binary(wanted, a, b))
                .then(|| self.binary(merged, a, b))
        });
        merged.or_else(|| self.through_phis(operation, left, right))
    }

    /// Combines flags on each way into a block, where one comparison set them all.
    fn through_phis(&mut self, operation: Operation, left: Id, right: Id) -> Option<Id> {
        let first = self.phi_of(left)?;
        let others = match self.phi_of(right) {
            Some(second) if second.block == first.block => second.inputs.clone(),
            _ => vec![self.constant(right).map(|_| right)?; first.inputs.len()],
        };
        let (block, pairs) = (first.block, first.inputs.clone().into_iter().zip(others));
        // Each block that the flags pass through multiplies the work.
        self.simplify(16, |graph| {
            let inputs = pairs.map(|(a, b)| graph.binary(operation, a, b)).collect();
            Some(graph.phi(block, inputs, true))
        })
    }
}
