//! What is assumed where the analysed function starts, and what is learnt where it ends.

use weakspot_ir::{Function, Kind, Name, Parameter, Pointee};
use weakspot_values::{Linear, Range, Sym};

use super::state::Contents;
use super::text::LONGEST;
use super::value::patterns;
use super::{Control, Fill, Frame, Life, Machine, Mark, Role, State, Step, Storage, Target, Value, What};
use crate::naming::{names_a_count, names_a_length, names_a_message, names_an_end};
use crate::rules::Event;

/// The source that `argv` is said to come from.
pub(crate) const COMMAND_LINE: &str = "the command line";
const MOST_ARGUMENTS: i128 = 4096;

impl Machine<'_> {
    pub(super) fn enter_root(&mut self) -> State {
        let routine = self.routine();
        let function = routine.function;
        let slots = vec![None; function.slots.len()];
        self.frames.push(Frame { routine: self.root, extra_arguments: 0..0, slots, call: self.site });
        let mut state = State { vars: vec![Value::UNSET; function.variables.len()], ..State::default() };
        for parameter in &function.parameters {
            self.value_of(&mut state, weakspot_ir::Operand::Var(parameter.var));
        }
        if routine.is_main() {
            state.pristine = true;
            if let [count, arguments, ..] = function.parameters[..] {
                self.assume_command_line(&mut state, count, arguments);
            }
        } else if let [count, arguments] = function.parameters[..]
            && function.variable_of(&arguments).name.is_some_and(|name| name == "argv")
        {
            // A command of a shell or of a multi-call program. Its arguments alone earn it no more steps.
            self.assume_command_line(&mut state, count, arguments);
            self.effort.input_seen = false;
        } else {
            for (position, pair) in function.parameters.windows(2).enumerate() {
                self.assume_buffer(&mut state, position, pair[0], pair[1]);
            }
        }
        state
    }

    fn assume_command_line(&mut self, state: &mut State, count: Parameter, arguments: Parameter) {
        let origin = self.input(state, COMMAND_LINE.into());
        let number = self.symbol(Range::new(1, MOST_ARGUMENTS), Role::Number, Control::Input, origin);
        let list = self.new_object(Storage::Borrowed, "argv".into(), None, origin);
        state.replace(list, Contents { fill: Fill::InputTexts(origin), ..Contents::default() });
        state.vars[count.var.0 as usize] = self.keep(number);
        state.vars[arguments.var.0 as usize] = self.keep(list);
        self.argument_count = Some(number);
    }

    /// An element of `argv` is taken to be there, so `argc` counts it.
    pub(super) fn command_line_argument(
        &mut self,
        state: &mut State,
        place: &Target,
        origin: Mark,
    ) -> Step<Sym> {
        if let Some(count) = self.argument_count {
            let width = i128::from(self.size_type().bits / 8);
            let end = self.multiply(state, &count.into(), &width.into())?;
            self.assume_at_most(state, &place.offset.offset(width), &end)?;
        }
        Ok(self.input_text(state, origin, None))
    }

    /// A pointer to bytes and a length, or an end, are a buffer, and input unless it is written.
    fn assume_buffer(&mut self, state: &mut State, position: usize, pointer: Parameter, limit: Parameter) {
        let function = self.routine().function;
        let [buffer, extent] = [pointer, limit].map(|it| function.variable_of(&it));
        let (Some(name), Some(limit_name)) = (buffer.name, extent.name) else { return };
        let is_input = pointer.read_only || !self.summary.written.contains(position);
        let holds_bytes = pointer.pointee.is_buffer() && is_input;
        let is_end = holds_bytes && limit.pointee == pointer.pointee && names_an_end(&limit_name);
        let is_number =
            limit.pointee == Pointee::Other && !matches!(extent.ty.kind, Kind::Pointer | Kind::Float);
        let is_length = is_number
            && (holds_bytes
                || buffer.ty.kind == Kind::Pointer && names_a_message(&name) && names_a_length(&limit_name))
            && measures(&limit_name, &name, pointer.pointee)
            && !has_other_length(function, name, limit_name);
        if !is_end && !is_length {
            return;
        }
        let origin = self.note(state, What::Parameter(name));
        self.effort.input_seen = true;
        self.presume_of_parameter(position);
        let size = Linear::from(self.number(Range::new(0, LONGEST).meet(patterns(extent.ty)), Some(origin)));
        let object = self.new_object(Storage::Borrowed, name, Some(size), origin);
        state.replace(object, Contents { fill: Fill::Input(origin), ..Contents::default() });
        state.vars[pointer.var.0 as usize] = self.keep(object);
        let given = if is_end { self.add(&object.into(), &size) } else { size };
        state.vars[limit.var.0 as usize] = self.keep(given);
    }

    /// Untrusted data that is written off the stack may reach the caller.
    pub(super) fn note_written(&mut self, state: &State, target: &Target, origin: Option<Mark>) {
        self.summary.yields_input |= origin.is_some_and(|it| !self.is_presumed(it))
            && self.storage(target.object) != Some(Storage::Stack)
            && !state.aside;
    }

    pub(super) fn leave_root(&mut self, state: &State) {
        let returned = *self.term(state.returned);
        let object = self.base_of(&returned.sum).and_then(|object| state.contents(object));
        let origin = self.input_origin(&returned.sum).or(object.and_then(Contents::input));
        self.summary.yields_input |= origin.is_some_and(|origin| !self.is_presumed(origin));
        self.summary.decodes |=
            self.input_origin(&returned.sum).is_some() && !self.has_address(&returned.sum);
        self.summary.manages_resources |= self.is_null(state, &returned)
            && self.routine().function.returns.kind == Kind::Pointer
            || state.memory.iter().any(|(object, contents)| match contents.life {
                Life::Shared => false,
                Life::Owned => true,
                Life::Released(_) => self.object(*object).is_none(),
            });
        self.site = self.event(state.trail).site;
        self.observe(state, &Event::Exit);
    }
}

/// Whether one parameter's name says that it is the length of the other.
fn measures(length: &str, buffer: &str, pointee: Pointee) -> bool {
    if pointee != Pointee::Text {
        return names_a_count(length);
    }
    // Text comes with all sorts of counts. `topic, payload_length` is no pair, but `topic, topic_length` is.
    let subject = length.get(..3).unwrap_or(length).to_ascii_lowercase();
    names_a_length(length) && (length.len() <= 6 || buffer.to_ascii_lowercase().contains(&subject))
}

/// Whether some parameter other than `length` is named as the buffer's length, as in `parse(id, hw_len, id_len)`.
fn has_other_length(function: &Function, buffer: Name, length: Name) -> bool {
    let is_its_length = |name: Name| name.starts_with(&*buffer) && names_a_length(&name);
    !is_its_length(length) && function.parameter_names().any(|name| name != buffer && is_its_length(name))
}
