//! What the paths saw at each instruction of the analysed function.

use weakspot_values::Linear;

use super::order::At;
use crate::machine::{Bounds, Machine, State, What};
use crate::program::Routine;
use crate::rules::Event;

/// Each field holds if it did on any path.
#[derive(Clone, Copy, Default)]
pub(super) struct Sighting {
    pub seen: bool,
    /// The bounds of an access, or that a divisor isn't zero, couldn't be shown.
    pub open: bool,
    pub overrun: bool,
    pub maybe_null: bool,
    pub untrusted: bool,
    pub presumed: bool,
    pub extent_known: bool,
    /// The offset or size is in a relation with other values.
    pub related: bool,
    pub may_wrap: bool,
    pub may_be_negative: bool,
    /// The bits that the highest offset or size takes.
    pub bits: u8,
}

/// Empty when nobody wants them.
#[derive(Default)]
pub(crate) struct Sightings {
    block_starts: Vec<u32>,
    all: Vec<Sighting>,
}

impl Sightings {
    pub fn for_routine(routine: &Routine) -> Sightings {
        let starts = routine.function.blocks.iter().scan(0, |next, block| {
            Some(std::mem::replace(next, *next + block.instructions.len() as u32 + 1))
        });
        Sightings { block_starts: starts.collect(), all: vec![Sighting::default(); routine.size] }
    }

    fn place(&self, block: u32, index: u32) -> usize {
        (self.block_starts[block as usize] + index) as usize
    }

    pub(super) fn at(&self, at: At) -> Sighting {
        self.all[self.place(at.block, at.index)]
    }
}

#[inline]
pub(crate) fn observe(machine: &mut Machine, state: &State, event: &Event) {
    let is_risky = matches!(event, Event::Access { .. } | Event::Size { .. } | Event::Divide { .. });
    if is_risky && machine.depth() == 0 && !machine.sightings.all.is_empty() {
        let place = machine.sightings.place(machine.site.block, machine.site.index);
        machine.sightings.all[place] = sight(machine, state, event, machine.sightings.all[place]);
    }
}

fn sight(machine: &Machine, state: &State, event: &Event, mut sighting: Sighting) -> Sighting {
    sighting.seen = true;
    match *event {
        Event::Access { access, target, bounds, .. } => {
            sighting.open |= !matches!(bounds, Bounds::Kept);
            sighting.overrun |= matches!(bounds, Bounds::Broken(_));
            let Some(target) = target else { return Sighting { maybe_null: true, ..sighting } };
            sighting.maybe_null |= state.facts.range_of(&machine.space, target.object).low <= 0;
            sighting.extent_known |=
                access.pointer.window > 0 || machine.size_of(state, target.object).is_some();
            if access.via.is_none() {
                sighting.measure(machine, state, &target.offset);
            }
        }
        Event::Size { given, .. } => {
            sighting.may_wrap |= matches!(machine.event(given.note).what, What::Wrap { .. });
            sighting.measure(machine, state, &given.sum);
        }
        Event::Divide { divisor } => {
            sighting.open |= state.facts.is_zero(&machine.space, &divisor.sum) != Some(false);
            sighting.measure(machine, state, &divisor.sum);
        }
        _ => {}
    }
    sighting
}

impl Sighting {
    fn measure(&mut self, machine: &Machine, state: &State, sum: &Linear) {
        if sum.symbols().is_empty() {
            return;
        }
        let range = machine.range(state, sum);
        self.bits = self.bits.max(range.high.checked_ilog2().map_or(0, |bits| bits as u8 + 1));
        self.may_be_negative |= range.low < 0;
        self.related |= state.facts.is_related(sum);
        match machine.input_origin(sum) {
            Some(origin) if machine.is_presumed(origin) => self.presumed = true,
            Some(_) => self.untrusted = true,
            None => {}
        }
    }
}
