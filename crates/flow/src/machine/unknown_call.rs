//! A call that isn't followed. Whatever it might do counts in the program's favour.

use weakspot_ir::{Call, Kind, Name, Op, Operand, Origin, Terminator};
use weakspot_values::{Infeasible, Linear, Marks, Sym};

use super::state::MAIN_LANE;
use super::value::Meaning;
use super::{Access, Control, Machine, Role, State, Step, Target, Term, Value, What};
use crate::naming::{Words, is_capitals, names_a_check, names_a_count};
use crate::program::Binding;
use crate::rules::Event;
use crate::summary::Summary;

/// The guesses that a path is charged for a call that may have ended it.
const DOUBT: u32 = 8;

impl<'p> Machine<'p> {
    pub(super) fn call_unknown(
        &mut self,
        state: &mut State,
        call: &Call,
        callee: Option<(Name, Binding<'p>)>,
    ) -> Step {
        let (summary, external) = match callee {
            Some((_, Binding::Routine(routine))) => (self.summaries[routine.0 as usize], false),
            Some((_, Binding::Unknown { never_returns })) => {
                (Summary { never_returns, ..Summary::UNKNOWN }, true)
            }
            _ => (Summary::UNKNOWN, false),
        };
        let name = callee.map(|callee| callee.0).unwrap_or_default();
        let in_source = self.routine().unit.origin == Origin::Source;
        // Without its header, a macro looks like a function.
        let maybe_macro =
            external && in_source && (is_capitals(&name) || !self.program.releases(self.routine(), call));
        if in_source && self.depth() == 0 && self.effort.input_seen {
            self.show_spans(state, call, name)?;
        }
        let mut judged = Linear::default();
        let (mut after_format, mut prints_text) = (false, false);
        for (position, argument) in call.arguments.iter().enumerate() {
            let value = self.value_of(state, argument.value);
            let term = *self.term(value);

            // A pointer that is only logged does no harm, unless it is printed as text.
            if (!after_format || prints_text) && !summary.never_returns {
                self.observe(state, &Event::Passed { pointer: &term, operand: argument.value, callee: name });
            }
            match argument.value {
                Operand::Var(var)
                    if maybe_macro && self.has_role(&term.sum, |role| matches!(role, Role::Undefined)) =>
                {
                    state.vars[self.base + var.0 as usize] = Value::UNSET;
                }
                operand if in_source && !maybe_macro => drop(self.consume(state, operand)),
                _ => {}
            }
            for &symbol in term.sum.symbols() {
                let tainted = self.meaning(symbol).control != Control::Opaque
                    || state.contents(symbol).is_some_and(|it| it.input().is_some());
                if tainted && judged.factor_of(symbol) == 0 && !after_format {
                    judged = judged.plus(&symbol.into()).unwrap_or(judged);
                }
            }
            let writes = summary.written.contains(position) && !argument.read_only && !after_format;
            if writes {
                self.clobber(state, value);
            }
            if matches!(argument.value, Operand::Slot(_)) && call.to.is_some() && names_a_check(&name) {
                self.trust_contents(state, &term);
            }
            if summary.kept.contains(position) && !after_format {
                self.escape(state, value);
            }
            if let Some(format) =
                self.literal_at(state, &term.sum).filter(|it| it.contains(&b'%') && !name.contains("scan"))
            {
                after_format = true;
                prints_text = !format.windows(2).any(|pair| pair == b"%p");
            }
        }
        if summary.never_returns {
            return Err(Infeasible);
        } else if summary.writes_globals && (in_source || !external) {
            self.clobber_shared(state, !external);
        }
        let is_callback = in_source && callee.is_none() && matches!(call.callee, Operand::Var(_));
        if call.to.is_none() && (external || summary.may_exit || is_callback) {
            self.doubt(state, call, name, &judged, summary.may_exit);
        }
        if call.to.is_some() {
            let judges = !judged.symbols().is_empty();
            let result =
                if judges { self.derive_opaque(&judged, call.returns) } else { self.unknown(call.returns) };
            if judges && call.returns.kind == Kind::Pointer {
                // It may have been sized, or looked up, by what it was given.
                self.guard_numbers(state, &judged);
                self.meanings[result.0 as usize].role = Role::Pointer;
            }
            // `is_number(item)` is false of null.
            let is_nullable =
                |&it: &Sym| self.meaning(it).control == Control::Outcome && self.has_address(&it.into());
            if let Some(pointer) = judged.as_symbol().filter(is_nullable)
                && Words::of(&name).has(&["is"])
            {
                state.facts.mark(&self.space, pointer, Marks::GUARDED);
            }
            if self.should_check(name) {
                self.record(state, What::Fallible(name));
                self.meanings[result.0 as usize] = Meaning {
                    role: Role::Pointer,
                    control: Control::Outcome,
                    origin: state.trail,
                    made_at: self.site,
                };
            }
            self.assign(state, call.to, result.into());
        }
        Ok(())
    }

    /// A pointer into data from outside, followed by an untrusted length, is that many bytes to the callee.
    fn show_spans(&mut self, state: &mut State, call: &Call, name: Name) -> Step {
        let mut previous = None;
        for [buffer, count] in call.arguments.array_windows() {
            let pointer = self.evaluate(state, buffer.value);
            let object = self.base_of(&pointer.sum);
            // After a pointer into the same buffer, it is that one's end.
            if std::mem::replace(&mut previous, object) == object {
                continue;
            }
            let (Operand::Var(_), Operand::Var(_)) = (buffer.value, count.value) else { continue };
            let size = self.evaluate(state, count.value);
            let is_inside = |target: Target| {
                target.lane == MAIN_LANE
                    && (target.offset.constant > 0 || !target.offset.symbols().is_empty())
            };
            if self.input_origin(&size.sum).is_some()
                && !self.has_address(&size.sum)
                && self.target(&pointer.sum).is_some_and(is_inside)
                && !is_capitals(&name)
                && Words::of(&self.quote(count.value, "")).iter().any(names_a_count)
            {
                self.observe(state, &Event::Length { given: &size, callee: name });
                let size = self.read_as(state, size, count.ty)?;
                let access = Access::read(pointer, buffer.value, size).via(Some(name));
                match object.and_then(|object| self.size_of(state, object)) {
                    Some(_) if size.sum.terms().all(|it| it.1 > 0 && self.is_field(it.0)) => {
                        self.access(state, access)?;
                    }
                    Some(_) => {}
                    None => self.observe(state, &Event::Span { access: &access }),
                }
            }
        }
        Ok(())
    }

    /// `header_is_valid(&header)` may have tested any member.
    fn trust_contents(&mut self, state: &mut State, pointer: &Term) {
        let Some(object) = self.base_of(&pointer.sum) else { return };
        state.facts.mark(&self.space, object, Marks::GUARDED);
        let cells = state.contents(object).into_iter().flat_map(|contents| &contents.cells);
        for value in cells.map(|cell| self.sum(cell.value)).collect::<Vec<_>>() {
            self.guard_numbers(state, &value);
        }
    }

    fn guard_numbers(&mut self, state: &mut State, sum: &Linear) {
        for &symbol in
            sum.symbols().iter().filter(|&&it| self.meaning(it).control == Control::Input).collect::<Vec<_>>()
        {
            self.guard(state, &symbol.into());
        }
    }

    /// The callee may be an assertion, or the error exit of the test just before it.
    fn doubt(&mut self, state: &mut State, call: &Call, name: Name, arguments: &Linear, may_exit: bool) {
        let block = &self.routine().function.blocks[self.site.block as usize];
        let rest = &block.instructions[self.site.index as usize + 1..];
        let ends_branch = matches!(block.terminator, Terminator::Jump(_))
            && rest.iter().all(|it| matches!(it.op, Op::Unknown { .. }));
        let shouts = !name.is_empty() && is_capitals(&name);
        let here = self.location(self.site);
        let decisions = self.history(state.trail).take(8).map_while(|(_, event)| match event.what {
            What::Decision { to, subject, .. } if event.site.routine == self.site.routine => {
                let in_arguments =
                    here.place.line().is_some() && self.location(event.site).place >= here.place;
                let leads_here = ends_branch && to == self.site.block;
                (in_arguments && self.location(event.site).place.line() == here.place.line() || leads_here)
                    .then_some(subject)
            }
            _ => None,
        });
        let subjects: Vec<_> = decisions.collect();
        let asserts = shouts || may_exit;
        let given_null = asserts
            && call.arguments.iter().any(|it| match it.value {
                Operand::Var(var) => self.is_null(state, self.term(state.vars[self.base + var.0 as usize])),
                _ => false,
            });
        if !subjects.is_empty() || given_null {
            (state.guesses, state.speculative) = (state.guesses + DOUBT, true);
        }
        subjects.into_iter().for_each(|subject| self.guard(state, &subject.into()));
        if asserts {
            self.guard(state, arguments);
            arguments
                .symbols()
                .iter()
                .for_each(|&symbol| state.facts.mark(&self.space, symbol, Marks::GUARDED));
        }
    }
}
