//! Strings: where their terminators are.

use smallvec::SmallVec;
use weakspot_ir::Name;
use weakspot_values::{Linear, Range, Sym};

use super::state::{Cell, Contents, Text};
use super::{Fill, Machine, Mark, State, Step, Storage, Target, Value};

/// The length that a string with no known bound can have: past any buffer, and far from wrapping a sum.
pub(super) const LONGEST: i128 = 1 << 20;
const MOST_TEXTS: usize = 6;
/// How far memory is read byte by byte to find a terminator.
const SPELLED_OUT: i128 = 128;

impl<'p> Machine<'p> {
    /// The initial bytes of a global that lie at the target, as far as that global goes.
    fn initial_bytes(&self, fill: Fill, target: &Target) -> Option<&'p [u8]> {
        let Fill::Initial { global, shift } = fill else { return None };
        let offset = usize::try_from(target.offset.as_constant()? + i128::from(shift)).ok()?;
        Some(self.program.data(global)?.initial.as_ref()?.bytes.get(offset..).unwrap_or_default())
    }

    /// The byte at the target, if it is a constant and no cell hides it.
    fn filled_byte(&self, state: &State, target: &Target) -> Option<u8> {
        match self.fill_at(state, target, 1) {
            Fill::Byte(byte) => Some(byte),
            fill => self.initial_bytes(fill, target).map(|bytes| bytes.first().copied().unwrap_or(0)),
        }
    }

    /// The characters of a string that the program holds as a constant.
    pub fn literal(&self, state: &State, target: &Target) -> Option<&'p [u8]> {
        let fill = self.fill_at(state, target, 1);
        let text = self.initial_bytes(fill, target)?.split(|&byte| byte == 0).next()?;
        let whole = Range::new(target.offset.constant, target.offset.constant + text.len() as i128);
        let changed = |cell: &Cell| !cell.loaded && (cell.slope != 0 || whole.contains(cell.offset.into()));
        let intact = state.contents(target.object).is_none_or(|contents| !contents.cells.iter().any(changed));
        (intact && self.fill_at(state, target, text.len() as i128 + 1) == fill).then_some(text)
    }

    pub fn literal_at(&self, state: &State, pointer: &Linear) -> Option<&'p [u8]> {
        self.literal(state, &self.target(pointer)?)
    }

    /// The distance to the terminator of the known string that the target is in.
    fn known_length(&self, state: &State, target: &Target) -> Option<Linear> {
        let texts = state.contents(target.object)?.texts.iter().rev().filter(|text| text.lane == target.lane);
        let mut around = texts.filter(|text| {
            let from = self.sum(text.from);
            let started = match self.at_most(state, &from, &target.offset) {
                None => from.symbols().is_empty() && from.constant <= target.offset.constant,
                Some(started) => started,
            };
            // In another member of the struct, it's another string.
            started
                && self.range(state, &from).high >= target.extent.low
                && self.at_most(state, &target.offset, &self.sum(text.end)) != Some(false)
        });
        self.sum(around.next()?.end).minus(&target.offset)
    }

    /// The same, on the assumption that the program stays inside its strings.
    pub(super) fn remaining_text(&mut self, state: &mut State, target: &Target) -> Step<Option<Linear>> {
        let Some(length) = self.known_length(state, target) else { return Ok(None) };
        state.facts.assume_at_most_zero(&mut self.space, &length.negated())?;
        Ok(Some(length))
    }

    /// The same for a byte that is read, with nothing assumed. A loop may be looking for a terminator that
    /// nothing has measured yet.
    pub(super) fn distance_to_terminator(
        &mut self,
        state: &mut State,
        target: &Target,
    ) -> Step<Option<Linear>> {
        let known = self.known_length(state, target);
        if known.is_some() || !self.has_counter(&target.offset) && self.text_parameter(target).is_none() {
            return Ok(known);
        }
        let start =
            Target { offset: self.range(state, &target.offset).meet(target.extent).low.into(), ..*target };
        if self.terminator(state, &start).is_some() || self.text_parameter(&start).is_some() {
            self.text_length(state, &start)?;
        }
        Ok(self.known_length(state, target))
    }

    /// The length of the string at the source, if it ends within `size` bytes.
    pub(super) fn text_inside(&self, state: &State, source: &Target, size: &Linear) -> Option<Linear> {
        let literal = || Some(Linear::from(self.literal(state, source)?.len() as i128));
        let length = self.known_length(state, source).or_else(literal)?;
        (self.range(state, &length).low >= 0 && self.at_most(state, &length.offset(1), size)?)
            .then_some(length)
    }

    pub fn text_length(&mut self, state: &mut State, target: &Target) -> Step<Linear> {
        if let Some(length) = self.remaining_text(state, target)? {
            return Ok(length);
        } else if let Some(literal) = self.literal(state, target) {
            return Ok((literal.len() as i128).into());
        }
        let known = self.known_prefix(state, target);
        let rest = Target { offset: target.offset.offset(known.length), ..*target };
        let length = match self.remaining_text(state, &rest)? {
            _ if known.ended => known.length.into(),
            Some(length) => length.offset(known.length),
            None => self.new_length(state, &rest)?.offset(known.length),
        };
        self.set_text(state, target, &length);
        Ok(length)
    }

    /// The characters from the target on that are constants.
    fn known_prefix(&mut self, state: &State, target: &Target) -> Prefix {
        let start = self.cell_at(target, 1, Value::UNSET);
        let big_endian = self.routine().unit.big_endian;
        let cells = state.contents(target.object).map_or(&[][..], |contents| &contents.cells);
        let mut length = 0;
        loop {
            let at = start.offset.saturating_add(length as i64);
            let covering = |cell: &&Cell| {
                (cell.lane, cell.slope) == (start.lane, start.slope)
                    && (cell.offset..cell.end()).contains(&at)
            };
            let byte = match cells.iter().rfind(covering) {
                Some(cell) if cell.value == Value::UNSET => None,
                Some(cell) => {
                    let place = if big_endian { cell.end() - 1 - at } else { at - cell.offset };
                    self.sum(cell.value).as_constant().map(|number| (number >> (8 * place)) as u8)
                }
                None => self.filled_byte(state, &Target { offset: target.offset.offset(length), ..*target }),
            };
            match byte {
                Some(1..) if length < SPELLED_OUT => length += 1,
                _ => return Prefix { length, ended: byte == Some(0) },
            }
        }
    }

    /// A length that nothing has measured yet, no greater than the distance to the next known zero.
    fn new_length(&mut self, state: &mut State, target: &Target) -> Step<Linear> {
        let terminator = self.terminator(state, target);
        let last = terminator.unwrap_or((target.extent.high - 1).into());
        let room = self.subtract(&last, &target.offset);
        let origin = self.input_in(state, target, &room).or_else(|| self.presume_length(state, target));
        let length = Linear::from(self.number(Range::new(0, LONGEST), origin));
        let cut = state.contents(target.object).and_then(|contents| contents.cut);
        let uncut = cut.filter(|cut| self.sum(cut.0) == target.offset).map(|cut| self.sum(cut.1));
        for limit in uncut.into_iter().chain((self.range(state, &room).high >= 0).then_some(room)) {
            self.assume_at_most(state, &length, &limit)?;
        }
        Ok(length)
    }

    /// The cells beside the target that were set to `number`, or are bytes that were found to hold it.
    pub(super) fn cells_holding<'s>(
        &'s self,
        state: &'s State,
        target: &'s Target,
        number: i128,
    ) -> impl Iterator<Item = &'s Cell> {
        state.contents(target.object).into_iter().flat_map(|contents| &contents.cells).filter(move |cell| {
            cell.lane == target.lane
                && cell.value != Value::UNSET
                && (!cell.loaded || cell.size == 1)
                && self.range(state, &self.sum(cell.value)).single() == Some(number)
        })
    }

    /// The offset of the first zero known to follow the target.
    pub fn terminator(&self, state: &State, target: &Target) -> Option<Linear> {
        let contents = state.contents(target.object)?;
        let high = |sum: &Linear| self.range(state, sum).high;
        let stored = contents.cells.iter().filter(|cell| cell.lane == target.lane && !cell.loaded);
        let zeros = self
            .cells_holding(state, target, 0)
            .map(|cell| self.offset_of(cell))
            .filter(|at| self.at_most(state, &target.offset, at) != Some(false));
        // What was written over zeros ends where the writing did.
        let spans =
            contents.spans.iter().filter(|span| span.lane == target.lane && span.fill != Fill::Byte(0));
        let written = spans.map(|span| (i128::from(span.from), self.sum(span.to)));
        let written = written.chain(stored.map(|cell| {
            let at = self.offset_of(cell);
            (self.range(state, &at).low, at.offset(cell.size.into()))
        }));
        let mut end = target.offset;
        while let Some((_, to)) =
            written.clone().find(|(from, to)| *from <= high(&end) && high(to) > high(&end))
        {
            end = to;
        }
        let beyond = Target { offset: high(&end).into(), ..*target };
        let zero_follows = self.filled_byte(state, &beyond) == Some(0);
        let candidates = zeros.chain(zero_follows.then_some(end));
        candidates.filter(|at| self.range(state, at).low < target.extent.high).min_by_key(high)
    }

    pub(super) fn set_text(&mut self, state: &mut State, target: &Target, length: &Linear) {
        let end = self.add(&target.offset, length);
        let text = Text { lane: target.lane, from: self.keep(target.offset), end: self.keep(end) };
        let Contents { texts, terminated, .. } = self.contents_mut(state, target.object);
        *terminated = true;
        texts.retain(|old| old.lane != text.lane || self.sum(old.from) != target.offset);
        texts.push(text);
        if texts.len() > MOST_TEXTS {
            // Its terminator still limits it.
            let Text { lane, end, .. } = texts.remove(0);
            let zero = self.keep(0);
            let cell = self.cell_at(&Target { lane, offset: self.sum(end), ..*target }, 1, zero);
            self.add_cell(state, target.object, cell);
        }
    }

    /// A zero cuts the string that it lands in. Anything else, put over a terminator, leaves the end unknown.
    pub(super) fn store_in_text(
        &mut self,
        state: &mut State,
        target: &Target,
        stored: &Linear,
        size: u8,
    ) -> Step {
        let Some(contents) = state.contents(target.object).filter(|it| !it.texts.is_empty()) else {
            return Ok(());
        };
        let (at, is_zero) = (&target.offset, size <= 1 && stored.as_constant() == Some(0));
        let mut texts = SmallVec::new();
        for text in contents.texts.clone() {
            let (from, end) = (self.sum(text.from), self.sum(text.end));
            let apart = text.lane != target.lane
                || self.range(state, &from).high < target.extent.low
                || self.at_most(state, &at.offset(size.max(1).into()), &from) == Some(true)
                || self.at_most(state, at, &end) == Some(false);
            if apart {
                texts.push(text);
            } else if is_zero {
                let before_end = self.subtract(&at.offset(1), &end);
                if self.at_most(state, &from, at) != Some(true) {
                    texts.extend(
                        (from.symbols().is_empty() && self.at_most(state, at, &end) == Some(true))
                            .then(|| Text { end: self.keep(*at), ..text }),
                    );
                } else if self.at_most(state, at, &end) == Some(true) || self.decide(state, &before_end)? {
                    if self.at_most(state, &end, at) != Some(true) {
                        texts.push(Text { from: self.keep(at.offset(1)), ..text });
                    }
                    texts.push(Text { end: self.keep(*at), ..text });
                } else {
                    texts.push(text);
                }
            } else if self.at_most(state, &end, &at.offset(i128::from(size.max(1)) - 1)) != Some(true)
                && (size <= 1 || self.at_most(state, at, &from) != Some(true))
            {
                texts.push(text);
            }
        }
        self.contents_mut(state, target.object).texts = texts;
        Ok(())
    }

    /// Writes a terminated string, whose characters are untrusted if they have an `origin`.
    pub(super) fn write_text(
        &mut self,
        state: &mut State,
        target: &Target,
        length: &Linear,
        origin: Option<Mark>,
    ) {
        self.overwrite(state, target, &length.offset(1), Fill::from_origin(origin));
        self.set_text(state, target, length);
    }

    /// An untrusted string of any length, in a new object unless one is given.
    pub(super) fn input_text(&mut self, state: &mut State, origin: Mark, object: Option<Sym>) -> Sym {
        let object =
            object.unwrap_or_else(|| self.new_object(Storage::Borrowed, Name::default(), None, origin));
        let length = self.number(Range::new(0, LONGEST), Some(origin));
        let text = Text { lane: super::state::MAIN_LANE, from: self.keep(0), end: self.keep(length) };
        state.replace(
            object,
            Contents {
                fill: Fill::Input(origin),
                texts: [text].into_iter().collect(),
                ..Contents::default()
            },
        );
        object
    }

    /// A string that equals one of the program's own has its length, and is no longer untrusted.
    pub(super) fn learn_equal_texts(
        &mut self,
        state: &mut State,
        left: Value,
        right: Value,
        prefix: bool,
    ) -> Step {
        for (text, model) in [(left, right), (right, left)] {
            let (Some(text), model) = (self.locate(state, self.term(text)), self.sum(model)) else {
                continue;
            };
            if !prefix && self.text_parameter(&text).is_some() {
                self.text_length(state, &text)?;
            }
            let Some(length) = self.known_length(state, &text) else { continue };
            let literal = self.literal_at(state, &model).map(|literal| literal.len() as i128);
            let trusted =
                self.target(&model).is_none_or(|model| self.fill_at(state, &model, 1).input().is_none());
            match literal {
                Some(least) if prefix => {
                    state.facts.assume_at_most_zero(&mut self.space, &length.negated().offset(least))?
                }
                Some(exactly) => state.facts.assume_zero(&mut self.space, &length.offset(-exactly))?,
                None if !prefix && trusted => self.guard(state, &length),
                None => {}
            }
            if !prefix && trusted {
                self.add_span(state, &text, &length.offset(1), Fill::Unknown);
            }
        }
        Ok(())
    }
}

struct Prefix {
    length: i128,
    ended: bool,
}
