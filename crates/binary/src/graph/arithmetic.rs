//! Sums and products, in a form where the constant term comes last and stands once.

use super::{Graph, Id, Node};
use crate::operation::Operation::{self, *};
use crate::operation::{Sign, mask, sign_extend};

/// A stack array is indexed no farther than this below its start. Larger offsets are from the frame pointer.
const NEAR: i64 = 16;

/// `variable + constant`, counted from the frame if `framed`.
#[derive(Clone, Copy)]
struct Sum {
    variable: Option<Id>,
    constant: u64,
    framed: bool,
}

impl Graph {
    pub(super) fn binary(&mut self, operation: Operation, left: Id, right: Id) -> Id {
        let bits = self.bits(left);
        let right = if matches!(operation, Shl | Shr(_)) {
            self.shift_count(right, bits)
        } else {
            self.resize(right, bits)
        };
        if let (Some(a), Some(b)) = (self.constant(left), self.constant(right))
            && let Some(value) = operation.apply(a, b, bits)
        {
            return self.number(value, operation.result_bits(bits));
        }
        let commutes =
            matches!(operation, Add | Mul | MulHigh(_) | And | Or | Xor | Equal | NotEqual | Carry(_));
        let rank = |id| (matches!(self.node(id), Node::Const(_) | Node::Frame(_)), id);
        let (left, right) = if commutes && rank(left) > rank(right) { (right, left) } else { (left, right) };
        let simpler = self.simplify(1, |graph| match operation {
            Add => graph.add(left, right),
            Sub => graph.subtract(left, right),
            Mul => graph.multiply(left, right),
            Div(sign) | Rem(sign) => graph.narrow_division(operation, sign, left, right),
            And => graph.and(left, right),
            Or => graph.or(left, right),
            Xor => graph.xor(left, right),
            Shl | Shr(_) => graph.shift(operation, left, right),
            Equal | NotEqual => graph.equality(operation == Equal, left, right),
            Less(_) | LessOrEqual(_) => graph.order(operation, left, right),
            Carry(_) | Borrow => graph.overflow(operation, left, right),
            MulHigh(_) | LeadingZeros => None,
        });
        let result = simpler.unwrap_or_else(|| self.plain(operation, left, right));
        if matches!(operation, Add | Sub | Shr(_)) { self.as_division(result) } else { result }
    }

    pub(super) fn plain(&mut self, operation: Operation, left: Id, right: Id) -> Id {
        self.intern(Node::Binary(operation, left, right), operation.result_bits(self.bits(left)))
    }

    pub(super) fn with_constant(&mut self, operation: Operation, left: Id, right: u64) -> Id {
        let right = self.number(right, self.bits(left));
        self.binary(operation, left, right)
    }

    /// The operands of `id`, if it is `operation` with a constant.
    pub fn constant_operand(&self, id: Id, operation: Operation) -> Option<(Id, u64)> {
        match self.node(id) {
            Node::Binary(found, left, right) if found == operation => Some((left, self.constant(right)?)),
            _ => None,
        }
    }

    fn shift_count(&mut self, count: Id, bits: u8) -> Id {
        match self.constant(count) {
            Some(count) => self.number(count.min(bits.into()), bits),
            None => self.resize(count, bits),
        }
    }

    fn sum(&self, id: Id) -> Sum {
        let term = |variable, id| match self.node(id) {
            Node::Const(constant) => Some(Sum { variable, constant, framed: false }),
            Node::Frame(offset) => Some(Sum { variable, constant: offset as u64, framed: true }),
            _ => None,
        };
        let split = match self.node(id) {
            Node::Binary(Add, left, right) => term(Some(left), right),
            _ => term(None, id),
        };
        split.unwrap_or(Sum { variable: Some(id), constant: 0, framed: false })
    }

    fn join(&mut self, sum: Sum, bits: u8) -> Id {
        let constant = match sum.framed {
            true => self.intern(Node::Frame(sign_extend(sum.constant, bits)), bits),
            false => self.number(sum.constant, bits),
        };
        match sum.variable {
            None => constant,
            Some(variable) if self.constant(constant) == Some(0) => variable,
            Some(variable) => self.plain(Add, variable, constant),
        }
    }

