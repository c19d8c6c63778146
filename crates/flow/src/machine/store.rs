//! Stores of single values.

use smallvec::SmallVec;
use weakspot_values::Sym;

use super::state::{Cell, MAIN_LANE};
use super::{Fill, Machine, State, Step, Target, Value};

impl Machine<'_> {
    pub(super) fn store(&mut self, state: &mut State, target: &Target, value: Value, size: u8) -> Step {
        let stored = self.sum(value);
        self.store_in_text(state, target, &stored, size)?;
        self.contents_mut(state, target.object).terminated |= size <= 1 && stored.as_constant() == Some(0);
        let new = self.cell_at(target, size, value);
        let offsets = self.range(state, &target.offset).meet(target.extent);
        let sweeps = self.has_counter(&target.offset);
        let mut hit = SmallVec::<[Cell; 2]>::new();
        self.contents_mut(state, target.object).cells.retain(|cell| {
            let overlaps = cell.slope == new.slope && cell.offset < new.end() && new.offset < cell.end();
            // An index that varies is taken to stay among elements of its own size.
            let may_alias = new.slope != 0
                && cell.slope == 0
                && cell.size == size
                && (sweeps || !cell.loaded)
                && offsets.contains(cell.offset.into());
            let gone = cell.lane == new.lane && (overlaps || may_alias);
            hit.extend(
                (gone && !(overlaps && new.offset <= cell.offset && cell.end() <= new.end()))
                    .then_some(*cell),
            );
            !gone
        });
        for cell in hit {
            match self
                .sum(cell.value)
                .as_constant()
                .filter(|_| cell.slope == new.slope && cell.value != Value::UNSET)
            {
                Some(number) => self.keep_bytes_outside(state, target.object, &cell, number, &new),
                None if cell.slope == new.slope || sweeps => self.lose_cell(state, target.object, &cell),
                None => {
                    self.escape(state, cell.value);
                    self.add_cell(state, target.object, Cell { value: Value::UNSET, ..cell });
                }
            }
        }
        if new.slope != 0 {
            self.store_somewhere(state, target, value, size);
        }
        self.note_written(state, target, self.input_origin(&stored));
        self.add_cell(state, target.object, new);
        Ok(())
    }

    fn keep_bytes_outside(&mut self, state: &mut State, object: Sym, cell: &Cell, number: i128, new: &Cell) {
        for offset in (cell.offset..cell.end()).filter(|offset| !(new.offset..new.end()).contains(offset)) {
            let place =
                if self.routine().unit.big_endian { cell.end() - 1 - offset } else { offset - cell.offset };
            let value = self.keep(number >> (8 * place) & 0xFF);
            self.add_cell(state, object, Cell { offset, size: 1, value, ..*cell });
        }
    }

    /// A store whose offset varies may have changed any element in its reach.
    fn store_somewhere(&mut self, state: &mut State, target: &Target, value: Value, size: u8) {
        let stored = self.sum(value);
        self.escape(state, value);
        let origin = self.input_origin(&stored).filter(|_| size == 1 && self.all_free(state, &stored));
        let chosen_by_input =
            !self.has_counter(&target.offset) && self.all_free(state, &target.offset) && size > 1;
        let first =
            Target { offset: self.range(state, &target.offset).meet(target.extent).low.into(), ..*target };
        let unchanged = match self.fill_at(state, &first, 1) {
            Fill::Unknown => origin.is_none() && target.lane != MAIN_LANE,
            Fill::Input(_) => origin.is_none() && size == 1,
            Fill::Byte(0) => {
                stored.as_constant() == Some(0) && self.fill_at(state, target, size.into()) == Fill::Byte(0)
            }
            // One element, picked by input, leaves the rest as they were.
            Fill::Undefined(_) => chosen_by_input,
            _ => false,
        };
        if !unchanged {
            self.add_span(state, target, &i128::from(size.max(1)).into(), Fill::from_origin(origin));
        }
    }
}
