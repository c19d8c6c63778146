//! How much work a function gets. A step is one instruction on one path, so the clock has no say.

use super::{Machine, State};

/// The steps that a function gets, and those for each of its instructions.
const ORDINARY: (usize, usize) = (200, 4);
/// The same, once untrusted data has been seen.
const WITH_INPUT: (usize, usize) = (1_200, 10);
/// Besides, for paths that carry untrusted data and have made no guess: all that they show is real.
const EXACT_STEPS: usize = 12_000;
/// Past its budget a function is finished along one path, and at this many budgets it is given up.
const OVERDRAFT: usize = 24;

pub(super) struct Effort {
    pub input_seen: bool,
    size: usize,
    steps: usize,
    exact_steps: usize,
}

impl Effort {
    pub fn new(size: usize) -> Effort {
        Effort { input_seen: false, size, steps: 0, exact_steps: 0 }
    }

    pub fn total(&self) -> usize {
        self.steps + self.exact_steps
    }

    fn budget(&self) -> usize {
        let (base, each) = if self.input_seen { WITH_INPUT } else { ORDINARY };
        base + each * self.size
    }
}

impl Machine<'_> {
    /// Whether the paths being run deserve more laps, more width and deeper calls.
    pub(super) fn thorough(&self) -> bool {
        self.exact && self.effort.input_seen && self.effort.exact_steps < EXACT_STEPS
    }

    pub(super) fn spend(&mut self, steps: usize) {
        *(if self.thorough() { &mut self.effort.exact_steps } else { &mut self.effort.steps }) += steps;
    }

    pub(super) fn steps_left(&self) -> usize {
        let exact = if self.thorough() { EXACT_STEPS - self.effort.exact_steps } else { 0 };
        exact + self.effort.budget().saturating_sub(self.effort.steps)
    }

    pub(super) fn overdrawn(&self) -> bool {
        !self.thorough() && self.effort.steps > 2 * self.effort.budget()
    }

    pub(super) fn exhausted(&self) -> bool {
        self.effort.steps > OVERDRAFT * self.effort.budget()
    }

    /// How many paths are kept apart.
    pub(super) fn width(&self) -> usize {
        match () {
            () if self.rehearsal.is_some() => 2 + usize::from(self.thorough()),
            () if self.thorough() => 10,
            () if self.overdrawn() => 1,
            () if self.steps_left() == 0 => 2,
            () => 3 + usize::from(self.effort.input_seen),
        }
    }

    pub(super) fn width_for(&mut self, states: &[State]) -> usize {
        self.exact = states.iter().any(|state| state.guesses == 0);
        self.width()
    }
}
