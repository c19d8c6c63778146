//! Strings of `wchar_t`. Their lengths are kept in bytes, as any string's are.

use weakspot_values::{Linear, Range};

use crate::machine::text::LONGEST;
use crate::machine::{Fill, Machine, Mark, State, Step, Target};

/// The bytes in a wide character.
pub(super) const WIDE: i128 = 4;
const LONGEST_LITERAL: i128 = 256;

impl Machine<'_> {
    /// The low byte of each character of a constant string.
    pub(super) fn wide_literal(&self, state: &State, target: &Target) -> Option<Vec<u8>> {
        let low_byte = if self.routine().unit.big_endian { WIDE - 1 } else { 0 };
        let mut characters = Vec::new();
        for index in 0..LONGEST_LITERAL {
            let at = Target { offset: target.offset.offset(index * WIDE + low_byte), ..*target };
            match self.literal(state, &at)?.first() {
                Some(&character) => characters.push(character),
                None => return Some(characters),
            }
        }
        None
    }

    pub(super) fn wide_length(&mut self, state: &mut State, target: &Target) -> Step<Linear> {
        let is_whole =
            |length: &Linear| length.modulo_terms(WIDE).as_constant().is_some_and(|it| it % WIDE == 0);
        if let Some(length) = self.remaining_text(state, target)?.filter(is_whole) {
            return Ok(length);
        } else if let Some(literal) = self.wide_literal(state, target) {
            return Ok((literal.len() as i128 * WIDE).into());
        }
        let last = self.terminator(state, target);
        let room = self.subtract(&last.unwrap_or((target.extent.high - WIDE).into()), &target.offset);
        let is_filled = |size| size == 0 || matches!(self.fill_at(state, target, size), Fill::Byte(1..));
        let length = if last.is_some() && room.as_constant().is_some_and(is_filled) {
            room
        } else {
            let length = self.any_length(0, WIDE, self.input_in(state, target, &room));
            if self.range(state, &room).high >= 0 {
                self.assume_at_most(state, &length, &room)?;
            }
            length
        };
        self.set_text(state, target, &length);
        Ok(length)
    }

    /// The bytes in a string of at least `least` characters, each of `unit` bytes.
    pub(super) fn any_length(&mut self, least: i128, unit: i128, origin: Option<Mark>) -> Linear {
        let characters = self.number(Range::new(least, LONGEST), origin);
        self.in_bytes(&characters.into(), unit)
    }

    pub(super) fn in_bytes(&mut self, characters: &Linear, unit: i128) -> Linear {
        if unit == 1 { *characters } else { self.or_opaque(characters.scaled(unit)) }
    }

    pub(super) fn in_characters(&mut self, state: &mut State, bytes: &Linear, unit: i128) -> Step<Linear> {
        if unit == 1 { Ok(*bytes) } else { self.floor_divide(state, bytes, unit) }
    }
}
