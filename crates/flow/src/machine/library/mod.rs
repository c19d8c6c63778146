//! Applies a library function's entry in the table.

mod arguments;
mod directive;
mod input;
mod print;
mod resource;
mod result;
mod scan;
mod search;
mod wide;
mod write;

use weakspot_ir::{Call, Name};
use weakspot_values::library::{Arg, Behaviour, Extent};
use weakspot_values::{Infeasible, Linear};

pub(crate) use self::arguments::{Given, LibraryCall};
pub(crate) use self::directive::{Amount, Directive};
use super::{Access, Fill, Language, Machine, Mark, State, Step, Target, Term};
use crate::rules::Event;

/// What a size is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Allocation,
    Transfer,
}

/// What is known of a call's failure.
#[derive(Clone, Copy, PartialEq)]
enum Failure {
    Happens,
    /// Input decides, but an earlier check may have ruled it out.
    RuledOut,
    Opaque,
}

/// A string that a function has read.
#[derive(Clone, Copy)]
struct Text {
    target: Option<Target>,
    /// In bytes.
    length: Linear,
    origin: Option<Mark>,
}

/// What the effects leave for the result to be made from.
#[derive(Default)]
struct Done {
    /// The buffer that was written.
    buffer: Term,
    /// The bytes that were asked for, and those or the items that were moved.
    size: Option<Linear>,
    moved: Option<Linear>,
    full_length: Option<Linear>,
}

