//! What the paths saw at each instruction of the analysed function.

use rustc_hash::FxHashSet;
use weakspot_ir::Operand;
use weakspot_values::Linear;

use super::order::At;
use crate::machine::{Bounds, Machine, Purpose, Site, State, What};
use crate::program::Routine;
use crate::rules::Event;

/// An allocation that can be no larger has neither wrapped nor exhausted anything.
const HARMLESS_SIZE: i128 = 1 << 24;

/// Each field holds if it did on any path.
#[derive(Clone, Copy, Default)]
pub(super) struct Sighting {
    pub seen: bool,
    /// It couldn't be shown to be sound.
    pub open: bool,
    pub overrun: bool,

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
    /// The instructions of callees that a path found sound, with what this function gives them.
    pub vouched: FxHashSet<Site>,
}

impl Sightings {
    pub fn for_routine(routine: &Routine) -> Sightings {
        let starts = routine.function.blocks.iter().scan(0, |next, block| {
            Some(std::mem::replace(next, *next + block.instructions.len() as u32 + 1))
        });
        Sightings {
            block_starts: starts.collect(),
            all: vec![Sighting::default(); routine.size],
            vouched: FxHashSet::default(),
        }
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
    let is_risky = match event {
        Event::Access { access, .. } => access.via.is_some() || matches!(access.operand, Operand::Var(_)),
        event => matches!(event, Event::Size { .. } | Event::Divide { .. }),
    };
    if !is_risky || machine.sightings.all.is_empty() {
        return;
    }
    let sound = is_sound(machine, state, event);
    if machine.depth() == 0 {
        let place = machine.sightings.place(machine.site.block, machine.site.index);
        let mut sighting = machine.sightings.all[place];
        (sighting.seen, sighting.open) = (true, sighting.open || sound == Some(false));
        sighting.see(machine, state, event);
        machine.sightings.all[place] = sighting;
    } else if sound == Some(true) {
        machine.sightings.vouched.insert(machine.site);
    }
}

/// `None` for an event that says nothing of its instruction's risk.
fn is_sound(machine: &Machine, state: &State, event: &Event) -> Option<bool> {
    match *event {
        // Such as the stream that `fread` needs.
        Event::Access { access, bounds: Bounds::Undecided, .. }
            if access.via.is_some() && access.size.sum.as_constant() == Some(1) =>
        {
            None
        }
        Event::Access { bounds, .. } => Some(matches!(bounds, Bounds::Kept)),
        Event::Size { size, purpose: Purpose::Allocation, .. } => {
            Some(machine.range(state, &size.sum).high <= HARMLESS_SIZE)
        }
        Event::Divide { divisor } => Some(state.facts.is_zero(&machine.space, &divisor.sum) == Some(false)),
        _ => None,
    }
}

impl Sighting {
    fn see(&mut self, machine: &Machine, state: &State, event: &Event) {
        match *event {
            Event::Access { access, target: Some(target), bounds, .. } => {
                self.overrun |= matches!(bounds, Bounds::Broken(_));

                self.extent_known |=
                    access.pointer.window > 0 || machine.size_of(state, target.object).is_some();
                if access.via.is_none() {
                    self.measure(machine, state, &target.offset);
                }
            }

            Event::Size { given, .. } => {
                self.may_wrap |= matches!(machine.event(given.note).what, What::Wrap { .. });
                self.measure(machine, state, &given.sum);
            }
            Event::Divide { divisor } => self.measure(machine, state, &divisor.sum),
            _ => {}
        }
    }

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
