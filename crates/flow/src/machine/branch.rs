//! Tests: which way a path can go, and what it learns by going there.

use weakspot_ir::{BinaryOp, BlockId, Comparison, Kind, Operand, Test, Type};
use weakspot_values::{Infeasible, Linear, Marks, Range, Sym};

use super::blocks::Run;
use super::{Control, Derivation, Machine, Role, State, Step, Term, What};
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

    fn assume(&mut self, state: &mut State, condition: &Condition) -> Step {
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
    fn subject(&self, state: &State, condition: &Condition) -> (Sym, bool) {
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

    /// A rehearsal goes the way that its lap went, where that had a choice.
    fn on_route(&self, to: BlockId, targets: &[BlockId]) -> bool {
        let Some(rehearsal) = &self.rehearsal else { return true };
        let took = |to: &BlockId| rehearsal.route.contains(&(self.site, to.0));
        took(&to) || !targets.iter().any(took)
    }

    fn note_guess(&mut self, run: &Run, state: &State, sum: &Linear, targets: &[BlockId]) {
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

    /// What a condition says beyond its own symbols.
    fn learn(&mut self, state: &mut State, condition: &Condition) -> Step {
        for &symbol in condition.sum().symbols() {
            let range = state.facts.range_of(&self.space, symbol);
            let is_zero = range.single() == Some(0);

            match *self.role(symbol) {
                Role::Byte { remaining: Some(remaining), .. } => {
                    let remaining = self.sum(remaining);
                    if is_zero {
                        state.facts.assume_zero(&mut self.space, &remaining)?;
                    } else if !range.contains(0)
                        || matches!(condition, Condition::Nonzero(sum) if sum.constant == 0)
                    {
                        state.facts.assume_at_most_zero(&mut self.space, &remaining.negated().offset(1))?;
                    }
                }
                Role::Order { left, right, prefix } if is_zero => {
                    self.learn_equal_texts(state, left, right, prefix)?
                }
                // Some CPUs compare for equality this way.
                Role::Derived { how: Derivation::Binary(BinaryOp::Xor), left, right } => {
                    let difference = self.subtract(&self.sum(left), &self.sum(right));
                    if is_zero {
                        self.assume(state, &Condition::Zero(difference))?;
                    } else if !range.contains(0) && difference.symbols().len() == 1 {
                        self.assume(state, &Condition::Nonzero(difference))?;
                    }
                }
                // The lesser of two values that is found to be below one of them is the other.
                Role::Derived { how: Derivation::Minimum, left, right } => {
                    for (one, other) in [(left, right), (right, left)] {
                        if self.at_most(state, &Linear::from(symbol).offset(1), &self.sum(one)) == Some(true)
                        {
                            let difference = self.subtract(&symbol.into(), &self.sum(other));
                            state.facts.assume_zero(&mut self.space, &difference)?;
                        }
                    }
                }
                Role::Derived { how, left, right } if self.hides_limit(state, how, left, right) => {
                    if how == Derivation::Class && !is_zero {
                        self.assume(
                            state,
                            &Condition::AtMostZero(self.sum(left).negated().offset(b'0'.into())),
                        )?;
                    }
                    self.guard(state, &self.sum(left));
                    self.guard(state, &self.sum(right));
                }
                Role::Number | Role::Named | Role::Counter
                    if matches!(condition, Condition::AtMostZero(_)) =>
                {
                    state.facts.mark(&self.space, symbol, Marks::COMPARED);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether testing a derived value may limit its operands in a way that no relation shows.
    fn hides_limit(&self, state: &State, how: Derivation, left: super::Value, right: super::Value) -> bool {
        let constant = self.sum(right).as_constant();
        match how {
            Derivation::Binary(BinaryOp::Xor | BinaryOp::Rem) | Derivation::Minimum => false,
            Derivation::Wrap(_) => !self.has_free(state, &self.sum(left)),
            Derivation::Binary(BinaryOp::Div) => constant.is_none(),
            // Low bits say nothing of a number's size.
            Derivation::Binary(BinaryOp::And) => constant.is_none_or(|mask| {
                let operand = self.sum(left);
                mask < 0 || mask > self.range(state, &operand).high / 2 || !self.all_free(state, &operand)
            }),
            _ => true,
        }
    }

    /// The values in `sum`, and those it was made from, may have been checked in a way that isn't understood.
    pub(super) fn guard(&mut self, state: &mut State, sum: &Linear) {
        let mut work: Vec<Sym> = sum.symbols().to_vec();
        for _ in 0..32 {
            let Some(symbol) = work.pop() else { return };
            match *self.role(symbol) {
                Role::Derived { left, right, .. } => {
                    work.extend([left, right].iter().flat_map(|&it| self.term(it).sum.symbols()))
                }
                Role::Byte { scanned: true, .. } => self.vet_all(self.meaning(symbol).origin),
                Role::Object(_) | Role::Pointer => {
                    state
                        .contents(symbol)
                        .and_then(|it| it.input())
                        .into_iter()
                        .for_each(|origin| self.vet_all(origin));
                    continue;
                }
                _ => {}
            }
            if self.meaning(symbol).control != Control::Opaque {
                state.facts.mark(&self.space, symbol, Marks::GUARDED);
            }
        }
    }
}
