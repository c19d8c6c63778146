//! Drops what a path knows of values that it no longer holds, so that it stays small and can merge.

use weakspot_values::Sym;

use super::{Control, Derivation, Life, Machine, Role, State, Value};

impl Machine<'_> {
    pub(super) fn collect_garbage(&mut self, state: &mut State) {
        self.collections += 1;
        self.held.resize(self.meanings.len(), 0);
        for &value in state.vars.iter().chain([&state.returned]).filter(|&&value| value != Value::UNSET) {
            self.hold_value(value);
        }
        // What is read from an object is newer than it, so one pass in order reaches nearly everything.
        state.memory.retain(|(object, contents)| {
            let only_read = contents.life == Life::Shared && contents.cells.iter().all(|cell| cell.loaded);
            let unreachable =
                only_read && !self.is_held(*object) && matches!(self.role(*object), Role::Pointer);
            if !unreachable {
                self.hold_symbol(*object);
                for cell in &contents.cells {
                    self.hold_value(cell.value);
                }
                let ends = contents
                    .spans
                    .iter()
                    .map(|span| span.to)
                    .chain(contents.texts.iter().map(|text| text.end));
                ends.chain(contents.size)
                    .chain(contents.cut.map(|cut| cut.1))
                    .for_each(|value| self.hold_value(value));
            }
            !unreachable
        });
        // A derived value comes back, with its bounds, when the program computes it again.
        state.facts.retain(|symbol| {
            self.is_held(symbol)
                || match *self.role(symbol) {
                    Role::Derived { left, right, .. } => self.holds_all(left) && self.holds_all(right),
                    Role::Named => true,
                    _ => false,
                }
        });
    }

    /// Whether the last collection found the symbol in use.
    pub(super) fn is_held(&self, symbol: Sym) -> bool {
        self.held[symbol.0 as usize] == self.collections
    }

    /// Whether it is what a value in use gives when it is read as a narrower type, as a variable of that type is.
    pub(super) fn is_narrowed_view(&self, symbol: Sym) -> bool {
        matches!(*self.role(symbol), Role::Derived { how: Derivation::Wrap(_), left, .. } if self.holds_all(left))
    }

    fn holds_all(&self, value: Value) -> bool {
        self.term(value).sum.symbols().iter().all(|&symbol| self.is_held(symbol))
    }

    fn hold_value(&mut self, value: Value) {
        for index in 0..self.term(value).sum.symbols().len() {
            self.hold_symbol(self.term(value).sum.symbols()[index]);
        }
    }

    fn hold_symbol(&mut self, symbol: Sym) {
        if std::mem::replace(&mut self.held[symbol.0 as usize], self.collections) == self.collections {
            return;
        }
        match *self.role(symbol) {
            Role::Derived { left, right, .. } if self.meaning(symbol).control != Control::Opaque => {
                [left, right].into_iter().for_each(|it| self.hold_value(it))
            }
            Role::Object(object) => object.size.into_iter().for_each(|size| self.hold_value(size)),
            Role::Byte { remaining: Some(remaining), .. } => self.hold_value(remaining),
            _ => {}
        }
    }
}
