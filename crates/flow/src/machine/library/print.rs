//! `printf` and its kin: how long the text can get, and whether any of it is untrusted.

use weakspot_ir::{Operand, Type};
use weakspot_values::library::Arg;
use weakspot_values::{Linear, Range};

use super::directive::{Amount, Directive, directives};
use super::wide::WIDE;
use super::{Given, LibraryCall, Text};
use crate::machine::text::LONGEST;
use crate::machine::value::patterns;
use crate::machine::{Control, Language, Machine, Mark, Role, State, Step, Term};
use crate::rules::Event;

/// The text so far.
#[derive(Default)]
struct Printed {
    length: Linear,
    /// How many more characters there can be, by choice and by opaque values.
    free_extra: i128,
    opaque_extra: i128,
    number_origin: Option<Mark>,
    origin: Option<Mark>,
}

impl Machine<'_> {
    /// Returns the text, if anything is done with it.
    pub(super) fn print(&mut self, state: &mut State, call: &LibraryCall, format: Arg) -> Step<Option<Text>> {
        let wanted = call.behaviour.writes_text.is_some()
            || call.behaviour.command.is_some()
            || call.behaviour.allocates.is_some();
        let Some(literal) = &call.format else {
            let text = self.read_text(state, call, format.index())?;
            self.interpret(state, call, format.index(), &text, Language::Format);
            let length =
                if text.origin.is_some() { text.length } else { self.any_length(0, call.unit(), None) };
            return Ok(Some(Text { length, ..text }));
        };
        let mut values = call.values();
        let mut printed = Printed::default();
        for directive in directives(literal) {
            printed.length = printed.length.offset(directive.literal.len() as i128);
            let mut amount = |amount| match amount {
                Amount::Absent => None,
                Amount::Fixed(fixed) => Some(Linear::from(i128::from(fixed))),
                Amount::Star => Some(values.next().map_or(0.into(), |it| it.term.sum)),
            };
            let (width, precision) = (amount(directive.width), amount(directive.precision));
            let least = width.map_or(0, |width| self.range(state, &width).low.clamp(0, LONGEST));
            match directive.conversion {
                0 => {}
                b'%' => printed.length = printed.length.offset(1),
                b'm' => printed.opaque_extra += LONGEST,
                _ => match values.next() {
                    Some(Given { term: pointer, argument, site }) if directive.conversion == b's' => {
                        let operand = if site == self.site { argument.value } else { Operand::Const(0) };
                        self.observe(state, &Event::Passed { pointer: &pointer, operand, callee: call.name });
                        if wanted {
                            let unit = if directive.modifier == b"l" { WIDE } else { 1 };
                            self.print_text(state, &mut printed, &pointer, unit, least, precision)?;
                        }
                    }
                    Some(Given { term: value, .. }) if wanted => {
                        let digits = precision.and_then(|it| it.as_constant()).unwrap_or(0);
                        self.print_number(state, &mut printed, &directive, &value.sum, least.max(digits));
                    }
                    _ => printed.opaque_extra += LONGEST,
                },
            }
        }
        let mut length = printed.length;
        let free = if printed.number_origin.is_some() { Control::Input } else { Control::Outcome };
        for (extra, control) in [(printed.free_extra, free), (printed.opaque_extra, Control::Opaque)] {
            if wanted && extra > 0 {
                let more = self.symbol(
                    Range::new(0, extra),
                    Role::Number,
                    control,
                    printed.number_origin.unwrap_or_default(),
                );
                length = self.add(&length, &more.into());
            }
        }
        let length = self.in_bytes(&length, call.unit());
        Ok(wanted.then_some(Text { target: None, length, origin: printed.origin }))
    }

    fn print_text(
        &mut self,
        state: &mut State,
        printed: &mut Printed,
        pointer: &Term,
        unit: i128,
        least: i128,
        most: Option<Linear>,
    ) -> Step {
        let target = self.locate(state, pointer);
        let text = self.text_at(state, target, unit)?;
        let whole = self.in_characters(state, &text.length, unit)?;
        let mut length = most.map_or(Ok(whole), |most| self.minimum(state, &whole, &most))?;
        let range = self.range(state, &length);
        if range.high <= least {
            length = least.into();
        }
        printed.origin = printed.origin.or(text.origin);
        match printed.length.plus(&length).filter(|sum| sum.symbols().len() <= 3) {
            Some(sum) => printed.length = sum,
            None => printed.opaque_extra += range.high.clamp(0, LONGEST),
        }
        Ok(())
    }

    fn print_number(
        &self,
        state: &State,
        printed: &mut Printed,
        directive: &Directive,
        value: &Linear,
        least: i128,
    ) {
        let Some(radix) = directive.radix() else {
            printed.length = printed.length.offset(least.max(1));
            printed.opaque_extra += if directive.conversion == b'c' { 0 } else { LONGEST };
            return;
        };
        let bits = directive.bits(self.size_type().bits);
        let all = patterns(if directive.is_signed() { Type::signed(bits) } else { Type::unsigned(bits) });
        let range = Some(self.tight_range(state, value)).filter(|range| range.within(all)).unwrap_or(all);
        let sign = i128::from(directive.flags.iter().any(|flag| b"+ ".contains(flag)));
        let characters = |number: i128| {
            (i128::from(number.abs().max(1).ilog(radix)) + 1 + sign.max((number < 0).into())).max(least)
        };
        let fewest = characters(0.clamp(range.low, range.high));
        let extra = characters(range.low).max(characters(range.high)) - fewest;
        printed.length = printed.length.offset(fewest);
        if self.all_free(state, value) && self.reach(state, value) >= Some(range.high) {
            printed.free_extra += extra;
            printed.number_origin = printed.number_origin.or(self.input_origin(value));
        } else {
            printed.opaque_extra += extra;
        }
    }
}
