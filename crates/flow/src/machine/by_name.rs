//! Calls of functions that are out of sight, or too costly to follow, read by their names.

use weakspot_ir::{Argument, Call, Kind, Name, Op, Operand, Origin, Type};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Marks, Range, Sym};

use super::state::{Cell, MAIN_LANE};
use super::value::patterns;
use super::{
    Access, Control, Fill, Life, Machine, Mark, Role, Site, State, Step, Storage, Term, Topic, Value,
};
use crate::conventions::Convention;
use crate::program::Binding;
use crate::rules::Event;

impl Machine<'_> {
    /// Returns whether the call fits what its name suggests.
    pub(super) fn call_by_convention(
        &mut self,
        state: &mut State,
        name: Name,
        binding: Binding,
        call: &Call,
    ) -> Step<bool> {
        let described = matches!(binding, Binding::Library(it) if it.returns != Returns::Permuted);
        let convention = self.program.convention(name);
        if let (Some(Convention::Retains), [only]) = (convention, &call.arguments[..]) {
            let pointer = self.evaluate(state, only.value).sum;
            self.remember(state, Topic::Retained, pointer);
        }
        if described || self.routine().unit.origin == Origin::Binary {
            return Ok(false);
        }
        match convention {
            // The program's own `cache_free` may only put the entry on a list.
            Some(Convention::Wraps("free")) if matches!(binding, Binding::Routine(_)) => Ok(false),
            Some(Convention::Receives) => self.call_reader(state, name, call),
            Some(Convention::Wraps(standard)) => self.call_wrapper(state, name, standard, call),
            Some(Convention::Allocates) => {
                for argument in &call.arguments {
                    let size = self.evaluate(state, argument.value);
                    if self.input_origin(&size.sum).is_some() && !self.has_address(&size.sum) {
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

    /// An entry leaves its list through its neighbours, which may be the very places where it was found.
    pub(super) fn forget_links_to(&mut self, state: &mut State, call: &Call) {
        for argument in &call.arguments {
            let pointer = self.evaluate(state, argument.value).sum;
            let Some(entry) = self.base_of(&pointer) else { continue };
            let is_link = |cell: &Cell| cell.loaded && self.sum(cell.value).factor_of(entry) != 0;
            let holders = state.memory.iter().filter(|(_, contents)| contents.cells.iter().any(is_link));
            for holder in holders.map(|it| it.0).collect::<Vec<_>>() {
                self.contents_mut(state, holder).cells.retain(|cell| !is_link(cell));
            }
        }
    }

    fn call_wrapper(&mut self, state: &mut State, name: Name, standard: &str, call: &Call) -> Step<bool> {
        let Some(behaviour) = self.program.library.get(standard) else { return Ok(false) };
        let variadic = behaviour.format.is_some() && call.arguments.len() > behaviour.arity;
        // `log_sprintf(&cursor, ...)` writes where the cursor points, and moves it.
        let is_cursor = |argument: &Argument| {
            let size = u64::from(self.size_type().bits / 8);
            matches!(argument.value, Operand::Slot(slot) if self.routine().function.slots[slot.0 as usize].size == Some(size))
        };
        if call.arguments.len() != behaviour.arity && !variadic
            || behaviour.writes_text.is_some() && is_cursor(&call.arguments[0])
        {
            return Ok(false);
        } else if standard == "strdup"
            && self.evaluate(state, call.arguments[0].value).sum == Linear::default()
        {
            // Most wrappers copy null to null.
            return Ok(false);
        } else if behaviour.releases.is_some() {
            // Given a struct that lives elsewhere, it frees only the members.
            let pointer = self.evaluate(state, call.arguments[0].value);
            let object = pointer
                .sum
                .as_symbol()
                .filter(|&it| matches!(self.storage(it), None | Some(Storage::Resource(_))));
            let is_member = self.member_at(self.site, call.arguments[0].value).is_some();
            let Some(object) = object.filter(|_| !is_member) else { return Ok(false) };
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
        // An offset may come between the buffer and its size.
        let capacity = self.base_of(&terms[at].sum).and_then(|object| self.size_of(state, object));
        let count = (at + 1..terms.len()).find(|&later| Some(terms[later].sum) == capacity).unwrap_or(at + 1);
        // A small number there may as well be a flag or a count of items.
        let size = self.range(state, &terms[count].sum);
        let Some(target) = self.locate(state, &terms[at]).filter(|_| size.high >= 2) else {
            return Ok(false);
        };
        if size.low == size.high && size.high > target.extent.high - target.offset.constant {
            return Ok(false);
        }
        self.call_unknown(state, call, None)?;
        let origin = self.presume(state, name, None);
        if size.single().is_none() && self.has_free(state, &terms[count].sum) {
            let size = self.read_size(state, terms[count])?;
            self.access(state, Access::write(terms[at], call.arguments[at].value, size).via(Some(name)))?;
        }
        self.overwrite(state, &target, &terms[count].sum, Fill::Input(origin));
        if call.returns.kind != Kind::Pointer && !self.has_address(&terms[count].sum) {
            let moved = self.count_up_to(state, -1, &terms[count].sum, Some(origin))?;
            self.assign(state, call.to, moved.into());
        }
        Ok(true)
    }

    fn decode(&mut self, state: &mut State, name: Name, call: &Call, ty: Type, advances: bool) -> Step<bool> {
        let is_output = |argument: &&Argument| matches!(argument.value, Operand::Slot(_));
        if let Some(output) = call.arguments.iter().skip(1).find(is_output).filter(|_| advances) {
            return self.decode_into(state, name, call, output.value, ty);
        }
        let (Some(source), Some(_)) = (call.arguments.first(), call.to) else {
            return self.decode_by_macro(state, name, call, ty);
        };
        let given = self.evaluate(state, source.value);
        let is_constant = given.sum.symbols().is_empty() || self.unpermuted(&given.sum).is_some();
        if call.arguments.len() > 2 || is_constant || call.returns.kind == Kind::Pointer {
            return Ok(false);
        }
        let target = self.locate(state, &given).filter(|_| self.has_address(&given.sum));
        let arrived = target
            .and_then(|target| self.fill_at(state, &target, 1).input())
            .or(self.input_origin(&given.sum));
        let access = Access::read(given, source.value, i128::from(ty.bits / 8).into()).via(Some(name));
        if target.is_some() && arrived.is_some() && call.arguments.len() == 1 {
            self.access(state, access)?;
        } else if advances {
            self.call_unknown(state, call, None)?;
        } else if arrived.is_none() && call.arguments.len() == 1 {
            self.observe(state, &Event::Span { access: &access });
        }
        let origin = arrived.unwrap_or_else(|| self.presume(state, name, None));
        let number = match advances && arrived.is_none() {
            true => self.number(patterns(ty), Some(origin)),
            false => self.decoded(name, &given.sum, patterns(ty), origin),
        };
        self.assign(state, call.to, number.into());
        Ok(true)
    }

    /// `GET_SHORT(length, cursor);` sets the one integer variable among its arguments.
    fn decode_by_macro(&mut self, state: &mut State, name: Name, call: &Call, ty: Type) -> Step<bool> {
        let variables = &self.routine().function.variables;
        let mut integers = call.arguments.iter().filter_map(|argument| {
            let Operand::Var(var) = (match self.definition(self.site, argument.value) {
                Some((_, &Op::Convert { from, .. })) => from,
                _ => argument.value,
            }) else {
                return None;
            };
            let own = variables[var.0 as usize];
            (own.name.is_some()
                && matches!(own.ty.kind, Kind::Signed | Kind::Unsigned)
                && own.ty.bits >= ty.bits)
                .then_some((var, own.ty))
        });
        let is_unknown =
            matches!(self.program.callee(self.routine(), call.callee), Some(Binding::Unknown { .. }));
        let (Some((var, own)), None, 2, true) =
            (integers.next(), integers.next(), call.arguments.len(), is_unknown)
        else {
            return Ok(false);
        };
        self.call_unknown(state, call, None)?;
        let origin = self.presume(state, name, None);
        let number = self.symbol(
            patterns(if own.bits == ty.bits { own } else { ty }),
            Role::Named,
            Control::Input,
            origin,
        );
        self.assign(state, Some(var), number.into());
        Ok(true)
    }

    /// Whether the value was set by the macro whose effects are being made unknown.
    pub(super) fn was_just_decoded(&self, value: Value) -> bool {
        let made = self
            .sum(value)
            .as_symbol()
            .map(|symbol| self.meaning(symbol))
            .filter(|it| it.control == Control::Input);
        made.is_some_and(|it| {
            let (then, now) = (it.made_at, self.site);
            (then.routine, then.block) == (now.routine, now.block)
                && then.index < now.index
                && (then.index + 1..now.index)
                    .all(|index| matches!(self.op_at(Site { index, ..now }), Some(Op::Unknown { .. })))
                && matches!(self.op_at(then), Some(Op::Call(call)) if call.to.is_none())
        })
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
