//! Wrap-around. Arithmetic is exact; a value is brought into a type's range when something reads it.

use weakspot_ir::{Kind, Operand, Type};
use weakspot_values::{Linear, Marks, Range};

use super::value::domain;
use super::{Derivation, Machine, Mark, Role, State, Step, Term, What};

impl Machine<'_> {
    /// The number that the term's bits spell as `ty`. Splits the path where input decides whether it wraps.
    pub(super) fn read_as(&mut self, state: &mut State, term: Term, ty: Type) -> Step<Term> {
        let Some(domain) = domain(ty) else { return Ok(term) };
        if self.range(state, &term.sum).within(domain) || self.has_address(&term.sum) {
            return Ok(term);
        }
        Ok(Term { sum: self.wrap(state, &term.sum, domain, ty.bits)?, ..term })
    }

    pub(super) fn wrap(&mut self, state: &mut State, sum: &Linear, domain: Range, bits: u8) -> Step<Linear> {
        let turns = |range: Range| ((range.low - domain.low) >> bits, (range.high - domain.low) >> bits);
        let sum = &sum.modulo_terms(1 << bits);
        let free = self.has_free(state, sum);
        let range = if free { self.tight_range(state, sum) } else { self.range(state, sum) };
        let (mut first, mut last) = turns(range);
        if first == last {
            return Ok(sum.offset(-first << bits));
        } else if self.hold_within(state, sum, domain)
            || self.has_role(sum, |role| matches!(role, Role::Undefined))
        {
            return Ok(*sum);
        } else if !free || !self.can_leave(state, sum, domain) {
            // Opaque values are taken not to wrap, unless the type is narrow enough to be cut to on purpose.
            let cut = (bits < 32 || sum.common_factor() >= 1 << 16) && last - first > 2 && !free;
            // A character that is read as unsigned is no longer one that can be negative.
            if let Some(character) = sum.as_symbol().filter(|_| bits == 8 && !cut) {
                state.facts.mark(&self.space, character, Marks::GUARDED);
            }
            return if cut { self.wrapped(state, sum, range, domain, bits) } else { Ok(*sum) };
        }
        if last - first <= 2 || self.has_counter(sum) {
            if first < 0 && last >= 0 {
                if self.decide(state, &sum.negated().offset(domain.low))? { first = 0 } else { last = -1 }
            }
            if first <= 0 && last > 0 {
                if self.decide(state, &sum.offset(-domain.high))? { last = 0 } else { first = 1 }
            }
            if first == last {
                return Ok(sum.offset(-first << bits));
            }
        }
        if sum.constant != 0 && !self.has_counter(sum) {
            // So that a test of `x - 1` says something of `x`.
            let whole = self.wrap(state, &sum.offset(-sum.constant), domain, bits)?;
            if self.range(state, &whole).within(domain) {
                return self.wrap(state, &whole.offset(sum.constant.rem_euclid(1 << bits)), domain, bits);
            }
        }
        match self.read_with_other_sign(state, sum, domain, bits) {
            Some(twin) => self.wrap(state, &twin, domain, bits),
            None => self.wrapped(state, sum, range, domain, bits),
        }
    }

    /// The same bits as the path has read them before, so that a test of `(unsigned)i` says something of `i`.
    fn read_with_other_sign(&self, state: &State, sum: &Linear, domain: Range, bits: u8) -> Option<Linear> {
        let other = if domain.low < 0 { Range::unsigned(bits) } else { Range::signed(bits) };
        let twin = *self.derived.get(&(Derivation::Wrap(bits), *sum, other.low.into()))?;
        state.facts.range_of(&self.space, twin).within(other).then(|| twin.into())
    }

    /// A value that may have gone round many times.
    fn wrapped(
        &mut self,
        state: &mut State,
        sum: &Linear,
        range: Range,
        domain: Range,
        bits: u8,
    ) -> Step<Linear> {
        let mut result = self.derive(state, Derivation::Wrap(bits), sum, &domain.low.into(), domain)?;
        if self.has_counter(sum) {
            // Where a counter stops is up to tests of the wrapped value, which say nothing of the counter.
            sum.symbols().iter().for_each(|&symbol| state.facts.mark(&self.space, symbol, Marks::GUARDED));
        } else if range.low >= domain.low && self.has_free(state, &result) {
            self.assume_at_most(state, &result, sum)?;
        }
        result = self.settled(state, &result);
        Ok(result)
    }

    /// Notes that this instruction's result may not fit its type.
    pub(super) fn with_wrap_note(&mut self, state: &State, term: Term, ty: Type, truncation: bool) -> Term {
        let fits = match ty.kind {
            Kind::Unknown if ty.bits > 0 => Range::unsigned(ty.bits),
            _ => domain(ty).unwrap_or(Range::ALL),
        };
        if self.input_origin(&term.sum).is_none()
            || self.range(state, &term.sum).within(fits)
            || self.has_address(&term.sum)
            || self.wrapped_at(state, &term).is_some()
        {
            return term;
        }
        let exact = self.keep(term.sum);
        Term { note: self.note(state, What::Wrap { exact, ty, truncation }), ..term }
    }

    /// The arithmetic that input can make wrap on this path, if the term came from any.
    pub fn wrapped_at(&self, state: &State, term: &Term) -> Option<Mark> {
        let What::Wrap { exact, ty, .. } = self.event(term.note).what else { return None };
        // Without a sign, a small negative number is no wrap.
        let either = Range::signed(ty.bits).hull(Range::unsigned(ty.bits));
        self.can_leave(state, &self.sum(exact), domain(ty).unwrap_or(either)).then_some(term.note)
    }

    pub(super) fn convert(
        &mut self,
        state: &mut State,
        from: Term,
        source: Type,
        target: Type,
        explicit: bool,
    ) -> Step<Term> {
        if source.kind == Kind::Float || target.kind == Kind::Float {
            return Ok(self.derive_opaque(&from.sum, target).into());
        }
        if source.bits == 0
            && !explicit
            && from.sum.as_symbol().is_none()
            && self.range(state, &from.sum).low >= 0
        {
            return Ok(self.with_wrap_note(state, from, Type::unsigned(target.bits), true));
        } else if target.bits == 0 || target.bits > source.bits {
            let source = if source.kind == Kind::Unknown { Type::unsigned(source.bits) } else { source };
            return self.read_as(state, from, source);
        }
        if target.bits == source.bits || self.has_address(&from.sum) {
            return Ok(from);
        }
        Ok(match explicit || target.kind == Kind::Unknown {
            true if target.bits < 32 => Term { note: Mark::NONE, ..from },
            true => from,
            false => self.with_wrap_note(state, from, target, true),
        })
    }

    /// Addresses wrap too, so an index as wide as a pointer may as well be negative.
    pub(super) fn read_index(&mut self, state: &mut State, index: Term, ty: Type) -> Step<Term> {
        let full = ty.bits >= self.size_type().bits;
        if full && self.range(state, &index.sum).low < Range::signed(ty.bits).high {
            return Ok(index);
        }
        self.read_as(state, index, if full { Type::signed(ty.bits) } else { ty })
    }

    pub(super) fn size_operand(&mut self, state: &mut State, operand: Operand) -> Step<Term> {
        let size = self.consume(state, operand);
        self.read_size(state, size)
    }

    pub(super) fn read_size(&mut self, state: &mut State, size: Term) -> Step<Term> {
        let size = self.read_as(state, size, self.size_type())?;
        if !self.has_free(state, &size.sum) && size.sum.symbols().len() == 1 {
            state.facts.assume_at_most_zero(&mut self.space, &size.sum.negated())?;
        }
        Ok(size)
    }
}
