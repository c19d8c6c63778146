//! Calls: which are worth following, and following them.

use weakspot_ir::{Call, Operand, Origin};

use super::{Control, Frame, Life, Machine, Role, State, Step, Storage, Term, Value, What};
use crate::conventions::Convention;
use crate::program::{Binding, RoutineId};

const DEEPEST: usize = 7;
/// The most steps that a callee's own analysis may have taken, for it to be followed: for its result alone,
/// by an exact path or for what it is given, for a buffer or a resource, by an exact path with untrusted data,
/// and by such a path from a program's entry.
const TRIVIAL: usize = 24;
const TINY: usize = 60;
const SMALL: usize = 150;
const LARGE: usize = 600;
const HUGE: usize = 6_000;

/// What a call has to do with, from least to most worth following.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    None,
    Objects,
    Input,
}

impl<'p> Machine<'p> {
    pub(super) fn call_all(&mut self, call: &Call, mut states: Vec<State>) -> Vec<State> {
        if self.program.convention_of(self.routine(), call) == Some(Convention::Unlinks) {
            states.iter_mut().for_each(|state| self.forget_links_to(state, call));
        }
        let mut groups = smallvec::SmallVec::<[(Option<RoutineId>, Vec<State>); 1]>::new();
        match self.program.callee(self.routine(), call.callee) {
            Some(Binding::Routine(callee)) => groups.push((Some(callee), states)),
            Some(Binding::Library(_) | Binding::Unknown { .. }) => groups.push((None, states)),
            _ => {
                for mut state in states {
                    let callee = match self.resolve(&mut state, call.callee) {
                        Some((_, Binding::Routine(callee))) => Some(callee),
                        _ => None,
                    };
                    match groups.iter_mut().find(|group| group.0 == callee) {
                        Some(group) => group.1.push(state),
                        None => groups.push((callee, vec![state])),
                    }
                }
            }
        }
        let mut results = Vec::new();
        for (callee, mut states) in groups {
            if let Some(callee) = callee {
                states
                    .iter()
                    .for_each(|state| self.observe(state, &crate::rules::Event::Call { call, callee }));
            }
            let followed = callee.filter(|&callee| self.is_worth_following(callee, call, &states));
            if let (Some(callee), Some(state)) = (callee.filter(|&it| it != self.root), states.first_mut()) {
                self.note_buffers(state, callee, call, followed.is_some());
            }
            match followed {
                Some(callee) => {
                    let spare = states.first().cloned();
                    states = self.follow(callee, call, states);
                    // The paths that would have come back may have been dropped.
                    if states.is_empty() && spare.as_ref().is_some_and(|it| it.guesses > 0 || self.lost_paths)
                    {
                        states.extend(spare.map(|state| State { guesses: state.guesses + 1, ..state }));
                        self.for_each(&mut states, |machine, state| machine.call_unfollowed(state, call));
                    }
                }
                None => self.for_each(&mut states, |machine, state| machine.call_unfollowed(state, call)),
            }
            if results.is_empty() { results = states } else { results.append(&mut states) }
        }
        results
    }

    fn resolve(&mut self, state: &mut State, callee: Operand) -> Option<(weakspot_ir::Name, Binding<'p>)> {
        let id = match callee {
            Operand::Symbol(symbol) => crate::program::GlobalId { unit: self.routine().unit_index, symbol },
            _ => match self.evaluate(state, callee).sum.as_symbol().and_then(|it| self.storage(it))? {
                Storage::Code(id) => id,
                _ => return None,
            },
        };
        Some((self.program.symbol(id).name, self.program.binding(id)))
    }

    pub(super) fn call_unfollowed(&mut self, state: &mut State, call: &Call) -> Step {
        let callee = self.resolve(state, call.callee);
        if let Some((name, binding)) = callee
            && self.call_by_convention(state, name, binding, call)?
        {
            return Ok(());
        }
        match callee {
            Some((name, Binding::Library(behaviour)))
                if call.arguments.len() >= behaviour.arity || behaviour.never_returns =>
            {
                self.call_library(state, name, behaviour, call)
            }
            Some((name, binding)) => self.call_unknown(state, call, Some((name, binding))),
            None => {
                let pointer = self.consume(state, call.callee);
                self.access(state, super::Access::read(pointer, call.callee, 1.into()))?;
                self.call_unknown(state, call, None)
            }
        }
    }

    fn is_worth_following(&mut self, callee: RoutineId, call: &Call, states: &[State]) -> bool {
        let (summary, size) = (self.summaries[callee.0 as usize], self.program.routine(callee).size);
        if summary.never_returns
            || self.depth() >= DEEPEST
            || self.frames.iter().any(|frame| frame.routine == callee)
        {
            return false;
        }
        let function = self.program.routine(callee).function;
        let mismatched = call.arguments.len() != function.parameters.len() && !function.variadic;
        if mismatched && self.routine().unit.origin == Origin::Source {
            return false;
        }
        let cost = summary.cost.unwrap_or(size * 8);
        // Once every path has guessed, a callee's summary says nearly all that following it would.
        let gives_little = !summary.decodes
            && !summary.yields_input
            && (call.to.is_none() || !summary.manages_resources && cost > TRIVIAL);
        if gives_little
            && !self.exact
            && self.interest_in(call, states) == Interest::None
            && !states.iter().any(|state| self.has_untrusted_global(state))
        {
            return false;
        }
        // Where the data comes in is out of sight, and the name says more than the body would.
        if !summary.yields_input
            && (cost > TINY && !self.thorough() || !summary.keeps_nothing() && function.name.contains("recv"))
            && self.program.convention(function.name) == Some(Convention::Receives)
        {
            return false;
        }
        if cost <= TINY || summary.decodes && size <= TINY / 2 {
            return self.steps_left() > 0 || !self.overdrawn() && self.depth() == 0 && size <= TINY / 2;
        }
        // A deep call may not spend all that its callers have left.
        let affordable =
            |machine: &Self, cost: usize| cost * states.len() <= machine.steps_left() / (1 + machine.depth());
        self.effort.input_seen |= summary.yields_input || summary.decodes;
        let most = if self.effort.is_from_entry() { HUGE } else { LARGE };
        if self.thorough() && affordable(self, cost.min(4 * size)) && cost <= most {
            return true;
        }
        let interest = match () {
            () if (summary.decodes || summary.yields_input) && size <= TINY => Interest::Input,
            () if summary.yields_input || summary.manages_resources => Interest::Objects,
            () => Interest::None,
        };
        match interest.max(self.interest_in(call, states)) {
            Interest::Input => affordable(self, cost.min(3 * size).max(cost / 2)),
            Interest::Objects => cost <= SMALL && affordable(self, cost),
            Interest::None => false,
        }
    }

