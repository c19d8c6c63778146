//! Branches with many ways.

use weakspot_ir::{BlockId, Operand, Type};
use weakspot_values::{Infeasible, Linear, Range};

use super::blocks::Run;
use super::branch::Condition;
use super::{Machine, State, Step, Term, What};

impl<'p> Machine<'p> {
    pub(super) fn switch(
        &mut self,
        run: &mut Run<'p>,
        mut state: State,
        value: Operand,
        ty: Type,
        cases: &[(i64, i64, BlockId)],
        default: BlockId,
    ) {
        let value = self.consume(&mut state, value);
        let Ok(Term { sum, .. }) = self.read_as(&mut state, value, ty) else { return };
        let range = self.range(&state, &sum);
        let (subject, guess) = self.subject(&state, &Condition::Zero(sum));
        let targets: Vec<_> = cases.iter().map(|case| case.2).chain([default]).collect();
        self.note_guess(run, &state, &sum, &targets);
        let mut ranges: Vec<_> =
            cases.iter().map(|&(low, high, to)| (Range::new(low.into(), high.into()), to)).collect();
        ranges.retain(|(case, _)| !case.meet(range).is_empty());
        ranges.sort_by_key(|(case, _)| case.low);
        // Neighbouring cases with one target are one range.
        ranges.dedup_by(|next, case| {
            let joined = next.1 == case.1 && next.0.low == case.0.high + 1;
            case.0.high = if joined { next.0.high } else { case.0.high };
            joined
        });
        if let Some(&(_, to)) = ranges.iter().find(|(case, _)| range.within(*case)) {
            return run.send(to, state);
        }
        for index in 0..=ranges.len() {
            let to = ranges.get(index).map_or(default, |case| case.1);
            if run.is_fenced_off(to)
                || !self.on_route(to, &targets)
                || run.waiting[to.0 as usize].len() > 4 * self.width()
            {
                continue;
            }
            let mut state = state.clone();
            self.spend(1);
            if !ranges.is_empty() {
                self.record(&mut state, What::Decision { to: to.0, guess, subject });
                state.guesses += u32::from(guess);
            }
            let assumed = match ranges.get(index) {
                Some((case, _)) => state.facts.assume_within(&mut self.space, &sum, *case),
                None => self.assume_no_case(&mut state, &sum, &ranges),
            };
            if assumed.and_then(|()| self.learn(&mut state, &Condition::Nonzero(sum))).is_ok() {
                run.send(to, state);
            }
        }
    }

    fn assume_no_case(&mut self, state: &mut State, sum: &Linear, cases: &[(Range, BlockId)]) -> Step {
        let mut rest = self.range(state, sum);
        for (case, _) in cases {
            rest.low = if case.contains(rest.low) { case.high + 1 } else { rest.low };
        }
        for (case, _) in cases.iter().rev() {
            rest.high = if case.contains(rest.high) { case.low - 1 } else { rest.high };
        }
        if rest.is_empty() {
            return Err(Infeasible);
        }
        state.facts.assume_within(&mut self.space, sum, rest)?;
        let inside = cases.iter().filter_map(|(case, _)| case.single()).filter(|&value| rest.contains(value));
        inside.take(6).try_for_each(|value| state.facts.assume_nonzero(&mut self.space, &sum.offset(-value)))
    }
}
