//! Tests: which way a path can go, and what it learns by going there.

use weakspot_ir::{BlockId, Comparison, Kind, Test, Type};
use weakspot_values::{Linear, Sym};

use super::blocks::Run;
use super::{Machine, Role, State, Step, Term, What};
use crate::rules::Event;

/// A loop with no more than this to go is cheaper to finish than to jump ahead in.
const FEW_LAPS: i128 = 3;

#[derive(Clone, Copy)]
pub(super) enum Condition {
    AtMostZero(Linear),
    Zero(Linear),
    Nonzero(Linear),
}

impl Condition {
    fn opposite(self) -> Condition {
        match self {
            Condition::AtMostZero(sum) => Condition::AtMostZero(sum.negated().offset(1)),
            Condition::Zero(sum) => Condition::Nonzero(sum),
            Condition::Nonzero(sum) => Condition::Zero(sum),
        }
    }

    pub fn sum(&self) -> &Linear {
        let (Condition::AtMostZero(sum) | Condition::Zero(sum) | Condition::Nonzero(sum)) = self;
        sum
    }
}

/// A test's condition, and a sum that is at most zero when the test is true.
struct Question {
    condition: Condition,
    /// An unsigned `a < b` also says that `a` isn't negative.
    floors: [Option<Linear>; 2],
}

