//! How one lap of a loop moves the values, and moving them further.

use std::mem::Discriminant;
use std::rc::Rc;

use smallvec::SmallVec;
use weakspot_values::{Linear, Range, Sym};

use super::state::Cell;
use super::value::ANY;
use super::{Control, Machine, Role, State, Step, Storage, Term, Value};

/// Far past any buffer, and too few for a counter to overflow.
const MOST_LAPS: i128 = 1 << 24;

/// Where a value is kept.
#[derive(Clone, Copy)]
enum Holder {
    Var(usize),
    Cell(Sym, Cell),
    /// The end of an object's string that starts at this offset.
    TextEnd(Sym, Value),
}

#[derive(Clone, Copy)]
pub(super) enum Movement {
    /// By the same amount each lap.
    Stride(i128),
    /// Always one way, by an amount like this one.
    Drift(Value),
    /// Set afresh each lap.
    Reset,
    Irregular,
}

#[derive(Clone, Copy)]
pub(super) struct Change {
    holder: Holder,
    /// After the lap, and then after the jump.
    after: Value,
    ahead: Value,
    pub movement: Movement,
}

/// A change that the rehearsal didn't bear out, and the movement to try instead.
pub(super) struct Verdict {
    pub change: usize,
    pub movement: Movement,
}

