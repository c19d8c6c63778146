//! Turns a compiler's inline `memcpy` or `memset` of a variable size back into one block move.
//!
//! For each class of size, that code moves the first word and the last, which may overlap, and for large
//! sizes the aligned words between them. Taken one by one these accesses are hard to prove in bounds.

use super::{Effect, Graph, Id, Node};
use crate::operation::Operation::{Add, And, Sub};

/// How many effects before the last word's store the first word's may be.
const FARTHEST: usize = 6;
const MOST_TERMS: usize = 12;

/// A sum of values, each with its sign, and a constant. The frame's base is the term `None`.
#[derive(Default, PartialEq, Eq)]
struct Linear {
    terms: Vec<(Option<Id>, i64)>,
    constant: i64,
}

impl Graph {
    fn difference(&self, left: Id, right: Id) -> Option<Linear> {
        let (mut sum, mut work) = (Linear::default(), vec![(left, 1), (right, -1)]);
        for _ in 0..MOST_TERMS * 2 {
            let Some((id, sign)) = work.pop() else {
                sum.terms.retain(|it| it.1 != 0);
                return Some(sum);
            };
            let (term, constant) = match self.node(id) {
                Node::Binary(operation @ (Add | Sub), a, b) => {
                    work.extend([(a, sign), (b, if operation == Add { sign } else { -sign })]);
                    continue;
                }
                Node::Const(_) => (None, self.signed_constant(id)?),
                Node::Frame(offset) => (Some(None), offset),
                _ => (Some(Some(id)), 0),
            };
            sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(sign));
            match sum.terms.iter_mut().find(|it| Some(it.0) == term) {
                Some(known) => known.1 += sign,
                None => sum.terms.extend(term.map(|it| (it, sign))),
            }
        }
        None
    }

    /// The block move whose first and last words two stores are.
    fn block_move(&mut self, (target, first): (Id, Id), (end, last): (Id, Id)) -> Option<Effect> {
        let distance = self.difference(end, target)?;
        let is_size = |it: &(Option<Id>, i64)| it.0.is_some() && it.1.abs() == 1;
        if !(1..=3).contains(&distance.terms.len())
            || !distance.terms.iter().all(is_size)
            || self.bits(last) < self.bits(first).max(16)
        {
            return None;
        }
        let extra = distance.constant.wrapping_add((self.bits(last) / 8).into());
        let source = match (self.node(first), self.node(last)) {
            (Node::Load { address: source, .. }, Node::Load { address, .. })
                if self.difference(address, source)? == distance =>
            {
                Some(source)
            }
            (Node::Const(0), Node::Const(0)) if extra == 0 => None,
            _ => return None,
        };
        // An even distance is that of an array's element.
        if !(-1..=2).contains(&extra)
            || distance.terms.iter().any(|it| it.0.is_some_and(|id| self.possible(id) & 1 == 0))
        {
            return None;
        }
        let mut size = self.number(extra as u64, self.bits(target));
        for (term, sign) in distance.terms {
            size = self.binary(if sign > 0 { Add } else { Sub }, size, term?);
        }
        Some(source.map_or(Effect::Fill { target, value: first, size }, |source| Effect::Copy {
            target,
            source,
            size,
        }))
    }

    /// Whether an address is counted from a word boundary just past one of `targets`.
    fn is_aligned_middle(&self, address: Id, targets: &[Id]) -> bool {
        let is_boundary = |id: Id| {
            let unaligned = self.constant_operand(id, And).map(|it| it.0);
            let is_past = |target: &Id| {
                unaligned
                    .and_then(|it| self.difference(it, *target))
                    .is_some_and(|it| it.terms.is_empty() && (0..=16).contains(&it.constant))
            };
            unaligned.is_some() && targets.iter().any(is_past)
        };
        match self.node(address) {
            Node::Binary(Add, left, right) => is_boundary(left) || is_boundary(right),
            _ => is_boundary(address),
        }
    }

    pub(super) fn join_moves(&mut self) {
        let store = |graph: &Graph, at: usize| {
            if let Effect::Store { address, value } = graph.effects[at].1 {
                Some((address, value))
            } else {
                None
            }
        };
        let (mut targets, mut moves) = (Vec::new(), Vec::<(u64, Effect)>::new());
        for last in 0..self.effects.len() {
            let Some(end) =
                store(self, last).filter(|it| matches!(self.node(it.1), Node::Load { .. } | Node::Const(0)))
            else {
                continue;
            };
            for first in (last.saturating_sub(FARTHEST)..last).rev() {
                let Some(start) = store(self, first) else { continue };
                if let Some(effect) = self.block_move(start, end) {
                    // All the classes stand at one place, so that a flaw in the move is reported once.
                    let same = moves.iter().rev().take(2).find(|it| it.1 == effect);
                    self.effects[last] = (same.map_or(self.effects[last].0, |it| it.0), effect);
                    moves.push(self.effects[last]);
                    // A first byte is moved before the class is known, and is all of a size of 1.
                    if self.bits(start.1) > 8 {
                        self.effects[first].1 = Effect::Nothing;
                    }
                    targets.push(start.0);
                    break;
                }
            }
        }
        targets.truncate(256);
        for at in (0..self.effects.len()).filter(|_| !targets.is_empty()) {
            if let Effect::Store { address: target, .. }
            | Effect::Copy { target, .. }
            | Effect::Fill { target, .. } = self.effects[at].1
                && self.is_aligned_middle(target, &targets)
            {
                self.effects[at].1 = Effect::Nothing;
            }
        }
    }
}
