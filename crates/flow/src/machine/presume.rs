//! Data that is presumed untrusted though its source is out of sight: what is decoded from raw bytes.

use weakspot_ir::{Argument, Call, Kind, Name, Op, Operand, Origin, Type};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Marks, Range};

use super::state::MAIN_LANE;
use super::value::patterns;
use super::{
    Access, Control, Fill, Life, Machine, Mark, Role, Site, State, Step, Storage, Target, Term, What,
};
use crate::conventions::Convention;
use crate::program::Binding;

impl Machine<'_> {
    pub fn is_presumed(&self, origin: Mark) -> bool {
        matches!(self.event(origin).what, What::Presumed(_) | What::Parameter(_))
    }

    /// Whether other callers test the function's result for null, and the running one never does.
    pub fn should_check(&self, callee: Name) -> bool {
        self.program.habits.should_check(self.routine().function.name, callee)
    }

    pub(super) fn presume(&mut self, state: &State, source: Name) -> Mark {
        self.presumes = true;
        self.note(state, What::Presumed(source))
    }

    /// Whether the running load takes an unsigned byte out of a buffer that came from elsewhere.
    pub(super) fn loads_raw_byte(&self, target: &Target, ty: Type) -> bool {
        let Some(&Op::Load { address, .. }) = self.op_at(self.site) else { return false };
        let is_member = matches!(self.definition(self.site, address), Some((_, Op::Field { .. })));
        ty == Type::unsigned(8) && !is_member && matches!(self.role(target.object), Role::Pointer)
    }

    /// Whether a parameter's text may lack a character: nothing here has searched it before.
    pub(super) fn may_lack(&mut self, text: &Term, sought: Option<&[u8]>) -> bool {
        let parameters = self.program.routine(self.root).function.parameters.len() as u32;
        let is_parameter = text.sum.as_symbol().is_some_and(|symbol| symbol.0 <= parameters);
        let key = (
            Site {
                routine: self.root,
                block: u32::MAX,
                index: text.sum.symbols().first().map_or(0, |it| it.0),
            },
            None,
        );
        let is_first = is_parameter && *self.searches.entry(key).or_insert(self.site) == self.site;
        let presumed = is_first && sought.is_some() && self.routine().unit.origin == Origin::Source;
        self.presumes |= presumed;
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
        let origin = arrived.unwrap_or_else(|| self.presume(state, name));
        let number = match advances && arrived.is_none() {
            true => self.number(patterns(ty), Some(origin)),
            false => self.decoded(name, &given.sum, patterns(ty), origin),
        };
        self.assign(state, call.to, number.into());
        Ok(true)
    }

    /// The same bytes decode to the same number.
    pub(super) fn decoded(
        &mut self,
        name: Name,
        source: &Linear,
        range: Range,
        origin: Mark,
    ) -> weakspot_values::Sym {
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
        let origin = self.presume(state, name);
        let number = self.number(patterns(ty).meet(Range::unsigned(8 * size as u8)), Some(origin));
        let value = self.keep(number);
        self.store(state, &target, value, size as u8)?;
        Ok(true)
    }
}
