//! What code out of sight may do with the pointers that it has.

use smallvec::SmallVec;
use weakspot_ir::Linkage;
use weakspot_values::{Linear, Marks, Range, Sym};

use super::state::{Contents, MAIN_LANE};
use super::value::ANY;
use super::{Fill, Life, Machine, State, Storage, Target, Value};

impl Machine<'_> {
    pub(super) fn escape(&mut self, state: &mut State, value: Value) {
        self.escape_sum(state, &self.sum(value));
    }

    /// Others may now hold, and so release, what the sum leads to.
    pub(super) fn escape_sum(&mut self, state: &mut State, sum: &Linear) {
        let mut work: SmallVec<[Sym; 8]> = SmallVec::from_slice(sum.symbols());
        while let Some(symbol) = work.pop() {
            if self.object(symbol).is_some()
                && state.contents(symbol).is_some_and(|contents| !contents.exposed)
            {
                let contents = self.contents_mut(state, symbol);
                contents.exposed = true;
                if contents.life == Life::Owned {
                    contents.life = Life::Shared;
                }
                work.extend(
                    contents.cells.iter().flat_map(|cell| self.term(cell.value).sum.symbols()).copied(),
                );
            }
        }
    }

    /// Code out of sight may have written anything through the pointer.
    pub(super) fn clobber(&mut self, state: &mut State, pointer: Value) {
        let Some(target) = self.locate(state, self.term(pointer)) else { return };
        if let Some(origin) = self.fill_at(state, &target, 1).input() {
            self.vet_all(origin);
        }
        let whole = target.lane == MAIN_LANE
            && self.term(pointer).window == 0
            && self.range(state, &target.offset).low <= 0;
        if whole {
            return self.clobber_objects(state, SmallVec::from_slice(&[target.object]));
        }
        let cells = state.contents(target.object).into_iter().flat_map(|contents| &contents.cells);
        let after =
            cells.filter(|cell| cell.lane != MAIN_LANE || i128::from(cell.offset) >= target.offset.constant);
        let reached = after
            .flat_map(|cell| self.base_of(&self.sum(cell.value)))
            .filter(|&it| it != target.object)
            .collect();
        if self.fill_at(state, &target, 1).input().is_none() {
            let rest = Target {
                extent: Range::new(target.extent.low, target.extent.high.min(ANY.high / 2)),
                ..target
            };
            self.overwrite(state, &rest, &(ANY.high / 2).into(), Fill::Unknown);
        }
        self.clobber_objects(state, reached);
    }

    /// The globals that a callee can name, and the objects whose addresses it may have.
    pub(super) fn clobber_shared(&mut self, state: &mut State, private_too: bool) {
        state.pristine = false;
        let shared = |(object, contents): &(Sym, std::rc::Rc<Contents>)| match self.storage(*object) {
            Some(Storage::Global { id, .. })
                if private_too || self.program.symbol(id).linkage == Linkage::Public =>
            {
                Some(*object)
            }
            _ => contents.exposed.then_some(*object),
        };
        let objects = state.memory.iter().filter_map(shared).collect();
        self.clobber_objects(state, objects);
    }

    fn clobber_objects(&mut self, state: &mut State, mut work: SmallVec<[Sym; 8]>) {
        let mut next = 0;
        while let Some(&object) = work.get(next) {
            next += 1;
            let Some(old) = state.contents(object) else {
                if state.pristine && self.first_fill(state, object) != Fill::Unknown && !self.is_fixed(object)
                {
                    state.replace(object, Contents::default());
                }
                continue;
            };
            let blank = old.cells.is_empty()
                && old.spans.is_empty()
                && old.texts.is_empty()
                && old.fill == Fill::Unknown;
            if blank {
                continue;
            }
            let values: SmallVec<[Value; 8]> = old.cells.iter().map(|cell| cell.value).collect();
            for &value in &values {
                work.extend(self.base_of(&self.sum(value)).filter(|base| !work.contains(base)));
            }
            // A constant stays as it is, though what it points to may not.
            if self.is_fixed(object) {
                continue;
            }
            let mut new = Contents {
                life: old.life,
                exposed: old.exposed,
                size: old.size,
                terminated: true,
                ..Contents::default()
            };
            // Untrusted data stays untrusted, with what the path has learnt of it.
            if old.input().is_some() || matches!(old.fill, Fill::InputTexts(_)) {
                new.fill = if matches!(old.fill, Fill::Input(_) | Fill::InputTexts(_)) {
                    old.fill
                } else {
                    Fill::Unknown
                };
                (new.cells, new.spans, new.texts) = (old.cells.clone(), old.spans.clone(), old.texts.clone());
                new.cells.iter_mut().filter(|cell| !cell.loaded).for_each(|cell| cell.value = Value::UNSET);
                new.spans.iter_mut().for_each(|span| span.fill = Fill::from_origin(span.fill.input()));
            }
            for text in new.texts.iter().filter(|_| next == 1) {
                self.sum(text.end)
                    .symbols()
                    .iter()
                    .for_each(|&it| state.facts.mark(&self.space, it, Marks::GUARDED));
            }
            state.replace(object, new);
            values.into_iter().for_each(|value| self.escape(state, value));
        }
    }

    fn is_fixed(&self, object: Sym) -> bool {
        matches!(self.storage(object), Some(Storage::Global { fixed: true, .. }))
    }

    /// Whether the resource may have been made, as opposed to the attempt having failed.
    pub fn exists(&self, state: &State, resource: Sym) -> bool {
        state.facts.range_of(&self.space, resource).high > 0
    }

    /// The resources that the path owns and that no global, no object of the caller and no root leads to.
    pub fn lost(&self, state: &State, roots: &[Value], stack_lives: bool) -> Vec<Sym> {
        let owned = |entry: &&(Sym, std::rc::Rc<Contents>)| {
            entry.1.life == Life::Owned && self.exists(state, entry.0)
        };
        let mut lost: Vec<Sym> = state.memory.iter().filter(owned).map(|entry| entry.0).collect();
        if lost.is_empty() {
            return lost;
        }
        let lasting = |(object, contents): &&(Sym, std::rc::Rc<Contents>)| match self.storage(*object) {
            Some(Storage::Resource(_)) => contents.life == Life::Shared,
            Some(Storage::Stack | Storage::Expired) => stack_lives,
            _ => !matches!(contents.life, Life::Released(_)),
        };
        let mut work: Vec<Value> =
            state.memory.iter().filter(lasting).flat_map(|it| &it.1.cells).map(|cell| cell.value).collect();
        work.extend(roots);
        let mut seen = Vec::new();
        while let Some(value) = work.pop() {
            for &symbol in self.term(value).sum.symbols() {
                if let Some(contents) = state.contents(symbol).filter(|_| !seen.contains(&symbol)) {
                    seen.push(symbol);
                    work.extend(contents.cells.iter().map(|cell| cell.value));
                }
            }
        }
        lost.retain(|resource| !seen.contains(resource));
        lost
    }
}
