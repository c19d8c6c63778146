//! Whether an access stays in bounds.

use weakspot_ir::{BinaryOp, Op, Operand};
use weakspot_values::{Linear, Marks, Sym};

use super::{Access, Buffer, Derivation, Fill, Machine, Role, State, Step, Target, Term};
use crate::rules::Event;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// It happens whenever this path is taken.
    Certain,
    /// Input, or a loop's count, can make it happen.
    Forced,
    /// The program's own test lets through one value too many.
    OffByOne,
}

#[derive(Clone, Copy)]
pub(crate) struct Overrun {
    pub buffer: Buffer,
    /// Otherwise it starts before the buffer.
    pub past_end: bool,
    /// How far outside the access goes, as a sum and at its worst.
    pub excess: Linear,
    pub worst: i128,
    pub basis: Basis,
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "it lives on the stack for one access")]
pub(crate) enum Bounds {
    Kept,
    Undecided,
    Broken(Overrun),
}

impl Machine<'_> {
    /// For a buffer whose bounds count elements.
    pub(super) fn check_index(&mut self, state: &mut State, buffer: Buffer, write: bool) -> Step {
        self.stakes += 1;
        let access = Access { write, ..Access::read(Term::default(), Operand::Const(0), 1.into()) };
        self.check_bounds(state, &access, None, [buffer].into_iter())
    }

    pub(super) fn check_bounds(
        &mut self,
        state: &mut State,
        access: &Access,
        target: Option<&Target>,
        buffers: impl Iterator<Item = Buffer>,
    ) -> Step {
        let mut bounds = None;
        let mut doubtful = smallvec::SmallVec::<[Linear; 2]>::new();
        let mut narrowest = None;
        for buffer in buffers {
            narrowest.get_or_insert(buffer);
            let end = buffer.start.plus(&access.size.sum).and_then(|end| end.minus(&buffer.capacity));
            for (excess, past_end) in [(end, true), (Some(buffer.start.negated()), false)] {
                let verdict = match excess {
                    Some(excess) if self.range(state, &excess).high <= 0 => Bounds::Kept,
                    Some(excess) => {
                        self.refresh(state, &excess)?;
                        let verdict = self.judge(
                            state,
                            access,
                            Overrun { buffer, past_end, excess, worst: 0, basis: Basis::Certain },
                        );
                        doubtful.extend((!matches!(verdict, Bounds::Kept)).then_some(excess));
                        verdict
                    }
                    None => Bounds::Undecided,
                };
                bounds = match (bounds, verdict) {
                    (None | Some(Bounds::Kept), _) | (Some(Bounds::Undecided), Bounds::Broken(_)) => {
                        Some(verdict)
                    }
                    _ => bounds,
                };
            }
        }
        let (buffer, bounds) = (narrowest.as_ref(), &bounds.unwrap_or(Bounds::Undecided));
        self.observe(state, &Event::Access { access, target, buffer, bounds });
        for excess in doubtful {
            if !self.has_free(state, &excess) && !self.has_counter(&excess) {
                continue;
            }
            // A fault that is certain has been reported. What follows it may hold others.
            let range = self.tight_range(state, &excess);
            if self.rehearsal.is_some() || range.low <= 0 {
                for &symbol in excess
                    .symbols()
                    .iter()
                    .filter(|_| self.rehearsal.is_none() || range.high > self.element_size(state, access))
                    .collect::<Vec<_>>()
                {
                    state.facts.mark(&self.space, symbol, Marks::CONFINED);
                }
                state.facts.assume_at_most_zero(&mut self.space, &excess)?;
            }
        }
        Ok(())
    }

    fn judge(&self, state: &State, access: &Access, overrun: Overrun) -> Bounds {
        let excess = &overrun.excess;
        if self.rehearsal.is_some() {
            return Bounds::Undecided;
        }
        let Ok(range) = state.facts.tight_range(&self.space, excess) else { return Bounds::Undecided };
        let broken = |worst, basis| Bounds::Broken(Overrun { worst, basis, ..overrun });
        // How two operations that aren't linear relate, such as a size and an index made from it, is unknown.
        let tangled = !overrun.buffer.capacity.symbols().is_empty()
            && self.has_role(excess, |role| {
                matches!(*role, Role::Derived { how: Derivation::Binary(op), right, .. }
                    if op != BinaryOp::Rem && op != BinaryOp::Or && !self.sum(right).symbols().is_empty())
            });
        let marked = |mark| excess.symbols().iter().any(|&symbol| state.facts.marks(symbol).has(mark));
        // A loop that looks for a terminator may find one whose place has been lost sight of.
        let object = self.base_of(&access.pointer.sum).and_then(|object| state.contents(object));
        let looks_ahead = marked(Marks::SCANNING) || state.guesses > 0 && range.high <= 2 && object.is_some();
        let may_stop = looks_ahead
            && !access.write
            && access.size.sum.as_constant() == Some(1)
            && overrun.past_end
            && object.is_some_and(|it| it.terminated || it.fill == Fill::Byte(0));
        // A size that only a guess has made small is more likely a path that can't happen.
        let capacity = &overrun.buffer.capacity;
        let shrunk = state.guesses > 0
            && (capacity.as_constant() == Some(0)
                || !self.all_free(state, capacity) && range.low > 0 && !excess.symbols().is_empty());
        if range.high <= 0 || self.keeps_in_step(state, excess, range.high) {
            Bounds::Kept
        } else if may_stop
            || shrunk
            || state.speculative
                && (range.low > 0 && !excess.symbols().is_empty()
                    || self.has_counter(excess)
                        && marked(Marks::CONFINED)
                        && !(access.write && capacity.symbols().is_empty()))
        {
            Bounds::Undecided
        } else if range.low > 0 {
            broken(
                range.high,
                if self.input_origin(excess).is_some() { Basis::Forced } else { Basis::Certain },
            )
        } else if let Some(worst) = self.reach(state, excess).filter(|&worst| worst > 0 && !tangled) {
            broken(worst, Basis::Forced)
        } else if overrun.past_end
            && range.high <= self.element_size(state, access)
            && marked(Marks::COMPARED)
            && !marked(Marks::CONFINED)
            && !marked(Marks::GUARDED)
        {
            broken(range.high, Basis::OffByOne)
        } else {
            Bounds::Undecided
        }
    }

    /// Whether a loop would pass the end only by part of a stride, of a length that is a whole number of them.
    fn keeps_in_step(&self, state: &State, excess: &Linear, worst: i128) -> bool {
        let counter = excess.terms().find(|term| matches!(self.role(term.0), Role::Counter));
        let Some(stride @ 2..) = counter.map(|term| i128::from(term.1.abs())) else { return false };
        let is_multiple = |&symbol: &Sym| {
            let rest = self.derived.get(&(Derivation::Binary(BinaryOp::Rem), symbol.into(), stride.into()));
            rest.is_some_and(|&rest| state.facts.range_of(&self.space, rest).single() == Some(0))
        };
        worst <= (worst - excess.constant).rem_euclid(stride)
            && excess.modulo_terms(stride).symbols().iter().all(is_multiple)
    }

    /// Whether an address may be another in the next lap, though it is a constant in this one.
    pub(super) fn moves_in_loop(&self, address: Operand) -> bool {
        match self.definition(self.site, address) {
            Some((site, &Op::Field { base, .. })) => {
                !matches!(base, Operand::Slot(_) | Operand::Symbol(_))
                    && self
                        .definition(site, base)
                        .is_none_or(|it| !matches!(it.1, Op::Load { .. } | Op::Field { .. }))
            }
            _ => matches!(address, Operand::Var(_)),
        }
    }

    fn element_size(&self, state: &State, access: &Access) -> i128 {
        if access.via.is_none() { self.range(state, &access.size.sum).high } else { 1 }
    }
}