impl<'p> Machine<'p> {
    fn question(&mut self, state: &mut State, test: &Test) -> Step<Question> {
        let (mut left, mut right) = (self.consume(state, test.left), self.consume(state, test.right));
        let ordering = matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual);
        let ty = match test.ty.kind {
            Kind::Float => {
                let both = self.add(&left.sum, &right.sum);
                let condition = Condition::Zero(self.derive_opaque(&both, Type::UNKNOWN).into());
                return Ok(Question { condition, floors: [None; 2] });
            }
            // Equality has no sign, so both sides are read in whichever way needs no wrap.
            _ if !ordering && test.ty.bits > 0 => {
                let varying = if left.sum.symbols().is_empty() { &right } else { &left };
                let signed = self.range(state, &varying.sum).low < 0;
                if signed { Type::signed(test.ty.bits) } else { Type::unsigned(test.ty.bits) }
            }
            _ => test.ty,
        };
        (left, right) = (self.read_as(state, left, ty)?, self.read_as(state, right, ty)?);
        self.observe(state, &Event::Test { test, left: &left, right: &right });
        let difference = self.subtract(&left.sum, &right.sum);
        let condition = match test.comparison {
            Comparison::Equal => Condition::Zero(difference),
            Comparison::NotEqual => Condition::Nonzero(difference),
            Comparison::Less => Condition::AtMostZero(difference.offset(1)),
            Comparison::LessOrEqual => Condition::AtMostZero(difference),
        };
        let floor = |term: Term| {
            (ordering && ty.kind == Kind::Unsigned && term.sum.symbols().len() == 1)
                .then(|| term.sum.negated())
        };
        Ok(Question { condition, floors: [floor(left), floor(right)] })
    }

    fn truth(&self, state: &State, condition: &Condition) -> Option<bool> {
        match condition {
            Condition::AtMostZero(sum) => state.facts.is_at_most_zero(&self.space, sum),
            Condition::Zero(sum) => self.is_zero(state, sum),
            Condition::Nonzero(sum) => self.is_zero(state, sum).map(|zero| !zero),
        }
    }

    fn is_zero(&self, state: &State, sum: &Linear) -> Option<bool> {
        let mut objects = sum.symbols().iter().filter(|&&symbol| self.object(symbol).is_some());
        if objects.clone().count() == 2
            && objects.all(|&object| state.facts.range_of(&self.space, object).low > 0)
        {
            return Some(false);
        }
        state.facts.is_zero(&self.space, sum)
    }

    pub(super) fn assume(&mut self, state: &mut State, condition: &Condition) -> Step {
        match condition {
            Condition::AtMostZero(sum) => state.facts.assume_at_most_zero(&mut self.space, sum),
            Condition::Zero(sum) => state.facts.assume_zero(&mut self.space, sum),
            Condition::Nonzero(sum) => match (self.rehearsed_counter(sum), sum.as_symbol()) {
                // `i != n` held in every lap so far, so `i` hasn't passed `n`.
                (Some((counter, factor)), _) => {
                    let rising = if factor > 0 { *sum } else { sum.negated() };
                    let start = rising.without(counter);
                    let side = if self.range(state, &start).low >= 0 { start.negated() } else { rising };
                    state.facts.assume_at_most_zero(&mut self.space, &side.offset(1))
                }
                (_, Some(pointer))
                    if matches!(self.role(pointer), Role::Pointer)
                        && !self.differs_only_by_error(state, pointer) =>
                {
                    state.facts.assume_at_most_zero(&mut self.space, &sum.negated().offset(1))
                }
                _ => state.facts.assume_nonzero(&mut self.space, sum),
            },
        }?;
        self.learn(state, condition)
    }

    fn differs_only_by_error(&self, state: &State, pointer: Sym) -> bool {
        state.facts.range_of(&self.space, pointer).high <= 0
    }

    /// Whether `sum <= 0`. Where either may be, a path splits off to run the instruction again.
    pub(super) fn decide(&mut self, state: &mut State, sum: &Linear) -> Step<bool> {
        self.decide_whether(state, Condition::AtMostZero(*sum))
    }

    pub(super) fn decide_whether(&mut self, state: &mut State, condition: Condition) -> Step<bool> {
        if let Some(settled) = self.truth(state, &condition) {
            return Ok(settled);
        }
        let (subject, guess) = self.subject(state, &condition);
        self.record(state, What::Decision { to: u32::MAX, guess, subject });
        state.guesses += u32::from(guess);
        let mut other = state.clone();
        let otherwise = self.assume(&mut other, &condition.opposite());
        if self.assume(state, &condition).is_err() {
            *state = other;
            return otherwise.map(|()| false);
        } else if otherwise.is_ok() && self.splits_left > 0 {
            self.splits_left -= 1;
            self.retries.push(other);
        } else if otherwise.is_ok() {
            self.verdicts.note_dropped_paths();
        }
        Ok(true)
    }

    pub(super) fn compare(&mut self, state: &mut State, test: &Test) -> Step<Term> {
        let condition = self.question(state, test)?.condition;
        if let Some(rehearsal) = &self.rehearsal {
            let fresh = self.is_fresh_guess(state, condition.sum(), rehearsal.first_symbol);
            self.rehearsal.iter_mut().for_each(|rehearsal| rehearsal.guessed_exit |= fresh);
        }
        Ok(i128::from(self.decide_whether(state, condition)?).into())
    }

    /// The newest symbol in the condition, and whether opaque values have a say in it.
    pub(super) fn subject(&self, state: &State, condition: &Condition) -> (Sym, bool) {
        let sum = condition.sum();
        let presumed =
            |origin| matches!(self.event(origin).what, What::Presumed(_) | What::Kept(_) | What::Extent(_));
        let guess = !self.all_free(state, sum) || self.input_origin(sum).is_some_and(presumed);
        (sum.symbols().last().copied().unwrap_or_default(), guess)
    }

    fn is_fresh_guess(&self, state: &State, sum: &Linear, first: Sym) -> bool {
        sum.symbols().iter().any(|&symbol| symbol >= first && !self.is_free(state, symbol))
    }

    pub(super) fn branch(&mut self, run: &mut Run<'p>, mut state: State, test: &Test, targets: [BlockId; 2]) {
        let Ok(Question { condition, floors }) = self.question(&mut state, test) else { return };
        self.vet_by_test(&condition);
        if let Some(settled) = self.truth(&state, &condition) {
            let margin =
                condition.sum().as_constant().filter(|_| targets.iter().any(|to| to.0 >= run.loop_end));
            run.near_end |= margin.is_some_and(|margin| margin.abs() <= FEW_LAPS);
            return self.take_edge(run, targets[usize::from(!settled)], state);
        }
        let (subject, guess) = self.subject(&state, &condition);
        self.stakes += usize::from(self.input_origin(condition.sum()).is_some());
        self.lost_paths |= guess;
        self.note_guess(run, &state, condition.sum(), &targets);
        let open = targets.map(|to| !run.is_fenced_off(to) && self.on_route(to, &targets));
        let mut sides = [(open[0] && open[1]).then(|| state.clone()), None];
        sides[usize::from(open[1])] = Some(state);
        for (side, condition) in
            [condition, condition.opposite()].into_iter().enumerate().filter(|it| open[it.0])
        {
            let Some(mut state) = sides[side].take() else { continue };
            self.record(&mut state, What::Decision { to: targets[side].0, guess, subject });
            state.guesses += u32::from(guess);
            let floor =
                floors[side].map_or(Ok(()), |floor| state.facts.assume_at_most_zero(&mut self.space, &floor));
            if floor.and_then(|()| self.assume(&mut state, &condition)).is_ok() {
                self.take_edge(run, targets[side], state);
            }
        }
    }

    fn take_edge(&mut self, run: &mut Run<'p>, to: BlockId, state: State) {
        if self.depth() == 0 {
            self.observe(&state, &Event::Edge { to: to.0 });
        }
        run.send(to, state);
    }

    /// A rehearsal goes the way that its lap went, where that had a choice.
    pub(super) fn on_route(&self, to: BlockId, targets: &[BlockId]) -> bool {
        let Some(rehearsal) = &self.rehearsal else { return true };
        let took = |to: &BlockId| rehearsal.route.contains(&(self.site, to.0));
        took(&to) || !targets.iter().any(took)
    }

    pub(super) fn note_guess(&mut self, run: &Run, state: &State, sum: &Linear, targets: &[BlockId]) {
        let fresh =
            self.rehearsal.as_ref().is_some_and(|it| self.is_fresh_guess(state, sum, it.first_symbol));
        let depth = self.depth();
        let reads = self.has_role(sum, |role| matches!(role, Role::Byte { .. } | Role::Derived { .. }));
        self.rehearsal.iter_mut().for_each(|rehearsal| rehearsal.scans |= reads);
        if let Some(rehearsal) = self.rehearsal.as_mut().filter(|_| fresh) {
            rehearsal.guessed_exit |=
                depth > rehearsal.depth || targets.iter().any(|&to| run.is_fenced_off(to));
            rehearsal.guessed_route = true;
        }
    }
}
