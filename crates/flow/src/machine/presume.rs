//! Data that is presumed untrusted though its source is out of sight: what is decoded from raw bytes.

use weakspot_ir::{Argument, Call, Kind, Name, Op, Operand, Origin, Pointee, Type};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Marks, Range, Sym};

use super::state::MAIN_LANE;
use super::value::patterns;
use super::{
    Access, Control, Fill, Life, Machine, Mark, Role, Site, State, Step, Storage, Target, Term, What,
};
use crate::conventions::Convention;
use crate::program::{Binding, RoutineId};
use crate::summary::Parameters;

impl Machine<'_> {
    pub fn is_presumed(&self, origin: Mark) -> bool {
        matches!(self.event(origin).what, What::Presumed(_) | What::Parameter(_))
    }

    /// Whether something that the root was given has been presumed untrusted.
    pub fn presumes(&self) -> bool {
        self.presumed != Parameters::default()
    }

    /// The parameters' symbols were the first to be made.
    fn parameter_position(&self, symbol: Sym) -> Option<usize> {
        let count = self.program.routine(self.root).function.parameters.len();
        (symbol.0 as usize).checked_sub(1).filter(|&position| position < count)
    }

    /// Something is presumed of what `object` holds.
    fn presume_of(&mut self, object: Option<Sym>) {
        let position = object.and_then(|object| self.parameter_position(object));
        self.presumed = self.presumed.with(position.map_or(Parameters::INDIRECT, Parameters::only));
    }

    /// Notes the parameters that this call leaves nothing to presume of: those given a buffer of known size or a
    /// constant, unless the buffer holds untrusted data and the call isn't followed.
    pub(super) fn note_buffers(&mut self, state: &mut State, callee: RoutineId, call: &Call, followed: bool) {
        let mut settled = Parameters::default();
        for (position, argument) in call.arguments.iter().enumerate() {
            let pointer = self.evaluate(state, argument.value);
            let sized = self.base_of(&pointer.sum).filter(|&object| self.size_of(state, object).is_some());
            if followed && sized.is_some() {
                settled = settled.with(Parameters::only(position)).with(Parameters::INDIRECT);
            } else if pointer.sum.symbols().is_empty()
                || sized.is_some() && !self.holds_input(state, &pointer.sum)
            {
                settled = settled.with(Parameters::only(position));
            }
        }
        let known = self.settled.entry((callee, self.site)).or_default();
        *known = known.with(settled);
    }

    /// Whether other callers test the function's result for null, and the running one never does.
    pub fn should_check(&self, callee: Name) -> bool {
        self.program.habits.should_check(self.routine().function.name, callee)
    }

    pub(super) fn presume(&mut self, state: &State, source: Name, object: Option<Sym>) -> Mark {
        self.presume_of(object);
        self.effort.input_seen = true;
        self.note(state, What::Presumed(source))
    }

    /// Whether the running load takes an unsigned byte out of a buffer that came from elsewhere.
    pub(super) fn loads_raw_byte(&self, target: &Target, ty: Type) -> bool {
        let Some(&Op::Load { address, .. }) = self.op_at(self.site) else { return false };
        let is_member = matches!(self.definition(self.site, address), Some((_, Op::Field { .. })));
        ty == Type::unsigned(8) && !is_member && matches!(self.role(target.object), Role::Pointer)
    }

    /// The name of the root's parameter, of type `char *`, that the target is in.
    pub(super) fn text_parameter(&self, target: &Target) -> Option<Name> {
        let function = self.program.routine(self.root).function;
        let parameter = function.parameters[self.parameter_position(target.object)?];
        function.variables[parameter.var.0 as usize].name.filter(|_| parameter.pointee == Pointee::Text)
    }

    /// A string that the root is given may be of any length.
    pub(super) fn presume_length(&mut self, state: &State, target: &Target) -> Option<Mark> {
        let name = self.text_parameter(target)?;
        self.presume_of(Some(target.object));
        Some(self.note(state, What::Parameter(name)))
    }

    /// Whether text from elsewhere may lack a character: nothing here has searched it before.
    pub(super) fn may_lack(&mut self, text: &Term, sought: Option<&[u8]>) -> bool {
        let object = self.base_of(&text.sum).filter(|&object| matches!(self.role(object), Role::Pointer));
        let Some(object) = object.filter(|_| sought.is_some() && self.depth() == 0) else { return false };
        let key = (
            Site { routine: self.root, block: u32::MAX, index: 0 },
            sought.and_then(|it| it.first().copied()),
        );
        let presumed = *self.searches.entry(key).or_insert(self.site) == self.site
            && self.routine().unit.origin == Origin::Source;
        if presumed {
            self.presume_of(Some(object));
        }
        presumed
    }

    /// Returns whether the call fits what its name suggests.
    pub(super) fn call_by_convention(
        &mut self,
        state: &mut State,
        name: Name,
        binding: Binding,
        call: &Call,
    ) -> Step<bool> {
        let described = matches!(binding, Binding::Library(it) if it.returns != Returns::Permuted);
        if described || self.routine().unit.origin == Origin::Binary {
            return Ok(false);
        }
        match self.program.convention(name) {
            // The program's own `cache_free` may only put the entry on a list.
            Some(Convention::Wraps("free")) if matches!(binding, Binding::Routine(_)) => Ok(false),
            Some(Convention::Receives) => self.call_reader(state, name, call),
            Some(Convention::Wraps(standard)) => self.call_wrapper(state, name, standard, call),
            Some(Convention::Allocates) => {
                for argument in &call.arguments {
                    let size = self.evaluate(state, argument.value);
                    if matches!(self.event(size.note).what, What::Wrap { .. }) {
                        self.call_wrapper(
                            state,
                            name,
                            "alloca",
                            &Call { to: None, arguments: vec![*argument], ..*call },
                        )?;
                    }
                }
                Ok(false)
            }
            Some(Convention::Decodes { bits, signed, advances }) => self.decode(
                state,
                name,
                call,
                if signed { Type::signed(bits) } else { Type::unsigned(bits) },
                advances,
            ),
            _ => Ok(false),
        }
    }

    fn call_wrapper(&mut self, state: &mut State, name: Name, standard: &str, call: &Call) -> Step<bool> {
        let Some(behaviour) = self.program.library.get(standard) else { return Ok(false) };
        let variadic = behaviour.format.is_some() && call.arguments.len() > behaviour.arity;
        if call.arguments.len() != behaviour.arity && !variadic {
            return Ok(false);
        } else if behaviour.releases.is_some() {
            // Given a struct that lives elsewhere, it frees only the members.
            let pointer = self.evaluate(state, call.arguments[0].value);
            let object = pointer
                .sum
                .as_symbol()
                .filter(|&it| matches!(self.storage(it), None | Some(Storage::Resource(_))));
            let Some(object) = object else { return Ok(false) };
            let held: Vec<_> =
                state.contents(object).into_iter().flat_map(|it| &it.cells).map(|cell| cell.value).collect();
            held.into_iter().for_each(|value| self.escape(state, value));
        }
        let first = self.space.next_symbol();
        self.call_library(state, name, behaviour, call)?;
        if let Some(&(block, _)) =
            state.memory.last().filter(|entry| entry.0 >= first && entry.1.life == Life::Owned)
        {
            // Whether it can fail, and whether it clears the block, is the wrapper's own affair.
            if !self.should_check(name) {
                state.facts.mark(&self.space, block, Marks::GUARDED);
            }
            let fill = &mut self.contents_mut(state, block).fill;
            *fill = if matches!(fill, Fill::Undefined(_)) { Fill::Unknown } else { *fill };
        }
        Ok(true)
    }

    fn call_reader(&mut self, state: &mut State, name: Name, call: &Call) -> Step<bool> {
        let terms: Vec<_> =
            call.arguments.iter().map(|argument| self.evaluate(state, argument.value)).collect();
        let is_buffer = |pointer: &Term| {
            self.locate(state, pointer).is_some_and(|it| self.buffers(state, pointer, &it).next().is_some())
        };
        let fits = |&at: &usize| {
            is_buffer(&terms[at]) && !call.arguments[at].read_only && !self.has_address(&terms[at + 1].sum)
        };
        let Some(at) = (0..terms.len().saturating_sub(1)).find(fits) else { return Ok(false) };
        // A small number there may as well be a flag or a count of items.
        let size = self.range(state, &terms[at + 1].sum);
        let Some(target) = self.locate(state, &terms[at]).filter(|_| size.high >= 2) else {
            return Ok(false);
        };
        if size.low == size.high && size.high > target.extent.high - target.offset.constant {
            return Ok(false);
        }
        self.call_unknown(state, call, None)?;
        let origin = self.presume(state, name, None);
        if size.single().is_none() && self.has_free(state, &terms[at + 1].sum) {
            let size = self.read_size(state, terms[at + 1])?;
            self.access(state, Access::write(terms[at], call.arguments[at].value, size).via(Some(name)))?;
        }
        self.overwrite(state, &target, &terms[at + 1].sum, Fill::Input(origin));
        if call.returns.kind != Kind::Pointer && !self.has_address(&terms[at + 1].sum) {
            let count = self.count_up_to(state, -1, &terms[at + 1].sum, Some(origin))?;
            self.assign(state, call.to, count.into());
        }
        Ok(true)
    }

    fn decode(&mut self, state: &mut State, name: Name, call: &Call, ty: Type, advances: bool) -> Step<bool> {
        let is_output = |argument: &&Argument| matches!(argument.value, Operand::Slot(_));
        if let Some(output) = call.arguments.iter().skip(1).find(is_output).filter(|_| advances) {
            return self.decode_into(state, name, call, output.value, ty);
        }
        let (Some(source), Some(_)) = (call.arguments.first(), call.to) else { return Ok(false) };
        let given = self.evaluate(state, source.value);
        if call.arguments.len() > 2 || given.sum.symbols().is_empty() || call.returns.kind == Kind::Pointer {
            return Ok(false);
        }
        let target = self.locate(state, &given).filter(|_| self.has_address(&given.sum));
        let arrived = target
            .and_then(|target| self.fill_at(state, &target, 1).input())
            .or(self.input_origin(&given.sum));
        if target.is_some() && arrived.is_some() && call.arguments.len() == 1 {
            let access = Access::read(given, source.value, i128::from(ty.bits / 8).into());
            self.access(state, access.via(Some(name)))?;
        } else if advances {
            self.call_unknown(state, call, None)?;
        }
        let origin = arrived.unwrap_or_else(|| self.presume(state, name, None));
        let number = match advances && arrived.is_none() {
            true => self.number(patterns(ty), Some(origin)),
            false => self.decoded(name, &given.sum, patterns(ty), origin),
        };
        self.assign(state, call.to, number.into());
        Ok(true)
    }

    /// The same bytes decode to the same number.
    pub(super) fn decoded(&mut self, name: Name, source: &Linear, range: Range, origin: Mark) -> Sym {
        let key = (MAIN_LANE, *source, name);
        let number = self
            .members
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.symbol(range, Role::Named, Control::Input, origin));
        self.members.insert(key, number);
        number
    }

    fn decode_into(
        &mut self,
        state: &mut State,
        name: Name,
        call: &Call,
        output: Operand,
        ty: Type,
    ) -> Step<bool> {
        let pointer = self.evaluate(state, output);
        let target = self.locate(state, &pointer);
        let size = target.and_then(|target| self.size_of(state, target.object)?.as_constant());
        let (Some(target), Some(size @ 1..=8)) = (target, size) else { return Ok(false) };
        self.call_unknown(state, call, None)?;
        let origin = self.presume(state, name, None);
        let number = self.number(patterns(ty).meet(Range::unsigned(8 * size as u8)), Some(origin));
        let value = self.keep(number);
        self.store(state, &target, value, size as u8)?;
        Ok(true)
    }
}