impl Machine<'_> {
    pub(super) fn call_library(
        &mut self,
        state: &mut State,
        name: Name,
        behaviour: &Behaviour,
        call: &Call,
    ) -> Step {
        if call.arguments.len() < behaviour.arity {
            return Err(Infeasible);
        }
        let call = &self.gather(state, name, behaviour, call);
        self.observe(state, &Event::Library { call });
        for &argument in &behaviour.needs {
            // What it points to may be empty in this configuration, as a lock is without threads.
            let access = Access::read(call.term(argument), call.operand(argument), 1.into());
            self.access_within(state, access.via(Some(name)), false)?;
        }
        for &argument in &behaviour.texts {
            self.touch(state, call, argument.index())?;
        }
        let mut done = Done::default();
        for reads in &behaviour.reads {
            let size = self.extent(state, call, reads.extent(), Purpose::Transfer)?.unwrap_or(1.into());
            self.access(
                state,
                Access::read(call.term(reads.from), call.operand(reads.from), size).via(Some(name)),
            )?;
            done.size = done.size.or(Some(size.sum));
        }
        let printed = match (behaviour.format, behaviour.scans) {
            (Some(_), Some(scans)) => {
                done.moved = Some(self.scan(state, call, scans)?);
                None
            }
            (Some(format), None) => self.print(state, call, format)?,
            (None, _) => None,
        };
        if let Some(command) = behaviour.executes.then(|| self.shell_command(state, call)).flatten() {
            let text = self.read_text(state, call, command)?;
            self.interpret(state, call, command, &text, Language::Shell);
        }
        if let Some(command) = behaviour.command {
            let text = printed.map_or_else(|| self.read_text(state, call, command.index()), Ok)?;
            self.interpret(state, call, command.index(), &text, Language::Shell);
        }
        let queries = behaviour.query.iter().map(|&query| (query, Language::Query));
        for (argument, language) in queries.chain(behaviour.paths.iter().map(|&path| (path, Language::Path)))
        {
            if self.holds_input(state, &call.term(argument).sum) {
                let text = self.read_text(state, call, argument.index())?;
                self.interpret(state, call, argument.index(), &text, language);
            }
        }
        self.write_effects(state, call, printed, &mut done)?;
        for &argument in &behaviour.sanitises {
            self.guard(state, &call.term(argument).sum);
            if behaviour.texts.contains(&argument) {
                let length = self.read_text(state, call, argument.index())?.length;
                self.guard(state, &length);
            }
        }
        for &argument in &behaviour.changes {
            let pointer = self.value_of(state, call.operand(argument));
            self.clobber(state, pointer);
            self.escape(state, pointer);
        }
        if behaviour.yields {
            self.clobber_shared(state, true);
        }
        if let Some(releases) = behaviour.releases {
            self.release(state, call, releases.argument, releases.family);
        }
        if behaviour.never_returns {
            return Err(Infeasible);
        }
        let result = match behaviour.allocates {
            Some(allocates) => self.allocate(state, call, allocates, printed, &mut done)?,
            None => self.result(state, call, &done)?,
        };
        self.observe(state, &Event::Done { call, result: &result, buffer: &done.buffer });
        self.assign(state, call.call.to, result);
        Ok(())
    }

    /// The position of the argument that follows `-c`, if the program is a shell.
    fn shell_command(&self, state: &State, call: &LibraryCall) -> Option<usize> {
        let mut words = call.arguments.iter().map(|word| self.literal_at(state, &word.sum));
        words.next()?.filter(|program| program.ends_with(b"sh"))?;
        Some(words.position(|word| word == Some(b"-c"))? + 2).filter(|&it| it < call.arguments.len())
    }

    /// Where the byte at `pointer` came to be, if nothing has written it since.
    pub fn unset_since(&self, state: &State, pointer: &Linear) -> Option<Mark> {
        let target = self.target(pointer)?;
        let (contents, offset) = (state.contents(target.object)?, target.offset.as_constant()?);
        let Fill::Undefined(origin) = self.fill_at(state, &target, 1) else { return None };
        let mut stored = contents.cells.iter().filter(|cell| !cell.loaded);
        let is_written =
            stored.any(|cell| cell.slope != 0 || (cell.offset.into()..cell.end().into()).contains(&offset));
        (!is_written && contents.texts.is_empty()).then_some(origin)
    }

    /// Whether anything in the object that `pointer` points into is untrusted.
    pub fn holds_input(&self, state: &State, pointer: &Linear) -> bool {
        self.base_of(pointer).and_then(|object| state.contents(object)).is_some_and(|it| it.input().is_some())
    }

    /// Reads the first byte that an argument points to.
    fn touch(&mut self, state: &mut State, call: &LibraryCall, position: usize) -> Step<Option<Target>> {
        let access = Access::read(call.arguments[position], call.call.arguments[position].value, 1.into());
        self.access(state, access.via(Some(call.name)))
    }

    fn read_text(&mut self, state: &mut State, call: &LibraryCall, position: usize) -> Step<Text> {
        let target = self.touch(state, call, position)?;
        if let Some(origin) = self.unset_since(state, &call.arguments[position].sum) {
            let symbol = self.undefined(weakspot_ir::Type::unsigned(8), origin);
            self.observe(state, &Event::Undefined { symbol });
        }
        self.text_at(state, target, call.unit())
    }

    fn text_at(&mut self, state: &mut State, target: Option<Target>, unit: i128) -> Step<Text> {
        let Some(found) = &target else {
            let length = self.any_length(0, unit, None);
            return Ok(Text { target, length, origin: None });
        };
        let length =
            if unit == 1 { self.text_length(state, found)? } else { self.wide_length(state, found)? };
        Ok(Text { target, length, origin: self.input_in(state, found, &length) })
    }

    /// Something runs the text as a program of its own.
    fn interpret(
        &mut self,
        state: &State,
        call: &LibraryCall,
        position: usize,
        text: &Text,
        language: Language,
    ) {
        if let Some(origin) = text.origin.filter(|&origin| !self.is_vetted(origin, language)) {
            self.observe(
                state,
                &Event::Interpreted { language, call, operand: call.call.arguments[position].value, origin },
            );
        }
    }

    fn size_argument(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        argument: Arg,
        purpose: Purpose,
    ) -> Step<Term> {
        let given = call.term(argument);
        // Without a prototype, nothing has widened the argument yet.
        let ty = call.call.arguments[argument.index()].ty;
        let given = if ty.bits < self.size_type().bits { self.read_as(state, given, ty)? } else { given };
        let size = self.read_size(state, given)?;
        self.observe(state, &Event::Size { given: &given, size: &size, purpose, call });
        // Past a signed overflow, anything else on this path only follows from it.
        if self.wrapped_at(state, &size).is_some_and(|it| matches!(self.event(it).what, super::What::Wrap { ty, .. } if ty.kind == weakspot_ir::Kind::Signed)) {
            self.guard(state, &size.sum);
            state.speculative = true;
        }
        Ok(size)
    }

    fn extent(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        extent: Option<Extent>,
        purpose: Purpose,
    ) -> Step<Option<Term>> {
        let Some(extent) = extent else { return Ok(None) };
        let mut total = Term::from(i128::from(extent.unit));
        for argument in [extent.size, extent.count].into_iter().flatten() {
            let factor = self.size_argument(state, call, argument, purpose)?;
            total = Term {
                sum: self.multiply(state, &total.sum, &factor.sum)?,
                window: 0,
                note: total.note.max(factor.note),
            };
        }
        Ok(Some(total))
    }

    /// Splits off a path on which input makes the call stop here, and return `result`.
    fn split_off(&mut self, state: &mut State, call: &LibraryCall, result: i128) {
        self.record(state, super::What::Decision { to: u32::MAX, guess: false, subject: Default::default() });
        let mut stopped = state.clone();
        self.assign(&mut stopped, call.call.to, result.into());
        self.alternatives.push(stopped);
    }

    /// Splits off a path on which the call returns a null pointer.
    fn fail_with_null(&mut self, state: &mut State, call: &LibraryCall, failure: Failure) {
        let certain = failure != Failure::Opaque;
        if call.call.to.is_none() {
            return;
        }
        self.record(
            state,
            super::What::Decision { to: u32::MAX, guess: !certain, subject: Default::default() },
        );
        state.guesses += u32::from(!certain);
        self.rehearsal.iter_mut().for_each(|rehearsal| rehearsal.guessed_exit |= !certain);
        let mut failed = state.clone();
        self.record(&mut failed, super::What::Null(Some(call.name)));
        let note = if failure == Failure::Happens { failed.trail } else { Mark::NONE };
        self.assign(&mut failed, call.call.to, Term { note, ..Term::default() });
        self.alternatives.push(failed);
    }
}
