//! What registers, temporaries and stack cells hold at a point of a function.

use rustc_hash::FxHashMap;

use super::Id;
use crate::decode::Cell;

/// Somewhere that a value is followed through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Temporary,
    /// Stands for all other memory: its value changes whenever that may.
    Memory,
    Register {
        cell: Cell,
        bits: u8,
    },
    Stack {
        offset: i64,
        size: u8,
    },
}

/// The locations that a function uses, numbered so that a state is a short list.
pub(super) struct Locations {
    pub all: Vec<Location>,
    /// What each holds on entry.
    pub initial: Vec<Id>,
    pub registers: Vec<u16>,
    pub stack: FxHashMap<(i64, u8), usize>,
}

/// A value, and whether it was put there since the last call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Held(u32);

impl Held {
    pub fn new(value: Id, fresh: bool) -> Held {
        Held(value.0 << 1 | u32::from(fresh))
    }

    pub fn value(self) -> Id {
        Id(self.0 >> 1)
    }

    pub fn is_fresh(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Locations past the end of the list still hold what they did on entry.
#[derive(Clone, Default)]
pub(super) struct State(Vec<Held>);

impl State {
    pub fn get(&self, index: usize, locations: &Locations) -> Held {
        self.0.get(index).copied().unwrap_or_else(|| Held::new(locations.initial[index], false))
    }

    pub fn set(&mut self, index: usize, held: Held, locations: &Locations) {
        if index >= self.0.len() {
            self.0.extend(locations.initial[self.0.len()..].iter().map(|&it| Held::new(it, false)));
        }
        self.0[index] = held;
    }

    pub fn age(&mut self) {
        self.0.iter_mut().for_each(|held| *held = Held::new(held.value(), false));
    }
}
