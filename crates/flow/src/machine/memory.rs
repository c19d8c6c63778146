//! An object's cells, and loads of single values.

use std::rc::Rc;

use smallvec::SmallVec;
use weakspot_ir::{Kind, Name, Type};
use weakspot_values::{Linear, Marks, Range, Sym};

use super::state::{Cell, Contents};
use super::value::{ANY, patterns};
use super::{Control, Fill, Machine, Mark, NULL_PAGE, Role, State, Step, Storage, Target, Term, Value, What};
use crate::program::GlobalId;

/// An object keeps this many cells. Past it, the oldest is forgotten.
const MOST_CELLS: usize = 48;

pub(super) fn clamp(offset: i128) -> i64 {
    offset.clamp(ANY.low, ANY.high) as i64
}

impl Machine<'_> {
    /// What an object holds before the path touches it.
    pub(super) fn first_fill(&self, state: &State, object: Sym) -> Fill {
        match self.storage(object) {
            Some(Storage::Global { id, fixed }) if fixed || state.pristine => self
                .program
                .data(id)
                .and_then(|data| data.initial.as_ref())
                .map_or(Fill::Unknown, |_| Fill::Initial { global: id, shift: 0 }),
            _ => Fill::Unknown,
        }
    }

    pub(super) fn contents_mut<'s>(&self, state: &'s mut State, object: Sym) -> &'s mut Contents {
        let place = state.find(object).unwrap_or_else(|place| {
            let contents = Contents { fill: self.first_fill(state, object), ..Contents::default() };
            state.memory.insert(place, (object, Rc::new(contents)));
            place
        });
        Rc::make_mut(&mut state.memory[place].1)
    }

    pub(super) fn cell_at(&mut self, target: &Target, size: u8, value: Value) -> Cell {
        let symbolic = target.offset.offset(-target.offset.constant);
        let slope = match symbolic.symbols() {
            [] => 0,
            _ => *self.slope_numbers.entry(symbolic).or_insert_with(|| {
                self.slopes.push(symbolic);
                self.slopes.len() as u32 - 1
            }),
        };
        Cell { lane: target.lane, slope, offset: clamp(target.offset.constant), size, loaded: false, value }
    }

    pub(super) fn offset_of(&self, cell: &Cell) -> Linear {
        self.slopes[cell.slope as usize].offset(cell.offset.into())
    }

    pub(super) fn add_cell(&mut self, state: &mut State, object: Sym, cell: Cell) {
        let cells = &mut self.contents_mut(state, object).cells;
        cells.push(cell);
        if cells.len() > MOST_CELLS {
            let oldest = cells.remove(0);
            self.lose_cell(state, object, &oldest);
        }
    }

    /// What was under the cell is out of date, and what it held is out of sight.
    pub(super) fn lose_cell(&mut self, state: &mut State, object: Sym, cell: &Cell) {
        let target = Target { object, lane: cell.lane, offset: self.offset_of(cell), extent: ANY };
        if self.fill_at(state, &target, cell.size.max(1).into()) != Fill::Unknown {
            self.add_span(state, &target, &i128::from(cell.size.max(1)).into(), Fill::Unknown);
        }
        self.escape(state, cell.value);
    }

    /// The value at a cell's place, if that is known without making a symbol.
    pub(super) fn peek(&mut self, state: &State, object: Sym, cell: &Cell) -> Option<Value> {
        let held = state.contents(object).and_then(|it| it.cells.iter().find(|it| it.same_place(cell)));
        if let Some(held) = held {
            return Some(held.value).filter(|&value| value != Value::UNSET);
        }
        let target = Target { object, lane: cell.lane, offset: self.offset_of(cell), extent: ANY };
        let fill = self.fill_at(state, &target, cell.size.max(1).into());
        let known = self.known_value(state, fill, &target, Type::word(cell.size * 8))?;
        Some(self.keep(known))
    }

    pub(super) fn load(&mut self, state: &mut State, target: &Target, ty: Type) -> Step<Value> {
        let wanted = Cell { loaded: true, ..self.cell_at(target, ty.bits / 8, Value::UNSET) };
        let cells = state.contents(target.object).map_or(&[][..], |contents| &contents.cells);
        let overlaps = |cell: &&Cell| {
            (cell.lane, cell.slope) == (wanted.lane, wanted.slope)
                && cell.offset < wanted.end()
                && wanted.offset < cell.end()
        };
        let overlapping: SmallVec<[Cell; 4]> = cells.iter().filter(overlaps).copied().collect();
        let exact = |cell: &Cell| {
            cell.offset == wanted.offset && (cell.size == wanted.size || cell.size.min(wanted.size) == 0)
        };
        let term = match overlapping.iter().find(|cell| exact(cell)) {
            Some(cell) if cell.value != Value::UNSET => return Ok(cell.value),
            Some(_) => {
                self.contents_mut(state, target.object).cells.retain(|cell| !cell.same_place(&wanted));
                self.unknown(ty).into()
            }
            None if overlapping.is_empty() => self.first_value(state, target, ty)?,
            None => {
                let pieced = self.piece_together(state, target, &wanted, &overlapping)?;
                let term = pieced.unwrap_or_else(|| self.unknown(ty).into());
                return Ok(self.keep(term));
            }
        };
        let value = self.keep(term);
        if !term.sum.symbols().is_empty() {
            self.add_cell(state, target.object, Cell { value, ..wanted });
        }
        Ok(value)
    }

    /// A load that covers part of a cell, or several.
    fn piece_together(
        &mut self,
        state: &mut State,
        target: &Target,
        wanted: &Cell,
        cells: &[Cell],
    ) -> Step<Option<Linear>> {
        let big_endian = self.routine().unit.big_endian;
        let weight = |part: (i64, i64), whole: &Cell| {
            1i128 << (8 * if big_endian { whole.end() - part.1 } else { part.0 - whole.offset })
        };
        let (mut total, mut at) = (Linear::default(), wanted.offset);
        while at < wanted.end() {
            let (piece, end) = match cells.iter().rfind(|cell| (cell.offset..cell.end()).contains(&at)) {
                Some(cell) if cell.value == Value::UNSET || self.has_address(&self.sum(cell.value)) => {
                    return Ok(None);
                }
                Some(cell) => {
                    let end = cell.end().min(wanted.end());
                    (self.floor_divide(state, &self.sum(cell.value), weight((at, end), cell))?, end)
                }
                None => {
                    let byte =
                        Target { offset: target.offset.offset((at - wanted.offset).into()), ..*target };
                    let value = self.load(state, &byte, Type::unsigned(8))?;
                    (self.sum(value), at + 1)
                }
            };
            if self.has_role(&piece, |role| matches!(role, Role::Undefined)) {
                return Ok(None);
            } else if (at, end) == (wanted.offset, wanted.end()) {
                return Ok(Some(piece));
            }
            let piece = self.remainder(state, &piece, &(1i128 << (8 * (end - at))).into())?;
            let Some(sum) = piece.scaled(weight((at, end), wanted)).and_then(|it| it.plus(&total)) else {
                return Ok(None);
            };
            (total, at) = (sum, end);
        }
        Ok(Some(total))
    }

    /// The value of memory that the path hasn't read or written.
    fn first_value(&mut self, state: &mut State, target: &Target, ty: Type) -> Step<Term> {
        let fill = self.fill_at(state, target, (ty.bits / 8).max(1).into());
        let varies = !target.offset.symbols().is_empty();
        if let Some(entry) = self.pick_entry(state, target, fill, ty)? {
            return self.first_value(state, &entry, ty);
        }
        if let Some(origin) = self.past_what_is_set(state, target, ty)? {
            return Ok(self.undefined(ty, origin).into());
        }
        let mut shadowed = false;
        if varies && let Some(contents) = state.contents(target.object) {
            let offsets = self.range(state, &target.offset).meet(target.extent);
            let may_be = |cell: &&Cell| {
                !cell.loaded
                    && cell.lane == target.lane
                    && (cell.slope != 0 || offsets.contains(cell.offset.into()))
            };
            let candidates: SmallVec<[Value; 4]> =
                contents.cells.iter().filter(may_be).map(|cell| cell.value).collect();
            shadowed = !candidates.is_empty();
            candidates.into_iter().for_each(|value| self.escape(state, value));
        }
        let remaining = if ty.bits == 8 { self.distance_to_terminator(state, target)? } else { None };
        if remaining.is_some_and(|it| self.range(state, &it).single() == Some(0)) {
            return Ok(0.into());
        } else if let Some(known) = self.known_value(state, fill, target, ty).filter(|_| !shadowed) {
            return Ok(known);
        }
        let mut origin = fill.input().filter(|_| ty.kind != Kind::Float);
        if fill == Fill::Unknown && !shadowed && self.loads_raw_byte(target, ty) {
            origin = Some(self.presume(state, Name::default(), Some(target.object)));
        }
        // A callee's loop over untrusted bytes is often decoding a number.
        self.stakes += usize::from(origin.is_some() && self.depth() > 0);
        let symbol = match fill {
            Fill::Undefined(origin) if !shadowed && ty.bits > 0 => self.undefined(ty, origin),
            Fill::InputTexts(origin) => self.command_line_argument(state, target, origin)?,
            _ if ty.bits == 8 && (origin.is_some() || remaining.is_some()) => {
                let remaining = remaining.map(|it| self.keep(it));
                let role =
                    Role::Byte { remaining, scanned: origin.is_some() && self.moves_by_one(&target.offset) };
                // Where the length of a string is free, so is whether it ends here.
                let control = match origin {
                    Some(_) => Control::Input,
                    None if self.text_parameter(target).is_some() => Control::Outcome,
                    None => Control::Opaque,
                };
                self.symbol(patterns(ty), role, control, origin.unwrap_or_default())
            }
            // A member of unknown width holds at least a byte.
            _ if origin.is_some() && ty.bits == 0 => self.number(Range::unsigned(8), origin),
            _ if origin.is_some() && ty.kind != Kind::Pointer => self.number(patterns(ty), origin),
            _ if let Some(origin) = origin => {
                self.symbol(patterns(ty), Role::Pointer, Control::Opaque, origin)
            }
            Fill::Unknown if !shadowed && let Some(number) = self.raw_member(state, ty) => number,
            _ if varies && ty.kind != Kind::Pointer && self.input_origin(&target.offset).is_some() => {
                self.derive_opaque(&target.offset, ty)
            }
            _ => self.unknown(ty),
        };
        if origin.is_some()
            && self.storage(target.object) == Some(Storage::Stack)
            && state.facts.marks(target.object).has(Marks::GUARDED)
        {
            state.facts.mark(&self.space, symbol, Marks::GUARDED);
        }
        if remaining.is_some_and(|it| self.range(state, &it).low > 0) {
            state.facts.assume_nonzero(&mut self.space, &symbol.into())?;
        }
        Ok(symbol.into())
    }

    /// Whether a loop reads on past the elements that another has set. Gives the array's declaration.
    fn past_what_is_set(&mut self, state: &mut State, target: &Target, ty: Type) -> Step<Option<Mark>> {
        let Some(contents) = state.contents(target.object) else { return Ok(None) };
        let Fill::Undefined(origin) = contents.fill else { return Ok(None) };
        let exact = state.guesses == 0 && !state.speculative && self.rehearsal.is_none() && ty.bits > 8;
        if !exact || !self.has_counter(&target.offset) || contents.input().is_some() {
            return Ok(None);
        }
        let stored = contents
            .cells
            .iter()
            .filter(|cell| !cell.loaded)
            .map(|cell| self.offset_of(cell).offset(cell.size.into()));
        let ends: Vec<_> = contents.spans.iter().map(|span| self.sum(span.to)).chain(stored).collect();
        let Some(last) = ends.iter().max_by_key(|end| self.range(state, end).high) else { return Ok(None) };
        let gap = self.subtract(last, &target.offset);
        let beyond = self.all_free(state, &gap) && self.decide(state, &gap)?;
        Ok((beyond && ends.iter().all(|end| self.at_most(state, end, &target.offset) == Some(true)))
            .then_some(origin))
    }

    /// Where input picks a pointer from a table, such as a handler, each entry gets a path of its own.
    fn pick_entry(
        &mut self,
        state: &mut State,
        target: &Target,
        fill: Fill,
        ty: Type,
    ) -> Step<Option<Target>> {
        let (Fill::Initial { global, .. }, &[index]) = (fill, target.offset.symbols()) else {
            return Ok(None);
        };
        let initial = self.program.data(global).and_then(|data| data.initial.as_ref());
        let is_pointer = ty.bits == self.size_type().bits && matches!(ty.kind, Kind::Pointer | Kind::Unknown);
        let choices = self.range(state, &index.into());
        if !is_pointer
            || initial.is_none_or(|initial| initial.pointers.is_empty())
            || self.meaning(index).control != Control::Input
            || choices.high - choices.low >= self.width() as i128
        {
            return Ok(None);
        }
        self.decide(state, &Linear::from(index).offset(-choices.low))?;
        let offset = self.settled(state, &target.offset);
        Ok(offset.symbols().is_empty().then_some(Target { offset, ..*target }))
    }

    fn known_value(&mut self, state: &State, fill: Fill, target: &Target, ty: Type) -> Option<Term> {
        let size = usize::from(ty.bits / 8);
        let number = match fill {
            // What has no known width may be an array, whose value is its address.
            Fill::Byte(byte) if size > 0 => (0..size).fold(0, |number, _| number << 8 | i128::from(byte)),
            Fill::Initial { global, shift } if size > 0 => {
                let offset = u64::try_from(target.offset.as_constant()? + i128::from(shift)).ok()?;
                let initial = self.program.data(global)?.initial.as_ref()?;
                if let Ok(index) = initial.pointers.binary_search_by_key(&offset, |pointer| pointer.0) {
                    let (_, symbol, inside) = initial.pointers[index];
                    return Some(
                        Linear::from(self.global(GlobalId { symbol, ..global })).offset(inside.into()).into(),
                    );
                }
                let big_endian = self.routine().unit.big_endian;
                let byte = |index: usize| {
                    initial.bytes.get((offset as usize).saturating_add(index)).copied().unwrap_or(0)
                };
                (0..size).fold(0, |number, index| {
                    number << 8 | i128::from(byte(if big_endian { index } else { size - 1 - index }))
                })
            }
            _ => return None,
        };
        let is_null = number == 0 && matches!(ty.kind, Kind::Pointer | Kind::Unknown);
        let note = if is_null { self.note(state, What::Null(None)) } else { Mark::NONE };
        (ty.kind != Kind::Float).then_some(Term { sum: number.into(), window: 0, note })
    }

    /// A volatile load, or one from an address that is in no object.
    pub(super) fn load_unseen(&mut self, state: &State, pointer: &Term, ty: Type, volatile: bool) -> Value {
        let register =
            volatile && pointer.sum.as_constant().is_some_and(|address| address >= NULL_PAGE / 128);
        let symbol = if register && ty.bits > 0 && ty.kind != Kind::Pointer {
            let origin = self.input(state, Name::from("a device register"));
            self.number(patterns(ty), Some(origin))
        } else {
            self.unknown(ty)
        };
        self.keep(symbol)
    }
}
