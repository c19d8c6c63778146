//! Making and releasing heap blocks, streams and descriptors.

use weakspot_values::Range;
use weakspot_values::library::{Allocates, Arg, Family, Written};

use super::{Done, Failure, LibraryCall, Purpose, Text};
use crate::machine::state::{Contents, MAIN_LANE};
use crate::machine::value::{ADDRESSES, Object};
use crate::machine::{Control, Fill, Life, Machine, Role, State, Step, Storage, Target, Term, Topic, What};
use crate::rules::Event;

const DESCRIPTORS: Range = Range::new(-1, 1023);

impl Machine<'_> {
    pub(super) fn allocate(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        allocates: Allocates,
        printed: Option<Text>,
        done: &mut Done,
    ) -> Step<Term> {
        let stated = self.extent(state, call, allocates.extent(), Purpose::Allocation)?;
        let mut size =
            stated.filter(|size| !matches!(self.event(size.note).what, What::Counted)).map(|size| size.sum);
        let mut text = match (allocates.text_of, allocates.data) {
            (Some(from), _) => Some(self.read_text(state, call, from.index())?),
            (None, Written::InputText) => {
                let origin = Some(self.receive(state, call));
                Some(Text { target: None, length: self.any_length(1, 1, origin), origin })
            }
            (None, _) => printed,
        };
        if let Some(text) = &mut text {
            text.length = size.map_or(Ok(text.length), |most| self.minimum(state, &text.length, &most))?;
            // A line's buffer may have room to spare.
            size = (allocates.data != Written::InputText).then(|| text.length.offset(call.unit()));
        }
        let mut contents = Contents::default();
        let mut may_fail = !allocates.never_fails && allocates.into.is_none();
        if let Some(old) = allocates.replaces {
            // The old block outlives a failure, so that needs a path of its own.
            if std::mem::take(&mut may_fail) {
                self.fail_with_null(state, call, Failure::Happens);
            }
            let held = self.base_of(&call.term(old).sum).and_then(|object| state.contents(object));
            contents = held.cloned().unwrap_or_default();
            if !matches!(contents.fill, Fill::Input(_)) {
                contents.fill = Fill::Unknown;
            }
            self.release(state, call, old, allocates.family);
        }
        self.stakes += 1;
        self.record(state, What::Allocated(call.name));
        let origin = state.trail;
        match allocates.data {
            Written::Undefined => contents.fill = Fill::Undefined(origin),
            Written::Zeros => contents.fill = Fill::Byte(0),
            Written::Input => contents.fill = Fill::Input(self.receive(state, call)),
            Written::Unknown | Written::Text | Written::InputText => {}
        }
        let (storage, range) = match allocates.family {
            Family::Stack => (Storage::Stack, ADDRESSES),
            Family::Descriptor => (Storage::Resource(Family::Descriptor), DESCRIPTORS),
            family => (
                Storage::Resource(family),
                Range::new(if may_fail { 0 } else { ADDRESSES.low }, ADDRESSES.high),
            ),
        };
        let object = Object { storage, name: call.name, size: size.map(|size| self.keep(size)) };
        let control = if range.low <= 0 { Control::Outcome } else { Control::Opaque };
        let object = self.symbol(range, Role::Object(object), control, origin);
        // A block that comes through an argument may be a failure's, or the last call's again.
        let life =
            if storage == Storage::Stack || allocates.into.is_some() { Life::Shared } else { Life::Owned };
        state.replace(object, Contents { life, exposed: false, ..contents });
        if let Some(text) = text {
            let target = Target { object, lane: MAIN_LANE, offset: 0.into(), extent: Range::ALL };
            self.write_text(state, &target, &text.length, text.origin);
        }
        self.note_opened(state, call, object);
        done.buffer = object.into();
        let Some(into) = allocates.into else { return Ok(object.into()) };
        if let Some(holder) = self.locate(state, &call.term(into)) {
            let pointer = self.keep(object);
            self.store(state, &holder, pointer, self.size_type().bits / 8)?;
        }
        let Some(text) = text else { return Ok(self.unknown(call.call.returns).into()) };
        if call.call.to.is_some() {
            self.split_off(state, call, -1);
        }
        Ok(text.length.into())
    }

    pub(super) fn release(&mut self, state: &mut State, call: &LibraryCall, argument: Arg, family: Family) {
        let pointer = call.term(argument);
        let Some(target) = self.locate(state, &pointer).filter(|target| self.exists(state, target.object))
        else {
            return;
        };
        self.observe(
            state,
            &Event::Release { call, operand: call.operand(argument), target: &target, family },
        );
        let is_start = target.lane == MAIN_LANE && target.offset.as_constant() == Some(0);
        let is_last =
            self.recall(state, Topic::Retained, |it| *it == pointer.sum).is_none() || call.name == "free";
        if is_start && is_last && matches!(self.storage(target.object), None | Some(Storage::Resource(_))) {
            self.stakes += 1;
            self.record(state, What::Released(call.name));
            self.contents_mut(state, target.object).life = Life::Released(state.trail);
        } else {
            self.escape_sum(state, &pointer.sum);
        }
    }
}
