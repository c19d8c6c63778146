//! `break`, `continue` and `goto`, with the cleanups of the scopes that they leave.

use weakspot_ir::{BlockId, Name, Terminator};

use super::Lowerer;
use super::declaration::Cleanup;
use crate::token::Span;

/// Where `break` or `continue` leads.
#[derive(Clone, Copy)]
pub struct Jump {
    pub to: BlockId,
    /// How many cleanups belong to the scopes that it stays in.
    pub cleanups: usize,
}

pub struct Label<'a> {
    block: BlockId,
    /// How many cleanups are in force at it, once it has been met.
    cleanups: Option<usize>,
    waiting: Vec<Departure<'a>>,
}

/// A `goto` whose label is still to come, so that it isn't known which scopes it leaves.
struct Departure<'a> {
    block: BlockId,
    /// Each with its depth, the innermost first.
    cleanups: Vec<(usize, Cleanup<'a>)>,
    span: Span,
}

impl<'a> Lowerer<'a> {
    pub(super) fn leave(&mut self, jump: Option<Jump>, span: Span) {
        match jump {
            Some(Jump { to, cleanups }) => {
                self.clean_up(cleanups, span);
                self.code.jump(to, span);
            }
            // An unknown macro opened the loop.
            None => self.code.terminate(Terminator::Stop, span),
        }
    }

    /// Finishes the blocks that jumps lead to: a computed `goto` goes to any label whose address is taken.
    pub(super) fn close_jumps(&mut self, label_addresses: &[Name], span: Span) {
        if let Some(dispatch) = self.frame.dispatch {
            self.code.resume(Some(dispatch));
            let cases = label_addresses
                .iter()
                .zip(0..)
                .map(|(&name, it)| (it, it, self.label_named(name).block))
                .collect();
            let (value, ty) = (self.unknown(self.int(), span).operand, self.machine_type(self.int()));
            let default = self.code.block();
            self.code.terminate(Terminator::Switch { value, ty, cases, default }, span);
            self.code.stop_at(default, span);
        }
        for label in self.frame.labels.values().filter(|label| label.cleanups.is_none()) {
            self.code.stop_at(label.block, span);
            label.waiting.iter().for_each(|departure| self.code.stop_at(departure.block, span));
        }
    }

    fn label_named(&mut self, name: Name) -> &mut Label<'a> {
        let new = || Label { block: self.code.block(), cleanups: None, waiting: Vec::new() };
        self.frame.labels.entry(name).or_insert_with(new)
    }

    pub(super) fn goto(&mut self, name: Name, span: Span) {
        let Label { block: to, cleanups, .. } = *self.label_named(name);
        match cleanups.or(self.frame.cleanups.is_empty().then_some(0)) {
            Some(cleanups) => self.leave(Some(Jump { to, cleanups }), span),
            None => {
                let (block, cleanups) = (self.code.block(), self.cleanups_past(0));
                self.code.jump(block, span);
                self.label_named(name).waiting.push(Departure { block, cleanups, span });
            }
        }
    }

    pub(super) fn label(&mut self, name: Name, span: Span) {
        let (depth, label) = (self.frame.cleanups.len(), self.label_named(name));
        // A macro with a label of its own repeats it each time that it is used.
        if label.cleanups.is_some() {
            return;
        }
        label.cleanups = Some(depth);
        let (to, waiting) = (label.block, std::mem::take(&mut label.waiting));
        self.code.jump(to, span);
        for Departure { block, cleanups, span } in waiting {
            self.code.resume(Some(block));
            let left = cleanups.into_iter().take_while(|&(at, _)| at >= depth);
            left.for_each(|(_, cleanup)| self.run_cleanup(cleanup, span));
            self.code.jump(to, span);
        }
        self.code.resume(Some(to));
    }
}
