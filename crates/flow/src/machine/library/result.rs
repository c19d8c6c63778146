//! What a library function returns.

use weakspot_ir::{Kind, Type};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Range};

use super::{Done, Failure, LibraryCall};
use crate::machine::text::LONGEST;
use crate::machine::value::{ADDRESSES, patterns};
use crate::machine::{Control, Derivation, Language, Machine, Role, State, Step, Term, Value};

impl Machine<'_> {
    pub(super) fn result(&mut self, state: &mut State, call: &LibraryCall, done: &Done) -> Step<Term> {
        let ty = call.call.returns;
        let first = call.arguments.first().copied().unwrap_or_default();
        let reads_text = !call.arguments.is_empty();
        let sum: Linear = match call.behaviour.returns {
            Returns::Buffer | Returns::BufferOrNull => return Ok(done.buffer),
            Returns::End => {
                return Ok(Term {
                    sum: self.add(&done.buffer.sum, &done.size.unwrap_or_default()),
                    ..done.buffer
                });
            }
            _ if done.moved.is_some() => done.moved.unwrap_or_default(),
            Returns::Count | Returns::Items if done.size.is_some() => {
                let least = if call.behaviour.returns == Returns::Count { -1 } else { 0 };
                self.count_up_to(state, least, &done.size.unwrap_or_default(), None)?
            }
            Returns::FullLength if done.full_length.is_some() => done.full_length.unwrap_or_default(),
            Returns::Length if reads_text => {
                let length = self.read_text(state, call, 0)?.length;
                let length = self.in_characters(state, &length, call.unit())?;
                call.arguments.get(1).map_or(Ok(length), |most| self.minimum(state, &length, &most.sum))?
            }
            Returns::SpanOf | Returns::SpanUntil if call.arguments.len() > 1 => self.span(state, call)?,
            Returns::Position if call.arguments.len() > 1 => return self.position(state, call, done.size),
            Returns::Token if reads_text => return self.token(state, call),
            Returns::Field if reads_text => return self.next_field(state, call),
            Returns::Order if call.arguments.len() > 1 => self.order(state, call),
            Returns::Number if reads_text => self.parse_number(state, call)?,
            Returns::Class => {
                let role =
                    Role::Derived { how: Derivation::Class, left: self.keep(first), right: Value::UNSET };
                let control =
                    if self.has_free(state, &first.sum) { Control::Outcome } else { Control::Opaque };
                self.symbol(Range::unsigned(16), role, control, state.trail).into()
            }
            Returns::Permuted if let Some(constant) = self.unpermuted(&first.sum) => constant,
            Returns::Permuted => {
                let given = self.range(state, &first.sum);
                let widths = [
                    Range::new(-128, 255),
                    Range::new(-(1 << 15), 0xFFFF),
                    Range::new(-(1 << 31), 0xFFFF_FFFF),
                ];
                let width =
                    widths.into_iter().find(|&width| given.within(width)).unwrap_or(Range::unsigned(64));
                let high =
                    if ty.bits >= 16 { width.high.min(Range::unsigned(ty.bits).high) } else { width.high };
                self.derive(state, Derivation::Permutation, &first.sum, &0.into(), Range::new(0, high))?
            }
            Returns::Absolute => {
                let number = self
                    .read_as(
                        state,
                        first,
                        Type::signed(call.call.arguments.first().map_or(0, |it| it.ty.bits)),
                    )?
                    .sum;
                if self.decide(state, &number.negated())? { number } else { number.negated() }
            }
            Returns::Nullable => self
                .symbol(Range::new(0, ADDRESSES.high), Role::Pointer, Control::Outcome, state.trail)
                .into(),
            Returns::Random => {
                self.symbol(Range::unsigned(31), Role::Number, Control::Outcome, state.trail).into()
            }
            Returns::InputByte => {
                let origin = self.receive(state, call);
                let role = Role::Byte { remaining: None, scanned: self.rehearsal.is_some() };
                self.symbol(Range::new(-1, 255), role, Control::Input, origin).into()
            }
            Returns::Input => {
                let origin = self.receive(state, call);
                self.number(if ty.bits == 0 { Range::unsigned(8) } else { patterns(ty) }, Some(origin)).into()
            }
            Returns::InputText | Returns::InputTextOrNull => return Ok(self.fetch_text(state, call)),
            _ if call.behaviour.format.is_some() => self.opaque(Range::new(-1, LONGEST)).into(),
            _ => self.unknown(ty).into(),
        };
        Ok(sum.into())
    }

    /// The constant whose bytes were swapped to make the sum, as in `htons(24)`.
    pub(in crate::machine) fn unpermuted(&self, sum: &Linear) -> Option<Linear> {
        let Role::Derived { how: Derivation::Permutation, left, .. } = *self.role(sum.as_symbol()?) else {
            return None;
        };
        Some(self.sum(left)).filter(|it| it.symbols().is_empty())
    }

    fn fetch_text(&mut self, state: &mut State, call: &LibraryCall) -> Term {
        // Asked again for the same name, a getter gives the same text.
        let name = call.arguments.last().and_then(|name| self.literal_at(state, &name.sum));
        let key = name.filter(|_| call.arguments.len() == 1).map(|name| (call.name, name));
        let known = key.and_then(|key| self.fetched.get(&key)).copied();
        if let Some(text) = known.filter(|&text| state.contents(text).is_some()) {
            return text.into();
        }
        if call.behaviour.returns == Returns::InputTextOrNull {
            self.fail_with_null(state, call, Failure::Happens);
        }
        let origin = self.receive(state, call);
        let text = self.input_text(state, origin, known);
        self.fetched.extend(key.map(|key| (key, text)));
        text.into()
    }

    fn parse_number(&mut self, state: &mut State, call: &LibraryCall) -> Step<Linear> {
        let text = self.read_text(state, call, 0)?;
        if let Some(end) = call.arguments.get(1).and_then(|end| self.locate(state, end)) {
            let digits = self.count_up_to(state, 0, &text.length, text.origin)?;
            let past = Term { sum: self.add(&call.arguments[0].sum, &digits), ..call.arguments[0] };
            let past = self.keep(past);
            self.store(state, &end, past, self.size_type().bits / 8)?;
        }
        let ty = match call.call.returns {
            Type { bits: 0, .. } => Type::signed(32),
            Type { bits, kind: Kind::Unknown } => {
                Type::signed(if call.behaviour.arity == 1 { bits.min(32) } else { bits })
            }
            known => known,
        };
        let (Some(origin), Some(target)) = (text.origin, text.target) else {
            return Ok(self.unknown(ty).into());
        };
        let mut range = patterns(ty);
        if let Ok(digits @ 0..10) = u32::try_from(self.range(state, &text.length).high) {
            range = range.meet(Range::new(-(10i128.pow(digits) / 10), 10i128.pow(digits) - 1));
        }
        if self.is_vetted(origin, Language::Shell) {
            range.low = 0;
        }
        // The same text spells the same number.
        let key = (target.object, text.length, call.name);
        let number = self
            .members
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.symbol(patterns(ty), Role::Named, Control::Input, origin));
        self.members.insert(key, number);
        state.facts.assume_within(&mut self.space, &number.into(), range)?;
        Ok(number.into())
    }
}
