//! Whole regions of memory: what fills them, and overwriting or copying them.

use smallvec::SmallVec;
use weakspot_ir::{Name, Operand, Type};
use weakspot_values::{Linear, Range, Sym};

use super::memory::clamp;
use super::state::{Cell, MAIN_LANE, Span};
use super::{Access, Fill, Machine, Mark, Role, State, Step, Storage, Target, Term, Value};

const MOST_SPANS: usize = 8;
/// Input of opaque length is taken to cover this many bytes, and not the members that follow it.
const LIKELY_LENGTH: i128 = 64;

impl Machine<'_> {
    fn parent_lane(&self, lane: Sym) -> Option<Sym> {
        match *self.role(lane) {
            Role::Member { parent } => Some(parent),
            _ => None,
        }
    }

    pub(super) fn is_inside(&self, lane: Sym, outer: Sym) -> bool {
        std::iter::successors(self.parent_lane(lane), |&lane| self.parent_lane(lane))
            .any(|lane| lane == outer)
    }

    /// What `size` bytes at the target hold, leaving cells aside.
    pub fn fill_at(&self, state: &State, target: &Target, size: i128) -> Fill {
        let contents = state.contents(target.object);
        let offsets = self.range(state, &target.offset).meet(target.extent);
        let (low, high) = (offsets.low, offsets.high + size);
        let mut partly = false;
        for span in
            contents.iter().flat_map(|it| it.spans.iter().rev()).filter(|span| span.lane == target.lane)
        {
            let (from, to) = (i128::from(span.from), self.sum(span.to));
            let ends = self.range(state, &to);
            if high <= from || ends.high <= low {
                continue;
            }
            match span.fill {
                Fill::Input(_) if !self.all_free(state, &to) && low >= ends.low.max(from + LIKELY_LENGTH) => {
                    partly = true
                }
                Fill::Input(_) if from <= low || from < high - size => return span.fill,
                _ if from <= low && high <= ends.low && !partly => return span.fill,
                _ if from <= low => return Fill::Unknown,
                _ => partly = true,
            }
        }
        let under = match self.parent_lane(target.lane) {
            None => contents.map_or_else(|| self.first_fill(state, target.object), |contents| contents.fill),
            Some(lane) => match self.fill_at(
                state,
                &Target { lane, offset: 0.into(), extent: Range::ALL, ..*target },
                1,
            ) {
                Fill::Byte(0) if lane == MAIN_LANE && !self.is_cleared_whole(state, target.object) => {
                    Fill::Unknown
                }
                fill @ (Fill::Byte(0) | Fill::Input(_)) => fill,
                _ => Fill::Unknown,
            },
        };
        if partly && under.input().is_none() { Fill::Unknown } else { under }
    }

    /// Zeros at the start may be only the first member's, and say nothing of members whose place is unknown.
    fn is_cleared_whole(&self, state: &State, object: Sym) -> bool {
        let mut spans = state.contents(object).into_iter().flat_map(|contents| contents.spans.iter().rev());
        let cleared = spans.find(|span| span.lane == MAIN_LANE && span.fill == Fill::Byte(0));
        cleared.is_none_or(|span| match self.size_of(state, object) {
            Some(size) => size == self.sum(span.to),
            None => self.storage(object) == Some(Storage::Stack),
        })
    }

    /// Where any untrusted bytes among `size` at the target came from.
    pub fn input_in(&self, state: &State, target: &Target, size: &Linear) -> Option<Mark> {
        let contents = state.contents(target.object)?;
        let end = target.offset.plus(size)?;
        let (low, high) =
            (self.range(state, &target.offset).low, self.range(state, &end).high.min(target.extent.high));
        let cells =
            contents.cells.iter().filter(|cell| !cell.loaded && cell.lane == target.lane && cell.size == 1);
        let mut inside = cells.filter(|cell| cell.slope != 0 || (low..high).contains(&cell.offset.into()));
        let free = |sum: Linear| self.input_origin(&sum).filter(|_| self.all_free(state, &sum));
        if let Some(origin) = inside.find_map(|cell| free(self.sum(cell.value))) {
            return Some(origin);
        }
        for span in contents.spans.iter().rev().filter(|span| span.lane == target.lane) {
            let (from, to) = (i128::from(span.from), self.sum(span.to));
            if let Fill::Input(origin) = span.fill {
                if from < high && low < self.range(state, &to).high {
                    return Some(origin);
                }
            } else if from <= low && self.at_most(state, &end, &to) == Some(true) {
                return None;
            }
        }
        self.fill_at(state, target, 1)
            .input()
            .or(contents.fill.input().filter(|_| target.lane == MAIN_LANE))
            .filter(|_| low < high)
    }

    pub(super) fn add_span(&mut self, state: &mut State, target: &Target, size: &Linear, fill: Fill) {
        let offsets = self.range(state, &target.offset).meet(target.extent);
        // Where the start varies, only untrusted data is worth knowing of.
        let fill = if offsets.single().is_none() { Fill::from_origin(fill.input()) } else { fill };
        let mut to = self.add(&target.offset, size);
        if self.range(state, &to).high > target.extent.high
            && (fill == Fill::Unknown || self.range(state, &to).low > target.extent.high)
        {
            to = target.extent.high.into();
        }
        let from = clamp(offsets.low);
        let surely = if offsets.single().is_some() || fill == Fill::Unknown {
            self.range(state, &to).low
        } else {
            from.into()
        };
        let hidden = |span: &Span| {
            let end = self.sum(span.to);
            span.lane == target.lane
                && span.from >= from
                && (end == to || self.range(state, &end).high <= surely)
        };
        let mut spans: SmallVec<[Span; 2]> = state
            .contents(target.object)
            .iter()
            .flat_map(|it| &it.spans)
            .filter(|span| !hidden(span))
            .copied()
            .collect();
        spans.push(Span { lane: target.lane, from, to: self.keep(to), fill });
        self.note_written(state, target, fill.input());
        let contents = self.contents_mut(state, target.object);
        if spans.len() > MOST_SPANS {
            spans.remove(0);
            contents.fill = Fill::Unknown;
        }
        contents.spans = spans;
        contents.terminated |= fill == Fill::Byte(0);
    }

    /// Replaces `size` bytes with `fill`.
    pub(super) fn overwrite(&mut self, state: &mut State, target: &Target, size: &Linear, fill: Fill) {
        let end = self.add(&target.offset, size);
        let reach = Range::new(self.range(state, &target.offset).low, self.range(state, &end).high)
            .meet(target.extent);
        if let Some(old) = state.contents(target.object) {
            let nested = |lane| reach.low <= 0 && self.is_inside(lane, target.lane);
            let touches = |from: &Linear, to: &Linear| {
                self.range(state, to).high > reach.low
                    && self.range(state, from).low < reach.high
                    && self.at_most(state, to, &target.offset) != Some(true)
                    && self.at_most(state, &end, from) != Some(true)
            };
            let mut contents = old.clone();
            let mut lost = SmallVec::<[Cell; 4]>::new();
            contents.cells.retain(|cell| {
                let from = self.offset_of(cell);
                let gone = nested(cell.lane)
                    || cell.lane == target.lane && touches(&from, &from.offset(cell.size.max(1).into()));
                lost.extend(gone.then_some(*cell));
                !gone
            });
            contents.texts.retain(|text| {
                !(nested(text.lane)
                    || text.lane == target.lane
                        && touches(&self.sum(text.from), &self.sum(text.end).offset(1)))
            });
            contents.spans.retain(|span| !nested(span.lane));
            contents.cut.take_if(|cut| touches(&self.sum(cut.0), &self.sum(cut.0).offset(1)));
            state.replace(target.object, contents);
            for cell in lost {
                self.escape(state, cell.value);
                // What it held beyond the write's edges is unknown, not what was there before.
                let straddles = cell.slope == 0
                    && (i128::from(cell.offset) < reach.low || i128::from(cell.end()) > reach.high);
                if straddles && cell.lane == target.lane {
                    let under = Target { offset: self.offset_of(&cell), ..*target };
                    self.add_span(state, &under, &i128::from(cell.size).into(), Fill::Unknown);
                }
            }
        }
        self.add_span(state, target, size, fill);
    }

    pub(super) fn fill_of(&mut self, state: &mut State, value: Operand) -> Fill {
        let value = self.evaluate(state, value);
        self.range(state, &value.sum).single().map_or(Fill::Unknown, |byte| Fill::Byte(byte as u8))
    }

    pub(super) fn fill_operand(
        &mut self,
        state: &mut State,
        to: Operand,
        size: Term,
        fill: Fill,
        via: Option<Name>,
    ) -> Step<Option<Target>> {
        let pointer = self.consume(state, to);
        let target = self.access(state, Access::write(pointer, to, size).via(via))?;
        target.iter().for_each(|target| {
            self.overwrite(state, &target.widened(self.range(state, &size.sum)), &size.sum, fill)
        });
        Ok(target)
    }

    pub(super) fn copy_operands(
        &mut self,
        state: &mut State,
        to: Operand,
        from: Operand,
        size: Term,
        via: Option<Name>,
    ) -> Step {
        let (destination, source) = (self.consume(state, to), self.consume(state, from));
        let target = self.access(state, Access::write(destination, to, size).via(via))?;
        let source = self.access(state, Access::read(source, from, size).via(via))?;
        if let (Some(target), Some(source), Some(bytes @ (2 | 4 | 8))) =
            (target, source, size.sum.as_constant())
            && via.is_some()
            && self.size_of(state, target.object) == Some(size.sum)
            && self.fill_at(state, &source, bytes).input().is_some()
        {
            // It reads a number, which is the same when it is read again.
            self.load(state, &source, Type::word(8 * bytes as u8))?;
        }
        match (target.map(|it| it.widened(self.range(state, &size.sum))), source) {
            (Some(target), Some(source)) => self.copy(state, &target, &source, &size.sum),
            (Some(target), None) => self.overwrite(state, &target, &size.sum, Fill::Unknown),
            (None, Some(source)) => self.escape_sum(state, &source.object.into()),
            (None, None) => {}
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, state: &mut State, target: &Target, source: &Target, size: &Linear) {
        let sizes = self.range(state, size);
        let (first, origin) =
            (self.fill_at(state, source, sizes.high.max(1)), self.input_in(state, source, size));
        let text = self.text_inside(state, source, size);
        let start = self.cell_at(source, 0, Value::UNSET);
        let held = state.contents(source.object).cloned().unwrap_or_default();
        let (mut cells, mut all_moved) = (SmallVec::<[Cell; 4]>::new(), true);
        for cell in &held.cells {
            let within = i128::from(cell.end()) - i128::from(start.offset);
            if (cell.lane, cell.slope) != (start.lane, start.slope) {
                all_moved &= cell.loaded;
            } else if cell.offset >= start.offset
                && within <= if cell.loaded { sizes.high } else { sizes.low }
            {
                cells.push(Cell { offset: cell.offset - start.offset, ..*cell });
            } else if cell.end() > start.offset && within - i128::from(cell.size) < sizes.high {
                all_moved = false;
            }
        }
        if !all_moved {
            self.escape_sum(state, &source.object.into());
        }
        let fill = match (first, target.offset.as_constant(), source.offset.as_constant()) {
            (Fill::Initial { global, shift }, Some(to), Some(from)) if all_moved => {
                Fill::Initial { global, shift: shift.saturating_add(clamp(from - to)) }
            }
            (Fill::Byte(_) | Fill::Undefined(_), ..) if all_moved => first,
            // A struct with one untrusted member isn't untrusted throughout.
            (Fill::Input(_), ..) => first,
            _ => Fill::from_origin(origin.filter(|_| sizes.single().is_none() || text.is_some())),
        };
        self.overwrite(state, target, size, fill);
        if let (None, Some(from), Some(size)) = (fill.input(), source.offset.as_constant(), sizes.single()) {
            for span in
                held.spans.iter().filter(|span| span.lane == source.lane && span.fill.input().is_some())
            {
                let part = Range::new(span.from.into(), self.range(state, &self.sum(span.to)).high)
                    .meet(Range::new(from, from + size));
                if part.low < part.high {
                    let moved = Target { offset: target.offset.offset(part.low - from), ..*target };
                    self.add_span(state, &moved, &(part.high - part.low).into(), span.fill);
                }
            }
        }
        let landing = self.cell_at(target, 0, Value::UNSET);
        for cell in cells {
            let offset = landing.offset.saturating_add(cell.offset);
            self.add_cell(
                state,
                target.object,
                Cell { lane: landing.lane, slope: landing.slope, offset, ..cell },
            );
        }
        text.iter().for_each(|length| self.set_text(state, target, length));
        self.contents_mut(state, target.object).terminated |= held.terminated;
    }
}

impl Target {
    /// A block write that is sure to pass its array's end does go on into the next members.
    fn widened(mut self, sizes: Range) -> Target {
        if let Some(offset) = self.offset.as_constant() {
            self.extent.high = self.extent.high.max(offset + sizes.low);
        }
        self
    }
}
