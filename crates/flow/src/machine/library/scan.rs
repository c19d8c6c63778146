//! `scanf` and its kin.

use weakspot_ir::Type;
use weakspot_values::library::Scans;
use weakspot_values::{Linear, Range};

use super::LibraryCall;
use super::directive::{Amount, Directive, directives};
use super::wide::WIDE;
use crate::machine::text::LONGEST;
use crate::machine::value::patterns;
use crate::machine::{Access, Fill, Machine, Mark, State, Step};

/// The text being parsed.
struct Source {
    origin: Option<Mark>,
    /// At most this much of it is left.
    left: Option<Linear>,
}

impl Machine<'_> {
    /// Returns the number of fields that were parsed.
    pub(super) fn scan(&mut self, state: &mut State, call: &LibraryCall, scans: Scans) -> Step<Linear> {
        let mut source = match scans.from {
            Some(from) => {
                let text = self.read_text(state, call, from.index())?;
                Source {
                    origin: text.origin,
                    left: Some(self.in_characters(state, &text.length, call.unit())?),
                }
            }
            None => Source { origin: Some(self.receive(state, call)), left: None },
        };
        let mut positions = call.behaviour.arity..call.arguments.len();
        let fields = positions.len() as i128;
        let mut matched_fields = 0;
        for directive in call.format.as_deref().into_iter().flat_map(directives) {
            let matched = directive.literal.iter().filter(|byte| !byte.is_ascii_whitespace()).count();
            source.left = source.left.map(|left| left.offset(-(matched as i128)));
            if directive.conversion == b'm' {
                break;
            } else if directive.width != Amount::Star && !matches!(directive.conversion, 0 | b'%') {
                let Some(position) = positions.next() else { break };
                if source.origin.is_some() && directive.conversion != b'n' {
                    self.stop_before(state, call, position, matched_fields);
                }
                self.scan_field(state, call, position, &directive, &source)?;
                matched_fields += i128::from(directive.conversion != b'n');
            }
            source.left = source.left.map(|left| left.offset(-i128::from(directive.conversion != b'n')));
        }
        for position in positions {
            let pointer = self.keep(call.arguments[position]);
            self.clobber(state, pointer);
        }
        Ok(self.number(Range::new(-1, fields), source.origin).into())
    }

    /// Splits off a path on which the text stops matching here, if that leaves something unset.
    fn stop_before(&mut self, state: &mut State, call: &LibraryCall, position: usize, matched: i128) {
        if call.call.to.is_some() && self.unset_since(state, &call.arguments[position].sum).is_some() {
            self.split_off(state, call, matched);
        }
    }

    fn scan_field(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        position: usize,
        directive: &Directive,
        source: &Source,
    ) -> Step {
        let width = if let Amount::Fixed(width) = directive.width { Some(i128::from(width)) } else { None };
        let (pointer, operand) = (call.arguments[position], call.call.arguments[position].value);
        let write = |size: Linear| Access::write(pointer, operand, size.into()).via(Some(call.name));
        if let Some(radix) = directive.radix() {
            let bits = directive.bits(self.size_type().bits);
            let mut range =
                patterns(if directive.is_signed() { Type::signed(bits) } else { Type::unsigned(bits) });
            if let Some(limit) = width.and_then(|digits| radix.checked_pow(digits as u32)) {
                range = range.meet(Range::new(-(limit / radix), limit - 1));
            }
            let number = self.number(range, source.origin);
            let (target, value) =
                (self.access(state, write(i128::from(bits / 8).into()))?, self.keep(number));
            return target.map_or(Ok(()), |target| self.store(state, &target, value, bits / 8));
        }
        match directive.conversion {
            b's' | b'[' => {
                let length =
                    Linear::from(self.number(Range::new(0, width.unwrap_or(LONGEST)), source.origin));
                if let Some(left) = source.left.filter(|left| self.range(state, left).high >= 0) {
                    self.assume_at_most(state, &length, &left)?;
                }
                let allow_list = directive.set.first().is_some_and(|&first| first != b'^');
                let unit = if directive.modifier == b"l" { WIDE } else { 1 };
                let length = self.in_bytes(&length, unit);
                if let Some(target) = self.access(state, write(length.offset(unit)))? {
                    self.write_text(state, &target, &length, source.origin.filter(|_| !allow_list));
                }
            }
            b'c' => {
                self.fill_operand(
                    state,
                    operand,
                    width.unwrap_or(1).into(),
                    Fill::from_origin(source.origin),
                    Some(call.name),
                )?;
            }
            _ => {
                let size = if matches!(directive.modifier, b"l" | b"L") { 8 } else { 4 };
                if let Some(target) = self.access(state, write(1.into()))? {
                    self.overwrite(state, &target, &size.into(), Fill::Unknown);
                }
            }
        }
        Ok(())
    }
}
