//! Library functions that write to a buffer.

use weakspot_values::library::{Returns, Writes, WritesText, Written};
use weakspot_values::{Linear, Range};

use super::{Done, Failure, LibraryCall, Purpose, Text};
use crate::machine::text::LONGEST;
use crate::machine::{Access, Fill, Machine, State, Step, Target, Term};

impl Machine<'_> {
    pub(super) fn write_effects(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        printed: Option<Text>,
        done: &mut Done,
    ) -> Step {
        if let Some(copies) = call.behaviour.copies {
            let size = self.extent(state, call, copies.extent(), Purpose::Transfer)?.unwrap_or(1.into());
            self.copy_operands(
                state,
                call.operand(copies.to),
                call.operand(copies.from),
                size,
                Some(call.name),
            )?;
            (done.buffer, done.size) = (call.term(copies.to), Some(size.sum));
        }
        if let Some(writes) = call.behaviour.writes {
            done.buffer = call.term(writes.to);
            self.write_bytes(state, call, writes, done)?;
        }
        if let Some(writes) = call.behaviour.writes_text {
            done.buffer = call.term(writes.to);
            let text = match (writes.from, printed) {
                (Some(from), _) => self.read_text(state, call, from.index())?,
                (None, Some(printed)) => printed,
                (None, None) => self.text_at(state, None, call.unit())?,
            };
            self.put_text(state, call, writes, &text, done)?;
        }
        Ok(())
    }

    fn write_bytes(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        writes: Writes,
        done: &mut Done,
    ) -> Step {
        let stated = self.extent(state, call, writes.extent(), Purpose::Transfer)?;
        if call.behaviour.returns == Returns::BufferOrNull {
            self.fail_with_null(state, call, Failure::Happens);
        }
        let origin =
            matches!(writes.data, Written::Input | Written::InputText).then(|| self.receive(state, call));
        let size = stated.unwrap_or_else(|| self.number(Range::new(1, LONGEST), origin).into());
        let operand = call.operand(writes.to);
        let target = self.access(state, Access::write(done.buffer, operand, size).via(Some(call.name)))?;
        done.size = Some(size.sum);
        if matches!(writes.data, Written::Text | Written::InputText) {
            // A line has at least its newline, where there is room for one.
            let least = i128::from(
                call.behaviour.returns == Returns::BufferOrNull && self.range(state, &size.sum).low != 1,
            );
            let length = self.any_length(least, call.unit(), origin);
            self.assume_at_most(state, &length.offset(call.unit()), &size.sum)?;
            if let Some(target) = target {
                self.overwrite(state, &target, &size.sum, Fill::Unknown);
                self.write_text(state, &target, &length, origin);
            }
            return Ok(());
        }
        let fill = match (writes.value, writes.data) {
            (Some(value), _) => self.fill_of(state, call.operand(value)),
            (None, Written::Zeros) => Fill::Byte(0),
            (None, _) => Fill::from_origin(origin),
        };
        let mut written = size.sum;
        if let Some(asked) = self.asked_for(state, call, writes, &size.sum)? {
            let least = if call.behaviour.returns == Returns::Count { -1 } else { 0 };
            let moved = self.count_up_to(state, least, &asked, origin)?;
            // In a cleared buffer, it matters that the zeros go on from where the data ends.
            if asked == size.sum
                && target.is_some_and(|target| self.fill_at(state, &target, 1) == Fill::Byte(0))
            {
                written = moved;
            }
            done.moved = Some(moved);
        }
        target.iter().for_each(|target| self.overwrite(state, target, &written, fill));
        Ok(())
    }

    /// The most that the function's result can count.
    fn asked_for(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        writes: Writes,
        size: &Linear,
    ) -> Step<Option<Linear>> {
        Ok(match (call.behaviour.returns, writes.extent().and_then(|extent| extent.count)) {
            (Returns::Items, Some(count)) => Some(self.read_size(state, call.term(count))?.sum),
            (Returns::Items | Returns::Count, _) => Some(*size),
            _ => None,
        })
    }

    fn put_text(
        &mut self,
        state: &mut State,
        call: &LibraryCall,
        writes: WritesText,
        text: &Text,
        done: &mut Done,
    ) -> Step {
        let unit = call.unit();
        let mut limit = |argument: Option<_>| {
            let characters =
                argument.map(|it| self.size_argument(state, call, it, Purpose::Transfer)).transpose()?;
            Ok(characters.map(|it| Term { sum: self.in_bytes(&it.sum, unit), ..it }))
        };
        let (size, count) = (limit(writes.size)?, limit(writes.count)?);
        let (pointer, operand) = (done.buffer, call.operand(writes.to));
        let kept =
            if writes.append { self.read_text(state, call, writes.to.index())?.length } else { 0.into() };
        let full_length = self.add(&kept, &text.length);
        done.full_length = Some(full_length);
        let end = Term { sum: self.add(&pointer.sum, &kept), ..pointer };
        let write = |pointer, size| Access::write(pointer, operand, size).via(Some(call.name));

        if let Some(count) = count.filter(|_| !writes.append) {
            let terminated = self.at_most(state, &text.length.offset(unit), &count.sum) == Some(true);
            let copied = self.minimum(state, &text.length, &count.sum)?;
            if let Some(target) = self.access(state, write(pointer, count))? {
                self.put_padded(state, &target, &count.sum, text, terminated.then_some(copied));
            }
            return Ok(());
        }
        let room = match (size, count) {
            (Some(size), _) if self.range(state, &size.sum).high <= 0 => return Ok(()),
            (Some(size), _) => Some(self.subtract(&size.sum.offset(-unit), &kept)),
            (None, count) => count.map(|count| count.sum),
        };
        let added = room.map_or(Ok(text.length), |room| self.minimum(state, &text.length, &room))?;
        let note = size.or(count).map(|limit| limit.note).unwrap_or_default();
        let written = Term { sum: added.offset(unit), window: 0, note };
        if let Some(target) = self.access(state, write(end, written))? {
            let is_whole = !writes.append && added == text.length;
            match text.target.filter(|source| is_whole && self.literal(state, source).is_some()) {
                // A copy of a constant is still that constant.
                Some(source) => self.copy(state, &target, &source, &written.sum),
                None => self.overwrite(state, &target, &written.sum, Fill::from_origin(text.origin)),
            }
            let (start, length) =
                (Target { offset: self.subtract(&target.offset, &kept), ..target }, self.add(&kept, &added));
            self.set_text(state, &start, &length);
        }
        done.size = Some(self.add(&kept, &added));
        Ok(())
    }

    /// As `strncpy` does: the text, then zeros, and no terminator if it doesn't fit.
    fn put_padded(
        &mut self,
        state: &mut State,
        target: &Target,
        count: &Linear,
        text: &Text,
        length: Option<Linear>,
    ) {
        self.overwrite(state, target, count, Fill::from_origin(text.origin));
        if let Some(length) = length {
            self.set_text(state, target, &length);
        } else {
            let (from, limit) = (self.keep(target.offset), self.keep(text.length));
            self.contents_mut(state, target.object).cut = Some((from, limit));
        }
    }

    /// A number from `least` to `most`.
    pub(in crate::machine) fn count_up_to(
        &mut self,
        state: &mut State,
        least: i128,
        most: &Linear,
        origin: Option<crate::machine::Mark>,
    ) -> Step<Linear> {
        let high = self.range(state, most).high.clamp(least, i32::MAX.into());
        let count = Linear::from(self.number(Range::new(least, high), origin));
        self.assume_at_most(state, &count, most)?;
        Ok(count)
    }
}
