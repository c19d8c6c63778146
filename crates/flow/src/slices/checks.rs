//! A function's tests, and the values that each is about.

use weakspot_ir::{BlockId, Comparison, Kind, Test};

use super::expression::{Id, Node};

use super::order::At;
use super::outline::Outline;

#[derive(Clone, Copy)]
pub(super) struct Check {
    pub at: At,
    /// `None` for a `switch`, a minimum, or a call that may be an assertion.
    pub comparison: Option<Comparison>,
    pub sides: [Id; 2],
    /// Where control goes when it holds, and when it doesn't.
    pub targets: Option<[BlockId; 2]>,
    /// It is about a length, or the end of a buffer.
    pub measures: bool,
}

/// How a check involves a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Via {
    Itself,
    Arithmetic,
    Call,
}

#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub holder: Id,
    pub check: u32,
    pub side: u8,
    pub negated: bool,
    pub via: Via,
}

impl Outline<'_> {
    pub fn test(&mut self, test: &Test, targets: Option<[BlockId; 2]>) {
        let sides = [self.operand(test.left), self.operand(test.right)];
        self.check(Some(test.comparison), sides, targets);
    }

    pub fn check(&mut self, comparison: Option<Comparison>, sides: [Id; 2], targets: Option<[BlockId; 2]>) {
        let first = self.mentions.len();
        for (side, id) in (0..).zip(sides) {
            let whole = Mention {
                holder: id,
                check: self.checks.len() as u32,
                side,
                negated: false,
                via: Via::Itself,
            };
            self.mention(whole, 2);
        }
        let is_order = matches!(comparison, Some(Comparison::Less | Comparison::LessOrEqual));
        let measures = is_order && sides.iter().all(|&side| self.expressions.ty(side).kind == Kind::Pointer)
            || self.mentions[first..].iter().any(|it| self.expressions.measures(it.holder));
        self.last_measured = if measures { self.at } else { self.last_measured };
        self.checks.push(Check { at: self.at, comparison, sides, targets, measures });
    }

    /// A test of a variable is also one of what it was just computed from, and a test of a call of its arguments.
    fn mention(&mut self, whole: Mention, depth: u32) {
        let is_alone = |leaf| leaf == self.expressions.unconverted(whole.holder);
        let leaves = self.expressions.leaves(whole.holder);
        let via = match leaves[..] {
            [leaf] if is_alone(leaf.id) => whole.via,
            _ if whole.via == Via::Call => Via::Call,
            _ => Via::Arithmetic,
        };
        for leaf in leaves {
            let mention = Mention { holder: leaf.id, negated: whole.negated != leaf.negated, via, ..whole };
            self.mentions.push(mention);
            if depth == 0 {
                continue;
            } else if let Node::Call(_, last) = self.expressions.node(leaf.id) {
                let arguments: smallvec::SmallVec<[Id; 4]> =
                    self.expressions.arguments(last).take(4).collect();
                arguments
                    .into_iter()
                    .for_each(|holder| self.mention(Mention { holder, via: Via::Call, ..mention }, 0));
            } else if let Some(&set) = self.latest(leaf.id).filter(|it| !it.by_address && via != Via::Call)
                && self.order.always_precedes(set.at, self.at)
            {
                self.mention(Mention { holder: set.value, ..mention }, depth - 1);
            }
        }
    }
}
