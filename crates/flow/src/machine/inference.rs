//! What a test says of the values that its operands were made from.

use weakspot_ir::BinaryOp;
use weakspot_values::{Linear, Marks, Sym};

use super::branch::Condition;
use super::{Control, Derivation, Machine, Role, State, Step, Value};

impl Machine<'_> {
    /// What a condition says beyond its own symbols.
    pub(super) fn learn(&mut self, state: &mut State, condition: &Condition) -> Step {
        for &symbol in condition.sum().symbols() {
            let range = state.facts.range_of(&self.space, symbol);
            let is_zero = range.single() == Some(0);

            match *self.role(symbol) {
                Role::Byte { remaining: Some(remaining), .. } => {
                    let remaining = self.sum(remaining);
                    if is_zero {
                        state.facts.assume_zero(&mut self.space, &remaining)?;
                    } else if !range.contains(0)
                        || matches!(condition, Condition::Nonzero(sum) if sum.constant == 0)
                    {
                        state.facts.assume_at_most_zero(&mut self.space, &remaining.negated().offset(1))?;
                    }
                }
                Role::Order { left, right, prefix } if is_zero => {
                    self.learn_equal_texts(state, left, right, prefix)?
                }
                // Some CPUs compare for equality this way.
                Role::Derived { how: Derivation::Binary(BinaryOp::Xor), left, right } => {
                    let difference = self.subtract(&self.sum(left), &self.sum(right));
                    if is_zero {
                        self.assume(state, &Condition::Zero(difference))?;
                    } else if !range.contains(0) && difference.symbols().len() == 1 {
                        self.assume(state, &Condition::Nonzero(difference))?;
                    }
                }
                Role::Derived { how: Derivation::Binary(BinaryOp::Rem), left, right }
                    if is_zero || !range.contains(0) =>
                {
                    self.tie_to_quotient(state, symbol, left, right)?
                }
                // The lesser of two values that is found to be below one of them is the other.
                Role::Derived { how: Derivation::Minimum, left, right } => {
                    for (one, other) in [(left, right), (right, left)] {
                        if self.at_most(state, &Linear::from(symbol).offset(1), &self.sum(one)) == Some(true)
                        {
                            let difference = self.subtract(&symbol.into(), &self.sum(other));
                            state.facts.assume_zero(&mut self.space, &difference)?;
                        }
                    }
                }
                Role::Derived { how, left, right } if self.hides_limit(state, how, left, right) => {
                    if how == Derivation::Class && !is_zero {
                        self.assume(
                            state,
                            &Condition::AtMostZero(self.sum(left).negated().offset(b'0'.into())),
                        )?;
                    }
                    self.guard(state, &self.sum(left));
                    self.guard(state, &self.sum(right));
                }
                Role::Number | Role::Named | Role::Counter
                    if matches!(condition, Condition::AtMostZero(_)) =>
                {
                    state.facts.mark(&self.space, symbol, Marks::COMPARED);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Notes that `value <= limit`. Where that is too long to keep, the value is at least known to be limited.
    pub(super) fn assume_at_most(&mut self, state: &mut State, value: &Linear, limit: &Linear) -> Step {
        match value.minus(limit) {
            Some(excess) => state.facts.assume_at_most_zero(&mut self.space, &excess)?,
            None => self.guard(state, value),
        }
        Ok(())
    }

    /// After `length % 4 == 0`, the length is four times something.
    fn tie_to_quotient(&mut self, state: &mut State, rest: Sym, dividend: Value, divisor: Value) -> Step {
        let (dividend, Some(divisor @ 2..)) = (self.sum(dividend), self.sum(divisor).as_constant()) else {
            return Ok(());
        };
        if !self.all_free(state, &dividend)
            || self.has_counter(&dividend)
            || self.range(state, &dividend).low < 0
        {
            return Ok(());
        }
        let whole = self.floor_divide(state, &dividend, divisor)?.scaled(divisor);
        let difference = whole.and_then(|whole| dividend.minus(&whole)?.minus(&rest.into()));
        let difference = difference.map(|it| self.settled(state, &it));
        difference.map_or(Ok(()), |difference| state.facts.assume_zero(&mut self.space, &difference))
    }

    /// Whether testing a derived value may limit its operands in a way that no relation shows.
    fn hides_limit(&self, state: &State, how: Derivation, left: Value, right: Value) -> bool {
        let constant = self.sum(right).as_constant();
        match how {
            Derivation::Binary(BinaryOp::Xor | BinaryOp::Rem) | Derivation::Minimum => false,
            Derivation::Wrap(_) => !self.has_free(state, &self.sum(left)),
            Derivation::Binary(BinaryOp::Div) => constant.is_none(),
            // Low bits say nothing of a number's size.
            Derivation::Binary(BinaryOp::And) => constant.is_none_or(|mask| {
                let operand = self.sum(left);
                mask < 0 || mask > self.range(state, &operand).high / 2 || !self.all_free(state, &operand)
            }),
            _ => true,
        }
    }

    /// The values in `sum`, and those it was made from, may have been checked in a way that isn't understood.
    pub(super) fn guard(&mut self, state: &mut State, sum: &Linear) {
        let mut work: Vec<Sym> = sum.symbols().to_vec();
        for _ in 0..32 {
            let Some(symbol) = work.pop() else { return };
            match *self.role(symbol) {
                Role::Derived { left, right, .. } => {
                    work.extend([left, right].iter().flat_map(|&it| self.term(it).sum.symbols()))
                }
                Role::Byte { scanned: true, .. } => self.vet_all(self.meaning(symbol).origin),
                Role::Object(_) | Role::Pointer => {
                    state
                        .contents(symbol)
                        .and_then(|it| it.input())
                        .into_iter()
                        .for_each(|origin| self.vet_all(origin));
                    continue;
                }
                _ => {}
            }
            if self.meaning(symbol).control != Control::Opaque {
                state.facts.mark(&self.space, symbol, Marks::GUARDED);
            }
        }
    }
}
