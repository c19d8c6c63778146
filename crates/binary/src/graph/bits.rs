//! Conversions, masks and shifts.

use super::{Graph, Id, Node};
use crate::operation::Operation::{self, *};
use crate::operation::Sign::{self, Signed, Unsigned};
use crate::operation::{FLAG, mask};

impl Graph {
    pub(super) fn possible_bits(&self, node: Node) -> u64 {
        let up_to = |value: u64| u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0);
        match node {
            Node::Const(value) => value,
            Node::Convert(sign, from) => sign.convert(self.possible(from), self.bits(from), 64),
            Node::Binary(operation, left, right) => {
                let (a, b, bits) = (self.possible(left), self.possible(right), self.bits(left));
                match (operation, self.constant(right)) {
                    (And, _) => a & b,
                    (Or | Xor, _) => a | b,
                    (Add, _) => up_to(a.saturating_add(b)),
                    (Mul, _) => up_to(a.saturating_mul(b)),
                    (Shl | Shr(_), Some(count)) => operation.apply(a, count, bits).unwrap_or(u64::MAX),
                    (Shr(Unsigned) | Div(Unsigned), _) => up_to(a),
                    (Equal | NotEqual | Less(_) | LessOrEqual(_) | Carry(_) | Borrow, _) => 1,
                    _ => u64::MAX,
                }
            }
            _ => u64::MAX,
        }
    }

    /// What `id` extends, and how.
    pub fn extension(&self, id: Id) -> Option<(Sign, Id)> {
        match self.node(id) {
            Node::Convert(sign, from) if self.bits(from) < self.bits(id) => Some((sign, from)),
            _ => None,
        }
    }

    pub(super) fn is_non_negative(&self, id: Id) -> bool {
        self.possible(id) >> (self.bits(id) - 1) == 0
    }

    pub(super) fn resize(&mut self, value: Id, bits: u8) -> Id {
        self.convert(Unsigned, value, bits)
    }

    pub(super) fn convert(&mut self, sign: Sign, value: Id, bits: u8) -> Id {
        let from = self.bits(value);
        let sign = if bits < from || self.is_non_negative(value) { Unsigned } else { sign };
        let simpler = match self.node(value) {
            _ if bits == from => Some(value),
            Node::Const(constant) => Some(self.number(sign.convert(constant, from, bits), bits)),
            Node::Undefined => Some(self.intern(Node::Undefined, bits)),
            Node::Convert(inner, source) if bits < from => Some(self.convert(inner, source, bits)),
            Node::Convert(inner, source) if self.bits(source) < from && inner == sign => {
                Some(self.convert(sign, source, bits))
            }
            // The truncation lost nothing.
            Node::Convert(_, source)
                if sign == Unsigned && self.bits(source) > from && self.possible(source) <= mask(from) =>
            {
                Some(self.resize(source, bits))
            }
            _ if bits < from => self.simplify(1, |graph| graph.truncate(value, bits)),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(Node::Convert(sign, value), bits))
    }

    fn truncate(&mut self, value: Id, bits: u8) -> Option<Id> {
        // Only an operand that narrows at no cost is a reason to narrow an operation.
        let narrows = |id| match self.node(id) {
            Node::Insert { .. } => true,
            _ => self.extension(id).is_some_and(|(_, from)| self.bits(from) <= bits),
        };
        let is_leaf = |id| narrows(id) || self.constant(id).is_some();
        match self.node(value) {
            _ if self.possible(value) & mask(bits) == 0 => Some(self.number(0, bits)),
            Node::Insert { part, shift: 0, .. } if bits <= self.bits(part) => Some(self.resize(part, bits)),
            Node::Insert { whole, shift, .. } if bits <= shift => Some(self.resize(whole, bits)),
            Node::Insert { whole, part, shift } if bits == 16 => {
                let whole = self.resize(whole, bits);
                Some(self.insert(whole, part, shift))
            }
            Node::Binary(Or, left, right) if self.possible(left) & mask(bits) == 0 => {
                Some(self.resize(right, bits))
            }
            Node::Binary(Or, left, right) if self.possible(right) & mask(bits) == 0 => {
                Some(self.resize(left, bits))
            }
            Node::Binary(operation @ (Add | Sub | Mul | And | Or | Xor), left, right)
                if is_leaf(left) && is_leaf(right) && (bits >= 32 || matches!(operation, And | Or | Xor)) =>
            {
                let (left, right) = (self.resize(left, bits), self.resize(right, bits));
                Some(self.binary(operation, left, right))
            }
            _ => None,
        }
    }

    /// `bits` bits of `value`, from bit `shift` up.
    pub(super) fn extract(&mut self, mut value: Id, shift: u8, bits: u8) -> Id {
        while let Node::Insert { whole, part, shift: at } = self.node(value) {
            if at == shift && bits <= self.bits(part) {
                return self.resize(part, bits);
            } else if at + self.bits(part) > shift {
                break;
            }
            value = whole;
        }
        let shifted = if shift == 0 { value } else { self.with_constant(Shr(Unsigned), value, shift.into()) };
        self.resize(shifted, bits)
    }

    pub(super) fn insert(&mut self, whole: Id, part: Id, shift: u8) -> Id {
        let (bits, width) = (self.bits(whole), self.bits(part));
        let place = |graph: &mut Graph, part, shift: u8| {
            let wide = graph.resize(part, bits);
            graph.with_constant(Shl, wide, shift.into())
        };
        let rest = match self.node(whole) {
            Node::Insert { whole, part: earlier, shift: at }
                if at == shift && self.bits(earlier) <= width =>
            {
                return self.insert(whole, part, shift);
            }
            Node::Insert { part: other, shift: at, .. }
                if at.abs_diff(shift) * 2 == bits && self.bits(other) * 2 == bits && width * 2 == bits =>
            {
                place(self, other, at)
            }
            _ if self.constant(whole).is_some() || self.possible(whole) & !(mask(width) << shift) == 0 => {
                self.with_constant(And, whole, !(mask(width) << shift))
            }
            _ => return self.intern(Node::Insert { whole, part, shift }, bits),
        };
        let placed = place(self, part, shift);
        self.binary(Or, rest, placed)
    }

    /// The lower and upper half of a value that was put together from them.
    pub(super) fn halves(&mut self, value: Id) -> Option<(Id, Id)> {
        let Node::Binary(Or, left, right) = self.node(value) else { return None };
        self.halves_of(left, right)
    }

    fn halves_of(&mut self, left: Id, right: Id) -> Option<(Id, Id)> {
        let half = self.bits(left) / 2;
        let (low, high) = [(left, right), (right, left)].into_iter().find_map(|(low, high)| {
            let (high, count) = self.constant_operand(high, Shl)?;
            (half == 32 && count == 32 && self.possible(low) <= mask(half)).then_some((low, high))
        })?;
        Some((self.resize(low, half), self.resize(high, half)))
    }

    pub(super) fn and(&mut self, left: Id, right: Id) -> Option<Id> {
        let bits = self.bits(left);
        if left == right {
            return Some(left);
        }
        if self.possible(left) & self.possible(right) == 0 {
            return Some(self.number(0, bits));
        }
        let Some(kept) = self.constant(right) else { return self.logic(And, left, right) };
        let aligns = (!kept & mask(bits)).checked_add(1).is_some_and(|it| it.is_power_of_two() && it <= 4096);
        match self.node(left) {
            _ if self.possible(left) & !kept == 0 => Some(left),
            // The frame is taken to be as aligned as its code could wish.
            Node::Frame(offset) if aligns => {
                Some(self.intern(Node::Frame(offset & (kept | !mask(bits)) as i64), bits))
            }
            Node::Binary(And, value, earlier) if self.constant(earlier).is_some() => {
                Some(self.with_constant(And, value, kept & self.possible(earlier)))
            }
            Node::Binary(Or, a, b) if self.possible(a) & kept == 0 => Some(self.binary(And, b, right)),
            Node::Binary(Or, a, b) if self.possible(b) & kept == 0 => Some(self.binary(And, a, right)),
            Node::Binary(Shl, value, count)
                if let Some(count) = self.constant(count)
                    && let Some(width) = [8, 16, 32]
                        .into_iter()
                        .find(|&it| kept == mask(it) << count && u64::from(it) + count <= bits.into()) =>
            {
                let narrow = self.resize(value, width);
                let wide = self.resize(narrow, bits);
                Some(self.with_constant(Shl, wide, count))
            }
            Node::Insert { part, shift: 0, .. } if kept <= mask(self.bits(part)) => {
                let part = self.resize(part, bits);
                Some(self.binary(And, part, right))
            }
            _ => {
                let width = [8, 16, 32].into_iter().find(|&width| kept == mask(width))?;
                let narrow = self.resize(left, width);
                Some(self.resize(narrow, bits))
            }
        }
    }

    pub(super) fn or(&mut self, left: Id, right: Id) -> Option<Id> {
        match self.constant(right) {
            _ if left == right => return Some(left),
            Some(0) => return Some(left),
            Some(set) if self.possible(left) & !set == 0 => return Some(right),
            _ => {}
        }
        let Some((low, high)) = self.halves_of(left, right) else { return self.logic(Or, left, right) };
        if high == self.with_constant(Shr(Signed), low, 31) {
            return Some(self.convert(Signed, low, 64));
        }
        let Node::Convert(_, shifted) = self.node(high) else { return None };
        let (whole, 32) = self.constant_operand(shifted, Shr(Unsigned))? else { return None };
        (self.bits(whole) == 64 && self.resize(whole, 32) == low).then_some(whole)
    }

    pub(super) fn xor(&mut self, left: Id, right: Id) -> Option<Id> {
        let bits = self.bits(left);
        match self.constant(right) {
            _ if left == right => Some(self.number(0, bits)),
            Some(0) => Some(left),
            Some(all) if all == mask(bits) && bits >= 32 => Some(self.binary(Sub, right, left)),
            Some(1) if self.possible(left) == 1 => {
                let opposite = self.with_constant(Equal, left, 0);
                Some(self.resize(opposite, bits))
            }
            None if bits == FLAG && self.possible(left) | self.possible(right) == 1 => {
                Some(self.binary(NotEqual, left, right))
            }
            _ => None,
        }
    }

    pub(super) fn shift(&mut self, operation: Operation, left: Id, right: Id) -> Option<Id> {
        let bits = self.bits(left);
        if operation == Shr(Signed) && self.is_non_negative(left) {
            return Some(self.binary(Shr(Unsigned), left, right));
        }
        let count = self.constant(right)?;
        if count == 0 {
            return Some(left);
        }
        if operation.apply(self.possible(left), count, bits) == Some(0) {
            return Some(self.number(0, bits));
        }
        let Shr(sign) = operation else { return Some(self.with_constant(Mul, left, 1 << count)) };
        if let Node::Binary(LeadingZeros, value, _) = self.node(left)
            && count == bits.ilog2().into()
        {
            let is_zero = self.with_constant(Equal, value, 0);
            return Some(self.resize(is_zero, bits));
        }
        if let Some((value, earlier)) = self.constant_operand(left, operation) {
            return Some(self.with_constant(operation, value, earlier + count));
        }
        if let Some((_, high)) = self.halves(left).filter(|_| count == 32) {
            return Some(self.convert(sign, high, bits));
        }
        if let Some((Signed, narrow)) = self.extension(left).filter(|_| count == 32 && bits == 64) {
            let top = self.with_constant(Shr(Signed), narrow, u64::from(self.bits(narrow)) - 1);
            let top = self.convert(Signed, top, 32);
            return Some(self.convert(sign, top, bits));
        }
        // Up and down again is how a CPU without an instruction for it extends.
        let (value, up) = self.constant_operand(left, Shl)?;
        let width = [8, 16, 32].into_iter().find(|&width| u64::from(width) + up == bits.into())?;
        let narrow = self.resize(value, width);
        let extended = self.convert(sign, narrow, bits);
        Some(self.with_constant(if up >= count { Shl } else { operation }, extended, up.abs_diff(count)))
    }
}
