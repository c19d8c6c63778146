//! `switch`, and the `#if` branches that weren't chosen, which may hold some of its cases.

use weakspot_ir::{BlockId, Terminator};

use super::Lowerer;
use super::access::Value;
use super::condition::Exits;
use super::jump::Jump;
use crate::arithmetic::wrap;
use crate::syntax::{Expr, Relation, Stmt};
use crate::token::Span;

/// In one function. Each costs a copy of what is known there.
const MAX_ASIDES: usize = 512;

#[derive(Default)]
pub struct Switch<'a> {
    cases: Vec<Case<'a>>,
    /// Those in `#if` branches that weren't chosen.
    aside: Vec<Case<'a>>,
    default: Option<BlockId>,
}

/// Its value, or the first and last of its values, and where it leads.
type Case<'a> = (&'a Expr, Option<&'a Expr>, BlockId);

impl<'a> Lowerer<'a> {
    /// `default` has no values.
    pub(super) fn case(&mut self, values: Option<(&'a Expr, Option<&'a Expr>)>, span: Span) {
        let block = self.code.block();
        self.code.enter(block, span);
        match (self.frame.switches.last_mut(), values) {
            (Some(switch), Some((first, last))) => switch.cases.push((first, last, block)),
            (Some(switch), None) => switch.default = Some(block),
            (None, _) => {}
        }
    }

    pub(super) fn switch(&mut self, subject: &'a Expr, body: &'a Stmt) {
        let (span, value) = (subject.span, self.value(subject));
        let value = self.promote(value, span);
        let (dispatch, end) = (self.code.suspend(), self.code.block());
        self.frame.switches.push(Switch::default());
        self.frame.breaks.push(Jump { to: end, cleanups: self.frame.cleanups.len() });
        self.statement(body);
        self.code.jump(end, body.span);
        self.frame.breaks.pop();
        let switch = self.frame.switches.pop().unwrap_or_default();
        self.code.resume(dispatch);
        if !switch.aside.is_empty() {
            let (main, nowhere) = (self.fork(span), self.code.block());
            self.dispatch(value, switch.aside, nowhere, span);
            self.code.stop_at(nowhere, span);
            self.code.resume(Some(main));
        }
        self.dispatch(value, switch.cases, switch.default.unwrap_or(end), span);
        self.code.resume(Some(end));
    }

    fn dispatch(&mut self, value: Value<'a>, labels: Vec<Case<'a>>, otherwise: BlockId, span: Span) {
        let (ty, mut cases, mut undeclared) = (self.machine_type(value.ty), Vec::new(), Vec::new());
        for (first, last, block) in labels {
            let low = self.constant(first);
            match (low, last.map_or(low, |last| self.constant(last))) {
                (Some(low), Some(high)) => cases.push((wrap(low, ty), wrap(high, ty), block)),
                _ => undeclared.push((first, block)),
            }
        }
        let default = self.code.block();
        self.code.terminate(
            if cases.is_empty() {
                Terminator::Jump(default)
            } else {
                Terminator::Switch { value: value.operand, ty, cases, default }
            },
            span,
        );
        self.code.resume(Some(default));
        for (label, then) in undeclared {
            let (wanted, exits) = (self.value(label), Exits { then, otherwise: self.code.block() });
            let outcome = self.comparison(Relation::Equal, value, wanted, label.span);
            self.branch_on(outcome, exits, label.from_macro, label.span);
            self.code.resume(Some(exits.otherwise));
        }
        self.code.jump(otherwise, span);
    }

    /// Goes on along a side path. Returns where the main one does.
    fn fork(&mut self, span: Span) -> BlockId {
        let (main, side) = (self.code.block(), self.code.block());
        self.code.terminate(Terminator::Fork { main, side }, span);
        self.code.resume(Some(side));
        main
    }

    /// It is put on a path of its own, from here to nowhere: what follows belongs to another configuration.
    pub(super) fn aside(&mut self, body: &'a [Stmt], contradicts_file: bool, span: Span) {
        self.frame.asides += 1;
        if self.frame.asides > MAX_ASIDES {
            return self.frame.skipped.push(span);
        }
        let (is_reached, main) = (self.code.is_reached(), self.fork(span));
        let outer = self.frame.enter_aside(contradicts_file);
        self.block(body, span);
        self.code.terminate(Terminator::Stop, span);
        self.close_jumps(&[], span);
        let Switch { cases, aside, default } = self.frame.leave_aside(outer);
        let has_cases = !cases.is_empty() || !aside.is_empty() || default.is_some();
        match self.frame.switches.last_mut() {
            Some(switch) if has_cases && default.is_none() => {
                switch.aside.extend(cases.into_iter().chain(aside))
            }
            _ if has_cases || !is_reached => self.frame.skipped.push(span),
            _ => {}
        }
        self.code.resume(is_reached.then_some(main));
    }
}
