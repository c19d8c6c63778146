//! Library functions that look through text.

use weakspot_ir::{Name, Type};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Range};

use super::{Failure, LibraryCall, Text};
use crate::machine::state::{Cell, MAIN_LANE};
use crate::machine::{Control, Machine, Mark, Role, State, Step, Target, Term};

impl Machine<'_> {
    /// Who decides where a character is: in a parameter that may be of any length, it may be anywhere.
    fn origin_of_places(&self, text: &Text) -> Option<Mark> {
        let is_parameter = text.target.is_some_and(|target| self.text_parameter(&target).is_some());
        text.origin.or_else(|| self.input_origin(&text.length).filter(|_| is_parameter))
    }

    pub(super) fn span(&mut self, state: &mut State, call: &LibraryCall) -> Step<Linear> {
        let text = self.read_text(state, call, 0)?;
        match (text.origin, self.literal_at(state, &call.arguments[1].sum)) {
            (Some(origin), Some(set)) if call.behaviour.returns == Returns::SpanOf => {
                self.vet_allowing(origin, set)
            }
            (Some(origin), Some(set)) => self.vet_for(origin, set),
            (Some(origin), None) => self.vet_all(origin),
            (None, _) => {}
        }
        // A run of allowed characters says something of each, which isn't modelled.
        let origin = if call.behaviour.returns == Returns::SpanOf {
            text.origin
        } else {
            self.origin_of_places(&text)
        };
        self.count_up_to(state, 0, &text.length, origin)
    }

    /// `size` is that of the bytes searched, when they aren't a string.
    pub(super) fn position(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        size: Option<Linear>,
    ) -> Step<Term> {
        let [haystack, needle] = [call.arguments[0], call.arguments[1]];
        let text = match size {
            Some(length) => {
                let origin =
                    self.locate(state, &haystack).and_then(|target| self.input_in(state, &target, &length));
                Text { target: None, length, origin }
            }
            None => self.read_text(state, call, 0)?,
        };
        let Text { length, origin, .. } = text;
        let character = needle.sum.as_constant().map(|character| [character as u8]);
        let sought = character.as_ref().map(|it| &it[..]).or(self.literal_at(state, &needle.sum));
        if size.is_none() && character == Some([0]) {
            return Ok(Term { sum: self.add(&haystack.sum, &length), ..haystack });
        }
        match (origin, sought) {
            (Some(origin), Some(sought)) => self.vet_for(origin, sought),
            (None, None) => self.guard(state, &needle.sum),
            _ => {}
        }
        // An earlier search for the same thing, or a prefix that is known, may show that it's there.
        let first_search = origin.is_some_and(|origin| {
            let key = (self.event(origin).site, sought.and_then(|sought| sought.first().copied()));
            *self.searches.entry(key).or_insert(self.site) == self.site
        });
        let may_lack = first_search && (size.is_some() || self.range(state, &length).low <= 1);
        let is_there = text.target.zip(character).is_some_and(|(target, [character])| {
            self.cells_holding(state, &target, character.into())
                .any(|cell| self.offset_of(cell) == target.offset)
        });
        let failure = match origin {
            _ if is_there => Failure::RuledOut,
            Some(_) if may_lack => Failure::Happens,
            Some(_) => Failure::RuledOut,
            None if self.may_lack(&haystack, sought) => Failure::Happens,
            None => Failure::Opaque,
        };
        self.fail_with_null(state, call, failure);
        let matched = match sought {
            _ if call.name.ends_with("pbrk") => 1.into(),
            Some(sought) => (sought.len() as i128 * call.unit()).into(),
            None if call.behaviour.texts.len() > 1 => self.read_text(state, call, 1)?.length,
            None => call.unit().into(),
        };
        let last = self.subtract(&length, &matched);
        let distance = self.count_up_to(state, 0, &last, self.origin_of_places(&text))?;
        let found = Term { sum: self.add(&haystack.sum, &distance), ..haystack };
        if let Some(target) = self.locate(state, &found).filter(|_| character == Some([0])) {
            let zero = self.keep(0);
            let cell = Cell { loaded: true, ..self.cell_at(&target, 1, zero) };
            self.add_cell(state, target.object, cell);
        }
        Ok(found)
    }

    /// A token is modelled as a string of its own, no longer than the one being split.
    pub(super) fn token(&mut self, state: &mut State, call: &LibraryCall) -> Step<Term> {
        let pointer_type = Type::pointer(self.size_type().bits);
        let object = self.member_symbol(
            (MAIN_LANE, Linear::default(), Name::from("strtok")),
            Range::point(1),
            Role::Number,
        );
        let saved = Target { object, lane: MAIN_LANE, offset: 0.into(), extent: Range::ALL };
        let source = if call.arguments[0].sum.as_constant() == Some(0) {
            let pointer = self.load(state, &saved, pointer_type)?;
            self.locate(state, self.term(pointer))
        } else {
            let (pointer, target) = (self.keep(call.arguments[0]), self.locate(state, &call.arguments[0]));
            let cell = Cell { loaded: true, ..self.cell_at(&saved, pointer_type.bits / 8, pointer) };
            self.contents_mut(state, object).cells = [cell].into_iter().collect();
            target
        };
        let text = self.text_at(state, source, 1)?;
        let Some(origin) = text.origin else { return Ok(self.unknown(pointer_type).into()) };
        self.fail_with_null(state, call, Failure::Happens);
        self.piece_of(state, &text, origin, 1)
    }

    /// The same for a function that moves a cursor, and may give an empty string.
    pub(super) fn next_field(&mut self, state: &mut State, call: &LibraryCall) -> Step<Term> {
        let pointer_type = Type::pointer(self.size_type().bits);
        if let Some(cursor) = self.locate(state, &call.arguments[0]) {
            let rest = self.load(state, &cursor, pointer_type)?;
            let source = self.locate(state, self.term(rest));
            let text = self.text_at(state, source, 1)?;
            if let Some(origin) = text.origin {
                self.fail_with_null(state, call, Failure::RuledOut);
                self.escape(state, rest);
                let rest = self.piece_of(state, &text, origin, 0)?;
                let rest = self.keep(rest);
                self.store(state, &cursor, rest, pointer_type.bits / 8)?;
                return self.piece_of(state, &text, origin, 0);
            }
        }
        let cursor = self.keep(call.arguments[0]);
        self.clobber(state, cursor);
        Ok(self.unknown(pointer_type).into())
    }

    fn piece_of(&mut self, state: &mut State, text: &Text, origin: Mark, least: i128) -> Step<Term> {
        let object = self.input_text(state, origin, None);
        let start = Target { object, lane: MAIN_LANE, offset: 0.into(), extent: Range::ALL };
        let length = self.text_length(state, &start)?;
        self.assume_at_most(state, &length, &text.length)?;
        state.facts.assume_at_most_zero(&mut self.space, &length.negated().offset(least))?;
        Ok(object.into())
    }

    pub(super) fn order(&mut self, state: &mut State, call: &LibraryCall) -> Linear {
        let texts = [call.arguments[0], call.arguments[1]];
        let origin =
            texts.iter().find_map(|text| self.input_in(state, &self.locate(state, text)?, &1.into()));
        let literal = texts.iter().find_map(|text| self.literal_at(state, &text.sum));
        if let (Some(origin), Some(literal @ (b".." | b"../"))) = (origin, literal) {
            self.vet_for(origin, literal);
        }
        // With a count, only one that covers a whole literal says anything of the other text.
        let (informs, prefix) = match (call.arguments.get(2).map(|count| count.sum.as_constant()), literal) {
            (None, _) => (true, false),
            (Some(Some(count)), Some(literal)) => {
                (count >= literal.len() as i128, count == literal.len() as i128)
            }
            _ => (false, true),
        };
        if let Some(count) = call.arguments.get(2).filter(|count| self.has_free(state, &count.sum)) {
            // Texts that agree for so many characters are that long, which isn't modelled.
            if call.behaviour.reads.is_empty() {
                return self.derive_opaque(&count.sum, Type::signed(16)).into();
            }
        }
        let role = if informs {
            Role::Order { left: self.keep(texts[0]), right: self.keep(texts[1]), prefix }
        } else {
            Role::Number
        };
        let control = if origin.is_some() && literal.is_some() { Control::Outcome } else { Control::Opaque };
        self.symbol(Range::new(-255, 255), role, control, origin.unwrap_or_default()).into()
    }
}
