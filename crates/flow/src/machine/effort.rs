//! How much work a function gets. A step is one instruction on one path, so the clock has no say.

use super::{Machine, State};
use crate::program::Routine;

/// The steps that a function gets, and those for each of its instructions.
const ORDINARY: (usize, usize) = (80, 2);
/// The same, once untrusted data has been seen.
const WITH_INPUT: (usize, usize) = (400, 5);
/// Besides, while some path has made no guess.
const UNGUESSED_STEPS: usize = 300;
/// Besides, for paths that carry untrusted data and have made no guess: all that they show is real.
const EXACT_STEPS: usize = 1_500;
/// From a program's entry, exact paths go furthest.
const EXACT_STEPS_FROM_MAIN: usize = 60_000;
/// Past its budget a function is finished along one path, and at this many budgets it is given up.
const OVERDRAFT: usize = 256;

const WHOLE: usize = 1024;

pub(super) struct Effort {
    pub input_seen: bool,
    size: usize,
    /// The root's instructions up to the furthest block reached.
    passed: usize,
    /// How much of the budget that has released, in parts of `WHOLE`.
    share: usize,
    steps: usize,
    exact_steps: usize,
    exact_budget: usize,
}

impl Effort {
    pub fn new(routine: &Routine) -> Effort {
        let is_entry = matches!(routine.function.name.as_str(), "main" | "app_main" | "loop");
        let exact_budget = if is_entry { EXACT_STEPS_FROM_MAIN } else { EXACT_STEPS };
        Effort {
            input_seen: false,
            size: routine.size,
            passed: 0,
            share: WHOLE / 4,
            steps: 0,
            exact_steps: 0,
            exact_budget,
        }
    }

    pub fn is_from_entry(&self) -> bool {
        self.exact_budget == EXACT_STEPS_FROM_MAIN
    }

    pub fn total(&self) -> usize {
        self.steps + self.exact_steps
    }

    fn budget(&self) -> usize {
        let (base, each) = if self.input_seen { WITH_INPUT } else { ORDINARY };
        base + each * self.size
    }

    /// The budget is handed out as the function goes on, so that its start can't starve its end.
    fn allowance(&self) -> usize {
        self.budget() * self.share / WHOLE
    }

    pub fn pass(&mut self, instructions: usize) {
        self.passed += instructions;
        self.share = WHOLE / 4 + WHOLE * self.passed.min(self.size) / self.size.max(1);
    }
}

impl Machine<'_> {
    /// Whether the paths being run deserve more laps, more width and deeper calls.
    pub(super) fn thorough(&self) -> bool {
        self.exact && self.effort.input_seen && self.effort.exact_steps < self.effort.exact_budget
    }

    fn bonus(&self) -> usize {
        if self.exact { UNGUESSED_STEPS } else { 0 }
    }

    pub(super) fn spend(&mut self, steps: usize) {
        *(if self.thorough() { &mut self.effort.exact_steps } else { &mut self.effort.steps }) += steps;
    }

    pub(super) fn steps_left(&self) -> usize {
        let exact = if self.thorough() { self.effort.exact_budget - self.effort.exact_steps } else { 0 };
        exact + (self.effort.allowance() + self.bonus()).saturating_sub(self.effort.steps)
    }

    pub(super) fn overdrawn(&self) -> bool {
        !self.thorough() && 2 * self.effort.steps > 3 * (self.effort.budget() + self.bonus())
    }

    pub(super) fn exhausted(&self) -> bool {
        self.effort.steps > OVERDRAFT * self.effort.budget()
    }

    /// How many paths are kept apart.
    pub(super) fn width(&self) -> usize {
        match () {
            () if self.rehearsal.is_some() => 2 + usize::from(self.thorough()),
            () if self.thorough() && self.effort.is_from_entry() => 20,
            () if self.thorough() => 8,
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
