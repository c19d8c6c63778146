//! Loops: a few laps exactly, and a jump ahead along each way round.
//!
//! A lap shows how the values move. The jump moves them `k` more times, and is then rehearsed: one silent
//! lap along the same way, which limits `k` by the loop's own tests and confirms the movement.

use weakspot_ir::{BinaryOp, BlockId, Op, Operand};
use weakspot_values::{Linear, Marks, Range, Sym};

use super::blocks::Run;
use super::stride::{Change, Movement, Verdict};
use super::{Control, Machine, Mark, Role, Site, State, Term, Value, What};
use crate::rules::Event;

/// The laps that run exactly when a jump would lose an untrusted value, as in `n = 10 * n + digit`.
const MOST_LAPS: usize = 11;
/// The laps that run exactly, before those, while constants say that the end is near.
const SHORT_LOOP: usize = 4;

pub(super) struct Rehearsal {
    /// The branches that the lap took.
    pub route: Vec<(Site, u32)>,
    /// The symbols from here on were made for this lap.
    pub first_symbol: Sym,
    pub depth: usize,
    /// Whether opaque values, new in each lap, decided that the loop goes on, or which way it goes.
    pub guessed_exit: bool,
    pub guessed_route: bool,
    /// Whether data read in each lap decided that the loop goes on.
    pub scans: bool,
}

/// One way round a loop.
struct Lap<'s> {
    head: u32,
    end: u32,
    after: &'s State,
    route: Vec<(Site, u32)>,
    changes: Vec<Change>,
    /// Every way round moves the values alike.
    only_way: bool,
}

impl<'p> Machine<'p> {
    pub(super) fn run_loop(&mut self, run: &mut Run<'p>, head: u32, end: u32) {
        let mut states = self.take_waiting(run, head);
        let (mut jumped, mut lossy) = (Vec::new(), false);
        let mut last = None;
        let (mut lap, mut short_laps) = (0, 0);
        while lap < MOST_LAPS {
            let first_symbol = self.space.next_symbol();
            let (before, stakes) = (states.clone(), self.stakes);
            let mut again = self.run_lap(run, head, end, states);
            if run.near_end
                && (self.stakes > stakes || self.exact)
                && again.len() <= before.len()
                && short_laps < SHORT_LOOP
                && !again.is_empty()
            {
                (states, short_laps) = (again, short_laps + 1);
                continue;
            }
            lap += 1;
            let mut laps = self.laps(head, end, &before, &mut again, first_symbol);
            last = laps.first().map(|lap| (lap.after.clone(), lap.changes.clone())).or(last);
            let go_on = match lap {
                _ if self.overdrawn() => false,
                // Further laps would only move opaque values about.
                _ if self.stakes == stakes && before.iter().all(|state| state.guesses > 0) => false,
                1 => true,
                2 => {
                    self.rehearsal.is_none()
                        && (self.thorough() || jumped.is_empty() && laps.iter().any(Lap::moves))
                }
                _ => lossy && self.thorough(),
            };
            if !go_on || laps.is_empty() {
                if jumped.is_empty() && !laps.is_empty() {
                    self.verdicts.note_dropped_paths();
                }
                break;
            }
            states = Vec::new();
            for lap in laps.iter_mut().filter(|it| lap < 3 && it.moves()).take(self.width()) {
                let shape: Vec<_> = lap.changes.iter().map(|change| self.shape_of(change)).collect();
                if !jumped.contains(&shape) || lap.after.guesses == 0 && states.len() < self.width() / 2 {
                    let ahead = self.jump_ahead(run, lap);
                    lossy |= lap.changes.iter().any(|change| self.loses_input(change));
                    jumped.extend(ahead.is_some().then_some(shape));
                    states.extend(ahead);
                }
            }
            let most = if lap < 3 { self.width() } else { 2 };
            if again.len() > most {
                self.verdicts.note_dropped_paths();
            }
            again.truncate(most);
            states.append(&mut again);
        }
        // Where no path has left the usual way, the code after the loop is still to be seen.
        if let Some((mut state, changes)) = last
            && usual_exit(run, head, end).is_some_and(|exit| run.waiting[exit.0 as usize].is_empty())
        {
            changes.iter().for_each(|change| self.forget(&mut state, change));
            (state.guesses, state.speculative) = (state.guesses + 1, true);
            self.run_lap(run, head, end, vec![state]);
        }
        self.note_counts(run, head, end);
    }

