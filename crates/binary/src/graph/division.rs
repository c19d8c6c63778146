//! Turns multiplications by a reciprocal back into divisions by a constant.
//!
//! Each compiler and CPU has its own sequence for this, so a candidate is judged by what it computes.

use super::{Graph, Id, Node};
use crate::operation::Operation::{self, *};
use crate::operation::Sign::{self, Signed, Unsigned};
use crate::operation::mask;

/// The most steps from the multiplication to the quotient, or from the quotient to the remainder.
const LONGEST_SEQUENCE: u8 = 8;

impl Graph {
    pub(super) fn reciprocal_distance(&self, node: Node) -> u8 {
        let distance = |id: Id| self.values[id.index()].reciprocal;
        match node {
            Node::Binary(MulHigh(_) | Div(_), _, right) if self.constant(right).is_some() => 0,
            Node::Binary(Mul, _, right)
                if self.signed_constant(right).is_some_and(|it| it.unsigned_abs() >= 41) =>
            {
                0
            }
            Node::Binary(Add | Sub | Mul | Shl | Shr(_) | And, left, right) => {
                distance(left).min(distance(right)).saturating_add(1)
            }
            Node::Convert(_, from) => distance(from).saturating_add(1),
            _ => u8::MAX,
        }
    }

    /// What the reciprocal multiplies, and then each value that this was converted or shifted from.
    fn dividends(&self, mut id: Id) -> Vec<Id> {
        let distance = |id: Id| self.values[id.index()].reciprocal;
        let mut dividends = Vec::new();
        while dividends.len() < 4 {
            let reached = distance(id) == 0 || !dividends.is_empty();
            id = match self.node(id) {
                Node::Binary(Shr(_), left, _) | Node::Convert(_, left) => left,
                Node::Binary(_, left, _) if dividends.is_empty() && reached => left,
                Node::Binary(_, left, right) if !reached => {
                    if distance(left) < distance(right) {
                        left
                    } else {
                        right
                    }
                }
                _ => break,
            };
            dividends.extend(reached.then_some(id));
        }
        dividends
    }

    pub(super) fn as_division(&mut self, id: Id) -> Id {
        if !(1..=LONGEST_SEQUENCE).contains(&self.values[id.index()].reciprocal) {
            return id;
        }
        for dividend in self.dividends(id).into_iter().rev() {
            for sign in [Unsigned, Signed] {
                if let Some((operation, divisor)) = self.judge(id, dividend, sign) {
                    let dividend = self.convert(sign, dividend, self.bits(dividend).max(32));
                    let divisor = self.number(divisor, self.bits(dividend));
                    let result = self.plain(operation, dividend, divisor);
                    return self.convert(sign, result, self.bits(id));
                }
            }
        }
        id
    }

    /// The division of `dividend` that `id` agrees with, at all the telling points.
    fn judge(&self, id: Id, dividend: Id, sign: Sign) -> Option<(Operation, u64)> {
        let (bits, width) = (self.bits(dividend), self.bits(id));
        let at = |x: u64| self.evaluate(id, &|it| (it == dividend).then_some(x), &mut |_, _| None, &mut 64);
        let largest = mask(bits - u8::from(sign == Signed));
        let (near_top, at_two) = (at(largest)?, at(2)?);
        // A remainder is the dividend itself until it first falls back to zero; a quotient is zero until then.
        let (operation, below): (_, &dyn Fn(u64) -> bool) = match at_two {
            0 if near_top != 0 => (Div(sign), &|x| at(x) == Some(0)),
            2 => (Rem(sign), &|x| at(x) == Some(x)),
            _ => return None,
        };
        let (mut low, mut divisor) = (2, largest);
        while divisor - low > 1 {
            let middle = low + (divisor - low) / 2;
            (low, divisor) = if below(middle) { (middle, divisor) } else { (low, middle) };
        }
        let last = largest - largest % divisor;
        let points =
            [0, 1, divisor - 1, divisor, largest / 3, largest / 2, last.saturating_sub(1), last, largest];
        let agrees = |x: u64| {
            let expected =
                operation.apply(x & mask(bits), divisor, bits).map(|it| sign.convert(it, bits, width));
            at(x) == expected
        };
        let holds = points.iter().all(|&x| agrees(x) && agrees(x.wrapping_neg()));
        (holds && divisor < largest / 2).then_some((operation, divisor))
    }
}
