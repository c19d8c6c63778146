//! Data that is presumed untrusted though its source is out of sight: what is decoded from raw bytes.

use weakspot_ir::{Call, Kind, Name, Op, Origin, Pointee, Type, Var};
use weakspot_values::{Marks, Range, Sym};

use super::text::LONGEST;
use super::value::patterns;
use super::{Control, Machine, Mark, Role, Site, State, Step, Target, Term, What};
use crate::naming::{names_a_table, names_an_end};
use crate::program::RoutineId;
use crate::summary::Parameters;

impl Machine<'_> {
    pub fn is_presumed(&self, origin: Mark) -> bool {
        matches!(
            self.event(origin).what,
            What::Presumed(_) | What::Parameter(_) | What::Kept(_) | What::Extent(_)
        )
    }

    /// Whether something that the root was given has been presumed untrusted.
    pub fn presumes(&self) -> bool {
        self.presumed != Parameters::default()
    }

    /// The parameters' symbols were the first to be made.
    pub(super) fn parameter_position(&self, symbol: Sym) -> Option<usize> {
        let count = self.program.routine(self.root).function.parameters.len();
        (symbol.0 as usize).checked_sub(1).filter(|&position| position < count)
    }

    /// Something is presumed of what `object` holds.
    fn presume_of(&mut self, object: Option<Sym>) {
        let position = object.and_then(|object| self.parameter_position(object));
        self.presumed = self.presumed.with(position.map_or(Parameters::INDIRECT, Parameters::only));
    }

    /// Something is presumed of the number that the root is given at `position`.
    pub fn presume_of_parameter(&mut self, position: usize) {
        self.presumed = self.presumed.with(Parameters::only(position));
    }

    /// The number in the member that the running load reads, if the file decodes it and never tests it.
    pub(super) fn raw_member(&mut self, state: &State, ty: Type) -> Option<Sym> {
        let members = &self.file_habits().members;
        if !members.any_raw() || ty.kind == Kind::Pointer {
            return None;
        }
        let name = self.loaded_member(self.site)?;
        let bits = members.raw_bits(name)?;
        let range = if ty.bits == bits { patterns(ty) } else { Range::unsigned(bits).meet(patterns(ty)) };
        let origin = self.note(state, What::Kept(name));
        Some(self.symbol(range, Role::Named, Control::Input, origin))
    }

    /// `end = start + length` says how much there is to read at `start`.
    pub(super) fn presume_end(&mut self, state: &mut State, end: Var, start: &Term, length: &Term) -> Step {
        let name = self.routine().function.variables[end.0 as usize].name;
        if let (Some(name), Some(object), Some(count)) = (name, start.sum.as_symbol(), length.sum.as_symbol())
            && matches!((self.role(object), self.role(count)), (Role::Pointer, Role::Number | Role::Named))
            && self.depth() == 0
            && self.size_of(state, object).is_none()
            && names_an_end(&name)
        {
            if self.meaning(count).control == Control::Opaque {
                let origin = self.note(state, What::Extent(name));
                let meaning = &mut self.meanings[count.0 as usize];
                (meaning.control, meaning.origin) = (Control::Input, origin);
                state.facts.assume_within(&mut self.space, &length.sum, Range::new(0, LONGEST))?;
            }
            self.presume_of(Some(object));
            self.effort.input_seen = true;
            self.contents_mut(state, object).size = Some(self.keep(length.sum));
        }
        Ok(())
    }

    /// Notes the parameters that this call leaves nothing to presume of: those given a buffer of known size, a
    /// constant or a tested number, unless the buffer holds untrusted data and the call isn't followed.
    pub(super) fn note_buffers(&mut self, state: &mut State, callee: RoutineId, call: &Call, followed: bool) {
        let mut settled = Parameters::default();
        for (position, argument) in call.arguments.iter().enumerate() {
            let pointer = self.evaluate(state, argument.value);
            let sized = self.base_of(&pointer.sum).filter(|&object| self.size_of(state, object).is_some());
            let is_tested =
                |&it: &Sym| state.facts.marks(it).has(Marks::COMPARED) && !self.has_address(&it.into());
            if followed && sized.is_some() {
                settled = settled.with(Parameters::only(position)).with(Parameters::INDIRECT);
            } else if pointer.sum.symbols().iter().all(is_tested)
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
        self.program.results.should_check(self.routine().function.name, callee)
    }

    pub(super) fn presume(&mut self, state: &State, source: Name, object: Option<Sym>) -> Mark {
        self.presume_of(object);
        self.effort.input_seen = true;
        self.note(state, What::Presumed(source))
    }

    /// Whether the running load takes an unsigned byte out of a buffer that came from elsewhere.
    pub(super) fn loads_raw_byte(&self, target: &Target, ty: Type) -> bool {
        ty == Type::unsigned(8)
            && matches!(self.role(target.object), Role::Pointer)
            && matches!(self.op_at(self.site), Some(Op::Load { .. }))
            && self.loaded_member(self.site).is_none()
            && self.indexed_member().is_none_or(|array| !names_a_table(&array))
    }

    /// The array inside a struct that the running load takes an element of.
    fn indexed_member(&self) -> Option<Name> {
        let &Op::Load { address, .. } = self.op_at(self.site)? else { return None };
        let (site, &Op::Offset { base, .. }) = self.definition(self.site, address)? else { return None };
        self.member_at(site, base)
    }

    /// The name of the root's parameter, a `char *` or a string, that the target is in.
    pub(super) fn text_parameter(&self, target: &Target) -> Option<Name> {
        let function = self.program.routine(self.root).function;
        let parameter = function.parameters[self.parameter_position(target.object)?];
        function
            .variable_of(&parameter)
            .name
            .filter(|_| matches!(parameter.pointee, Pointee::Text | Pointee::String))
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
}
