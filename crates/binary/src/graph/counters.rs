//! Finds the loops that count from one constant to another.

use super::{Ending, Graph, Id, Node};
use crate::operation::Operation::Add;

const MOST_COUNTERS: usize = 256;
/// A larger bound is a guard against running away, and says nothing of an array's size.
const LONGEST_COUNT: i64 = 1 << 16;

impl Graph {
    pub(super) fn find_counters(&mut self) {
        let tests = self.blocks.iter().filter_map(|block| match block.ending {
            Ending::Branch(test)
                if let Node::Binary(operation, left, right) = self.node(test)
                    && operation.is_comparison() =>
            {
                Some([(left, right), (right, left)])
            }
            _ => None,
        });
        let mut counters: Vec<_> =
            tests.flatten().filter_map(|(value, bound)| self.counter(value, bound)).collect();
        // Of several tests, the last to be reached ends the loop.
        counters.sort_unstable_by_key(|&(phi, span)| (phi, std::cmp::Reverse(span)));
        counters.dedup_by_key(|it| it.0);
        counters.truncate(MOST_COUNTERS);
        self.counters = counters;
    }

    /// A value without its conversions and constant terms, and the sum of those.
    fn core(&self, mut id: Id) -> (Id, i64) {
        let mut sum = 0i64;
        for _ in 0..4 {
            id = match self.node(id) {
                Node::Convert(_, from) => from,
                Node::Binary(Add, from, term) if let Some(term) = self.signed_constant(term) => {
                    sum = sum.wrapping_add(term);
                    from
                }
                _ => break,
            };
        }
        (id, sum)
    }

    fn counter(&self, value: Id, bound: Id) -> Option<(Id, u64)> {
        let number = |id| self.signed_constant(id).or(self.frame_offset(id));
        let ((phi, ahead), bound) = (self.core(value), number(bound)?);
        let inputs = &self.phi_of(phi)?.inputs;
        let (_, step) =
            inputs.iter().map(|&it| self.core(it)).find(|&(core, step)| core == phi && step > 0)?;
        // The last step is left out, so that a loop that is off by one is still seen to be.
        let span = bound.checked_sub(ahead)?.checked_sub(number(inputs[0])?)?.checked_sub(step)?;
        (1..LONGEST_COUNT).contains(&span).then_some((phi, span as u64))
    }
}