    fn has_untrusted_global(&self, state: &State) -> bool {
        let is_global = |object| matches!(self.storage(object), Some(Storage::Global { .. }));
        self.effort.input_seen
            && state.memory.iter().any(|(object, contents)| is_global(*object) && contents.input().is_some())
    }

    fn interest_in(&self, call: &Call, states: &[State]) -> Interest {
        let given = |state: &State, operand| match operand {
            Operand::Var(var) => {
                Some(self.interest(state, self.term(self.variables(state)[var.0 as usize]), 2))
            }
            Operand::Slot(slot) => self.frames[self.depth()].slots[slot.0 as usize]
                .map(|object| self.interest(state, &object.into(), 2)),
            Operand::Const(_) | Operand::Symbol(_) => None,
        };
        let all = states
            .iter()
            .flat_map(|state| call.arguments.iter().filter_map(move |it| given(state, it.value)));
        all.max().unwrap_or(Interest::None)
    }

    fn interest(&self, state: &State, term: &Term, hops: u8) -> Interest {
        let null = if self.is_null(state, term) { Interest::Objects } else { Interest::None };
        term.sum.symbols().iter().fold(null, |most, &symbol| {
            let own = match (self.meaning(symbol).control, state.contents(symbol)) {
                (Control::Input, _) => Interest::Input,
                (_, Some(contents))
                    if contents.input().is_some() || matches!(contents.fill, super::Fill::InputTexts(_)) =>
                {
                    Interest::Input
                }
                (_, Some(contents))
                    if contents.life != Life::Shared || self.size_of(state, symbol).is_some() =>
                {
                    Interest::Objects
                }
                _ => Interest::None,
            };
            let cells =
                state.contents(symbol).filter(|_| hops > 0).into_iter().flat_map(|contents| &contents.cells);
            cells
                .map(|cell| self.interest(state, self.term(cell.value), hops - 1))
                .fold(most.max(own), Interest::max)
        })
    }

    fn follow(&mut self, callee: RoutineId, call: &Call, mut states: Vec<State>) -> Vec<State> {
        let function = self.program.routine(callee).function;
        let (site, base) = (self.site, self.base);
        let height = states.first().map_or(0, |state| state.vars.len());
        let extra_arguments = height..height + call.arguments.len().saturating_sub(function.parameters.len());
        for state in &mut states {
            state.vars.resize(extra_arguments.end + function.variables.len(), Value::UNSET);
            let places = function.parameters.iter().map(|it| extra_arguments.end + it.var.0 as usize);
            for (place, argument) in places.chain(extra_arguments.clone()).zip(&call.arguments) {
                state.vars[place] = self.moved(state, argument.value, argument.ty);
            }
            // What `va_arg` fetches isn't followed, so a callee that takes no format may write through it.
            let (fixed, extra) = call.arguments.split_at(call.arguments.len() - extra_arguments.len());
            let last = fixed
                .last()
                .filter(|_| !extra.is_empty())
                .map(|argument| self.evaluate(state, argument.value));
            let is_format = |last: &weakspot_values::Linear| {
                self.literal_at(state, last).is_some_and(|it| it.contains(&b'%'))
                    || self.holds_input(state, last)
            };
            if last.is_some_and(|last| !is_format(&last.sum)) {
                for place in extra_arguments.clone().zip(extra).filter(|it| !it.1.read_only).map(|it| it.0) {
                    self.clobber(state, state.vars[place]);
                    self.escape(state, state.vars[place]);
                }
            }
            self.record(state, What::Enter(callee));
        }
        self.base = extra_arguments.end;
        self.site = super::Site { routine: callee, block: 0, index: 0 };
        self.frames.push(Frame {
            routine: callee,
            extra_arguments,
            slots: vec![None; function.slots.len()],
            call: site,
        });
        let mut states = self.run_function(states);
        let slots: Vec<_> = self.frames.pop().into_iter().flat_map(|frame| frame.slots).flatten().collect();
        (self.site, self.base) = (site, base);

        for &slot in &slots {
            if let Role::Object(object) = &mut self.meanings[slot.0 as usize].role {
                object.storage = Storage::Expired;
            }
        }
        for state in &mut states {
            let mut returned = std::mem::take(&mut state.returned);
            state.vars.truncate(height);
            // A struct returned by value is still in the callee's slot.
            let result = self.base_of(&self.sum(returned));
            state.memory.retain(|entry| Some(entry.0) == result || !slots.contains(&entry.0));
            if let Some(to) = call.to {
                if returned == Value::UNSET {
                    let unknown = self.unknown(call.returns);
                    returned = self.keep(unknown);
                }
                state.vars[base + to.0 as usize] = returned;
            }
        }
        self.prune(&mut states, self.width());
        states
    }
}