impl Machine<'_> {
    /// The values that differ after a lap. Symbols from `first` on were made during it.
    pub(super) fn changes(&mut self, before: &State, after: &State, first: Sym) -> Vec<Change> {
        // A global or a slot gets its symbol when it is first used, which may be during the lap.
        let lasting = |object| {
            object < first || matches!(self.storage(object), Some(Storage::Global { .. } | Storage::Stack))
        };
        let mut holders: Vec<_> = (self.base..after.vars.len()).map(Holder::Var).collect();
        for (object, contents) in after.memory.iter().filter(|entry| lasting(entry.0)) {
            if !before.find(*object).is_ok_and(|place| Rc::ptr_eq(&before.memory[place].1, contents)) {
                let stored = contents.cells.iter().filter(|cell| !cell.loaded && cell.slope == 0);
                holders.extend(stored.map(|&cell| Holder::Cell(*object, cell)));
                holders.extend(contents.texts.iter().map(|text| Holder::TextEnd(*object, text.from)));
            }
        }
        let change = |holder| {
            let (old, new) = (self.held(before, holder), self.held(after, holder)?);
            let movement = match old {
                Some(old) if self.sum(old) == self.sum(new) => return None,
                Some(old) => self.movement(after, &self.sum(old), &self.sum(new)),
                None => Movement::Reset,
            };
            Some(Change { holder, after: new, ahead: new, movement })
        };
        holders.into_iter().filter_map(change).collect()
    }

    fn movement(&mut self, state: &State, old: &Linear, new: &Linear) -> Movement {
        let Some(delta) = new.minus(old) else { return Movement::Irregular };
        let delta = self.settled(state, &delta);
        let range = self.tight_range(state, &delta);
        let carried = old.terms().all(|(symbol, factor)| new.factor_of(symbol) == factor);
        match delta.as_constant() {
            Some(0) => Movement::Reset,
            Some(by) => Movement::Stride(by),
            None if self.has_address(&delta) => Movement::Reset,
            None if carried && (range.low >= 0 || range.high <= 0) => Movement::Drift(self.keep(delta)),
            None if old.symbols().iter().any(|symbol| new.symbols().contains(symbol)) => Movement::Irregular,
            None => Movement::Reset,
        }
    }

    fn held(&mut self, state: &State, holder: Holder) -> Option<Value> {
        match holder {
            Holder::Var(var) => Some(state.vars[var]).filter(|&value| value != Value::UNSET),
            Holder::Cell(object, cell) => self.peek(state, object, &cell),
            Holder::TextEnd(object, from) => {
                let texts = &state.contents(object)?.texts;
                texts.iter().find(|text| self.sum(text.from) == self.sum(from)).map(|text| text.end)
            }
        }
    }

    fn hold(&mut self, state: &mut State, holder: Holder, value: Value) {
        match holder {
            Holder::Var(var) => state.vars[var] = value,
            Holder::Cell(object, cell) => {
                let cells = &mut self.contents_mut(state, object).cells;
                cells.iter_mut().filter(|it| it.same_place(&cell)).for_each(|it| it.value = value);
            }
            Holder::TextEnd(object, from) => {
                let texts = &mut self.contents_mut(state, object).texts;
                texts.iter_mut().filter(|text| text.from == from).for_each(|text| text.end = value);
            }
        }
    }

    /// Makes the value unknown, but for the object that it points into.
    pub(super) fn forget(&mut self, state: &mut State, change: &Change) {
        let old = *self.term(change.after);
        let base = self.base_of(&old.sum);
        if !matches!(change.movement, Movement::Reset) || base.is_none() {
            let offset = Linear::from(self.opaque(ANY));
            let sum = base.map_or(offset, |base| self.add(&offset, &base.into()));
            let value = self.keep(Term { sum, window: old.window, ..Term::default() });
            self.hold(state, change.holder, value);
        }
    }

    /// Moves the values on by some number of laps. Returns the symbols that say how far.
    pub(super) fn advance(&mut self, state: &mut State, changes: &mut [Change]) -> Step<SmallVec<[Sym; 4]>> {
        let laps = self.symbol(Range::new(0, MOST_LAPS), Role::Counter, Control::Outcome, state.trail);
        let mut counters = SmallVec::from_slice(&[laps]);
        // `p += n; left -= n;` move together.
        let mut distances: SmallVec<[(Linear, Sym); 2]> = SmallVec::new();
        for change in changes {
            let moved = match change.movement {
                Movement::Stride(by) => Linear::from(laps).scaled(by),
                Movement::Drift(delta) => {
                    let delta = self.sum(delta);
                    let sign = if self.tight_range(state, &delta).low >= 0 { 1 } else { -1 };
                    let step = if sign == 1 { delta } else { delta.negated() };
                    let distance = match distances.iter().find(|known| known.0 == step) {
                        Some(known) => known.1,
                        None => self.distance(state, &step, laps)?,
                    };
                    distances.push((step, distance));
                    counters.push(distance);
                    Linear::from(distance).scaled(sign)
                }
                Movement::Reset => continue,
                Movement::Irregular => {
                    self.forget(state, change);
                    continue;
                }
            };
            let old = *self.term(change.after);
            let sum = self.or_opaque(moved.and_then(|moved| moved.plus(&old.sum)));
            change.ahead = self.keep(Term { sum, window: old.window, ..Term::default() });
            self.hold(state, change.holder, change.ahead);
        }
        Ok(counters)
    }

    /// The total of `laps` steps, each like `step`.
    fn distance(&mut self, state: &mut State, step: &Linear, laps: Sym) -> Step<Sym> {
        let range = self.tight_range(state, step);
        let (control, origin) = match self.input_origin(step) {
            _ if !self.all_free(state, step) => (Control::Opaque, state.trail),
            Some(origin) => (Control::Input, origin),
            None => (Control::Outcome, state.trail),
        };
        let total = self.symbol(Range::new(0, MOST_LAPS), Role::Counter, control, origin);
        for (each, sign) in
            [(range.low, 1), (range.high, -1)].into_iter().filter(|it| (1..MOST_LAPS).contains(&it.0))
        {
            let excess =
                Linear::from(laps).scaled(each).and_then(|sum| sum.minus(&total.into())?.scaled(sign));
            let excess = self.or_opaque(excess);
            state.facts.assume_at_most_zero(&mut self.space, &excess)?;
        }
        Ok(total)
    }

    /// The changes that didn't move in the rehearsal as they had in the lap.
    pub(super) fn confirm(&mut self, result: &State, changes: &[Change], counters: &[Sym]) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        for (index, change) in changes.iter().enumerate() {
            let now = self.held(result, change.holder).map(|value| self.sum(value));
            let delta = now.and_then(|now| now.minus(&self.sum(change.ahead)));
            let cumulative = |sum: &Linear| counters.iter().any(|&counter| sum.factor_of(counter) != 0);
            let confirmed = match change.movement {
                Movement::Stride(by) => delta.is_some_and(|it| self.range(result, &it).single() == Some(by)),
                Movement::Drift(_) => {
                    delta.is_some_and(|it| !cumulative(&it) && self.range(result, &it).single() != Some(0))
                }
                Movement::Reset | Movement::Irregular => true,
            };
            if !confirmed {
                let computed = |sum: &Linear| {
                    cumulative(sum) || self.has_role(sum, |it| matches!(it, Role::Derived { .. }))
                };
                let stuck = delta.is_some_and(|delta| delta.as_constant() == Some(0));
                let movement = if !stuck && now.is_some_and(|now| computed(&now)) {
                    Movement::Irregular
                } else {
                    Movement::Reset
                };
                verdicts.push(Verdict { change: index, movement });
            }
        }
        verdicts
    }

    /// Equal for laps that a jump treats alike.
    pub(super) fn shape_of(&self, change: &Change) -> (i64, Discriminant<Movement>, i128) {
        let place = match change.holder {
            Holder::Var(var) => var as i64,
            Holder::Cell(_, cell) => !cell.offset,
            Holder::TextEnd(..) => i64::MIN,
        };
        let stride = if let Movement::Stride(by) = change.movement { by } else { 0 };
        (place, std::mem::discriminant(&change.movement), stride)
    }

    pub(super) fn loses_input(&self, change: &Change) -> bool {
        matches!(change.movement, Movement::Irregular) && self.input_origin(&self.sum(change.after)).is_some()
    }
}
