//! Masks and shifts, as arithmetic wherever they are arithmetic.

use weakspot_ir::{BinaryOp, Kind, Type};
use weakspot_values::{Linear, Range};

use super::value::patterns;
use super::{Derivation, Machine, Mark, Role, State, Step, Term};

/// The least `2^n - 1` that is at least `value`.
fn ones_over(value: i128) -> i128 {
    (value.max(0).unsigned_abs() + 1).next_power_of_two() as i128 - 1
}

/// How many low bits are zero whatever the symbols are.
fn low_zeros(sum: &Linear) -> u32 {
    (i128::from(sum.common_factor()) | sum.constant).trailing_zeros().min(100)
}

impl Machine<'_> {
    pub(super) fn bitwise(
        &mut self,
        state: &mut State,
        op: BinaryOp,
        ty: Type,
        left: Term,
        right: Term,
    ) -> Step<Term> {
        let (mut left, mut right) = (left, right);
        (left.sum, right.sum) = (self.settled(state, &left.sum), self.settled(state, &right.sum));
        if [left, right].iter().any(|it| self.has_role(&it.sum, |role| matches!(role, Role::Undefined))) {
            return Ok(self.unknown(ty).into());
        } else if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            return self.shift(state, op, ty, left, &right.sum);
        } else if left.sum.symbols().is_empty() {
            (left, right) = (right, left);
        }
        let (one, other) = (self.range(state, &left.sum), self.range(state, &right.sum));
        let sum = match (op, left.sum.as_constant(), right.sum.as_constant()) {
            (BinaryOp::And, Some(left), Some(right)) => (left & right).into(),
            (BinaryOp::Or, Some(left), Some(right)) => (left | right).into(),
            (_, Some(left), Some(right)) => (left ^ right).into(),
            (BinaryOp::And, _, Some(mask)) => return self.mask(state, ty, left, mask),
            (_, _, Some(0)) => return Ok(left),
            (BinaryOp::Xor, _, Some(-1)) => left.sum.negated().offset(-1),
            (BinaryOp::Xor, ..) if left.sum == right.sum => 0.into(),
            _ if left.sum == right.sum => return Ok(left),
            (BinaryOp::And, ..) if one.low >= 0 || other.low >= 0 => {
                let high = [one, other].iter().filter(|it| it.low >= 0).map(|it| it.high).min().unwrap_or(0);
                self.derive(state, Derivation::Binary(op), &left.sum, &right.sum, Range::new(0, high))?
            }
            _ => self.combine(state, op, ty, (&left.sum, one), (&right.sum, other))?,
        };
        Ok(sum.into())
    }

    /// An `|` or a `^`. Where the operands share no bit, as when a number is put together, it is a sum.
    fn combine(
        &mut self,
        state: &mut State,
        op: BinaryOp,
        ty: Type,
        left: (&Linear, Range),
        right: (&Linear, Range),
    ) -> Step<Linear> {
        let fits_under = |low: Range, high: &Linear| low.low >= 0 && low.high < 1 << low_zeros(high);
        let apart = op != BinaryOp::And && (fits_under(left.1, right.0) || fits_under(right.1, left.0));
        let range = match left.0.plus(right.0) {
            Some(sum) if apart && sum.symbols().len() <= 2 => return Ok(sum),
            _ if apart => left.1.plus(right.1),
            _ if left.1.low < 0 || right.1.low < 0 => patterns(ty),
            _ => {
                let low = if op == BinaryOp::Or { left.1.low.max(right.1.low) } else { 0 };
                Range::new(low, ones_over(left.1.high.max(right.1.high)))
            }
        };
        // The zeros that both end in stay outside the symbol, so that more can be put there.
        let unit = 1i64 << low_zeros(left.0).min(low_zeros(right.0)).min(40);
        let units = Range::new(range.low.div_euclid(unit.into()), range.high.div_euclid(unit.into()));
        let symbol =
            self.derive(state, Derivation::Binary(op), &left.0.divided(unit), &right.0.divided(unit), units)?;
        Ok(self.or_opaque(symbol.scaled(unit.into())))
    }

    fn mask(&mut self, state: &mut State, ty: Type, value: Term, mask: i128) -> Step<Term> {
        if mask == 0 {
            return Ok(0.into());
        }
        let unit = 1i128 << mask.trailing_zeros();
        let range = self.range(state, &value.sum);
        let filled = mask | (unit - 1);
        let solid = filled == -1 || filled == ones_over(filled);
        let sum = if self.has_address(&value.sum) && filled == -1 {
            // An aligned pointer: somewhere in the same object.
            let slack = self.opaque(Range::new(0, unit - 1));
            self.subtract(&value.sum, &slack.into())
        } else if solid && (filled == -1 || range.within(Range::new(0, filled))) {
            let units = self.floor_divide(state, &value.sum, unit)?;
            let note = if filled == -1 { value.note } else { Mark::NONE };
            return Ok(Term { sum: self.or_opaque(units.scaled(unit)), window: 0, note });
        } else if solid && unit == 1 {
            self.remainder(state, &value.sum, &(mask + 1).into())?
        } else if range.low >= 0 && mask & ones_over(range.high) == 0 {
            0.into()
        } else {
            let reachable = if range.low >= 0 { mask & ones_over(range.high) } else { mask };
            let all = if reachable >= 0 { Range::new(0, reachable) } else { patterns(ty) };
            let units = Range::new(all.low / unit, all.high / unit);
            let symbol =
                self.derive(state, Derivation::Binary(BinaryOp::And), &value.sum, &mask.into(), units)?;
            self.or_opaque(symbol.scaled(unit))
        };
        Ok(sum.into())
    }

    fn shift(&mut self, state: &mut State, op: BinaryOp, ty: Type, value: Term, by: &Linear) -> Step<Term> {
        let read = if ty.kind == Kind::Signed { ty } else { Type::unsigned(ty.bits) };
        let value = if op == BinaryOp::Shr { self.read_as(state, value, read)? } else { value };
        let (range, places) =
            (self.range(state, &value.sum), self.tight_range(state, by).meet(Range::new(0, 63)));
        let sum = match (op, places.single()) {
            _ if places.is_empty() => self.unknown(ty).into(),
            (BinaryOp::Shl, Some(places)) => {
                let sum = self.or_opaque(value.sum.scaled(1 << places));
                // Shifting a byte into the sign bit is how numbers are put together, not an overflow.
                let ty = if range.low >= 0 { Type::unsigned(ty.bits) } else { ty };
                return Ok(self.with_wrap_note(state, Term { sum, window: 0, note: value.note }, ty, false));
            }
            (_, Some(places)) => self.floor_divide(state, &value.sum, 1 << places)?,
            (_, None) => {
                let results = match op {
                    BinaryOp::Shl => range.times(Range::new(1 << places.low, 1 << places.high)),
                    _ => Range::new(range.low.min(0), range.high >> places.low),
                };
                let results = if results.within(patterns(ty)) { results } else { patterns(ty) };
                self.derive(state, Derivation::Binary(op), &value.sum, by, results)?
            }
        };
        Ok(sum.into())
    }
}