    /// Marks what a measuring loop has added up. Each loop jumps ahead on its own, so a buffer of that size
    /// can't be held against the loop that fills it.
    fn note_counts(&mut self, run: &mut Run<'p>, head: u32, end: u32) {
        let blocks = &run.routine.function.blocks[head as usize..end as usize];
        let ops = || blocks.iter().flat_map(|block| &block.instructions).map(|instruction| &instruction.op);
        let branches = blocks.iter().filter(|block| block.terminator.continuations().count() > 1).count();
        if branches <= 1 && !ops().any(|op| matches!(op, Op::Call(_)))
            || ops().any(|op| matches!(op, Op::Store { .. }))
        {
            return;
        }
        let sums: Vec<_> = ops()
            .filter_map(|op| match *op {
                Op::Binary { to, op: BinaryOp::Add, left, .. } if left == Operand::Var(to) => {
                    Some(self.base + to.0 as usize)
                }
                _ => None,
            })
            .collect();
        let exits = blocks
            .iter()
            .flat_map(|block| block.terminator.continuations())
            .filter(|exit| exit.0 >= end && !sums.is_empty());
        for exit in exits {
            for state in &mut run.waiting[exit.0 as usize] {
                for &var in &sums {
                    let term = *self.term(state.vars[var]);
                    if state.vars[var] != Value::UNSET && term.note == Mark::NONE {
                        let note = self.note(state, What::Counted);
                        state.vars[var] = self.keep(Term { note, ..term });
                    }
                }
            }
        }
    }

    /// Returns the paths that come round again.
    fn run_lap(&mut self, run: &mut Run<'p>, head: u32, end: u32, mut states: Vec<State>) -> Vec<State> {
        (self.site.block, self.site.index) = (head, 0);
        for (index, state) in states.iter_mut().enumerate() {
            self.record(state, What::Lap(index));
        }
        let outer_end = std::mem::replace(&mut run.loop_end, end);
        run.near_end = false;
        if !states.is_empty() {
            self.run_block(run, head, states);
        }

        self.run_blocks(run, head + 1, end);
        // An inner loop's end is not this one's.
        let has_inner = run.routine.loop_ends[head as usize + 1..end as usize].iter().any(|&end| end > 0);
        (run.loop_end, run.near_end) = (outer_end, !has_inner && run.near_end);
        (self.site.block, self.site.index) = (head, 0);
        let again = self.take_waiting(run, head);
        again.iter().for_each(|state| self.observe(state, &Event::Lap));
        again
    }

