//! Moves the paths through a function's blocks, all together.

use weakspot_ir::{BlockId, Op, Terminator};

use super::{Machine, State, Step, Value};
use crate::program::Routine;

/// The guesses charged to a path that starts in the middle of a function.
const BLIND: u32 = 16;

/// The paths inside one call of a function.
pub(super) struct Run<'p> {
    pub routine: &'p Routine<'p>,
    /// The paths waiting at each block.
    pub waiting: Vec<Vec<State>>,
    /// The list of the block that ran last, emptied for the next to use.
    spare: Vec<State>,
    returned: Vec<State>,
    /// While a loop is rehearsed, paths that leave these blocks are dropped.
    pub fence: Option<std::ops::Range<u32>>,
    /// The innermost running loop's last block, and whether constants show that it is about to end.
    pub loop_end: u32,
    pub near_end: bool,
}

impl Run<'_> {
    pub fn is_fenced_off(&self, block: BlockId) -> bool {
        self.fence.as_ref().is_some_and(|fence| !fence.contains(&block.0))
    }

    fn send_all(&mut self, to: BlockId, mut states: Vec<State>) {
        let is_open = !self.is_fenced_off(to);
        match &mut self.waiting[to.0 as usize] {
            _ if !is_open => {}
            waiting if waiting.is_empty() => *waiting = states,
            waiting => waiting.append(&mut states),
        }
    }

    pub fn send(&mut self, to: BlockId, state: State) {
        if !self.is_fenced_off(to) {
            let waiting = &mut self.waiting[to.0 as usize];
            if waiting.capacity() == 0 {
                *waiting = std::mem::take(&mut self.spare);
            }
            waiting.push(state);
        }
    }
}

impl<'p> Machine<'p> {
    /// Runs the innermost frame's function, and returns the paths that come back.
    pub(super) fn run_function(&mut self, states: Vec<State>) -> Vec<State> {
        let routine = self.routine();
        let blocks = routine.function.blocks.len();
        if blocks == 0 {
            return states;
        }
        let mut run = Run {
            routine,
            waiting: vec![Vec::new(); blocks],
            spare: Vec::new(),
            returned: Vec::new(),
            fence: None,
            loop_end: u32::MAX,
            near_end: false,
        };
        run.waiting[0] = states;
        self.run_blocks(&mut run, 0, blocks as u32);
        run.returned
    }

    pub(super) fn run_blocks(&mut self, run: &mut Run<'p>, first: u32, end: u32) {
        let mut block = first;
        while block < end && !self.exhausted() {
            self.rescue(run, block);
            let loop_end = run.routine.loop_ends[block as usize];
            if loop_end > 0 {
                self.run_loop(run, block, loop_end);
                block = loop_end;
            } else {
                if !run.waiting[block as usize].is_empty() {
                    let states = self.take_waiting(run, block);
                    self.run_block(run, block, states);
                }
                block += 1;
            }
        }
    }

    /// Paths have been dropped or have ended, and none is left for a block of the root. It starts afresh,
    /// knowing nothing, so that no code goes unseen.
    fn rescue(&mut self, run: &mut Run, block: u32) {
        if self.lost_paths
            && self.depth() == 0
            && self.rehearsal.is_none()
            && run.waiting[block as usize].is_empty()
            && self.reports.visits(self.site.routine, block) == 0
            && self.reachable[block as usize]
        {
            let vars = vec![Value::UNSET; run.routine.function.variables.len()];
            run.send(
                BlockId(block),
                State { vars, guesses: BLIND, speculative: true, blind: true, ..State::default() },
            );
        }
    }

    /// The paths at a block, without their dead variables, and no more of them than can be afforded.
    pub(super) fn take_waiting(&mut self, run: &mut Run, block: u32) -> Vec<State> {
        let mut states = std::mem::take(&mut run.waiting[block as usize]);
        let most = self.width_for(&states);
        let meeting = states.len() > 1 && run.routine.joins[block as usize];
        if meeting || states.len() > most || run.routine.loop_ends[block as usize] > 0 {
            for state in &mut states {
                run.routine.liveness.clear_dead(block, &mut state.vars[self.base..], Value::UNSET);
            }
            self.prune(&mut states, most);
        }
        states
    }

    pub(super) fn run_block(&mut self, run: &mut Run<'p>, number: u32, mut states: Vec<State>) {
        let block = &run.routine.function.blocks[number as usize];
        self.width_for(&states);
        self.spend(self.space.take_work() / 2);
        if self.rehearsal.is_none()
            && self.reports.visit(self.site.routine, number, states.len())
            && self.depth() == 0
        {
            self.effort.pass(block.instructions.len() + 1);
        }
        for (index, instruction) in block.instructions.iter().enumerate() {
            (self.site.block, self.site.index) = (number, index as u32);
            if let Op::Call(call) = &instruction.op {
                states = self.call_all(call, states);
            } else {
                self.for_each(&mut states, |machine, state| machine.execute(state, &instruction.op));
                self.lost_paths |= states.is_empty();
            }
            if states.is_empty() {
                return;
            } else if states.len() > 2 * self.width() {
                self.prune(&mut states, self.width());
            }
        }
        (self.site.block, self.site.index) = (number, block.instructions.len() as u32);
        self.splits_left = 2 * self.width();
        if let Terminator::Fork { side, .. } = block.terminator
            && self.depth() == 0
            && self.rehearsal.is_none()
            && let Some(best) = states.iter().min_by_key(|state| state.guesses)
        {
            run.send(side, State { guesses: best.guesses + 1, aside: true, ..best.clone() });
        }
        if let Terminator::Jump(to) | Terminator::Fork { main: to, .. } = block.terminator {
            self.spend(states.len());
            return run.send_all(to, states);
        }
        states.reverse();
        while let Some(mut state) = states.pop().or_else(|| self.retries.pop()) {
            self.spend(1);
            match &block.terminator {
                Terminator::Branch { test, then, otherwise, .. } => {
                    self.branch(run, state, test, [*then, *otherwise])
                }
                Terminator::Switch { value, ty, cases, default } => {
                    self.switch(run, state, *value, *ty, cases, *default)
                }
                Terminator::Return(value) => {
                    state.returned = value.map_or(Value::UNSET, |value| {
                        self.moved(&mut state, value, run.routine.function.returns)
                    });
                    self.observe(&state, &crate::rules::Event::Return);
                    self.record(&mut state, super::What::Leave);
                    run.returned.push(state);
                }
                Terminator::Jump(_) | Terminator::Fork { .. } | Terminator::Stop => {}
            }
        }
        run.spare = states;
    }

    /// Takes one step on every path, and on those that the step splits off.
    pub(super) fn for_each(&mut self, states: &mut Vec<State>, step: impl Fn(&mut Self, &mut State) -> Step) {
        self.splits_left = 2 * self.width();
        self.spend(states.len());
        states.retain_mut(|state| step(self, state).is_ok());
        while let Some(mut state) = self.retries.pop() {
            self.spend(1);
            if step(self, &mut state).is_ok() {
                states.push(state);
            }
        }
        states.append(&mut self.alternatives);
    }
}
