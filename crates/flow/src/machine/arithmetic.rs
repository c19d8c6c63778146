//! Addition, multiplication and division. What isn't linear becomes a symbol of its own.

use weakspot_ir::{BinaryOp, Kind, Type};
use weakspot_values::{Linear, Marks, Range};

use super::value::patterns;
use super::{Control, Derivation, Machine, Mark, Role, State, Step, Term};
use crate::rules::Event;

/// A value that has been through more operations than this is a hash or a checksum, and is not followed.
const DEEPEST_DERIVATION: usize = 4;
/// The range of a derived symbol on a path that hasn't computed it.
const UNBOUNDED: Range = Range::new(-(1 << 90), 1 << 90);

/// A constant as the number nearest zero that has its bits, so that adding `0xFFFFFFFF` subtracts 1.
fn nearest_zero(mut term: Term, ty: Type) -> Term {
    if ty.bits >= 32 && term.sum.symbols().is_empty() {
        let unused = 128 - u32::from(ty.bits);
        let signed = term.sum.constant << unused >> unused;
        if ty.kind != Kind::Unsigned || signed > -(1 << 24) {
            term.sum.constant = signed;
        }
    }
    term
}

impl Machine<'_> {
    pub(super) fn binary(
        &mut self,
        state: &mut State,
        op: BinaryOp,
        ty: Type,
        left: Term,
        right: Term,
    ) -> Step<Term> {
        if ty.kind == Kind::Float {
            let both = self.add(&left.sum, &right.sum);
            return Ok(self.derive_opaque(&both, ty).into());
        }
        if op == BinaryOp::Sub
            && (self.input_origin(&right.sum).is_some()
                || ty.kind == Kind::Unsigned && right.sum.constant > 2)
        {
            self.observe(state, &Event::Subtract { left: &left, right: &right });
        }
        let sum = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                let (left, right) = (nearest_zero(left, ty).sum, nearest_zero(right, ty).sum);
                match op {
                    BinaryOp::Add => self.add(&left, &right),
                    BinaryOp::Sub => self.subtract(&left, &right),
                    _ => self.multiply(state, &left, &right)?,
                }
            }
            BinaryOp::Div | BinaryOp::Rem => {
                let ty = if ty.kind == Kind::Signed { ty } else { Type::unsigned(ty.bits) };
                let (left, right) = (self.read_as(state, left, ty)?, self.read_as(state, right, ty)?);
                return self.divide(state, op, ty, left, right);
            }
            _ => return self.bitwise(state, op, ty, nearest_zero(left, ty), nearest_zero(right, ty)),
        };
        let window = if self.has_address(&sum) { left.window.max(right.window) } else { 0 };
        let note = if left.note == Mark::NONE { right.note } else { left.note };
        Ok(self.with_wrap_note(state, Term { sum, window, note }, ty, false))
    }

    pub(super) fn multiply(&mut self, state: &mut State, left: &Linear, right: &Linear) -> Step<Linear> {
        let (left, right) = (self.settled(state, left), self.settled(state, right));
        if let Some((sum, factor)) =
            right.as_constant().map(|it| (left, it)).or(left.as_constant().map(|it| (right, it)))
        {
            return Ok(self.or_opaque(sum.scaled(factor)));
        }
        // With the constant factors outside and the rest in order, `3 * w * h` is `h * w * 3`.
        let split = |sum: Linear| match sum.common_factor() {
            factor if sum.constant == 0 => (sum.divided(factor), i128::from(factor)),
            _ => (sum, 1),
        };
        let mut parts = [split(left), split(right)];
        parts.sort_by_key(|part| part.0.symbols()[0]);
        let range = self.tight_range(state, &parts[0].0).times(self.tight_range(state, &parts[1].0));
        let product =
            self.derive(state, Derivation::Binary(BinaryOp::Mul), &parts[0].0, &parts[1].0, range)?;
        Ok(self.or_opaque(product.scaled(parts[0].1 * parts[1].1)))
    }

    fn divide(&mut self, state: &mut State, op: BinaryOp, ty: Type, left: Term, right: Term) -> Step<Term> {
        if right.sum.as_constant().is_none_or(|divisor| divisor == 0) {
            self.observe(state, &Event::Divide { divisor: &right });
            state.facts.assume_nonzero(&mut self.space, &right.sum)?;
        }
        let (dividend, divisor) = (self.settled(state, &left.sum), self.settled(state, &right.sum));
        let how = Derivation::Binary(op);
        if let (Some(dividend), Some(divisor)) =
            (dividend.as_constant(), divisor.as_constant().filter(|&it| it != 0))
        {
            return Ok((if op == BinaryOp::Div { dividend / divisor } else { dividend % divisor }).into());
        }
        let (range, by) = (self.tight_range(state, &dividend), self.range(state, &divisor));
        if by.low < 0 {
            let size = range.high.max(-range.low);
            return Ok(self
                .derive(state, how, &dividend, &divisor, Range::new(-size, size).meet(patterns(ty)))?
                .into());
        }
        let negative = range.low < 0
            && ty.kind == Kind::Signed
            && self.can_exceed(state, &dividend.negated(), 0)
            && !self.decide(state, &dividend.negated())?;
        let magnitude = if negative { dividend.negated() } else { dividend };
        let result = match (op, by.single()) {
            (BinaryOp::Div, Some(divisor)) => self.floor_divide(state, &magnitude, divisor)?,
            (BinaryOp::Div, None) => {
                let range = self.tight_range(state, &magnitude);
                let quotients = Range::new(
                    range.low.min(0) + range.low.max(0) / by.high.max(1),
                    range.high / by.low.max(1),
                );
                self.derive(state, how, &magnitude, &divisor, quotients)?
            }
            _ => self.remainder(state, &magnitude, &divisor)?,
        };
        let note = if op == BinaryOp::Div { left.note } else { Mark::NONE };
        Ok(Term { sum: if negative { result.negated() } else { result }, window: 0, note })
    }

    /// The quotient, rounded down, tied to the dividend by two relations.
    pub(super) fn floor_divide(
        &mut self,
        state: &mut State,
        dividend: &Linear,
        divisor: i128,
    ) -> Step<Linear> {
        let range = self.tight_range(state, dividend);
        let quotients = Range::new(range.low.div_euclid(divisor), range.high.div_euclid(divisor));
        if let Some(only) = quotients.single() {
            return Ok(only.into());
        }
        if quotients.high - quotients.low == 1 && divisor >= 1 << 31 && self.has_free(state, dividend) {
            // The sign bit, from which compilers build `abs` and clamps without a branch.
            let below = self.decide(state, &dividend.offset(1 - quotients.high * divisor))?;
            return Ok((quotients.high - i128::from(below)).into());
        }
        let rest = dividend.modulo_terms(divisor);
        let carries = self.range(state, &rest);
        if carries.low.div_euclid(divisor) == carries.high.div_euclid(divisor)
            && let (Some(whole), Ok(divisor)) = (dividend.minus(&rest), i64::try_from(divisor))
        {
            return Ok(whole.divided(divisor).offset(carries.low.div_euclid(divisor.into())));
        }
        let quotient =
            self.derive(state, Derivation::Binary(BinaryOp::Div), dividend, &divisor.into(), quotients)?;
        let rest = quotient.scaled(divisor).and_then(|whole| dividend.minus(&whole));
        if let Some(rest) = rest.filter(|_| {
            self.has_free(state, dividend)
                && self.has_role(&quotient, |it| matches!(it, Role::Derived { .. }))
        }) {
            state.facts.assume_within(&mut self.space, &rest, Range::new(0, divisor - 1))?;
        }
        Ok(quotient)
    }

    /// The remainder that isn't negative, by a positive divisor.
    pub(super) fn remainder(
        &mut self,
        state: &mut State,
        dividend: &Linear,
        divisor: &Linear,
    ) -> Step<Linear> {
        let by = self.range(state, divisor);
        let dividend = &by.single().map_or(*dividend, |by| dividend.modulo_terms(by));
        let range = self.tight_range(state, dividend);
        if let Some(by) = by.single() {
            if range.low.div_euclid(by) == range.high.div_euclid(by) {
                return Ok(dividend.offset(-range.low.div_euclid(by) * by));
            } else if self.hold_within(state, dividend, Range::new(0, by - 1)) {
                return Ok(*dividend);
            } else if range.high.div_euclid(by) == range.low.div_euclid(by) + 1 && self.has_counter(dividend)
            {
                // A counter that has just come round: which side it is on decides what the loop does next.
                let turn = range.high.div_euclid(by) * by;
                let before = self.decide(state, &dividend.offset(1 - turn))?;
                return Ok(dividend.offset(if before { by - turn } else { -turn }));
            }
        }
        let rest = self.derive(
            state,
            Derivation::Binary(BinaryOp::Rem),
            dividend,
            divisor,
            Range::new(0, by.high - 1),
        )?;
        if self.has_free(state, &rest) {
            let below_dividend = rest.minus(dividend).filter(|_| range.low >= 0);
            for excess in [below_dividend, rest.offset(1).minus(divisor)].into_iter().flatten() {
                state.facts.assume_at_most_zero(&mut self.space, &excess)?;
            }
        }
        Ok(rest)
    }

    /// The symbol for an operation that isn't linear. It is free when its operands are.
    pub(super) fn derive(
        &mut self,
        state: &mut State,
        how: Derivation,
        left: &Linear,
        right: &Linear,
        range: Range,
    ) -> Step<Linear> {
        if self.is_deep(left, DEEPEST_DERIVATION) || self.is_deep(right, DEEPEST_DERIVATION) {
            return Ok(self.opaque(range.meet(UNBOUNDED)).into());
        }
        let free = self.can_be_anything(state, left) && self.can_be_anything(state, right);
        let origin = self.input_origin(left).or(self.input_origin(right));
        let symbol = self.derived.get(&(how, *left, *right)).copied().unwrap_or_else(|| {
            let control = match origin {
                _ if !self.has_free(state, left) && !self.has_free(state, right) => Control::Opaque,
                Some(_) => Control::Input,
                None => Control::Outcome,
            };
            let role = Role::Derived { how, left: self.keep(*left), right: self.keep(*right) };
            // Other paths share the symbol, so its bounds belong to each path.
            let symbol = self.symbol(UNBOUNDED, role, control, origin.unwrap_or(state.trail));
            self.derived.insert((how, *left, *right), symbol);
            symbol
        });
        let new_to_path = state.facts.range_of(&self.space, symbol) == UNBOUNDED;
        state.facts.assume_within(&mut self.space, &symbol.into(), range)?;
        if !free && new_to_path {
            state.facts.mark(&self.space, symbol, Marks::GUARDED);
        }
        for operand in
            [left, right].into_iter().filter(|operand| self.has_address(operand)).collect::<Vec<_>>()
        {
            self.escape_sum(state, operand);
        }
        Ok(symbol.into())
    }

    fn is_deep(&self, sum: &Linear, levels: usize) -> bool {
        self.has_role(sum, |role| match *role {
            Role::Derived { left, right, .. } => {
                levels == 0 || [left, right].iter().any(|&it| self.is_deep(&self.term(it).sum, levels - 1))
            }
            _ => false,
        })
    }

    /// Whether the sum can be driven to the top of its range.
    fn can_be_anything(&self, state: &State, sum: &Linear) -> bool {
        self.all_free(state, sum) && !self.is_held_back(state, sum)
    }

    /// Whether an opaque value limits the sum.
    fn is_held_back(&self, state: &State, sum: &Linear) -> bool {
        let chosen = |symbol| self.meaning(symbol).control != Control::Opaque;
        !sum.symbols().iter().all(|&symbol| chosen(symbol))
            || state.facts.is_related(sum)
                && state
                    .facts
                    .relations(&self.space)
                    .any(|relation| !relation.symbols().iter().all(|&it| chosen(it)))
                && state.facts.reach(&self.space, sum, chosen)
                    < state.facts.tight_range(&self.space, sum).ok().map(|it| it.high)
    }

    /// An unknown result that the program may test in place of `input`.
    pub(super) fn derive_opaque(&mut self, input: &Linear, ty: Type) -> weakspot_values::Sym {
        let role =
            Role::Derived { how: Derivation::Judgement, left: self.keep(*input), right: super::Value::UNSET };
        self.symbol(patterns(ty), role, Control::Opaque, Mark::NONE)
    }

    /// The lesser of two sums, without splitting the path.
    pub(super) fn minimum(&mut self, state: &mut State, left: &Linear, right: &Linear) -> Step<Linear> {
        if let Some(is_left) =
            self.at_most(state, left, right).or(self.at_most(state, right, left).map(|it| !it))
        {
            return Ok(if is_left { *left } else { *right });
        }
        let (one, other) = (self.range(state, left), self.range(state, right));
        let origin = self.input_origin(left).or(self.input_origin(right));
        let role =
            Role::Derived { how: Derivation::Minimum, left: self.keep(*left), right: self.keep(*right) };
        // The relations hold it back wherever an operand is opaque.
        let control = if origin.is_some() { Control::Input } else { Control::Opaque };
        let range = Range::new(one.low.min(other.low), one.high.min(other.high));
        let least = Linear::from(self.symbol(range, role, control, origin.unwrap_or_default()));
        for limit in [left, right] {
            self.assume_at_most(state, &least, limit)?;
        }
        Ok(least)
    }

    /// Brings the derived symbols in `sum` up to date with what the path has since learnt of their operands.
    pub fn refresh(&mut self, state: &mut State, sum: &Linear) -> Step {
        for &symbol in sum.symbols() {
            let Role::Derived { how, left, right } = *self.role(symbol) else { continue };
            if self.meaning(symbol).control == Control::Opaque && how != Derivation::Minimum {
                continue;
            }
            let (left, right) = (self.sum(left), self.sum(right));
            self.refresh(state, &left)?;
            let (one, other) = (self.tight_range(state, &left), self.tight_range(state, &right));
            let exact = match how {
                Derivation::Binary(BinaryOp::Mul) => {
                    state.facts.assume_within(&mut self.space, &symbol.into(), one.times(other))?;
                    None
                }
                Derivation::Wrap(bits) => {
                    one.within(Range::new(other.low, other.low + (1 << bits) - 1)).then_some(left)
                }
                Derivation::Binary(BinaryOp::Rem) => one.within(Range::new(0, other.low - 1)).then_some(left),
                Derivation::Minimum => {
                    self.at_most(state, &left, &right).map(|is_left| if is_left { left } else { right })
                }
                _ => None,
            };
            if let Some(difference) = exact.and_then(|exact| exact.minus(&symbol.into())) {
                state.facts.assume_zero(&mut self.space, &difference)?;
            } else if how != Derivation::Minimum
                && [left, right].iter().any(|it| self.is_held_back(state, it))
            {
                state.facts.mark(&self.space, symbol, Marks::GUARDED);
            }
        }
        Ok(())
    }
}