    fn add(&mut self, left: Id, right: Id) -> Option<Id> {
        let (a, b, bits) = (self.sum(left), self.sum(right), self.bits(left));
        if a.framed && b.framed {
            return None;
        }
        let variable = match (a.variable, b.variable) {
            (Some(x), Some(y)) => self.add_variables(x, y),
            (x, y) => x.or(y),
        };
        // Joining the variables may have brought out another constant.
        let inner = variable.filter(|_| a.variable.is_some() && b.variable.is_some()).map(|it| self.sum(it));
        let (variable, a, b) = match inner.filter(|it| !it.framed && !self.addresses.contains(&it.constant)) {
            Some(inner) if a.framed || self.addresses.contains(&a.constant) => {
                (inner.variable, a, Sum { constant: b.constant.wrapping_add(inner.constant), ..b })
            }
            Some(inner) => {
                (inner.variable, Sum { constant: a.constant.wrapping_add(inner.constant), ..a }, b)
            }
            None => (variable, a, b),
        };
        // `table[i - 1]` must still say which table it is.
        for (base, other) in [(a, b), (b, a)] {
            let offset = sign_extend(other.constant, bits);
            let below = match base.framed {
                true => (-NEAR..0).contains(&offset),
                false => offset < 0 && self.addresses.contains(&base.constant),
            };
            if variable.is_some() && below && !other.framed {
                let element = self.join(Sum { variable, ..base }, bits);
                return Some(self.join(Sum { variable: Some(element), ..other }, bits));
            }
        }
        let constant = a.constant.wrapping_add(b.constant);
        Some(self.join(Sum { variable, constant, framed: a.framed || b.framed }, bits))
    }

    fn add_variables(&mut self, x: Id, y: Id) -> Option<Id> {
        for (x, y) in [(x, y), (y, x)] {
            match self.node(y) {
                Node::Binary(Sub, minuend, subtrahend) if subtrahend == x => return Some(minuend),
                Node::Binary(Sub, minuend, subtrahend)
                    if self.constant(minuend).is_some_and(|it| !self.addresses.contains(&it)) =>
                {
                    let difference = self.binary(Sub, x, subtrahend);
                    return Some(self.binary(Add, difference, minuend));
                }
                _ => {}
            }
        }
        let ((a, m), (b, n)) = (self.multiple(x), self.multiple(y));
        Some(if a == b {
            self.with_constant(Mul, a, m.wrapping_add(n))
        } else {
            self.plain(Add, x.min(y), x.max(y))
        })
    }

    /// Compilers multiply by a constant with shifts and sums.
    fn multiple(&self, id: Id) -> (Id, u64) {
        let shifted = || self.constant_operand(id, Shl).map(|(value, count)| (value, 1 << (count & 63)));
        self.constant_operand(id, Mul).or_else(shifted).unwrap_or((id, 1))
    }

    fn subtract(&mut self, left: Id, right: Id) -> Option<Id> {
        let (a, b, bits) = (self.sum(left), self.sum(right), self.bits(left));
        let addresses = self.addresses.clone();
        let is_pointer = |sum: Sum| sum.framed || addresses.contains(&sum.constant);
        let constant = a.constant.wrapping_sub(b.constant);
        // A distance from or to an object's address keeps that address whole.
        if is_pointer(b) && !(is_pointer(a) && a.framed == b.framed) {
            return None;
        }
        if is_pointer(a) && !is_pointer(b) && b.variable.is_some() && a.variable != b.variable {
            return None;
        }
        let variable = match (a.variable, b.variable) {
            (x, None) => x,
            (None, Some(_)) if is_pointer(a) && is_pointer(b) => return None,
            (None, Some(y)) => {
                let minuend = self.join(Sum { constant, ..a }, bits);
                return Some(self.plain(Sub, minuend, y));
            }
            (Some(x), Some(y)) if x == y => None,
            (Some(x), Some(y)) => Some(match (self.node(x), self.multiple(x), self.multiple(y)) {
                (Node::Binary(Add, p, q), ..) if p == y || q == y => {
                    if p == y {
                        q
                    } else {
                        p
                    }
                }
                (_, (p, m), (q, n)) if p == q => self.with_constant(Mul, p, m.wrapping_sub(n)),
                _ => self.plain(Sub, x, y),
            }),
        };
        if b.variable.is_none() && !is_pointer(b) {
            return Some(self.with_constant(Add, left, b.constant.wrapping_neg()));
        }
        Some(self.join(Sum { variable, constant, framed: a.framed && !b.framed }, bits))
    }

    fn multiply(&mut self, left: Id, right: Id) -> Option<Id> {
        let (factor, bits) = (self.constant(right)?, self.bits(left));
        let (value, inner) = self.multiple(left);
        Some(match factor.wrapping_mul(inner) & mask(bits) {
            0 => self.number(0, bits),
            1 => value,
            factor => {
                let operation = if factor.is_power_of_two() { Shl } else { Mul };
                let right = self.number(if operation == Shl { factor.ilog2().into() } else { factor }, bits);
                self.plain(operation, value, right)
            }
        })
    }

    /// Specifications divide at twice the width of the operands.
    fn narrow_division(&mut self, operation: Operation, sign: Sign, left: Id, right: Id) -> Option<Id> {
        let (a, b) = self.narrow_pair(sign, left, right).filter(|&(a, _)| self.bits(a) >= 32)?;
        let result = self.binary(operation, a, b);
        Some(self.convert(sign, result, self.bits(left)))
    }
}