    fn laps<'s>(
        &mut self,
        head: u32,
        end: u32,
        before: &[State],
        again: &'s mut [State],
        first: Sym,
    ) -> Vec<Lap<'s>> {
        let mut laps = Vec::new();
        for after in again {
            let mut route = Vec::new();
            let start = self.history(after.trail).find_map(|(_, event)| match event.what {
                What::Lap(index) if event.site == self.site => Some(before.get(index)),
                What::Decision { to, .. } => {
                    route.push((event.site, to));
                    None
                }
                _ => None,
            });
            let changes = start.flatten().map_or(Vec::new(), |before| {
                after.speculative |= after.guesses > before.guesses;
                self.observe(after, &Event::Round { before });
                self.changes(before, after, first)
            });
            laps.push(Lap { head, end, after, route, changes, only_way: false });
        }
        let only_way = laps.windows(2).all(|pair| pair[0].strides().eq(pair[1].strides()));
        laps.iter_mut().for_each(|lap| lap.only_way = only_way);
        laps
    }

    /// The state after any number of further laps like this one.
    fn jump_ahead(&mut self, run: &mut Run<'p>, lap: &mut Lap) -> Option<State> {
        for _ in 0..3 {
            let first_symbol = self.space.next_symbol();
            let mut start = lap.after.clone();
            self.record(&mut start, What::Repeat);
            let counters = self.advance(&mut start, &mut lap.changes).ok()?;

            let route = lap.route.clone();
            let inner = Rehearsal {
                route,
                first_symbol,
                depth: self.depth(),
                guessed_exit: false,
                guessed_route: false,
                scans: false,
            };
            let (outer, fence) = (self.rehearsal.replace(inner), run.fence.replace(lap.head..lap.end));
            let results = self.run_lap(run, lap.head, lap.end, vec![start]);
            let rehearsal = std::mem::replace(&mut self.rehearsal, outer)?;
            run.fence = fence;

            let verdicts: Vec<_> =
                results.iter().map(|it| self.confirm(it, &lap.changes, &counters)).collect();
            let best = (0..results.len()).min_by_key(|&index| verdicts[index].len())?;
            if verdicts[best].is_empty() {
                let mut result = results.into_iter().nth(best)?;
                for &counter in counters.iter().filter(|_| rehearsal.scans) {
                    result.facts.mark(&self.space, counter, Marks::SCANNING);
                }
                let blurred = lap.changes.iter().any(|change| matches!(change.movement, Movement::Irregular));
                let guessed = rehearsal.guessed_exit || rehearsal.guessed_route && !lap.only_way;
                for counter in counters.into_iter().filter(|_| guessed) {
                    self.meanings[counter.0 as usize].control = Control::Opaque;
                }
                return Some(State {
                    speculative: result.speculative || guessed || blurred && rehearsal.guessed_route,
                    ..result
                });
            }
            for &Verdict { change, movement } in &verdicts[best] {
                lap.changes[change].movement = movement;
            }
            if !lap.moves() {
                return None;
            }
        }
        None
    }

    /// The counter of the loop being rehearsed in `sum`, with its factor.
    pub(super) fn rehearsed_counter(&self, sum: &Linear) -> Option<(Sym, i64)> {
        let first = self.rehearsal.as_ref()?.first_symbol;
        sum.terms().find(|&(symbol, _)| symbol >= first && matches!(self.role(symbol), Role::Counter))
    }

    /// In a rehearsal, a moving value is taken to stay in `range`: the lap after it shows the wrap.
    pub(super) fn hold_within(&mut self, state: &mut State, sum: &Linear, range: Range) -> bool {
        if self.rehearsed_counter(sum).is_none() {
            return false;
        }
        let mut facts = state.facts.clone();
        let possible = facts.assume_within(&mut self.space, sum, range).is_ok();
        if possible {
            state.facts = facts;
        }
        possible
    }
}

impl Lap<'_> {
    fn strides(&self) -> impl Iterator<Item = i128> {
        self.changes.iter().filter_map(|change| match change.movement {
            Movement::Stride(by) => Some(by),
            _ => None,
        })
    }

    fn moves(&self) -> bool {
        self.changes.iter().any(|change| matches!(change.movement, Movement::Stride(_) | Movement::Drift(_)))
    }
}

/// Where the loop's own test leads: from its head, else from as near its end as can be.
fn usual_exit(run: &Run, head: u32, end: u32) -> Option<BlockId> {
    let blocks = std::iter::once(head).chain((head + 1..end).rev());
    let mut exits =
        blocks.flat_map(|block| run.routine.function.blocks[block as usize].terminator.continuations());
    exits.find(|exit| exit.0 >= end && !run.is_fenced_off(*exit))
}
