//! Where a pointer points, and what bounds it has.

use weakspot_ir::{Name, Operand, Origin};
use weakspot_values::{Infeasible, Linear, Range, Sym};

use super::state::MAIN_LANE;
use super::value::ANY;
use super::{Bounds, Control, Derivation, Machine, NULL_PAGE, Role, State, Step, Storage, Term, Value};
use crate::rules::Event;

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub object: Sym,
    pub lane: Sym,
    pub offset: Linear,
    /// The offsets that the enclosing array or object has, as far as they are known.
    pub extent: Range,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub pointer: Term,
    /// The pointer as the instruction names it.
    pub operand: Operand,
    /// In bytes.
    pub size: Term,
    pub write: bool,
    /// The library function that makes the access.
    pub via: Option<Name>,
}

impl Access {
    pub fn read(pointer: Term, operand: Operand, size: Term) -> Access {
        Access { pointer, operand, size, write: false, via: None }
    }

    pub fn write(pointer: Term, operand: Operand, size: Term) -> Access {
        Access { write: true, ..Access::read(pointer, operand, size) }
    }

    pub fn via(self, via: Option<Name>) -> Access {
        Access { via, ..self }
    }
}

/// Something with bounds: an object, or an array inside one.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub name: Name,
    pub storage: Option<Storage>,
    pub is_member: bool,
    pub capacity: Linear,
    /// Where the access starts in it.
    pub start: Linear,
    /// `capacity` and `start` count elements, not bytes.
    pub in_elements: bool,
}

impl Machine<'_> {
    /// The symbol that a sum is an offset from.
    pub fn base_of(&self, sum: &Linear) -> Option<Sym> {
        let rank = |symbol| match *self.meaning(symbol) {
            _ if sum.factor_of(symbol) != 1 => None,
            super::Meaning { role: Role::Object(_), .. } => Some(0),
            super::Meaning { role: Role::Pointer, .. } => Some(1),
            // In machine code a pointer is any wide word.
            super::Meaning {
                role: Role::Number | Role::Derived { how: Derivation::Judgement, .. },
                control: Control::Opaque,
                ..
            } => {
                let range = self.space.initial_range(symbol);
                let alone = sum.symbols().len() == 1 || self.routine().unit.origin == Origin::Binary;
                (alone && range.low < 0 && range.high >= i32::MAX.into()).then_some(2)
            }
            _ => None,
        };
        sum.symbols().iter().filter_map(|&symbol| Some((rank(symbol)?, symbol))).min().map(|best| best.1)
    }

    pub fn target(&self, address: &Linear) -> Option<Target> {
        let object = self.base_of(address)?;
        let offset = address.without(object);
        let lane = offset.symbols().iter().copied().find(|&it| matches!(self.role(it), Role::Member { .. }));
        Some(match lane {
            Some(lane) => Target { object, lane, offset: offset.without(lane), extent: ANY },
            None => Target { object, lane: MAIN_LANE, offset, extent: ANY },
        })
    }

    /// The target, with the extent that the pointer is confined to.
    pub fn locate(&self, state: &State, pointer: &Term) -> Option<Target> {
        let mut target = self.target(&pointer.sum)?;
        target.offset = self.settled(state, &target.offset);
        if self.has_bounds(state, pointer, &target)
            && let Some(buffer) = self.buffers(state, pointer, &target).next()
            && let Some(first) = target.offset.minus(&self.settled(state, &buffer.start))
        {
            let (first, capacity) = (self.range(state, &first), self.range(state, &buffer.capacity));
            target.extent = Range::new(first.low, first.high + capacity.high).meet(ANY);
        }
        Some(target)
    }

    pub fn size_of(&self, state: &State, object: Sym) -> Option<Linear> {
        self.size_value(state, object).map(|size| self.sum(size))
    }

    #[inline]
    fn size_value(&self, state: &State, object: Sym) -> Option<Value> {
        self.object(object).and_then(|declared| declared.size).or_else(|| state.contents(object)?.size)
    }

    /// Most pointers have none, and this is far cheaper to ask than for them.
    #[inline]
    fn has_bounds(&self, state: &State, pointer: &Term, target: &Target) -> bool {
        pointer.window > 0 || target.lane == MAIN_LANE && self.size_value(state, target.object).is_some()
    }

    /// The bounds that a pointer must keep, the narrowest first.
    pub fn buffers(
        &self,
        state: &State,
        pointer: &Term,
        target: &Target,
    ) -> impl Iterator<Item = Buffer> + use<> {
        let storage = self.storage(target.object);
        let buffer = |name, is_member, capacity, start| Buffer {
            name,
            storage,
            is_member,
            capacity,
            start,
            in_elements: false,
        };
        let member = pointer.window.checked_sub(1).and_then(|index| {
            let window = self.windows[index as usize];
            Some(buffer(
                window.name,
                true,
                i128::from(window.size).into(),
                pointer.sum.minus(&self.sum(window.start))?,
            ))
        });
        let whole = self.size_of(state, target.object).filter(|_| target.lane == MAIN_LANE).map(|size| {
            match self.object(target.object) {
                Some(object) => buffer(object.name, false, size, target.offset),
                None => Buffer {
                    storage: Some(Storage::Borrowed),
                    ..buffer(Name::default(), false, size, target.offset)
                },
            }
        });
        member.into_iter().chain(whole)
    }

    /// Shows the access to the rules, then goes on as if it had been sound.
    #[inline]
    pub(super) fn access(&mut self, state: &mut State, access: Access) -> Step<Option<Target>> {
        self.access_within(state, access, true)
    }

    /// The same, with the bounds checked only if `bounded`.
    #[inline]
    pub(super) fn access_within(
        &mut self,
        state: &mut State,
        access: Access,
        bounded: bool,
    ) -> Step<Option<Target>> {
        let sizes = self.range(state, &access.size.sum);
        if sizes.high <= 0 {
            return Ok(None);
        }
        let target = self.locate(state, &access.pointer);
        match &target {
            Some(target) if bounded && self.has_bounds(state, &access.pointer, target) => {
                self.stakes += usize::from(
                    !target.offset.symbols().is_empty()
                        || access.via.is_some()
                        || self.moves_in_loop(access.operand),
                );
                let buffers = self.buffers(state, &access.pointer, target);
                self.check_bounds(state, &access, Some(target), buffers)?
            }
            _ => {
                let (access, target) = (&access, target.as_ref());
                self.observe(
                    state,
                    &Event::Access { access, target, buffer: None, bounds: &Bounds::Undecided },
                )
            }
        }
        match target {
            Some(target) if sizes.low > 0 && state.facts.range_of(&self.space, target.object).low <= 0 => {
                state
                    .facts
                    .assume_at_most_zero(&mut self.space, &Linear::from(target.object).negated().offset(1))?;
            }
            None if sizes.low > 0 && self.is_null(state, &access.pointer) => return Err(Infeasible),
            _ => {}
        }
        Ok(target)
    }

    /// A null pointer that the program wrote or was given, plus a small offset.
    pub fn is_null(&self, state: &State, pointer: &Term) -> bool {
        matches!(self.event(pointer.note).what, super::What::Null(_))
            && (0..NULL_PAGE).contains(&pointer.sum.constant)
            && self.base_of(&pointer.sum).is_none()
            && self.range(state, &pointer.sum).low < NULL_PAGE
    }
}
